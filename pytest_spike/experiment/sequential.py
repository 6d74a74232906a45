"""Evidence about a pass rate that stays valid however often it is looked at. Pure.

It is a likelihood ratio, mixed over the rates on one side of a bound. If the true rate is not on that side, the chance
that it ever reaches 1/risk is at most `risk` (Ville's inequality). With briefs that differ this holds for their mean
rate, so long as it is looked at only after whole repeats, or the briefs come in a random order.
"""

import functools
import math
from collections.abc import Callable

Count = tuple[int, int]  # passed, cells

_POINTS = 10  # rates in a mixture
TAIL = 0.025  # on each side of the interval
_LARGEST_LOG = 700


def evidence_above(bound: float, passed: float, cells: float) -> float:
    """The evidence that the true rate is above `bound`."""
    if bound <= 0:
        return math.inf
    if not bound < 1:
        return 0

    rates = (bound + (1 - bound) * (point + 0.5) / _POINTS for point in range(_POINTS))
    logs = (passed * math.log(rate / bound) + (cells - passed) * math.log((1 - rate) / (1 - bound)) for rate in rates)
    return sum(math.exp(min(log, _LARGEST_LOG)) for log in logs) / _POINTS


def evidence_below(bound: float, passed: float, cells: float) -> float:
    return evidence_above(1 - bound, cells - passed, cells)


def _last_true(holds: Callable[[float], bool]) -> float:
    """The largest rate for which `holds` is true, by bisection."""
    low, high = 0.0, 1.0
    for _ in range(20):
        middle = (low + high) / 2
        if holds(middle):
            low = middle
        else:
            high = middle
    return low


@functools.lru_cache(maxsize=4096)
def _lower_end(passed: float, cells: float, tail: float) -> float:
    return _last_true(lambda bound: evidence_above(bound, passed, cells) >= 1 / tail)


def interval(passed: float, cells: float, tail: float = TAIL) -> tuple[float, float]:
    """The interval, by default at 95%, of a rate whose sampling may have been stopped at any time, for any reason."""
    return _lower_end(passed, cells, tail), 1 - _lower_end(cells - passed, cells, tail)
