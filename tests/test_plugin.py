"""The plugin, in real pytest processes."""

import json
import os
import pty
import re
import select
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import execnet.script.socketserver
import junitparser
import psutil
import pytest

from tests.support import (
    KEY,
    LIGHT,
    QUICK,
    ROOT,
    Project,
    builds_a_counter,
    competent,
    hopeless,
    reply_with,
    survivors,
    wait_until,
)

modes = pytest.mark.parametrize("workers", [[], ["-n", "2"]], ids=["alone", "xdist"])
RUNNER = """
import asyncio, pathlib
async def run_one(*, game_id, brief, model, cfg):
    i = int(game_id.rpartition("-")[2])
    with open("calls.txt", "a", encoding="utf-8") as calls:
        calls.write(game_id + "\\n")
    await asyncio.sleep(0.6 if model == "slow" else 0.05)
    print("runner says", game_id)
    if model == "down":
        raise RuntimeError("no route \\x1b[31m")
    passed = model != "bad" and (model != "half" or i % 2 == 0)
    reasons = ["B_errors: bell \\x07 nul \\x00 <b>面包</b> ]]>"] * (not passed)
    verdict = {"decision": "accept", "reasons": reasons, "layerResults": {"L1": {"passed": passed}}}
    return {"last_verdict": verdict, "wall_s": 12.5, "cost": {"cost_rmb": 0.25},
            "tokens": {"prompt": 10, "completion": 2}}
"""
MINE = ["--runner", "mine:run_one", "--variants", "bread"]


@pytest.fixture
def mine(project):
    project.write("mine.py", RUNNER)
    project.write("calls.txt", "")
    project.calls = lambda: (project.folder / "calls.txt").read_text("utf-8").split()
    return project


def junit(project):
    return {
        case.name: case for suite in junitparser.JUnitXml.fromfile(str(project.folder / "junit.xml")) for case in suite
    }


def outcomes(project):
    return {name: [type(result).__name__ for result in case.result] for name, case in junit(project).items()}


@pytest.mark.parametrize(("workers", "api", "genre"), [(["-n", "2"], "chat", "shop"), ([], "messages", "light")])
def test_the_main_job_matches_the_bill_and_a_rerun_is_free(project, provider, workers, api, genre):
    good, template = (competent, []) if genre == "shop" else (builds_a_counter, project.template(LIGHT))
    provider.script = lambda request: (good if request.run_id.endswith("0") else hopeless)(request)
    project.configure(f'{QUICK}[models.M3]\napi = "{api}"')
    flags = ["spike_tests", "--models", "MiniMax-M3", "--variants", "bread", "--n", 2, *workers, "--junitxml=junit.xml"]
    flags += template
    done = project.pytest(*flags)
    expected = {"test_game[feie-MiniMax-M3-面包-0]": [], "test_game[feie-MiniMax-M3-面包-1]": ["Failure"]}
    assert (done.returncode, outcomes(project)) == (1, expected), done.out
    assert "To play it, open" in done.out and "Decision: inconclusive" in done.out and KEY not in done.out
    for record in project.records():
        charges = [charge[1:] for charge in provider.bill if charge.request.run_id == record["run_id"]]
        assert [record[f"tokens_{kind}"] for kind in ("in", "cached", "out")] == [*map(sum, zip(*charges, strict=True))]
        assert record["cost_yuan"] == pytest.approx(provider.yuan((2.1, 0.42, 8.4), record["run_id"]))
    assert {request.api for request in provider.requests} == {api}
    if genre == "shop":
        kept = {path.name for path in project.batch().glob("cells/*-0/**/*")}
        assert kept >= {"design.json", "game.js", "play.html", "verdict.json", "start.png", "middle.png", "won.png"}

    requests = len(provider.requests)
    project.env["SPIKE_CHROMIUM"] = "/no/browser/may/start"
    assert (project.pytest(*flags).returncode, outcomes(project), len(provider.requests)) == (1, expected, requests)


