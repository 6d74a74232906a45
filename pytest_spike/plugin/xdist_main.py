"""xdist, in the main process: each worker is one browser of the engine's pool, and hears every outcome.

Only games and outcomes cross the channels. Keys and the ledger stay on this machine.
"""

import contextlib
import threading
from collections.abc import Callable, Generator
from typing import Any

import pytest

from pytest_spike.core.records import Outcome
from pytest_spike.engine import messages
from pytest_spike.plugin import compat
from pytest_spike.plugin.engine_client import EngineClient
from pytest_spike.plugin.items import Keywords, Selection
from pytest_spike.plugin.status_line import StatusLine


def _is_lost_with_its_worker(report: Any) -> bool:
    return bool(report.outcome == "rerun" and report.when == "???")


class XdistMain:
    """Passes jobs and news between the engine and the workers. `launch` is called once a worker has collected."""

    def __init__(
        self,
        config: pytest.Config,
        keywords: Keywords,
        engine: EngineClient,
        status_line: StatusLine,
        launch: Callable[[Selection, int], None],
    ) -> None:
        self._config = config
        self._keywords = keywords
        self._engine = engine
        self._status_line = status_line
        self._launch = launch
        self._news_channels: list[Any] = []
        self._job_channels: dict[str, Any] = {}
        self._news: list[tuple[str, Any]] = []  # a worker that replaces a lost one must hear it all
        self._sending = threading.Lock()
        self._reported: set[str] = set()
        engine.on_outcome = self._on_outcome
        engine.on_job = self._on_job
        engine.on_interrupt = lambda: self._broadcast("interrupted")
        engine.on_finished = lambda: self._broadcast("goodbye")

    def _on_outcome(self, outcome: Outcome) -> None:
        record = None
        if outcome.record:
            record = outcome.record.model_dump_json()
        self._broadcast("outcome", vars(outcome) | {"record": record})

    def _on_job(self, worker: str, job: str) -> None:
        try:
            self._job_channels[worker].send(job)
        except OSError:
            self._engine.send(messages.WorkerSaid(worker, None))

    def _broadcast(self, kind: str, content: Any = None) -> None:
        with self._sending:
            self._news.append((kind, content))
            for channel in self._news_channels:
                with contextlib.suppress(OSError):
                    channel.send([(kind, content)])

    def pytest_configure_node(self, node: Any) -> None:
        news = node.gateway.newchannel()
        jobs = node.gateway.newchannel()
        node.workerinput["spike"] = {"keywords": self._keywords, "news": news, "jobs": jobs}
        node.spike_channels = (news, jobs)

    def pytest_xdist_node_collection_finished(self, node: Any) -> None:
        news, jobs = node.spike_channels
        try:
            selection = Selection(*news.receive(timeout=10))
        except EOFError:  # it is lost already, and xdist will replace it
            return
        except news.TimeoutError:
            raise pytest.UsageError(f"The worker {node.gateway.spec} lacks pytest-spike. Install it there.") from None

        with self._sending:
            is_first = not self._news_channels
            self._news_channels.append(news)
            with contextlib.suppress(OSError):
                news.send(self._news)

        if is_first:
            local_workers = sum(spec.startswith("popen") for spec in self._config.option.tx)
            self._launch(selection, local_workers)

        worker = node.gateway.id
        self._job_channels[worker] = jobs
        self._engine.send(messages.WorkerJoined(worker))
        jobs.setcallback(lambda answer: self._engine.send(messages.WorkerSaid(worker, answer)), endmarker=None)
        if is_first:
            self._await_the_engine()

    def _await_the_engine(self) -> None:
        if not self._engine.launched:
            self._broadcast("goodbye")
            return
        try:
            self._engine.wait_until_under_way()
        except pytest.UsageError:
            self._config.pluginmanager.getplugin("dsession").triggershutdown()
            raise

    def pytest_handlecrashitem(self, crashitem: str, report: Any, sched: Any) -> None:
        """Run a cell's test again if its worker was lost.

        A cell's test only waits for the engine, so a lost worker is not its failure.
        """
        if any(run_id in crashitem for run_id in self._keywords):
            sched.mark_test_pending(crashitem)
            report.outcome = "rerun"

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: Any) -> tuple[str, str, str] | None:
        if _is_lost_with_its_worker(report):
            return "", "", ""
        return None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logreport(self, report: Any) -> Generator[None]:
        with self._status_line.paused():
            yield
        if report.when == "teardown" or report.failed:
            self._reported.add(report.nodeid)
        if _is_lost_with_its_worker(report):
            compat.drop_junit_entry(self._config, report)  # nothing would ever fill it

        session = self._config.pluginmanager.getplugin("dsession")
        if report.failed and session.maxfail and session.countfailures + 1 >= session.maxfail:
            self._engine.stop("maxfail", f"pytest stops after {session.maxfail} failed")

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        try:
            outcome = yield
        finally:
            self._engine.send(messages.WorkersGone())
        lost = session.testscollected - len(self._reported)
        if lost > 0:  # with restarts off, xdist drops a lost worker's tests and would exit 0
            self._status_line.say(f"{lost} tests were lost with their worker; run again to report them, at no cost")
            session.testsfailed += lost
        return outcome
