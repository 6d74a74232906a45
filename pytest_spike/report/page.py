"""The report as one HTML page that needs no network. The page draws itself from the data that is put in it."""

import json
import os
from pathlib import Path
from typing import Any

from pytest_spike.core.text import printable, yuan
from pytest_spike.ledger.state import Gates
from pytest_spike.report import notes
from pytest_spike.report.cells import CellView
from pytest_spike.report.decision import decide
from pytest_spike.report.summary import ModelSummary, Summary

_ASSETS = Path(__file__).with_name("assets")


def _cell(cell: CellView, folder: str, patterns: dict[Gates, int]) -> dict[str, Any]:
    entry, record, row = cell.entry, cell.entry.record, cell.entry.record_row
    facts = {
        "id": cell.run_id,
        "result": cell.result,
        "why": printable(cell.why),
        "cost": yuan(cell.cost) if cell.status not in ("untouched", "not needed") else None,
        "gates": patterns.setdefault(entry.gates, len(patterns)),
        "publication": cell.publication,
        "title": row and row.title,
        "shots": row and row.screenshots,
        # Only a folder that this batch planned is linked, never a path that a records file names.
        "folder": folder if entry.cell and cell.evidence else None,
        "playable": bool(row and record and record.version_id and record.stage == "play"),
        "figures": record
        and [record.tokens_in, record.tokens_cached, record.tokens_out, record.repairs, record.wall_seconds],
    }
    return {name: value for name, value in facts.items() if value or name == "gates"}


def _model(model: ModelSummary) -> dict[str, Any]:
    return {
        "name": model.name,
        "baseline": model.baseline,
        "row": notes.table_row(model),
        "rate": model.pass_rate,
        "ci": model.ci,
        "price": model.cost_per_success,
        "repairs": model.median_repairs,
        "systems": model.by_system,
        "stages": model.by_stage,
    }


def html(summary: Summary, home: Path) -> str:
    """`home` is the folder that the page will be in."""
    patterns: dict[Gates, int] = {}
    folders = {id(b): Path(os.path.relpath(b.paths.folder / "cells", home)).as_posix() for b in summary.batches}
    matrix = [
        [
            [variant, [_cell(cell, folders[id(cell.batch)], patterns) for cell in cells]]
            for variant, cells in model.by_variant.items()
        ]
        for model in summary.models
    ]
    data = {
        "name": summary.name,
        "purpose": summary.purpose,
        "target": summary.target,
        "decision": decide(summary)._asdict(),
        "alerts": notes.alerts(summary),
        "columns": notes.COLUMNS,
        "footnote": f"{notes.spending(summary)} {notes.SCOPE}",
        "accounting": summary.accounting,
        "models": [_model(model) for model in summary.models],
        "matrix": matrix,
        "gates": list(patterns),
        "sections": notes.sections(summary),
    }
    page, style, script = ((_ASSETS / f"report.{kind}").read_text("utf-8") for kind in ("html", "css", "js"))
    embedded = json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    return page.replace("/*STYLE*/", style).replace("/*SCRIPT*/", script).replace("/*DATA*/", embedded)