def test_a_dry_run_of_the_checkout_has_90_cells_and_is_repeatable(project):
    passes = []
    for name in ("a", "b"):
        command = [
            sys.executable,
            "-m",
            "pytest",
            "--dry-run",
            f"--out={project.folder / name}.jsonl",
            "-p",
            "no:cacheprovider",
        ]
        done = subprocess.run(command, cwd=ROOT, env=project.env, capture_output=True, text=True)
        assert (
            done.returncode == 0 and "collected 90 items" in done.stdout and "forecast for the real run" in done.stdout
        )
        passes.append(
            {
                r["run_id"]: r["pass_gate"]
                for r in map(json.loads, (project.folder / f"{name}.jsonl").read_bytes().splitlines())
            }
        )
    assert passes[0] == passes[1] and set(passes[0].values()) == {True, False} and "xfailed" in done.stdout


def test_without_models_nothing_is_spent_or_written(project, provider):
    done = project.pytest("-rs")
    assert (done.returncode, provider.requests, (project.folder / "results").exists()) == (0, [], False)
    assert "give --models" in done.out


@pytest.mark.parametrize(
    ("flags", "config", "told"),
    [
        (["--models", "deepseek-v4-flsh"], "", "did you mean deepseek-v4-flash?"),
        (["--models", "M3", "--variants", "bred"], "", "did you mean bread?"),
        (["--models", "M3", "--template", "business"], "", "did you mean business-sim?"),
        (["--models", "M3", "--n", "0"], "", "--n should be greater than or equal to 1, not 0"),
        (["--models", "M3", "--budget", "nan"], "", "--budget should be a finite number"),
        (["--models", "M3", "--n", "99999"], "", "limits.max_cells"),
        (["--models", "M3", "--min-pass-rate", "50"], "", "from 0 to 1"),
        (["--models", "M3", "demo"], "", "cannot share a batch"),
        (["--models", "M3", "--publish"], "", "needs both"),
        (["--models", "M3", "--reviewer", "Opus", "--auditor", "opus"], "", "a different model"),
        (["--models", "M3", "spike_tests"], "", "Put it first"),
        (["--models", "M3", "--spike-config", "none.toml"], "", "Cannot read the config"),
        (["--models", "M3", "--out=spike_tests"], "", "is a folder"),
        (["--models", "M3"], '[models.M3]\nbase_url = "http://[::1"', "not an http or https URL"),
        (["--models", "M3"], "[limits]\nbatch_minute = 3", "did you mean batch_minutes?"),
        (["--models", "M3"], '[limits]\nbrowsers = "two"', "limits.browsers"),
        (["--models", "mine"], '[models.mine]\nbase_url = "http://127.0.0.1:1"\nkey_env = "NOT_SET"', "set NOT_SET"),
    ],
)
def test_bad_input_is_refused_in_a_line_or_two(project, provider, flags, config, told):
    project.configure(config)
    done = project.pytest(*flags)
    assert (done.returncode, provider.requests) == (4, [])
    assert (
        told in done.out
        and "Traceback" not in done.out
        and len(done.out[done.out.index("ERROR") :].strip().splitlines()) <= 2
    )


@modes
def test_no_browser_is_refused_before_any_request(project, provider, workers):
    project.env["SPIKE_CHROMIUM"] = "/bin/false"
    done = project.pytest("--models", "M3", *workers)
    assert (done.returncode, provider.requests) == (4, []) and "No browser" in done.out and "Traceback" not in done.out


@modes
def test_junit_has_each_outcome_with_its_properties_and_survives_control_characters(mine, workers):
    done = mine.pytest("--models", "good,bad", "down", "--n", 1, *MINE, *workers, "--junitxml=junit.xml")
    assert done.returncode == 1 and "\x07" not in done.out and "\x1b" not in done.out
    good, bad, down = (junit(mine)[f"test_game[feie-{model}-面包-0]"] for model in ("good", "bad", "down"))
    assert (good.result, type(bad.result[0]), type(down.result[0])) == ([], junitparser.Failure, junitparser.Error)
    assert "<b>面包</b>" in bad.result[0].message and "evidence: results/runs" in bad.result[0].text
    properties = {entry.name: entry.value for entry in bad.child(junitparser.Properties)}
    assert properties.items() >= {"cost_yuan": "0.25", "tokens_in": "10", "fail_stage": ""}.items()
    assert properties["evidence"].endswith("feie-bad-面包-0") and good.time >= 12.5
    assert "runner says" not in done.out
    assert "runner says" in (mine.batch() / "cells" / "feie-good-面包-0" / "transcript.txt").read_text("utf-8")


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        (["--models", "good"], 0),
        (["--models", "half"], 1),
        (["--models", "half", "--min-pass-rate", "0.5"], 0),
        (["--models", "half", "good", "--min-pass-rate", "0.51"], 1),
        (["--models", "down", "--min-pass-rate", "0"], 1),
        (["--models", "good", "--budget", "0.25", "--concurrency", "1", "--min-pass-rate", "0"], 10),
        (["--models", "good", "-k", "nothing"], 5),
    ],
)
def test_exit_codes(mine, flags, code):
    assert mine.pytest(*flags, "--n", 2, *MINE).returncode == code


