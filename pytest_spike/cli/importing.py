"""`spike import`: a batch, and its report, from a folder of games."""

import asyncio
import contextlib
from argparse import Namespace
from pathlib import Path

from pytest_spike.analysis.cells import StoredBatch
from pytest_spike.analysis.summary import summarize
from pytest_spike.core.errors import Refusal
from pytest_spike.core.text import count, printable
from pytest_spike.engine.importing import Importing
from pytest_spike.engine.layout import FoundGame, Layout
from pytest_spike.experiment import plan, settings
from pytest_spike.genres import catalog
from pytest_spike.judging.workers import local_pool
from pytest_spike.listener import Printing
from pytest_spike.report import files, terminal
from pytest_spike.store.paths import BatchPaths, replace_file, shown
from pytest_spike.system.importing import project_root

_MOST_LISTED = 15
_LIST = "not-imported.txt"


def _misfits_in_words(misfits: list[str]) -> list[str]:
    if not misfits:
        return []
    lines = [f"Not imported, since they do not fit the layout or hold no game ({len(misfits):,}):"]
    lines += [f"  {path}" for path in misfits[:_MOST_LISTED]]
    if len(misfits) > _MOST_LISTED:
        lines.append(f"  and {len(misfits) - _MOST_LISTED:,} more")
    return lines


async def _judged(importing: Importing, games: list[FoundGame], browsers: int) -> StoredBatch:
    async with contextlib.aclosing(local_pool(browsers)) as pool:
        return await importing.run(games, pool)


def run(options: Namespace) -> int:
    folder: Path = options.folder
    if not folder.is_dir():
        raise Refusal(f"{folder} is not a folder. Name the one that holds the games.")
    paths = BatchPaths(plan.records_path(options.out))
    if paths.folder.resolve().is_relative_to(folder.resolve()):
        raise Refusal(f"--out is inside {folder}, so the batch's own games would be imported. Put it elsewhere.")
    config = settings.load(options.spike_config, project_root())
    template = catalog.load(options.template or "any-game", options.libraries).with_briefs(options.briefs)
    layout = Layout(options.layout)
    games = list(layout.games_in(folder))
    misfits = [path.relative_to(folder).as_posix() for path in layout.misfits]
    if not games:
        found = ", ".join(misfits[:3]) or "nothing"
        raise Refusal(
            printable(f"No game in {folder} fits the layout {options.layout}. It has {found}. Correct --layout.")
        )
    for line in _misfits_in_words(misfits):
        print(printable(line))

    are_the_users = template.has_briefs_file or any(
        each.own.briefs for each in template.lineage() if each.name not in catalog.NAMES
    )
    importing = Importing(folder, paths, template, template.whole_briefs if are_the_users else {}, config, Printing())
    importing.goal = options.goal
    batch = asyncio.run(_judged(importing, games, config.limits.browsers))

    summary = summarize([batch], config)
    lines = terminal.lines(summary)
    unknown = [name for name, brief in batch.state.briefs.items() if are_the_users and not brief.text]
    if unknown:
        lines.append(f"Not among the briefs, so judged with no text, goal or tags: {', '.join(unknown[:_MOST_LISTED])}")
    replace_file(paths.folder / _LIST, "".join(f"{path}\n" for path in misfits).encode(errors="replace"))
    if misfits:
        lines.append(f"{count(len(misfits), 'path')} did not fit the layout: see {shown(paths.folder / _LIST)}")
    print(printable("\n".join([*lines, f"Report: {shown(files.write(summary, paths.folder))}"])))
    return int(summary.partial)
