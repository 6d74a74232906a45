"""A stored ledger, whole, cut, damaged, and with rows of a later release."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_spike import SpikeError
from pytest_spike.store.paths import BatchPaths
from pytest_spike.store.replay import replay
from pytest_spike.store.store import read_batch
from tests.support import ROOT

STORED = ROOT / "tests" / "formats" / "1"
LEDGER = (STORED / "runs" / "stored" / "ledger.jsonl").read_bytes()


def test_a_batch_stored_in_format_1_opens_whole():
    state = read_batch(BatchPaths(STORED / "stored.jsonl"))
    stored = [json.loads(line) for line in (STORED / "stored.jsonl").read_bytes().splitlines()]
    assert state.problems == [] and len(stored) == 3
    assert [state[record["run_id"]].ended.record.model_dump(include=set(record)) for record in stored] == stored
    assert sum(entry.published for entry in state.cells.values()) == 2


@given(cut=st.integers(0, len(LEDGER)))
def test_a_ledger_cut_at_any_byte_loses_at_most_its_last_line(cut):
    lines = LEDGER[:cut].splitlines(keepends=True)
    whole = [json.loads(line) for line in lines if line.endswith(b"\n") or LEDGER[cut : cut + 1] == b"\n"]
    state = replay(lines, "ledger")
    state.abandon_requests()
    replies = {row["id"]: row for row in whole if row["type"] == "reply"}
    lost = sum(row["worstYuan"] for row in whole if row["type"] == "request" and row["id"] not in replies)
    assert state.problems == []
    assert (state.total.known or 0, state.total.uncertain) == pytest.approx(
        (sum(r["costYuan"] for r in replies.values()), lost)
    )
    assert sum(bool(entry.record) for entry in state.cells.values()) == sum(row["type"] == "record" for row in whole)


def test_other_bad_lines_are_reported_and_an_unknown_status_is_one():
    lines = LEDGER.splitlines(keepends=True)
    stage = next(n for n, line in enumerate(lines) if b'"type":"stage"' in line and b'"status":"ok"' in line)
    lines[stage] = lines[stage].replace(b'"status":"ok"', b'"status":"fine"')
    lines[-2] = b"\xff\x00 nonsense\n"
    assert [problem.split(" cannot")[0] for problem in replay(lines, "L").problems] == [
        f"L line {stage + 1}",
        f"L line {len(lines) - 1}",
    ]


def test_a_newer_format_is_refused():
    with pytest.raises(SpikeError, match="newer"):
        replay(LEDGER.replace(b'"format":1', b'"format":3').splitlines(keepends=True), "L")


def test_a_later_releases_rows_fields_and_kinds_are_no_damage():
    later = [
        {"type": "invented", "anything": 1},
        {"type": "stop", "kind": "invented", "reason": "new", "invented": True},
    ]
    rows = (json.dumps({"ts": "2030-01-01T00:00:00Z", "batchId": "b"} | row).encode() + b"\n" for row in later)
    ledger = LEDGER.replace(b'"experiment":{', b'"invented":1,"experiment":{"invented":1,')
    state = replay([*ledger.splitlines(keepends=True), *rows], "L")
    assert (state.problems, state.lost_run, len(state.runs), state.stops[-1].reason) == ([], None, 1, "new")


@pytest.mark.parametrize("damage", [lambda line: line[:-9] + b"\n", lambda line: b"junk\n", lambda line: b""])
def test_a_run_row_that_is_lost_in_any_way_is_missed(damage):
    first, *rest = LEDGER.splitlines(keepends=True)
    assert replay([damage(first), *rest], "L").lost_run
    assert not replay([damage(first), *rest, first], "L").lost_run
