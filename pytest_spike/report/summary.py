"""Batches as the reports see them: every planned cell, and each model's figures."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Literal, NamedTuple

from pytest_spike.core.config import Settings
from pytest_spike.core.errors import Refusal
from pytest_spike.core.records import RunRecord
from pytest_spike.core.text import count, digest
from pytest_spike.ledger.paths import BatchPaths
from pytest_spike.ledger.state import CellState, State
from pytest_spike.llm.profiles import BUILT_IN
from pytest_spike.report.stats import wilson

UNKNOWN_SURFACE = "unknown"
CellStatus = Literal["done", "partial", "shelved", "untouched"]


class Batch(NamedTuple):
    paths: BatchPaths
    state: State


class CellView(NamedTuple):
    batch: Batch
    run_id: str
    model: str
    variant: str
    entry: CellState

    @property
    def status(self) -> CellStatus:
        entry = self.entry
        if entry.record:
            return "done"
        if entry.shelved and entry.shelved.status == "infra_fail" and not entry.doing:
            return "shelved"
        return "partial" if entry.doing or entry.spend.calls or entry.spend.at_most else "untouched"

    @property
    def result(self) -> str:
        record = self.entry.record
        return ("accept" if record.pass_gate else "kill") if record else self.status

    @property
    def why(self) -> str:
        entry, state = self.entry, self.batch.state
        if entry.record:
            return entry.record.reason or ("" if entry.record.pass_gate else entry.record.fail_stage or "")
        if entry.shelved and not entry.doing:
            return entry.shelved.reason
        stop = next((row for row in state.stops if not row.models or self.model in row.models), None)
        return stop.reason if stop else "not in the last run" if state.ended else "the run has not got to its end"

    @property
    def evidence(self) -> str:
        if self.entry.record:
            return self.entry.record.evidence or ""
        has_folder = self.status != "untouched" and self.batch.state.runs[-1].source != "synthetic"
        return self.batch.paths.evidence(self.run_id) if has_folder else ""

    @property
    def cost(self) -> float | None:
        return self.entry.record.cost_yuan if self.entry.record else self.entry.spend.known

    @property
    def publication(self) -> str:
        row = self.entry.postcheck or self.entry.publish
        if not row:
            return ""
        return (
            "published" if self.entry.published else f"accept_unpublished: {row.data.get('reason', 'not checked yet')}"
        )


@dataclass
class ModelSummary:
    name: str
    baseline: bool
    planned: list[CellView]

    @cached_property
    def records(self) -> list[RunRecord]:
        return [cell.entry.record for cell in self.planned if cell.entry.record]

    @cached_property
    def failures(self) -> list[RunRecord]:
        return [record for record in self.records if not record.pass_gate]

    @property
    def cells(self) -> int:
        return len(self.records)

    @property
    def passed(self) -> int:
        return self.cells - len(self.failures)

    @property
    def pass_rate(self) -> float | None:
        return self.passed / self.cells if self.cells else None

    @property
    def ci(self) -> tuple[float, float]:
        return wilson(self.passed, self.cells)

    @cached_property
    def cost(self) -> float | None:
        """Of the cells that ended, failed ones included. Unknown if that of any of them is."""
        costs = [record.cost_yuan for record in self.records]
        return None if None in costs or not costs else sum(filter(None, costs))

    @cached_property
    def cost_at_most(self) -> float | None:
        if any(record.cost_yuan is None and not record.cost_uncertain_yuan for record in self.records):
            return None
        return sum((record.cost_yuan or 0) + record.cost_uncertain_yuan for record in self.records)

    def per_success(self, cost: float | None) -> float | None:
        return cost / self.passed if self.passed and cost is not None else None

    @property
    def cost_per_success(self) -> float | None:
        return self.per_success(self.cost)

    @cached_property
    def median_repairs(self) -> float | None:
        repairs = [record.repairs for record in self.records if record.pass_gate and record.repairs is not None]
        return median(repairs) if repairs else None

    @property
    def cache_share(self) -> float | None:
        read = sum(record.tokens_in or 0 for record in self.records)
        return sum(record.tokens_cached or 0 for record in self.records) / read if read else None

    @cached_property
    def by_variant(self) -> dict[str, list[CellView]]:
        grouped = defaultdict(list)
        for cell in self.planned:
            grouped[cell.variant].append(cell)
        return dict(grouped)

    @property
    def by_stage(self) -> Counter[str]:
        return Counter(record.fail_stage or "unnamed" for record in self.failures)

    @property
    def by_system(self) -> Counter[str]:
        return Counter(record.fail_system or "none" for record in self.failures)

    @cached_property
    def cut_short(self) -> bool:
        """Stopped by a run of kills, so its rate is more likely too low than too high."""
        undone = [cell for cell in self.planned if not cell.entry.record]
        return any(
            row.kind == "kill_streak" and cell.model in row.models for cell in undone for row in cell.batch.state.stops
        )


@dataclass
class Summary:
    batches: list[Batch]
    models: list[ModelSummary]
    surface: str
    source: str
    target: float
    purpose: str

    @property
    def name(self) -> str:
        return "+".join(batch.paths.batch_id for batch in self.batches)

    @cached_property
    def cells(self) -> list[CellView]:
        return [cell for model in self.models for cell in model.planned]

    @cached_property
    def statuses(self) -> Counter[str]:
        return Counter(cell.status for cell in self.cells)

    @property
    def partial(self) -> bool:
        return self.statuses["done"] < len(self.cells)

    @property
    def accounting(self) -> str:
        parts = ", ".join(
            f"{self.statuses[status]:,} {status}" for status in ("done", "partial", "shelved", "untouched")
        )
        return f"{count(len(self.cells), 'planned cell')}: {parts}"

    def duplicates(self, field: Literal["design_hash", "version_id"]) -> list[list[str]]:
        groups = defaultdict(list)
        for cell in self.cells:
            if key := getattr(cell.entry.record, field, None):
                groups[key].append(cell.run_id)
        return [group for group in groups.values() if len(group) > 1]


def cells_of(batch: Batch) -> list[CellView]:
    """Every cell that was planned or recorded, less those that a later run dropped from the matrix untouched."""
    views, last = [], batch.state.runs[-1] if batch.state.runs else None
    for run_id, entry in batch.state.cells.items():
        if entry.record:
            views.append(CellView(batch, run_id, entry.record.model, entry.record.brief_variant, entry))
        elif (cell := entry.cell) and last:
            in_matrix = cell.model in last.models and cell.variant in last.variants and cell.i < last.n
            if in_matrix or entry.spend.calls or entry.spend.at_most:
                views.append(CellView(batch, run_id, cell.model, cell.variant, entry))
    return views


def _settings_of(batch: Batch, model: str, batches: list[Batch]) -> str:
    """The same for two batches exactly when their cells of this model may be pooled."""

    def matters(name: str, value: object) -> bool:
        if name.startswith("the brief of"):  # other variants are welcome; one variant with two briefs is not
            return any(other.state.identity.get(name, value) != value for other in batches)
        return name.endswith(f"of model {model.casefold()}") or not re.match(
            r"--prefix|the spelling|.* of model ", name
        )

    return digest({name: value for name, value in batch.state.identity.items() if matters(name, value)})


def _is_baseline(model: str, batch: Batch, settings: Settings) -> bool:
    roles = [run.models[model].role for run in reversed(batch.state.runs) if model in run.models]
    roles += [own.role for name, own in settings.models.items() if own.role and name.casefold() == model.casefold()]
    roles += [p.role for p in BUILT_IN.values() if model.casefold() in (p.name.casefold(), p.id.casefold())]
    return roles[:1] == ["baseline"]


def _only(what: str, found: dict[str, str]) -> str:
    if len(found) > 1:
        listed = "; ".join(f"{batch} has {value}" for value, batch in found.items())
        raise Refusal(f"Different {what} cannot share a chart ({listed}). Report on each by itself.")
    return next(iter(found))


def summarize(batches: list[Batch], settings: Settings) -> Summary:
    surfaces: dict[str, str] = {}
    sources: dict[str, str] = {}
    groups: dict[tuple[str, str], list[CellView]] = defaultdict(list)
    counted: set[object] = set()
    for batch in batches:
        cells, runs = cells_of(batch), batch.state.runs
        records = [cell.entry.record for cell in cells if cell.entry.record]
        own = {record.surface for record in records if record.surface} or {
            runs[-1].surface if runs else UNKNOWN_SURFACE
        }
        surfaces |= dict.fromkeys(sorted(own), batch.paths.records.name)
        sources |= dict.fromkeys(
            sorted({record.source for record in records} or {runs[-1].source}), batch.paths.records.name
        )
        keys = {model: _settings_of(batch, model, batches) for model in {cell.model for cell in cells}}
        for cell in cells:
            record = cell.entry.record
            if record and record.format and (mark := (record.run_id, record.timestamp)):
                if mark in counted:  # a copy of a batch is no further evidence
                    continue
                counted.add(mark)
            groups[cell.model, keys[cell.model]].append(cell)
    times = Counter(model for model, _ in groups)
    models = [
        ModelSummary(
            f"{model} ({cells[0].batch.paths.batch_id})" if times[model] > 1 else model,
            _is_baseline(model, cells[0].batch, settings),
            cells,
        )
        for (model, _), cells in groups.items()
    ]
    # What the config says today wins over what the batch was run with.
    stated = settings.experiment.model_dump(include=settings.experiment.model_fields_set)
    run_with = next((batch.state.runs[-1].experiment for batch in batches if batch.state.runs), settings.experiment)
    experiment = run_with.model_copy(update=stated)
    surface, source = _only("measuring surfaces", surfaces), _only("kinds of results", sources)
    models.sort(key=lambda model: model.baseline)
    return Summary(
        batches, models, surface, source, experiment.target_pass_rate, run_with.purpose or experiment.purpose
    )
