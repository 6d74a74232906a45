"""The gates, in real Chromium. `python -m benchmarks.calibration` runs every game and fault; these are a sample."""

import json

import pytest

from pytest_spike.judging.judge import Judge
from pytest_spike.templates import registry
from pytest_spike.templates.business_sim import gates
from tests.support import GAME_NAMES, GAMES, ROOT, faults, game

TEMPLATE = registry.get("business-sim@1")
PROMPTS = ROOT / "pytest_spike" / "templates" / "business_sim" / "prompts"
ONE_FAULT_EACH = {
    "structure": "noodle-canvas/pair-has-two-recipes",
    "A_boot": "fruit-svg/start-coins-differ",
    "B_errors": "noodle-canvas/buy-sound-throws",
    "C_frame": "bakery-dom/fixed-step-wrong-interval",
    "D_render": "candy-worker/supplies-never-drawn",
    "E_live": "grill-canvas/lose-screen-missing",
    "F_wiring": "bakery-dom/dragover-not-prevented",
    "G_rules": "fruit-svg/self-drop-merges",
    "H_progress": "taco-table/order-never-runs-out",
    "I_control": "grill-canvas/last-cell-dead",
    "tripleLink.requiresReachable": "dumpling-dom/unreachable-order",
    "tripleLink.dagAcyclic": "grill-canvas/recipe-cycle",
    "tripleLink.mergeYields": "tea-shadow/output-in-first-cell",
    "tripleLink.orderConsumes": "bakery-dom/order-pays-without-consuming",
    "tripleLink.orderPays": "tea-shadow/speed-tip",
    "economy.buyCharges": "taco-table/flat-price",
    "economy.rentCharged": "fruit-svg/rent-amount-differs",
    "economy.profitPathWin": "taco-table/exact-target-does-not-win",
    "economy.bankruptPathLose": "pizza-canvas/never-bankrupt",
    "latch.afterWin": "taco-table/rent-runs-after-win",
    "latch.afterLoss": "dumpling-dom/clock-runs-after-end",
}


def test_the_sample_has_every_gate_and_check():
    every = [*gates.PLAIN, *(f"{gate}.{check}" for gate, checks in gates.RICH.items() for check in checks)]
    assert list(ONE_FAULT_EACH) == every


@pytest.mark.parametrize("name", GAME_NAMES)
def test_every_fault_applies(name):
    assert all(files != game(name) for _, files in faults(name).values())


@pytest.mark.parametrize(("gate", "fault"), ONE_FAULT_EACH.items())
async def test_a_fault_fails_its_own_gate_and_no_other(pool, gate, fault):
    name, _, fault = fault.partition("/")
    verdict = (await Judge(pool, TEMPLATE).judge(faults(name)[fault][1], 0)).verdict
    layer = verdict.layer
    failed = [result.gate for result in layer.gate_results if result.passed is False]
    failed += [f"{key}.{c.name}" for key, rich in layer.rich_game_gates.items() for c in rich.checks if c.ok is False]
    assert (failed, verdict.decision, verdict.pass_gate) == ([gate], "fix", False), verdict.reasons
    assert verdict.reasons[0].startswith(f"{gate}: ")


@pytest.mark.parametrize(
    ("name", "seed"),
    [
        ("bakery-dom", 1),
        ("grill-canvas", 1),
        ("tea-shadow", 4000),  # a passing message covers an empty cell in one screenshot
        ("sushi-dirty", 1),
        ("taco-table", 1),
        ("candy-worker", 1),
    ],
)
async def test_a_good_game_is_accepted(pool, name, seed):
    judgement = await Judge(pool, TEMPLATE).judge(game(name), seed)
    assert judgement.verdict.pass_gate, judgement.verdict.reasons
    assert judgement.screenshots.keys() == {"start", "middle", "won", "lost"}


@pytest.mark.parametrize(
    ("name", "fault", "gate"),
    [("potion-stars", "last-cell-not-drawn", "D_render"), ("boba-tight", "exact-coins-refused", "F_wiring")],
)
async def test_neither_scenery_nor_a_quick_rent_hides_a_fault(pool, name, fault, gate):
    assert (await Judge(pool, TEMPLATE).judge(faults(name)[fault][1], 0)).verdict.failed_gate == gate


async def test_a_small_banner_in_falling_snow_is_an_end_screen_and_the_snow_alone_is_not(pool):
    broken = faults("herb-banner")["no-banner-for-a-loss"][1]
    verdicts = [(await Judge(pool, TEMPLATE).judge(files, 1000)).verdict for files in (game("herb-banner"), broken)]
    assert [verdict.failed_gate for verdict in verdicts] == [None, "E_live"]


async def test_an_error_is_explained_with_its_file_line_and_move(pool):
    judgement = await Judge(pool, TEMPLATE).judge(faults("noodle-canvas")["buy-sound-throws"][1], 0)
    assert all(
        part in judgement.verdict.reasons[0] for part in ("TypeError", "sound.js:", "shop.js:", "clicked supply")
    )


async def test_the_same_seed_gives_the_same_play(pool):
    files = faults("fruit-svg")["one-recipe-wrong"][1]
    first, again, other = [await Judge(pool, TEMPLATE).judge(files, seed) for seed in (5, 5, 6)]
    assert (first.verdict, first.moves) == (again.verdict, again.moves)
    assert first.moves[1:] != other.moves[1:]
    assert "failure" in first.screenshots


def test_spike_judge_prints_a_verdict_a_line_and_keeps_evidence(project):
    (project.folder / "empty").mkdir()
    done = project.spike(
        "judge", GAMES / "fruit-svg", "empty", "--template", "business-sim@1", "--json", "--evidence", "kept"
    )
    good, bad = map(json.loads, done.out.splitlines())
    assert (done.returncode, good["decision"], bad["game"], bad["decision"]) == (1, "accept", "empty", "fix")
    assert {result["passed"] for result in bad["layerResults"]["L1"]["gateResults"]} == {False, None}
    kept = json.loads((project.folder / good["evidence"] / "verdict.json").read_text())
    assert kept["seed"] == 0 and any("dragged cell" in move for move in kept["moves"])
    assert (project.folder / good["evidence"] / "won.png").read_bytes().startswith(b"\x89PNG")


def test_the_documented_contract_is_the_one_that_models_are_given():
    assert (ROOT / "docs" / "contract.md").read_text("utf-8") == (PROMPTS / "contract.md").read_text("utf-8")


async def test_a_blocked_import_is_in_the_reason(pool):
    script = b'<script type="module">import "http://outside.invalid/sparkle.js"</script>'
    verdict = (await Judge(pool, TEMPLATE).judge(game("fruit-svg") | {"index.html": script}, 0)).verdict
    assert "the import of http://outside.invalid/sparkle.js was blocked" in verdict.reasons[0]
