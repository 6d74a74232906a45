"""The ledger and the records file under cuts, damage, a full disk and a second writer."""

import json
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_spike import SpikeError
from pytest_spike.store.paths import BatchPaths
from pytest_spike.store.store import Ledger

LEGACY = {
    "run_id": "feie-deepseek-v4-flash-面包-0", "model": "deepseek-v4-flash", "stage": "play", "brief_variant": "面包",
    "pass_gate": True, "repairs": 7, "fail_stage": None, "fail_system": None, "cost_yuan": 0.5, "tokens_in": 9,
    "tokens_out": 9, "tokens_cached": 0, "tokens_by_model": {}, "wall_seconds": 1.5, "file_count": 3, "total_loc": 90,
    "ctx_compressed": False, "checkpoint_recovered": False, "idempotency_clean": True, "decision": "accept",
    "finished": True, "timestamp": 1790000000.0,
}  # fmt: skip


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
