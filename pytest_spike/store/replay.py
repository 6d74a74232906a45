"""Reading a ledger: from its lines, some perhaps damaged, to its rows and the state of its batch."""

import codecs
import contextlib
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from pytest_spike.core.errors import Refusal
from pytest_spike.core.records import FORMAT
from pytest_spike.core.text import problems
from pytest_spike.store import ratings, rows, upgrade
from pytest_spike.store.paths import BatchPaths, shown
from pytest_spike.store.rows import ROW, Row, RunRow
from pytest_spike.store.state import State

_TYPE = re.compile(rb'"type": ?"(\w+)"')
_KNOWN_TYPES = rows.ROW_TYPES | upgrade.ROW_TYPES


class _Damage(NamedTuple):
    """A line that cannot be read, and the kind of row that it seems to have been."""

    kind: str | None
    problem: str


def _type_of(line: bytes) -> str | None:
    """A row's type, also if its line is cut off, since its own type comes before any other in it."""
    found = _TYPE.search(line)
    if not found:
        return None
    return found[1].decode()


def _check_format(number: object, place: str) -> None:
    if isinstance(number, int) and number > FORMAT:
        raise Refusal(f"{place} has format {number}, which is newer than this pytest-spike. Upgrade it.")


def _from_another_release(line: bytes, place: str, upgrader: upgrade.Upgrader) -> list[Row] | None:
    """The rows of a line that is not in today's format, or None if it is damaged. A later kind is passed over."""
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        row = json.loads(line)
        if not row.keys() >= {"type", "ts", "batchId"}:
            return None
        if row["type"] == "run":
            _check_format(row.get("format"), place)
        if isinstance(row["type"], str) and row["type"] not in _KNOWN_TYPES:
            return []
        return upgrader.rows(row)
    return None


def _parsed(lines: Iterable[bytes], name: str) -> Iterator[Row | _Damage]:
    upgrader = upgrade.Upgrader()
    damage = None  # of the line before, unless the next row says that a crash tore it
    for number, line in enumerate(lines, 1):
        text = line.removeprefix(codecs.BOM_UTF8).strip()
        if not text:
            continue
        if damage and _type_of(text) != "torn":
            yield damage
        damage = None

        try:
            row = ROW.validate_json(text)
        except ValidationError as error:
            place = f"{name} line {number}"
            converted = _from_another_release(text, place, upgrader)
            if converted is None and line.endswith(b"\n"):  # with no line end, it is torn
                damage = _Damage(_type_of(text), f"{place} cannot be read ({problems(error)[0][:120]})")
            yield from converted or []
            continue
        if isinstance(row, RunRow):
            _check_format(row.format, f"{name} line {number}")
        yield row
    if damage:
        yield damage


def replay(lines: Iterable[bytes], name: str) -> State:
    """Add a ledger's lines up to the state of its batch. `name` is the file's, for messages."""
    state = State()
    for row in _parsed(lines, name):
        if not isinstance(row, _Damage):
            state.apply(row)
            continue
        state.problems.append(row.problem)
        may_have_had_a_budget = row.kind not in _KNOWN_TYPES and (state.ended or state.budget is not None)
        if row.kind == "run" or may_have_had_a_budget:
            state.lost_run = row.problem
    return state


def read_rows(ledger: Path) -> list[Row]:
    """Every row that can be read."""
    with ledger.open("rb") as file:
        return [row for row in _parsed(file, shown(ledger)) if not isinstance(row, _Damage)]


def read_runs(ledger: Path) -> list[RunRow]:
    """The run rows alone, quickly. Whatever is wrong with the file is told when the whole of it is read."""
    with contextlib.suppress(OSError), ledger.open("rb") as file:
        lines = (line for line in file if _type_of(line[:600]) == "run")
        return [row for row in _parsed(lines, shown(ledger)) if isinstance(row, RunRow)]
    return []


def read_ledger(paths: BatchPaths) -> State:
    """A batch's state from its ledger and its ratings, without its records file."""
    try:
        with paths.ledger.open("rb") as file:
            state = replay(file, shown(paths.ledger))
    except (FileNotFoundError, NotADirectoryError):
        state = State()
    except OSError as error:
        raise Refusal(f"Cannot read {shown(paths.ledger)}: {error.strerror}.") from None
    for run in state.runs:
        if run.records and Path(run.records).stem == paths.batch_id and run.records != paths.records.name:
            raise Refusal(
                f"{paths.records.name} would share the folder {shown(paths.folder)} with the batch {run.records}, "
                f"since both are called {paths.batch_id} before their last dot. Choose another name."
            )
    rated = ratings.read(paths)
    state.take_ratings(rated.ratings)
    state.problems += rated.problems
    return state
