"""Shares, and intervals for a pass rate."""

import math
from collections.abc import Sequence
from fractions import Fraction
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)


def as_written(share: float) -> Fraction:
    """The decimal that the user wrote: in floats, 20% of 15 rounds up to 4."""
    return Fraction(str(share))


def exceeds(part: int, whole: int, share: float) -> bool:
    return Fraction(part, whole) > as_written(share)


def wilson(passed: float, cells: int) -> tuple[float, float]:
    """The 95% Wilson score interval."""
    if not cells:
        return 0.0, 1.0
    centre = (passed + _Z**2 / 2) / (cells + _Z**2)
    half = _Z * math.sqrt(passed * (cells - passed) / cells + _Z**2 / 4) / (cells + _Z**2)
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


def newcombe(first: tuple[int, int], second: tuple[int, int]) -> tuple[float, float]:
    """The 95% interval of the first rate less the second, from each one's (passed, cells)."""
    rate = first[0] / first[1]
    other = second[0] / second[1]
    low, high = wilson(*first)
    other_low, other_high = wilson(*second)
    difference = rate - other
    below = math.hypot(rate - low, other_high - other)
    above = math.hypot(high - rate, other - other_low)
    return difference - below, difference + above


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
