"""What one model's cells prove, and how many more it needs. docs/settling.md has the method."""

import enum
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from pytest_spike.core.records import RunRecord, finished_cost
from pytest_spike.experiment import sequential
from pytest_spike.experiment.people import People
from pytest_spike.experiment.sequential import Count, evidence_above, evidence_below
from pytest_spike.experiment.stats import pass_mark, wilson

FIRST_RISK = 0.04  # of a false go, among the models of a batch's first run
_LATER_RISK = 0.01  # among all that come later
_MOST_RISK = 0.025  # in one test of one model, so that a go agrees with the 95% interval
_FIXED_PART = 2 / 3  # of a model's risk, that the test at a fixed matrix's planned size may use
_RISK_OF_A_MISS = 0.05
_MARGIN = 0.1  # a model is ruled out once it is below the target plus this
_LEAST_ROUND = 4  # cells; a model with fewer briefs gets several repeats at once
_BASELINE_CELLS = 10
FEW_BRIEFS = 10  # are counted in whole repeats. More are drawn at random, and counted cell by cell


class Mark(enum.Enum):
    """What one cell says of its model."""

    PASSED = enum.auto()
    FAILED = enum.auto()
    DOUBTFUL = enum.auto()  # it met an error that may be the game's doing
    OUTAGE = enum.auto()
    WAITING = enum.auto()


class Selection(NamedTuple):
    """What one run set out to buy. It `is_fixed` if its size did not depend on its results."""

    repeats: Mapping[str, int]  # for each model
    briefs: frozenset[str]
    is_fixed: bool


class Share(NamedTuple):
    """A model's part of the 5% chance of a false go, and the size that was fixed for it beforehand, if any."""

    risk: float
    fixed_repeats: int | None = None


def shares(history: Iterable[Selection]) -> dict[str, Share]:
    """Divide the risk among the models of each run. A new brief is a new question, so all then get a new share."""
    given: dict[str, Share] = {}
    briefs: frozenset[str] = frozenset()
    additions = 0
    for run in history:
        newcomers = [model for model in run.repeats if model not in given]
        asked_again = []
        if run.briefs - briefs:
            asked_again = list(given)
        briefs |= run.briefs
        if not newcomers and not asked_again:
            continue

        whole = FIRST_RISK
        if given:
            additions += 1
            whole = _LATER_RISK / (additions * (additions + 1))
        risk = whole / (len(newcomers) + len(asked_again))
        given |= dict.fromkeys(asked_again + newcomers, Share(risk))
        if run.is_fixed:
            given |= {model: Share(risk, run.repeats[model]) for model in newcomers}
    return given


def ruled_out_below(target: float) -> float:
    """The rate that a model must be shown to be under, for --settle to drop it."""
    return target + min(_MARGIN, (1 - target) / 2)


def _telling(looks: Sequence[Count]) -> list[Count]:
    """The looks at which a claim has just gained cells. No other can be the first to prove it."""
    return [look for before, look in itertools.pairwise([(0, 0), *looks]) if look[0] > before[0]]


