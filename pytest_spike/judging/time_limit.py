"""A gate's time limit, which stands still while the judge searches."""

import asyncio
import contextlib
import math
import time
from collections.abc import Callable, Iterator

Alarm = Callable[[float | None], None]  # ends the process after so many seconds; None calls that off


class TimeLimit:
    """Counts down from its making, until `stop`."""

    def __init__(self, seconds: float, alarm: Alarm) -> None:
        self.seconds = seconds
        self._alarm = alarm
        self._start(seconds)

    def _start(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds
        self._alarm(seconds)

    def stop(self) -> None:
        self._deadline = math.inf
        self._alarm(None)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        left = max(0, self._deadline - time.monotonic())
        self.stop()
        try:
            yield
        except asyncio.CancelledError:  # the gate is over, and its limit with it
            raise
        except BaseException:
            self._start(left)
            raise
        self._start(left)

    async def lets_end(self, task: asyncio.Task[object]) -> bool:
        """Wait for a task, and say whether it ended in time."""
        while not task.done() and time.monotonic() < self._deadline:
            await asyncio.wait([task], timeout=min(1, self._deadline - time.monotonic()))
        return task.done()
