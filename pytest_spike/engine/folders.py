"""Judging games that exist already, a few at a time."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from pytest_spike.browser.discovery import NoBrowser
from pytest_spike.core.briefs import Brief
from pytest_spike.core.config import Limits
from pytest_spike.core.errors import InfraFault, Refusal
from pytest_spike.core.verdict import Judgement
from pytest_spike.gates.template import Template
from pytest_spike.generators.folder import FolderGenerator
from pytest_spike.judging.judge import Judge
from pytest_spike.judging.workers import local_pool
from pytest_spike.pipeline import evidence
from pytest_spike.store.games import GAME

T = TypeVar("T")
_AT_ONCE = 16  # games in memory


class FolderGame(NamedTuple):
    """A game's folder, and how it is to be played."""

    folder: Path
    template: Template
    seed: int
    locale: str | None = None
    brief: Brief | None = None
    owes_libraries: bool = True  # else its author knew that it would have no others

    @property
    def design_size(self) -> int:
        stage = self.template.design
        if stage and (self.folder / stage.file).is_file():
            return (self.folder / stage.file).stat().st_size
        return 0


def game_in(folder: Path) -> Path:
    """The folder itself, or the game in it if it is a cell's."""
    if not folder.is_dir():
        raise Refusal(f"{folder} is not a folder. Name the folder that holds a game's index.html.")
    if (folder / "index.html").exists():
        return folder
    if (folder / GAME).is_dir():
        return folder / GAME
    if (folder / evidence.TRANSCRIPT).exists():
        raise Refusal(f"The cell {folder.name} never handed in a game. Its {evidence.TRANSCRIPT} says why.")
    return folder


@contextlib.asynccontextmanager
async def running_in_turns(jobs: Sequence[Callable[[], Awaitable[T]]]) -> AsyncIterator[list[asyncio.Task[T]]]:
    """A task for each job, of which only a few work at once. Those that are left at the end are cancelled."""
    turns = asyncio.Semaphore(_AT_ONCE)

    async def in_turn(job: Callable[[], Awaitable[T]]) -> T:
        async with turns:
            return await job()

    tasks = [asyncio.create_task(in_turn(job)) for job in jobs]
    try:
        yield tasks
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _judged(game: FolderGame, judge: Judge) -> Judgement | InfraFault:
    submission = await FolderGenerator(game.folder, game.template, game.seed).generate([])
    if submission.verdict:
        return Judgement(verdict=submission.verdict, seed=game.seed)
    try:
        return await judge.judge(submission.files, game.seed, game.brief or Brief(name=game.folder.resolve().name))
    except NoBrowser:
        raise
    except InfraFault as fault:
        return fault


async def judge_folders(
    games: Sequence[FolderGame], limits: Limits, on_result: Callable[[int, Judgement | InfraFault], None]
) -> None:
    """Judge games that belong to no batch. Each result is told with its game's index, in the order of `games`."""
    # The largest designs take longest, so they go first and no browser is left idle at the end.
    order = sorted(range(len(games)), key=lambda index: -games[index].design_size)
    async with contextlib.aclosing(local_pool(limits.browsers)) as pool:
        jobs = []
        judges: dict[object, Judge] = {}  # one of each kind, so that builds take turns
        for index in order:
            game = games[index]
            owes_libraries = game.owes_libraries and bool(game.template.libraries or not game.template.design)
            judge = Judge(pool, game.template, limits, game.locale, owes_libraries=owes_libraries)
            jobs.append(
                partial(_judged, game, judges.setdefault((game.template.name, game.locale, owes_libraries), judge))
            )
        async with running_in_turns(jobs) as tasks:
            by_index = dict(zip(order, tasks, strict=True))
            for index in range(len(games)):
                on_result(index, await by_index[index])
