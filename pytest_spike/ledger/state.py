"""Replay: what a ledger's rows add up to. Pure, and tolerant of any rows being lost."""

import functools
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from pytest_spike.core.cells import Cell
from pytest_spike.core.records import RunRecord
from pytest_spike.core.text import digest
from pytest_spike.core.usage import Usage
from pytest_spike.ledger import rows
from pytest_spike.ledger.rows import Row

Gates = tuple[tuple[str, bool | None], ...]


@dataclass(slots=True)
class Spend:
    known: float | None = None  # None: no priced usage has been reported
    uncertain: float = 0.0
    calls: int = 0  # replies, not attempts
    usage: dict[str, Usage] = field(default_factory=dict)

    @property
    def at_most(self) -> float:
        return (self.known or 0) + self.uncertain

    def add(self, row: rows.ReplyRow) -> None:
        if row.cost_yuan is not None:
            self.known = (self.known or 0) + row.cost_yuan
        if row.usage:
            self.usage[row.model] = self.usage[row.model] + row.usage if row.model in self.usage else row.usage
        self.uncertain += row.uncertain_yuan
        self.calls += row.reply is not None


@dataclass(slots=True)
class Progress:
    """What a cell needs in order to go on. Dropped once the cell has its record."""

    replies: dict[str, rows.ReplyRow] = field(default_factory=dict)
    plays: dict[str, rows.PlayRow] = field(default_factory=dict)
    stages: dict[str, rows.StageRow] = field(default_factory=dict)
    verdicts: set[int] = field(default_factory=set)
    served_models: dict[str, None] = field(default_factory=dict)
    seconds: float = 0.0
    crashed: bool = False  # a request was in flight at a crash


@dataclass(slots=True)
class CellState:
    cell: Cell | None = None
    record: RunRecord | None = None
    spend: Spend = field(default_factory=Spend)
    review: Spend = field(default_factory=Spend)
    progress: Progress | None = None  # None: untouched, or done
    doing: str = ""  # in the latest run
    shelved: rows.ShelvedRow | None = None
    closing: rows.RecordRow | None = None
    round: int = 0
    gates: Gates = ()  # of the last verdict
    publish: rows.StageRow | None = None
    postcheck: rows.StageRow | None = None

    def begun(self) -> Progress:
        self.progress = self.progress or Progress()
        return self.progress

    def purse(self, purpose: rows.Purpose) -> Spend:
        return self.spend if purpose in ("design", "build", "runner") else self.review

    @property
    def published(self) -> bool:
        return bool(self.postcheck and self.postcheck.status == "ok")


def _gates(layer: dict[str, Any]) -> Gates:
    found = [(result["gate"], result["passed"]) for result in layer.get("gateResults", ())]
    for name, gate in layer.get("richGameGates", {}).items():
        found += [(f"{name}.{check['name']}", check["ok"]) for check in gate["checks"]] or [(name, gate["passed"])]
    return tuple(found)


@functools.lru_cache(maxsize=1024)
def _shared(gates: Gates) -> Gates:
    """Thousands of cells have the same few patterns."""
    return gates


def stage_key(round_: int, stage: str, data: dict[str, Any]) -> str:
    return f"{round_}:{stage}:{digest(data)[:16] if data else ''}"


