"""A batch's cells as the reports see them."""

from typing import Literal, NamedTuple

from pytest_spike.core.briefs import Brief
from pytest_spike.core.text import name_key
from pytest_spike.experiment import samples
from pytest_spike.experiment.field import Standing
from pytest_spike.store.cell_state import CellState
from pytest_spike.store.paths import BatchPaths
from pytest_spike.store.state import State

CellStatus = Literal["done", "partial", "shelved", "untouched", "not needed"]


SHOWN_AS = {"accept": "passed", "kill": "failed", "shelved": "error"}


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
    def brief(self) -> Brief:
        """As the latest run that had it tells it. Without a ledger, a record still has its tags."""
        cell = self.entry.cell
        for run in reversed(self.batch.state.runs):
            if cell and cell.variant in run.briefs:
                return run.brief_of(cell)
        return Brief(name=self.variant, tags=self.entry.record.tags if self.entry.record else {})

    @property
    def status(self) -> CellStatus:
        entry = self.entry
        if entry.record:
            return "done"
        if not self.is_needed:
            return "not needed"
        if entry.shelved and entry.shelved.status == "infra_fail" and not entry.doing:
            return "shelved"
        if entry.doing or entry.has_spent:
            return "partial"
        return "untouched"

    @property
    def result(self) -> str:
        record = self.entry.record
        if not record:
            return self.status
        if record.pass_gate:
            return "accept"
        return "kill"

    @property
    def outcome(self) -> str:
        """Its result in the words that users read."""
        return SHOWN_AS.get(self.result, self.result)

    @property
    def why(self) -> str:
        """Why it failed, or why it has not ended."""
        entry = self.entry
        state = self.batch.state
        if entry.record:
            if entry.record.reason or entry.record.pass_gate:
                return entry.record.reason
            return entry.record.fail_stage or ""
        if not self.is_needed:
            return "the decision does not depend on it"
        if entry.shelved and not entry.doing:
            return entry.shelved.reason
        for stop in state.stops:
            if not stop.models or self.model in stop.models:
                return stop.reason
        if state.ended:
            return "not in the last run"
        return "the run has not got to its end"

    @property
    def evidence(self) -> str:
        if self.entry.record:
            return self.entry.record.evidence or ""
        has_begun = self.entry.has_spent or self.status == "shelved"
        if has_begun and self.batch.state.runs[-1].source != "synthetic":
            return self.batch.paths.evidence(self.run_id)
        return ""

    @property
    def cost(self) -> float | None:
        if self.entry.record:
            return self.entry.record.cost_yuan
        spend = self.entry.spend
        if spend.usage:
            return spend.cost(self.batch.state.tariffs)
        return spend.known

    @property
    def publication(self) -> str:
        row = self.entry.postcheck or self.entry.publish
        if not row:
            return ""
        if self.entry.published:
            return "published"
        return f"accept_unpublished: {row.data.get('reason', 'not checked yet')}"


def cells_of(batch: StoredBatch) -> list[CellView]:
    """The batch's cells, each with whether the decision needs it."""
    state = batch.state
    members = samples.members(state)
    closed = set()
    if state.runs and state.runs[-1].settle:
        target = state.runs[-1].experiment["target_pass_rate"]
        field = samples.settled_field(members, samples.history(state), samples.baselines_of(state), target)
        closed = {model for model, standing in field.standings.items() if standing is not Standing.OPEN}

    views = []
    for entry in members:
        named = entry.record or entry.cell
        assert named
        is_needed = name_key(entry.model) not in closed or bool(entry.doing)
        views.append(CellView(batch, named.run_id, entry.model, entry.brief, entry, is_needed))
    return views
