"""Edition 2, which reads the screen, and judging stored games again."""

import json
import shutil

import pytest

from pytest_spike import SpikeError
from pytest_spike.demo.endpoint import Answer
from pytest_spike.judging.judge import Judge
from pytest_spike.templates import registry
from tests.support import CHECK, FINISH, edited, faults, game, write

SECOND = registry.get("business-sim@2")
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
GATES = """from pytest_spike import Template
t = Template("t")
@t.gate
async def big(game):
    assert await game.evaluate("x") > {least}, "too small"
"""


async def test_a_game_that_reads_right_is_accepted(pool):
    judgement = await Judge(pool, SECOND).judge(game("edition-2/tacos"), 0)
    assert judgement.verdict.pass_gate, judgement.verdict.reasons
    assert judgement.browser.startswith("Chromium ") and judgement.fonts


@pytest.mark.parametrize(
    ("name", "fault", "said"),
    [
        ("naicha", "counter-shows-profit", "E_live: the coins are"),
        ("naicha", "endings-swapped", "E_live: the game is lost"),
        ("tacos", "cost-attr-mismatch", "at a cost of"),
        ("naicha-pu", "unaffordable-supply-faded", "D_render: supply"),
        ("tide-pool-deli", "unaffordable-supply-ghosted", "D_render: supply"),
        ("garden", "price-tiny-after-scaling", "D_render: supply 0"),
    ],
)
async def test_a_screen_that_lies_is_rejected_with_what_was_read(pool, name, fault, said):
    verdict = (await Judge(pool, SECOND).judge(faults(f"edition-2/{name}")[fault][1], 0)).verdict
    assert said in verdict.reasons[0]


@pytest.mark.parametrize("effect", EFFECTS)
async def test_frames_that_are_not_painted_never_fail_a_canvas_game(pool, effect):
    scaled_once = "ctx.setTransform(DPR,0,0,DPR,0,0); function draw(dt){"
    edits = [
        ("index.html", "function draw(dt){ctx.setTransform(DPR,0,0,DPR,0,0);", scaled_once),
        ("index.html", "draw(dt);requestAnimationFrame", f"{EFFECTS[effect]}; requestAnimationFrame"),
    ]
    verdict = (await Judge(pool, SECOND).judge(edited(game("edition-2/ember-forge"), *edits), 0)).verdict
    assert verdict.pass_gate, verdict.reasons


async def test_text_that_the_reader_cannot_follow_gets_a_note_and_fails_no_game(pool):
    judgement = await Judge(pool, SECOND).judge(edited(game("edition-2/tacos"), *ON_A_CSS_COUNTER), 0)
    assert judgement.verdict.pass_gate, judgement.verdict.reasons
    doubts = [note for note in judgement.notes if note.startswith("could not tell")]
    assert len(doubts) == 1 and "coinsBox" in doubts[0]


async def test_a_blind_spot_excuses_no_other_box(pool):
    files = edited(faults("edition-2/tacos")["cost-attr-mismatch"][1], *ON_A_CSS_COUNTER)
    assert "at a cost of" in (await Judge(pool, SECOND).judge(files, 0)).verdict.reasons[0]


async def test_the_coins_are_read_near_the_target_too(pool):
    edit = ("index.html", "`${game.gold} /", "`${game.gold < 150 ? game.gold : (game.gold / 1000).toFixed(2) + 'K'} /")
    verdict = (await Judge(pool, SECOND).judge(edited(game("edition-2/ember-forge"), edit), 0)).verdict
    assert verdict.failed_gate == "E_live" and "K / 260" in verdict.reasons[0], verdict.reasons


def test_edition_1_keeps_its_prompts_and_edition_2_states_its_rules():
    first = registry.get("business-sim@1")
    assert first.name == "business-sim" and "What the player reads" not in first.prompt()
    assert "What the player reads" in SECOND.prompt() and "What the player reads" in SECOND.design.design_prompt()


async def test_an_existing_batch_keeps_its_template(run, project):
    await run(template="business-sim@1")
    project.configure('[experiment]\ntemplate = "business-sim@2"\n[limits]\ndesign_interval = 0')
    assert (await run(n=2)).new_records[0].surface == "business-sim/gates-1"
    assert (await run(out_path="results/new.jsonl")).new_records[0].surface == "business-sim@2/gates-1"


async def test_a_game_that_failed_does_not_pass_unchanged_under_a_new_seed(run, provider, project):
    project.write("lucky.py", GATES.format(least=0.5))
    page = write("index.html", "<script>const x = Math.random()</script>")
    provider.script = lambda request: Answer("", [page, CHECK, FINISH])
    await run(template="lucky:t", variants=[], n=8)
    checks = {row["runId"]: row["verdict"]["decision"] for row in project.ledger("play") if "check" in row["key"]}
    failed = [record for record in project.records() if checks[record["run_id"]] == "fix"]
    assert len(checks) == 8 and not any(record["pass_gate"] for record in failed)


async def test_rejudge_makes_a_new_batch_at_the_same_cost_and_resumes(run, provider, project):
    project.write("edited.py", GATES.format(least=0))
    provider.script = lambda request: Answer(
        "", [write("index.html", f"<script>x = {request.run_id[-1]} + 1</script>"), FINISH]
    )
    assert (await run(template="edited:t", variants=[], n=3)).statuses == ["accept"] * 3
    original, asked = (project.batch() / "ledger.jsonl").read_bytes(), len(provider.requests)
    project.write("edited.py", GATES.format(least=1))
    moved = shutil.move(project.batch() / "cells" / "feie-deepseek-v4-flash-default-2", project.folder / "away")
    command = ["rejudge", "--in", "results/spike-runs.jsonl", "--out", "results/again.jsonl"]
    done = project.spike(*command)
    assert done.returncode == 1 and "default-0: accept -> kill big: too small" in done.out and "missing" in done.out
    shutil.move(moved, project.batch() / "cells" / "feie-deepseek-v4-flash-default-2")
    done = project.spike(*command)
    assert done.returncode == 0 and "[3/3]" in done.out and "[2/3]" not in done.out, done.out
    old, new = (
        {each["run_id"]: each["cost_yuan"] for each in project.records(name)} for name in ("spike-runs", "again")
    )
    assert (
        old == new and (project.batch() / "ledger.jsonl").read_bytes() == original and len(provider.requests) == asked
    )
    assert "never saw these gates" in str(json.loads(project.spike("report", "--json").out)["notes"])
    with pytest.raises(SpikeError, match="stored games of spike-runs"):
        await run(template="edited:t", variants=[], n=4, out_path="results/again.jsonl")
