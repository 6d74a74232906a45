"""The report as terminal text, JSON, Markdown and CSV."""

import csv
import functools
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from pytest_spike.core.text import one_line, printable
from pytest_spike.report import notes
from pytest_spike.report.decision import decide
from pytest_spike.report.summary import UNKNOWN_SURFACE, CellView, Summary

_MARKUP = re.compile(r"[\\`*\[\]|~$@#]|(?<!\w)_|_(?!\w)|:(?=//)|(?<=www)\.")
_FORMULA_SIGNS = tuple("=+-@＝＋－＠")
_METRICS = (
    "pass_gate", "stage", "fail_stage", "fail_system", "fail_gate", "repairs", "model_calls", "cost_uncertain_yuan",
    "review_cost_yuan", "tokens_in", "tokens_out", "tokens_cached", "wall_seconds", "file_count", "total_loc",
)  # fmt: skip


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def terminal(summary: Summary) -> list[str]:
    rows = [notes.COLUMNS, *([*map(one_line, notes.table_row(model))] for model in summary.models)]
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    table = [
        "  ".join(text + " " * (width - _width(text)) for text, width in zip(row, widths, strict=True)).rstrip()
        for row in rows
    ]
    decision = decide(summary)
    feed = [line for batch in summary.batches for line in notes.publishing(batch)]
    told = [notes.spending(summary), *feed, *notes.alerts(summary), f"Decision: {decision.verdict}. {decision.why}"]
    return [*table, "", *(one_line(line, 2000) for line in told)]


def as_json(summary: Summary) -> dict[str, Any]:
    figures = ("cells", "passed", "pass_rate", "ci", "cost_per_success", "median_repairs")
    return {
        "models": [
            {"model": model.name, **{name: getattr(model, name) for name in figures}} for model in summary.models
        ],
        "decision": decide(summary)._asdict(),
        "source": summary.source,
        "partial": summary.partial,
        "notes": notes.alerts(summary),
    }


@functools.lru_cache(maxsize=256)
def _escaped(text: str) -> str:
    text = _MARKUP.sub(r"\\\g<0>", one_line(text, 3000))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(map(_escaped, row))} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {times}" for name, times in counts.most_common()) or "none"


def _score(cells: list[CellView]) -> str:
    results = Counter(cell.result for cell in cells)
    return f"{results['accept']}/{results['accept'] + results['kill']}"


def markdown(summary: Summary) -> str:
    decision, models = decide(summary), summary.models
    variants = list(dict.fromkeys(variant for model in models for variant in model.by_variant))
    cells = (
        (
            cell.run_id,
            f"done, {cell.result}" if cell.entry.record else cell.status,
            cell.why[:160] or cell.publication,
            cell.evidence,
        )
        for cell in summary.cells
    )
    parts = [
        f"# pytest-spike: {_escaped(summary.name)}",
        f"**Decision: {decision.verdict}.** {_escaped(decision.why)}",
        *(f"> **Note:** {_escaped(alert)}" for alert in notes.alerts(summary)),
        f"Purpose: {_escaped(summary.purpose or 'none given')}",
        "## Models",
        _table(notes.COLUMNS, map(notes.table_row, models)),
        f"{notes.spending(summary)} Cost per success includes failed cells; "
        f"repairs is the median among successes. {notes.SCOPE}",
        _table(
            ["passed by variant", *variants, "failures by stage", "failures by system"],
            (
                [m.name, *(_score(m.by_variant.get(v, [])) for v in variants), _tally(m.by_stage), _tally(m.by_system)]
                for m in models
            ),
        ),
    ]
    for title, lines in notes.sections(summary).items():
        parts += [f"## {title}", "\n".join(f"- {_escaped(line)}" for line in lines)]
    parts += [
        "## Cells",
        f"<details><summary>{summary.accounting}</summary>",
        _table(["cell", "status", "why", "evidence"], cells),
        "</details>",
    ]
    return "\n\n".join(parts) + "\n"


def _inert(value: object) -> object:
    """A spreadsheet would run text that begins like a formula."""
    if not isinstance(value, str):
        return value
    return "'" * value.lstrip().startswith(_FORMULA_SIGNS) + printable(value)


def results_csv(summary: Summary) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    names = ["run_id", "batch", "model", "config", "variant", "surface", "source", "status", "result", "cost_yuan"]
    writer.writerow([*names, *_METRICS, "title", "publication", "why", "evidence"])
    for cell in summary.cells:
        record, closing = cell.entry.record, cell.entry.closing
        surface = record.surface or UNKNOWN_SURFACE if record else summary.surface
        row = [
            cell.run_id,
            cell.batch.paths.batch_id,
            cell.model,
            record and record.fingerprint,
            cell.variant,
            surface,
            summary.source,
        ]
        metrics = [cell.status, cell.result, cell.cost, *(getattr(record, name, None) for name in _METRICS)]
        writer.writerow(
            map(_inert, [*row, *metrics, closing and closing.title, cell.publication, cell.why, cell.evidence])
        )
    return text.getvalue()
