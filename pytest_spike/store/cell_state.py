"""All that a ledger tells of one cell: its spend, its progress, its verdicts and its ratings."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from pytest_spike.core.cells import Cell
from pytest_spike.core.records import RunRecord
from pytest_spike.core.usage import Tariff, Usage
from pytest_spike.store import rows
from pytest_spike.store.ratings import Rating

Gates = tuple[tuple[str, bool | None], ...]
Tariffs = Mapping[str, Tariff | None]
SECOND_OPINIONS = ("review", "audit", "retest")


@dataclass(slots=True)
class Spend:
    """What some replies used and cost."""

    known: float | None = None  # None: no priced usage has been reported
    uncertain: float = 0.0
    unfinished: float = 0.0  # of `known`: calls that ended in an error
    calls: int = 0  # replies, not attempts
    without_usage: int = 0  # of `calls`
    cut_short: Counter[str] = field(default_factory=Counter)  # by model: a runner's calls whose cost was never told
    usage: dict[str, Usage] = field(default_factory=dict)
    unpriced: list[tuple[str, Usage]] = field(default_factory=list)  # by model: what had no price when it was bought

    def add(self, row: rows.ReplyRow) -> None:
        if row.cost_yuan is not None:
            self.known = (self.known or 0) + row.cost_yuan
        elif row.usage and (row.usage.input or row.usage.output):
            self.unpriced.append((row.model, row.usage))
        if row.usage and row.model in self.usage:
            self.usage[row.model] += row.usage
        elif row.usage:
            self.usage[row.model] = row.usage
        self.uncertain += row.uncertain_yuan
        if row.error:
            self.unfinished += row.cost_yuan or 0
        if row.was_cut_short:
            self.cut_short[row.model] += 1
        if row.reply:
            self.calls += 1
        if row.reply and not row.usage and row.reply.finish not in ("refusal", "overflow"):
            self.without_usage += 1

    def cost(self, tariffs: Tariffs) -> float | None:
        """The cost of all the usage, or None if some of it has no price even now."""
        if not self.unpriced:
            return self.known
        if not all(tariffs.get(model) for model, _ in self.unpriced):
            return None
        return (self.known or 0) + self._priced_late(tariffs)

    def at_most(self, tariffs: Tariffs) -> float:
        """The cost with the worst case of what is uncertain, and without what has no price."""
        return (self.known or 0) + self._priced_late(tariffs) + self.uncertain

    def _priced_late(self, tariffs: Tariffs) -> float:
        priced = ((tariffs.get(model), usage) for model, usage in self.unpriced)
        return sum(tariff.cost(usage) for tariff, usage in priced if tariff)


@dataclass(slots=True)
class Timing:
    """The seconds that a cell spent at work, without its waits in any queue."""

    design: float = 0.0
    build: float = 0.0
    play: float = 0.0


@dataclass(slots=True)
class Progress:
    """What a cell needs in order to go on. Dropped once the cell has its record."""

    replies: dict[str, rows.ReplyRow] = field(default_factory=dict)
    misnamed: dict[str, rows.ReplyRow] = field(default_factory=dict)
    tag: str = ""
    plays: dict[str, rows.PlayRow] = field(default_factory=dict)
    stages: dict[str, rows.StageRow] = field(default_factory=dict)
    served_models: dict[str, None] = field(default_factory=dict)
    served_hosts: dict[str, None] = field(default_factory=dict)
    price_sources: dict[str, None] = field(default_factory=dict)
    seconds: float = 0.0
    crashed: bool = False  # a request was in flight at a crash


class Ended(NamedTuple):
    """A cell that has ended, with what the report and publishing need besides its record."""

    record: RunRecord
    ts: datetime
    title: str
    screenshots: list[str]
    design: str | None
    severity: rows.Severity | None


@dataclass(slots=True)
class CellState:
    """All that the ledger knows of one cell."""

    cell: Cell | None = None
    record: RunRecord | None = None
    spend: Spend = field(default_factory=Spend)
    review: Spend = field(default_factory=Spend)
    timing: Timing = field(default_factory=Timing)
    progress: Progress | None = None  # None: untouched, or done
    doing: str = ""  # in the latest run
    shelved: rows.ShelvedRow | None = None
    built: rows.BuildRow | None = None
    verdicts: list[rows.VerdictRow] = field(default_factory=list)
    ended: Ended | None = None  # None also if its record is in the records file alone
    failed_attempts: int = 0
    publish: rows.StageRow | None = None
    postcheck: rows.StageRow | None = None
    overruling: rows.OverrulingRow | None = None
    answers: dict[str, Rating] = field(default_factory=dict)  # each rater's latest

    @property
    def ratings(self) -> list[Rating]:
        """The ratings of its game that have not been taken back."""
        if not self.record or not self.answers:
            return []
        version = self.record.version_id
        return [each for each in self.answers.values() if each.works is not None and each.version_id == version]

    @property
    def approval(self) -> float | None:
        """The share of its raters who say that it works, if it has any."""
        ratings = self.ratings
        if not ratings:
            return None
        return sum(bool(rating.works) for rating in ratings) / len(ratings)

    @property
    def model(self) -> str:
        named = self.record or self.cell
        assert named
        return named.model

    @property
    def brief(self) -> str:
        if self.record:
            return self.record.brief_variant
        assert self.cell
        return self.cell.variant

    @property
    def repeat(self) -> int | None:
        """Which repeat of its brief it is. None for another tool's record."""
        if self.cell:
            return self.cell.i
        if self.record:
            return self.record.repeat
        return None

    @property
    def round(self) -> int:
        if not self.verdicts:
            return 0
        return self.verdicts[-1].round

    @property
    def gates(self) -> Gates:
        """The result of each check, in the last verdict."""
        if not self.verdicts:
            return ()
        return tuple(self.verdicts[-1].verdict.gates.items())

    @property
    def stored_game(self) -> str | None:
        """The hash of the game that it has built."""
        if not self.built:
            return None
        return self.built.build.version_id

    @property
    def has_error(self) -> bool:
        return bool(self.shelved and self.shelved.status == "infra_fail")

    def begun(self) -> Progress:
        """Its progress, which is created if it has none."""
        self.progress = self.progress or Progress()
        return self.progress

    def spend_for(self, purpose: str) -> Spend:
        if purpose in SECOND_OPINIONS:
            return self.review
        return self.spend

    @property
    def has_spent(self) -> bool:
        spend = self.spend
        has_result = self.progress and self.progress.replies
        return bool(spend.calls or spend.known or spend.uncertain or spend.cut_short or has_result)

    @property
    def published(self) -> bool:
        return bool(self.postcheck and self.postcheck.status == "ok")
