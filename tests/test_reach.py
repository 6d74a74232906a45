"""`Game.reach`: a search finds input, and only its replay on the untouched game decides."""

import re

import pytest

from pytest_spike.browser.faults import Misuse
from pytest_spike.core.actions import Key, Wait
from pytest_spike.core.config import Limits
from pytest_spike.genres import catalog
from pytest_spike.judging.judge import Judge
from tests.support import ROOT, edited, faults, game, lay

GENRES = ROOT / "benchmarks" / "genre_games"
STARS = catalog.load("any-game").demo()
LOCK = """<!doctype html><meta charset=utf-8><body style="font: 24px sans-serif"><p>Open the lock and you win!</p>
<p id=said></p><progress value=1 max=2 onclick=""></progress><script>(() => {
  let place = 0;
  const code = ['ArrowUp', 'ArrowLeft', 'ArrowLeft', 'ArrowDown', 'ArrowRight', 'ArrowUp'];
  addEventListener('keydown', event => {
    if (event.key === code[place]) { place++; } else if (place < 6) { place = 0; }
    said.textContent = place === 6 ? '你赢了' : '*'.repeat(place);
  });
})()</script>"""


def lock(*edits):
    return edited({"index.html": LOCK.encode()}, *(("index.html", *edit) for edit in edits))


@pytest.fixture
def reach(task, pool):
    async def reach(files, goal="win", frames=150_000, before="pass", after="pass", seed=0):
        body = f"    {before}\n    await game.reach({goal!r})\n    {after}\n"
        template = catalog.load(task(f"t = Template('t')\n@t.gate\nasync def reaches(game):\n{body}"))
        return await Judge(pool, template, Limits(search_frames=frames, gate_seconds=2)).judge(files, seed)

    return reach


async def test_it_leaves_the_game_at_the_goal_by_trusted_input_and_the_same_seed_gives_the_same_play(reach):
    watched = lock(("event => {", "event => { window.isReal = event.isTrusted;"))
    after = "assert '你赢了' in await game.text() and await game.evaluate('isReal && !window.__spikeRan')"
    first, again = [await reach(watched, after=after) for _ in range(2)]
    assert first.verdict.passed and first.verdict.goal == "win", first.verdict.reasons
    assert first.play == again.play


async def test_it_presses_no_key_faster_than_a_person(reach):
    frame, pressed_at = 0, {}
    for action in (await reach(STARS)).play.actions:
        if isinstance(action, Wait):
            frame += action.frames
        elif isinstance(action, Key) and action.down:
            assert frame - pressed_at.get(action.key, -9) >= 8
            pressed_at[action.key] = frame
    assert pressed_at


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (("place === 6 ?", "place === 7 ?"), "no win and no next level was found"),
        (("<p id=said>", "<p id=said style='color: white'>"), "a player cannot read"),
        (("event => {", "event => { if (event.isTrusted) return;"), "a player cannot read"),
        (("<p id=said></p>", "<p id=said hidden></p><p>You win!</p>"), "no win and no next level was found"),
    ],
    ids=["unwinnable", "invisible", "only-for-the-search", "there-anyway"],
)
async def test_no_win_counts_that_a_player_would_not_newly_see(reach, edit, reason):
    judgement = await reach(lock(edit))
    assert reason in judgement.verdict.reasons[0] and {"run", "failure"} <= judgement.screenshots.keys()


async def test_a_failure_says_how_far_the_player_got(reach):
    walled = edited(
        STARS, ("index.html", "Math.min(600,", "Math.min(330,"), ("index.html", "40 + Math.random() * 560", "500")
    )
    assert re.search(
        r"between x = \d+ and 330.*best score was 0", (await reach(walled, frames=60_000)).verdict.reasons[0]
    )


@pytest.mark.parametrize(
    ("edit", "passed"),
    [
        (("lives = 3", "lives = 4"), True),
        (("Math.abs(star.x - basket.x) < 55", "true"), False),
        (("score++", "score = 1"), False),
    ],
    ids=["earned", "by-time-alone", "only-once"],
)
async def test_a_score_must_rise_twice_by_the_players_doing(reach, edit, passed):
    verdict = (await reach(edited(STARS, ("index.html", *edit)), "score", 60_000)).verdict
    assert verdict.passed == passed, verdict.reasons


