"""When a run has gone wrong enough to stop. Pure."""

from collections.abc import Iterable

from pytest_spike.core.records import Outcome
from pytest_spike.experiment.stats import exceeds

INFRA_FROM = 10  # ended cells


def too_much_infra(failed: int, ended: int, ratio: float) -> bool:
    """Whether too large a share of the ended cells hit an outage or a harness fault."""
    return failed > 0 and ended >= INFRA_FROM and exceeds(failed, ended, ratio)


def gate_is_broken(bugs: int, judged: int, ratio: float) -> bool:
    """Whether a gate has crashed too often to go on.

    Once may be an odd game. Twice is the gate, unless it has judged many more.
    """
    return bugs >= 2 and exceeds(bugs, bugs + judged, ratio)


def kill_streak(outcomes: Iterable[Outcome | None], length: int, briefs: int) -> str | None:
    """The gate that `length` kills in a row failed, on more than one brief if the model has several.

    `outcomes` are in the order in which the cells began, with None for those still to end. Nothing after a cell that
    is still running counts, since failures come back sooner than successes.
    """
    if not length:
        return None

    gate = None
    variants: list[str] = []
    for outcome in outcomes:
        if outcome is None or outcome.status == "accept":
            break
        if outcome.record:
            failed = outcome.record.fail_gate or outcome.record.fail_stage or "no named gate"
            if failed != gate:
                gate = failed
                variants = []
            variants.append(outcome.record.brief_variant)
            if len(variants) >= length and len(set(variants)) >= min(2, briefs):
                return gate
    return None
