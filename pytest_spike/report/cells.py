"""A batch's cells as the reports see them."""

import itertools
from collections import defaultdict
from typing import Literal, NamedTuple

from pytest_spike.core.records import RunRecord
from pytest_spike.core.settling import Field, Sample, Standing, risks
from pytest_spike.ledger.paths import BatchPaths
from pytest_spike.ledger.state import CellState, State

CellStatus = Literal["done", "partial", "shelved", "untouched", "not needed"]


class StoredBatch(NamedTuple):
    """A batch as it was read, and where from."""

    paths: BatchPaths
    state: State


class CellView(NamedTuple):
    """One planned or recorded cell."""

    batch: StoredBatch
    run_id: str
    model: str
    variant: str
    entry: CellState
    is_needed: bool = True

    @property
    def status(self) -> CellStatus:
        entry = self.entry
        if entry.record:
            return "done"
        if not self.is_needed:
            return "not needed"
        if entry.shelved and entry.shelved.status == "infra_fail" and not entry.doing:
            return "shelved"
        return "partial" if entry.doing or entry.has_spent else "untouched"

    @property
    def result(self) -> str:
        record = self.entry.record
        if not record:
            return self.status
        return "accept" if record.pass_gate else "kill"

    @property
    def why(self) -> str:
        entry, state = self.entry, self.batch.state
        if entry.record:
            return entry.record.reason or ("" if entry.record.pass_gate else entry.record.fail_stage or "")
        if not self.is_needed:
            return "the decision does not depend on it"
        if entry.shelved and not entry.doing:
            return entry.shelved.reason
        for stop in state.stops:
            if not stop.models or self.model in stop.models:
                return stop.reason
        return "not in the last run" if state.ended else "the run has not got to its end"

    @property
    def evidence(self) -> str:
        if self.entry.record:
            return self.entry.record.evidence or ""
        has_begun = self.entry.has_spent or self.status == "shelved"
        has_folder = has_begun and self.batch.state.runs[-1].source != "synthetic"
        return self.batch.paths.evidence(self.run_id) if has_folder else ""

    @property
    def cost(self) -> float | None:
        if self.entry.record:
            return self.entry.record.cost_yuan
        return self.entry.spend.cost(self.batch.state.tariffs) if self.entry.spend.usage else self.entry.spend.known

    @property
    def publication(self) -> str:
        row = self.entry.postcheck or self.entry.publish
        if not row:
            return ""
        if self.entry.published:
            return "published"
        return f"accept_unpublished: {row.data.get('reason', 'not checked yet')}"


def cells_of(batch: StoredBatch) -> list[CellView]:
    """Every cell that was planned or recorded, less those that a later run dropped from the matrix untouched."""
    views = []
    last = batch.state.runs[-1] if batch.state.runs else None
    for run_id, entry in batch.state.cells.items():
        cell = entry.cell
        if entry.record:
            views.append(CellView(batch, run_id, entry.record.model, entry.record.brief_variant, entry))
        elif cell and last:
            in_matrix = cell.model in last.models and cell.variant in last.variants and cell.i < last.n
            if in_matrix or entry.has_spent:
                views.append(CellView(batch, run_id, cell.model, cell.variant, entry))
    return _with_needs(views, batch.state) if last and last.config.get("settle") else views


def _repeats(cells: list[CellView]) -> list[list[RunRecord | None]]:
    """Of one model in one batch, on the briefs of that batch's last run."""
    runs = cells[0].batch.state.runs
    briefs = runs[-1].variants if runs else list(dict.fromkeys(cell.variant for cell in cells))
    repeats: dict[int, dict[str, RunRecord | None]] = defaultdict(dict)
    for cell in cells:
        digits = cell.run_id.rpartition("-")[2]
        repeats[int(digits) if digits.isdecimal() else 0][cell.variant] = cell.entry.record
    return [[repeats[number].get(brief) for brief in briefs] for number in sorted(repeats)]


def sample_of(cells: list[CellView], risk: float, *, is_baseline: bool) -> Sample:
    """Where batches are pooled, the repeats that count in each come before those that do not yet."""
    counted, later = [], []
    for _, own in itertools.groupby(cells, lambda cell: cell.batch.paths):
        repeats = _repeats(list(own))
        whole = list(itertools.takewhile(all, repeats))
        counted += whole
        later += repeats[len(whole) :]
    return Sample(counted + later, risk, is_baseline)


def _with_needs(views: list[CellView], state: State) -> list[CellView]:
    last, shares = state.runs[-1], risks(state.contenders())
    samples = {}
    for model, facts in last.models.items():
        own = [view for view in views if view.model == model]
        samples[model] = sample_of(own, shares.get(model, 1), is_baseline=facts.role == "baseline")
    standings = Field(samples, last.experiment["target_pass_rate"]).standings
    return [
        view._replace(is_needed=standings.get(view.model) is Standing.OPEN or bool(view.entry.doing)) for view in views
    ]
