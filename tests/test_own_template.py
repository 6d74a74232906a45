"""A user's template, from `spike new` to a batch."""

import json
import re

import pytest

from pytest_spike import SpikeError, Template
from pytest_spike.core.config import Limits
from pytest_spike.core.errors import GateBug
from pytest_spike.demo.endpoint import Answer
from pytest_spike.judging.judge import Judge
from pytest_spike.templates import registry
from tests.support import CHECK, FINISH, ROOT, edited, write

HEAD = "import asyncio, time\nfrom pytest_spike import Template\n"
SNAKE = {"index.html": (ROOT / "pytest_spike/genres/snake/demo/index.html").read_bytes()}
TARGET = "position: relative; left: 30px; width: 30px; height: 30px; background: red"


@pytest.fixture
def task(project, monkeypatch, request):
    """Write a module of a name that no other test has, and return the reference to its `t`."""
    monkeypatch.chdir(project.folder)
    monkeypatch.syspath_prepend(project.folder)

    def task(text):
        name = f"task_{abs(hash((request.node.nodeid, text)))}"
        project.write(f"{name}.py", HEAD + text)
        return f"{name}:t"

    return task


def gate(body, arguments=""):
    return f"t = Template('t', {arguments})\n@t.gate\nasync def moves(game):\n    {body}\n"


def test_a_new_template_is_calibrated_and_run_under_xdist_and_an_edit_is_refused(project):
    assert project.spike("new", "walker").returncode == 0
    template = ["--template", "walker:walker"]
    done = project.spike(
        "calibrate", *template, "--seeds", 1, "--good", "walker_files/bad", "--bad", "walker_files/good"
    )
    assert done.returncode == 1 and "2 wrong" in done.out and "walks on after the key is released" in done.out
    assert "only while the right arrow is held" in project.spike("prompt", *template).out

    batch = [*template, "--models", "demo-flash", "--n", 2, "--min-pass-rate", 0]
    assert project.pytest(*batch, "-n", 2).returncode == 0
    records = project.records("demo")
    assert len(records) == 4 and {record["fail_gate"] for record in records} == {None, "walks_while_held"}

    source = (project.folder / "walker.py").read_text()
    project.write("walker.py", source + "\n# a remark\nUNUSED = 1\n")
    assert project.pytest(*batch).returncode == 0
    project.write("walker.py", source.replace("int | float", "int"))  # in a helper
    done = project.pytest(*batch)
    assert done.returncode == 4 and "spike rejudge" in done.out


def test_the_readmes_example_runs_as_written(project, provider):
    project.write("task.py", re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)[1])
    project.write("walker.md", "A walker, with its place in `x`.")
    good, bad = (
        (ROOT / f"pytest_spike/cli/starter/template/{name}/index.html").read_text() for name in ("good", "bad")
    )
    provider.script = lambda request: Answer(
        "", [write("index.html", bad if request.run_id[-1] == "1" else good), FINISH]
    )
    project.pytest("spike_tests", "--template", "task:walker", "--models", "v4-flash", "--n", 2, "-n", 2)
    reasons = {record["run_id"][-1]: record["reason"] for record in project.records()}
    assert reasons == {"0": "", "1": "walks_while_held: it walks on after the key is released"}
    [cell] = project.batch().glob("cells/*-1")
    assert "walks on after the key" in project.spike("judge", cell).out


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("t = Template('t')", r"\.py:3: .*no gate and no base"),
        ("t = Template('t', prompt='gone.md', base='snake')", r"\.py:3: cannot read the prompt"),
        ("t = Template('t', scaffold='gone', base='snake')", r"\.py:3: the scaffold"),
        ("t = Template('t', base='snak')", r"\.py:3: .*did you mean snake"),
        ("t = Template('t')\n@t.gate\ndef moves(game): ...", r"\.py:4: the gate moves is not async"),
        (gate("...") + "@t.gate\nasync def moves(game): ...", r"\.py:7: there is a gate moves already"),
        ("t = Template('t', base='snake')\n@t.gate\nasync def draws(game): ...", r"\.py:4: .*inherited"),
        ("t = nothing", r"NameError.*\.py:3"),
    ],
)
def test_a_mistake_is_refused_with_its_file_and_line(task, text, said):
    with pytest.raises(SpikeError, match=said):
        registry.get(task(text))


