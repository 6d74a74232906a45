"""--settle and the recipes of docs/settling.md, through pytest."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.support import ROOT

RUNNER = """
NAMED = {"A": "good-0.5", "B": "bad-0.1", "C": "good-2", "D": "picky-3", "E": "good-9"}

async def run_one(*, game_id, brief, model, cfg):
    kind, cost = NAMED.get(model, model).split("-")
    repeat = int(game_id.rpartition("-")[2])
    passed = {"good": True, "bad": False, "picky": "面包" not in brief, "slow": repeat > 0}[kind]
    verdict = {"decision": "accept" if passed else "fix", "layerResults": {"L1": {"passed": passed}}}
    return {"last_verdict": verdict, "cost": {"cost_rmb": float(cost)}}
"""


@pytest.fixture
def batch(project):
    project.write("mine.py", RUNNER)
    return lambda *flags: project.pytest("--runner", "mine:run_one", *flags)


def bought(project, name="spike-runs"):
    return Counter(record["model"] for record in project.records(name))


def decision(project):
    return json.loads(project.spike("report", "--json").out)["decision"]


@pytest.mark.parametrize("workers", [0, 2])
def test_screening_buys_only_what_the_decision_needs(batch, project, workers):
    flags = ["--settle", "--budget", 100, "--min-pass-rate", 0, "-n", workers, "--models", "bad-1", "good-2", "good-9"]
    done = batch(*flags, "-rs")
    assert done.returncode == 0 and "not needed: good-9 is too expensive" in done.out and "Partial" not in done.out, (
        done.out
    )
    assert bought(project) == {"bad-1": 5, "good-2": 10, "good-9": 1} and decision(project)["model"] == "good-2"
    if not workers:
        assert batch(*flags, "good-1").returncode == 0
        assert bought(project) == {"bad-1": 5, "good-2": 10, "good-9": 1, "good-1": 15}
        assert decision(project)["model"] == "good-1"


def test_the_advice_of_an_inconclusive_batch_settles_it(batch, project):
    batch("--models", "slow-1", "--n", 2)
    command = re.fullmatch(r".*Next, run: pytest (.*)", decision(project)["why"])[1]
    project.pytest(*shlex.split(command))
    assert decision(project)["verdict"] == "go" and bought(project)["slow-1"] < 50


def test_a_nightly_check_fails_on_one_bad_brief_and_two_batches_are_compared(batch, project):
    done = batch("--models", "picky-1", "--n", 2, "--min-pass-rate", 0.5, "--min-brief-pass-rate", 0.3)
    assert done.returncode == 1 and "passed 0 of 2 on 面包" in done.out
    assert batch("--models", "picky-1", "--n", 2, "--max-iters", 9, "--out=results/new.jsonl").returncode == 1
    done = project.spike("compare", "results/spike-runs.jsonl", "results/new.jsonl")
    assert done.returncode == 0 and "--max-iters was 40 and is now 9" in done.out


def test_a_dry_run_settles_and_a_settled_batch_needs_no_key(project):
    for _ in range(2):
        done = project.pytest("--dry-run", "--settle")
        assert done.returncode == 0 and "cells were not needed" in done.out, done.out
    assert "nothing to add" in done.out


def test_the_manuals_recipes_run_as_printed(batch, project):
    screen, prompts, nightly = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "settling.md").read_text("utf-8"), re.S)
    project.write("task.py", "from pytest_spike import Template\n")
    for name in ("old", "new"):
        project.write(f"{name}.md", f"The {name} prompt.")
        with (project.folder / "task.py").open("a") as file:
            print(f"{name} = Template('snek', base='snake', prompt='{name}.md')", file=file)
    path = f"{Path(sys.executable).parent}:{project.env['PATH']}"
    env = project.env | {"PYTEST_ADDOPTS": "--runner mine:run_one", "PATH": path}

    def follow(recipe):
        done = subprocess.run(["bash", "-ec", recipe], cwd=project.folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert "Decision: go. Use A." in follow(screen)
    assert re.search(r"What differs: .*prompt", follow(prompts))
    shutil.copy(project.folder / "results" / "spike-runs.jsonl", project.folder / "results" / "reference.jsonl")
    assert re.search(r"\nA .*30/30 .* unclear", follow(nightly))


def test_what_would_skew_a_settled_decision_is_refused(batch, project):
    done = batch("--settle", "--models", "good-1", "-k", "bread")
    assert done.returncode == 4 and "needs all of a model's cells" in done.out
    project.configure("[experiment]\ntarget_pass_rate = 1.0")
    done = batch("--settle", "--models", "good-1")
    assert done.returncode == 4 and "above 0 and below 1" in done.out and not project.records()


def test_a_model_that_was_dropped_stays_undecided(batch, project):
    batch("--settle", "--models", "bad-1", "picky-1", "--n", 2)
    assert decision(project)["verdict"] == "inconclusive"
    batch("--settle", "--models", "bad-1")
    assert decision(project)["verdict"] == "inconclusive" and "picky-1" in decision(project)["why"].partition("Next")[2]
