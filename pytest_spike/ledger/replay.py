"""Reading a ledger: from its lines, some perhaps damaged, to the state of its batch."""

import codecs
import json
import re
from collections.abc import Iterable
from pathlib import Path

from pydantic import ValidationError

from pytest_spike.core.errors import Refusal
from pytest_spike.core.records import FORMAT
from pytest_spike.core.text import problems
from pytest_spike.ledger.paths import BatchPaths, shown
from pytest_spike.ledger.rows import ROW, ROW_TYPES, RunRow
from pytest_spike.ledger.state import State

_TYPE = re.compile(rb'"type": ?"(\w+)"')


def _type_of(line: bytes) -> str | None:
    """Also of a line that is cut off, since a row's own type comes before any other in it."""
    found = _TYPE.search(line)
    return found[1].decode() if found else None


def _from_a_later_release(line: bytes, place: str) -> bool:
    """Whether this is a whole row of a kind that was added later, which can be passed over."""
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        return False
    if not isinstance(row, dict) or not row.keys() >= {"type", "ts", "batchId"}:
        return False
    if row["type"] == "run" and isinstance(row.get("format"), int):
        _check_format(row["format"], place)
    return isinstance(row["type"], str) and row["type"] not in ROW_TYPES


def _check_format(number: int, place: str) -> None:
    if number > FORMAT:
        raise Refusal(f"{place} has format {number}, which is newer than this pytest-spike. Upgrade it.")


def _note_damage(state: State, line: bytes, problem: str) -> None:
    state.problems.append(problem)
    kind = _type_of(line)
    may_have_had_a_budget = kind not in ROW_TYPES and (state.ended or state.budget is not None)
    if kind == "run" or may_have_had_a_budget:
        state.lost_run = problem


def replay(lines: Iterable[bytes], name: str) -> State:
    state = State()
    damaged: tuple[bytes, str] | None = None  # the line before, unless the next row says that a crash tore it
    for number, line in enumerate(lines, 1):
        text = line.removeprefix(codecs.BOM_UTF8).strip()
        if not text:
            continue
        if damaged and _type_of(text) != "torn":
            _note_damage(state, *damaged)
        damaged = None
        try:
            row = ROW.validate_json(text)
        except ValidationError as error:
            place = f"{name} line {number}"
            if line.endswith(b"\n") and not _from_a_later_release(text, place):  # with no line end, it is torn
                damaged = (text, f"{place} cannot be read ({problems(error)[0][:120]})")
            continue
        if isinstance(row, RunRow):
            _check_format(row.format, f"{name} line {number}")
        state.apply(row)
    if damaged:
        _note_damage(state, *damaged)
    return state


def read_ledger(paths: BatchPaths) -> State:
    try:
        with paths.ledger.open("rb") as file:
            state = replay(file, shown(paths.ledger))
    except (FileNotFoundError, NotADirectoryError):
        return State()
    except OSError as error:
        raise Refusal(f"Cannot read {shown(paths.ledger)}: {error.strerror}.") from None
    for run in state.runs:
        if run.records and Path(run.records).stem == paths.batch_id and run.records != paths.records.name:
            raise Refusal(
                f"{paths.records.name} would share the folder {shown(paths.folder)} with the batch {run.records}, "
                f"since both are called {paths.batch_id} before their last dot. Choose another name."
            )
    return state
