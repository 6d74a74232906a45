"""The ledger and the records file under cuts, damage, a full disk and a second writer."""

import json
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_spike import SpikeError
from pytest_spike.core.cells import repeats
from pytest_spike.core.package import path_problem
from pytest_spike.ledger.paths import BatchPaths
from pytest_spike.ledger.store import Ledger, read_batch, replay
from tests.support import ROOT

STORED = ROOT / "tests" / "formats" / "1"
LEDGER = (STORED / "runs" / "stored" / "ledger.jsonl").read_bytes()
LEGACY = {
    "run_id": "feie-deepseek-v4-flash-面包-0", "model": "deepseek-v4-flash", "stage": "play", "brief_variant": "面包",
    "pass_gate": True, "repairs": 7, "fail_stage": None, "fail_system": None, "cost_yuan": 0.5, "tokens_in": 9,
    "tokens_out": 9, "tokens_cached": 0, "tokens_by_model": {}, "wall_seconds": 1.5, "file_count": 3, "total_loc": 90,
    "ctx_compressed": False, "checkpoint_recovered": False, "idempotency_clean": True, "decision": "accept",
    "finished": True, "timestamp": 1790000000.0,
}  # fmt: skip


def test_a_batch_stored_in_format_1_opens_whole():
    state = read_batch(BatchPaths(STORED / "stored.jsonl"))
    stored = [json.loads(line) for line in (STORED / "stored.jsonl").read_bytes().splitlines()]
    assert state.problems == [] and len(stored) == 3
    assert [state[record["run_id"]].closing.record.model_dump(include=set(record)) for record in stored] == stored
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
        replay(LEDGER.replace(b'"format":1', b'"format":2').splitlines(keepends=True), "L")


async def test_a_tail_torn_inside_a_chinese_character_costs_no_reply(run, provider, project):
    await run()
    ledger, records = project.batch() / "ledger.jsonl", project.folder / "results" / "spike-runs.jsonl"
    content = ledger.read_bytes()
    ledger.write_bytes(content[: content.rindex("面".encode()) + 1])
    records.unlink()
    result = await run()
    assert len(provider.requests) == 4 and len(project.records()) == 1 and result.new_records[0].model_calls == 4
    assert "cannot be read" not in result.heard + (await run()).heard


@pytest.mark.parametrize(
    "damage",
    [
        lambda b: None,
        lambda b: b[:-30],
        lambda b: b"junk\n" + b,
        lambda b: b + b,
        lambda b: b.replace(b'"pass_gate":false', b'"pass_gate":true'),
    ],
    ids=["missing", "torn", "junk", "doubled", "edited"],
)
async def test_the_records_file_is_restored_from_the_ledger(run, project, damage):
    await run(dry_run=True, n=6)
    path = project.folder / "results" / "dry-run.jsonl"
    whole = path.read_bytes()
    assert damage(whole) != whole
    path.unlink() if damage(whole) is None else path.write_bytes(damage(whole))
    assert (await run(dry_run=True, n=6)).new_records == []
    assert path.read_bytes() == whole


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_another_tools_records_are_skipped_and_never_rewritten(run, provider, project, encoding):
    path, theirs = project.folder / "old.jsonl", ("\r\n" + json.dumps(LEGACY, ensure_ascii=False)).encode(encoding)
    path.write_bytes(theirs)
    result = await run(out_path=path, n=2)
    assert result.statuses == ["accept", "kill"] and "settings cannot be checked" in result.heard
    assert path.read_bytes().startswith(theirs) and len(path.read_bytes().decode(encoding).split("\n")) == 4
    assert {request.run_id[-1] for request in provider.requests} == {"1"}


async def test_a_file_that_is_not_ours_is_refused_and_left_alone(run, project):
    project.write("notes.jsonl", '{"hello": 1}\n')
    with pytest.raises(SpikeError, match=r"notes\.jsonl line 1 is not a record"):
        await run(out_path=project.folder / "notes.jsonl")
    assert (project.folder / "notes.jsonl").read_text() == '{"hello": 1}\n'


async def test_records_without_their_ledger_are_still_checked(run, project):
    await run(dry_run=True)
    shutil.rmtree(project.batch("dry-run"))
    with pytest.raises(SpikeError, match="other settings"):
        await run(dry_run=True, max_iters=5)
    assert (await run(dry_run=True)).new_records == []


def test_a_second_run_on_a_batch_is_refused_naming_the_holder(project):
    with Ledger.open(BatchPaths(project.folder / "results" / "dry-run.jsonl")):
        done = project.pytest("--dry-run")
    assert done.returncode == 4 and "is being run by pid" in done.out


def test_a_full_disk_stops_the_run_and_loses_nothing_that_was_written(project, provider):
    """A limit on file size makes writes fail part-way, as a full disk does. The browser has no part in it."""
    project.write("mine.py", "async def run_one(**_):\n    return {'cost': {'cost_rmb': 1}}")
    flags = ["--models", "m", "--runner", "mine:run_one", "--concurrency", "1", "-p", "no:cacheprovider"]
    full = subprocess.run(
        [Path(sys.executable).with_name("pytest"), *flags],
        cwd=project.folder,
        env=project.env,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (25_000, 25_000)),
    )
    assert full.returncode == 10 and "cannot write" in full.stdout and "Traceback" not in full.stdout + full.stderr
    written = project.records()
    assert 0 < len(written) < 30
    assert project.pytest(*flags).returncode == 1
    assert project.records()[: len(written)] == written and len({r["run_id"] for r in project.records()}) == 30


@given(st.lists(st.tuples(*[st.text("ab-./%2D面\x00 ", min_size=1, max_size=40)] * 2), unique=True, max_size=8))
def test_run_ids_are_safe_folder_names_and_never_shared(pairs):
    pairs = {
        *pairs,
        ("a-b", "c"),
        ("a", "b-c"),
        ("gpt-4.1", "c"),
        ("gpt-41", "c"),
        ("org/name", "c"),
        ("org%2Fname", "c"),
    }
    ids = [repeats("..", model, variant, 1)[0].run_id for model, variant in pairs]
    assert len(set(ids)) == len(pairs)
    assert not [run_id for run_id in ids if "/" in run_id or run_id.startswith(".") or path_problem(run_id)]
