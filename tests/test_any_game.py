"""`any-game`: each of its gates, and the goals of briefs from the config to the report."""

import io
import json

import pytest
from PIL import Image

from pytest_spike import SpikeError
from pytest_spike.core.briefs import Brief
from pytest_spike.core.config import Limits
from pytest_spike.demo.endpoint import Answer
from pytest_spike.genres import catalog
from pytest_spike.judging.judge import Judge
from tests.support import FINISH, QUICK, edited, lay, write

ANY_GAME = catalog.load("any-game")
STARS = ANY_GAME.demo()
TARGET = "position: relative; left: 30px; width: 30px; height: 30px; background: red"
FAULTS = {
    "structure": {"game.html": b""},
    "loads": {"index.html": b"<script>for (const all = [];;) all.push(new Uint8Array(5e7).fill(1))</script>"},
    "draws": {"index.html": b"<canvas></canvas>"},
    "responds": {"index.html": b"<h1>Score: 0</h1><button onclick='this.remove()'>Start</button>"},
    "survives_play": edited(
        STARS, ("index.html", "  draw();\n", "  draw();\n  if (performance.now() > 3000 && !ending()) nope();\n")
    ),
    "reaches_its_goal": edited(STARS, ("index.html", "score === 5", "score === '5'")),
    "starts_again": edited(STARS, ("index.html", "event.key === 'Enter'", "event.key === 'Return'")),
}


async def judged(pool, files, goal=None):
    return await Judge(pool, ANY_GAME, Limits(search_frames=150_000)).judge(files, 0, Brief(goal=goal))


@pytest.mark.parametrize("gate", ANY_GAME.checks)
async def test_each_gate_has_a_fault_that_fails_it(pool, gate):
    verdict = (await judged(pool, FAULTS[gate], "respond" if gate == "responds" else "win")).verdict
    assert verdict.gate == gate, verdict.reasons


async def test_a_shown_nan_fails(pool):
    verdict = (await judged(pool, edited(STARS, ("index.html", "${lives}`", "${lives.left * 1}`")), "respond")).verdict
    assert "Lives: NaN" in verdict.reasons[0]


@pytest.mark.parametrize(
    ("markup", "listener", "failed"),
    [
        ("", "addEventListener('keypress', score)", None),
        ("<textarea id=a style='color: white'></textarea>", "a.addEventListener('input', score)", None),
        (f"<div id=a style='{TARGET}'></div>", "a.addEventListener('click', score)", None),
        (f"<div id=a style='{TARGET}'></div>", "", "responds"),
        ("<p style='height: 3000px'>A page that Space would scroll</p>", "", "responds"),
    ],
)
async def test_it_finds_what_a_game_listens_to_and_nothing_else(pool, markup, listener, failed):
    page = f"<h1 id=points>0</h1>{markup}<script>const score = () => points.innerText++; {listener}</script>"
    verdict = (await judged(pool, {"index.html": page.encode()}, "respond")).verdict
    assert verdict.gate == failed, verdict.reasons


async def test_a_briefs_goal_is_told_reached_recorded_shown_and_part_of_the_experiment(run, provider, project):
    brief = '[variants]\nstars = {brief = "Catch stars.", goal = "%s", genre = "catch"}'
    project.configure(QUICK + brief % "SAYS: you WIN")
    provider.script = lambda request: Answer("", [write("index.html", STARS["index.html"].decode()), FINISH])
    [record] = (await run(template="any-game", variants=["stars"])).new_records
    assert (record.pass_gate, record.goal) == (True, "says:you WIN"), record.reason
    assert "make the screen say “you WIN”" in json.dumps(provider.requests[0].body, ensure_ascii=False)

    [film] = project.batch().glob("cells/*/round-0/run.png")
    assert Image.open(io.BytesIO(film.read_bytes())).n_frames > 5
    assert "round-0/run.png" in (project.batch() / "report.html").read_text("utf-8")
    assert "its goal can be reached" in json.loads(project.spike("report", "--json").out)["decision"]["why"]

    project.configure(QUICK + brief % "score")
    with pytest.raises(SpikeError, match=r"the goal of stars was .* spike rejudge"):
        await run(variants=["stars"])
    project.configure(f"{QUICK}search_frames = 50000\n" + brief % "says:you WIN")
    with pytest.raises(SpikeError, match=r"limits\.search_frames was"):
        await run(variants=["stars"])


def test_spike_judge_chooses_a_goal_and_refuses_one_that_is_none(project):
    folder = lay(STARS, project.folder / "stars")
    done = project.spike("judge", folder, "--template", "any-game", "--json")
    assert (done.returncode, json.loads(done.out)["goal"]) == (0, "win"), done.out
    done = project.spike("judge", folder, "--goal", "finish")
    assert done.returncode == 4 and "'finish' is no goal" in done.out
