"""--libraries: a node_modules folder that answers for the CDNs."""

import json

import pytest
from playwright.async_api import expect

from pytest_spike.browser.libraries import Libraries
from pytest_spike.demo.endpoint import Answer
from tests.support import FINISH, LIGHT, lay, write

SCRIPT = b"clicks = 0; onclick = () => document.body.textContent = `Count ${clicks += 1}`"
ADDRESS = "https://cdn.jsdelivr.net/npm/tally@2.1.0/dist/tally.min.js"
GAME = f'<body>Count 0<script src="{ADDRESS}"></script>'


@pytest.fixture
def modules(tmp_path):
    facts = json.dumps({"name": "tally", "version": "2.1.0", "main": "dist/tally.min.js"}).encode()
    lay({"node_modules/tally/package.json": facts, "node_modules/tally/dist/tally.min.js": SCRIPT}, tmp_path)
    (tmp_path / "secret.js").write_text("private")
    (tmp_path / "node_modules" / "tally" / "link.js").symlink_to(tmp_path / "secret.js")
    return tmp_path / "node_modules"


@pytest.mark.parametrize(
    "address",
    [
        ADDRESS,
        "https://unpkg.com/tally",
        "https://unpkg.com/tally@latest/dist/tally.min.js?v=1",
        "https://cdnjs.cloudflare.com/ajax/libs/tally/2.0.0/tally.min.js",
    ],
)
def test_each_cdn_is_answered(modules, address):
    assert Libraries(modules).answer(address).content == SCRIPT


@pytest.mark.parametrize(
    "path", ["tally/../../secret.js", "tally/%2e%2e/%2e%2e/secret.js", "tally/link.js", "tally/{root}", "tally@1"]
)
def test_nothing_outside_a_package_is_served_and_nor_is_another_major_version(modules, path):
    address = "https://unpkg.com/" + path.format(root=modules.parent / "secret.js")
    assert Libraries(modules).answer(address) is None


async def test_the_model_is_told_of_a_library_which_the_judge_and_the_player_load(
    run, task, provider, project, modules, page
):
    provider.script = lambda request: Answer("", [write("index.html", GAME), FINISH])
    [record] = (await run(template=task(LIGHT), libraries=modules)).new_records
    assert record.pass_gate and ADDRESS in json.dumps(provider.requests[0].body)

    await page.goto((project.batch() / "cells" / record.run_id / "play.html").as_uri())
    body = page.frame_locator("iframe").locator("body")
    await expect(body).to_have_text("Count 0")
    await body.click()
    await expect(body).to_have_text("Count 1")


def test_a_game_whose_library_is_missing_gets_no_verdict_but_the_cure(project, modules):
    lay({"index.html": GAME.replace("tally@2.1.0", "other@3.0.1").encode()}, project.folder / "game")
    done = project.spike("judge", "game", *project.template(LIGHT), "--libraries", modules, "--json")
    told = json.loads(done.out)
    assert told["decision"] == "infra_fail" and "other@3.0.1" in told["reasons"][0] and "install" in told["reasons"][0]
