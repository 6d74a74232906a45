"""What the snake's player must see."""

import re
from typing import NamedTuple

from PIL.Image import Image

from pytest_spike.gates import pixels
from pytest_spike.gates.game import Game
from pytest_spike.genres.snake.pilot import COLUMNS, ROWS, Cell, State

_LEAST_CHANGE = 16  # of a colour, out of 255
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
        text = await game.text()
        problem = _wrong_words(text, score, best, is_over=is_over)
        if not problem:
            return
        await game.advance(0.25 if is_over else 0.05)
    raise AssertionError(f"{problem}; the screen reads {text!r}")


def _wrong_words(text: str, score: int, best: int, *, is_over: bool) -> str | None:
    def numbers(word: str) -> list[int]:
        return [int(digits) for digits in re.findall(rf"{word}\s*[:：]?\s*(\d+)", text, re.I)]

    if score not in numbers("score"):
        return f"the score is {score}, but the player cannot read Score {score}"
    if not any(best <= number <= max(best, score) for number in numbers("best")):
        return f"the best score is {best}, but the player cannot read Best {best}"
    says_over = bool(re.search(r"game\s*over", text, re.I))
    if is_over and not says_over:
        return "the game is over, but does not say so"
    if says_over and not is_over:
        return "it says Game over in play"
    return None
