"""Many briefs, several prompts, one reply, edits, and games that exist already."""

import csv
import json

import pytest

from pytest_spike import SpikeError
from pytest_spike.analysis.decision import decide
from pytest_spike.cli import main
from pytest_spike.demo.endpoint import Answer
from pytest_spike.report import data, terminal
from tests.support import CHECK, COUNTER, FINISH, LIGHT, QUICK, builds_a_counter, lay, write


async def weak_at_puzzles(*, brief, **_):
    passed = "puzzle" not in brief
    verdict = {"decision": "accept" if passed else "fix", "layerResults": {"L1": {"passed": passed}}}
    return {"last_verdict": verdict, "cost": {"cost_rmb": 1}}


@pytest.fixture
def briefs(project):
    genres = ["puzzle"] * 8 + ["racing"] * 42
    project.write("briefs.csv", "Brief,Genre\n" + "".join(f"A {kind} {n},{kind}\n" for n, kind in enumerate(genres)))
    return project.folder / "briefs.csv"


async def test_each_view_gives_rates_by_tag_and_the_decision_names_a_weakness(run, project, briefs):
    result = await run(weak_at_puzzles, template="any-game", briefs=briefs, variants=None, n=None)
    [model] = data.as_json(result.summary)["models"]
    assert model["tags"] == {"genre": {"puzzle": {"passed": 0, "cells": 8}, "racing": {"passed": 42, "cells": 42}}}
    assert "clearly weak where genre is puzzle (0 of 8)" in decide(result.summary).why
    views = [(project.batch() / name).read_text("utf-8") for name in ("spike-runs.report.md", "report.html")]
    assert all("42/42 (100%)" in view for view in [*views, "\n".join(terminal.lines(result.summary))])
    rows = list(csv.DictReader((project.batch() / "results.csv").read_text("utf-8-sig").splitlines()))
    assert sum(row["genre"] == "puzzle" for row in rows) == 8


def test_k_selects_by_tag(project, briefs):
    done = project.pytest(
        "--dry-run", "--template", "any-game", "--briefs", briefs, "--models", "M3", "-k", "[genre:puzzle]"
    )
    assert "42 deselected" in done.out and len(project.records("dry-run")) == 8


async def test_prompts_and_settings_are_contenders_of_one_batch(run, task, project, provider):
    project.write("plain.md", "A counter.")
    project.write("terse.md", "{{ base }} Be terse.")
    project.configure(f'{QUICK}[models.hasty]\nbase = "v4-flash"\nthinking_budget = 0')
    provider.script = builds_a_counter
    template = task(LIGHT.replace('"light"', '"light", prompt="plain.md"'))
    result = await run(template=template, models=["v4-flash", "hasty"], prompts=["plain.md", "terse.md"])
    assert result.statuses == ["accept"] * 4

    sent = {record.model: record.run_id for record in result.new_records}
    bodies = {request.run_id: request.body for request in provider.requests}
    usual, hasty = bodies[sent["deepseek-v4-flash+plain"]], bodies[sent["hasty+terse"]]
    assert "Be terse" not in json.dumps(usual) and "A counter. Be terse." in json.dumps(hasty)
    assert (hasty["model"], hasty["thinking"]) == (usual["model"], {"type": "disabled"})
    assert "reasoning_effort" in usual and "reasoning_effort" not in hasty

    project.write("terse.md", "Be long.")
    with pytest.raises(SpikeError, match="an edit to the prompt"):
        await run(template=template, models=["v4-flash", "hasty"], prompts=["plain.md", "terse.md"])


async def test_one_shot_asks_once_with_no_tools_whatever_the_reply(run, task, provider):
    replies = [f"Here:\n```html\n{COUNTER}\n```\nEnjoy.", "<html><p>Nothing</p></html>", "I would rather not."]
    provider.script = lambda request: Answer(replies[int(request.run_id[-1])])
    result = await run(template=task(LIGHT), one_shot=True, n=3)
    assert result.statuses == ["accept", "kill", "kill"] and "14,000 out" in result.heard
    assert [request.has_tools for request in provider.requests] == [False] * 3


async def test_the_agents_rate_at_its_first_submission_is_given(run, task, provider):
    def script(request):
        if request.run_id.endswith("0") and not request.turn:
            return Answer("", [write("index.html", "<p>"), CHECK])
        return builds_a_counter(request)

    provider.script = script
    [model] = data.as_json((await run(template=task(LIGHT), n=2)).summary)["models"]
    assert (model["passed"], model["first_submission"]) == (2, {"passed": 1, "cells": 2})


async def test_an_edit_must_change_the_game_and_break_nothing(run, task, project, provider):
    project.write("old/index.html", COUNTER)
    project.write("edits.csv", "name,brief,start\nred,Make it red.,old\n")
    edits = [[write("index.html", f"<body bgcolor=red>{COUNTER}")], [], [write("index.html", "<body bgcolor=red>")]]
    provider.script = lambda request: Answer("", [*edits[int(request.run_id[-1])], FINISH])
    result = await run(template=task(LIGHT), briefs="edits.csv", variants=None, n=3)
    failed = [record.fail_gate for record in sorted(result.new_records, key=lambda record: record.run_id)]
    assert failed == [None, "changes_the_game", "counts"]


def test_a_folder_becomes_a_batch_that_can_be_added_to(project):
    good, bad = COUNTER.encode(), b"<p>"
    games = {"may/pong/a/index.html": good, "may/pong/b.html": bad, "june/pong/a/1.html": good, "notes.txt": b""}
    lay(games | {"june/pong/a/2/index.html": bad}, project.folder / "games")
    command = ["import", "games", "--layout", "{month}/{brief}/{model}", "--out", "results/old.jsonl"]
    done = project.spike(*command, *project.template(LIGHT))
    assert "[4/4]" in done.out and "pass rate" in done.out, done.out
    assert (project.batch("old") / "not-imported.txt").read_text().split() == ["notes.txt"]

    lay({"june/pong/b.html": good}, project.folder / "games")
    again = project.spike(*command, *project.template(LIGHT)).out
    assert "[5/5]" in again and "[4/5]" not in again
    models = {each["model"]: each for each in json.loads(project.spike("report", "--json").out)["models"]}
    assert (models["a"]["cells"], models["a"]["passed"], models["a"]["cost_per_success"]) == (3, 2, None)
    assert models["b"]["tags"]["month"] == {"june": {"passed": 1, "cells": 1}, "may": {"passed": 0, "cells": 1}}


def test_an_imported_game_is_known_by_its_files_wherever_it_has_moved(project, task, capsys):
    template = task(LIGHT)

    def imported(folder, *flags):
        words = ["import", folder, "--layout", "{month}/{brief}", "--out", "results/a.jsonl", "--template", template]
        return main([*words, *flags]), "".join(capsys.readouterr()), len(project.records("a"))

    project.write("briefs.csv", "name,brief,genre\npong,Pong.,ball\n")
    for model in ("one", "two"):
        project.write(f"{model}/may/pong.html", COUNTER)
    assert imported("one", "--briefs", "briefs.csv")[2] == 1
    (project.folder / "one" / "may").rename(project.folder / "one" / "05")
    _, said, games = imported("one")
    assert games == 1 and "by genre" in said and "Models: one. Briefs: pong." in said
    assert imported("two")[2] == 2

    project.write("two/may/pong.html", "<p>")
    code, said, _ = imported("two")
    assert code == 4 and "may/pong.html has changed" in said