def test_a_pass_rate_is_not_met_by_running_no_cell(mine):
    mine.write("spike_tests/test_games.py", "def test_plain(): pass")
    done = mine.pytest("--models", "good", *MINE, "--min-pass-rate", 0)
    assert done.returncode == 1 and "no cell ran" in done.out


@modes
def test_further_tests_share_the_cell_and_others_run_beside_it(mine, workers):
    mine.write(
        "spike_tests/test_more.py",
        "import asyncio, pytest\n"
        "def test_cheap(spike_run): assert spike_run.cost_yuan < 1\n"
        "def test_plain(): assert False\n"
        "@pytest.mark.asyncio\nasync def test_async(spike_run): await asyncio.sleep(0)\n",
    )
    done = mine.pytest("--models", "good", "--n", 2, *MINE, *workers, "--min-pass-rate", 0)
    assert (done.returncode, len(mine.calls())) == (1, 2) and "1 failed, 6 passed" in done.out


def test_tests_are_reported_as_their_cells_end(mine):
    out = mine.pytest("--models", "slow", "good", "--n", 1, *MINE, "-v").out
    assert out.index("good-面包-0] PASSED") < out.index("slow-面包-0] PASSED")


@modes
@pytest.mark.parametrize(
    ("flags", "test", "calls"),
    [
        (["-k", "not 面包"], "", ["feie-good-咖啡-0"]),
        (["-k", "bread"], "", ["feie-good-面包-0"]),
        (["--collect-only"], "", []),
        (["--setup-plan"], "", []),
        ([], "@pytest.mark.skip", []),
        ([], "@pytest.mark.skipif('sys.version_info > (3,)', reason='')", []),
    ],
)
def test_only_cells_that_will_be_asked_for_cost_money(mine, workers, flags, test, calls):
    mine.write("spike_tests/test_games.py", f"import pytest\n{test}\ndef test_game(spike_run): pass")
    done = mine.pytest("--models", "good", "--n", 1, *MINE, "coffee", *flags, *workers)
    assert (done.returncode, mine.calls()) == (0, calls), done.out


def test_last_failed_only_narrows_the_plan(mine):
    flags = ["--models", "half", "--n", 2, *MINE]
    mine.pytest(*flags)
    done = mine.pytest(*flags, "--lf")
    assert (done.returncode, len(mine.calls())) == (1, 2) and "1 failed" in done.out and "passed in" not in done.out


@modes
def test_dash_x_stops_the_engine_itself(mine, workers):
    done = mine.pytest("--models", "bad", "--n", 20, *MINE, "--concurrency", 1, "-x", *workers)
    assert (done.returncode, len(mine.calls())) == (1, 1), done.out


def test_n_is_clamped_to_the_pool_and_the_message_mentions_repeats(project):
    done = project.pytest("--dry-run", "-n", 6)
    assert done.returncode == 0 and "2 workers" in done.out and "use --n" in done.out


def test_out_elsewhere_works_or_is_refused_with_the_cure(project, tmp_path_factory):
    out = tmp_path_factory.mktemp("elsewhere") / "x.jsonl"
    assert project.pytest("--dry-run", "--out", out).returncode == 0
    again = project.pytest("--dry-run", "--out", out)
    assert again.returncode == 4 and f"--out={out}" in again.out
    for flags in ([f"--out={out}"], ["spike_tests", "--out", out]):
        assert "90 already measured" in project.pytest(*flags, "--dry-run").out


FOREIGN = (
    "def pytest_addoption(parser):\n    parser.addoption('--dry-run', "
    "action='store_true')\n    parser.addoption('--template')\n"
)


def test_someone_elses_dry_run_still_spends_nothing(project, provider):
    project.write("spike_tests/conftest.py", FOREIGN)
    done = project.pytest("--models", "M3", "--dry-run", "--template", "theirs")
    assert (done.returncode, provider.requests) == (0, []) and "synthetic" in done.out