async def test_a_failed_assert_is_the_games_and_any_other_ending_the_gates(task, pool):
    async def judge(body):
        template = registry.get(task(gate(body)))
        return await Judge(pool, template, Limits(gate_seconds=6)).judge(
            {"index.html": b"<script>let x = 2</script>"}, 0
        )

    assert (await judge("assert await game.evaluate('x') == 3")).verdict.reasons == ["moves: assert 2 == 3"]
    assert (await judge("assert 1 == 2, 'no'")).verdict.reasons == ["moves: no"]
    assert "y is not defined" in (await judge("await game.evaluate('y')")).verdict.reasons[0]
    for body, said in {
        "1 / 0": r"ZeroDivisionError.*\.py:6",
        "game.advance(1)": "without await",
        "while True: pass": "had not returned",
        "time.sleep(60)": "had not returned",
        "while True: await game.advance(1)": "had not returned",
    }.items():
        with pytest.raises(GateBug, match=said):
            await judge(body)


async def test_a_buggy_gate_stops_the_batch_and_once_mended_nothing_is_bought_again(task, run, provider, project):
    provider.script = lambda request: Answer("", [write("index.html", "<script src=lib.js></script>"), CHECK, FINISH])
    project.write("p.md", "Build {{ x }} it.")
    project.write("kit/lib.js", "let x = 1;" + " " * 3_000_000)
    flags = {"variants": [], "n": 12, "concurrency": 2}
    result = await run(template=task(gate("1 / 0", "prompt='p.md', scaffold='kit'")), **flags)
    assert not result.new_records and "mend the gate" in result.heard and len(provider.requests) <= 4
    assert all(part in json.dumps(provider.requests[0].body) for part in ("Build {{ x }} it.", "lib.js"))
    mended = task(gate("assert await game.evaluate('x')", "prompt='p.md', scaffold='kit'"))
    assert (await run(template=mended, **flags | {"n": 4})).statuses == ["accept"] * 4 and len(provider.requests) == 4


def test_a_base_gives_its_prompt_and_its_gates_come_first(tmp_path):
    (tmp_path / "p.md").write_text("Ours.\n{{ base }}")
    own = Template("own", base="business-sim", prompt=tmp_path / "p.md")

    @own.gate
    async def is_pink(game):
        """It is pink."""

    template, shop = registry.of_declared(own), registry.get("business-sim")
    assert template.gates() == [*shop.gates(), "is_pink"] and template.design and template.setup.fps == 30
    assert template.task_prompt().startswith("Ours.\n") and "coinsBox" in template.task_prompt()
    assert template.classify(template.verdict("is_pink")).gate == "is_pink"


@pytest.mark.parametrize(
    ("template", "edit", "failed"),
    [
        ("snake", None, None),
        ("snake", (" && !same(turn, [-heading[0], -heading[1]])", ""), "steers"),
        ("any-game", None, None),
        ("any-game", ("'keydown'", "'keydwon'"), "responds"),
    ],
)
async def test_the_built_in_genres(pool, template, edit, failed):
    files = edited(SNAKE, ("index.html", *edit)) if edit else SNAKE
    verdict = (await Judge(pool, registry.get(template)).judge(files, 0)).verdict
    assert verdict.failed_gate == failed, verdict.reasons


@pytest.mark.parametrize(
    ("markup", "listener", "failed"),
    [
        ("", "addEventListener('keypress', score)", None),
        ("<textarea id=a style='color: white'></textarea>", "a.addEventListener('input', score)", None),
        (f"<div id=a style='{TARGET}'></div>", "a.addEventListener('click', score)", None),
        (f"<div id=a style='{TARGET}'></div>", "", "responds"),
        ("<p style='height: 3000px'>A page that Space would scroll</p>", "", "responds"),
        ("<button onclick='score()'>Start</button>", "", "responds"),
    ],
)
async def test_any_game_finds_what_a_game_listens_to_and_nothing_else(pool, markup, listener, failed):
    page = f"<h1 id=points>0</h1>{markup}<script>const score = () => points.innerText++; {listener}</script>"
    verdict = (await Judge(pool, registry.get("any-game")).judge({"index.html": page.encode()}, 0)).verdict
    assert verdict.failed_gate == failed, verdict.reasons


async def test_any_games_rate_says_what_it_means(run, project):
    await run(template="any-game", variants=[], dry_run=True)
    assert (
        "only that the game runs and responds" in json.loads(project.spike("report", "--json").out)["decision"]["why"]
    )
