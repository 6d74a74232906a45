"""The budget, the breakers and the publishing limits, as pure rules."""

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Literal

from pytest_spike.core.records import Outcome
from pytest_spike.core.text import digest
from pytest_spike.core.usage import Tariff
from pytest_spike.ledger.state import State

INFRA_FROM = 10  # ended cells


def _exact(share: float) -> Fraction:
    """The decimal that the user wrote: in floats, 20% of 15 rounds up to 4."""
    return Fraction(str(share))


def spent(state: State, tariffs: Mapping[str, Tariff | None]) -> float:
    """The most that the ended requests can have cost. What had no price then is taken at today's."""
    unpriced = sum(tariff.cost(usage) for model, usage in state.unpriced.items() if (tariff := tariffs.get(model)))
    return state.total.at_most + unpriced


def affordable(budget: float, spent: float, reserved: float, worst: float) -> Literal["now", "later", "never"]:
    if spent + worst > budget:
        return "never"
    return "now" if spent + reserved + worst <= budget else "later"


def too_much_infra(failed: int, ended: int, ratio: float) -> bool:
    return ended >= INFRA_FROM and Fraction(failed, ended) > _exact(ratio)


def kill_streak(outcomes: Iterable[Outcome | None], length: int) -> str | None:
    """The gate that `length` kills in a row failed. `outcomes` are in plan order, with None for those still to end.

    Nothing after a cell that is still running counts, since failures come back sooner than successes.
    """
    gate, run = None, 0
    for outcome in outcomes if length else ():
        if outcome is None or outcome.status == "accept":
            break
        if outcome.record:
            failed = outcome.record.fail_gate or outcome.record.fail_stage or "no named gate"
            gate, run = failed, run + 1 if failed == gate else 1
            if run >= length:
                return gate
    return None


def sample(run_ids: Iterable[str], size: int, seed: str) -> list[str]:
    """The same cells on every run, and mostly the same when more are added."""
    return sorted(run_ids, key=lambda run_id: digest(seed, run_id))[:size]


def audit_size(accepts: int, ratio: float) -> int:
    return math.ceil(accepts * _exact(ratio))


def diverges(disagreements: int, audits: int, limit: float) -> bool:
    return audits > 0 and Fraction(disagreements, audits) > _exact(limit)
