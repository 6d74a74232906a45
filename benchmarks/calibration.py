"""Judge every calibration game and fault, and print false accepts, false rejects and seconds a game."""

import argparse
import asyncio
import re
import time
from statistics import fmean

from pytest_spike.core.config import Limits
from pytest_spike.genres import catalog
from pytest_spike.judging.judge import Judge
from pytest_spike.judging.workers import local_pool
from tests.support import GAME_NAMES, faults, game


async def judge_all(cases):
    """Each case is (name, label or None, files, seed). Returns (label, failed gate, seconds) for each."""
    waiting, results = list(cases), []

    async def one_browser():
        pool = local_pool(1)
        try:
            while waiting:
                name, label, files, seed = waiting.pop(0)
                started = time.monotonic()
                verdict = (await Judge(pool, catalog.load("business-sim"), Limits()).judge(files, seed)).verdict
                gate = (verdict.gate or "").partition(".")[0]
                results.append((label, gate, time.monotonic() - started))
                if gate not in (label["gates"] if label else [""]):
                    print(f"{name}, seed {seed}: {verdict.reasons or 'accepted'}", flush=True)
        finally:
            await pool.aclose()

    await asyncio.gather(one_browser(), one_browser())
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10, help="for each good game")
    parser.add_argument("--fault-seeds", type=int, default=1, help="for each fault")
    parser.add_argument("--only", default="", help="a pattern for the names: GAME or GAME/FAULT")
    options = parser.parse_args()
    cases = [(name, None, game(name), 1000 * seed) for name in GAME_NAMES for seed in range(options.seeds)]
    faulty = [(f"{name}/{fault}", *case) for name in GAME_NAMES for fault, case in faults(name).items()]
    cases += [(*case, 1000 * seed) for seed in range(options.fault_seeds) for case in faulty]
    chosen = (case for case in cases if re.search(options.only, case[0]))
    results = asyncio.run(judge_all(chosen))
    good, bad = ([result for result in results if bool(result[0]) == is_bad] for is_bad in (False, True))
    rejects, accepts = sum(bool(gate) for _, gate, _ in good), sum(not gate for _, gate, _ in bad)
    print(f"false rejects: {rejects} of {len(good)} plays of good games")
    print(f"false accepts: {accepts} of {len(bad)} plays of faults (model-labelled)")
    print(f"rejected first at a listed gate: {sum(gate in label['gates'] for label, gate, _ in bad)} of {len(bad)}")
    for kind, group in (("good game", good), ("fault", bad)):
        if group:
            print(f"seconds a {kind}, in one of two browsers: {fmean(seconds for *_, seconds in group):.1f}")
    raise SystemExit(bool(rejects or accepts))


if __name__ == "__main__":
    main()