@pytest.mark.parametrize(
    ("conftest", "flags"), [("conftest.py", ["--dry-run", "--template", "x"]), ("deep/er/conftest.py", [])]
)
def test_in_a_project_that_does_not_use_it_the_plugin_loads_and_writes_nothing(tmp_path, conftest, flags):
    project = Project(tmp_path)
    (tmp_path / "spike_tests" / "test_games.py").unlink()
    (tmp_path / "pyproject.toml").unlink()
    project.write(conftest, FOREIGN)
    check = (
        "import sys\ndef test_light():\n    assert not {'pydantic', 'httpx', 'playwright', 'rich'} & sys.modules.keys()"
    )
    project.write("deep/er/test_light.py", check)
    assert project.pytest(*flags).returncode == 0
    assert {path.name for path in tmp_path.iterdir()} <= {
        "conftest.py",
        "deep",
        "spike_tests",
        ".pytest_cache",
        "__pycache__",
        ".hypothesis",
    }


def test_listing_the_plugin_again_does_not_register_it_twice(project):
    project.write("conftest.py", (ROOT / "conftest.py").read_text())
    assert project.pytest("--spike-dry-run").returncode == 0


def test_an_ascii_locale(project):
    project.env |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = project.pytest("--models", "v4-flash", "--variants", "面包", "--n", 1)
    assert done.returncode == 1 and (project.batch() / "cells" / "feie-deepseek-v4-flash-面包-0").is_dir(), done.out
    assert len(project.records()) == 1


def under_way(project, provider, *flags):
    process = project.start("--models", "v4-flash", "--variants", "bread", "--junitxml=junit.xml", *flags)
    wait_until(lambda: provider.requests)
    return process, psutil.Process(process.pid).children(recursive=True)


@pytest.fixture
def hang_ups_heard():
    """A suite run under nohup would pass its ignored SIGHUP on to the pytest that it starts."""
    before = signal.signal(signal.SIGHUP, signal.SIG_DFL)
    yield
    signal.signal(signal.SIGHUP, before)


@modes
@pytest.mark.usefixtures("hang_ups_heard")
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=["ctrl-c", "sigterm", "hang-up"])
def test_a_signal_lets_replies_land_and_leaves_nothing_behind(project, provider, workers, how):
    provider.latency = 1.5
    process, family = under_way(project, provider, "--n", 30, *workers)
    (os.kill if how == signal.SIGTERM else os.killpg)(process.pid, how)  # a terminal signals the whole group
    done = project.finish(process)
    assert done.returncode == 2 and "Traceback" not in done.out, done.out
    assert list(outcomes(project).values()) == [["Skipped"]] * 30
    assert len(project.ledger("reply")) == len(provider.bill) <= 3
    assert survivors(family) == [] and (project.batch() / "report.html").exists()


def test_a_second_ctrl_c_does_not_wait(project, provider):
    provider.latency = 600
    process, family = under_way(project, provider, "--n", 1)
    status = json.loads(project.spike("status", "--json").out)
    assert (status["state"], status["stages"]) == ("alive", {"design": 1})
    assert status["look_again_seconds"] == pytest.approx(1.1 * status["seconds_left"])
    os.killpg(process.pid, signal.SIGINT)
    assert "stopped: interrupted" in wait_until(lambda: "stopped" in (out := project.spike("status").out) and out)
    os.killpg(process.pid, signal.SIGINT)
    done = project.finish(process)
    assert done.returncode == 2 and "usage never arrived" in done.out and survivors(family) == []


def test_a_second_ctrl_c_leaves_a_runner_that_blocks(project):
    project.write(
        "mine.py", "import time\nasync def run_one(**_):\n    open('begun', 'w').close()\n    time.sleep(600)"
    )
    process = project.start("--models", "m", *MINE)
    wait_until((project.folder / "begun").exists)
    for _ in range(2):
        process.send_signal(signal.SIGINT)
        time.sleep(0.5)
    assert project.finish(process, 90).returncode == 2


def test_status_tells_a_dead_run_from_a_finished_one(project, provider):
    provider.latency = 600
    process, _ = under_way(project, provider, "--n", 1)
    process.kill()
    project.finish(process)
    assert "dead" in project.spike("status").out and "to go on: pytest --models" in project.spike("status").out
    project.pytest("--dry-run")
    assert (
        json.loads(project.spike("status", "--json").out).items()
        >= {"state": "done", "done": 90, "source": "synthetic"}.items()
    )


