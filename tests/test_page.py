"""The report's page in a real browser, as the person who gets it uses it."""

import contextlib
import re
import shutil
import signal

import pytest
from axe_playwright_python.async_playwright import Axe
from PIL import Image
from playwright.async_api import expect

from pytest_spike.demo.endpoint import Answer
from tests.support import FINISH, LIGHT, QUICK, Project, Provider, write

TASK = """
from pytest_spike import Template
task = Template("counter", prompt="prompt.md", briefs={"red-one": "Red.", "蓝": "Blue."}, window=(1200, 600))

@task.gate
async def counts_clicks(game):
    "A click in the corner counts once."
    await game.click(1150, 550)
    assert "Count 1" in await game.text((0, 0, 300, 60)), "the count is wrong"
"""
GAME = """<body style="margin:0;background:#fc6"><h1 style="margin:8px">Count 0</h1>
<button style="position:fixed;right:0;bottom:0;width:100px;height:100px" onclick="count()">+</button>
<script>let n = 0; function count() { n += STEP; document.querySelector('h1').textContent = 'Count ' + n }</script>
<!-- </script><img src=x onerror="document.title='hacked'"> -->"""
GOOD, BAD = "feie-deepseek-v4-pro-red%2Done-0", "feie-deepseek-v4-flash-蓝-0"
MEANING = "A click in the corner counts once"
STORED_NAMES = re.compile(r"seven_gate|counts_clicks|undefined|\[object|NaN|null|\bkill\b|no_go|¥")
FLAGS = ["--template", "task:task", "--models", "v4-flash", "v4-pro", "--n", 1]


def script(request):
    step = "1" if "pro" in request.model else str(2 + request.turn)
    return Answer("", [write("index.html", GAME.replace("STEP", step)), FINISH])


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    """A user's project with one batch: a model whose games work, and one whose games fail even after a fix."""
    with Provider(script) as provider:
        project = Project(tmp_path_factory.mktemp("studio"), provider)
        project.configure(f'{QUICK}[experiment]\ncurrency = "USD"')
        project.write("task.py", TASK)
        project.write("prompt.md", "A counter.")
        project.out = project.pytest(*FLAGS, "--budget", "7usd").out
    assert len(project.records()) == 4, project.out
    return project


def forwarded(folder, tmp_path):
    return (shutil.copytree(folder, tmp_path / "mail" / "an attachment") / "report.html").as_uri()


@pytest.fixture
def report(studio, tmp_path):
    return forwarded(studio.batch(), tmp_path)


@contextlib.contextmanager
def viewed(project, *args):
    server = project.start("view", *args, program="spike")
    try:
        yield re.search(r"http://\S+", server.stdout.readline())[0]
    finally:
        server.send_signal(signal.SIGINT)
        project.finish(server)


async def assert_sound(page):
    """Accessible, no wider than the window, with every picture there."""
    found = (await Axe().run(page, options={"iframes": False})).response["violations"]
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    assert [(each["id"], each["nodes"][0]["html"]) for each in serious] == []
    fits = "[document.documentElement, ...document.querySelectorAll('dialog')].every(e => e.scrollWidth <= innerWidth)"
    assert await page.evaluate(fits)
    await page.evaluate("Promise.all([...document.images].map(image => (image.loading = 'eager', image.decode())))")


async def test_the_gallery_filters_and_the_failures_are_grouped_in_plain_words(page, report):
    await page.goto(report)
    await expect(page.locator(".tile img")).to_have_count(4)
    await expect(page.locator(".cause h3")).to_have_text(f"2 tries Failed the check “{MEANING}”.")
    for name, label, left in (("outcome", "✕ Failed", 2), ("brief", "蓝", 1), ("model", "deepseek-v4-pro", 0)):
        await page.select_option(f"[name={name}]", label=label)
        await expect(page.locator(".tile")).to_have_count(left)
    await page.get_by_text("Show these games").click()
    await expect(page.locator(".tile .badge")).to_have_text(["✕ Failed"] * 2)
    assert not STORED_NAMES.search(await page.inner_text("main"))
    await assert_sound(page)


