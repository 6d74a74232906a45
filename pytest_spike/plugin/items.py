"""Cells as test items, in whichever process runs the tests."""

import sys
from collections.abc import Generator, Iterable, Mapping
from typing import Any, Literal, NamedTuple

import pytest

from pytest_spike.core.briefs import Brief
from pytest_spike.core.cells import Cell
from pytest_spike.core.records import Outcome, RunRecord
from pytest_spike.plugin.compat import will_not_run
from pytest_spike.plugin.outcomes import OutcomeQueue

FIXTURE = "spike_run"
Keywords = dict[str, list[str]]  # for each planned run_id, in order: the further words that -k finds it by

_OUTCOME = pytest.StashKey[Outcome]()
_OF_THE_RECORD = (
    "model", "brief_variant", "source", "cost_yuan", "cost_uncertain_yuan", "tokens_in", "tokens_out", "tokens_cached",
    "repairs", "fail_stage", "fail_system", "fail_gate",
)  # fmt: skip
_PROPERTIES = ("run_id", "outcome", "evidence", *_OF_THE_RECORD)


class CellParam(NamedTuple):
    """The fixture's parameter, in a type of its own so that its id can be told from any other's."""

    run_id: str


class Selection(NamedTuple):
    """The cells that some test will really ask for, and whether any test that takes a cell was collected at all."""

    run_ids: list[str]
    has_cells: bool


def _words_of_tags(brief: Brief) -> list[str]:
    """As -k can spell them: `puzzle`, `genre:puzzle`, and for no longer value `[genre:puzzle]`."""
    return [f"[{tag}:{value}]".replace(" ", "_") for tag, value in brief.tags.items()]


def keywords_of(cells: Iterable[Cell], briefs: Mapping[str, Brief], aliases: Mapping[str, str]) -> Keywords:
    of_briefs = {name: _words_of_tags(brief) for name, brief in briefs.items()}
    for alias, name in aliases.items():
        of_briefs.get(name, []).append(alias)
    return {cell.run_id: [cell.model, *of_briefs[cell.variant]] for cell in cells}


def is_kill(report: pytest.TestReport) -> bool:
    """Whether a test failed only because its cell's game did."""
    return getattr(report, "spike_kill", False)


def drop_properties(report: pytest.TestReport) -> None:
    """Take a cell's properties out of a report."""
    if any(name == "run_id" for name, _ in report.user_properties):
        report.user_properties = [entry for entry in report.user_properties if entry[0] not in _PROPERTIES]


def run_id_of(item: pytest.Item) -> str | None:
    """The cell that a test item is for, or None if it takes none."""
    if not hasattr(item, "callspec"):
        return None
    param = item.callspec.params.get(FIXTURE)
    if isinstance(param, CellParam):
        return param.run_id
    return None


def _told_kill(outcome: Outcome, record: RunRecord) -> str:
    told = outcome.message or f"failed at {record.fail_stage or 'an unnamed stage'}"
    if record.fail_gate and record.fail_gate not in told:
        told = f"{record.fail_gate}: {told}"
    if record.source != "real":
        told += f" [{record.source}]"
    if outcome.evidence:
        told += f"\nevidence: {outcome.evidence}"
    return told


def _properties(outcome: Outcome) -> list[tuple[str, object]]:
    """What JUnit is told about a cell."""
    facts: dict[str, Any] = {
        "run_id": outcome.run_id,
        "outcome": outcome.status,
        "evidence": outcome.evidence,
    }
    if outcome.record:
        facts |= {name: getattr(outcome.record, name) for name in _OF_THE_RECORD}

    for name, value in facts.items():
        if value is None:
            facts[name] = ""
    return list(facts.items())


class CellItems:
    """Gives each test that takes the fixture one item for each cell, and that cell's outcome."""

    def __init__(self, keywords: Keywords, outcomes: OutcomeQueue) -> None:
        self.wanted: set[str] = set()
        self._keywords = keywords
        self._outcomes = outcomes
        self._has_cells = False
        self._timed: set[str] = set()

    def selection(self, session: pytest.Session) -> Selection:
        """The cells that the collected tests will ask for. Only these are paid for."""
        option = session.config.option
        broken = session.testsfailed and not option.continue_on_collection_errors
        if broken or option.collectonly or getattr(option, "setuponly", False):
            return Selection([], has_cells=True)

        run_ids = []
        for item in session.items:
            run_id = run_id_of(item)
            if run_id and not will_not_run(item):
                run_ids.append(run_id)
        return Selection(list(dict.fromkeys(run_ids)), self._has_cells)

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if FIXTURE in metafunc.fixturenames:
            self._has_cells = True
            metafunc.parametrize(FIXTURE, list(map(CellParam, self._keywords)), indirect=True)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        item.extra_keyword_matches.update(self._keywords.get(run_id_of(item) or "", ()))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        """Wait for the cell out here, where no plugin's timeout is running yet."""
        run_id = run_id_of(item)
        if run_id and run_id in self.wanted:
            self._outcomes.wait_for(run_id)
        return (yield)

    def pytest_make_parametrize_id(self, val: object) -> str | None:
        """Name an item by its run_id.

        Only an id from this hook is left unescaped, as -k needs for Chinese. pytest puts it in the
        environment.
        """
        if not isinstance(val, CellParam):
            return None
        encoding = sys.getfilesystemencoding()
        return val.run_id.encode(encoding, "backslashreplace").decode(encoding)

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if self._outcomes.interrupted and not run_id_of(item):
            pytest.skip("interrupted")

    def record_for(self, item: pytest.Item, param: CellParam) -> RunRecord:
        """Wait for a cell's record. The test is skipped or fails if the cell has none."""
        outcome = None
        if param.run_id in self.wanted:
            outcome = self._outcomes.wait_for(param.run_id)
        if outcome is None:
            pytest.skip("this cell was not run")

        record = outcome.record
        if _OUTCOME not in item.stash:  # else this is a rerun
            item.stash[_OUTCOME] = outcome
            item.user_properties += _properties(outcome)

        if outcome.status == "skipped":
            pytest.skip(outcome.message)
        if record is None:
            told = f"error, not counted against the model: {outcome.message}\nevidence: {outcome.evidence}"
            pytest.fail(told, pytrace=False)
        return record

    @pytest.hookimpl(tryfirst=True, specname="pytest_runtest_makereport")
    def pytest_report_a_kill(self, item: pytest.Item, call: pytest.CallInfo[None]) -> pytest.TestReport | None:
        """Report a kill by its gate, reason and evidence. A traceback would say nothing, and slowly."""
        outcome = item.stash.get(_OUTCOME, None)
        if not (outcome and outcome.status == "kill" and outcome.record and call.when == "call"):
            return None
        if not (call.excinfo and call.excinfo.errisinstance(AssertionError)):
            return None

        told = _told_kill(outcome, outcome.record)
        keywords: dict[str, Literal[1]] = dict.fromkeys(item.keywords, 1)
        report = pytest.TestReport(
            item.nodeid,
            item.location,
            keywords,
            "failed",
            told,
            "call",
            user_properties=item.user_properties,
            spike_kill=True,
        )
        if outcome.record.source == "synthetic":
            report.outcome = "skipped"
            report.wasxfail = told
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        outcome = item.stash.get(_OUTCOME, None)
        if outcome and outcome.record and report.when == "call" and outcome.run_id not in self._timed:
            self._timed.add(outcome.run_id)
            report.duration += outcome.record.wall_seconds or 0
        return report
