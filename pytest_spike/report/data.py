"""The report for programs and spreadsheets: JSON and CSV."""

import csv
import io
from typing import Any

from pytest_spike.analysis import breakdown
from pytest_spike.analysis.alerts import alerts
from pytest_spike.analysis.decision import decide
from pytest_spike.analysis.summary import UNKNOWN_SURFACE, ModelSummary, Summary
from pytest_spike.core.text import printable
from pytest_spike.report import people

_FORMULA_SIGNS = tuple("=+-@＝＋－＠")
_FIGURES = (
    "cells",
    "passed",
    "pass_rate",
    "ci",
    "cost_per_success",
    "median_repairs",
    "reply_repairs",
    "replies_cut_off",
    "price_sources",
)
_NAMES = ("run_id", "batch", "model", "config", "variant", "surface", "source", "status", "result", "cost_yuan")
_METRICS = (
    "pass_gate", "stage", "fail_stage", "fail_system", "fail_gate", "repairs", "model_calls", "cost_uncertain_yuan",
    "review_cost_yuan", "tokens_in", "tokens_out", "tokens_cached", "wall_seconds", "file_count", "total_loc",
)  # fmt: skip


def _dollars(yuan: float | None, summary: Summary) -> float | None:
    if yuan is None:
        return None
    return yuan / summary.experiment.usd_cny


def _model(model: ModelSummary, summary: Summary) -> dict[str, Any]:
    facts = {"model": model.name, **{name: getattr(model, name) for name in _FIGURES}}
    facts["tags"] = {
        tag: {value: each._asdict() for value, each in scores.items()} for tag, scores in model.tags.items()
    }
    if model.first_submission:
        facts["first_submission"] = model.first_submission._asdict()
    if model.sample.people.rated:
        facts["people"] = people.as_json(model)
    best = breakdown.reference(summary)
    pair = breakdown.paired(model, best) if best and best is not model else None
    if best and pair:
        facts["against"] = {
            "model": best.name,
            "briefs": pair.briefs,
            "difference": pair.difference,
            "ci": pair.interval(),
        }
    if summary.is_settled:
        facts["standing"] = summary.field.standings[model.name]
    if summary.currency.code == "USD":
        facts["cost_per_success_usd"] = _dollars(model.cost_per_success, summary)
    return facts


def as_json(summary: Summary) -> dict[str, Any]:
    return {
        "models": [_model(model, summary) for model in summary.models],
        "decision": decide(summary)._asdict(),
        "source": summary.source,
        "partial": summary.partial,
        "notes": alerts(summary),
    }


def _inert(value: object) -> object:
    """A value that is safe in a spreadsheet, which would run text that begins like a formula."""
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith(_FORMULA_SIGNS):
        return f"'{printable(value)}"
    return printable(value)


def results_csv(summary: Summary) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    has_dollars = summary.currency.code == "USD"
    header = [*_NAMES, *_METRICS, "title", "publication", "why", "evidence"]
    if has_dollars:
        header.append("cost_usd")
    briefs = [cell.brief for cell in summary.cells]
    tags = list(dict.fromkeys(tag for brief in briefs for tag in brief.tags))
    header += ["judge_passed", "overruled", "people_say_it_works", "brief"]
    header += [*(f"tag_{tag}" if tag in header else tag for tag in tags)]
    writer.writerow(map(_inert, header))
    for cell, brief in zip(summary.cells, briefs, strict=True):
        record = cell.entry.record
        ended = cell.entry.ended
        surface = summary.surface
        if record:
            surface = record.surface or UNKNOWN_SURFACE
        row = [cell.run_id, cell.batch.paths.batch_id, cell.model, record and record.fingerprint, cell.variant]
        row += [surface, summary.source, cell.status, cell.result]
        metrics = [cell.cost, *(getattr(record, name, None) for name in _METRICS)]
        words = [ended and ended.title, cell.publication, cell.why, cell.evidence]
        values = [*row, *metrics, *words]
        if has_dollars:
            values.append(_dollars(cell.cost, summary))
        values += [record and record.as_judged.pass_gate, record and record.overruled and record.overruled.why]
        values += [cell.entry.approval, brief.text, *map(brief.tags.get, tags)]
        writer.writerow(map(_inert, values))
    return text.getvalue()


def tags_csv(summary: Summary) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["model", "tag", "value", "cells", "passed", "pass_rate"])
    for model in summary.models:
        for tag, scores in model.tags.items():
            for value, (passed, cells) in scores.items():
                writer.writerow(map(_inert, [model.name, tag, value, cells, passed, passed / cells]))
    return text.getvalue()
