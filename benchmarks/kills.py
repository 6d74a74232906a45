"""`kill -9` a real pytest run at seeded random moments, resume it, and audit it against the endpoint's bill."""

import argparse
import os
import random
import signal
import tempfile
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from tests.support import Project, Provider, competent, hopeless, survivors, wait_until


@dataclass
class Tally:
    kills: int = 0
    cells: int = 0
    requests: int = 0
    repeated: int = 0  # requests that were in flight at a kill, and so were sent again
    bill: float = 0
    known: float = 0
    uncertain: float = 0
    problems: list = field(default_factory=list)


def _step(request):
    return request.run_id, request.has_tools, request.turn


def _stored_steps(project):
    """The steps whose reply is in the ledger. A cell's replies come in order: its design, then each turn."""
    turns, steps = Counter(), set()
    for row in project.ledger("reply"):
        if row["reply"]:
            building = row["purpose"] == "build"
            steps.add((row["runId"], building, turns[row["runId"]] * building))
            turns[row["runId"]] += building
    return steps


def survive_kills(folder, kills, seed, flags, playable=False):
    """With `playable`, one cell in 30 is a game that works, so that kills also land during plays."""
    chance, tally = random.Random(seed), Tally()

    def script(request):
        return (competent if playable and request.run_id.endswith("0") and "面包" in request.run_id else hopeless)(
            request
        )

    with Provider(script, latency=0.15) as provider:
        project, n = Project(folder, provider), 0
        for last in [False] * kills + [True]:
            n += 2 * (not last)  # there is always more to do
            stored, heard = _stored_steps(project), len(provider.requests)
            process = project.start("--models", "v4-flash", "--n", n, "--min-pass-rate", 0, *flags)
            if last:
                project.finish(process, 3000)
                tally.problems += [f"the last run exited {process.returncode}"] * bool(process.returncode)
            else:
                if chance.random() < 0.85:  # else during start-up
                    wait_until(lambda heard=heard: len(provider.requests) > heard)
                time.sleep(chance.uniform(0, 0.8))
                family = psutil.Process(process.pid).children(recursive=True)
                os.kill(process.pid, signal.SIGKILL)
                tally.kills += project.finish(process).returncode == -signal.SIGKILL
                tally.problems += [f"{left.name()} outlived the run" for left in survivors(family)]
            tally.problems += [f"{_step(r)} was bought again" for r in provider.requests[heard:] if _step(r) in stored]

        records = project.records()
        tally.cells, tally.requests, tally.bill = len(records), len(provider.requests), provider.yuan()
        tally.repeated = tally.requests - len(set(map(_step, provider.requests)))
        tally.known = sum(record["cost_yuan"] for record in records)
        tally.uncertain = sum(record["cost_uncertain_yuan"] for record in records)
        if not len(records) == len({record["run_id"] for record in records}) == 5 * n:
            tally.problems.append(f"{len(records)} records for {5 * n} cells")
        for record in records:
            bill = provider.yuan(run_id=record["run_id"])
            if not record["cost_yuan"] - 1e-9 <= bill <= record["cost_yuan"] + record["cost_uncertain_yuan"] + 1e-9:
                tally.problems.append(f"{record['run_id']} was billed {bill}, outside its known and uncertain cost")
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50, help="in each mode")
    parser.add_argument("--seed", type=int, default=0)
    options, failed = parser.parse_args(), False
    for flags in ([], ["-n", "2"]):
        with tempfile.TemporaryDirectory() as folder:
            t = survive_kills(Path(folder), options.kills, options.seed, flags, playable=True)
        print(
            f"{' '.join(flags) or 'no -n'} (scripted): {t.kills} kills, {t.cells} cells, {t.requests} requests, "
            f"{t.repeated} sent again after being in flight; bill {t.bill:.3f}, known {t.known:.3f}, "
            f"uncertain {t.uncertain:.3f} yuan; {len(t.problems)} problems",
            *t.problems,
            sep="\n",
            flush=True,
        )
        failed |= bool(t.problems)
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
