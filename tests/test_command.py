"""--runner-command."""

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
