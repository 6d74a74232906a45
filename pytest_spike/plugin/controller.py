"""xdist, in the main process: each worker is one browser of the pool, and hears every outcome.

Only games and outcomes cross the channels. Keys and the ledger stay here.
"""

import asyncio
import contextlib
import threading
from collections.abc import Generator
from typing import TYPE_CHECKING, Any

import pytest

from pytest_spike.browser.discovery import NoBrowser
from pytest_spike.browser.pool import Job, Pool, SeatLost
from pytest_spike.core.errors import InfraFault, Paused
from pytest_spike.core.records import Outcome
from pytest_spike.plugin.engine_thread import EngineThread

if TYPE_CHECKING:
    from pytest_spike.plugin.driver import Driver

_SILENT_SECONDS = 1800  # far longer than a worker's own watchdog lets a game take


class WorkerSeat:
    def __init__(self, channel: Any, engine: EngineThread) -> None:
        self._channel = channel
        self._answers: asyncio.Queue[dict[str, Any] | None] = asyncio.Queue()
        channel.setcallback(lambda answer: engine.call(self._answers.put_nowait, answer), endmarker=None)

    async def run(self, job: Job) -> dict[str, Any]:
        try:
            self._channel.send(job)
            answer = await asyncio.wait_for(self._answers.get(), _SILENT_SECONDS)
        except OSError:  # TimeoutError is one
            answer = None
        if answer is None:
            raise SeatLost
        if "fault" in answer:
            raise (NoBrowser if answer["no_browser"] else InfraFault)(answer["fault"])
        return answer

    async def close(self) -> None:
        """The worker closes its own browser when it is told goodbye."""


class Controller:
    def __init__(self, driver: "Driver") -> None:
        self._driver, self._engine = driver, driver.engine
        self._pool = Pool()
        self._channels: dict[Any, tuple[Any, Any]] = {}
        self._news: list[tuple[str, Any]] = []  # a worker that replaces a lost one must hear it all
        self._sending = threading.Lock()
        self._launched = False
        self._reported: set[str] = set()
        self._engine.on_ended = self._on_ended
        self._engine.on_interrupt = lambda: self._broadcast("interrupted")
        self._engine.on_finished = lambda: self._broadcast("goodbye")

    def _on_ended(self, outcome: Outcome) -> None:
        self._broadcast("outcome", vars(outcome) | {"record": outcome.record and outcome.record.model_dump_json()})

    def _broadcast(self, kind: str, content: Any = None) -> None:
        with self._sending:
            self._news.append((kind, content))
            for news, _ in self._channels.values():
                with contextlib.suppress(OSError):
                    news.send([(kind, content)])

    def pytest_configure_node(self, node: Any) -> None:
        news, jobs = node.gateway.newchannel(), node.gateway.newchannel()
        node.workerinput["spike"] = {
            "run_ids": [cell.run_id for cell in self._driver.plan.cells],
            "news": news,
            "jobs": jobs,
        }
        node.spike_channels = (news, jobs)

    def pytest_xdist_node_collection_finished(self, node: Any) -> None:
        news, jobs = node.spike_channels
        try:
            run_ids = news.receive(timeout=10)
        except EOFError:  # it is lost already, and xdist will replace it
            return None
        except news.TimeoutError:
            raise pytest.UsageError(f"The worker {node.gateway.spec} lacks pytest-spike. Install it there.") from None
        with self._sending:
            self._channels[node] = (news, jobs)
            with contextlib.suppress(OSError):
                news.send(self._news)
        self._engine.call(self._pool.add, WorkerSeat(jobs, self._engine))
        if not self._launched:
            self._launched = True
            if not run_ids:
                return self._broadcast("goodbye")
            local = sum(spec.startswith("popen") for spec in self._driver.config.option.tx)
            try:
                self._driver.launch(run_ids, self._pool, local)
            except pytest.UsageError:
                self._driver.config.pluginmanager.getplugin("dsession").triggershutdown()
                raise
        return None

    def pytest_handlecrashitem(self, crashitem: str, report: Any, sched: Any) -> None:
        """A cell's test only waits for the engine, so a lost worker is not its failure."""
        if any(cell.run_id in crashitem for cell in self._driver.plan.cells):
            sched.mark_test_pending(crashitem)
            report.outcome = "rerun"

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self, report: Any) -> tuple[str, str, str] | None:
        return ("", "", "") if report.outcome == "rerun" and report.when == "???" else None

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_logreport(self, report: Any) -> Generator[None]:
        with self._driver.live.paused():
            yield
        if report.when == "teardown" or report.failed:
            self._reported.add(report.nodeid)
        if report.outcome == "rerun" and report.when == "???":  # junitxml has opened an entry that nothing will fill
            for plugin in self._driver.config.pluginmanager.get_plugins():
                if hasattr(plugin, "node_reporters_ordered"):
                    junit: Any = plugin
                    junit.node_reporters_ordered.remove(junit.node_reporter(report))
        session = self._driver.config.pluginmanager.getplugin("dsession")
        if report.failed and session.maxfail and session.countfailures + 1 >= session.maxfail:
            self._engine.stop("maxfail", f"pytest stops after {session.maxfail} failed")

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        try:
            outcome = yield
        finally:
            self._engine.call(self._pool.refuse, Paused("every worker was lost"))
        # With restarts off, xdist drops a lost worker's tests and would exit 0.
        if (lost := session.testscollected - len(self._reported)) > 0:
            self._driver.live.say(f"{lost} tests were lost with their worker; run again to report them, at no cost")
            self._driver.other_failures = True
            session.testsfailed += lost
        return outcome
