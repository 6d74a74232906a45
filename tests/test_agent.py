"""A cell's journey, against a scripted model on loopback."""

import itertools
import json

import pytest

from pytest_spike.core.package import GameLimits
from pytest_spike.demo.endpoint import Answer
from pytest_spike.generators.agent.conversation import json_in
from pytest_spike.generators.agent.workspace import ToolError, Workspace
from tests.support import CHECK, COUNTER, FINISH, LIGHT, QUICK, design_for, hopeless, reply_with, stream, write

both = pytest.mark.parametrize("api", ["chat", "messages"])


def builder(turns):
    """A sound design, then `turns(request)` for the build."""
    return lambda request: turns(request) if request.has_tools else hopeless(request)


def stages(project):
    return [(row["round"], row["stage"], row["status"]) for row in project.ledger("stage")]


async def test_a_failed_check_is_repaired_and_the_play_has_another_seed(run, task, provider, project):
    def turns(request):
        if request.turn == 0:
            return Answer("", [write("index.html", COUNTER.replace("+= 1", "+= 2")), write("notes.txt", ""), CHECK])
        assert "counts: it counts 2" in request.said[-1]
        return Answer("", [("edit_file", {"path": "index.html", "old": "+= 2", "new": "+= 1"}), FINISH])

    provider.script = turns
    [record] = (await run(template=task(LIGHT))).new_records
    assert (record.pass_gate, record.stage, record.finished) == (True, "play", True)
    assert (record.repairs, record.file_count) == (1, 2)
    assert len({row["seed"] for row in project.ledger("play")}) == 2
    kept = {path.name for path in (project.folder / "results" / record.evidence).rglob("*")}
    assert kept >= {"transcript.txt", "index.html", "play.html", "verdict.json", "middle.png"}


@both
async def test_one_fix_round_then_a_kill_and_history_is_only_appended_to(run, provider, project, api):
    project.configure(f'{QUICK}[models.v4-flash]\napi = "{api}"')
    [record] = (await run()).new_records
    assert (record.decision, record.fail_stage, record.fail_gate, record.model_calls, record.repairs) == (
        "kill",
        "build",
        "structure",
        4,
        2,
    )
    assert [row["decision"] for row in project.ledger("verdict")] == ["fix", "kill"]
    assert len({row["designId"] for row in project.ledger("stage")}) == 2
    assert len({row["rootDesignId"] for row in project.ledger("stage")}) == 1
    first, *later = [request.body for request in provider.requests if request.has_tools]
    for before, body in itertools.pairwise([first, *later]):
        assert body["messages"][: len(before["messages"])] == before["messages"]
        assert (body.get("system"), body["tools"]) == (first.get("system"), first["tools"])
    assert "index.html is missing" in provider.requests[-1].said[-1]


async def test_a_malformed_design_is_asked_for_once_more_then_killed(run, provider, project):
    provider.script = lambda request: Answer('{"title": "x", "cells": 3}')
    [record] = (await run()).new_records
    assert (record.stage, record.fail_stage, record.model_calls) == ("design", "extract", 2)
    assert "cells" in provider.requests[1].said[-1]


async def test_an_unbalanced_design_goes_on(run, provider, project):
    def answer(request):
        design = design_for(request)
        design["economy"]["targetCoins"] = 9000
        return hopeless(request) if request.has_tools else Answer(json.dumps(design))

    provider.script = answer
    await run()
    assert stages(project).count((0, "schema_gate", "fail")) == 2 and (0, "submit", "ok") in stages(project)


async def test_without_the_design_stage_the_builder_writes_the_design(run, provider, project):
    provider.script = lambda request: Answer("", [write("design.json", json.dumps(design_for(request))), FINISH])
    [record] = (await run(do_design=False)).new_records
    assert all(request.has_tools for request in provider.requests) and record.design_hash
    assert stages(project)[0] == (0, "design", "skip")


