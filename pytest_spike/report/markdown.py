"""The report as Markdown."""

import functools
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from pytest_spike.analysis.alerts import alerts
from pytest_spike.analysis.cells import CellView
from pytest_spike.analysis.decision import decide
from pytest_spike.analysis.summary import ModelSummary, Summary
from pytest_spike.core.text import one_line
from pytest_spike.report import notes, people, tables
from pytest_spike.system.privacy import Privacy

_MOST_CELLS = 1000
_MOST_VALUES = 40  # of a tag
_MARKUP = re.compile(r"[\\`*\[\]|~$@#]|(?<!\w)_|_(?!\w)|:(?=//)|(?<=www)\.")


@functools.lru_cache(maxsize=256)
def _escaped(text: str) -> str:
    text = _MARKUP.sub(r"\\\g<0>", one_line(text, 3000))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(map(_escaped, row))} |" for row in (header, *rows)]
    return "\n".join([lines[0], f"|{'|'.join('---' for _ in header)}|", *lines[1:]])


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {times}" for name, times in counts.most_common()) or "none"


def _failures(model: ModelSummary, summary: Summary) -> list[str]:
    causes = " ".join(f"{times} × {cause}" for cause, times in summary.words.causes(model.failures).most_common())
    return [model.name, causes or "none", _tally(model.by_system)]


def _breakdown(table: tables.Table) -> str:
    return "\n\n".join(filter(None, [_table(table.header, table.rows), _escaped(table.left_out)]))


def _listed(summary: Summary) -> list[CellView]:
    """Of many cells, those that need a look."""
    if len(summary.cells) <= _MOST_CELLS:
        return summary.cells
    return [cell for cell in summary.cells if cell.result in ("kill", "shelved")][:_MOST_CELLS]


def _explained(cell: CellView, summary: Summary) -> str:
    record = cell.entry.record
    why = notes.why(cell, summary)[:160]
    if record and not record.pass_gate:
        return f"{summary.words.cause(record)} {why}"
    return why or notes.publication(cell)


def markdown(summary: Summary) -> str:
    decision = decide(summary)
    models = summary.models
    hide = Privacy().hide
    listed = _listed(summary)
    accounting = summary.accounting
    if len(listed) < len(summary.cells):
        accounting += f". Here are {len(listed)} that did not pass; results.csv has all"
    cells = (
        (
            cell.run_id,
            cell.outcome,
            _explained(cell, summary),
            cell.evidence,
        )
        for cell in listed
    )
    parts = [
        f"# pytest-spike: {_escaped(summary.name)}",
        f"**Decision: {decision.verdict.replace('_', ' ')}.** {_escaped(hide(decision.why))}",
        *(f"> **Note:** {_escaped(hide(alert))}" for alert in alerts(summary, decision.why)),
        f"Purpose: {_escaped(summary.purpose or 'none given')}",
        "## Models",
        _table(notes.columns(summary.currency), (notes.table_row(model, summary.currency) for model in models)),
        f"{notes.spending(summary)} Cost per success includes failed cells; "
        f"repairs is the median among successes. {notes.SCOPE}",
        *map(_escaped, [*tables.differences(summary), *tables.first_submissions(summary)]),
        *map(_breakdown, [*tables.by_tag(summary, _MOST_VALUES), tables.by_brief(summary)]),
        _table(["model", "failures by cause", "failures by system"], (_failures(model, summary) for model in models)),
    ]
    rated = people.table(summary)
    if rated:
        parts += ["## People's ratings", _breakdown(rated)]
    sections = {"Where people differ from the judge": people.disagreements(summary), **notes.sections(summary)}
    for title, lines in sections.items():
        if lines:
            parts += [f"## {title}", "\n".join(f"- {_escaped(hide(line))}" for line in lines)]
    parts += [
        "## Cells",
        f"<details><summary>{accounting}</summary>",
        _table(["cell", "status", "why", "evidence"], cells),
        "</details>",
    ]
    return "\n\n".join(parts) + "\n"