def test_a_model_with_no_price_is_never_shown_as_free(project, provider):
    project.configure(f'{QUICK}[models.mine]\nbase_url = "{provider.url}"')
    assert "Spent an unknown sum" in project.pytest("--models", "mine", "--variants", "bread", "--n", 1).out
    assert "cost unknown" in project.spike("status").out


SLOW_TO_FAIL = f"""{LIGHT}
@t.gate
async def takes_its_time(game):
    import asyncio, pathlib
    pathlib.Path("playing").touch()
    await asyncio.sleep(1)
    assert False
"""


@pytest.mark.parametrize("restarts", [4, 0])
def test_a_killed_worker_fails_no_cell(project, provider, restarts):
    provider.script = builds_a_counter
    flags = ["--n", 4, "-n", 2, "--max-iters", 1, "--min-pass-rate", 0, f"--max-worker-restart={restarts}"]
    process, family = under_way(project, provider, *project.template(SLOW_TO_FAIL), *flags)
    wait_until((project.folder / "playing").exists)
    next(child for child in psutil.Process(process.pid).children() if "-c" in child.cmdline()).kill()
    done = project.finish(process)
    assert [record["fail_gate"] for record in project.records()] == ["takes_its_time"] * 4, done.out
    if restarts:
        assert (done.returncode, list(outcomes(project).values())) == (0, [["Failure"]] * 4), done.out
    else:
        assert done.returncode == 1 and "lost with their worker" in done.out
    assert survivors(family) == []


def test_browsers_on_another_host_get_no_key_and_no_ledger(project, provider, tmp_path_factory):
    provider.script = builds_a_counter
    remote = Project(tmp_path_factory.mktemp("remote"))
    remote.template(LIGHT)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    command = [sys.executable, "-u", execnet.script.socketserver.__file__, address]
    server = subprocess.Popen(
        command, cwd=remote.folder, env=remote.env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    try:
        server.stdout.readline()
        wait_until(lambda: psutil.Process(server.pid).net_connections())
        remote.write(
            "conftest.py",
            "import os\ndef pytest_configure(config):\n    open('seen', "
            "'w').write(repr([config.workerinput, os.environ]))",
        )
        project.env["SPIKE_CHROMIUM"] = "/no/browser/here"
        done = project.pytest(
            *project.template(LIGHT),
            "--models",
            "M3",
            "--variants",
            "bread",
            "--n",
            1,
            "--dist",
            "load",
            "--tx",
            f"socket={address}//chdir={remote.folder}",
        )
    finally:
        server.kill()
        server.communicate()
    assert done.returncode == 0 and project.records()[0]["pass_gate"], done.out
    assert KEY not in (remote.folder / "seen").read_text() and not (remote.folder / "results").exists()


def test_progress_is_a_live_line_on_a_terminal(project, provider):
    provider.latency = 0.4
    master, slave = pty.openpty()
    command = [Path(sys.executable).with_name("pytest"), "--models", "v4-flash", "--variants", "bread", "--n", "2"]
    with subprocess.Popen(command, cwd=project.folder, env=project.env, stdout=slave, stderr=slave) as process:
        seen = b""
        while process.poll() is None:
            seen += os.read(master, 65536) if select.select([master], [], [], 0.1)[0] else b""
    os.close(master)
    os.close(slave)
    assert re.search(rb"\nspike: 0/2 done \| [^\n]* left *\x1b\[1G\x1b\[1A", seen)


def test_progress_is_plain_lines_in_a_log(project, provider):
    project.write("conftest.py", "import pytest_spike.plugin.status_line as live\nlive.LOG_SECONDS = 0.3")
    provider.mischief = lambda handler, request: (
        len(provider.requests) == 1 and reply_with(handler, 429, {}, **{"retry-after": "2"})
    )
    out = project.pytest("--models", "v4-flash", "--variants", "bread", "--n", 1).out
    assert "\nspike: 0/1 done | design 1" in out and "\x1b" not in out


def test_a_path_that_a_remote_worker_cannot_get_is_refused(project):
    done = project.pytest("spike_tests", "--dry-run", "--dist", "load", "--tx", "popen//chdir=elsewhere")
    assert done.returncode == 4 and "name it in testpaths" in done.out
