"""Replay: what a ledger's rows add up to. Pure, and tolerant of any rows being lost."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from pytest_spike.core.briefs import Brief
from pytest_spike.core.contender import Contender
from pytest_spike.core.records import RunRecord, usage_of
from pytest_spike.core.text import digest, name_key
from pytest_spike.store import rows, upgrade
from pytest_spike.store.cell_state import SECOND_OPINIONS, CellState, Ended, Progress, Spend, Tariffs
from pytest_spike.store.ratings import Rating
from pytest_spike.store.rows import Row
from pytest_spike.store.verdicts import counting_verdict, record_of, with_overruling


def stage_key(round_: int, stage: str, data: dict[str, Any]) -> str:
    """What identifies a stage row, so that a resumed cell does not write it again."""
    if not data:
        return f"{round_}:{stage}:"
    return f"{round_}:{stage}:{digest(data)[:16]}"


@dataclass
class State:
    """A batch, as the rows so far tell it."""

    runs: list[rows.RunRow] = field(default_factory=list)
    cells: dict[str, CellState] = field(default_factory=dict)
    total: Spend = field(default_factory=Spend)
    in_flight: dict[str, rows.RequestRow] = field(default_factory=dict)
    costliest_request: dict[str, float] = field(default_factory=dict)  # by model: the largest worst case so far
    costliest_call: dict[str, float] = field(default_factory=dict)  # by model: the most that a runner's call has cost
    slowest_reply: dict[str, float] = field(default_factory=dict)  # by model, in seconds
    charged_as: dict[str, list[rows.ModelFacts]] = field(default_factory=dict)  # by model: the terms of its replies
    designs: dict[str, str] = field(default_factory=dict)  # the first cell to have each set of rules
    stops: list[rows.StopRow] = field(default_factory=list)  # of the latest run
    earlier_stops: list[rows.StopRow] = field(default_factory=list)
    errors: Counter[str] = field(default_factory=Counter)  # failed attempts, by message
    opinions: dict[tuple[str, str], rows.OpinionRow] = field(default_factory=dict)
    waived: set[str] = field(default_factory=set)  # audits that an unfreeze has overruled
    freeze: rows.FreezeRow | None = None
    publish_failures: int = 0  # in a row
    ended: bool = True
    problems: list[str] = field(default_factory=list)  # lines that could not be read
    lost_run: str | None = None  # why the latest run's row, and so its budget, is not known

    def __getitem__(self, run_id: str) -> CellState:
        if run_id not in self.cells:
            self.cells[run_id] = CellState()
        return self.cells[run_id]

    @property
    def budget(self) -> float | None:
        if not self.runs:
            return None
        return self.runs[-1].budget

    @property
    def tariffs(self) -> Tariffs:
        """Each model's latest price."""
        return {name: facts.tariff for run in self.runs for name, facts in run.models.items() if facts.tariff}

    @property
    def contenders(self) -> dict[str, Contender]:
        """Each model as it was last asked, under the batch's latest settings."""
        asked = {name: contender for run in self.runs for name, contender in run.contenders.items()}
        if not asked:
            return {}
        latest = next(contender for run in reversed(self.runs) for contender in run.contenders.values())
        return {name: latest.in_place_of(contender) for name, contender in asked.items()}

    @property
    def briefs(self) -> dict[str, Brief]:
        return {name: run.brief(name) for run in self.runs for name in run.briefs}

    @property
    def adopted(self) -> list[RunRecord]:
        """The records that are in the records file alone."""
        return [entry.record for entry in self.cells.values() if entry.record and not entry.ended]

    def abandon_requests(self) -> None:
        """Count each request in flight at its worst case, since its run is over and no reply will come."""
        for request in self.in_flight.values():
            self.total.uncertain += request.worst_yuan
            cell = self[request.run_id]
            cell.spend_for(request.purpose).uncertain += request.worst_yuan
            if request.purpose == "runner":
                self.total.cut_short[request.model] += 1
                cell.spend.cut_short[request.model] += 1
            if cell.progress:
                cell.progress.crashed = True
        self.in_flight.clear()

    def adopt(self, records: Iterable[RunRecord]) -> None:
        """Count the records that the ledger does not know as done, and as spent."""
        for record in records:
            cell = self[record.run_id]
            if cell.record:
                continue
            cell.record = with_overruling(upgrade.with_repeat(record), cell.overruling)
            if cell.spend.calls or cell.spend.known is not None:
                continue
            self.total.known = (self.total.known or 0) + (record.cost_yuan or 0)
            self.total.uncertain += record.cost_uncertain_yuan
            if record.cost_yuan is None and (record.tokens_in or record.tokens_out):
                self.total.unpriced.append((record.model, usage_of(record)))

    def take_ratings(self, ratings: Iterable[Rating]) -> None:
        for rating in ratings:
            self[rating.run_id].answers[name_key(rating.by)] = rating

    def apply(self, row: Row) -> None:
        match row:
            case rows.RequestRow():
                self._request(row)
            case rows.ReplyRow():
                self._reply(row)
            case rows.StageRow():
                self._stage(row)
            case rows.PlayRow():
                self._play(row)
            case rows.VerdictRow():
                self._verdict(row)
            case rows.BuildRow():
                self._build(row)
            case rows.ShelvedRow():
                self._shelve(row)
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
            case rows.OverrulingRow():
                self._overrule(row)
            case rows.MarkRow(type="end"):
                self.abandon_requests()
                self.ended = True

    def _run(self, row: rows.RunRow) -> None:
        self.abandon_requests()
        self.runs.append(row)
        self.earlier_stops += self.stops
        self.stops = []
        self.ended = False
        self.lost_run = None
        for cell in self.cells.values():
            cell.doing = ""
        for planned in row.new_cells:
            self[planned.run_id].cell = planned

    def _request(self, row: rows.RequestRow) -> None:
        if self.ended and not self.lost_run:
            self.lost_run = "the ledger has requests of a run whose own row is missing"
        self.in_flight[row.id] = row
        self.costliest_request[row.model] = max(row.worst_yuan, self.costliest_request.get(row.model, 0))
        cell = self[row.run_id]
        if not cell.record:
            cell.begun().tag = row.tag
            cell.doing = row.purpose

    def _reply(self, row: rows.ReplyRow) -> None:
        self.in_flight.pop(row.id, None)
        cell = self[row.run_id]
        self.total.add(row)
        cell.spend_for(row.purpose).add(row)
        if row.purpose == "runner" and row.cost_yuan is not None and not row.error:
            self.costliest_call[row.model] = max(row.cost_yuan, self.costliest_call.get(row.model, 0))
        if row.error:
            self.errors[f"{row.model}: {row.error}"] += 1
        else:
            self._note_terms(row.model)
            self.slowest_reply[row.model] = max(row.seconds, self.slowest_reply.get(row.model, 0))

        if cell.record and row.purpose not in ("audit", "retest"):
            return

        progress = cell.begun()
        progress.seconds += row.seconds
        if row.reply or row.result is not None:
            progress.replies[row.key] = row
        if row.is_misnamed:
            progress.misnamed[row.key] = row
        if row.reply and row.reply.model and row.purpose in ("design", "build"):
            progress.served_models[row.reply.model] = None
        if row.reply and row.reply.host and row.purpose in ("design", "build"):
            progress.served_hosts[row.reply.host] = None
        if row.price_source and row.purpose not in SECOND_OPINIONS:
            progress.price_sources[row.price_source] = None

        if row.purpose in ("design", "review"):
            cell.timing.design += row.seconds
        elif row.purpose in ("build", "runner"):
            cell.timing.build += row.seconds

    def _shelve(self, row: rows.ShelvedRow) -> None:
        cell = self[row.run_id]
        cell.shelved = row
        cell.doing = ""
        if row.discards_attempt:
            cell.failed_attempts += 1
            cell.spend.unfinished = cell.spend.known or 0
            cell.progress = Progress()

    def _note_terms(self, model: str) -> None:
        if not self.runs:
            return
        facts = self.runs[-1].models.get(model)
        if facts:
            known = self.charged_as.setdefault(model, [])
            if facts not in known:
                known.append(facts)

    def _play(self, row: rows.PlayRow) -> None:
        cell = self[row.run_id]
        if not cell.record:
            cell.begun().plays[row.key] = row
            cell.begun().seconds += row.seconds
            if row.browser_seconds is None:
                cell.timing.play += row.seconds
            else:
                cell.timing.play += row.browser_seconds

    def _verdict(self, row: rows.VerdictRow) -> None:
        cell = self[row.run_id]
        cell.verdicts.append(row)
        self._conclude(cell)

    def _build(self, row: rows.BuildRow) -> None:
        cell = self[row.build.run_id]
        cell.built = cell.built or row
        self._conclude(cell)

    def _overrule(self, row: rows.OverrulingRow) -> None:
        cell = self[row.run_id]
        cell.overruling = row
        if cell.record:
            cell.record = with_overruling(cell.record, row)
        if cell.record and cell.ended:
            cell.ended = cell.ended._replace(record=cell.record)

    def _conclude(self, cell: CellState) -> None:
        """Give a cell its record, once it has both a build and a verdict that counts."""
        built = cell.built
        verdict = built and counting_verdict(built.build, cell.verdicts)
        if not built or not verdict:
            return
        cell.record = with_overruling(record_of(built.build, verdict), cell.overruling)
        cell.ended = Ended(cell.record, verdict.ts, built.title, verdict.screenshots, built.design, built.severity)
        cell.progress = None
        cell.shelved = None
        cell.doing = ""

    def _stage(self, row: rows.StageRow) -> None:
        cell = self[row.run_id]
        if row.stage == "publish":
            cell.publish = row
            cell.postcheck = None
        elif row.stage == "postcheck":
            cell.postcheck = row
        elif not cell.record and row.status != "infra_fail":
            cell.begun().stages[stage_key(row.round, row.stage, row.data)] = row
            cell.doing = {"submit": "build", "callback": "play"}.get(row.stage, cell.doing)
            if row.stage == "dedup_gate" and "designHash" in row.data:
                self.designs.setdefault(row.data["designHash"], row.run_id)

        if row.stage in ("publish", "postcheck") and cell.published:
            self.publish_failures = 0
        elif row.stage in ("publish", "postcheck") and row.status == "fail":
            self.publish_failures += 1

    def _unfreeze(self) -> None:
        self.freeze = None
        self.publish_failures = 0
        self.waived = {run_id for kind, run_id in self.opinions if kind == "audit"}
        for cell in self.cells.values():
            if not cell.published:
                cell.publish = cell.postcheck = None
