"""The shop reads the screen, as a player would."""

import pytest

from pytest_spike.genres import catalog
from pytest_spike.judging.judge import Judge
from tests.support import edited, faults, game

SHOP = catalog.load("business-sim@2")
STATE = """
    ctx.save(); ctx.globalCompositeOperation = 'lighter'; ctx.restore();
    if (!window.zoomed) { window.zoomed = 1; ctx.scale(1.3, 1.3); }
    if (game.t > 0.75 && window.zoomed == 1) { window.zoomed = 2; ctx.scale(1 / 1.3, 1 / 1.3); }
    draw(dt)"""
LAYER = """
    if (game.t > 0.75 && !window.layer) {
      ctx.clearRect(0, 0, 960, 640);
      window.layer = new OffscreenCanvas(960, 640);
      layer.getContext('2d').drawImage(ctx.canvas, 0, 0);
    }
    draw(dt);
    if (window.layer) ctx.drawImage(layer, 0, 0)"""
# EFFECT is what a frame does. The judge stops painting a busy canvas after 0.7 s.
BUSY_CANVAS = """<body style="margin: 0"><canvas width=960 height=640></canvas><script>
    const ctx = document.querySelector('canvas').getContext('2d'), game = {t: 0}, dt = 1 / 30;
    function draw() {
      ctx.fillStyle = 'white';
      for (let row = 0; row < 64; row++) ctx.fillRect(0, 10 * row, 960, 10);
      ctx.fillStyle = game.t > 2 ? 'red' : 'blue';
      ctx.fillRect(100, 100, 20, 20);
    }
    (function frame() { game.t += dt; EFFECT; requestAnimationFrame(frame) })()</script>"""
TURNS_RED = """
t = Template("square", window=(960, 640), fps=30)
PLAYS = []

@t.gate
async def turns_red(game):
    PLAYS.append(game)
    game.notes.append(f"play {len(PLAYS)}")
    await game.advance(3)
    assert (await game.screenshot()).getpixel((110, 110)) == (255, 0, 0)
"""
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
        ("garden", "price-tiny-after-scaling", "D_render: supply 0"),
    ],
)
async def test_a_screen_that_lies_is_rejected_with_what_was_read(pool, name, fault, said):
    verdict = (await Judge(pool, SHOP).judge(faults(f"{name}")[fault][1], 0)).verdict
    assert said in verdict.reasons[0]


async def test_text_that_is_ghosted_on_a_canvas_is_not_read(pool):
    """The fault shows from the start here. That the judge also looks when coins are low is naicha-pu's case, above."""
    ghosted = faults("tide-pool-deli")["unaffordable-supply-ghosted"][1]
    at_once = edited(ghosted, ("index.html", "if (!ok) ctx.globalAlpha", "ctx.globalAlpha"))
    assert "D_render: supply" in (await Judge(pool, SHOP).judge(at_once, 0)).verdict.reasons[0]


@pytest.mark.parametrize(
    ("effect", "plays"), [(STATE, 1), (LAYER, 2)], ids=["state that outlives a frame", "a layer that is copied once"]
)
async def test_frames_that_are_not_painted_never_fail_a_canvas_game(task, pool, effect, plays):
    page = BUSY_CANVAS.replace("EFFECT", effect).encode()
    judgement = await Judge(pool, catalog.load(task(TURNS_RED))).judge({"index.html": page}, 0)
    assert (judgement.verdict.reasons, judgement.notes) == ([], [f"play {plays}"])


async def test_the_shop_too_looks_past_what_unpainted_frames_did_and_finds_the_real_fault(pool):
    layer = ("index.html", "draw(dt);requestAnimationFrame", f"{LAYER}; requestAnimationFrame")
    # Unpainted, the coins seem frozen after the first rent. The fault is in the second, so that it comes after that.
    rent = ("index.html", "this.gold-=e.rent}", "this.gold-=e.rent+(this.rents>1)}")
    verdict = (await Judge(pool, SHOP).judge(edited(game("ember-forge"), layer, rent), 0)).verdict
    assert verdict.gate == "economy.rentCharged", verdict.reasons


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
