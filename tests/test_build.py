"""A build step, and the sandbox that it runs in."""

import socket

import pytest

from pytest_spike import SpikeError
from pytest_spike.demo.endpoint import Answer
from pytest_spike.system import sandbox
from tests.support import CHECK, COUNTER, FINISH, KEY, LIGHT, write

COMPILER = """
if grep -q TYPO src.txt; then echo "src.txt:1: error: TYPO is not defined"; exit 2; fi
mkdir dist && cp src.txt dist/index.html
"""


async def sandboxed(command, place, seconds=20):
    (place / "game").mkdir(parents=True)
    return await sandbox.run(command, place, {}, seconds)


async def test_a_build_sees_no_file_key_or_listener_of_the_users(tmp_path, monkeypatch):
    secret = tmp_path / "secret.txt"
    secret.write_text("private words")
    monkeypatch.setenv("MY_API_KEY", KEY)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        call = f"bash -c 'echo hello > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}'"
        command = f"cat {secret}; echo spoilt > {secret}; env; cat /proc/*/environ; {call}; echo made > own.txt"
        ending = await sandboxed(command, tmp_path / "build")
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert "private words" not in ending.output and KEY not in ending.output and "refused" in ending.output
    assert secret.read_text() == "private words" and (tmp_path / "build" / "game" / "own.txt").read_text() == "made\n"


@pytest.mark.parametrize(
    ("command", "limit"),
    [
        ("sleep 60", "limits.build_seconds"),
        ("while :; do :; done", "limits.build_seconds"),
        ("yes", "printed output"),
        ("head -c 30M /dev/zero > big; sleep 60", "MB of files"),
        ("head -c 300M /dev/zero | tail -c 299M | sleep 60", "MB of memory"),
    ],
)
async def test_a_build_is_stopped_at_each_limit(tmp_path, monkeypatch, command, limit):
    if "output" not in limit:
        monkeypatch.setattr(sandbox, "MEGABYTES_OF_DISK", 20)
    monkeypatch.setattr(sandbox, "MEGABYTES_OF_MEMORY", 100)
    assert limit in (await sandboxed(command, tmp_path, 1 if "seconds" in limit else 20)).limit


@pytest.fixture
def built(task, project):
    def built(command="sh build.sh", source="<p>"):
        project.write("kit/build.sh", COMPILER)
        project.write("kit/src.txt", source)
        return task(LIGHT.replace('"light"', f'"light", scaffold="kit", build="{command}", site="dist"'))

    return built


async def test_a_compile_error_is_told_to_the_model_and_source_and_site_are_stored(run, built, provider, project):
    def script(request):
        is_mended = request.turn and request.run_id.endswith("0")
        return Answer("", [write("src.txt", COUNTER if is_mended else "TYPO"), FINISH if request.turn else CHECK])

    provider.script = script
    passed, failed = sorted((await run(template=built(), n=2)).new_records, key=lambda record: record.run_id)
    assert passed.pass_gate and failed.fail_stage == "build" and "TYPO is not defined" in failed.reason
    assert all("TYPO is not defined" in each.said[-1] for each in provider.requests if each.turn == 1)
    cell = project.batch() / "cells" / passed.run_id
    assert (cell / "game" / "src.txt").read_text() == (cell / "site" / "index.html").read_text() == COUNTER


@pytest.mark.parametrize(
    ("command", "source", "program", "cause"),
    [
        ("no-such-compiler", "<p>", "bwrap", "lacks a tool"),
        ("sh build.sh", "TYPO", "bwrap", "does not build"),
        ("sh build.sh", "<p>", "no-such-sandbox", "Install bubblewrap"),
    ],
)
async def test_what_no_game_could_pass_costs_nothing(
    run, built, provider, monkeypatch, command, source, program, cause
):
    monkeypatch.setattr(sandbox, "PROGRAM", program)
    with pytest.raises(SpikeError, match=cause):
        await run(template=built(command, source))
    assert provider.requests == []
