"""Each speed ratio, from whole processes run side by side. All models here are scripted or synthetic."""

import argparse
import compileall
import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import time
from datetime import datetime
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.runners import WAIT_SECONDS
from tests.support import GAME_NAMES, GAMES, Project, Provider

HERE, BIN = Path(__file__).parent, Path(sys.executable).parent


class Cost(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float


def once(project, *command, fresh=True):
    if fresh:
        shutil.rmtree(project.folder / "results", ignore_errors=True)
    started = time.perf_counter()
    process = subprocess.Popen([*map(str, command)], cwd=project.folder, env=project.env, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, command
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def medians(*measures, times=5):
    """The measures take turns, so that a slow minute on the machine falls on all of them."""
    rounds = [[measure() for measure in measures] for _ in range(times)]
    return [Cost(*map(median, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True)]


def tell(measure, value, target=None, detail=""):
    met = "" if target is None else f" (at most {target:g}: {'met' if value <= target else 'MISSED'})"
    print(f"{measure}: {value:.2f}{met}; {detail}", flush=True)


def overhead(project):
    project.write(
        "empty/test_empty.py", "import pytest\n@pytest.mark.parametrize('i', range(900))\ndef test_it(i): pass"
    )
    pytest = [BIN / "pytest", "-q"]
    empty, dry, resume = medians(
        lambda: once(project, *pytest, "empty"),
        lambda: once(project, *pytest, "--dry-run", "--n", 60),
        lambda: once(project, *pytest, "--dry-run", "--n", 60, fresh=False),
        times=7,
    )
    [large] = medians(lambda: once(project, *pytest, "--dry-run", "--n", 600), times=3)
    tell(
        "900 dry cells / 900 empty items",
        dry.seconds / empty.seconds,
        2,
        f"{dry.seconds:.2f} s / {empty.seconds:.2f} s",
    )
    tell("resume of 900 cells / 900 empty items", resume.seconds / empty.seconds, 2, f"{resume.seconds:.2f} s")
    tell("9,000 dry cells / 900", large.seconds / dry.seconds, 12, f"{large.seconds:.2f} s")
    tell("9,000 dry cells, MB", large.megabytes, 250, "peak resident memory")


def idle(project):
    project.write("other/test_one.py", "def test_it(): pass")
    command = [BIN / "pytest", "-q", "other"]
    on, off = medians(
        lambda: once(project, *command), lambda: once(project, *command, "-p", "no:pytest_spike.plugin"), times=21
    )
    tell(
        "ms added to a project that does not use it",
        1000 * (on.seconds - off.seconds),
        30,
        f"of {1000 * off.seconds:.0f} ms",
    )


def cpu_per_cell(project):
    ours = [BIN / "pytest", "-q", "--runner", "runners:one_request", "--models", "m", "--n"]
    with Provider() as endpoint:
        project.env["BENCH_PORT"] = str(endpoint.server_address[1])
        few, many = medians(lambda: once(project, *ours, 20), lambda: once(project, *ours, 120), times=3)
        each = (many.cpu - few.cpu) / 500
        if not importlib.util.find_spec("inspect_ai"):
            return tell("ms of CPU a cell", 1000 * each, None, "install the `bench` extra to compare with Inspect AI")
        theirs = [sys.executable, "inspect_task.py"]
        few, many = medians(lambda: once(project, *theirs, 100), lambda: once(project, *theirs, 600), times=3)
    peer = (many.cpu - few.cpu) / 500
    return tell("CPU a cell / Inspect AI's", each / peer, 0.2, f"{1000 * each:.2f} ms / {1000 * peer:.2f} ms")


def schedule(project):
    whole = once(project, BIN / "pytest", "-q", "--runner", "runners:only_wait", "--models", "m", "--n", 64)
    ideal, rows = 320 / 16 * WAIT_SECONDS, project.ledger()
    running = (datetime.fromisoformat(rows[-1]["ts"]) - datetime.fromisoformat(rows[0]["ts"])).total_seconds()
    tell(
        "320 waiting cells / ideal schedule",
        whole.seconds / ideal,
        1.1,
        f"{whole.seconds:.1f} s, {running:.1f} s without start-up",
    )


def against(project, commit):
    """The other commit's package is put in a folder of its own, which comes first on the import path."""
    other = project.folder / "other"
    other.mkdir()
    archive = subprocess.run(
        ["git", "archive", commit, "pytest_spike"], cwd=HERE.parent, capture_output=True, check=True
    )
    subprocess.run(["tar", "-x", "-C", other], input=archive.stdout, check=True)
    for package in (other, HERE.parent / "pytest_spike"):
        compileall.compile_dir(package, quiet=1)

    shops = [BIN / "spike", "judge", "--template", "business-sim@2", "--evidence", "results/evidence"]
    shops += [GAMES / name for name in GAME_NAMES]
    dry = [BIN / "pytest", "-q", "--dry-run", "--n", 60]
    for what, command, times in (("900 dry cells", dry, 9), (f"{len(GAME_NAMES)} shops", shops, 1)):
        theirs = partial(once, project, "env", f"PYTHONPATH={other}", *command)
        old, new = medians(theirs, partial(once, project, *command), times=times)
        tell(f"{what} / {commit}", new.seconds / old.seconds, 1, f"{new.seconds:.2f} s / {old.seconds:.2f} s")


def demo(project):
    project.configure("[limits]\nbatch_minutes = 120")
    project.env["SPIKE_DEMO_LATENCY"] = "4"
    command = [BIN / "pytest", "-q", "--models", "demo", "--min-pass-rate", 0, "--concurrency"]
    narrow, wide = (once(project, *command, cells) for cells in (2, 16))
    waited = sum(row["seconds"] for row in project.ledger("reply", "demo"))
    queued = sum(row["seconds"] for row in project.ledger("play", "demo"))
    detail = (
        f"{narrow.seconds:.0f} s / {wide.seconds:.0f} s; with 16, "
        f"cells waited {waited:.0f} s for models and {queued:.0f} s for browsers"
    )
    tell("90 demo cells at 4 s a reply, 2 in flight / 16", narrow.seconds / wide.seconds, None, detail)


def main():
    parts = {part.__name__: part for part in (overhead, idle, cpu_per_cell, schedule, demo)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--against", metavar="COMMIT", help="instead, time the judge and dry cells beside that commit")
    options = parser.parse_args()
    if options.against:
        parts = {"against": partial(against, commit=options.against)}
    for name in parts if options.against else options.only:
        with tempfile.TemporaryDirectory() as folder:
            project = Project(Path(folder))
            project.configure("[limits]\nkill_streak = 0")
            project.env["PYTHONWARNINGS"] = "ignore"
            for script in ("runners.py", "inspect_task.py"):
                shutil.copy(HERE / script, folder)
            parts[name](project)


if __name__ == "__main__":
    main()
