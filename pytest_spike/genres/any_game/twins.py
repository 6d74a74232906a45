"""Paired runs under one seed, which differ only in whether the game hears the input."""

import re
from collections.abc import Sequence

from PIL import ImageChops
from PIL.Image import Image

from pytest_spike import Game
from pytest_spike.genres.any_game.gestures import Gesture, photograph, survey

_LEAST_CHANGE = 12  # of a colour, out of 255
_LEAST_PIXELS = 12
_ENDING = re.compile(r"game\s*over|(try|play)\s*again|you\s*(lose|lost|died)|游戏结束|再来|再玩", re.I)


def differ(first: Image, second: Image) -> bool:
    changed = ImageChops.difference(first, second).point(lambda level: 255 if level > _LEAST_CHANGE else 0).convert("L")
    return first.width * first.height - changed.histogram()[0] >= _LEAST_PIXELS


async def begin(game: Game, gestures: Sequence[Gesture]) -> None:
    """Load it afresh, click through its start buttons, and make these gestures."""
    await game.reset()
    await game.advance(0.5)
    clicked: list[str] = []
    for _ in range(3):
        starts = [path for path in (await survey(game))["starts"] if path not in clicked]
        if not starts:
            break
        clicked += starts
        await game.click(starts[0])
        await game.advance(0.3)
    for gesture in gestures:
        await gesture.make(game)


async def first_response(game: Game, opening: Sequence[Gesture], trial: Sequence[Gesture]) -> int | None:
    """Which gesture of the trial first makes the screen differ. After an opening, to leave an ending does not count."""
    await begin(game, opening)
    unheard = []
    for gesture in trial:
        await gesture.make(game, deaf=True)
        unheard.append(await photograph(game, deaf=True))
    await begin(game, opening)
    endings = len(_ENDING.findall(await game.text())) if opening else 0
    for index, gesture in enumerate(trial):
        if opening and index and gesture.may_restart and len(_ENDING.findall(await game.text())) > endings:
            return None
        await gesture.make(game)
        if differ(await photograph(game), unheard[index]):
            return index
    return None
