"""xdist, in a worker: run the tests on the outcomes that arrive, and lend one browser to the pool."""

import contextlib
import signal
import threading
from collections.abc import Generator
from concurrent.futures import Future
from typing import Any

import pytest

from pytest_spike.core.records import Outcome, RunRecord
from pytest_spike.engine.messages import stop_signals
from pytest_spike.judging.jobs import JOB, JobResult
from pytest_spike.judging.workers import BrowserProcess
from pytest_spike.plugin.items import CellItems
from pytest_spike.plugin.outcomes import OutcomeQueue


class XdistWorker:
    """The plugin in an xdist worker.

    Its browser is driven from a process of its own, which the tests' mocks cannot reach.
    """

    def __init__(self, config: Any) -> None:
        self._config = config
        given = config.workerinput["spike"]
        self._news = given["news"]
        self._jobs = given["jobs"]
        self._outcomes = OutcomeQueue()
        self._cell_items = CellItems(given["keywords"], self._outcomes)

    def register(self) -> None:
        self._config.pluginmanager.register(self, "spike-worker")
        self._config.pluginmanager.register(self._cell_items, "spike-cells")

    def _hear(self, news: list[tuple[str, Any]] | None) -> None:
        if news is None:  # the main process is gone
            news = [("interrupted", None), ("goodbye", None)]
        for kind, content in news:
            if kind == "outcome":
                record = None
                if content["record"]:
                    record = RunRecord.model_validate_json(content["record"])
                self._outcomes.post(Outcome(**content | {"record": record}))
            elif kind == "interrupted":
                self._outcomes.interrupted = True
            else:
                self._outcomes.close()

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        selection = self._cell_items.selection(session)
        self._cell_items.wanted = set(selection.run_ids)
        self._news.send(tuple(selection))
        self._news.setcallback(self._hear, endmarker=None)

    @contextlib.contextmanager
    def _lending_a_browser(self) -> Generator[None]:
        browser = BrowserProcess(str(self._config.rootpath))

        def answer(done: Future[JobResult]) -> None:
            with contextlib.suppress(OSError):  # the main process is gone
                self._jobs.send(done.result().model_dump_json())

        def take(job: str) -> None:
            with contextlib.suppress(RuntimeError):  # the browser is closed
                browser.submit(JOB.validate_json(job)).add_done_callback(answer)

        self._jobs.setcallback(take)
        with contextlib.closing(browser):
            yield

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        """A worker whose tests are done stays until the engine says goodbye, so that its browser does too."""
        with contextlib.ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                for number in stop_signals():  # they are the main process's to handle
                    previous = signal.signal(number, lambda *_: None)
                    stack.callback(signal.signal, number, previous)
            if self._cell_items.wanted:
                stack.enter_context(self._lending_a_browser())
            outcome = yield
            self._outcomes.wait_until_closed()
            return outcome
