"""The report as lines for a terminal."""

import io
from collections.abc import Iterable, Sequence

from pytest_spike.analysis.alerts import alerts
from pytest_spike.analysis.decision import decide
from pytest_spike.analysis.summary import Summary
from pytest_spike.core.text import one_line
from pytest_spike.report import notes, people, settled, tables

_MOST_VALUES = 12  # of a tag
_MOST_DIFFERENCES = 8
_NEVER_WRAPS = 10_000  # columns


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    from rich.console import Console
    from rich.table import Table

    grid = Table(*header, box=None, pad_edge=False)
    for row in rows:
        grid.add_row(*map(one_line, row))
    text = io.StringIO()
    Console(file=text, width=_NEVER_WRAPS, color_system=None, markup=False, emoji=False).print(grid)
    return [line.rstrip() for line in text.getvalue().splitlines()]


def _disagreements(summary: Summary) -> list[str]:
    found = people.disagreements(summary)
    if len(found) > _MOST_DIFFERENCES:
        return [*found[:_MOST_DIFFERENCES], f"The report has all {len(found)} disagreements with the judge."]
    return found


def lines(summary: Summary) -> list[str]:
    decision = decide(summary)
    feed = [line for batch in summary.batches for line in notes.publishing(batch)]
    told = [
        *tables.differences(summary)[:_MOST_DIFFERENCES],
        *tables.first_submissions(summary),
        *settled.lines(summary),
        *_disagreements(summary),
        notes.spending(summary),
        *notes.untidy_replies(summary),
        *feed,
        *alerts(summary, decision.why),
        f"Decision: {decision.verdict}. {decision.why}",
    ]
    rows = [notes.table_row(model, summary.currency) for model in summary.models]
    shown = [*table(notes.columns(summary.currency), rows), ""]
    for each in filter(None, [*tables.by_tag(summary, _MOST_VALUES), people.table(summary)]):
        shown += [*table(list(map(one_line, each.header)), each.rows), *filter(None, [one_line(each.left_out)]), ""]
    return [*shown, *(one_line(line, 2000) for line in told)]
