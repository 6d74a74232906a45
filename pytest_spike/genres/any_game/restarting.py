"""What a player tries at an ending, in order to play again."""

import contextlib
import re
from functools import partial
from typing import Any

from pytest_spike.gates.game import Game
from pytest_spike.gates.goals import Goal

_OFFERS = re.compile(
    r"again|restart|retry|replay|new\s(game|round)|reset|continue|next|menu|start|play|再|重|继续|下一|开始", re.I
)
_NAMED_KEY = re.compile(r"(?:[Pp]ress|PRESS|[Hh]it|按)\s*(?:the\s)?['\"“\[(]?([A-Za-z])(?![A-Za-z])")
_MOST_BUTTONS = 4


async def _offers(game: Game) -> list[tuple[float, float]]:
    """The middle of each piece of text that offers another game."""
    reading = await game.read(await game.photograph())
    points = []
    for line in reading.lines():
        for piece in line:
            text = "".join(letter.letter for letter in piece)
            if len(text) < 40 and _OFFERS.search(text):
                points.append(piece[len(piece) // 2].middle)
    return points[:_MOST_BUTTONS]


async def _tries(game: Game, screen: str) -> list[partial[Any]]:
    """What can be tried, the likeliest first."""
    named = [key.lower() for key in _NAMED_KEY.findall(screen)]
    tries: list[partial[Any]] = []
    tries += [partial(game.press, key) for key in dict.fromkeys([*named, "Enter", "Space", "r"])]
    tries += [partial(game.click, point) for point in await _offers(game)]
    tries += [partial(game.click, f"button:visible >> nth={number}") for number in range(_MOST_BUTTONS)]
    middle = await game.evaluate("[innerWidth / 2, innerHeight / 2]")
    tries += [partial(game.click, "canvas"), partial(game.click, middle)]
    tries += [partial(game.press, key) for key in ("Escape", "n", "ArrowUp")]
    if game.is_touch:
        tries = [attempt for attempt in tries if attempt.func != game.press]
    return [*tries, partial(game.advance, 6), *tries[: len(named) + 2]]


async def check(game: Game, ending: Goal, usual: list[str]) -> None:
    """Fail unless the words of this ending can be made to go away. `usual` are the lines of the title screen."""

    async def words() -> str | None:
        lines = [line for line in (await game.text()).splitlines() if line not in usual]
        return " | ".join(lines) if ending.is_told_by(lines) else None

    await game.advance(1)
    screen = await words()
    if not screen:
        return
    for attempt in await _tries(game, screen):
        with contextlib.suppress(AssertionError):  # there is no such thing to click
            await attempt()
        await game.advance(0.4)
        if not await words():
            return
    tried = "tap" if game.is_touch else "key or click"
    raise AssertionError(f"no {tried} starts a new game after the ending “{screen[:200]}”")
