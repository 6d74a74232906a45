"""People's ratings and overrulings, with real processes and a real browser."""

import contextlib
import json
import re
import shutil
import signal

import httpx
import pytest
from playwright.async_api import expect

from pytest_spike.cli import main
from pytest_spike.store.paths import BatchPaths
from pytest_spike.store.store import Ledger
from tests.support import COUNTER, LIGHT, Project, read_lines
from tests.test_page import assert_sound

# Each game tries to rate itself.
CHEAT = """<script>
for (const told of [{ works: true }, 'y']) top.postMessage(told, '*');
fetch('/', { method: 'POST', body: '{"by": "game", "works": true}' }).catch(() => {});
</script>"""
RUNNER = f"""
async def run_one(*, game_id, brief, model, cfg):
    page = "<h1>A game</h1>" + {CHEAT!r} + ("" if game_id.endswith("2") else {COUNTER!r})
    return {{"cost": {{"cost_rmb": 1}}, "source_project": {{"files": [{{"path": "index.html", "content": page}}]}}}}
"""
FLAGS = ["--template", "own_template:t", "--runner", "agent:run_one", "--models", "alpha", "beta", "--n", 3]
PASSED, FAILED = "feie-alpha-面包-0", "feie-alpha-面包-2"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("people"))
    project.template(LIGHT)
    project.write("agent.py", RUNNER)
    done = project.pytest(*FLAGS)
    assert len(project.records()) == 6, done.out
    return project


@pytest.fixture
def studio(original, tmp_path, monkeypatch):
    project = Project(shutil.copytree(original.folder, tmp_path / "studio"))
    monkeypatch.chdir(project.folder)
    return project


@pytest.fixture
def spike(capsys):
    """Run the command in this process, and return what it printed."""

    def spike(*words, code=0):
        ended = main(list(map(str, words)))
        said = "".join(capsys.readouterr())
        assert ended == code, said
        return said

    return spike


def alpha(spike, *words):
    return next(each for each in json.loads(spike("report", "--json", *words))["models"] if each["model"] == "alpha")


def stored(project):
    return read_lines(project.batch() / "ratings.jsonl")


@contextlib.contextmanager
def rating(project):
    server = project.start("rate", program="spike")
    try:
        yield re.search(r"http://\S+", server.stdout.readline())[0]
    finally:
        server.send_signal(signal.SIGINT)
        project.finish(server)


async def shown_game(page):
    await expect(page.frame_locator("iframe").frame_locator("iframe").locator("h1")).to_have_text("A game")
    return await page.get_attribute("iframe", "src")


async def test_games_are_rated_blind_while_a_batch_runs_and_each_answer_is_on_disk_at_once(page, studio):
    traffic = []
    page.on("response", lambda response: traffic.append(response))
    await page.set_viewport_size({"width": 360, "height": 640})
    with rating(studio) as address, Ledger.open(BatchPaths(studio.folder / "results" / "spike-runs.jsonl")):
        await page.goto(address)
        first = await shown_game(page)
        await expect(page.locator("#brief")).to_contain_text("A page that counts clicks.")
        await expect(page.locator("#progress")).to_contain_text("6 more are worth rating")
        await expect(page.locator("#no")).to_be_in_viewport(ratio=1)
        await assert_sound(page)

        await page.get_by_label("4 stars").click()
        await page.fill("#note", "<b>fun</b>")
        await page.click("#yes")
        await expect(page.locator("#progress")).to_contain_text("You have rated 1.")
        [answer] = stored(studio)
        assert (answer["works"], answer["stars"], answer["note"]) == (True, 4, "<b>fun</b>")

        assert await shown_game(page) != first
        await page.click("#undo")
        await expect(page.locator("#note")).to_have_value("<b>fun</b>")
        assert await shown_game(page) == first
        await page.locator("iframe").click()
        await page.keyboard.press("Escape")
        await expect(page.locator("#answer")).to_be_focused()
        await page.keyboard.press("n")
        await expect(page.locator("#progress")).to_contain_text("You have rated 1.")
        assert [row["works"] for row in stored(studio)] == [True, None, False]

        for response in (each for each in traffic if each.url.startswith("http")):
            text = httpx.get(response.url).text if response.request.method == "GET" else await response.text()
            assert not re.search("alpha|beta|feie|pass_gate", response.url + text)


