"""Shares, and intervals for a pass rate."""

import math
from fractions import Fraction
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)
_MOST_CELLS = 20_000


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
    return (centre - half if passed else 0.0), (centre + half if passed < cells else 1.0)


def spans(interval: tuple[float, float], target: float) -> bool:
    return interval[0] < target <= interval[1]


def cells_to_settle(passed: int, cells: int, target: float) -> int | None:
    """How many more cells would take the interval clear of the target, if the rate held. None: too close to call."""
    rate = passed / cells
    return next(
        (n - cells for n in range(cells + 1, cells + _MOST_CELLS) if not spans(wilson(rate * n, n), target)), None
    )
