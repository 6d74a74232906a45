"""`any-game` on public games, which are model-labelled in public_games.json.

Its argument is a folder with a clone of each repository that is named there, as OWNER+NAME.
"""

import asyncio
import json
import statistics
import subprocess
import sys
from collections import Counter
from functools import partial
from pathlib import Path, PurePosixPath

from pytest_spike.genres import catalog
from pytest_spike.judging.judge import Judge
from pytest_spike.judging.workers import local_pool

GAMES = json.loads(Path(__file__).with_name("public_games.json").read_text("utf-8"))


def files_of(game, clones):
    page = PurePosixPath(game["path"])
    tree = f"{game['commit']}:{'/'.join(page.parts[:-1])}"
    git = partial(subprocess.run, cwd=clones / game["repo"].replace("/", "+"), capture_output=True)
    names = git(["git", "ls-tree", "-r", "-z", "--name-only", tree], check=True).stdout.decode().split("\0")[:-1]
    # A file that a partial clone lacks is left empty.
    files = {
        name: git(["git", "show", f"{game['commit']}:{page.parent / name}"]).stdout for name in names if ":" not in name
    }
    return files | {"index.html": files[page.name]}


async def main(clones):
    pool = local_pool(2)
    judge = Judge(pool, catalog.load("any-game"))
    judgements = await asyncio.gather(*(judge.judge(files_of(game, clones), 0) for game in GAMES))
    await pool.aclose()
    for game, judgement in zip(GAMES, judgements, strict=True):
        print(game["label"], game["name"], f"{judgement.browser_seconds:.0f} s", *judgement.verdict.reasons)
    print(Counter((game["label"], each.verdict.passed) for game, each in zip(GAMES, judgements, strict=True)))
    print(f"median {statistics.median(each.browser_seconds for each in judgements):.1f} s a game")


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
