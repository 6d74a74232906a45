"""Review, audit, retest and the feed."""

import functools
import json
import os
import shutil
import signal
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from typing import get_args

import pytest
from PIL import Image
from playwright.async_api import expect

from pytest_spike.browser import standalone
from pytest_spike.core.package import version_id
from pytest_spike.core.verdict import Judgement
from pytest_spike.demo.endpoint import Answer
from pytest_spike.gates.verdicts import passing
from pytest_spike.genres import catalog
from pytest_spike.genres.shop import shop
from pytest_spike.judging.jobs import JobResult
from pytest_spike.judging.judge import Judge
from pytest_spike.judging.pool import Pool
from pytest_spike.pipeline.evidence import stored_game
from pytest_spike.store.rows import Stage
from tests.conftest import SharedWorker
from tests.support import GAME_NAMES, QUICK, UNPLAYED_SHOP, competent, design_for, game, reply_with, wait_until, write
from tests.test_page import assert_sound, viewed
from tests.test_report import buy_something


class TrustingWorker(SharedWorker):
    """Accepts every game unplayed, since the boundaries below need dozens of accepts. Postcheck is real."""

    async def run(self, job):
        if job.kind != "judge":
            return await super().run(job)
        accept = Judgement(verdict=passing(shop), seed=job.seed, screenshots={"middle": b"png"})
        return JobResult(judgement=accept)


@pytest.fixture
def publish(run, provider):
    """`says(model, run_id)` is the severity that the reviewer (v4-pro) or the auditor (Opus) finds."""

    async def publish(says=lambda model, run_id: None, builder=competent, **flags):
        def script(request):
            if request.model == "deepseek-v4-flash":
                return builder(request)
            severity = says("auditor" if "opus" in request.model else "reviewer", request.run_id)
            return Answer(json.dumps({"findings": [{"severity": severity, "text": "no"}] * bool(severity)}))

        provider.script, pool = script, Pool()
        pool.add(TrustingWorker())
        return await run(pool=pool, **{"reviewer": "v4-pro", "auditor": "Opus", "publish": True} | flags)

    return publish


def distinct(request):
    design = design_for(request)
    design["economy"]["targetCoins"] += int(request.run_id.rpartition("-")[2])
    return competent(request) if request.has_tools else Answer(json.dumps(design | {"title": "<i>店</i>"}))


def feed(project, name="spike-runs"):
    folder = project.batch(name) / "feed"
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def games(project):
    return sorted({path.split("/")[0].rpartition("-")[2] for path in feed(project) if "/" in path}, key=int)


async def test_the_demo_goes_through_all_twelve_stages_and_its_feed_plays_from_any_server(project, page):
    done = project.pytest("--models", "demo-pro", "--variants", "bread", "--n", 1, "--publish")
    assert done.returncode == 0 and "Scripted" in done.out, done.out
    assert {row["stage"] for row in project.ledger("stage", "demo")} == set(get_args(Stage))
    handler = functools.partial(SimpleHTTPRequestHandler, directory=project.batch("demo") / "feed")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            await page.goto(url := f"http://127.0.0.1:{server.server_address[1]}/")
            text = await page.inner_text("body")
            assert all(word in text for word in ("麦香面包坊", "demo-pro", "¥", "scripted"))
            await page.click("a")
            frame = await buy_something(page)
            assert (
                await frame.evaluate("url => fetch(url, {mode: 'no-cors'}).then(() => 'reached', () => origin)", url)
                == "null"
            )
            assert (
                await frame.evaluate("() => { try { return parent.document.title } catch { return 'apart' } }")
                == "apart"
            )
        finally:
            server.shutdown()


async def test_every_calibration_game_boots_in_the_player_and_a_broken_one_does_not(pool):
    async def problem(files):
        return await Judge(pool, catalog.load("business-sim")).boot_problem(standalone.page(files, "</script>"))

    assert [await problem(game(name)) for name in GAME_NAMES] == [None] * len(GAME_NAMES)
    assert "nope" in await problem({"index.html": b"<script>nope</script>"})


