"""The real mouse: trusted input events, with frames between them for games that poll."""

import asyncio
from collections.abc import Awaitable
from typing import Any

from pytest_spike.browser.tab import Tab
from pytest_spike.core.actions import Button, Point

_AWAY = (-1, -1)
_BITS = {"left": 1, "right": 2, "middle": 4}


class Mouse:
    """A click takes 4 frames and a drag 3. An `unhurried` drag takes a second, for games that want a long press."""

    def __init__(self, tab: Tab) -> None:
        self.unhurried = False
        self.is_painted = False  # whether the frames inside a gesture must be painted
        self._tab = tab
        self._at: Point = _AWAY
        self._native_drags = False
        self._held: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        tab.session.on("Input.dragIntercepted", lambda event: self._held.put_nowait(event["data"]))

    async def move(self, *path: Point, pressed: bool = False) -> None:
        sends = []
        for self._at in path:
            sends.append(self._event("mouseMoved", button="left" if pressed else "none", buttons=int(pressed)))
            sends.append(self.flush())
        await asyncio.gather(*sends)

    async def leave(self) -> None:
        await self.rest_at(_AWAY)

    async def rest_at(self, point: Point) -> None:
        if point != self._at:
            await self.move(point)

    async def click(self, point: Point, button: Button = "left") -> None:
        await self._press(point, button)
        await self._frames(3)
        await self._release(button)

    async def wheel(self, across: float, down: float) -> None:
        """Turn it where the mouse is, or else in the middle of the window."""
        if self._at == _AWAY:
            width, height = self._tab.setup.window
            await self.move((width / 2, height / 2))
        await self._event("mouseWheel", deltaX=across, deltaY=down)
        await self.flush()

    async def flick(self, start: Point, end: Point, *, jump: bool) -> None:
        """A click or a drag with no frame inside it; with `jump`, with no move that it can do without, either."""
        self._at = start
        sends = [] if jump else [self._event("mouseMoved")]
        sends.append(self._event("mousePressed", button="left", buttons=1, clickCount=1))
        if end != start:
            for self._at in [end] if jump else [_between(start, end, 0.5), end]:
                sends.append(self._event("mouseMoved", button="left", buttons=1))
                sends += [self.flush()] if self._at != end or self._native_drags else []
        if end == start or not self._native_drags:
            await asyncio.gather(*sends, self._release())
            return
        await asyncio.gather(*sends)
        if self._held.empty():  # either the browser is slow to tell, or there was nothing to drag
            await self._tab.step(0)
        data = await self._dragged_data() if self._tab.dragging or not self._held.empty() else None
        if data:
            await asyncio.gather(*(self._drag_event(kind, end, data) for kind in ("dragEnter", "dragOver")))
            await self._drag_event("drop", end, data)
        else:
            await self._release()

    async def drag(self, start: Point, *path: Point) -> None:
        """Drag through `path`, whether the game listens to the pointer or to HTML drag and drop."""
        rest = 1
        if self.unhurried:
            rest = 9
            await self._tab.step(0, read=["0"])  # a reading drops any selected text, which would be dragged instead
        await self._press(start)
        await self._frames(rest)
        x, y = path[-1]
        route = [_between(start, path[0], 0.5), *path[:-1], (x + 1, y), (x, y)]
        if self.unhurried:
            route[:1] = [_between(start, path[0], share / 6) for share in range(1, 6)]
        await self.move(route[0], pressed=True)
        await self._tab.step(0)
        data = await self._dragged_data() if self._tab.dragging else None
        if data is None and not self.unhurried:
            await self.move(*route[1:], pressed=True)
        else:
            for index, point in enumerate(route[1:]):
                if data is None:
                    await self.move(point, pressed=True)
                else:
                    await self._drag_event("dragOver" if index else "dragEnter", point, data)
                if self.unhurried:
                    await self._frames(1)
        await self._frames(rest)
        if data is None and self._tab.dragging:  # the drag began only further along the way
            data = await self._dragged_data()
            if data:
                await self._drag_event("dragEnter", (x, y), data)
                await self._drag_event("dragOver", (x, y), data)
        if data is None:
            await self._release()
        else:
            self._native_drags = True
            await self._drag_event("drop", (x, y), data)

    async def _press(self, point: Point, button: Button = "left") -> None:
        await self.move(point)
        await self._frames(1)
        await self._event("mousePressed", button=button, buttons=_BITS[button], clickCount=1)

    def _release(self, button: Button = "left") -> Awaitable[object]:
        return self._event("mouseReleased", button=button, buttons=0, clickCount=1)

    def flush(self) -> Awaitable[object]:
        """Chromium holds a move back until its next real frame, unless another event follows it."""
        return self._tab.send("Input.dispatchKeyEvent", type="keyUp")

    async def _frames(self, number: int) -> None:
        await self._tab.step(number, painted=number if self.is_painted else 0)

    async def _dragged_data(self) -> dict[str, Any] | None:
        try:
            return await asyncio.wait_for(self._held.get(), 3)
        except TimeoutError:  # the game removed what was being dragged, which cancels the drag
            return None

    def _event(self, kind: str, **details: Any) -> Awaitable[object]:
        return self._tab.send("Input.dispatchMouseEvent", type=kind, x=self._at[0], y=self._at[1], **details)

    async def _drag_event(self, kind: str, point: Point, data: dict[str, Any]) -> None:
        await self._tab.send("Input.dispatchDragEvent", type=kind, x=point[0], y=point[1], data=data)


def _between(start: Point, end: Point, share: float) -> Point:
    return start[0] + (end[0] - start[0]) * share, start[1] + (end[1] - start[1]) * share
