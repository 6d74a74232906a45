"""Resume, the budget, outages and breakers, against the endpoint's own bill."""

import asyncio
import shutil
import socket
import threading
import time

import pytest

from benchmarks.kills import survive_kills
from pytest_spike import BatchConfig, SpikeError
from pytest_spike.engine.batch import BatchRun
from pytest_spike.experiment import plan
from tests.conftest import Heard, shared_pool
from tests.support import KEY, QUICK, hopeless, reply_with, stream

OUTAGE = {"error": {"message": "Overloaded", "type": "overloaded_error"}}


def report_of(project):
    return (project.batch() / "spike-runs.report.md").read_text("utf-8")


@pytest.mark.parametrize("workers", [[], ["-n", "2"]], ids=["alone", "xdist"])
def test_kill_9_costs_only_the_requests_in_flight(tmp_path, workers):
    tally = survive_kills(tmp_path, kills=3, seed=1, flags=workers)
    assert tally.kills == 3 and tally.problems == []


@pytest.mark.parametrize("api", ["chat", "messages"])
async def test_an_outage_is_in_no_pass_rate_and_the_next_run_fills_exactly_its_cells(run, provider, project, api):
    project.configure(f'{QUICK}outage_minutes = 0\n[models.v4-flash]\napi = "{api}"')
    provider.mischief = lambda h, r: r.run_id.endswith("-1") and r.turn == 2 and reply_with(h, 529, OUTAGE)
    assert (await run(n=3)).statuses == ["kill", "infra_fail", "kill"]
    assert len(provider.requests) == 4 + (3 + 6) + 4 and "| 0/2 |" in report_of(project)

    provider.mischief, provider.requests = lambda *_: False, []
    [record] = (await run(n=3)).new_records
    assert [(request.run_id, request.turn) for request in provider.requests] == [(record.run_id, 2)]
    assert (record.checkpoint_recovered, record.idempotency_clean, record.model_calls) == (True, True, 4)
    assert record.cost_yuan == pytest.approx(provider.yuan(run_id=record.run_id))
    submits = [row for row in project.ledger("stage") if (row["runId"], row["stage"]) == (record.run_id, "submit")]
    assert [row["round"] for row in submits] == [0, 1, 1] and len({row["taskId"] for row in submits}) == 3


async def test_design_calls_is_an_allowance_for_each_run(run, provider):
    provider.mischief = lambda handler, request: reply_with(handler, 500, {"error": {"message": "Broken"}})
    assert [(await run()).statuses, (await run()).statuses, len(provider.requests)] == [
        ["infra_fail"],
        ["infra_fail"],
        16,
    ]


async def test_the_bill_never_passes_the_budget_and_most_of_it_is_used(run, provider, project):
    """Every reply is as dear as its limit allows, and some streams break after they are charged."""

    def wordy(request):
        answer = hopeless(request)
        return type(answer)(answer.text, answer.calls, reasoning="x" * 5000)

    provider.script, provider.latency = wordy, 0.02
    provider.mischief = lambda h, r: len(provider.requests) % 23 == 0 and stream(h, provider.events(r)[:3])
    for budget, cap in ((0.5, 0.5), (None, 0.5), (1.0, 1.0)):
        result = await run(n=60, max_tokens=2000, budget=budget)
        assert 0.7 * cap < provider.yuan() <= cap
        assert {stop.kind for stop in result.stops} == {"budget"} and "infra_fail" not in result.statuses
    assert "60 planned cells" in report_of(project) and report_of(project).count("| feie-") == 60


async def test_an_unpriced_model_is_refused_a_budget_and_costs_null_without_one(run, provider, project):
    project.configure(f"{QUICK}[models.mine]")
    with pytest.raises(SpikeError, match="mine has no price"):
        await run(models=["mine"], budget=5)
    assert provider.requests == []
    [record] = (await run(models=["mine"])).new_records
    assert record.cost_yuan is None and record.tokens_in > 0 and record.served_models == ["mine"]