async def test_the_tenth_game_is_published_and_the_eleventh_is_not_across_resumes(publish, project, provider):
    await publish(builder=distinct, n=6)
    await publish(builder=distinct, n=11)
    assert games(project) == [str(n) for n in range(10)] and b"<i>" not in feed(project)["index.html"]
    assert project.ledger("stage")[-1]["data"]["decision"] == "accept_unpublished"
    assert len(project.ledger("retest")) == 3 <= len(project.ledger("audit"))
    asked = len(provider.requests)
    await publish(builder=distinct, n=11)
    assert len(provider.requests) == asked


async def test_duplicates_are_samples_and_are_published_once(publish, project):
    def same(request):
        return distinct(type(request)(request.api, "same-0", request.body, {}))

    assert (await publish(builder=same, n=3)).statuses == ["accept"] * 3 and games(project) == ["0"]
    assert "3 cells have the same rules" in (project.batch() / "spike-runs.report.md").read_text("utf-8")


@pytest.mark.parametrize(("disagreements", "frozen"), [(1, False), (2, True)])
async def test_more_than_a_tenth_of_audits_disagreeing_freezes_until_unfrozen(publish, project, disagreements, frozen):
    project.configure(f"{QUICK}audit_ratio = 1\ncanary = 1")
    flags = {
        "says": lambda model, run_id: "P1" * (model == "auditor" and int(run_id[-1]) < disagreements),
        "builder": distinct,
        "n": 10,
    }
    for _ in range(2):
        result = await publish(**flags)
        assert (bool(result.publishing_held), bool(feed(project)), result.statuses) == (
            frozen,
            not frozen,
            ["accept"] * 10,
        )
        assert ("PUBLISHING IS FROZEN" in (project.batch() / "report.html").read_text("utf-8")) == frozen
    assert not (await publish(**flags, unfreeze=True)).publishing_held
    assert games(project) == ["0"] and len(project.ledger("unfreeze")) == frozen


@pytest.mark.parametrize(("spoiled", "published"), [("02", ["1", "3"]), ("12", ["0"])])
async def test_two_publishing_failures_in_a_row_freeze_and_one_does_not(publish, project, spoiled, published):
    await publish(builder=distinct, n=4, publish=False)
    for i in spoiled:
        (project.batch() / "cells" / f"feie-deepseek-v4-flash-面包-{i}" / "game" / "game.js").write_text("changed")
    result = await publish(builder=distinct, n=4)
    assert games(project) == published and bool(result.publishing_held) == (spoiled == "12")


async def test_a_game_that_fails_postcheck_is_withdrawn(publish, project):
    def hangs(request):
        return (
            Answer("", [write("index.html", "<script>for (;;);</script>"), ("finish", {})])
            if request.has_tools
            else distinct(request)
        )

    await publish(builder=hangs)
    assert (
        feed(project) == {} and project.ledger("stage")[-1].items() >= {"stage": "postcheck", "status": "fail"}.items()
    )


async def test_a_standing_p0_blocks_publishing_but_takes_neither_the_pass_nor_the_fix_round(publish, project, provider):
    [record] = (await publish(lambda model, run_id: "P0")).new_records
    assert record.pass_gate and feed(project) == {} and "P0" in project.ledger("stage")[-1]["data"]["reason"]
    assert [row["round"] for row in project.ledger("verdict")] == [0]
    own = [charge for charge in provider.bill if charge.request.model == "deepseek-v4-flash"]
    assert record.tokens_out == sum(charge.output for charge in own) and record.review_cost_yuan > 0


async def test_a_design_that_the_builder_edits_is_reviewed_again(publish, project):
    def edits(request):
        answer = competent(request)
        return (
            Answer("", [write("design.json", json.dumps(design_for(request) | {"cells": 16})), *answer.calls])
            if request.has_tools
            else answer
        )

    await publish(builder=edits, publish=False)
    assert len({row["data"]["designHash"] for row in project.ledger("stage") if row["stage"] == "adversary"}) == 2


