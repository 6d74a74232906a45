"""The one way in which input reaches a game."""

import asyncio
import json
import re
from collections.abc import Sequence
from typing import Any

from playwright.async_api import Error

from pytest_spike.browser.faults import GameError, Misuse
from pytest_spike.browser.finger import Fingers
from pytest_spike.browser.mouse import Mouse
from pytest_spike.browser.tab import Tab, tidy
from pytest_spike.core.actions import (
    Action,
    Click,
    Drag,
    Flick,
    Hover,
    Key,
    Look,
    Play,
    Point,
    Reload,
    Script,
    Target,
    Touch,
    Wait,
    Wheel,
)

_PROMISE_SECONDS = 5
_AWAITS = """async function () {
  const value = await (typeof this === 'function' ? this() : this);
  return value instanceof DOMRectReadOnly ? value.toJSON() : value;
}"""


class Controls:
    """Turns actions into trusted input, and keeps them as the `play` since the game was last loaded afresh."""

    def __init__(self, tab: Tab) -> None:
        self.tab = tab
        self.play = Play(seed=0)
        self._mouse = Mouse(tab)
        self._fingers = Fingers(tab, self._mouse)
        self._held: set[str] = set()
        self._loaded_as: tuple[object, ...] = ()

    async def begin(self, seed: int, pixel_ratio: int = 1, *, smooth_motion: bool = True) -> None:
        """Begin a new play on a freshly loaded game."""
        loaded_as = (seed, pixel_ratio, self.tab.skip_paint, self.tab.setup)
        is_untouched = loaded_as == self._loaded_as and not self.play.actions and not self.tab.search_settings
        self.play = Play(seed=seed, pixel_ratio=pixel_ratio, smooth_motion=smooth_motion)
        self.tab.smooth_motion = smooth_motion
        if not is_untouched:
            await self._release_all()
            await self.tab.set_pixel_ratio(pixel_ratio)
            await self.tab.open(seed)
            self._loaded_as = () if self.tab.search_settings else loaded_as

    async def replay(self, play: Play) -> None:
        """Load the game afresh, and do all that a play did."""
        await self.begin(play.seed, play.pixel_ratio, smooth_motion=play.smooth_motion)
        for action in play.actions:
            await self.perform(action)

    async def let_go(self) -> None:
        """Release the keys and lift the fingers, as a part of the play."""
        for finger in list(self._fingers.down):
            await self.perform(Touch(point=None, finger=finger))
        for key in sorted(self._held):
            await self.perform(Key(key=key, down=False))

    async def perform(self, action: Action, read: Sequence[str] = ()) -> Any:
        """Do one action and add it to the play. A wait returns the JSON of `read`, and a script its value."""
        if self.tab.setup.is_touch and isinstance(action, Key | Hover | Click | Drag | Flick | Wheel):
            raise Misuse("the template's device has no keyboard and no mouse; use tap() and swipe()")
        self.play.actions.append(action)
        match action:
            case Wait():
                return await self.tab.step(action.frames, action.painted, read, action.fps)
            case Script():
                return await self._evaluate(action.expression)
            case Key():
                await self._key(action.key, down=action.down)
            case Hover():
                await self._mouse.rest_at(action.point)
            case Click():
                self._mouse.is_painted = action.is_painted
                await self._mouse.click(await self.point_of(action.target), action.button)
            case Drag():
                self._mouse.is_painted = action.is_painted
                self._mouse.unhurried = action.is_slow
                await self._mouse.drag(*[await self.point_of(target) for target in action.path])
            case Flick():
                await self._mouse.flick(action.start, action.end, jump=action.jumps)
            case Wheel():
                await self._mouse.wheel(*action.by)
            case Touch(point=None):
                await self._fingers.lift(action.finger)
            case Touch(point=point) if point:
                await self._fingers.put(action.finger, point)
            case Reload():
                await self._release_all()
                await self.tab.reload(self.play.seed)
            case Look():
                await self.tab.paint_once()
        return None

    async def _release_all(self) -> None:
        for key in sorted(self._held):
            await self.tab.page.keyboard.up(key)
        self._held.clear()
        for finger in list(self._fingers.down):
            await self._fingers.lift(finger)
        await self._mouse.leave()

    async def _key(self, key: str, *, down: bool) -> None:
        keyboard = self.tab.page.keyboard
        try:
            await (keyboard.down(key) if down else keyboard.up(key))
        except Error as error:
            if "Unknown key" not in error.message:
                raise
            raise Misuse(
                f"there is no key {key!r}; keys are named like 'ArrowLeft', 'Space', 'Enter' and 'a'"
            ) from None
        if down:
            self._held.add(key)
        else:
            self._held.discard(key)

    async def point_of(self, target: Target) -> Point:
        if not isinstance(target, str):
            return target
        await self.tab.paint_once()
        matches = self.tab.page.locator(target).locator("visible=true")
        try:
            is_there = await matches.count()
        except Error as error:
            if "selector" not in error.message.lower():
                raise
            raise Misuse(f"{target!r} is not a selector") from None
        if is_there:
            await matches.first.evaluate("element => element.scrollIntoView({block: 'nearest', behavior: 'instant'})")
        box = await matches.first.bounding_box() if is_there else None
        if not box:
            cause = f"; the page threw {self.tab.errors[0]}" if self.tab.errors else ""
            raise GameError(f"nothing on the screen matches {target}{cause}")
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    async def _evaluate(self, expression: str) -> Any:
        source = (
            f"({expression})" if re.match(r"\s*(\{\s*\w+\s*[:,]|(async\s+)?function\b)", expression) else expression
        )
        answer = await self.tab.send("Runtime.evaluate", expression=source, objectGroup="gate")
        if "exceptionDetails" not in answer and "objectId" in answer["result"]:
            answer = await self._value_of(answer["result"], expression)
        if "exceptionDetails" in answer:
            parsed = await self.tab.send("Runtime.compileScript", expression=source, sourceURL="", persistScript=False)
            if "exceptionDetails" in parsed:
                raise Misuse(f"{expression!r} is not JavaScript: {_thrown(parsed)}")
            raise GameError(f"{tidy(expression)[:80]} threw {_thrown(answer)}")
        special = answer["result"].get("unserializableValue")  # NaN, an infinity, -0 or a BigInt
        if special:
            return int(special[:-1]) if special.endswith("n") else float(special)
        return answer["result"].get("value")

    async def _value_of(self, remote: dict[str, Any], expression: str) -> dict[str, Any]:
        call = {"objectId": remote["objectId"], "functionDeclaration": _AWAITS, "awaitPromise": True}
        patience = _PROMISE_SECONDS if remote.get("subtype") == "promise" else None
        try:
            return await asyncio.wait_for(self.tab.send("Runtime.callFunctionOn", **call, returnByValue=True), patience)
        except TimeoutError:
            raise Misuse(f"the promise of {expression!r} never settles; time passes only in advance()") from None
        except Error as error:
            if "Object" not in error.message:
                raise
            raise Misuse(f"the value of {expression!r} is not plain data; ask for a part of it") from None


def _thrown(answer: dict[str, Any]) -> str:
    error = answer["exceptionDetails"].get("exception", {})
    return tidy(error.get("description") or json.dumps(error.get("value")))
