"""Where each model of a batch stands among the others, and which of them get more cells."""

import enum
import math
from collections.abc import Iterable, Mapping

from pytest_spike.experiment.people import is_more_than_a_slip
from pytest_spike.experiment.settling import Mark, Sample

_WORTH = 1.1  # times cheaper than the leader, that a rival must be able to be
_ALONGSIDE = 2.5  # times the best hope, up to which other models get their first repeat in the same round
_CLOSE_BEHIND = 1.5  # the same, for later repeats


class Standing(enum.StrEnum):
    """Where a model stands. All but the first need no more cells."""

    OPEN = "undecided"
    PROVEN = "proven"
    DISPUTED = "awaiting ratings"
    OUT = "ruled out"
    EXPENSIVE = "too dear"
    CEILING = "undecided at the ceiling"
    REFERENCE = "a baseline"

    @property
    def in_words(self) -> str:
        """As users read it. Its value is what `--json` has."""
        if self is Standing.EXPENSIVE:
            return "too expensive"
        return self.value


_UNDECIDED = (Standing.OPEN, Standing.CEILING, Standing.DISPUTED)


class Field:
    """Every model of a batch, against one target. A batch that `settles` drops the models that cannot win."""

    def __init__(self, samples: Mapping[str, Sample], target: float, *, settles: bool) -> None:
        self.samples = samples
        self.settles = settles
        self._target = target
        people = [sample.people for sample in samples.values()]
        rejected = sum(each.rejected for each in people)
        self.doubts_the_judge = is_more_than_a_slip(rejected, sum(each.rated for each in people))
        self.standings = {name: self._standing(sample) for name, sample in samples.items()}
        proven = [name for name in samples if self.standings[name] is Standing.PROVEN]
        self.leader = min(proven, key=self._rank, default=None)
        if settles and self.leader:
            self._drop_the_expensive(samples[self.leader].success_cost / _WORTH)
        elif settles and not {Standing.OPEN, Standing.DISPUTED}.intersection(self.standings.values()):
            self._ask_the_baselines()

    def _rank(self, name: str) -> tuple[float, float, float]:
        """By cost, and where that is unknown by pass rate."""
        sample = self.samples[name]
        rate = sample.rate if math.isinf(sample.success_cost) else 0
        return sample.success_cost, -rate, -sample.interval[0]

    def _standing(self, sample: Sample) -> Standing:
        if sample.is_baseline:
            return Standing.REFERENCE
        judged = self._standing_with_the_judge(sample)
        people = sample.people
        if not people.is_used and not self.doubts_the_judge:
            return judged

        if people.rated and sample.would_be_proven_by(people, self._target):
            return Standing.PROVEN
        if people.is_used and people.estimate().high < self._target:
            return Standing.OUT
        is_doubted = judged is Standing.PROVEN and (self.doubts_the_judge or people.rejected)
        is_defended = judged is Standing.OUT and people.is_used and sample.rate >= self._target
        if is_doubted or is_defended:
            return Standing.DISPUTED
        return judged

    def _standing_with_the_judge(self, sample: Sample) -> Standing:
        if sample.is_proven(self._target):
            return Standing.PROVEN
        if sample.is_ruled_out(self._target, settles=self.settles):
            return Standing.OUT
        if self.settles and all(mark in (Mark.PASSED, Mark.FAILED) for repeat in sample.repeats for mark in repeat):
            return Standing.CEILING
        return Standing.OPEN

    def _drop_the_expensive(self, to_beat: float) -> None:
        for name in self.undecided:
            sample = self.samples[name]
            if sample.cell_cost is not None and sample.hope >= to_beat:
                self.standings[name] = Standing.EXPENSIVE

    def _ask_the_baselines(self) -> None:
        """Give the baselines their cells. With no contender left, they tell a hard task from weak models."""
        for name, sample in self.samples.items():
            if sample.is_baseline and sample.cells_owed_as_a_baseline():
                self.standings[name] = Standing.OPEN

    @property
    def undecided(self) -> list[str]:
        """The contenders that are neither proven nor dropped."""
        still_in = (name for name, standing in self.standings.items() if standing in _UNDECIDED)
        return [name for name in still_in if not self.samples[name].is_baseline]

    def next_round(self, guesses: Mapping[str, float], available: Iterable[str]) -> dict[str, int]:
        """The cells that each model should have after it, best hope first. `guesses` are cell costs by list price."""
        hopes = {name: self.hope(name, guesses) for name in available if self.standings[name] is Standing.OPEN}
        best = min((hope for name, hope in hopes.items() if self.samples[name].records), default=0)
        cheapest = min(hopes.values(), default=0)
        wanted = {}
        for name in sorted(hopes, key=hopes.__getitem__):
            sample = self.samples[name]
            lead = _CLOSE_BEHIND if sample.has_begun else _ALONGSIDE
            if sample.is_baseline:
                wanted[name] = sample.cells_owed_as_a_baseline()
            elif not sample.records and (self.leader or hopes[name] <= _ALONGSIDE**2 * cheapest):
                wanted[name] = sample.cells_for_a_first_verdict()  # to see what a cell costs
            elif sample.records and (self.leader or hopes[name] <= best * lead):
                wanted[name] = sample.cells_to_decide(self._target)
        return wanted

    def hope(self, name: str, guesses: Mapping[str, float]) -> float:
        """The least that a success may well cost. Before a model's first cell, it follows from its list price."""
        sample = self.samples[name]
        if sample.records or name not in guesses:
            return sample.hope
        tried = ((self.samples[other].cell_cost, guess) for other, guess in guesses.items() if other in self.samples)
        return guesses[name] * min((cost / guess for cost, guess in tried if cost and guess), default=1) / 2
