"""What the snake's player must see."""

import re
from typing import NamedTuple

from PIL.Image import Image

from pytest_spike.browser import layout
from pytest_spike.browser.reading import Reading
from pytest_spike.gates import pixels
from pytest_spike.gates.game import Game
from pytest_spike.genres.snake.pilot import COLUMNS, ROWS, Cell, State

_LEAST_CHANGE = 16  # of a colour, out of 255
_SCORE = re.compile(r"(?<!best )(?<!high )s ?c ?o ?r ?e", re.I)
_BEST = re.compile(r"b ?e ?s ?t( score)?", re.I)
_LEAST_SHARE = 0.05  # of a cell's pixels


class Photo(NamedTuple):
    """A screenshot, with the state that it should show."""

    picture: Image
    state: State

    def tile(self, cell: Cell) -> Image:
        left, top, width, height = self.state.board
        xs = [left + (cell[0] + share) * width / COLUMNS for share in (0.2, 0.8)]
        ys = [top + (cell[1] + share) * height / ROWS for share in (0.2, 0.8)]
        return self.picture.crop((round(xs[0]), round(ys[0]), round(xs[1]), round(ys[1])))

    def is_empty(self, cell: Cell) -> bool:
        return cell not in self.state.snake and cell != self.state.food


def _look_alike(first: Image, second: Image) -> bool:
    most = _LEAST_SHARE * first.width * first.height
    return first.size == second.size and pixels.changed_area(first, second, _LEAST_CHANGE) <= most


def check_drawn(photos: list[Photo]) -> None:
    """Assert that snake and food are drawn.

    Each cell is compared with itself at a time when it was empty.
    """
    for photo in photos:
        things = dict.fromkeys(photo.state.snake, "the snake") | {photo.state.food: "the food"}
        for cell, thing in things.items():
            empty = [other.tile(cell) for other in photos if other.is_empty(cell)]
            times = sum(_look_alike(photo.tile(cell), tile) for tile in empty)
            assert 2 * times < len(empty) or not empty, f"{thing} is on {cell}, but that cell looks as when it is empty"


async def check_words(game: Game, *, score: int, best: int, is_over: bool) -> None:
    """Assert that the screen's words are right.

    Text may fade or blink, so it has a second and a half to be right once.
    """
    for _ in range(6 if is_over else 2):
        reading = await game.read(await game.photograph())
        problem = _wrong_words(reading, score, best, is_over=is_over)
        if not problem:
            return
        await game.advance(0.25 if is_over else 0.05)
    raise AssertionError(f"{problem}; the screen reads {reading.text()!r}{reading.why_unread()}")


def _says_over(reading: Reading) -> bool:
    """Its two words may be on two lines, with other text level with either."""
    if re.search(r"game\s*over", reading.text(), re.I) or layout.find(reading, "game over"):
        return True
    word = layout.find(reading, "over")
    if not word:
        return False
    above = (word.left - word.size, word.top - 2 * word.size, word.box[2] + 2 * word.size, 2 * word.size)
    return "game" in "".join(reading.text(above).lower().split())


def _wrong_words(reading: Reading, score: int, best: int, *, is_over: bool) -> str | None:
    if score not in layout.numbers_labelled(reading, _SCORE):
        return f"the score is {score}, but the player cannot read Score {score}"
    if not any(best <= number <= max(best, score) for number in layout.numbers_labelled(reading, _BEST)):
        return f"the best score is {best}, but the player cannot read Best {best}"
    says_over = _says_over(reading)
    if is_over and not says_over:
        return "the game is over, but does not say so"
    if says_over and not is_over:
        return "it says Game over in play"
    return None
