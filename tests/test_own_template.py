"""A user's template, from `spike new` to a batch."""

import json
import re

import pytest

from pytest_spike import SpikeError, Template
from pytest_spike.core.actions import Play
from pytest_spike.core.config import Limits
from pytest_spike.core.errors import GateBug
from pytest_spike.demo.endpoint import Answer
from pytest_spike.gates.wording import task_prompt
from pytest_spike.genres import catalog
from pytest_spike.judging.judge import Judge
from tests.support import CHECK, FINISH, ROOT, faults, write

SNAKE = {"index.html": (ROOT / "pytest_spike/genres/snake/demo/index.html").read_bytes()}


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
        catalog.load(task(text))


async def judged(task, pool, body):
    template = catalog.load(task(gate(body)))
    return await Judge(pool, template, Limits(gate_seconds=2)).judge({"index.html": b"<script>let x = 2</script>"}, 0)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("assert await game.evaluate('x') == 3", "moves: assert 2 == 3"),
        ("assert 1 == 2, 'no'", "moves: no"),
        ("await game.evaluate('y')", "y is not defined"),
    ],
)
async def test_a_failed_assert_is_the_games(task, pool, body, reason):
    assert reason in (await judged(task, pool, body)).verdict.reasons[0]


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("1 / 0", r"ZeroDivisionError.*\.py:6"),
        ("game.advance(1)", "without await"),
        ("while True: await game.advance(1)", "had not returned"),
        ("import re; re.match('(a+)+$', 'a' * 99 + 'b')", r"had not returned.*moves.*\.py:6"),
    ],
)
async def test_any_other_ending_is_the_gates_and_harms_no_later_game(task, pool, body, said):
    with pytest.raises(GateBug, match=said):
        await judged(task, pool, body)
    assert (await judged(task, pool, "assert await game.evaluate('x') == 2")).verdict.passed


async def test_a_failure_keeps_the_play_that_led_to_it_as_data(task, pool):
    body = "await game.press('a', seconds=0.5); await game.click(5, 6); assert False"
    judgement = await judged(task, pool, body)
    assert Play.model_validate_json(judgement.play.model_dump_json()) == judgement.play

    replay = f"from pytest_spike.core.actions import Play; await game.replay(Play(**{judgement.play.model_dump()}))"
    counting = "<script>const seen = []; onkeydown = onkeyup = onclick = e => seen.push([e.type, e.timeStamp])</script>"
    reasons = []
    for steps in (body.removesuffix("; assert False"), replay):
        template = catalog.load(task(gate(f"{steps}; assert False, str(await game.evaluate('seen'))")))
        reasons += (await Judge(pool, template).judge({"index.html": counting.encode()}, 0)).verdict.reasons
    assert reasons[0] == reasons[1] and "keyup" in reasons[0] and "click" in reasons[0]


@pytest.mark.parametrize(
    ("use", "module", "before", "after"),
    [
        (
            "from patterns import LIMIT",
            "patterns.py",
            "import re\nLIMIT = re.compile('a')",
            "import re\nLIMIT = re.compile('b')",
        ),
        ("from .consts import LIMIT", "kit/consts.py", "LIMIT = 1", "LIMIT = 2"),
        ("LIMIT = open(__file__[:-7] + 'rules.json').read(); 'rules.json'.lower()", "kit/rules.json", "1", "2"),
    ],
)
def test_an_edit_to_anything_that_a_gate_loads_is_a_new_judge_version(project, use, module, before, after):
    project.write("kit/__init__.py", "")
    project.write("kit/task.py", f"from pytest_spike import Template\n{use}\n" + gate("assert LIMIT"))
    project.write(module, before)
    batch = ["--template", "kit.task:t", "--dry-run", "--n", 1]
    assert project.pytest(*batch).returncode == 0
    project.write(module, after)
    assert "an edit to the gates" in project.pytest(*batch).out


def test_a_template_inherits_its_bases_limits_and_caveat_and_tells_the_model_them():
    template = catalog.completed(Template("own", base="any-game"))
    assert "runs and responds" in template.facts().caveat
    assert "2,000 files and 50 MB" in task_prompt(template)


@pytest.mark.parametrize(("arguments", "locale"), [("", "en-US"), ("locale='de-DE'", "de-DE")])
async def test_a_game_is_played_in_its_templates_locale_and_its_own_encoding(task, pool, arguments, locale):
    body = f"assert await game.evaluate('navigator.language + p.innerText') == '{locale}得分'"
    page = "<meta charset=gbk><p id=p>得分</p>".encode("gbk")
    verdict = (await Judge(pool, catalog.load(task(gate(body, arguments)))).judge({"index.html": page}, 0)).verdict
    assert verdict.passed, verdict.reasons


async def test_a_buggy_gate_stops_the_batch_and_once_mended_nothing_is_bought_again(task, run, provider, project):
    provider.script = lambda request: Answer("", [write("index.html", "<script src=lib.js></script>"), CHECK, FINISH])
    project.write("p.md", "Build {{ x }} it.")
    project.write("kit/lib.js", "let x = 1;" + " " * 3_000_000)
    flags = {"variants": [], "n": 12, "concurrency": 2}
    result = await run(template=task(gate("1 / 0", "prompt='p.md', scaffold='kit'")), **flags)
    assert not result.new_records and "fix the gate" in result.heard and len(provider.requests) <= 4
    assert all(part in json.dumps(provider.requests[0].body) for part in ("Build {{ x }} it.", "lib.js"))
    mended = task(gate("assert await game.evaluate('x')", "prompt='p.md', scaffold='kit'"))
    assert (await run(template=mended, **flags | {"n": 4})).statuses == ["accept"] * 4 and len(provider.requests) == 4


def test_a_base_gives_its_prompt_and_its_gates_come_first(tmp_path):
    (tmp_path / "p.md").write_text("Ours.\n{{ base }}")
    own = Template("own", base="business-sim", prompt=tmp_path / "p.md")

    @own.gate
    async def is_pink(game):
        """It is pink."""

    template, shop = catalog.completed(own), catalog.load("business-sim")
    assert [*template.checks] == [*shop.checks, "is_pink"] and template.design and template.setup.fps == 30
    assert task_prompt(template).startswith("Ours.\n") and "coinsBox" in task_prompt(template)


async def test_the_sample_snake_passes(pool):
    verdict = (await Judge(pool, catalog.load("snake")).judge(SNAKE, 0)).verdict
    assert verdict.passed, verdict.reasons


SNAKE_FAULTS = {
    "starts": "module-glide/step-too-fast",
    "steers": "retro-lcd/up-down-swapped",
    "eats_and_keeps_time": "dom-grid/ten-points-per-food",
    "ends_at_walls": "retro-lcd/moves-on-after-game-over",
    "ends_on_itself": "retro-lcd/score-kept-on-restart",
    "draws": "retro-lcd/head-not-drawn",
    "shows_the_score": "module-glide/score-text-shows-length",
}


@pytest.mark.parametrize("gate", [gate.name for gate in catalog.load("snake").gates])
async def test_each_of_snakes_gates_has_a_fault_that_fails_it(pool, gate):
    name, fault = SNAKE_FAULTS[gate].split("/")
    files = faults(name, ROOT / "benchmarks" / "snake_games")[fault][1]
    assert (await Judge(pool, catalog.load("snake")).judge(files, 0)).verdict.gate == gate
