"""Real fingers: trusted touch events, and the click that follows a tap."""

from pytest_spike.browser.mouse import Mouse
from pytest_spike.browser.tab import Tab
from pytest_spike.core.actions import Point


class Fingers:
    """Each is known by a number. None of this takes a frame."""

    def __init__(self, tab: Tab, mouse: Mouse) -> None:
        self.down: dict[int, Point] = {}
        self._tab = tab
        self._mouse = mouse

    async def put(self, finger: int, point: Point) -> None:
        kind = "touchMove" if finger in self.down else "touchStart"
        self.down[finger] = point
        await self._send(kind, self.down)

    async def lift(self, finger: int) -> None:
        if finger not in self.down:
            return
        point = self.down.pop(finger)
        await self._send("touchEnd", {finger: point})
        await self._tab.step(0)
        if self._tab.was_tapped:
            await self._mouse.flick(point, point, jump=False)

    async def _send(self, kind: str, fingers: dict[int, Point]) -> None:
        points = [{"id": finger, "x": x, "y": y} for finger, (x, y) in fingers.items()]
        await self._tab.send("Input.dispatchTouchEvent", type=kind, touchPoints=points)
        await self._mouse.flush()
