"""One cell's trouble stays in that cell, and nothing paid for is lost."""

import json
import shutil
import sys
import threading

import psutil
import pytest

from pytest_spike import SpikeError
from pytest_spike.demo.endpoint import Answer
from pytest_spike.genres import shop
from tests.support import FINISH, KEY, LIGHT, QUICK, design_for, reply_with, wait_until, write
from tests.test_money import OUTAGE, report_of
from tests.thinker import thinker

ALL_BRIEFS = {"variants": []}


def steps(provider):
    return [(request.run_id, request.has_tools, request.turn) for request in provider.requests]


async def test_a_budget_for_four_long_cells_finishes_three_on_three_briefs(run, provider, project):
    provider.script = thinker()
    result = await run(n=6, budget=4, **ALL_BRIEFS)
    assert len({record.brief_variant for record in result.new_records}) >= 3
    assert sum(record.cost_yuan for record in result.new_records) == pytest.approx(provider.yuan())
    assert provider.yuan() <= 4 and "cannot finish a cell" in result.heard


async def test_a_dry_run_rehearses_the_budget(run):
    result = await run(dry_run=True, models=["v4-flash", "v4-pro"], n=6, budget=50, **ALL_BRIEFS)
    assert 40 < sum(record.cost_yuan for record in result.new_records) <= 50
    assert len({(record.model, record.brief_variant) for record in result.new_records}) == 10
    assert {stop.kind for stop in result.stops} == {"budget"}


@pytest.mark.parametrize("status", [429, 529])
async def test_an_outage_is_waited_out_past_the_attempts(run, provider, project, status):
    project.configure(f"{QUICK}request_attempts = 2\ndesign_calls = 2")
    provider.mischief = lambda h, r: len(provider.requests) % 5 and reply_with(h, status, OUTAGE)
    assert (await run()).statuses == ["kill"] and len(provider.bill) == 4


async def test_an_outage_that_lasts_stops_its_model_alone(run, provider, project):
    project.configure(f"{QUICK}outage_minutes = 0.01")
    provider.mischief = lambda h, r: "pro" in r.model and reply_with(h, 529, OUTAGE)
    result = await run(models=["v4-pro", "v4-flash"], n=12)
    assert [stop.models for stop in result.stops] == [["deepseek-v4-pro"]] and "outage_minutes" in result.heard
    assert result.statuses[12:] == ["kill"] * 12 and "kill" not in result.statuses[:12]


@pytest.mark.parametrize("turn", [0, 1])
async def test_a_model_whose_requests_are_refused_stops_soon_and_alone(run, provider, turn):
    refusal = {"error": {"message": "no such parameter"}}
    provider.mischief = lambda h, r: "pro" in r.model and r.has_tools and r.turn == turn and reply_with(h, 400, refusal)
    result = await run(models=["v4-pro", "v4-flash"], n=4, **ALL_BRIEFS)
    assert result.statuses[20:] == ["kill"] * 20 and "under [models.deepseek-v4-pro]" in result.heard
    assert sum("pro" in request.model and not request.has_tools for request in provider.requests) <= (10 if turn else 5)


async def test_a_refusal_of_one_briefs_requests_stops_no_model(run, provider):
    provider.mischief = lambda h, r: "面包" in r.run_id and reply_with(h, 400, {"error": {"message": "no"}})
    result = await run(n=2, **ALL_BRIEFS)
    assert (result.statuses.count("kill"), result.stops) == (8, [])


