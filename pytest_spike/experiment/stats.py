"""Shares, and intervals for a pass rate."""

import math
from collections.abc import Sequence
from fractions import Fraction
from statistics import NormalDist, fmean

_Z = NormalDist().inv_cdf(0.975)


def as_written(share: float) -> Fraction:
    """The decimal that the user wrote: in floats, 20% of 15 rounds up to 4."""
    return Fraction(str(share))


def exceeds(part: int, whole: int, share: float) -> bool:
    return Fraction(part, whole) > as_written(share)


def wilson(passed: float, cells: float, risk: float = 0.05) -> tuple[float, float]:
    """The Wilson score interval, which by default is the 95% one."""
    if not cells:
        return 0.0, 1.0
    z = NormalDist().inv_cdf(1 - risk / 2)
    centre = (passed + z**2 / 2) / (cells + z**2)
    half = z * math.sqrt(max(0, passed * (cells - passed)) / cells + z**2 / 4) / (cells + z**2)
    low = centre - half
    high = centre + half
    if not passed:
        low = 0.0
    if passed >= cells:
        high = 1.0
    return low, high


def pass_mark(cells: int, rate: float, risk: float) -> tuple[int, float]:
    """The exact binomial test: the fewest passes that a model of this rate reaches with a chance of at most `risk`.

    Returns them with that chance. They are more than `cells` if no number of passes would do.
    """
    if rate <= 0:
        return 1, 0.0
    if rate >= 1:
        return cells + 1, 0.0
    chance = 0.0
    for passed in range(cells, -1, -1):
        failed = cells - passed
        log_ways = math.lgamma(cells + 1) - math.lgamma(passed + 1) - math.lgamma(failed + 1)
        exactly = math.exp(log_ways + passed * math.log(rate) + failed * math.log(1 - rate))
        if chance + exactly > risk:
            return passed + 1, chance
        chance += exactly
    return 0, chance


def newcombe(
    first: tuple[float, float], second: tuple[float, float], correlation: float = 0, risk: float = 0.05
) -> tuple[float, float]:
    """The interval of the first rate less the second, from each one's (passed, cells). By default it is the 95% one."""
    rate = first[0] / first[1]
    other = second[0] / second[1]
    low, high = wilson(*first, risk)
    other_low, other_high = wilson(*second, risk)

    def joined(one: float, another: float) -> float:
        return math.sqrt(max(0, one**2 + another**2 - 2 * correlation * one * another))

    difference = rate - other
    return difference - joined(rate - low, other_high - other), difference + joined(high - rate, other - other_low)


class Paired:
    """Two contenders' results on the same briefs, as (passed, cells) for each. Every brief weighs the same.

    Briefs that are hard for both, or easy for both, say nothing about the difference, and so narrow its interval.
    """

    def __init__(self, first: Sequence[tuple[int, int]], second: Sequence[tuple[int, int]]) -> None:
        self.briefs = len(first)
        rates = [[passed / cells for passed, cells in side] for side in (first, second)]
        self.rates = (fmean(rates[0]), fmean(rates[1]))
        self.cells = tuple(self.briefs**2 / sum(1 / cells for _, cells in side) for side in (first, second))
        together = fmean(one * other for one, other in zip(*rates, strict=True)) - self.rates[0] * self.rates[1]
        spread = math.sqrt(math.prod(rate * (1 - rate) for rate in self.rates))
        correction = 1 / (2 * min(self.cells))  # Newcombe's, for few cells
        self._correlation = max(0, together - correction) / spread if spread else 0

    @property
    def difference(self) -> float:
        return self.rates[0] - self.rates[1]

    def interval(self, first_rate: float | None = None) -> tuple[float, float]:
        """The 95% interval of the difference, or what it would be if the first had another rate."""
        rate = self.rates[0] if first_rate is None else first_rate
        first = (rate * self.cells[0], self.cells[0])
        return newcombe(first, (self.rates[1] * self.cells[1], self.cells[1]), self._correlation)


def _noise(cells: Sequence[tuple[float, bool]]) -> float:
    """The variance of the logarithm of cost per success, by the delta method."""
    cost = sum(cost for cost, _ in cells)
    passed = sum(passed for _, passed in cells)
    if not cost:
        return 0
    return sum((each / cost - is_pass / passed) ** 2 for each, is_pass in cells)


def is_near_tie(first: Sequence[tuple[float, bool]], second: Sequence[tuple[float, bool]]) -> bool:
    """Whether two costs per success are within each other's noise. Each cell is its cost, and whether it passed."""
    prices = [sum(cost for cost, _ in cells) / sum(passed for _, passed in cells) for cells in (first, second)]
    if not all(prices):
        return not any(prices)
    return abs(math.log(prices[0] / prices[1])) <= _Z * math.sqrt(_noise(first) + _noise(second)) + 1e-9
