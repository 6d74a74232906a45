"""How often `any-game` is right about games that were written without sight of it, and how long it takes.

rated: arcade games that the author of OscarC178/ai-game-benchmarking played and rated.
public: games by models and by people, which are model-labelled.
played: larger games in which the participants of lance-ying/aigamestore's study scored. They need --libraries.
genres: ten model-written games of other genres, each with a twin that cannot be won.

The first three need a folder with a clone of each repository that their list names, as OWNER+NAME.
"""

import argparse
import asyncio
import contextlib
import json
import re
import subprocess
from collections import Counter
from functools import partial
from pathlib import Path, PurePosixPath
from statistics import fmean
from typing import NamedTuple

from pytest_spike.core.briefs import Brief
from pytest_spike.core.errors import InfraFault
from pytest_spike.genres import catalog
from pytest_spike.judging.judge import Judge
from pytest_spike.judging.workers import local_pool
from tests.support import faults, game

HERE = Path(__file__).parent
# What lets one of the played games play itself.
SELF_PLAY = re.compile(
    rb"<button[^>]*TEST.*?</button>|<button[^>]*>\s*TEST.*?</button>|<script[^>]*dev_mode.*?</script>", re.I
)
# These games announce a win in words of their own.
GOALS = {
    "clicker": "says:lemonade tycoon!",
    "memory": "says:A full harvest",
    "shooter": "says:Sector secured",
    "sorting": "says:Spotless",
    "whack": "says:The lawn is saved",
}


class Case(NamedTuple):
    name: str
    label: str
    goal: str | None
    files: dict


def files_of(entry, clones):
    page = PurePosixPath(entry["path"])
    tree = f"{entry['commit']}:{'/'.join(page.parts[:-1])}"
    git = partial(subprocess.run, cwd=clones / entry["repo"].replace("/", "+"), capture_output=True)
    names = git(["git", "ls-tree", "-r", "-z", "--name-only", tree], check=True).stdout.decode().split("\0")[:-1]
    # A file that a partial clone lacks is left empty.
    files = {
        name: git(["git", "show", f"{entry['commit']}:{page.parent / name}"]).stdout
        for name in names
        if ":" not in name and not name.startswith("evaluations/")
    }
    return files | {"index.html": SELF_PLAY.sub(b"", files[page.name])}


def listed(name, options):
    for entry in json.loads((HERE / f"{name}_games.json").read_text("utf-8")):
        if re.search(options.only, entry["name"]):
            yield Case(entry["name"], entry["label"], entry.get("goal", options.goal), files_of(entry, options.clones))


def genres(options):
    folder = HERE / "genre_games"
    for name in sorted(path.stem for path in (folder / "faults").iterdir() if re.search(options.only, path.stem)):
        goal = GOALS.get(name, "win")
        yield Case(name, "works", goal, game(name, folder))
        for fault, (_, files) in faults(name, folder).items():
            yield Case(f"{name}/{fault}", "broken", goal, files)


async def judge_all(cases, seed, libraries):
    results, seconds = Counter(), []

    async def judge_one(judge, case):
        try:
            judgement = await judge.judge(case.files, seed, Brief(name=case.name, goal=case.goal))
        except InfraFault as fault:
            results[case.label, "error"] += 1
            print(case.label, case.name, "error:", fault, flush=True)
            return
        result = "passed" if judgement.verdict.passed else "failed"
        results[case.label, result] += 1
        seconds.append(judgement.browser_seconds)
        print(case.label, case.name, result, f"{seconds[-1]:.0f} s", *judgement.verdict.reasons, flush=True)

    async with contextlib.aclosing(local_pool(2)) as pool:
        judge = Judge(pool, catalog.load("any-game", libraries), owes_libraries=bool(libraries))
        await asyncio.gather(*(judge_one(judge, case) for case in cases))
    print(", ".join(f"{label}, {result}: {number}" for (label, result), number in sorted(results.items())))
    print(f"mean {fmean(seconds):.1f} s a game, in one of two browsers")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("games", choices=("rated", "public", "played", "genres"))
    parser.add_argument("--clones", type=Path)
    parser.add_argument("--libraries", type=Path)
    parser.add_argument("--goal", help="for games whose list gives none (default: the judge chooses)")
    parser.add_argument("--only", default="", help="a pattern for the games' names")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    cases = genres(options) if options.games == "genres" else listed(options.games, options)
    asyncio.run(judge_all(list(cases), options.seed, options.libraries))


if __name__ == "__main__":
    main()
