"""What an earlier release stored opens whole, and its half-done batch resumes."""

import shutil

import pytest

from tests.support import ROOT, read_lines

STORED = ROOT / "tests" / "formats" / "1"
HALF = ["--models", "v4-flash", "--variants", "bread", "--n", 7, "--out=results/half.jsonl", "--min-pass-rate", 0]


@pytest.fixture
def half_done(project):
    shutil.copytree(STORED, project.folder / "results")
    return project


def test_a_half_done_batch_resumes_with_no_reply_bought_twice_and_no_record_changed(half_done, provider):
    done = half_done.pytest(*HALF)
    assert done.returncode == 0 and "budget: ¥5.00" in done.out, done.out
    bought = sorted((request.run_id[-1], request.turn if request.has_tools else -1) for request in provider.requests)
    turns_missing = {"2": [2], "3": [0, 1, 2], "4": [1, 2], "6": [-1, 0, 1, 2]}
    assert bought == [(cell, turn) for cell, turns in turns_missing.items() for turn in turns]
    assert {request.body["max_tokens"] for request in provider.requests} == {16_000}
    records = half_done.records("half")
    assert records[:3] == read_lines(STORED / "half.jsonl") and len(records) == 7
    assert len({record["fingerprint"] for record in records}) == 1