def test_the_currency_is_in_the_terminal_and_every_report(studio):
    assert "budget: $7.00" in studio.out and "$ / success" in studio.out
    texts = [studio.out, studio.spike("status").out, (studio.batch() / "spike-runs.report.md").read_text("utf-8")]
    assert all("$0." in text and "¥" not in text and "undefined" not in text for text in texts)
    assert studio.ledger("run")[0]["budget"] == pytest.approx(7 * 7.3)


async def test_a_failed_cell_shows_the_box_the_moves_the_source_and_the_fix(page, report, studio):
    await page.goto(f"{report}#{BAD}")
    dialog = page.locator("dialog")
    await expect(dialog.locator(".screen img")).to_have_attribute("alt", "At the failure")
    assert Image.open(studio.batch() / "cells" / BAD / "round-1" / "failure.png").getpixel((150, 63)) == (255, 0, 255)
    await expect(dialog.get_by_label("The last moves")).to_contain_text("clicked (1150, 550)")
    await expect(dialog.locator("del").last).to_contain_text("n += 2")
    await expect(dialog.locator("ins").last).to_contain_text("n += 3")
    for title in ("The checks (", "index.html ("):
        await dialog.get_by_text(title).click()
    await expect(dialog.locator(".checks .false")).to_contain_text(MEANING)
    await expect(dialog.get_by_label("index.html")).to_contain_text("<img src=x onerror=")
    assert not STORED_NAMES.search(await dialog.inner_text()) and await page.title() != "hacked"
    await assert_sound(page)


async def test_the_address_follows_the_cell_and_back_keeps_the_place(page, report):
    await page.set_viewport_size({"width": 390, "height": 500})
    await page.goto(report)
    link = page.locator(".tile a").last
    await link.scroll_into_view_if_needed()
    place = await page.evaluate("scrollY")
    for leave in (page.go_back, page.locator(".close").click, lambda: page.keyboard.press("Escape")):
        await link.click()
        await expect(page.locator("dialog h2")).to_have_text(BAD)
        address = page.url
        await leave()
        await expect(page.locator("dialog")).to_be_hidden()
        await expect(page).to_have_url(report)
        assert await page.evaluate("scrollY") == place > 0
    for sent, name in ((address, BAD), (f"{report}#{GOOD}", GOOD)):
        await page.goto("about:blank")
        await page.goto(sent)
        await expect(page.locator("dialog h2")).to_have_text(name)
    await page.click(".close")
    await expect(page).to_have_url(report)


def game_in(panel):
    return panel.frame_locator(".screen iframe").frame_locator("iframe")


@pytest.mark.parametrize("size", [(390, 700), (700, 320)], ids=["phone", "low"])
async def test_a_game_is_scaled_to_fit_and_takes_input_in_the_right_place(page, studio, size):
    await page.set_viewport_size({"width": size[0], "height": size[1]})
    with viewed(studio) as served:
        await page.goto(f"{served}#{GOOD}")
        await page.click(".play")
        await expect(game_in(page).locator("h1")).to_have_text("Count 0")
        for selector in (".screen", ".close"):
            await expect(page.locator(selector)).to_be_in_viewport(ratio=0.99)
        screen = await page.locator(".screen").bounding_box()
        scale = min(screen["width"] / 1200, screen["height"] / 600)
        middle = screen["x"] + screen["width"] / 2, screen["y"] + screen["height"] / 2
        await page.wait_for_timeout(300)  # the browser finds a frame under the mouse only once it has been drawn
        await page.mouse.click(middle[0] + 550 * scale, middle[1] + 250 * scale)
        await expect(game_in(page).locator("h1")).to_have_text("Count 1")
        await assert_sound(page)


async def tab_to(page, selector):
    for _ in range(40):
        await page.keyboard.press("Tab")
        if await page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return await page.keyboard.press("Enter")
    raise AssertionError(f"the keyboard never reaches {selector}")


