"""Judging games that exist already, a few at a time."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from pytest_spike.browser.discovery import NoBrowser
from pytest_spike.core.briefs import Brief
from pytest_spike.core.cells import Cell
from pytest_spike.core.config import Limits
from pytest_spike.core.errors import InfraFault, Refusal
from pytest_spike.core.text import one_line
from pytest_spike.core.verdict import Judgement
from pytest_spike.experiment.samples import in_buying_order
from pytest_spike.gates.template import Template
from pytest_spike.generators.folder import FolderGenerator
from pytest_spike.judging.judge import Judge
from pytest_spike.judging.workers import local_pool
from pytest_spike.listener import Listener
from pytest_spike.pipeline import evidence
from pytest_spike.pipeline.cell import run_cell
from pytest_spike.pipeline.generator import Generator
from pytest_spike.pipeline.recorder import CellRecorder
from pytest_spike.store.games import GAME
from pytest_spike.store.records_file import RecordsFile
from pytest_spike.store.rows import MarkRow
from pytest_spike.store.store import Ledger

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
async def running_in_turns(
    jobs: Sequence[Callable[[], Awaitable[T]]], at_once: int
) -> AsyncIterator[list[asyncio.Task[T]]]:
    """A task for each job, of which only a few work at once. Those that are left at the end are cancelled."""
    turns = asyncio.Semaphore(at_once)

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
            kind = game.template.reference, game.locale, owes_libraries
            jobs.append(partial(_judged, game, judges.setdefault(kind, judge)))
        async with running_in_turns(jobs, _AT_ONCE) as tasks:
            by_index = dict(zip(order, tasks, strict=True))
            for index in range(len(games)):
                on_result(index, await by_index[index])


async def judge_cells(
    todo: Mapping[Cell, Generator], ledger: Ledger, judge: Judge, records: RecordsFile, listener: Listener
) -> None:
    """Judge these cells of a batch whose run has been opened, tell each result, and end the run."""
    known = {run_id: entry.record for run_id, entry in ledger.state.cells.items() if entry.record}
    for warning in records.reconcile(known, has_ledger=True):
        listener.warn(warning)

    async def judge_one(cell: Cell) -> str:
        recorder = CellRecorder(ledger, judge, cell)
        try:
            record = await run_cell(todo[cell], recorder)
        except NoBrowser:
            raise
        except InfraFault as fault:
            recorder.shelve(one_line(str(fault)))
            return f"{cell.run_id}: error: {fault}"
        records.append(record)
        return f"{cell.run_id}: {'passed' if record.pass_gate else 'failed'}"

    jobs = [partial(judge_one, cell) for cell in in_buying_order(list(todo))]
    try:
        async with running_in_turns(jobs, ledger.state.runs[-1].limits["browsers"] + 1) as tasks:
            for done, result in enumerate(asyncio.as_completed(tasks), len(known) + 1):
                listener.say(f"[{done}/{len(known) + len(todo)}] {await result}")
    finally:
        ledger.append(MarkRow(type="end"))