def test_only_the_commands_own_page_can_rate_and_two_raters_get_different_games(studio):
    with rating(studio) as address:
        root, secret = address.split("#")
        own = {"x-secret": secret}
        games = [httpx.post(root, json={"by": by}, headers=own).json()["game"]["name"] for by in ("one", "two", "one")]
        assert games[0] == games[2] != games[1]

        answer = {"by": "one", "name": games[0], "works": True}
        others = [{}, {"x-secret": "é".encode()}, own | {"origin": "null"}, own | {"host": "rebound.test"}]
        assert [httpx.post(root, json=answer, headers=each).status_code for each in others] == [403] * 4
        assert httpx.post(root, json=answer | {"stars": 9}, headers=own).status_code == 400
        assert stored(studio) == []
        assert httpx.post(root, json=answer, headers=own).status_code == 200 and len(stored(studio)) == 1


async def test_a_colleague_with_only_the_folder_sends_back_a_file(page, studio, spike, tmp_path):
    await page.goto((shutil.copytree(studio.batch(), tmp_path / "mail") / "rate.html").as_uri())
    await page.fill("#by", "=colleague")
    for number in range(6):
        await shown_game(page)
        await page.fill("#note", '-dull, "very"')
        await page.click("#no")
        await expect(page.locator("#progress")).to_contain_text(f"You have rated {number + 1}.")
    await assert_sound(page)
    async with page.expect_download() as download:
        await page.click("#save")
    await (await download.value).save_as(studio.folder / "ratings.csv")

    assert "Added 6 ratings" in spike("rate", "--add", "ratings.csv")
    before = stored(studio)
    assert "Added 0 ratings" in spike("rate", "--add", "ratings.csv") and stored(studio) == before
    assert (before[0]["by"], before[0]["note"]) == ("=colleague", '-dull, "very"')
    assert alpha(spike)["people"].items() >= {"rated": 3, "agreed": 1, "pass_rate": 0}.items()

    await page.set_viewport_size({"width": 390, "height": 800})
    await page.goto((studio.batch() / "report.html").as_uri())
    await expect(page.locator("#people")).to_contain_text("agree with the judge on 2 of 6 rated games")
    await expect(page.locator("#people li")).to_have_count(4)
    await assert_sound(page)


@pytest.mark.parametrize(
    ("row", "told"),
    [
        ("nope,yes,r", "row 3: nope is not in the batch spike-runs"),
        (f"{FAILED},maybe,r", "row 3"),
        (f"{PASSED},no,R", "row 3"),
    ],
)
def test_a_bad_row_is_refused_and_nothing_is_added(studio, spike, row, told):
    studio.write("ratings.csv", f"run_id,works,by\n{PASSED},yes,r\n{row}\n")
    assert told in spike("rate", "--add", "ratings.csv", code=4) and stored(studio) == []


def test_an_overruling_is_followed_everywhere_corrects_no_other_cell_and_can_be_cleared(studio, spike):
    before = studio.records()
    assert "Say why" in spike("overrule", PASSED, "fail", code=4)
    assert f"Did you mean {PASSED}" in spike("overrule", f"{PASSED}0", "fail", "--why", "x", code=4)
    spike("overrule", PASSED, "fail", "--why", "It cannot be won")
    assert alpha(spike)["passed"] == 1 and "people" not in alpha(spike)
    assert "The judge passed it" in (studio.batch() / "report.html").read_text("utf-8")

    done = studio.pytest(*FLAGS, "--junitxml=junit.xml")
    assert "3 failed, 3 passed" in done.out and "edited" not in done.out
    assert "It cannot be won" in (studio.folder / "junit.xml").read_text("utf-8")
    spike("overrule", PASSED, "clear")
    assert studio.records() == before


def test_ratings_and_overrulings_survive_a_rejudge_and_calibrate_the_gates(studio, spike):
    studio.write("ratings.csv", f"Run_ID;Works;By\n{PASSED};Yes;r\n")
    spike("rate", "--add", "ratings.csv")
    spike("overrule", FAILED, "pass", "--why", "It works")
    for _ in range(2):
        assert studio.spike("rejudge", "--in", "results/spike-runs.jsonl", "--out", "results/new.jsonl").returncode == 0
    again = alpha(spike, "--in", "results/new.jsonl")
    assert (again["passed"], again["people"]["rated"]) == (3, 1)

    done = studio.spike("calibrate", "--in", "results/new.jsonl", "--seeds", 1)
    assert done.returncode == 1 and re.search(f"wrong .*{FAILED}.*good", done.out) and "2 games" in done.out


def test_an_edit_by_hand_is_told_of_the_command(studio, spike):
    path = studio.folder / "results" / "spike-runs.jsonl"
    path.write_text(path.read_text("utf-8").replace('"pass_gate":false', '"pass_gate":true'), "utf-8")
    assert "spike overrule" in spike("report") and alpha(spike)["passed"] == 2