@pytest.mark.parametrize(
    ("status", "error", "kind"),
    [(401, {"message": f"bad key {KEY}"}, "key"), (403, {"code": "insufficient_user_quota"}, "funds")],
)
async def test_a_dead_key_fails_once_and_stops_every_model_on_it(run, provider, project, status, error, kind):
    provider.mischief = lambda handler, request: reply_with(handler, status, {"error": error})
    result = await run(models=["v4-pro", "v4-flash"], n=16)
    assert len(provider.requests) == 1 and [stop.kind for stop in result.stops] == [kind]
    assert result.statuses == ["infra_fail"] + ["skipped"] * 31 and "32 planned cells" in report_of(project)
    assert not [path for path in project.folder.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


async def test_an_unknown_model_stops_alone_and_its_id_can_be_corrected(run, provider, project):
    project.configure(f'{QUICK}[models.v4-pro]\nid = "typo"')
    provider.mischief = lambda h, r: r.model == "typo" and reply_with(h, 503, {"error": {"code": "model_not_found"}})
    assert (await run(models=["v4-pro", "v4-flash"], n=2)).statuses == ["infra_fail", "skipped", "kill", "kill"]
    project.configure(QUICK)
    result = await run(models=["v4-pro", "v4-flash"], n=2)
    assert result.statuses == ["kill"] * 4 and "continuing past the last run's stop" in result.heard


async def test_a_dead_endpoint_stops_its_models(run, project, monkeypatch):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        monkeypatch.setenv("SPIKE_BASE_URL", f"http://127.0.0.1:{unheard.getsockname()[1]}")
        result = await run(n=4)
    assert [stop.kind for stop in result.stops] == ["unreachable"] and "does not answer" in result.heard
    assert project.records() == [] and "Spent ¥0.00 on the models." in report_of(project)


async def test_a_429_slows_the_whole_endpoint(run, provider):
    lock, times = threading.Lock(), []

    def throttle(handler, request):
        with lock:
            times.append(time.monotonic())
            limited = len(times) == 1
        return limited and reply_with(handler, 429, {"error": {"message": "slow"}}, **{"retry-after": "1"})

    provider.mischief = throttle
    assert (await run(n=8)).statuses == ["kill"] * 8
    assert times[1] - times[0] >= 1  # no other cell tried meanwhile


async def test_a_wait_of_hours_stops_the_model_instead_of_the_clock(run, provider):
    provider.mischief = lambda handler, request: reply_with(handler, 429, OUTAGE, **{"retry-after": "86400"})
    result = await run(n=2)
    assert result.statuses == ["infra_fail", "skipped"] and "asks for a wait of 86400 s" in result.heard


async def test_a_context_too_small_for_our_own_request_is_not_the_models_fault(run, provider):
    small = {"error": {"message": "maximum context length is 8192; you asked for 16000 in the completion"}}
    provider.mischief = lambda handler, request: request.has_tools and reply_with(handler, 400, small)
    [outcome] = (await run()).outcomes.values()
    assert outcome.status == "infra_fail" and "lower --max-tokens" in outcome.message


async def test_records_whose_ledger_is_gone_still_count_against_the_budget(run, provider, project):
    await run(n=8, max_tokens=100)
    spent, provider.requests = provider.yuan(), []
    shutil.rmtree(project.batch())
    result = await run(n=9, max_tokens=100, budget=spent)
    assert provider.requests == [] and [stop.kind for stop in result.stops] == ["budget"]


async def test_designs_are_paced_and_cells_limited(run, provider, project):
    project.configure("[limits]\ndesign_interval = 0.05\nkill_streak = 0")
    provider.latency = 0.25
    await run(n=20)
    flying, designs, cells = {}, [], []
    for row in project.ledger():
        if row["type"] == "request":
            flying[row["id"]] = row["purpose"]
        elif row["type"] == "reply":
            del flying[row["id"]]
        designs.append(list(flying.values()).count("design"))
        cells.append(len(flying))
    assert max(designs) == 3 and 3 < max(cells) <= 16


def failing(which, verdict=None):
    async def run_one(*, game_id, brief, model, cfg):
        if which(int(game_id.rpartition("-")[2])):
            raise RuntimeError("down")
        return {"last_verdict": verdict or {"decision": "accept", "layerResults": {"L1": {"passed": True}}}}

    return run_one


@pytest.mark.parametrize(("outages", "ended"), [(3, 20), (4, 10), (20, 10)])
async def test_infra_ratio_trips_over_30_percent_from_the_tenth_cell(run, project, outages, ended):
    result = await run(failing(lambda i: i < outages), n=20, concurrency=1)
    assert 20 - result.statuses.count("skipped") == ended and bool(result.stops) == (ended < 20)
    assert f"{min(outages, ended)} error, {20 - ended} untouched" in report_of(project)


@pytest.mark.parametrize("kind", ["interrupted", "maxfail"])
async def test_an_order_to_stop_that_arrives_after_the_end_raises_nothing_and_writes_nothing(
    project, monkeypatch, kind
):
    def stored():
        return {path: path.read_bytes() for path in (project.folder / "results").rglob("*") if path.is_file()}

    monkeypatch.chdir(project.folder)
    planned = plan.make(BatchConfig(models=["v4-flash"], variants=["bread"], n=1, dry_run=True), None)
    listener = Heard()
    batch = BatchRun(planned, planned.cells, shared_pool(1), listener)
    result = await batch.run()
    files, said = stored(), list(listener.lines)
    assert project.ledger(name="dry-run")[-1]["type"] == "end"

    batch.stop(kind, "too late")
    await asyncio.sleep(0)
    assert (stored(), listener.lines, result.stops) == (files, said, [])


async def test_kill_streak_stops_one_model_and_marks_its_rate(run, project):
    async def run_one(*, game_id, brief, model, cfg):
        return {"last_verdict": {"decision": "accept", "layerResults": {"L1": {"passed": model == "good"}}}}

    project.configure("")
    result = await run(run_one, models=["bad", "good"], n=7, concurrency=1)
    assert result.statuses == ["kill"] * 5 + ["skipped"] * 2 + ["accept"] * 7
    assert "bad (cut short)" in report_of(project) and "14 planned cells" in report_of(project)


async def test_the_others_wait_for_the_prove_model_and_stay_stopped_without_it(run, project):
    started, passes = [], set()

    async def run_one(*, game_id, brief, model, cfg):
        started.append(model)
        await asyncio.sleep(0.01)
        return {"last_verdict": {"decision": "accept", "layerResults": {"L1": {"passed": game_id in passes}}}}

    project.configure(f'{QUICK}[models.first]\nrole = "prove"\n[models.best]\nrole = "baseline"')
    models = ["best", "other", "cheap", "first", "third"]
    for _ in range(2):
        assert [stop.kind for stop in (await run(run_one, models=models, n=1)).stops] == ["not_proven"]
    assert started == ["first"] and "4 untouched" in report_of(project)
    passes.add("feie-first-面包-1")
    await run(run_one, models=models, n=2)
    assert list(dict.fromkeys(started)) == ["first", "other", "cheap", "third", "best"]


async def test_the_deadline_pauses_and_lets_replies_land(run, provider, project):
    project.configure(f"{QUICK}batch_minutes = 0.01")
    provider.latency = 1
    result = await run(n=2)
    assert result.statuses == ["skipped"] * 2 and "over limits.batch_minutes" in result.heard
    assert len(project.ledger("reply")) == len(provider.bill) == 2 and "2 partial" in report_of(project)


@pytest.mark.parametrize(
    ("config", "flags", "named"),
    [
        ('[variants]\nbread = "Another."', {}, "the brief of 面包"),
        ('[models.v4-flash]\nid = "other"', {}, "the id of model v4-flash"),
        ("", {"max_iters": 9}, "--max-iters was 40 and is now 9"),
        ("[models.v4-flash]\nparams = {temperature = 1}", {}, "the parameters of model"),
        ("", {"dry_run": True, "out_path": "results/spike-runs.jsonl"}, "the kind of results"),
    ],
)
async def test_a_changed_experiment_is_refused_by_name(run, project, config, flags, named):
    await run(failing(lambda i: False))
    project.configure(config)
    (project.batch() / "report.html").unlink()
    with pytest.raises(SpikeError, match=named):
        await run(failing(lambda i: False), **flags)
    assert (project.batch() / "report.html").exists()


async def test_more_cells_and_other_limits_are_no_change(run, project):
    await run(failing(lambda i: False))
    project.configure('[limits]\nplays = 9\n[models.v4-flash]\nbase_url = "http://127.0.0.1:1"\napi = "messages"')
    result = await run(
        failing(lambda i: False), models=["v4-flash", "new"], variants=["bread", "food"], n=2, concurrency=3
    )
    assert len(result.new_records) == 7
