"""Paired runs under one seed, which differ only in whether the game hears the input."""

import re
from collections.abc import AsyncIterator, Sequence

from PIL.Image import Image

from pytest_spike.gates import pixels
from pytest_spike.gates.game import Game
from pytest_spike.gates.paired import PairedRun
from pytest_spike.genres.any_game.gestures import Gesture, photograph, survey

_LEAST_CHANGE = 12  # of a colour, out of 255
_LEAST_PIXELS = 12
_SHORT_TRIAL = 9  # gestures
_FIRST_FEW = 3  # groups, in which most games respond
_ENDING = re.compile(r"game\s*over|(try|play)\s*again|you\s*(lose|lost|died)|游戏结束|再来|再玩", re.I)


def differ(first: Image, second: Image) -> bool:
    return pixels.changed_area(first, second, _LEAST_CHANGE) >= _LEAST_PIXELS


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


def _groups(trial: Sequence[Gesture]) -> list[Sequence[Gesture]]:
    """A screenshot follows each. They cost the most time, so a long trial takes fewer."""
    size = 1 if len(trial) <= _SHORT_TRIAL else 3
    return [trial[start : start + size] for start in range(0, len(trial), size)]


async def _after(game: Game, group: Sequence[Gesture], *, deaf: bool) -> Image:
    for gesture in group:
        await gesture.make(game, deaf=deaf)
    return await photograph(game, deaf=deaf)


async def _endings(game: Game) -> int:
    return len(_ENDING.findall(await game.text()))


async def _first_to_differ(
    game: Game, opening: Sequence[Gesture], groups: Sequence[Sequence[Gesture]], *, may_be_dead: bool
) -> int | None:
    async def deaf(seed: int) -> AsyncIterator[Image]:
        await begin(game, opening)
        for group in groups:
            yield await _after(game, group, deaf=True)

    await begin(game, opening)
    still = await photograph(game) if may_be_dead else None
    heard = await PairedRun.record(game, (await _after(game, group, deaf=False) for group in groups))
    if still and not any(differ(still, picture) for picture in heard.first):
        return None  # nothing moves at all, so no twin is needed
    index = 0
    async for pair in heard.beside(deaf):
        if differ(*pair):
            return index
        index += 1
    return None


async def first_response(
    game: Game, opening: Sequence[Gesture], trial: Sequence[Gesture], *, is_likely: bool
) -> list[Gesture]:
    """The trial up to its first response, or none of it. After an opening, to leave an ending is no response."""
    groups = _groups(trial)
    index = await _first_to_differ(game, opening, groups[:_FIRST_FEW], may_be_dead=False) if is_likely else None
    if index is None:
        if is_likely:  # these need no screenshots of their own again
            groups[:_FIRST_FEW] = [[gesture for group in groups[:_FIRST_FEW] for gesture in group]]
        index = await _first_to_differ(game, opening, groups, may_be_dead=True)
    if index is None:
        return []
    made = [gesture for group in groups[:index] for gesture in group]
    is_suspect = opening and made and all(gesture.may_restart for gesture in groups[index])
    return [] if is_suspect and await _has_ended(game, opening, made) else [*made, *groups[index]]


async def _has_ended(game: Game, opening: Sequence[Gesture], gestures: Sequence[Gesture]) -> bool:
    await begin(game, opening)
    before = await _endings(game)
    for gesture in gestures:
        await gesture.make(game)
    return await _endings(game) > before
