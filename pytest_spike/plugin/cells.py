"""Cells as test items, in whichever process runs the tests."""

import os
import platform
import sys
from collections.abc import Generator, Iterable
from typing import Any, Literal, NamedTuple

import pytest

from pytest_spike.core.records import Outcome, RunRecord
from pytest_spike.plugin.board import Board

FIXTURE = "spike_run"
_OUTCOME = pytest.StashKey[Outcome]()
_PROPERTIES = (
    "model", "brief_variant", "source", "cost_yuan", "cost_uncertain_yuan", "tokens_in", "tokens_out", "tokens_cached",
    "repairs", "fail_stage", "fail_system", "fail_gate",
)  # fmt: skip


class CellParam(NamedTuple):
    run_id: str


def run_id_of(item: pytest.Item) -> str | None:
    param = item.callspec.params.get(FIXTURE) if hasattr(item, "callspec") else None
    return param.run_id if isinstance(param, CellParam) else None


def _holds(condition: object, item: pytest.Item) -> bool:
    if not isinstance(condition, str):
        return bool(condition)
    names = {
        "os": os,
        "sys": sys,
        "platform": platform,
        "config": item.config,
        **getattr(getattr(item, "obj", None), "__globals__", {}),
    }
    try:
        return bool(eval(condition, names))
    except Exception:  # pytest will report it, and not run the test
        return True


def _will_not_run(item: pytest.Item) -> bool:
    for mark in item.iter_markers():
        if mark.name in ("skip", "skipif") or (mark.name == "xfail" and not mark.kwargs.get("run", True)):
            conditions = [mark.kwargs["condition"]] if "condition" in mark.kwargs else mark.args
            if mark.name == "skip" or not conditions or any(_holds(condition, item) for condition in conditions):
                return True
    return False


def wanted(session: pytest.Session) -> list[str]:
    """The cells that some selected test will really ask for. Only those are paid for."""
    option = session.config.option
    broken = session.testsfailed and not option.continue_on_collection_errors
    if broken or option.collectonly or getattr(option, "setuponly", False):
        return []
    return list(
        dict.fromkeys(run_id for item in session.items if (run_id := run_id_of(item)) and not _will_not_run(item))
    )


class Cells:
    def __init__(self, run_ids: Iterable[str], board: Board) -> None:
        self.wanted: set[str] = set()
        self._params = [CellParam(run_id) for run_id in run_ids]
        self._board = board
        self._timed: set[str] = set()

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if FIXTURE in metafunc.fixturenames:
            metafunc.parametrize(FIXTURE, self._params, indirect=True)

    def pytest_make_parametrize_id(self, val: object) -> str | None:
        """Only an id from this hook is left unescaped, which `-k 面包` needs. pytest puts it in the environment."""
        if not isinstance(val, CellParam):
            return None
        encoding = sys.getfilesystemencoding()
        return val.run_id.encode(encoding, "backslashreplace").decode(encoding)

    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if self._board.interrupted and not run_id_of(item):
            pytest.skip("interrupted")

    def record_for(self, item: pytest.Item, param: CellParam) -> RunRecord:
        outcome = self._board.wait_for(param.run_id) if param.run_id in self.wanted else None
        if outcome is None:
            pytest.skip("this cell was not run")
        item.stash[_OUTCOME], record = outcome, outcome.record
        facts: dict[str, Any] = {"run_id": outcome.run_id, "outcome": outcome.status, "evidence": outcome.evidence}
        facts |= {name: getattr(record, name) for name in _PROPERTIES} if record else {}
        item.user_properties += [(name, "" if value is None else value) for name, value in facts.items()]
        if outcome.status == "skipped":
            pytest.skip(outcome.message)
        if record is None:
            pytest.fail(
                f"infra_fail, not counted against the model: {outcome.message}\nevidence: {outcome.evidence}",
                pytrace=False,
            )
        return record

    @pytest.hookimpl(tryfirst=True, specname="pytest_runtest_makereport")
    def pytest_report_a_kill(self, item: pytest.Item, call: pytest.CallInfo[None]) -> pytest.TestReport | None:
        """A kill is told by its gate, reason and evidence. A traceback would say nothing, and slowly."""
        outcome = item.stash.get(_OUTCOME, None)
        if not (outcome and outcome.status == "kill" and outcome.record and call.when == "call"):
            return None
        if not (call.excinfo and call.excinfo.errisinstance(AssertionError)):
            return None
        record = outcome.record
        told = outcome.message or f"failed at {record.fail_stage or 'an unnamed stage'}"
        told = told if (record.fail_gate or "") in told else f"{record.fail_gate}: {told}"
        told += f" [{record.source}]" * (record.source != "real") + f"\nevidence: {outcome.evidence}" * bool(
            outcome.evidence
        )
        keywords: dict[str, Literal[1]] = dict.fromkeys(item.keywords, 1)
        report = pytest.TestReport(
            item.nodeid, item.location, keywords, "failed", told, "call", user_properties=item.user_properties
        )
        if record.source == "synthetic":
            report.outcome, report.wasxfail = "skipped", told
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if (outcome := item.stash.get(_OUTCOME, None)) and outcome.record:
            if report.when == "setup":  # that was only waiting
                report.duration = 0
            elif report.when == "call" and outcome.run_id not in self._timed:
                self._timed.add(outcome.run_id)
                report.duration += outcome.record.wall_seconds or 0
        return report
