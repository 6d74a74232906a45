"""What a player who has read no instructions would try. A deaf game gets the same time and hover, but no input."""

import contextlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from PIL import ImageDraw
from PIL.Image import Image

from pytest_spike.gates.game import Game

_PAGE = Path(__file__).with_name("page.js").read_text("utf-8")
_HOLD, _LONG_HOLD, _REST = 0.2, 0.6, 0.15  # seconds


async def survey(game: Game, *, deaf: bool = False) -> dict[str, Any]:
    found: dict[str, Any] = json.loads(await game.evaluate(f"JSON.stringify((\n{_PAGE}\n)({int(deaf)}))"))
    return found


async def photograph(game: Game, *, deaf: bool = False) -> Image:
    """Without the start, pause and sound buttons: that they change is no sign of a game."""
    boxes = (await survey(game, deaf=deaf))["chrome"]
    picture = await game.screenshot()
    for x, y, width, height in boxes:
        ImageDraw.Draw(picture).rectangle((x - 12, y - 12, x + width + 12, y + height + 12), "grey")
    return picture


@dataclass(frozen=True)
class Gesture:
    """A point is given in shares of the stage, which is the largest canvas or else the window."""

    kind: Literal["key", "click", "hold", "drag", "piece", "wait"]
    what: Any

    @property
    def may_restart(self) -> bool:
        if self.kind == "drag" and self in _SWIPES:
            return False
        return self.kind != "key" or not (self.what.startswith("Arrow") or self.what in "wasd")

    async def make(self, game: Game, *, deaf: bool = False) -> None:
        if self.kind == "wait":
            await game.advance(self.what)
        elif self.kind == "key":
            await (game.advance(_HOLD) if deaf else game.press(self.what, _HOLD))
        elif self.kind == "piece":
            await self._touch(game, (await survey(game, deaf=deaf))["pieces"])
        else:
            await self._point(game, await survey(game, deaf=deaf))
        await game.advance(_REST)

    async def _touch(self, game: Game, pieces: list[str]) -> None:
        if pieces:
            with contextlib.suppress(AssertionError):  # it has gone meanwhile
                await game.click(pieces[int(self.what * len(pieces))])

    async def _point(self, game: Game, page: dict[str, Any]) -> None:
        left, top, width, height = page["stage"]
        points = [(left + across * width, top + down * height) for across, down in self.what]
        x, y = points[0]
        if any(box[0] <= x <= box[0] + box[2] and box[1] <= y <= box[1] + box[3] for box in page["chrome"]):
            return
        if self.kind == "click":
            await game.click(x, y)
        elif self.kind == "hold":
            await game.tap(x, y, seconds=_LONG_HOLD)
        else:
            await game.drag(*points)


def _keys(names: str) -> list[Gesture]:
    return [Gesture("key", name) for name in names.split()]


def _clicks(*points: tuple[float, float]) -> list[Gesture]:
    return [Gesture("click", [point]) for point in points]


_MIDDLE = _clicks((0.5, 0.5))
_ARROWS = _keys("ArrowLeft ArrowUp ArrowRight ArrowDown")
_PIECES = [Gesture("piece", share) for share in (0, 0.5, 0.99, 0.25, 0.75, 0.1)]
_AROUND = _clicks((0.5, 0.62), (0.3, 0.4), (0.7, 0.6), (0.5, 0.75), (0.5, 0.35), (0.2, 0.8), (0.8, 0.2), (0.5, 0.96))
_GRID = _clicks(*((across / 7, down / 6) for across in range(1, 7) for down in range(1, 6)))
_DRAGS = [
    Gesture("drag", path) for path in ([(0.5, 0.5), (0.7, 0.5)], [(0.2, 0.7), (0.1, 0.8)], [(0.4, 0.3), (0.4, 0.7)])
]

_COMMON = [*_keys("Space Enter"), *_MIDDLE, *_ARROWS, *_PIECES[:1]]
_TRIALS = [
    _COMMON,
    [*_PIECES, *_AROUND],
    [*_keys("a w d s 1 2 z x e q f j k Shift Control"), *_DRAGS],
    [Gesture("wait", 4), *_COMMON, *_keys("a w")],  # after a countdown or an introduction
    [*_GRID, *_keys("t o i n r h l c u m p b y g v")],
    [Gesture("wait", 12), *_PIECES[:3], *_keys("Space")],  # after a button's cool-down
]


_SWIPES = [Gesture("drag", [(0.5, 0.6), end]) for end in ((0.15, 0.6), (0.5, 0.3), (0.85, 0.6), (0.5, 0.9))]
_HOLDS = [Gesture("hold", [point]) for point in ((0.2, 0.85), (0.8, 0.85))]
_COMMON_TOUCHES = [*_MIDDLE, *_SWIPES, *_HOLDS, *_PIECES[:1]]
_TOUCH_TRIALS = [
    _COMMON_TOUCHES,
    [*_PIECES, *_AROUND],
    [*_DRAGS, *(Gesture("hold", [(across, 0.5)]) for across in (0.2, 0.5, 0.8))],
    [Gesture("wait", 4), *_COMMON_TOUCHES],
    _GRID,
    [Gesture("wait", 12), *_PIECES[:3], *_MIDDLE],
]


def trials(game: Game) -> list[list[Gesture]]:
    """Lists of gestures for the game's device. The first has those that most games take."""
    return _TOUCH_TRIALS if game.is_touch else _TRIALS
