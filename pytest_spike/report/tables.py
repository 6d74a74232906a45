"""The tables and lines that break a report's rates down, for every form of it."""

from typing import NamedTuple

from pytest_spike.analysis import breakdown
from pytest_spike.analysis.summary import Score, Summary
from pytest_spike.core.text import count, one_line
from pytest_spike.experiment.settling import FEW_BRIEFS

_MOST_BRIEFS = 30
_MOST_TAGS = 6


class Table(NamedTuple):
    """`left_out` says which rows there are besides, if any."""

    header: list[str]
    rows: list[list[str]]
    left_out: str = ""


def _with_rate(score: Score | None) -> str:
    if not score:
        return "–"
    return f"{score} ({score.passed / score.cells:.0%})"


def _turned(table: Table) -> Table:
    """A table with many models reads better with a row for each."""
    if len(table.header) - 1 <= len(table.rows):
        return table
    header, *rows = map(list, zip(table.header, *table.rows, strict=True))
    return Table(header, rows, table.left_out)


def by_tag(summary: Summary, most_values: int) -> list[Table]:
    tables = []
    for tag, values in list(summary.groupings.items())[:_MOST_TAGS]:
        rows = []
        for value in sorted(values[:most_values]):
            scores = (model.tags.get(tag, {}).get(value) for model in summary.models)
            rows.append([one_line(value, 40), *map(_with_rate, scores)])
        left_out = ""
        if len(values) > most_values:
            left_out = f"{count(len(values) - most_values, 'rarer value')} of {tag}: see tags.csv."
        tables.append(_turned(Table([f"by {tag}", *(model.name for model in summary.models)], rows, left_out)))
    return tables


def by_brief(summary: Summary) -> Table:
    """Of many briefs, it has those that failed most."""
    models = summary.models
    briefs = list(dict.fromkeys(brief for model in models for brief in model.by_variant))
    labels = dict(zip(briefs, briefs, strict=True))
    left_out = ""
    if len(briefs) > FEW_BRIEFS:
        scores = {brief: [model.scores[brief] for model in models if brief in model.scores] for brief in briefs}
        tried = [brief for brief in briefs if scores[brief]]
        tried.sort(key=lambda brief: sum(2 * each.passed - each.cells for each in scores[brief]))
        if len(briefs) > len(tried[:_MOST_BRIEFS]):
            left_out = f"These failed most, of {len(briefs):,} briefs. results.csv has every cell."
        briefs = tried[:_MOST_BRIEFS]
        cells = {cell.variant: cell for cell in summary.cells}
        labels = {brief: one_line(f"{brief} {cells[brief].brief.text}", 60) for brief in briefs}
    rows = [[labels[brief], *(str(model.scores.get(brief, "–")) for model in models)] for brief in briefs]
    table = Table(["passed, by brief", *(model.name for model in models)], rows, left_out)
    if len(briefs) > FEW_BRIEFS:
        return table
    header, *turned = map(list, zip(table.header, *table.rows, strict=True))
    return Table(header, turned, left_out)


def differences(summary: Summary) -> list[str]:
    """How each model differs from the chosen or best one."""
    best = breakdown.reference(summary)
    lines = []
    for name, pair in breakdown.differences(summary).items():
        assert best
        low, high = (round(100 * end) for end in pair.interval())
        points = f"{round(100 * pair.difference):+} points (95% interval {low:+} to {high:+})"
        lines.append(f"{name} against {best.name}, on {count(pair.briefs, 'brief')} that both have: {points}.")
    if lines and summary.is_settled:
        lines.append("--settle stopped early, so these intervals are only a guide.")
    return lines


def first_submissions(summary: Summary) -> list[str]:
    scores = [
        f"{model.name} {_with_rate(model.first_submission)}" for model in summary.models if model.first_submission
    ]
    if not scores:
        return []
    return [f"Passed at the first submission, before any check or fix: {', '.join(scores)}."]
