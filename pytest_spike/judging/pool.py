"""Many cells over a few browsers, one game at a time each."""

import asyncio
from typing import Protocol

from pytest_spike.browser.discovery import NoBrowser
from pytest_spike.core.errors import SpikeError
from pytest_spike.judging.jobs import Job, JobResult


class WorkerLost(Exception):
    """The process that held a browser is gone. Its job goes back in the queue."""


class BrowserWorker(Protocol):
    """One browser, wherever it is."""

    async def run(self, job: Job) -> JobResult: ...

    async def close(self) -> None: ...


class Pool:
    """Gives each job to an idle worker."""

    def __init__(self) -> None:
        self._workers: list[BrowserWorker] = []
        self._idle: asyncio.LifoQueue[BrowserWorker | None] = asyncio.LifoQueue()  # the last used is already running
        self._closed_with: SpikeError | None = None

    def add(self, worker: BrowserWorker) -> None:
        self._workers.append(worker)
        self._idle.put_nowait(worker)

    def shut(self, error: SpikeError) -> None:
        """Let the running jobs end, and fail the queued and later ones with `error`."""
        self._closed_with = self._closed_with or error
        self._idle.put_nowait(None)

    async def run(self, job: Job) -> JobResult:
        while True:
            worker = await self._idle.get()
            if self._closed_with:
                self._idle.put_nowait(None)  # wakes the next in the queue
                raise self._closed_with
            assert worker
            try:
                return await worker.run(job)
            except (WorkerLost, NoBrowser) as error:
                self._workers.remove(worker)
                await worker.close()
                if isinstance(error, NoBrowser) and not self._workers:  # a lost worker, by contrast, is replaced
                    self.shut(error)
            finally:
                if worker in self._workers:
                    self._idle.put_nowait(worker)

    async def aclose(self) -> None:
        await asyncio.gather(*(worker.close() for worker in self._workers))
