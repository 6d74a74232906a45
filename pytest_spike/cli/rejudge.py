"""`spike rejudge`: a batch's stored games, through other gates."""

import asyncio
import contextlib
from argparse import Namespace

from pytest_spike.analysis.cells import StoredBatch, cells_of
from pytest_spike.analysis.summary import summarize
from pytest_spike.cli import stored
from pytest_spike.core.config import Settings
from pytest_spike.core.text import count, printable
from pytest_spike.engine.rejudge import Rejudging
from pytest_spike.experiment import plan, settings
from pytest_spike.genres import catalog
from pytest_spike.judging.workers import local_pool
from pytest_spike.listener import Printing
from pytest_spike.report import files, terminal
from pytest_spike.store.paths import BatchPaths, shown
from pytest_spike.system.importing import project_root

_MOST_LISTED = 100


async def _rejudge(options: Namespace, origin: StoredBatch, config: Settings) -> StoredBatch:
    reference = config.experiment.template
    if origin.state.runs:
        reference = origin.state.runs[-1].template.reference
    template = catalog.load(options.template or reference, options.libraries).with_briefs(options.briefs)
    rejudging = Rejudging(origin, BatchPaths(plan.records_path(options.out)), template, config, Printing())
    async with contextlib.aclosing(local_pool(config.limits.browsers)) as pool:
        return await rejudging.run(pool)


def rejudge(options: Namespace) -> int:
    config = settings.load(options.spike_config, project_root())
    origin = stored.read_one(options.original)
    before = {cell.run_id: cell.outcome for cell in cells_of(origin)}
    batch = asyncio.run(_rejudge(options, origin, config))
    summary = summarize([batch], config)

    changed = [cell for cell in summary.cells if cell.entry.record and cell.outcome != before.get(cell.run_id)]
    lines = [f"{count(len(changed), 'verdict')} changed"]
    lines += [
        f"  {cell.run_id}: {before.get(cell.run_id)} -> {cell.outcome} {cell.why}".rstrip()
        for cell in changed[:_MOST_LISTED]
    ]
    unfinished = sum(cell.entry.has_spent and not cell.entry.built for cell in summary.cells)
    if unfinished:
        lines.append(
            f"Took over {count(unfinished, 'unfinished cell')} with the replies so far. "
            f"To finish, run your pytest command with --out={shown(batch.paths.records)}"
        )
    report = files.write(summary, batch.paths.folder)
    print(printable("\n".join([*lines, *terminal.lines(summary), f"Report: {shown(report)}"])))

    if any(cell.entry.built and not cell.entry.record for cell in summary.cells):
        return 1
    return 0
