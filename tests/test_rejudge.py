"""Games are stored once, and can be judged again: by `spike rejudge`, and by `spike judge`."""

import json
import shutil

import pytest

from pytest_spike import SpikeError
from pytest_spike.demo.endpoint import Answer
from tests.support import CHECK, COUNTER, FINISH, LIGHT, reply_with, write

GATES = """from pytest_spike import Template
t = Template("t")
@t.gate
async def big(game):
    assert await game.evaluate("x") > {least}, "too small"
"""

REJUDGE = ["rejudge", "--in", "results/spike-runs.jsonl", "--out", "results/again.jsonl"]


def counts_its_repeat(request):
    return Answer("", [write("index.html", f"<script>x = {request.run_id[-1]} + 1</script>"), FINISH])


def costs(project, name):
    return {record["run_id"]: record["cost_yuan"] for record in project.records(name)}


async def test_an_existing_batch_keeps_its_template(run, project):
    await run(template="snake", variants=["neon"], dry_run=True)
    assert (await run(variants=["neon"], n=2, dry_run=True)).new_records[0].surface == "snake/gates-1"


async def test_a_game_that_failed_does_not_pass_unchanged_under_a_new_seed(run, task, provider, project):
    page = write("index.html", "<script>const x = Math.random()</script>")
    provider.script = lambda request: Answer("", [page, CHECK, FINISH])
    await run(template=task(GATES.format(least=0.5)), variants=[], n=8)
    checks = {row["runId"]: row["verdict"]["passed"] for row in project.ledger("play") if "check" in row["key"]}
    failed = [record for record in project.records() if not checks[record["run_id"]]]
    assert len(checks) == 8 and not any(record["pass_gate"] for record in failed)


async def test_a_game_that_many_cells_hand_in_is_stored_once(run, task, provider, project):
    provider.script = lambda request: Answer("", [write("index.html", "<script>x = 1</script>"), FINISH])
    await run(template=task(GATES.format(least=0)), variants=[], n=3)
    [stored] = project.batch().glob("games/*/index.html")
    assert {record["version_id"] for record in project.records()} == {stored.parent.name}
    assert [page.samefile(stored) for page in project.batch().glob("cells/*/game/index.html")] == [True] * 3
    assert {(row["by"], row["versionId"]) for row in project.ledger("verdict")} == {("judge", stored.parent.name)}


async def test_rejudge_makes_a_new_batch_at_the_same_cost_and_resumes(run, provider, project):
    project.write("edited.py", GATES.format(least=0))
    provider.script = counts_its_repeat
    result = await run(template="edited:t", variants=[], n=3)
    original, asked = (project.batch() / "ledger.jsonl").read_bytes(), len(provider.requests)
    project.write("edited.py", GATES.format(least=1))

    page = project.batch() / "games" / result.new_records[-1].version_id / "index.html"
    page.write_bytes(b"changed")
    player = project.batch() / "cells" / result.new_records[-1].run_id / "play.html"
    player.rename(project.folder / "away.html")
    done = project.spike(*REJUDGE)
    assert done.returncode == 1 and "missing, or has changed" in done.out

    (project.folder / "away.html").rename(player)
    done = project.spike(*REJUDGE)
    assert done.returncode == 0 and "[3/3]" in done.out and "[2/3]" not in done.out, done.out
    assert "default-0: passed -> failed big: too small" in done.out and "never saw these gates" in done.out
    assert costs(project, "again") == costs(project, "spike-runs")
    assert (project.batch() / "ledger.jsonl").read_bytes() == original and len(provider.requests) == asked


