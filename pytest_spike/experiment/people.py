"""A model's pass rate as people would judge it, from the judge's verdict on every game and people's on a few. Pure.

It is prediction-powered inference, stratified by the judge's verdict. docs/people.md has the method.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from pytest_spike.experiment import sequential
from pytest_spike.experiment.stats import wilson

ENOUGH_RATINGS = 10
_WEIGHT_OF_A_PASS = 3  # until people disagree, since only a pass that they reject can show a go to be false


def is_more_than_a_slip(disagreements: int, rated: int) -> bool:
    """One disagreement among a few ratings may be the rater's mistake."""
    return disagreements >= 2 or (disagreements == 1 and rated >= ENOUGH_RATINGS)


class Estimate(NamedTuple):
    """A rate, and the ends of its interval."""

    rate: float
    low: float
    high: float


@dataclass(frozen=True)
class Group:
    """A model's cells that have the same verdict from the judge. A game whose raters differ counts as a fraction."""

    passed: bool
    rated: int = 0
    approved: float = 0  # of those rated
    agreed: int = 0
    unrated: int = 0
    certain: int = 0  # cells that say nothing of the others: they have no game, or are overruled
    certain_passes: int = 0

    @property
    def cells(self) -> int:
        return self.rated + self.unrated + self.certain

    def estimate(self, tail: float) -> Estimate:
        """The share of such cells that people would pass. With no rating, the judge is believed but not relied on."""
        sampled = Estimate(float(self.passed), 0, 1)
        if self.rated:
            sampled = Estimate(self.approved / self.rated, *sequential.interval(self.approved, self.rated, tail))
        if not self.certain:
            return sampled
        others = self.rated + self.unrated
        return Estimate(*((self.certain_passes + others * each) / self.cells for each in sampled))

    def with_another_rating(self) -> "Group":
        """As it would be if one more game were rated as the others were."""
        approval = self.approved / self.rated if self.rated else float(self.passed)
        return replace(self, rated=self.rated + 1, unrated=self.unrated - 1, approved=self.approved + approval)


@dataclass(frozen=True)
class People:
    """What people have said of one model's games."""

    passes: Group
    failures: Group
    may_have_stopped_early: bool = False  # the batch, not the rating

    @property
    def groups(self) -> tuple[Group, Group]:
        return self.passes, self.failures

    @property
    def rated(self) -> int:
        return self.passes.rated + self.failures.rated

    @property
    def unrated(self) -> int:
        return self.passes.unrated + self.failures.unrated

    @property
    def agreed(self) -> int:
        return self.passes.agreed + self.failures.agreed

    @property
    def rejected(self) -> int:
        """How many games the judge passed and people did not."""
        return self.passes.rated - self.passes.agreed

    @property
    def is_used(self) -> bool:
        """Whether the decision goes by this rate in place of the judge's."""
        return is_more_than_a_slip(self.rated - self.agreed, self.rated)

    def estimate(self, tail: float = sequential.TAIL) -> Estimate:
        """The doubts about each group, and about their sizes, are added as independent errors are."""
        cells = self.passes.cells + self.failures.cells
        share = self.passes.cells / cells
        shares = wilson(self.passes.cells, cells, 2 * tail)
        if self.may_have_stopped_early:
            shares = sequential.interval(self.passes.cells, cells, tail)
        estimates = [group.estimate(tail) for group in self.groups]
        weights = (share, 1 - share)

        def mixed(rates: list[float], share: float) -> float:
            return share * rates[0] + (1 - share) * rates[1]

        def end(ends: list[float], direction: int) -> float:
            # Of a group with no rating nothing is known, so it is taken at its worst.
            each_group = list(zip(self.groups, estimates, ends, strict=True))
            rates = [estimate.rate if group.rated else worst for group, estimate, worst in each_group]
            middle = mixed(rates, share)
            of_groups = [weight * (worst - rate) for weight, worst, rate in zip(weights, ends, rates, strict=True)]
            of_sizes = max(direction * (mixed(rates, each) - middle) for each in shares)
            return middle + direction * math.hypot(*of_groups, of_sizes)

        low = end([each.low for each in estimates], -1)
        high = end([each.high for each in estimates], 1)
        return Estimate(mixed([each.rate for each in estimates], share), max(0, low), min(1, high))

    def with_missing_cells(self, missing: int) -> "People":
        """As it would be if this many more cells had no game."""
        return replace(self, failures=replace(self.failures, certain=self.failures.certain + missing))

    @property
    def next_group(self) -> Group:
        """The group that is furthest from its share of the ratings."""

        def need(group: Group) -> float:
            weight = _WEIGHT_OF_A_PASS if group.passed and not self.is_used else 1
            return weight * group.unrated / (group.rated + 0.5)

        return max(self.groups, key=need)

    def with_another_rating(self) -> "People":
        group = self.next_group
        if group.passed:
            return replace(self, passes=group.with_another_rating())
        return replace(self, failures=group.with_another_rating())
