"""What each release stored opens whole, and its half-done batches go on."""

import json
import shutil

import pytest

from pytest_spike import SpikeError
from pytest_spike.analysis.cells import StoredBatch
from pytest_spike.analysis.summary import summarize
from pytest_spike.core.config import Settings
from pytest_spike.demo.endpoint import Answer
from pytest_spike.llm import thinking
from pytest_spike.report import data, exhibits, files
from pytest_spike.store import games
from pytest_spike.store.paths import BatchPaths
from pytest_spike.store.store import read_batch
from tests.support import FINISH, KEY, ROOT, hopeless, read_lines

STORED = ROOT / "tests" / "formats" / "1"
FIGURES = json.loads((STORED / "figures.json").read_text("utf-8"))
SAME = ("model", "cells", "passed", "pass_rate", "cost_per_success", "median_repairs")


@pytest.fixture
def stored(project):
    """Put a stored batch into the project."""

    def stored(name):
        shutil.copytree(STORED / "project", project.folder, dirs_exist_ok=True)
        shutil.copytree(STORED / "runs" / name, project.batch(name))
        return BatchPaths(shutil.copyfile(STORED / f"{name}.jsonl", project.folder / "results" / f"{name}.jsonl"))

    return stored


def steps(provider):
    return sorted((request.run_id[-1], request.turn if request.has_tools else -1) for request in provider.requests)


@pytest.mark.parametrize("name", FIGURES)
def test_a_batch_opens_from_its_ledger_alone_with_the_same_records_figures_games_and_pictures(stored, name):
    paths = stored(name)
    paths.records.unlink()
    state = read_batch(paths)
    records = read_lines(STORED / f"{name}.jsonl")
    assert state.problems == []
    assert [state[record["run_id"]].record.model_dump(include=set(record)) for record in records] == records

    summary = summarize([StoredBatch(paths, state)], Settings())
    for now, then in zip(data.as_json(summary)["models"], FIGURES[name]["models"], strict=True):
        assert {key: now[key] for key in SAME} == pytest.approx({key: then[key] for key in SAME})

    page = files.write(summary, paths.folder).read_text("utf-8")
    for cell in summary.cells:
        folder = STORED / "runs" / name / "cells" / cell.run_id
        if cell.entry.record and (folder / "game").is_dir():
            assert games.get(paths, cell.run_id, cell.entry.record.version_id)
            pictures = {path.relative_to(folder).as_posix() for path in folder.glob(f"round-{cell.entry.round}/*.png")}
            assert set(exhibits.screenshots(cell)) == pictures and all(picture in page for picture in pictures)


@pytest.mark.parametrize(("name", "brief"), [("half-shop", "bread"), ("half-own", "plain")])
def test_a_half_done_batch_resumes_with_no_reply_bought_twice(stored, project, provider, name, brief):
    stored(name)
    provider.script = lambda request: Answer("", [FINISH]) if name == "half-own" else hopeless(request)
    command = ["--models", "v4-flash", "--variants", brief, "--n", 5, f"--out=results/{name}.jsonl"]
    done = project.pytest(*command, "--min-pass-rate", 0)
    assert done.returncode == 0 and "budget: ¥30.00" in done.out, done.out

    paid = {
        (row["runId"][-1], row["key"])
        for row in read_lines(STORED / "runs" / name / "ledger.jsonl")
        if row.get("reply")
    }
    keys = [(row["runId"][-1], row["key"]) for row in project.ledger("reply", name) if row.get("reply")]
    assert len(keys) == len(set(keys)) == len(paid) + len(provider.requests)
    assert {cell for cell, _ in steps(provider)} == {"2", "3", "4"}

    records = project.records(name)
    assert records[:2] == read_lines(STORED / f"{name}.jsonl") and len(records) == 5
    assert len({record["surface"] for record in records}) == 1
    assert "nothing to add" in project.pytest(*command).out


@pytest.mark.parametrize(
    ("name", "brief", "template"), [("half-shop", "bread", None), ("half-own", "plain", "walker:walker")]
)
def test_records_whose_ledger_is_gone_are_still_known_by_their_fingerprints(stored, project, name, brief, template):
    shutil.rmtree(stored(name).folder)
    command = ["--models", "v4-flash", "--variants", brief, "--n", 2, f"--out=results/{name}.jsonl"]
    command += ["--template", template or "business-sim"]
    assert "made with other settings" in project.pytest(*command, "--max-iters", 3).out
    assert "nothing to add" in project.pytest(*command).out


async def test_edition_1_is_refused_with_its_upgrade_step_which_keeps_every_reply(stored, run, project, provider):
    stored("half")
    with pytest.raises(
        SpikeError, match=r"edition 1.*spike rejudge --in results/half.jsonl --out results/half-2.jsonl"
    ):
        await run(n=7, out_path="results/half.jsonl")

    done = project.spike("rejudge", "--in", "results/half.jsonl", "--out", "results/half-2.jsonl")
    assert "面包-0: error: its game is missing" in done.out  # this batch was stored without its cells' folders
    result = await run(n=7, out_path="results/half-2.jsonl")
    assert result.statuses == ["infra_fail", *["kill"] * 6] and "budget: ¥5.00" in result.heard
    missing = {"2": [2], "3": [0, 1, 2], "4": [1, 2], "6": [-1, 0, 1, 2]}
    assert steps(provider) == [(cell, turn) for cell, turns in missing.items() for turn in turns]
    assert {request.body["max_tokens"] for request in provider.requests} == {16_000}
    assert {record["surface"] for record in project.records("half-2")} == {"business-sim@2/gates-1"}


def test_a_half_done_batch_of_format_2_goes_on_with_the_requests_that_it_began_with(project, provider):
    second = STORED.with_name("2")
    shutil.copytree(second, project.folder / "results")
    flags = project.template((second / "own_template.py").read_text("utf-8"))
    models = ["xai:grok-4.6", "gemini:gemini-3.5-flash", "ollama:qwen3:8b", "anthropic:claude-opus-5-5"]
    for name in (model.partition(":")[0].upper() for model in models):
        project.env |= {f"{name}_BASE_URL": provider.url, f"{name}_API_KEY": KEY}
    provider.script = lambda request: Answer("", [FINISH])
    done = project.pytest(*flags, "--models", *models, "--n", 2, "--out=results/half.jsonl")
    assert "8 passed" in done.out and "edited" not in done.out, done.out
    assert project.records("half")[:4] == read_lines(second / "half.jsonl")

    assert [request.turn for request in provider.requests] == [1] * 4
    began = read_lines(second / "runs" / "half" / "ledger.jsonl")[0]["models"]
    for facts in began.values():
        [request] = (each for each in provider.requests if each.model == facts["id"])
        sent = {key: value for key, value in request.body.items() if key in (*thinking.KEYS, "cache_control")}
        assert (request.api, sent) == (facts["api"], facts["sent"])
