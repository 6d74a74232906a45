"""xdist, in a worker: run the tests on the outcomes that arrive, and lend one browser to the pool."""

import contextlib
import signal
import subprocess
import sys
import threading
from collections.abc import Generator
from typing import IO, Any

import pytest

from pytest_spike.core.interpreter import unoptimized_environment
from pytest_spike.core.records import Outcome, RunRecord
from pytest_spike.judging.pool import BROWSER_GONE
from pytest_spike.plugin.items import CellItems
from pytest_spike.plugin.outcomes import OutcomeQueue
from pytest_spike.run.messages import stop_signals

_CLOSING_SECONDS = 30


class XdistWorker:
    """Its browser is driven from a process of its own, which the tests' mocks cannot reach."""

    def __init__(self, config: Any) -> None:
        self._config = config
        given = config.workerinput["spike"]
        self._news, self._jobs = given["news"], given["jobs"]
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
                record = content["record"] and RunRecord.model_validate_json(content["record"])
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

    def _pass_answers_on(self, answers: IO[str]) -> None:
        with contextlib.suppress(OSError), answers:
            for line in answers:
                self._jobs.send(line)
            self._jobs.send(BROWSER_GONE)

    @contextlib.contextmanager
    def _lending_a_browser(self) -> Generator[None]:
        import_path = [*sys.path, str(self._config.rootpath)]
        command = [sys.executable, "-P", "-m", "pytest_spike.judging.process", *import_path]
        process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
            env=unoptimized_environment(),
            start_new_session=True,
        )
        assert process.stdin
        jobs = process.stdin

        def pass_job_on(job: str) -> None:
            with contextlib.suppress(OSError, ValueError):  # the process is gone, which its answers will show
                print(job, file=jobs, flush=True)

        threading.Thread(target=self._pass_answers_on, args=[process.stdout], daemon=True).start()
        self._jobs.setcallback(pass_job_on)
        try:
            yield
        finally:
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                jobs.close()
                process.wait(_CLOSING_SECONDS)
            process.kill()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        """A worker whose tests are done stays until the engine says goodbye, so that its browser does too."""
        with contextlib.ExitStack() as stack:
            if threading.current_thread() is threading.main_thread():
                for number in stop_signals():  # they are the main process's to handle
                    stack.callback(signal.signal, number, signal.signal(number, lambda *_: None))
            if self._cell_items.wanted:
                stack.enter_context(self._lending_a_browser())
            outcome = yield
            self._outcomes.wait_until_closed()
            return outcome
