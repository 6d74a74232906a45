"""The two kinds of browser worker: a process on this machine, and one at the far end of an xdist channel."""

import asyncio
import contextlib
import os
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path

from pytest_spike.gates.sources import is_the_projects
from pytest_spike.judging.jobs import Job, JobResult
from pytest_spike.judging.pool import Pool, WorkerLost
from pytest_spike.system import channel

_SILENT_SECONDS = 1800  # far longer than a worker's own watchdog lets a game take
_CLOSING_SECONDS = 20
_FRAME = re.compile(r'File "(.+)", line (\d+) in (\S+)')


class BrowserProcess:
    """The process that holds one browser. It starts with its first job, and again after it has died."""

    def __init__(self, *import_path: str) -> None:
        self._import_path = import_path
        self._thread = ThreadPoolExecutor(1, "spike-browser")
        self._running: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._sending = threading.Lock()
        self._is_closed = False

    def submit(self, job: Job) -> Future[JobResult]:
        return self._thread.submit(self._ask, job)

    def _ask(self, job: Job) -> JobResult:
        with contextlib.suppress(EOFError, OSError):
            with self._sending:
                if self._is_closed:
                    return JobResult(id=job.id, fault="the browser is closed")
                if not self._running:
                    self._last_words = tempfile.TemporaryFile()  # noqa: SIM115
                    self._running = channel.spawn("pytest_spike.judging.process", self._last_words.fileno())
                _, connection = self._running
                connection.send((job, os.getcwd(), [*sys.path, *self._import_path]))  # noqa: PTH109
            result: JobResult = connection.recv()
            return result
        return self._cause_of_death(job)

    def _cause_of_death(self, job: Job) -> JobResult:
        stack = self._clear_away()
        if not stack:
            return JobResult(id=job.id, fault="the browser's process died")
        own = (found for found in _FRAME.finditer(stack) if is_the_projects(Path(found[1])))
        place = next((f" in {found[3]} ({found[1]}:{found[2]})" for found in own), "")
        fix = "give each of its loops an end, or raise limits.gate_seconds"
        return JobResult(
            id=job.id, fault=f"a gate had not returned in time, and was stopped{place}; {fix}", gate_bug=True
        )

    def _clear_away(self) -> str:
        """End the process. Returns where it was, if it ended itself because a gate was stuck."""
        if not self._running:
            return ""
        process, connection = self._running
        self._running = None
        with process, connection, self._last_words:
            process.kill()
            self._last_words.seek(0)
            return self._last_words.read().decode(errors="replace")

    def close(self) -> None:
        with self._sending:
            self._is_closed = True
            running = self._running
        if running:
            process, connection = running
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                connection.send(None)
                process.wait(_CLOSING_SECONDS)
            process.kill()
        self._thread.shutdown()
        self._clear_away()


class LocalWorker:
    """A browser on this machine."""

    def __init__(self) -> None:
        self._process = BrowserProcess()

    async def run(self, job: Job) -> JobResult:
        result = await asyncio.wrap_future(self._process.submit(job))
        return result.or_its_fault()

    async def close(self) -> None:
        await asyncio.to_thread(self._process.close)


class RemoteWorker:
    """A browser that an xdist worker lends. Jobs go out through `send`, and its answers are given to `receive`."""

    def __init__(self, send: Callable[[str], None]) -> None:
        self._send = send
        self._answers: asyncio.Queue[str | None] = asyncio.Queue()

    def receive(self, answer: str | None) -> None:
        """None: the process is gone."""
        self._answers.put_nowait(answer)

    async def run(self, job: Job) -> JobResult:
        self._send(job.model_dump_json())
        result = await self._next_result()
        while result.id != job.id:  # the answer to a job that was cancelled
            result = await self._next_result()
        return result.or_its_fault()

    async def _next_result(self) -> JobResult:
        try:
            answer = await asyncio.wait_for(self._answers.get(), _SILENT_SECONDS)
        except TimeoutError:
            raise WorkerLost from None
        if answer is None:
            raise WorkerLost
        return JobResult.model_validate_json(answer)

    async def close(self) -> None:
        """The other process closes its own browser."""


def local_pool(size: int) -> Pool:
    pool = Pool()
    for _ in range(size):
        pool.add(LocalWorker())
    return pool
