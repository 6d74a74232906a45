"""--runner-command."""

import json
import signal

import psutil
import pytest

from tests.support import KEY, QUICK, survivors, wait_until

TASK = """from pytest_spike import Template
t = Template('t', scaffold='kit', briefs={'one': 'A $(touch pwned) game.'})
@t.gate
async def has(game):
    assert sorted(game.files) == ['index.html', 'lib.js', 'task.txt'] and b'$(touch' in game.files['task.txt']
"""


@pytest.fixture
def flags(project):
    project.write("task.py", TASK)
    project.write("kit/lib.js", "")
    return ["--template", "task:t", "--models", "mine", "--n", 1, "--runner-command"]


def test_what_it_leaves_is_the_game_and_it_is_run_once(project, flags):
    command = f"""echo once >> {project.folder}/calls; echo "$SPIKE_MODEL $SPIKE_API_KEY"
    cp $SPIKE_PROMPT_FILE task.txt
    echo hi > index.html; mkdir .git node_modules; touch .git/a node_modules/b; ln -s {project.folder}/task.py out
    test $SPIKE_MODEL = mine || echo '{{"cost": {{"cost_rmb": 2}}}}' > $SPIKE_RESULT_FILE"""
    for _ in range(2):
        done = project.pytest(*flags, command, "--models", "priced")
        assert done.returncode == 0, done.out
    costs = {record["model"]: record["cost_yuan"] for record in project.records()}
    assert costs == {"mine": None, "priced": 2} and (project.folder / "calls").read_text() == "once\nonce\n"
    transcript = next(project.batch().rglob("*mine*/transcript.txt")).read_text("utf-8")
    assert "mine [key]" in transcript and KEY not in transcript
    assert project.pytest(*flags, "exit 3").returncode == 4  # another command is another experiment
    done = project.pytest(*flags, "echo oh no; exit 3", "--out=results/other.jsonl")
    assert "exited with 3: oh no" in done.out and not project.records("other")


@pytest.mark.parametrize("ending", ["timeout", signal.SIGINT, signal.SIGKILL])
def test_its_children_end_with_it(project, flags, ending):
    project.configure(QUICK + "request_seconds = 2" if ending == "timeout" else QUICK)
    pid = project.folder / "pid"
    running = project.start(*flags, f"trap '' TERM; sleep 300 & echo $! > {pid}; wait")
    child = psutil.Process(int(wait_until(lambda: pid.exists() and pid.read_text())))
    if ending != "timeout":
        running.send_signal(ending)
    assert project.finish(running).returncode == {"timeout": 1, signal.SIGINT: 2}.get(ending, -9), running.out
    assert not survivors([child]) and not project.records()


GREETS = """from pytest_spike import Template
t = Template('t')
@t.gate
async def greets(game):
    assert b'Hello' in game.files['index.html'] and len(game.files) == 1
"""
GOOD, BAD = "echo Hello > index.html", "echo Bye > index.html"
LITTER = "mkdir .agent; touch .agent/a:b .agent.log"


def says(result):
    return f"echo '{json.dumps(result)}' > $SPIKE_RESULT_FILE"


ENDINGS = {
    "litter": (f"{GOOD}; {LITTER}", "accept"),
    "good-at-a-cap": (f"{GOOD}; exit 53", "accept"),
    "good-at-the-time-limit": (f"{GOOD}; sleep 60", "accept"),
    "bad": (BAD, "kill"),
    "bad-unexplained": (f"{BAD}; exit 1", "infra_fail"),
    "bad-and-capped": (f"{BAD}; {says({'ended': 'capped'})}; exit 1", "kill"),
    "rate-limited": (f"echo 429; {LITTER}", "infra_fail"),
    "only-talked": (says({"tokens": {"prompt": 9}}), "kill"),
    "gave-up": (says({"ended": "done"}), "kill"),
    "says-outage": (f"{GOOD}; {says({'ended': 'outage'})}", "infra_fail"),
    "dollars": (f"{GOOD}; {says({'cost': {'cost_usd': 2}})}", "accept"),
    "cache-left-out": (f"{GOOD}; {says({'tokens': {'prompt': 1, 'cached': 9}})}", "accept"),
}


async def test_an_agent_is_blamed_by_what_it_did_and_said(run, task, project):
    project.configure(f"{QUICK}request_seconds = 3\ninfra_ratio = 1")
    command = f"case $SPIKE_MODEL in {' '.join(f'{name}) {does};;' for name, (does, _) in ENDINGS.items())} esac"
    result = await run(template=task(GREETS), variants=[], models=list(ENDINGS), runner_command=command)
    assert dict(zip(ENDINGS, result.statuses, strict=True)) == {name: status for name, (_, status) in ENDINGS.items()}
    records = {record.model: record for record in result.new_records}
    assert (records["dollars"].cost_yuan, records["cache-left-out"].tokens_in) == (14.6, None)


async def test_calling_an_agent_again_until_its_game_passes_gives_no_go(run, task, project):
    command = f"if mkdir {project.folder}/$SPIKE_RUN_ID; then {BAD}; exit 1; fi; {GOOD}"
    for status in ("infra_fail", "accept"):
        result = await run(template=task(GREETS), variants=[], n=7, runner_command=command)
        assert result.statuses == [status] * 7 and not result.summary.field.leader
