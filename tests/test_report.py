import csv
import json
import re
import shutil
import signal

import httpx

from pytest_spike.core.text import printable
from tests.support import competent

HOSTILE = '=1+1 <img src=x onerror="document.title=`hacked`"></script> | [a](http://x) 面包 \x1b[2J'


async def test_one_model_under_two_settings_is_two_rows(run, project):
    for name, tokens in (("a", 100), ("b", 200)):
        await run(dry_run=True, out_path=f"{name}.jsonl", max_tokens=tokens)
    models = json.loads(project.spike("report", "--in", "a.jsonl", "b.jsonl", "--json").out)["models"]
    assert [model["model"] for model in models] == ["deepseek-v4-flash (a)", "deepseek-v4-flash (b)"]


async def test_a_copy_adds_no_evidence_and_another_brief_is_another_row(run, project):
    await run(dry_run=True, out_path="a.jsonl", n=3)
    shutil.copy(project.folder / "a.jsonl", project.folder / "copy.jsonl")
    project.configure('[variants]\nbread = "Another."')
    await run(dry_run=True, out_path="b.jsonl", n=2)
    for other, cells in (("copy.jsonl", [3]), ("b.jsonl", [3, 2])):
        models = json.loads(project.spike("report", "--in", "a.jsonl", other, "--json").out)["models"]
        assert [model["cells"] for model in models] == cells


async def test_the_reports_are_rebuilt_from_the_ledger_alone(run, project):
    await run(dry_run=True, models=["v4-flash", "v4-pro"], n=4)
    reports = [project.batch("dry-run") / name for name in ("dry-run.report.md", "results.csv", "report.html")]
    before = [path.read_text("utf-8") for path in reports]
    for path in (*reports, project.folder / "results" / "dry-run.jsonl"):
        path.unlink()

    assert project.spike("report").returncode == 0
    assert [path.read_text("utf-8") for path in reports] == before


async def test_model_written_text_stays_text(run, project, page):
    async def run_one(**_):
        return {"last_verdict": {"decision": "fix", "reasons": [HOSTILE]}}

    await run(run_one)
    [row] = csv.DictReader((project.batch() / "results.csv").read_text("utf-8-sig").splitlines())
    assert row["why"] == "'" + printable(HOSTILE)
    line = next(
        line for line in (project.batch() / "spike-runs.report.md").read_text("utf-8").splitlines() if "hacked" in line
    )
    assert "<" not in line and "](" not in line.replace("\\](", "") and len(re.findall(r"(?<!\\)\|", line)) == 5
    await page.goto((project.batch() / "report.html").as_uri())
    await page.click(".tile a")
    assert printable(HOSTILE) in await page.inner_text("dialog") and await page.title() != "hacked"


async def buy_something(page):
    """Find the game among the page's frames, click its first supply, and return the frame."""
    for _ in range(200):
        for frame in page.frames:
            if frame.url == "about:srcdoc" and await frame.evaluate("!!window.spike"):
                await frame.click(".supply")
                await frame.wait_for_function("spike.snapshot().cells.some(cell => cell.item)")
                return frame
        await page.wait_for_timeout(100)
    raise AssertionError("no game started")


async def test_a_cell_opens_and_its_game_plays_from_disk_and_from_spike_view(run, provider, project, page):
    provider.script = competent
    await run()
    server = project.start("view", program="spike")
    try:
        served = re.search(r"http://\S+", server.stdout.readline())[0]
        for url in ((project.batch() / "report.html").as_uri(), served):
            await page.goto(url)
            assert "inconclusive" in await page.inner_text("h1") and await page.locator(".chart").count() == 3
            await page.click(".tile a")
            await page.wait_for_function(
                "[...document.querySelectorAll('.shots img')].filter(image => image.naturalWidth === 960).length === 4"
            )
            await page.get_by_text("The conversation with the model").click()
            await page.frame_locator("iframe").get_by_text("面包店经营游戏").wait_for()
            await page.click(".play")
            frame = await buy_something(page)
            assert (
                await frame.evaluate("url => fetch(url, {mode: 'no-cors'}).then(() => 'reached', () => origin)", served)
                == "null"
            )
        home = served.removesuffix("/report.html")
        async with httpx.AsyncClient(trust_env=False) as client:
            assert (await client.get(f"{home}/%2e%2e/%2e%2e/spike-runs.jsonl")).status_code == 404
            assert (await client.get(served, headers={"host": "evil.example"})).status_code == 403
            raw = await client.get(f"{home}/cells/feie-deepseek-v4-flash-面包-0/game/index.html")
            assert raw.headers["content-type"].startswith("text/plain")
    finally:
        server.send_signal(signal.SIGINT)
    assert project.finish(server).returncode == 0
