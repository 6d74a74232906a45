"""`spike rejudge`: a batch's stored games, through other gates."""

import asyncio
from argparse import Namespace

from pytest_spike.cli import stored
from pytest_spike.cli.games import local_judge
from pytest_spike.core.importing import project_root
from pytest_spike.core.text import count, printable
from pytest_spike.ledger.paths import BatchPaths, shown
from pytest_spike.listener import Listener
from pytest_spike.planning import plan, settings, template_choice
from pytest_spike.report import files, terminal
from pytest_spike.report.cells import StoredBatch, cells_of
from pytest_spike.report.summary import summarize
from pytest_spike.run.rejudge import Rejudging
from pytest_spike.templates import registry


class _Printing(Listener):
    """Says it on the terminal."""

    def say(self, text: str) -> None:
        print(printable(text))


async def _rejudge(options: Namespace, original: StoredBatch) -> StoredBatch:
    runs = original.state.runs
    template = registry.get(options.template or template_choice.of_runs(runs) or "business-sim")
    paths = BatchPaths(plan.records_path(options.out))
    async with local_judge(options, template) as judge:
        return await Rejudging(original, paths, template, judge, _Printing()).run()


def rejudge(options: Namespace) -> int:
    config = settings.load(options.spike_config, project_root())
    original = stored.read_one(options.original)
    batch = asyncio.run(_rejudge(options, original))
    summary, before = summarize([batch], config), {cell.run_id: cell.result for cell in cells_of(original)}
    changed = [cell for cell in summary.cells if cell.entry.record and cell.result != before.get(cell.run_id)]
    lines = [f"{count(len(changed), 'verdict')} changed"]
    lines += [f"  {cell.run_id}: {before.get(cell.run_id)} -> {cell.result} {cell.why}".rstrip() for cell in changed]
    report = files.write(summary, batch.paths.folder)
    print(printable("\n".join([*lines, *terminal.lines(summary), f"Report: {shown(report)}"])))
    return 1 if summary.statuses["shelved"] else 0
