"""Which models still matter to the decision, and how many more cells each needs. Pure. See docs/settling.md."""

import enum
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from pytest_spike.core.records import RunRecord, cost_at_most
from pytest_spike.core.sequential import Count, evidence_above, evidence_below

_FIRST_RISK, _LATER_RISK = 0.04, 0.01  # of a false go: among the first run's models, and among all that are added
_MOST_RISK = 0.025  # for one model, so that a go agrees with the 95% interval
_RISK_OF_A_MISS = 0.05
_MARGIN = 0.1  # a model is ruled out once it is below the target plus this
_WORTH = 1.1  # times cheaper than the leader, that a rival must be able to be
_ALONGSIDE = 2.5  # times the best hope, up to which other models get cells in the same round
_LEAST_REPEAT = 4  # cells; a model with fewer briefs gets several repeats at once
_BASELINE_CELLS = 10


class Standing(enum.StrEnum):
    """Where a model stands. All but the first need no more cells."""

    OPEN = "undecided"
    PROVEN = "proven"
    OUT = "ruled out"
    DEAR = "too dear"
    CEILING = "undecided at the ceiling"
    REFERENCE = "a baseline"


def risks(runs: Iterable[Iterable[str]]) -> dict[str, float]:
    """Each model's share of the 5%, from the contenders of each run. A share never changes once it is given."""
    shares: dict[str, float] = {}
    added = 0
    for contenders in runs:
        new = [model for model in contenders if model not in shares]
        whole = _FIRST_RISK
        if shares and new:
            added += 1
            whole = _LATER_RISK / (added * (added + 1))
        shares |= {model: min(_MOST_RISK, whole / len(new)) for model in new}
    return shares


def ruled_out_below(target: float) -> float:
    return target + min(_MARGIN, (1 - target) / 2)


@dataclass(frozen=True)
class Sample:
    """One model's planned cells, repeat by repeat, each with its record if it has ended."""

    repeats: Sequence[Sequence[RunRecord | None]]
    risk: float
    is_baseline: bool = False

    @cached_property
    def records(self) -> list[RunRecord]:
        return [record for repeat in self.repeats for record in repeat if record]

    @cached_property
    def looks(self) -> list[Count]:
        """Only whole repeats count, and none after a cell that has not ended, since failures end sooner."""
        looks, passed, cells = [], 0, 0
        for repeat in self.repeats:
            if not all(repeat):
                break
            passed += sum(record.pass_gate for record in repeat if record)
            cells += len(repeat)
            looks.append((passed, cells))
        return looks

    @cached_property
    def passed(self) -> int:
        return sum(record.pass_gate for record in self.records)

    @cached_property
    def cell_cost(self) -> float | None:
        total = cost_at_most(self.records)
        return total / len(self.records) if self.records and total is not None else None

    @property
    def success_cost(self) -> float:
        is_known = self.passed and self.cell_cost is not None
        return (self.cell_cost or 0) * len(self.records) / self.passed if is_known else math.inf

    @cached_property
    def hope(self) -> float:
        """The least that a success may well turn out to cost. What an outage left uncertain is not in it."""
        known = [record.cost_yuan for record in self.records if record.cost_yuan is not None]
        if not known:
            return 0
        doubt = 1 / math.sqrt(len(self.records))
        return fmean(known) * math.exp(-0.7 * doubt) / min(1, self.passed / len(self.records) + doubt)

    def verdict(self, target: float) -> Standing:
        if self.passed and any(evidence_above(target, *look) >= 1 / self.risk for look in self.looks):
            return Standing.PROVEN
        has_failed = self.passed < len(self.records)
        if (
            has_failed
            and self.looks
            and evidence_below(ruled_out_below(target), *self.looks[-1]) >= 1 / _RISK_OF_A_MISS
        ):
            return Standing.OUT
        return Standing.CEILING if len(self.looks) == len(self.repeats) else Standing.OPEN

    def cells_for_a_proof(self, target: float, growth: float = 3) -> int:
        """In all, if it goes on a little better than so far: whole repeats, up to `growth` times the cells it has."""
        passed, cells = self.looks[-1] if self.looks else (0, 0)
        rate, total = min(1, (passed + 1) / max(1, cells)), cells
        for repeat in self.repeats[len(self.looks) :]:
            total += len(repeat)
            is_proof = evidence_above(target, passed + rate * (total - cells), total) >= 1 / self.risk
            if total - cells >= _LEAST_REPEAT and (is_proof or total >= growth * max(1, cells)):
                break
        return total


class Field:
    """Every model of a batch, against one target."""

    def __init__(self, samples: Mapping[str, Sample], target: float) -> None:
        self.samples, self._target = samples, target
        verdicts = {name: sample.verdict(target) for name, sample in samples.items() if not sample.is_baseline}
        proven = [name for name, verdict in verdicts.items() if verdict is Standing.PROVEN]
        self.leader = min(proven, key=lambda name: samples[name].success_cost, default=None)
        to_beat = samples[self.leader].success_cost / _WORTH if self.leader else math.inf
        self.standings = dict.fromkeys(samples, Standing.REFERENCE) | verdicts
        for name, verdict in verdicts.items():
            if verdict in (Standing.OPEN, Standing.CEILING) and samples[name].records and samples[name].hope >= to_beat:
                self.standings[name] = Standing.DEAR if samples[name].cell_cost is not None else verdict
        if not self.leader and Standing.OPEN not in verdicts.values():  # it tells a hard task from weak models
            unasked = (name for name in samples.keys() - verdicts.keys() if self._baseline_cells(name))
            self.standings |= dict.fromkeys(unasked, Standing.OPEN)

    def _baseline_cells(self, name: str) -> int:
        """How many it should have, if it has fewer."""
        sample, total = self.samples[name], 0
        for repeat in sample.repeats:
            total += len(repeat) if total < _BASELINE_CELLS else 0
        return 0 if sample.looks and sample.looks[-1][1] >= total else total

    def next_round(self, guesses: Mapping[str, float], skipped: Iterable[str] = ()) -> dict[str, int]:
        """The cells that each model should have after it, best hope first. `guesses` are cell costs by list price."""
        waiting = {name for name, standing in self.standings.items() if standing is Standing.OPEN} - set(skipped)
        hopes = {name: self.hope(name, guesses) for name in self.samples if name in waiting}
        best = min((hope for name, hope in hopes.items() if self.samples[name].records), default=0)
        cheapest = min(hopes.values(), default=0)
        wanted = {}
        for name in sorted(hopes, key=hopes.__getitem__):
            sample = self.samples[name]
            if sample.is_baseline:
                wanted[name] = self._baseline_cells(name)
            elif not sample.records and (self.leader or hopes[name] <= _ALONGSIDE**2 * cheapest):
                wanted[name] = 1  # to see what a cell costs
            elif sample.records and (self.leader or hopes[name] <= best * (_ALONGSIDE if not sample.looks else 1.5)):
                wanted[name] = sample.cells_for_a_proof(self._target)
        return wanted

    def hope(self, name: str, guesses: Mapping[str, float]) -> float:
        sample = self.samples[name]
        if sample.records or name not in guesses:
            return sample.hope
        tried = ((self.samples[other].cell_cost, guess) for other, guess in guesses.items() if other in self.samples)
        return guesses[name] * min((cost / guess for cost, guess in tried if cost and guess), default=1) / 2