@dataclass(frozen=True)
class Sample:
    """One model's cells. Each repeat has a mark for every brief of the batch, whether or not it was bought."""

    repeats: Sequence[Sequence[Mark]]
    records: Sequence[RunRecord]
    share: Share
    people: People
    is_baseline: bool = False

    @cached_property
    def passed(self) -> int:
        return sum(record.pass_gate for record in self.records)

    @cached_property
    def may_have_stopped_early(self) -> bool:
        return any(record.settled for record in self.records)

    @cached_property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of the pass rate, over all the cells that have a verdict."""
        if self.may_have_stopped_early:
            return sequential.interval(self.passed, len(self.records))
        return wilson(self.passed, len(self.records))

    @cached_property
    def rate(self) -> float:
        """The pass rate that the decision goes by."""
        if self.people.is_used:
            return self.people.estimate().rate
        return self.passed / max(1, len(self.records))

    @cached_property
    def _steps(self) -> Sequence[Sequence[Mark]]:
        """The cells between one look at the results and the next."""
        if len(self.repeats[0]) <= FEW_BRIEFS:
            return self.repeats
        return [(mark,) for repeat in self.repeats for mark in repeat]

    @cached_property
    def _whole_steps(self) -> int:
        waiting = (number for number, step in enumerate(self._steps) if Mark.WAITING in step)
        return next(waiting, len(self._steps))

    @property
    def whole_repeats(self) -> int:
        """How many of the first repeats have been tried to their end."""
        return self._whole_steps * len(self._steps[0]) // len(self.repeats[0])

    @property
    def has_begun(self) -> bool:
        """Whether it has had its first round."""
        return self.whole_repeats > 0 or self._whole_steps >= _LEAST_ROUND

    def _looks(self, helps: Mark, harms: Mark) -> list[Count]:
        """The worst case for a claim, after each step: how many cells bear it out, and of how many.

        A cell with no verdict counts against the claim, so that neither quick results, nor errors, nor a run of the
        easy briefs alone can prove it. What speaks against it in later steps counts too.
        """
        against = (harms, Mark.DOUBTFUL)
        against_later = sum(mark in against for repeat in self.repeats for mark in repeat)
        looks = []
        helped = cells = 0
        for step in self._steps:
            helped += step.count(helps)
            cells += len(step)
            against_later -= sum(mark in against for mark in step)
            looks.append((helped, cells + against_later))
        return looks

    @cached_property
    def _passes(self) -> list[Count]:
        return self._looks(helps=Mark.PASSED, harms=Mark.FAILED)

    @cached_property
    def _failures(self) -> list[Count]:
        return self._looks(helps=Mark.FAILED, harms=Mark.PASSED)

    @property
    def _fixed_risk(self) -> float:
        return min(_MOST_RISK, _FIXED_PART * self.share.risk)

    def _evidence_needed(self, target: float) -> float:
        """The sequential test has all of the risk that the test at the fixed size does not use."""
        risk = self.share.risk
        if self.share.fixed_repeats:
            _, used = pass_mark(self.share.fixed_repeats * len(self.repeats[0]), target, self._fixed_risk)
            risk -= used
        return 1 / min(_MOST_RISK, risk)

    def is_proven(self, target: float) -> bool:
        if not self.passed:
            return False
        if self.share.fixed_repeats:
            passed, cells = self._passes[self.share.fixed_repeats * len(self._steps) // len(self.repeats) - 1]
            least, _ = pass_mark(cells, target, self._fixed_risk)
            if passed >= least:
                return True
        needed = self._evidence_needed(target)
        return any(evidence_above(target, *look) >= needed for look in _telling(self._passes))

    def would_be_proven_by(self, people: People, target: float) -> bool:
        """Whether such ratings prove the model. A gap among its cells counts against it, as for the judge."""
        tried = [number for number, step in enumerate(self._steps, 1) if set(step) != {Mark.WAITING}]
        missing = max(tried, default=0) * len(self._steps[0]) - len(self.records)
        return people.with_missing_cells(max(0, missing)).estimate(min(_MOST_RISK, self.share.risk)).low >= target

    def is_ruled_out(self, target: float, *, settles: bool) -> bool:
        looks = [(cells - failed, cells) for failed, cells in _telling(self._failures)]
        if not self.may_have_stopped_early and any(wilson(*look)[1] < target for look in looks):
            return True
        bound = ruled_out_below(target)
        return settles and any(evidence_below(bound, *look) >= 1 / _RISK_OF_A_MISS for look in looks)

    @cached_property
    def cell_cost(self) -> float | None:
        """The mean cost of a cell's finished calls. It is unknown if that of most cells is."""
        costs = [cost for cost in map(finished_cost, self.records) if cost is not None]
        if not costs or 2 * len(costs) < len(self.records):
            return None
        return fmean(costs)

    @property
    def success_cost(self) -> float:
        """The cost of a success, by which models are ranked. It is infinite with no success, or if it is unknown."""
        if not self.rate or self.cell_cost is None:
            return math.inf
        return self.cell_cost / self.rate

    @cached_property
    def hope(self) -> float:
        """The least that a success may well turn out to cost."""
        if self.cell_cost is None:
            return 0
        doubt = 1 / math.sqrt(len(self.records))
        return self.cell_cost * math.exp(-0.7 * doubt) / min(1, self.rate + doubt)

    def cells_to_decide(self, target: float, growth: float = 3) -> int:
        """How many it needs in all, in whole steps, up to `growth` times what it has.

        That is enough to prove it if it goes on a little better, or to rule it out if it goes on a little worse.
        """
        passed, cells = 0, 0
        for step in self._steps[: self._whole_steps]:
            passed += step.count(Mark.PASSED)
            cells += len(step)
        better = min(1, (passed + 1) / max(1, cells))
        worse = max(0, (passed - 1) / cells) if cells else 1
        needed = self._evidence_needed(target)
        total = cells
        for step in self._steps[self._whole_steps :]:
            total += len(step)
            more = total - cells
            is_proven = evidence_above(target, passed + better * more, total) >= needed
            is_out = evidence_below(ruled_out_below(target), passed + worse * more, total) >= 1 / _RISK_OF_A_MISS
            if more >= _LEAST_ROUND and (is_proven or is_out or total >= growth * max(1, cells)):
                break
        return total

    def cells_for_a_first_verdict(self) -> int:
        """How many cells it needs for a first verdict: one, and one more for each that has met an error."""
        marks = (mark for repeat in self.repeats for mark in repeat)
        return 1 + sum(mark is not Mark.WAITING for mark in marks)

    def cells_owed_as_a_baseline(self) -> int:
        """How many a baseline should have in all, or 0 if it has them."""
        size = len(self._steps[0])
        steps = min(len(self._steps), math.ceil(_BASELINE_CELLS / size))
        if self._whole_steps >= steps:
            return 0
        return steps * size
