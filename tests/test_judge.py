"""The gates, in real Chromium. `python -m benchmarks.calibration` runs every game and fault; these are a sample."""

import json

import pytest

from pytest_spike.genres import catalog
from pytest_spike.judging.judge import Judge
from tests.support import GAME_NAMES, GAMES, ROOT, faults, game

TEMPLATE = catalog.load("business-sim")
PROMPTS = ROOT / "pytest_spike" / "genres" / "shop" / "prompts"
ONE_FAULT_EACH = json.loads((GAMES / "one_fault_each.json").read_text())


def test_the_sample_has_every_gate_and_check():
    assert list(ONE_FAULT_EACH) == list(TEMPLATE.checks)


@pytest.mark.parametrize("name", GAME_NAMES)
def test_every_fault_applies(name):
    assert all(files != game(name) for _, files in faults(name).values())


@pytest.mark.parametrize(("gate", "fault"), ONE_FAULT_EACH.items())
async def test_a_fault_fails_its_own_gate_and_no_other(pool, gate, fault):
    name, _, fault = fault.partition("/")
    verdict = (await Judge(pool, TEMPLATE).judge(faults(name)[fault][1], 0)).verdict
    failed = [check for check, passed in verdict.gates.items() if passed is False]
    assert (failed, verdict.gate, verdict.passed) == ([gate], gate, False), verdict.reasons
    assert verdict.reasons[0].startswith(f"{gate}: ")


# Other tests need a good game anyway: `spike judge` below plays bolt-and-bot, and test_runner.py plays naicha-pu.
@pytest.mark.parametrize("name", ["taco-table", "candy-worker"])
async def test_a_good_game_is_accepted(pool, name):
    judgement = await Judge(pool, TEMPLATE).judge(game(name), 1)
    assert judgement.verdict.passed, judgement.verdict.reasons
    assert judgement.screenshots.keys() == {"start", "middle", "won", "lost"}
    assert judgement.browser.startswith("Chromium ") and judgement.fonts


async def test_a_small_banner_in_falling_snow_is_an_end_screen_and_the_snow_alone_is_not(pool):
    broken = faults("herb-banner")["no-banner-for-a-loss"][1]
    verdicts = [(await Judge(pool, TEMPLATE).judge(files, 1000)).verdict for files in (game("herb-banner"), broken)]
    assert [verdict.gate for verdict in verdicts] == [None, "E_live"]


async def test_an_error_is_explained_with_its_file_line_and_move(pool):
    judgement = await Judge(pool, TEMPLATE).judge(faults("garden")["buy-sound-throws"][1], 0)
    assert all(part in judgement.verdict.reasons[0] for part in ("TypeError", "index.html:", "clicked supply"))


async def test_the_same_seed_gives_the_same_play(pool):
    files = faults("tacos")["output-in-first-cell"][1]
    first, again, other = [await Judge(pool, TEMPLATE).judge(files, seed) for seed in (5, 5, 6)]
    assert (first.verdict, first.moves) == (again.verdict, again.moves)
    assert first.moves[1:] != other.moves[1:]
    assert "failure" in first.screenshots and first.verdict.box


def test_spike_judge_prints_a_verdict_a_line_and_keeps_evidence(project):
    (project.folder / "empty").mkdir()
    done = project.spike(
        "judge",
        GAMES / "bolt-and-bot",
        "empty",
        "--seed",
        1,
        "--template",
        "business-sim",
        "--json",
        "--evidence",
        "kept",
    )
    good, bad = map(json.loads, done.out.splitlines())
    assert (done.returncode, good["decision"], bad["game"], bad["decision"]) == (1, "accept", "empty", "fix")
    assert {result["passed"] for result in bad["layerResults"]["L1"]["gateResults"]} == {False, None}
    kept = json.loads((project.folder / good["evidence"] / "verdict.json").read_text())
    assert kept["seed"] == 1 and any("dragged cell" in move for move in kept["moves"])
    for name in ("start", "middle", "won", "lost"):
        assert (project.folder / good["evidence"] / f"{name}.png").read_bytes().startswith(b"\x89PNG")


def test_the_documented_contract_is_the_one_that_models_are_given():
    assert (ROOT / "docs" / "contract.md").read_text("utf-8") == (PROMPTS / "contract.md").read_text("utf-8")


async def test_a_blocked_import_is_in_the_reason(pool):
    script = b'<script type="module">import "http://outside.invalid/sparkle.js"</script>'
    verdict = (await Judge(pool, TEMPLATE).judge(game("tacos") | {"index.html": script}, 0)).verdict
    assert "the import of http://outside.invalid/sparkle.js was blocked" in verdict.reasons[0]