@pytest.mark.parametrize(
    ("name", "goal"),
    [
        ("towerdefence", "says:Victory is yours"),  # modules, private fields, clicks on a canvas
        ("whack", "says:The lawn is saved"),  # timers and the DOM
        ("connect4", "win"),  # an async flow, whose state cannot be saved
    ],
)
async def test_games_for_the_mouse_are_won(reach, name, goal):
    verdict = (await reach(game(name, GENRES), goal, 2_000_000)).verdict
    assert verdict.passed, verdict.reasons


async def test_a_twin_that_cannot_be_won_is_not(reach):
    [(_, files)] = faults("whack", GENRES).values()
    assert (await reach(files, "says:The lawn is saved")).verdict.gate == "reaches"


async def test_it_goes_on_from_where_a_test_left_the_game(spike_game, tmp_path):
    game = await spike_game(lay(STARS, tmp_path))
    await game.reach("LOSE")
    await game.press("Enter")
    await game.reach(re.compile(r"Score: [34]"))
    assert re.search(r"Score: [34]", await game.text())
    with pytest.raises(Misuse, match="no goal"):
        await game.reach("finish")


async def test_a_score_that_needs_a_board_to_be_packed_is_reached_on_a_page_that_the_keys_scroll(reach):
    page = b"""<p id=said>Score: 0</p><pre id=well style="height: 3000px"></pre><script>
      const rows = Array.from({length: 8}, () => Array(12).fill(0));
      let x = 0, score = 0, isOver = false;
      onkeydown = ({key}) => {
        if (isOver) return;
        x = Math.max(0, Math.min(11, x + (key === 'ArrowRight') - (key === 'ArrowLeft')));
        if (key === 'ArrowDown') (rows.findLast(row => !row[x]) ?? [isOver = true])[x] = 1;
        if (rows[7].every(Boolean)) { rows.unshift(rows.pop().fill(0)); score++; }
        said.textContent = isOver ? 'Game over' : `Score: ${score}`;
        well.textContent = [' '.repeat(x) + 'v', ...rows.map(row => row.map(cell => '.#'[cell]).join(''))].join('\\n');
      };
    </script>"""
    verdict = (await reach({"index.html": page}, "score", 400_000)).verdict
    assert verdict.passed, verdict.reasons


async def test_a_level_that_comes_by_time_alone_is_no_win(reach):
    page = b"<h1 id=said>Wave 1</h1><script>setTimeout(() => said.innerText = 'Wave 2', 95000)</script>"
    assert not (await reach({"index.html": page}, frames=400_000)).verdict.passed


ENGINE = """
const gl = document.querySelector('canvas').getContext('webgl'), texture = gl.createTexture();
gl.bindTexture(gl.TEXTURE_2D, texture);
gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, 8, 8, 0, gl.RGBA, gl.UNSIGNED_BYTE, null);
gl.bindFramebuffer(gl.FRAMEBUFFER, gl.createFramebuffer());
gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, texture, 0);
if (gl.checkFramebufferStatus(gl.FRAMEBUFFER) !== gl.FRAMEBUFFER_COMPLETE) throw new Error('no framebuffer');
return Scene => {
  const scene = new Scene();
  scene.create();
  addEventListener('keydown', event => scene.press(event.keyCode));
};
"""
SCENE = """class {
  create() { this.opened = 0; }
  press(code) {
    if (code === [37, 39][this.opened % 2]) document.querySelector('h1').textContent = `Score: ${++this.opened}`;
  }
}"""


async def test_a_scene_that_is_bundled_with_its_webgl_engine_is_played(spike_game, tmp_path):
    bundle = f"var start = (() => {{ /*{' ' * 400_000}*/ {ENGINE} }})(), Scene = {SCENE}; start(Scene);"
    page = b"<h1>Score: 0</h1><canvas></canvas><script type=module src=bundle.js></script>"
    game = await spike_game(lay({"index.html": page, "bundle.js": bundle.encode()}, tmp_path))
    assert await game.can_reach("score", effort=0.02)