async def test_a_rejudged_batch_takes_over_unfinished_cells_and_the_budget_and_goes_on(run, task, provider, project):
    provider.script = counts_its_repeat
    buggy = GATES.format(least="(1 / 0 if await game.evaluate('x') == 2 else 0)")
    assert (await run(template=task(buggy), variants=[], n=2, budget=9)).statuses == ["accept", "infra_fail"]
    fixed = task(GATES.format(least=0))
    with pytest.raises(SpikeError, match="spike rejudge"):
        await run(template=fixed, variants=[], n=2)

    done = project.spike(*REJUDGE, "--template", fixed)
    assert done.returncode == 0 and "Took over 1 unfinished cell" in done.out, done.out
    shutil.rmtree(project.batch())
    result = await run(variants=[], n=3, out_path="results/again.jsonl")
    assert result.statuses == ["accept"] * 3 and "budget: ¥9.00" in result.heard
    assert sorted(request.run_id[-1] for request in provider.requests) == ["0", "1", "2"]
    assert sum(costs(project, "again").values()) == pytest.approx(provider.yuan())
    assert len({record["settings_hash"] for record in project.records("again")}) == 1


async def test_a_runners_verdicts_without_games_are_refused_whole(run, project):
    async def run_one(game_id, **_):
        passed = game_id.endswith("0")
        return {"last_verdict": {"decision": "accept" if passed else "fix", "layerResults": {"L1": {"passed": passed}}}}

    await run(run_one, n=2)
    done = project.spike(*REJUDGE)
    assert done.returncode == 4 and "2 cells of spike-runs got a verdict from a runner" in done.out


async def test_each_cell_is_judged_again_by_its_own_template_with_all_its_files(run, task, project):
    async def run_one(**_):
        files = {"index.html": "<script src=node_modules/lib/lib.js></script>", "node_modules/lib/lib.js": "x = 1"}
        return {"source_project": {"files": [{"path": path, "content": text} for path, text in files.items()]}}

    for name, least in (("spike-runs", 0), ("strict", 1)):
        await run(run_one, template=task(GATES.format(least=least)), variants=[], out_path=f"results/{name}.jsonl")
    loose, strict = (next(project.batch(name).glob("cells/*")) for name in ("spike-runs", "strict"))

    lines = project.spike("judge", strict, loose, loose / "game", "--json").out.splitlines()
    assert [json.loads(line)["reasons"] for line in lines] == [["big: too small"], [], []]
    assert "0 verdicts changed" in project.spike(*REJUDGE).out


async def test_a_cell_that_the_original_finishes_later_gets_the_new_gates_verdict(run, task, provider, project):
    provider.script = lambda request: Answer(
        "", [write("index.html", "<script>x = 1</script>"), *[FINISH] * (request.turn != 1)]
    )
    provider.mischief = lambda handler, request: request.turn == 2 and reply_with(handler, 402, {"error": "no funds"})
    strict, loose = task(GATES.format(least=1)), task(GATES.format(least=0))
    assert not (await run(template=strict, variants=[])).new_records
    assert "Took over 1 unfinished cell" in project.spike(*REJUDGE, "--template", loose).out

    provider.mischief = lambda handler, request: False
    assert (await run(template=strict, variants=[])).statuses == ["kill"]
    assert "failed -> passed" in project.spike(*REJUDGE, "--template", loose).out


async def test_the_cost_of_a_record_whose_rows_are_lost_is_taken_over_too(run, task, provider, project):
    provider.script = counts_its_repeat
    await run(template=task(GATES.format(least=0)), variants=[], n=2)
    ledger = project.batch() / "ledger.jsonl"
    first, *rest = ledger.read_bytes().splitlines(keepends=True)
    ledger.write_bytes(b"".join([first, *(line for line in rest if b"default-1" not in line)]))

    assert project.spike(*REJUDGE).returncode == 0
    status = json.loads(project.spike("status", "--in", "results/again.jsonl", "--json").out)
    assert (status["passed"], status["spent_yuan"]) == (2, pytest.approx(provider.yuan()))


def test_the_command_after_a_rejudge_continues_the_new_batch_with_its_flags(project, provider):
    provider.script = lambda request: Answer(f"```html\n{COUNTER}\n```")
    project.pytest(*project.template(LIGHT), "--one-shot", "--models", "v4-flash", "--n", 1)
    project.spike(*REJUDGE)
    why = json.loads(project.spike("report", "--in", "results/again.jsonl", "--json").out)["decision"]["why"]
    assert "Next, run: pytest --one-shot --template own_template:t --models" in why and "=results/again.jsonl" in why
