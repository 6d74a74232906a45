"""A player's hands and eyes on a tab, for a game of any kind."""

import asyncio
import json
import re
from typing import Any

from playwright.async_api import Error

from pytest_spike.browser.faults import GameError, Misuse
from pytest_spike.browser.mouse import Mouse, Point
from pytest_spike.browser.reading import Box
from pytest_spike.browser.tab import Tab, tidy

_CHUNK = 30  # frames in one call, so that the watchdog sees a long wait get on
_PROMISE_SECONDS = 5
_AWAITS = """async function () {
  const value = await (typeof this === 'function' ? this() : this);
  return value instanceof DOMRectReadOnly ? value.toJSON() : value;
}"""


class Controls:
    """Each step is told in `moves`. The same seed and steps give the same play."""

    def __init__(self, tab: Tab, seed: int) -> None:
        self.tab = tab
        self.moves: list[str] = []
        self._read: tuple[int, Box | None] = (0, None)  # the last box that was read, and after how many moves
        self._seed = seed
        self._mouse = Mouse(tab)
        self._held: set[str] = set()
        self._spare_frames = 0.0
        self._fresh: tuple[int, bool, int] | None = None

    @property
    def box_just_read(self) -> Box | None:
        moves, box = self._read
        return box if moves == len(self.moves) else None

    async def reset(self) -> None:
        if self._fresh == (self.tab.calls, self.tab.skip_paint, len(self.moves)):  # nothing has touched it since
            return
        await self._let_go()
        self.moves.append("loaded the game afresh")
        await self.tab.open(self._seed)
        self._fresh = (self.tab.calls, self.tab.skip_paint, len(self.moves))

    async def reload(self) -> None:
        await self._let_go()
        self.moves.append("reloaded the page")
        await self.tab.reload(self._seed)

    async def _let_go(self) -> None:
        for key in sorted(self._held):
            await self.tab.page.keyboard.up(key)
        self._held.clear()
        self._spare_frames = 0
        await self._mouse.move((-1, -1))

    async def advance(self, seconds: float) -> None:
        self.moves.append(f"waited {seconds:g} s")
        await self._run(seconds)

    async def _run(self, seconds: float) -> None:
        wanted = seconds * self.tab.setup.fps + self._spare_frames
        left = round(wanted)
        self._spare_frames = wanted - left
        while left > 0:
            frames = min(left, _CHUNK)
            left -= frames
            await self.tab.step(frames, watched=0 if left else 1, snapshot=False)  # a screenshot may follow

    async def key(self, key: str, *, down: bool) -> None:
        self.moves.append(f"{'pressed' if down else 'released'} {key}")
        await self._key(key, down=down)
        await self.tab.step(0, snapshot=False)

    async def press(self, keys: str, seconds: float) -> None:
        self.moves.append(f"held {keys} for {seconds:g} s")
        chord = re.split(r"(?<=.)\+(?=.)", keys)
        for key in chord:
            await self._key(key, down=True)
        await self._run(max(seconds, 1 / self.tab.setup.fps))
        for key in reversed(chord):
            await self._key(key, down=False)
        await self.tab.step(0, snapshot=False)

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
        self._held = self._held | {key} if down else self._held - {key}

    async def click(self, target: Point | str) -> None:
        self.moves.append(f"clicked {target}")
        await self._mouse.click(await self._point(target))
        await self.tab.step(1, watched=1, snapshot=False)

    async def drag(self, start: Point | str, end: Point | str) -> None:
        self.moves.append(f"dragged from {start} to {end}")
        await self._mouse.drag(await self._point(start), await self._point(end))
        await self.tab.step(1, watched=1, snapshot=False)

    async def _point(self, target: Point | str) -> Point:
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

    async def evaluate(self, expression: str) -> Any:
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

    async def screenshot(self) -> bytes:
        await self.tab.paint_once()
        return await self.tab.screenshot()

    async def text(self, box: Box | None) -> str:
        self._read = (len(self.moves), box)
        reading = await self.tab.read(await self.screenshot())
        return reading.text(box)


def _thrown(answer: dict[str, Any]) -> str:
    error = answer["exceptionDetails"].get("exception", {})
    return tidy(error.get("description") or json.dumps(error.get("value")))