async def test_a_model_that_only_talks_is_reminded_and_then_stuck(run, provider):
    provider.script = builder(lambda request: Answer(f"Thought {request.turn}"))
    [record] = (await run()).new_records
    assert (record.fail_stage, record.fail_system, record.finished, record.model_calls) == (
        "extract",
        "presentation",
        False,
        5,
    )
    assert "Only tool calls" in provider.requests[-1].said[-1]


async def test_when_turns_run_out_the_files_are_judged_as_they_stand(run, task, provider):
    provider.script = lambda request: Answer("", [write("index.html", COUNTER)])
    [record] = (await run(template=task(LIGHT), max_iters=1)).new_records
    assert (record.pass_gate, record.finished) == (True, False)


@both
async def test_cut_off_arguments_are_never_run_or_sent_back(run, provider, project, api):
    def cut(handler, request):
        if request.has_tools and not request.turn:
            events = provider.events(request)
            last = max(n for n, event in enumerate(events) if "xxxx" in json.dumps(event))
            return stream(handler, events[:last] + events[last + 1 :])
        return False

    project.configure(f'{QUICK}[models.v4-flash]\napi = "{api}"')
    provider.mischief = cut
    await run()
    after = provider.requests[2]
    assert "cut off" in after.said[1] and "x" * 31 not in json.dumps(after.body)
    assert not list(project.batch().rglob("notes0.txt"))


@pytest.mark.parametrize(("overflows", "reason"), [(1, "index.html is missing"), (2, "overflowed")])
async def test_context_overflow_restarts_once(run, provider, overflows, reason):
    left = [True] * overflows
    too_long = {"error": {"message": "maximum context length"}}
    provider.mischief = lambda h, r: (
        r.has_tools and r.turn == 1 and left and left.pop() and reply_with(h, 400, too_long)
    )
    [record] = (await run()).new_records
    assert record.ctx_compressed and reason in record.reason
    assert "notes0.txt" in provider.requests[3].said[0] and "FAILED structure" in provider.requests[3].said[0]


async def test_a_refusal_is_a_kill(run, provider):
    refusal = {"choices": [{"delta": {"content": "No."}, "finish_reason": "content_filter"}]}
    provider.mischief = lambda handler, request: request.has_tools and stream(handler, [refusal])
    result = await run()
    assert result.statuses == ["kill"] and "refused" in result.new_records[0].reason


async def test_bad_calls_are_answered_and_paths_stay_inside(run, provider, project):
    calls = [write("../out.js", ""), write(str(project.folder / "abs.js"), ""), ("rm", {}), ("read_file", {}), FINISH]
    provider.script = builder(lambda request: Answer("", calls))
    await run()
    assert [text.split(":")[0] for text in provider.requests[-1].said[1:5]] == ["Error"] * 4
    assert [path.name for path in project.folder.rglob("*.js")] == ["details.js"]  # which is the report's


def test_the_workspace_holds_the_package_limits():
    workspace = Workspace({"a.js": b"x x"}, {}, GameLimits())
    for call, cause in (
        (lambda: workspace.write_file("big.js", "x" * 2**21), "2 MB"),
        (lambda: workspace.write_file("a.js/b.js", ""), "clashes"),
        (lambda: workspace.edit_file("a.js", "x", "y"), "2 times"),
        (lambda: workspace.edit_file("a.js", "", "y"), "0 times"),
        (lambda: workspace.read_file("b.js"), "the files are: a.js"),
    ):
        with pytest.raises(ToolError, match=cause):
            call()
    assert workspace.files == {"a.js": b"x x"}


@pytest.mark.parametrize(
    "text", ['{"k": {"a": 1}}', 'Like {"k": 0} or {x}:\n```json\n{"k": {"a": 1}}\n```\nNot {"z": 1}.']
)
def test_json_is_found_fenced_or_not(text):
    assert json_in(text, "k") == '{"k": {"a": 1}}'