@pytest.mark.parametrize("outage", [True, False], ids=["outage", "unreadable"])
async def test_a_reviewer_that_cannot_answer_is_neither_approval_nor_the_models_failure(publish, provider, outage):
    provider.mischief = lambda handler, request: outage and "pro" in request.model and reply_with(handler, 500, {})
    result = await publish(lambda model, run_id: "dreadful")
    assert (result.statuses, len(provider.requests)) == (["infra_fail"], 8)
    provider.mischief = lambda *_: False
    assert (await publish()).statuses == ["accept"]


async def test_cut_at_any_step_of_publishing_a_rerun_gives_the_same_feed(publish, project):
    await publish(builder=distinct, n=2)
    ledger, whole = project.batch() / "ledger.jsonl", feed(project)
    lines = ledger.read_bytes().splitlines(keepends=True)
    steps = [n for n, line in enumerate(lines) if b'"stage":"publish"' in line or b'"stage":"postcheck"' in line]
    for cut in (*steps, steps[-1] + 1):
        ledger.write_bytes(b"".join(lines[:cut]))
        (project.batch() / "feed" / "index.html").unlink()
        if cut == steps[2]:  # halfway through the second copy
            shutil.move(next((project.batch() / "feed").glob("*-1")), project.batch() / ".staging")
            (project.batch() / ".staging" / "screenshot.png").unlink()
        await publish(builder=distinct, n=2)
        assert feed(project) == whole


def test_killed_between_accept_and_publish_a_rerun_publishes(project):
    flags = [*project.template(UNPLAYED_SHOP), "--models", "demo-pro", "--variants", "food", "--n", 1, "--publish"]
    project.env["SPIKE_DEMO_LATENCY"] = "1"
    process = project.start(*flags)
    wait_until(lambda: project.ledger("build", "demo"), 200)
    os.kill(process.pid, signal.SIGKILL)
    project.finish(process)
    assert feed(project, "demo") == {}
    assert project.pytest(*flags).returncode == 0 and len(feed(project, "demo")) == 3


async def test_a_fix_that_only_a_reviewer_asked_for_cannot_lose_the_accept(publish, project):
    def breaks_it(request):
        if request.turn:
            return Answer("", [write("design.json", "{}"), ("finish", {})])
        return Answer("", [write("design.json", json.dumps(design_for(request))), *competent(request).calls])

    [record] = (await publish(lambda *_: "P1", breaks_it, do_design=False, publish=False)).new_records
    kept = stored_game(project.folder / "results" / record.evidence)
    assert record.pass_gate and version_id(kept) == record.version_id and record.design_hash
    assert [row["decision"] for row in project.ledger("verdict")] == ["fix", "accept"]


async def test_the_report_the_feed_and_a_game_link_to_one_another(publish, project, page, tmp_path):
    await publish()
    [shot] = project.batch().glob("cells/*/round-0/middle.png")
    Image.new("RGB", (9, 6)).save(shot)
    shutil.copy(shot, next(project.batch().glob("feed/*/screenshot.png")))
    await page.set_viewport_size({"width": 390, "height": 700})
    with viewed(project) as served:
        for url in (served, (project.batch() / "report.html").as_uri()):
            await page.goto(url)
            for link in ("Published games", "deepseek-v4-flash", "All games", "The report", "Passed", "See it among"):
                await page.get_by_role("link", name=link).click()
                await page.wait_for_load_state()
                await assert_sound(page)
            await page.get_by_role("link", name="Report").click()
            await expect(page.locator("dialog")).to_be_visible()
        assert (await page.goto(served.replace("report.html", "feed"))).status == 200
    await page.goto((shutil.copytree(project.batch() / "feed", tmp_path / "alone") / "index.html").as_uri())
    await expect(page.get_by_role("link")).to_have_count(1)
