"""xdist, in a worker: run the tests on the outcomes that arrive, and lend one browser to the pool."""

import asyncio
import contextlib
import signal
import threading
from collections.abc import Generator
from typing import Any

import pytest

from pytest_spike.browser.discovery import NoBrowser
from pytest_spike.browser.pool import Job
from pytest_spike.core.errors import InfraFault
from pytest_spike.core.records import Outcome, RunRecord
from pytest_spike.plugin import cells
from pytest_spike.plugin.board import Board
from pytest_spike.templates.jobs import LocalSeat


class Worker:
    def __init__(self, config: Any) -> None:
        self._config = config
        self._news, self._jobs = (config.workerinput["spike"][name] for name in ("news", "jobs"))
        self._board = Board()
        self._cells = cells.Cells(config.workerinput["spike"]["run_ids"], self._board)

    def register(self) -> None:
        self._config.pluginmanager.register(self, "spike-worker")
        self._config.pluginmanager.register(self._cells, "spike-cells")

    def _hear(self, news: list[tuple[str, Any]] | None) -> None:
        if news is None:  # the main process is gone
            news = [("interrupted", None), ("goodbye", None)]
        for kind, content in news:
            if kind == "outcome":
                record = content["record"] and RunRecord.model_validate_json(content["record"])
                self._board.post(Outcome(**content | {"record": record}))
            elif kind == "interrupted":
                self._board.interrupted = True
            else:
                self._board.close()

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        run_ids = cells.wanted(session)
        self._cells.wanted = set(run_ids)
        self._news.send(run_ids)
        self._news.setcallback(self._hear, endmarker=None)

    async def _play(self, seat: LocalSeat, jobs: asyncio.Queue[Job]) -> None:
        while True:
            try:
                answer = await seat.run(await jobs.get())
            except Exception as error:
                told = str(error) if isinstance(error, InfraFault) else f"harness fault on a worker: {error!r}"
                answer = {"fault": told, "no_browser": isinstance(error, NoBrowser)}
            with contextlib.suppress(OSError):
                self._jobs.send(answer)

    async def _lend_browser(self) -> None:
        loop, seat = asyncio.get_running_loop(), LocalSeat()
        jobs: asyncio.Queue[Job] = asyncio.Queue()
        self._jobs.setcallback(lambda job: loop.call_soon_threadsafe(jobs.put_nowait, job))
        playing = asyncio.create_task(self._play(seat, jobs))
        await asyncio.to_thread(self._board.wait_until_closed)
        playing.cancel()
        await asyncio.gather(playing, return_exceptions=True)
        await seat.close()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        """A worker whose tests are done stays until the engine says goodbye, so that its browser does too."""
        in_main = threading.current_thread() is threading.main_thread()
        handler = signal.signal(signal.SIGINT, lambda *_: None) if in_main else None  # Ctrl-C is the main process's
        lender = threading.Thread(target=asyncio.run, args=[self._lend_browser()], name="spike-browser", daemon=True)
        lender.start()
        try:
            outcome = yield
            self._board.wait_until_closed()
            return outcome
        finally:
            self._board.close()
            lender.join(30)
            if handler is not None:
                signal.signal(signal.SIGINT, handler)
