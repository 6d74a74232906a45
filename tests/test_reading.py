"""The shop reads the screen, as a player would."""

import pytest

from pytest_spike.genres import catalog
from pytest_spike.judging.judge import Judge
from tests.support import edited, faults, game

SHOP = catalog.load("business-sim@2")
EFFECTS = {  # what a frame does; the judge stops painting a busy canvas after 0.7 s
    "state that outlives a frame": """
        ctx.save(); ctx.globalCompositeOperation = 'lighter'; ctx.restore();
        if (!window.zoomed) { window.zoomed = 1; ctx.scale(1.3, 1.3); }
        if (game.t > 0.75 && window.zoomed == 1) { window.zoomed = 2; ctx.scale(1 / 1.3, 1 / 1.3); }
        draw(dt)""",
    "a layer that is copied once": """
        if (game.t > 0.75 && !window.layer) {
          ctx.clearRect(0, 0, 960, 640);
          window.layer = new OffscreenCanvas(960, 640);
          layer.getContext('2d').drawImage(ctx.canvas, 0, 0);
        }
        draw(dt);
        if (window.layer) ctx.drawImage(layer, 0, 0)""",
}
COUNTER = "#cash::after { counter-reset: coins var(--coins); content: '$' counter(coins) } #cash {"
ON_A_CSS_COUNTER = (
    ("src/main.js", "textContent = `$${truck.coins}`", "style.setProperty('--coins', truck.coins)"),
    ("style.css", "#cash {", COUNTER),
)


@pytest.mark.parametrize(
    ("name", "fault", "said"),
    [
        ("naicha", "endings-swapped", "E_live: the game is lost"),
        ("tacos", "cost-attr-mismatch", "at a cost of"),
        ("naicha-pu", "unaffordable-supply-faded", "D_render: supply"),
        ("tide-pool-deli", "unaffordable-supply-ghosted", "D_render: supply"),
        ("garden", "price-tiny-after-scaling", "D_render: supply 0"),
    ],
)
async def test_a_screen_that_lies_is_rejected_with_what_was_read(pool, name, fault, said):
    verdict = (await Judge(pool, SHOP).judge(faults(f"{name}")[fault][1], 0)).verdict
    assert said in verdict.reasons[0]


@pytest.mark.parametrize("effect", EFFECTS)
async def test_frames_that_are_not_painted_never_fail_a_canvas_game(pool, effect):
    scaled_once = "ctx.setTransform(DPR,0,0,DPR,0,0); function draw(dt){"
    edits = [
        ("index.html", "function draw(dt){ctx.setTransform(DPR,0,0,DPR,0,0);", scaled_once),
        ("index.html", "draw(dt);requestAnimationFrame", f"{EFFECTS[effect]}; requestAnimationFrame"),
    ]
    verdict = (await Judge(pool, SHOP).judge(edited(game("ember-forge"), *edits), 0)).verdict
    assert verdict.passed, verdict.reasons


async def test_text_that_the_reader_cannot_follow_gets_a_note_and_fails_no_game(pool):
    judgement = await Judge(pool, SHOP).judge(edited(game("tacos"), *ON_A_CSS_COUNTER), 0)
    assert judgement.verdict.passed, judgement.verdict.reasons
    doubts = [note for note in judgement.notes if note.startswith("could not tell")]
    assert len(doubts) == 1 and "coinsBox" in doubts[0]


async def test_a_blind_spot_excuses_no_other_box(pool):
    files = edited(faults("tacos")["cost-attr-mismatch"][1], *ON_A_CSS_COUNTER)
    assert "at a cost of" in (await Judge(pool, SHOP).judge(files, 0)).verdict.reasons[0]


async def test_the_coins_are_read_near_the_target_too(pool):
    edit = ("index.html", "`${game.gold} /", "`${game.gold < 150 ? game.gold : (game.gold / 1000).toFixed(2) + 'K'} /")
    verdict = (await Judge(pool, SHOP).judge(edited(game("ember-forge"), edit), 0)).verdict
    assert verdict.gate == "E_live" and "K / 260" in verdict.reasons[0], verdict.reasons