async def test_two_cells_are_played_side_by_side_by_keyboard_alone(page, report):
    await page.goto(report)
    await tab_to(page, ".pick")
    await tab_to(page, ".shelf:last-child .pick")
    for number, count in ((1, "Count 1"), (2, "Count 3")):
        panel = page.locator(f"article:nth-child({number})")
        await tab_to(page, f"article:nth-child({number}) .play")
        await expect(game_in(panel).locator("h1")).to_have_text("Count 0")
        await page.wait_for_timeout(300)
        for key in ("Tab", "Enter"):
            await page.keyboard.press(key)
        await expect(game_in(panel).locator("h1")).to_have_text(count)
        await page.keyboard.press("Escape")
        await expect(panel.locator(".play")).to_be_focused()
    await assert_sound(page)
    await page.keyboard.press("Escape")
    await expect(page.locator(".shelf:last-child .pick").first).to_be_focused()


async def test_a_rejudged_batch_its_comparison_and_a_report_on_both_are_whole_by_themselves(page, studio, tmp_path):
    project = Project(shutil.copytree(studio.folder, tmp_path / "studio"))
    both = ["results/spike-runs.jsonl", "results/again.jsonl"]
    assert project.spike("rejudge", "--in", both[0], "--out", both[1]).returncode == 0
    assert "spike-runs~again/report.html" in project.spike("compare", *both).out
    assert project.spike("report", "--in", *both).returncode == 0
    folders = {"again": ("inconclusive", 4), "spike-runs~again": ("No clear change", 8), "spike-runs+again": ("Not", 4)}
    pages = {name: forwarded(project.batch(name), tmp_path / name) for name in folders}
    shutil.rmtree(project.folder)
    for name, (headline, cells) in folders.items():
        await page.goto(pages[name])
        await expect(page.locator("h1")).to_contain_text(headline)
        await expect(page.locator(".tile img")).to_have_count(cells)
        await assert_sound(page)
        await page.locator(".tile a").last.click()
        await expect(page.locator("ins").last).to_contain_text("n += 3")
        await page.click(".play")
        await expect(game_in(page).locator("h1")).to_have_text("Count 0")


async def test_twenty_models_and_900_cells_draw_only_what_is_asked_for(page, run, project):
    await run(dry_run=True, models=[f"ollama:m{number}" for number in range(20)], variants=[], n=9)
    await page.set_viewport_size({"width": 390, "height": 800})
    await page.goto((project.batch("dry-run") / "report.html").as_uri())
    await expect(page.locator(".tile")).to_have_count(100)
    await page.locator(".more").first.click()
    await expect(page.locator(".tile")).to_have_count(140)
    assert not re.search("seven_gate|triple_?[lL]ink|[A-I]_[a-z]|undefined", await page.inner_text("main"))
    await assert_sound(page)


async def test_a_settled_batch_says_why_each_model_stopped(page, run, project):
    await run(dry_run=True, settle=True, models=["v4-flash", "Opus"], variants=[], n=20)
    await page.goto((project.batch("dry-run") / "report.html").as_uri())
    await expect(page.locator("#figures")).to_contain_text("were not needed")
    await expect(page.locator(".tile .idle")).to_have_count(0)
    await page.select_option("[name=outcome]", label="Not needed")
    await page.locator(".tile a").first.click()
    await expect(page.locator("dialog")).to_contain_text("decision does not depend on it")


async def test_the_filters_are_in_the_address_and_agree_with_the_gallery_after_back(page, report):
    await page.goto(report)
    await page.select_option("[name=outcome]", label="✕ Failed")
    address = page.url
    await page.get_by_text("Rate the games").click()
    for arrive in (page.go_back, lambda: page.goto(address)):
        await arrive()
        await expect(page.locator("[name=outcome]")).to_have_value("kill")
        await expect(page.locator(".tile")).to_have_count(2)
    assert address == f"{report}?outcome=kill"