@dataclass
class State:
    runs: list[rows.RunRow] = field(default_factory=list)
    cells: dict[str, CellState] = field(default_factory=dict)
    total: Spend = field(default_factory=Spend)
    unpriced: dict[str, Usage] = field(default_factory=dict)  # by model: usage that had no price when it was bought
    in_flight: dict[str, rows.RequestRow] = field(default_factory=dict)
    identity: dict[str, Any] = field(default_factory=dict)
    designs: dict[str, str] = field(default_factory=dict)  # the first cell to have each set of rules
    stops: list[rows.StopRow] = field(default_factory=list)  # of the latest run
    earlier_stops: list[rows.StopRow] = field(default_factory=list)
    errors: Counter[str] = field(default_factory=Counter)  # failed attempts, by message
    ended_at: list[datetime] = field(default_factory=list)  # of each cell that the latest run ended
    opinions: dict[tuple[str, str], rows.OpinionRow] = field(default_factory=dict)
    waived: set[str] = field(default_factory=set)  # audits that an unfreeze has overruled
    freeze: rows.FreezeRow | None = None
    publish_failures: int = 0  # in a row
    ended: bool = True
    problems: list[str] = field(default_factory=list)  # lines that could not be read

    def __getitem__(self, run_id: str) -> CellState:
        if run_id not in self.cells:
            self.cells[run_id] = CellState()
        return self.cells[run_id]

    @property
    def budget(self) -> float | None:
        return self.runs[-1].budget if self.runs else None

    def abandon_requests(self) -> None:
        """Their run is over, so no reply will come, and each may have cost its worst case."""
        for request in self.in_flight.values():
            self.total.uncertain += request.worst_yuan
            cell = self[request.run_id]
            cell.purse(request.purpose).uncertain += request.worst_yuan
            if cell.progress:
                cell.progress.crashed = True
        self.in_flight.clear()

    def apply(self, row: Row) -> None:
        match row:
            case rows.RequestRow():
                self.in_flight[row.id] = row
                if not (cell := self[row.run_id]).record:
                    cell.begun()
                    cell.doing = row.purpose
            case rows.ReplyRow():
                self._reply(row)
            case rows.StageRow():
                self._stage(row)
            case rows.PlayRow() if not (cell := self[row.run_id]).record:
                cell.begun().plays[row.key] = row
                cell.begun().seconds += row.seconds
            case rows.VerdictRow() if not (cell := self[row.run_id]).record:
                cell.begun().verdicts.add(row.round)
                cell.round = row.round
                cell.gates = _shared(_gates(row.layer_results.get("L1") or {}))
            case rows.RecordRow() if not (cell := self[row.record.run_id]).record:
                cell.record, cell.closing = row.record, row
                cell.progress, cell.shelved, cell.doing = None, None, ""
                self.ended_at.append(row.ts)
            case rows.ShelvedRow():
                self[row.run_id].shelved, self[row.run_id].doing = row, ""
            case rows.RunRow():
                self._run(row)
            case rows.StopRow():
                self.stops.append(row)
            case rows.OpinionRow():
                self.opinions[row.type, row.run_id] = row
            case rows.FreezeRow(type="freeze"):
                self.freeze = self.freeze or row
            case rows.FreezeRow():
                self._unfreeze()
            case rows.MarkRow(type="end"):
                self.abandon_requests()
                self.ended = True

    def _run(self, row: rows.RunRow) -> None:
        self.abandon_requests()
        self.runs.append(row)
        self.identity |= row.identity
        self.earlier_stops += self.stops
        self.stops, self.ended_at, self.ended = [], [], False
        for cell in self.cells.values():
            cell.doing = ""
        for planned in row.new_cells:
            self[planned.run_id].cell = planned

    def _reply(self, row: rows.ReplyRow) -> None:
        self.in_flight.pop(row.id, None)
        cell = self[row.run_id]
        self.total.add(row)
        cell.purse(row.purpose).add(row)
        if row.usage and row.cost_yuan is None:
            self.unpriced[row.model] = self.unpriced.get(row.model, Usage()) + row.usage
        if row.error:
            self.errors[f"{row.model}: {row.error}"] += 1
        if cell.record and row.purpose not in ("audit", "retest"):
            return
        progress = cell.begun()
        progress.seconds += row.seconds
        if row.reply or row.result is not None:
            progress.replies[row.key] = row
        if row.reply and row.reply.model and row.purpose in ("design", "build"):
            progress.served_models[row.reply.model] = None

    def _stage(self, row: rows.StageRow) -> None:
        cell = self[row.run_id]
        if row.stage == "publish":
            cell.publish, cell.postcheck = row, None
        elif row.stage == "postcheck":
            cell.postcheck = row
        elif not cell.record and row.status != "infra_fail":
            cell.begun().stages[stage_key(row.round, row.stage, row.data)] = row
            cell.doing = {"submit": "build", "callback": "play"}.get(row.stage, cell.doing)
            if row.stage == "dedup_gate" and "designHash" in row.data:
                self.designs.setdefault(row.data["designHash"], row.run_id)
        if row.stage in ("publish", "postcheck"):
            self.publish_failures = 0 if cell.published else self.publish_failures + (row.status == "fail")

    def _unfreeze(self) -> None:
        self.freeze, self.publish_failures = None, 0
        self.waived = {run_id for kind, run_id in self.opinions if kind == "audit"}
        for cell in self.cells.values():
            if not cell.published:
                cell.publish = cell.postcheck = None
