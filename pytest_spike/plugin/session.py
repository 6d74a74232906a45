"""The main process's side: it launches the engine, runs tests as their cells end, and sets the exit code."""

import itertools
import os
import shlex
import sys
from collections import defaultdict
from collections.abc import Generator, Iterator
from pathlib import Path

import pytest

from pytest_spike.core.config import BatchConfig
from pytest_spike.core.text import one_line
from pytest_spike.engine.messages import Launch
from pytest_spike.experiment.plan import Plan
from pytest_spike.plugin import items
from pytest_spike.plugin.engine_client import EngineClient
from pytest_spike.plugin.exit_code import STOPPED, Minimum, exit_code
from pytest_spike.plugin.items import CellItems, Selection
from pytest_spike.plugin.status_line import StatusLine
from pytest_spike.system.channel import Spawned

_NO_CELL = (
    "no cell ran, since no collected test takes the spike_run fixture. Name its folder, as in "
    "`pytest spike_tests --models ...`, or add that to testpaths; `spike init` writes it"
)


def _group_of(item: pytest.Item) -> object:
    """The cells' items of one parent form a group, and any other item is alone."""
    if items.run_id_of(item):
        return item.parent
    return item


class SpikeSession:
    """One pytest run that has a batch. `given` is its config as the flags gave it, from which the engine plans anew."""

    def __init__(
        self,
        config: pytest.Config,
        process: Spawned,
        given: BatchConfig,
        plan: Plan,
        minimum: Minimum | None,
        notices: list[str],
    ) -> None:
        self._config = config
        self._given = given
        self._plan = plan
        self._minimum = minimum
        self._notices = notices
        self._cwd = Path.cwd()
        self._status_line = StatusLine(config)
        self._engine = EngineClient(process, self._status_line)
        self._keywords = items.keywords_of(plan.cells, plan.whole_briefs, plan.template.aliases)
        self._cell_items = CellItems(self._keywords, self._engine.outcomes)
        self._selection = Selection([], has_cells=True)
        self._kills = 0
        self._being_rerun: set[str] = set()

    def register(self) -> None:
        self._config.add_cleanup(self._engine.close)
        self._config.pluginmanager.register(self, "spike-session")
        self._config.pluginmanager.register(self._cell_items, "spike-cells")

    @property
    def _is_distributed(self) -> bool:
        return self._config.pluginmanager.has_plugin("dsession")

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        if self._is_distributed:
            from pytest_spike.plugin.xdist_main import XdistMain

            main = XdistMain(self._config, self._keywords, self._engine, self._status_line, self._launch)
            self._config.pluginmanager.register(main, "spike-xdist")

    def _launch(self, selection: Selection, local_workers: int | None = None) -> None:
        self._selection = selection
        self._cell_items.wanted = set(selection.run_ids)
        if not selection.run_ids:
            return
        for notice in self._notices:
            self._status_line.say(notice)

        runner = None
        if self._plan.runner and not self._plan.config.runner_command:
            runner = self._plan.runner.name
        launch = Launch(
            config=self._given,
            runner=runner,
            run_ids=selection.run_ids,
            command=shlex.join(["pytest", *self._config.invocation_params.args]),
            max_failures=self._config.option.maxfail or 0,
            local_workers=local_workers,
            pid=os.getpid(),
            cwd=str(self._cwd),
            environ=dict(os.environ),
            import_path=[*sys.path, str(self._config.rootpath)],
        )
        self._engine.launch(launch)

    def _as_cells_end(self, tests: list[pytest.Item]) -> Iterator[tuple[pytest.Item, pytest.Item | None]]:
        """Yield each item once its cell has ended, with one that follows it.

        Only neighbouring cells of one parent change places.
        """
        groups = [list(group) for _, group in itertools.groupby(tests, _group_of)]
        next_firsts = [group[0] for group in groups[1:]]
        for group, following in zip(groups, [*next_firsts, None], strict=True):
            waiting: dict[str | None, list[pytest.Item]] = defaultdict(list)
            for item in group:
                run_id = items.run_id_of(item)
                if run_id not in self._cell_items.wanted:
                    run_id = None  # it has nothing to wait for
                waiting[run_id].append(item)

            left = dict.fromkeys(group)
            for run_id in itertools.chain([None], self._engine.outcomes.as_posted(), list(waiting)):
                for item in waiting.pop(run_id, ()):
                    del left[item]
                    yield item, next(reversed(left), following)
                if not left:
                    break

    def pytest_runtestloop(self, session: pytest.Session) -> bool | None:
        if self._is_distributed:
            return None
        self._launch(self._cell_items.selection(session))
        if not self._engine.launched:
            return None

        self._engine.wait_until_under_way()
        for item, following in self._as_cells_end(session.items):
            with self._status_line.paused():
                item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            if session.shouldfail:
                raise session.Failed(session.shouldfail)
            if session.shouldstop:
                raise session.Interrupted(session.shouldstop)
        self._engine.outcomes.wait_until_closed()  # publishing follows the last cell
        return True

    @pytest.hookimpl(wrapper=True, specname="pytest_runtestloop")
    def pytest_end_the_engine(self, session: pytest.Session) -> Generator[None, object, object]:
        """However the tests end, the engine stops spending, and what is in flight lands."""
        try:
            outcome = yield
        except BaseException as error:
            reason = f"pytest stopped: {error}"
            if self._config.option.maxfail:
                self._engine.stop("maxfail", reason)
            else:
                self._engine.stop("interrupted", reason)
            raise
        else:
            self._engine.stop("browser", "every worker was lost")  # in any other case it has finished by now
        finally:
            self._engine.join()
            self._status_line.show(None)
            if self._minimum is not None:  # before pytest works out its code, so that any other failure stays in it
                session.testsfailed -= self._kills

        if self._engine.finished and self._engine.finished.crash:
            raise RuntimeError(f"pytest-spike's engine failed:\n{self._engine.finished.crash}")
        return outcome

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed and items.is_kill(report):
            self._kills += 1
        if str(report.outcome) == "rerun" and report.when in ("setup", "call"):
            self._being_rerun.add(report.nodeid)
        elif report.when == "teardown" and report.nodeid in self._being_rerun:
            self._being_rerun.remove(report.nodeid)
            items.drop_properties(report)  # JUnit has an entry for each try, and a cell's cost belongs in one

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        engine = self._engine
        if engine.outcomes.interrupted:
            session.exitstatus = pytest.ExitCode.INTERRUPTED
        elif not engine.launched:
            self._finish_without_cells(session)
        elif not engine.finished:
            self._status_line.say("the engine's process died; nothing stored is lost, so run the same command again")
            session.exitstatus = STOPPED
        elif not engine.finished.refusal and not engine.finished.crash:
            only_kills_stopped_it = session.shouldfail and not session.testsfailed
            pytests = session.exitstatus
            if only_kills_stopped_it:
                pytests = pytest.ExitCode.OK
            session.exitstatus = exit_code(engine.finished, engine.outcomes.all(), self._minimum, pytests)

    def _finish_without_cells(self, session: pytest.Session) -> None:
        if self._config.option.collectonly:
            return
        if not self._selection.has_cells:
            self._status_line.say(_NO_CELL)
        if session.exitstatus != pytest.ExitCode.OK:
            return

        typed = {word.partition("=")[0] for word in self._config.invocation_params.args}
        expected_cells = typed & {"--models", "--spike-models"} or not self._config.option.file_or_dir
        if self._minimum is not None:
            self._status_line.say("no cell ran, so --min-pass-rate is not met")
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        elif expected_cells and not self._selection.has_cells:
            session.exitstatus = pytest.ExitCode.USAGE_ERROR

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> Generator[None]:
        yield
        finished = self._engine.finished
        if not finished or not finished.summary:
            return

        terminalreporter.write_sep("=", f"spike: {finished.heading}")
        for line in finished.summary:
            is_frozen = line.startswith("PUBLISHING")
            is_bold = is_frozen or line.startswith("Decision")
            terminalreporter.write_line(line, bold=is_bold, red=is_frozen)

        if self._minimum:
            for miss in self._minimum.misses(self._engine.outcomes.all()):
                terminalreporter.write_line(one_line(miss), red=True)
