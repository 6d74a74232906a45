"""Many cells over a few browsers, one game at a time each."""

import asyncio
from typing import Any, Protocol

from pytest_spike.browser.discovery import NoBrowser
from pytest_spike.core.errors import SpikeError

Job = dict[str, Any]


class SeatLost(Exception):
    """The process that held a browser is gone. Its job goes back in the queue."""


class Seat(Protocol):
    async def run(self, job: Job) -> dict[str, Any]: ...

    async def close(self) -> None: ...


class Pool:
    def __init__(self) -> None:
        self._seats: list[Seat] = []
        self._idle: asyncio.LifoQueue[Seat | None] = asyncio.LifoQueue()  # the last used is already running
        self._refusal: SpikeError | None = None

    def add(self, seat: Seat) -> None:
        self._seats.append(seat)
        self._idle.put_nowait(seat)

    def refuse(self, error: SpikeError) -> None:
        """Let the running jobs end, and fail the queued and later ones with `error`."""
        self._refusal = self._refusal or error
        self._idle.put_nowait(None)

    async def run(self, job: Job) -> dict[str, Any]:
        while (seat := await self._idle.get()) and not self._refusal:
            try:
                return await seat.run(job)
            except (SeatLost, NoBrowser) as error:
                self._seats.remove(seat)
                await seat.close()
                if isinstance(error, NoBrowser) and not self._seats:  # a lost worker, by contrast, is replaced
                    self.refuse(error)
            finally:
                if seat in self._seats:
                    self._idle.put_nowait(seat)
        self._idle.put_nowait(None)
        assert self._refusal
        raise self._refusal

    async def close(self) -> None:
        await asyncio.gather(*(seat.close() for seat in self._seats))