async def test_a_lone_surrogate_and_an_echoed_key_are_stored_as_neither(run, provider, project):
    def untidy(request):
        odd = f"\ud83d {KEY}"
        if not request.has_tools:
            return Answer(json.dumps(design_for(request) | {"title": odd}), reasoning=odd)
        return Answer(odd, [write("notes.txt", odd), (odd, {}), FINISH])

    def escaped(handler, request):
        events = [event | {"model": KEY} for event in provider.events(request)]
        return reply_with(handler, 200, "".join(f"data: {json.dumps(e)}\n\n" for e in events), "text/event-stream")

    provider.script, provider.mischief = untidy, escaped
    result = await run()
    assert (result.statuses, result.new_records[0].fail_gate) == (["kill"], "structure") and KEY not in result.heard
    assert not [path for path in project.folder.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


async def test_the_balance_is_not_simulated_on_the_event_loop(run, monkeypatch):
    threads = []
    monkeypatch.setattr(shop, "imbalances", lambda design: threads.append(threading.current_thread()) or [])
    await run(game_id_prefix="a design that no other test has cached")
    assert threads and threading.current_thread() not in threads


@pytest.mark.skipif(sys.platform != "linux", reason="prlimit is Linux's")
def test_replies_that_land_on_a_full_disk_are_not_bought_again(project, provider):
    """From the moment when four replies are in flight, the ledger cannot grow by a byte."""
    go = threading.Event()
    provider.mischief = lambda handler, request: request.turn == 1 and not go.wait(60)
    flags = ["--models", "v4-flash", "--variants", "bread", "--n", 4, "--min-pass-rate", 0]
    process = project.start(*flags)
    wait_until(lambda: sum(request.turn == 1 for request in provider.requests) == 4)
    size = (project.batch() / "ledger.jsonl").stat().st_size
    for engine in psutil.Process(process.pid).children():
        engine.rlimit(psutil.RLIMIT_FSIZE, (size, size))
    go.set()
    full = project.finish(process)
    assert full.returncode == 10 and "free some disk" in full.out and "Traceback" not in full.out, full.out
    assert project.pytest(*flags).returncode == 0
    assert len(steps(provider)) == len(set(steps(provider))) == 16
    assert sum(record["cost_yuan"] for record in project.records()) == pytest.approx(provider.yuan())
    assert not any(record["cost_uncertain_yuan"] for record in project.records())


async def test_a_folder_that_cannot_be_written_is_a_stop_that_costs_no_reply(run, provider, project):
    cells = project.batch() / "cells"

    def spoil(handler, request):
        if request.turn == 1:
            shutil.rmtree(cells)
            cells.write_text("in the way")

    provider.mischief = spoil
    result = await run()
    assert ([stop.kind for stop in result.stops], result.statuses) == (["disk"], ["skipped"])
    cells.unlink()
    assert (await run()).statuses == ["kill"] and len(provider.requests) == 4


async def test_a_damaged_run_row_does_not_lift_the_budget(run, provider, project):
    await run(n=50, max_tokens=100, budget=0.1)
    ledger = project.batch() / "ledger.jsonl"
    first, rest = ledger.read_bytes().split(b"\n", 1)
    ledger.write_bytes(first[:-9] + b"\n" + rest)
    with pytest.raises(SpikeError, match=r"line 1 cannot be read.*Give --budget"):
        await run(n=50, max_tokens=100)
    await run(n=50, max_tokens=100, budget=0.3)
    assert 0.1 < provider.yuan() <= 0.3


async def test_a_report_on_a_damaged_run_row_names_the_line(run, provider, project):
    provider.mischief = lambda handler, request: request.has_tools and reply_with(handler, 500, {})
    await run()
    ledger = project.batch() / "ledger.jsonl"
    ledger.write_bytes(b"x" + ledger.read_bytes())
    done = project.spike("report")
    assert done.returncode == 4 and "ledger.jsonl line 1" in done.out


async def test_a_price_that_is_added_in_mid_cell_covers_all_of_it(run, provider, project):
    project.configure(f"{QUICK}[models.mine]")
    provider.mischief = lambda handler, request: request.turn == 2 and reply_with(handler, 500, {})
    await run(models=["mine"])
    provider.mischief = lambda *_: False
    project.configure(f"{QUICK}[models.mine]\nprice = {{input = 2, cached = 0.04, output = 8}}")
    [record] = (await run(models=["mine"])).new_records
    assert record.cost_yuan == pytest.approx(provider.yuan())


async def test_a_runners_unknown_cost_stops_a_budget_and_counts_once_it_has_a_price(run, project):
    async def run_one(**_):
        return {"tokens": {"prompt": 1_000_000}}

    result = await run(run_one, models=["mine"], n=5, budget=1)
    assert len(result.new_records) == 1 and "cost of a cell of mine is unknown" in result.heard
    project.configure(f"{QUICK}[models.mine]\nprice = {{input = 2, output = 0}}")
    result = await run(run_one, models=["mine"], n=10, budget=5)
    assert len(result.new_records) == 1 and "at most ¥2.00 is spent" in result.heard


async def test_the_forecast_and_the_report_give_the_price_that_is_charged(run, provider, project, monkeypatch):
    entry = {"model_name": "deepseek-v4-flash", "quota_type": 0, "model_ratio": 5, "completion_ratio": 1}
    listing = {"data": [entry], "group_ratio": {"default": 1}}
    monkeypatch.setattr(provider.RequestHandlerClass, "do_GET", lambda handler: reply_with(handler, 200, listing))
    project.configure(f'{QUICK}[experiment]\ngateway_group = "default"')
    assert f"about ¥{685_000 * 73 / 1e6:.0f}" in (await run()).heard
    await run()
    assert "¥73 in" in report_of(project) and "¥2 in" not in report_of(project)


def test_an_engine_that_is_killed_is_a_stop_and_no_pass(project, provider):
    provider.latency = 600
    process = project.start("--models", "v4-flash", "--variants", "bread", "--n", 1)
    wait_until(lambda: provider.requests)
    [engine] = psutil.Process(process.pid).children()
    engine.kill()
    done = project.finish(process)
    assert done.returncode == 10 and "run the same command again" in done.out


def test_the_evidence_path_of_a_failure_can_be_judged(project):
    out = project.pytest(*project.template(LIGHT), "--models", "demo-tiny", "--n", 1).out
    done = project.spike("judge", out.partition("evidence: ")[2].split()[0])
    [record] = project.records("demo")
    assert done.returncode == 1 and "a luck of 0." in record["reason"] and record["reason"] in done.out
