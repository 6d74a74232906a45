"""Other tests and other plugins in the same pytest run."""

import pytest

from tests.support import LIGHT, builds_a_counter
from tests.test_plugin import junit, modes

ONE = ["--models", "v4-flash", "--variants", "bread", "--n", 1]
PATCHES = """
import asyncio, datetime, json, socket, time
import httpx

def refuse(*args, **kwargs):
    raise RuntimeError("patched")

httpx.AsyncClient.send = refuse
asyncio.start_server = asyncio.create_subprocess_exec = refuse
socket.socket.connect = refuse
"""


@modes
def test_no_patch_in_a_pytest_process_reaches_the_model_the_clock_or_the_browser(project, provider, workers):
    provider.script, provider.latency = builds_a_counter, 1
    project.write("conftest.py", PATCHES)
    frozen = (
        "import time\ndef test_it(monkeypatch):\n    monkeypatch.setattr(time, 'time', lambda: 0)\n    time.sleep(2)"
    )
    project.write("spike_tests/test_a_frozen_clock.py", frozen)
    done = project.pytest(*ONE, *project.template(LIGHT), *workers)
    assert done.returncode == 0 and len(provider.requests) == 1, done.out
    assert project.records()[0]["timestamp"] > 1e9


@pytest.mark.parametrize(
    "conftest",
    [
        "@pytest.hookimpl(wrapper=True)\ndef pytest_runtestloop(session):\n    yield\n    session.testsfailed += 1",
        "@pytest.hookimpl(tryfirst=True)\ndef pytest_sessionfinish(session):\n    session.exitstatus = 1",
        "@pytest.fixture(autouse=True)\ndef leak():\n    yield\n    assert False",
    ],
    ids=["counts a failure", "sets the code", "fails a kill's teardown"],
)
def test_a_pass_rate_forgives_no_other_plugins_failure(project, conftest):
    project.write("conftest.py", f"import pytest\n{conftest}")
    assert project.pytest(*ONE, "--min-pass-rate", 0).returncode == 1 and len(project.records()) == 1


@modes
def test_a_timeout_leaves_out_the_wait_and_reruns_report_a_cost_once(project, provider, workers):
    provider.latency = 0.7
    flags = ["-p", "timeout", "-p", "rerunfailures", "--timeout=2", "--reruns=2", "--junitxml=junit.xml"]
    done = project.pytest(*ONE, "--min-pass-rate", 0, *flags, *workers)
    assert done.returncode == 0 and "2 rerun" in done.out and len(provider.requests) == 4, done.out
    assert (project.folder / "junit.xml").read_text().count('name="cost_yuan"') == 1
    [last] = junit(project).values()
    assert last.result and "cost_yuan" in last.tostring().decode()


@modes
def test_testpaths_that_leave_out_the_cells_do_not_pass_silently(project, workers):
    project.write("pyproject.toml", '[tool.pytest.ini_options]\ntestpaths = ["tests"]')
    project.write("tests/test_own.py", "def test_it(): pass")
    done = project.pytest(*ONE, *workers)
    assert done.returncode == 4 and "pytest spike_tests --models" in done.out
