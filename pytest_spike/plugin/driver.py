"""The main process's side: it starts the engine, runs tests as their cells end, and sets the exit code."""

import itertools
import shlex
from collections import defaultdict
from collections.abc import Generator, Iterator

import pytest

from pytest_spike.browser.pool import Pool
from pytest_spike.core.errors import Refusal
from pytest_spike.engine.batch import Batch, Result
from pytest_spike.engine.plan import Plan
from pytest_spike.engine.runner import RunOne
from pytest_spike.ledger.paths import shown
from pytest_spike.plugin import cells
from pytest_spike.plugin.engine_thread import EngineThread
from pytest_spike.plugin.live import Live
from pytest_spike.report import plain
from pytest_spike.report.files import Reporter
from pytest_spike.templates.jobs import local_pool

STOPPED = 10


def exit_code(result: Result, minimum: float | None, *, pytests: int, other_failures: bool) -> int:
    """`pytests` is pytest's own code; `other_failures` is whether a test failed for any reason but a kill."""
    outcomes = result.outcomes.values()
    undone = any(outcome.record is None for outcome in outcomes)
    if result.publishing_held or (undone and any(stop.kind != "maxfail" for stop in result.stops)):
        return STOPPED
    if result.stops and undone:  # -x, which xdist reports as an interruption
        return pytest.ExitCode.TESTS_FAILED
    if minimum is None or pytests not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        return pytests
    passes = defaultdict(list)
    for record in filter(None, (outcome.record for outcome in outcomes)):
        passes[record.model].append(record.pass_gate)
    return int(undone or other_failures or any(sum(results) / len(results) < minimum for results in passes.values()))


class Driver:
    def __init__(
        self, config: pytest.Config, plan: Plan, run_one: RunOne | None, minimum: float | None, notices: list[str]
    ) -> None:
        self.config, self.plan = config, plan
        self.live = Live(config)
        self.engine = EngineThread(plan.paths, self.live)
        self.other_failures = False
        self._run_one, self._minimum, self._notices = run_one, minimum, notices
        self._reporter = Reporter(plan, self.engine)
        self._cells = cells.Cells((cell.run_id for cell in plan.cells), self.engine.board)

    def register(self) -> None:
        self.config.pluginmanager.register(self, "spike-driver")
        self.config.pluginmanager.register(self._cells, "spike-cells")

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        if self.config.pluginmanager.has_plugin("dsession"):
            from pytest_spike.plugin.controller import Controller

            self.config.pluginmanager.register(Controller(self), "spike-controller")

    def launch(self, run_ids: list[str], pool: Pool, local_browsers: int) -> None:
        self._cells.wanted = chosen = set(run_ids)
        batch = Batch(
            self.plan, [cell for cell in self.plan.cells if cell.run_id in chosen], pool, self.engine, self._run_one
        )
        batch.local_browsers, batch.max_failures = local_browsers, self.config.option.maxfail or 0
        batch.command = shlex.join(["pytest", *self.config.invocation_params.args])
        for notice in self._notices:
            self.live.say(notice)
        self.engine.start(batch, self._reporter)
        if isinstance(self.engine.error, Refusal) and not self.engine.board.interrupted:
            raise pytest.UsageError(str(self.engine.error))

    def _as_cells_end(self, items: list[pytest.Item]) -> Iterator[tuple[pytest.Item, pytest.Item | None]]:
        """Each item with one that follows it. Only neighbouring cells of one parent change places."""
        groups = [
            list(group)
            for _, group in itertools.groupby(items, lambda item: item.parent if cells.run_id_of(item) else item)
        ]
        for group, following in zip(groups, [*(group[0] for group in groups[1:]), None], strict=True):
            waiting: dict[str | None, list[pytest.Item]] = defaultdict(list)
            for item in group:
                waiting[run_id if (run_id := cells.run_id_of(item)) in self._cells.wanted else None].append(item)
            left = dict.fromkeys(group)
            for run_id in itertools.chain([None], self.engine.board.as_posted(), list(waiting)):
                for item in waiting.pop(run_id, ()):
                    del left[item]
                    yield item, next(reversed(left), following)
                if not left:
                    break

    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        if self.config.pluginmanager.has_plugin("dsession") or not (run_ids := cells.wanted(session)):
            return None
        self.launch(run_ids, local_pool(self.plan.limits.browsers), self.plan.limits.browsers)
        for item, following in self._as_cells_end(session.items):
            with self.live.paused():
                item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            if session.shouldfail:
                raise session.Failed(session.shouldfail)
            if session.shouldstop:
                raise session.Interrupted(session.shouldstop)
        self.engine.board.wait_until_closed()  # publishing follows the last cell
        return True

    @pytest.hookimpl(wrapper=True, specname="pytest_runtestloop")
    def pytest_end_the_engine(self) -> Generator[None, object, object]:
        """However the tests end, the engine stops spending, and what is in flight lands."""
        try:
            outcome = yield
        except BaseException as error:
            self.engine.stop("maxfail" if self.config.option.maxfail else "interrupted", f"pytest stopped: {error}")
            raise
        else:
            self.engine.stop("browser", "every worker was lost")
        finally:
            self.engine.join()
            self.live.show(None)
        if self.engine.error and not isinstance(self.engine.error, Refusal):
            raise self.engine.error
        return outcome

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.other_failures |= report.failed and ("outcome", "kill") not in report.user_properties

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        self.other_failures |= report.failed

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self.engine.board.interrupted:
            session.exitstatus = pytest.ExitCode.INTERRUPTED
        elif not self.engine.batch:
            if self._minimum is not None and not session.exitstatus and not self.config.option.collectonly:
                self.live.say("no cell ran, so --min-pass-rate is not met")
                session.exitstatus = pytest.ExitCode.TESTS_FAILED
        elif not self.engine.error:
            result = self.engine.batch.result
            if all(stop.kind != "interrupted" for stop in result.stops):
                session.exitstatus = exit_code(
                    result, self._minimum, pytests=session.exitstatus, other_failures=self.other_failures
                )

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None]:
        yield
        if (summary := self._reporter.summary) and not self.engine.error:
            terminalreporter.write_sep(
                "=", f"spike: {summary.name}" + f" ({summary.source})" * (summary.source != "real")
            )
            for line in plain.terminal(summary):
                terminalreporter.write_line(
                    line, bold=line.startswith(("Decision", "PUBLISHING")), red=line.startswith("PUBLISHING")
                )
            if page := self._reporter.page:
                terminalreporter.write_line(f"Report: {shown(page)} (or run `spike view`)")
