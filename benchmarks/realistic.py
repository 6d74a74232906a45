"""Runs at a reasoning model's size, against a scripted endpoint: money, schedule, forecast and memory."""

import argparse
import contextlib
import heapq
import json
import re
import shlex
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import psutil

from benchmarks.speed import tell
from tests.support import ROOT, Project
from tests.thinker import PacedProvider, thinker

TRUE_SPEED = 50  # tokens a second
LIMITS = "[limits]\nbatch_minutes = 360\n"


def peak_megabytes(process):
    """Of pytest and the engine, without Playwright's driver and the browsers. Pages that they share count once."""
    peak = 0
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            main = psutil.Process(process.pid)
            peak = max(peak, sum(each.memory_full_info().pss for each in (main, *main.children())))
        time.sleep(0.5)
    return peak / 2**20


def timed(project, *flags):
    started = time.monotonic()
    process = project.start("spike_tests", "-q", *flags)
    reading = threading.Thread(target=lambda: setattr(process, "out", process.stdout.read()))
    reading.start()
    process.megabytes = peak_megabytes(process)
    reading.join()
    process.seconds = time.monotonic() - started
    return process


def money(folder, speed):
    for number, (budget, spread) in enumerate(((3, 0), (10, 0), (10, 0.9), (25, 0.9))):
        with PacedProvider(thinker(spread=spread), 20 * speed) as provider:
            project = Project(folder / str(number), provider)
            project.configure(f"{LIMITS}kill_streak = 0")
            timed(project, "--models", "v4-flash", "--budget", budget)
            records, bill = project.records(), provider.yuan()
            share = sum(record["cost_yuan"] for record in records) / bill
            detail = f"{len(records)} cells, ¥{bill:.2f} spent"
            tell(f"share in finished cells, ¥{budget}, thinking ±{spread:.0%}", share, None, detail)


def schedule(folder, speed):
    """Five cells, then the other 85 with a forecast from those."""
    with PacedProvider(thinker(spread=0.5), speed) as provider:
        project = Project(folder, provider)
        project.configure(f"{LIMITS}kill_streak = 0\ndesign_interval = {0.3 * TRUE_SPEED / speed}")
        timed(project, "--models", "v4-flash", "--n", 1)
        before, charges = provider.yuan(), len(provider.bill)
        run = timed(project, "--models", "v4-flash", "--n", 18)
        cells = Counter()
        for charge in provider.bill[charges:]:
            cells[charge.request.run_id] += charge.output / speed
        forecast_yuan = float(re.search(r"forecast: about ¥([\d.]+)", run.out)[1])
        forecast_seconds = project.ledger("run")[-1]["expectedSeconds"]
        spent = provider.yuan() - before
    lanes = [0] * 16
    for seconds in cells.values():
        heapq.heapreplace(lanes, lanes[0] + seconds)
    ideal, packed = max(lanes), cells.total() / 16
    tell("wall time / the same cells with no wait", run.seconds / ideal, 1.1, f"{run.seconds:.0f} s / {ideal:.0f} s")
    tell("wall time / all streaming spread evenly", run.seconds / packed, None, f"{packed:.0f} s")
    tell("forecast error, money", abs(forecast_yuan / spent - 1), 0.25, f"¥{forecast_yuan:.2f} for ¥{spent:.2f}")
    tell("forecast error, time", abs(forecast_seconds / run.seconds - 1), 0.25, f"{forecast_seconds:.0f} s")
    tell("peak MB without the browsers", run.megabytes, 150, "pytest and the engine")


def readme(folder, speed):
    """The README's paid command, as it is written there, on two models whose games work."""
    command = re.search(r"(?m)^pytest spike_tests (--models deepseek.*?)( +#.*)?$", (ROOT / "README.md").read_text())[1]
    with PacedProvider(thinker(works=lambda request: True, spread=0.3), speed) as provider:
        project = Project(folder, provider)
        project.write("pyproject.toml", (ROOT / "pyproject.toml").read_text())
        run = timed(project, *shlex.split(command))
    report = json.loads(project.spike("report", "--json").out)
    cost = sum(record["cost_yuan"] for record in project.records())
    print(f"{command}: exit {run.returncode} after {run.seconds / 60:.0f} min at {speed} tokens a second")
    print(f"{len(project.records())} cells for ¥{cost:.2f}; peak {run.megabytes:.0f} MB; {report['decision']['why']}")


def main():
    parts = {part.__name__: part for part in (money, schedule, readme)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--speed", type=int, default=2000, help=f"tokens a second; a real model's is {TRUE_SPEED}")
    options = parser.parse_args()
    for name in options.only:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder), options.speed)


if __name__ == "__main__":
    main()
