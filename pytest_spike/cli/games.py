"""Game folders that are named on the command line, and a judge for them."""

import contextlib
from argparse import Namespace
from collections.abc import AsyncIterator
from pathlib import Path

from pytest_spike.browser.discovery import NoBrowser
from pytest_spike.core.errors import InfraFault, Refusal
from pytest_spike.core.importing import project_root
from pytest_spike.core.judgement import Judgement
from pytest_spike.core.verdict import Verdict
from pytest_spike.judging.judge import Judge
from pytest_spike.judging.workers import local_pool
from pytest_spike.pipeline import evidence
from pytest_spike.planning import settings
from pytest_spike.templates.base import BaseTemplate


def game_in(folder: Path) -> Path:
    """The folder itself, or the game in it if it is a cell's evidence."""
    if not folder.is_dir():
        raise Refusal(f"{folder} is not a folder. Name the folder that holds a game's index.html.")
    if (folder / "index.html").exists():
        return folder
    if (folder / evidence.GAME).is_dir():
        return folder / evidence.GAME
    if (folder / evidence.TRANSCRIPT).exists():
        raise Refusal(f"The cell {folder.name} never handed in a game. Its {evidence.TRANSCRIPT} says why.")
    return folder


@contextlib.asynccontextmanager
async def local_judge(options: Namespace, template: BaseTemplate) -> AsyncIterator[Judge]:
    limits = settings.load(options.spike_config, project_root()).limits
    pool = local_pool(limits.browsers)
    try:
        yield Judge(pool, template, limits)
    finally:
        await pool.close()


async def judge_folder(judge: Judge, template: BaseTemplate, game: Path, seed: int) -> Judgement:
    files, problem = evidence.load_game(game, template)
    if problem:
        return Judgement(verdict=template.verdict("structure", problem), seed=seed)
    try:
        return await judge.judge(files, seed)
    except NoBrowser:
        raise
    except InfraFault as fault:
        return Judgement(verdict=Verdict(decision="infra_fail", reasons=[str(fault)]), seed=seed)
