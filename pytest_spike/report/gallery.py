"""The cells as the page's gallery gets them."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from pytest_spike.analysis.cells import CellView
from pytest_spike.analysis.summary import ModelSummary, Summary
from pytest_spike.core.text import printable
from pytest_spike.pipeline import evidence
from pytest_spike.report import exhibits, notes, people
from pytest_spike.store.cell_state import Gates
from pytest_spike.store.paths import BatchPaths, as_file_name

_COVERS = ("failure", "goal", "middle", "start")  # the screenshot that stands for a cell, the best first


def _cover(shots: list[str]) -> str | None:
    by_moment = {Path(name).stem: name for name in shots}
    for moment in _COVERS:
        if moment in by_moment:
            return by_moment[moment]
    if shots:
        return shots[-1]
    return None


class Gallery:
    """A page's rows of cells. `places` has each batch's folder, relative to the page's own in `home`."""

    def __init__(self, home: Path, places: Mapping[BatchPaths, str]) -> None:
        self._home = home
        self._places = places
        self._rows: list[dict[str, Any]] = []
        self._keys: set[str] = set()
        # Thousands of cells share a few of each, and so name them by number.
        self._checks: dict[tuple[tuple[str, str, bool | None], ...], int] = {}
        self._checks_of: dict[tuple[int, Gates], int] = {}
        self._causes: dict[str, int] = {}
        self._briefs: dict[str, str] = {}  # the text of each
        self._tags: dict[str, int] = {}
        self._laid_out = {paths: _names_in(home / place / "cells") for paths, place in places.items()}

    def add(self, name: str, model: ModelSummary, summary: Summary) -> None:
        """Add a model's row, under this name."""
        score = "no try has ended"
        if model.cells:
            score = f"{model.passed} of {model.cells} passed"
        if model.cost_per_success is not None:
            score += f" · {notes.per_success(model, summary.currency)} a success"
        tags = summary.groupings
        cells = [
            self._cell(cell, repeat, summary, tags)
            for cells in model.by_variant.values()
            for repeat, cell in enumerate(cells)
        ]
        self._rows.append({"name": name, "score": score, "cells": sorted(cells, key=lambda cell: cell["repeat"])})

    def data(self) -> dict[str, Any]:
        return {
            "rows": self._rows,
            "checks": list(self._checks),
            "causes": list(self._causes),
            "briefs": self._briefs,
            "tags": list(self._tags),
        }

    def _key(self, cell: CellView) -> str:
        """What follows the # in its address. Two batches may have the same run_id."""
        key = cell.run_id
        if key in self._keys:
            key = f"{self._places[cell.batch.paths]}/{key}"
        self._keys.add(key)
        return key

    def _number_of_checks(self, gates: Gates, summary: Summary) -> int:
        if (id(summary), gates) not in self._checks_of:
            checks = tuple((name, summary.words.meaning(name), passed) for name, passed in gates)
            self._checks_of[id(summary), gates] = self._checks.setdefault(checks, len(self._checks))
        return self._checks_of[id(summary), gates]

    def _cell(self, cell: CellView, repeat: int, summary: Summary, tags: Collection[str]) -> dict[str, Any]:
        record = cell.entry.record
        row = cell.entry.ended
        brief = cell.brief
        self._briefs[cell.variant] = printable(brief.text)
        labels = [printable(f"{tag}: {value}") for tag, value in brief.tags.items() if tag in tags]
        facts = {
            "tags": [self._tags.setdefault(label, len(self._tags)) for label in labels],
            "key": self._key(cell),
            "brief": cell.variant,
            "repeat": repeat,
            "result": cell.result,
            "why": printable(notes.why(cell, summary)),
            "cost": summary.currency.text(cell.cost) if record or cell.entry.has_spent else None,
            "checks": self._number_of_checks(cell.entry.gates, summary),
            "publication": notes.publication(cell),
            "title": row and row.title,
            "ratings": [printable(people.said(rating)) for rating in cell.entry.ratings],
            "disagreement": printable(people.disagreement(cell) or ""),
            "isOverruled": bool(record and record.overruled) or None,
            **self._files(cell),
        }
        if record:
            facts["figures"] = [
                record.tokens_in, record.tokens_cached, record.tokens_out, record.repairs, record.wall_seconds,
            ]  # fmt: skip
        if record and not record.pass_gate:
            facts["cause"] = self._causes.setdefault(summary.words.cause(record), len(self._causes))
        return {name: value for name, value in facts.items() if value not in (None, "", [])}

    def _files(self, cell: CellView) -> dict[str, Any]:
        """Links to a cell's files.

        Only what is there is linked, and never a path that a records file names.
        """
        paths = cell.batch.paths
        name = as_file_name(cell.run_id)
        if not cell.entry.cell or name not in self._laid_out[paths]:
            return {}
        place = self._places[paths]
        folder = self._home / place / "cells" / name
        there = _names_in(folder)
        shots = [shot for shot in exhibits.screenshots(cell) if (folder / shot).is_file()]
        is_in_feed = cell.entry.published and (self._home / place / "feed" / name).is_dir()
        return {
            "folder": f"{place}/cells/{cell.run_id}",
            "has": [file for file in (evidence.PLAY_PAGE, evidence.TRANSCRIPT, exhibits.DETAILS) if file in there],
            "shots": shots,
            "cover": _cover(shots),
            "feed": f"{place}/feed/{cell.run_id}/index.html" if is_in_feed else None,
        }


def _names_in(folder: Path) -> set[str]:
    if not folder.is_dir():
        return set()
    return set(os.listdir(folder))  # noqa: PTH208