async def test_closing_a_cell_after_a_jump_keeps_the_place_and_the_focus(page, report):
    await page.set_viewport_size({"width": 390, "height": 500})
    await page.goto(report)
    await page.get_by_role("link", name="The games", exact=True).click()
    link = page.locator(".tile a").last
    await link.scroll_into_view_if_needed()
    place = await page.evaluate("scrollY")
    await link.click()
    await page.click(".close")
    await expect(page).to_have_url(report)
    await expect(link).to_be_focused()
    assert await page.evaluate("scrollY") == place


async def test_a_page_without_its_folder_says_what_is_missing(page, studio, tmp_path):
    await page.goto(shutil.copyfile(studio.batch() / "report.html", tmp_path / "report.html").as_uri())
    await expect(page.get_by_role("alert")).to_contain_text("pictures and games are missing")
    await expect(page.locator(".tile .cover")).to_have_text(["Picture missing"] * 4)
    await page.locator(".tile a").first.click()
    await expect(page.locator("dialog .stage")).to_contain_text("whole folder")
    await expect(page.locator(".play")).to_have_count(0)


async def test_a_game_that_was_built_and_not_judged_says_so(page, studio, tmp_path):
    project = Project(shutil.copytree(studio.folder, tmp_path / "studio"))
    ledger = project.batch() / "ledger.jsonl"
    kept = [line for line in ledger.read_bytes().splitlines(True) if not re.search(rb'"type":"(verdict|end)"', line)]
    ledger.write_bytes(b"".join(kept))
    (project.folder / "results" / "spike-runs.jsonl").unlink()
    assert project.spike("report").returncode == 0
    await page.goto((project.batch() / "report.html").as_uri())
    await expect(page.locator(".tile .cover")).to_have_text(["Built, not judged yet"] * 4)


async def test_the_game_gets_keys_again_when_the_keyboard_goes_back_to_it(page, report):
    await page.goto(f"{report}#{GOOD}")
    await page.click(".play")
    await expect(game_in(page).locator("h1")).to_have_text("Count 0")
    await (
        game_in(page)
        .locator("button")
        .evaluate("button => { button.remove(); onkeydown = e => e.key === ' ' && count() }")
    )
    await page.wait_for_timeout(300)
    await page.keyboard.press("Escape")
    await expect(page.locator(".play")).to_be_focused()
    await page.keyboard.press("Shift+Tab")
    await page.wait_for_timeout(500)
    await page.keyboard.press("Space")
    await expect(game_in(page).locator("h1")).to_have_text("Count 1")


async def test_an_early_failure_an_unknown_cell_and_the_cost_on_a_phone(page, run, task, project):
    async def run_one(**_):
        return {"cost": {"cost_rmb": 2}, "source_project": {"files": [{"path": "index.html", "content": "<p>"}]}}

    result = await run(run_one, template=task(f"{LIGHT}\n@t.gate\nasync def later(game): assert False"))
    await page.set_viewport_size({"width": 360, "height": 700})
    await page.goto(f"{result.report.as_uri()}#nope")
    await expect(page.get_by_role("alert")).to_contain_text("no try called “nope”")
    cost = page.locator("#figures td[data-label='¥ / success']")
    await page.locator("#figures table").first.scroll_into_view_if_needed()
    await expect(cost).to_be_in_viewport(ratio=1)
    await page.locator(".tile a").click()
    await expect(page.locator("dialog")).to_contain_text("The checks (2 passed, 1 failed, 1 not reached)")


async def test_two_equal_batches_are_compared_in_plain_words_with_each_banner_once(page, run, project):
    for name in ("old", "new"):
        await run(dry_run=True, out_path=f"results/{name}.jsonl")
    assert project.spike("compare", "results/old.jsonl", "results/new.jsonl").returncode == 0
    await page.goto((project.batch("old~new") / "report.html").as_uri())
    await expect(page.locator("header p").first).to_have_text(re.compile(r"passed \d+% in both batches\.$"))
    await expect(page.get_by_text("Synthetic: a dry run")).to_have_count(1)
