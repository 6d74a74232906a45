"""How much is audited, and when the audits disagree too much. Pure."""

import math
from collections.abc import Iterable

from pytest_spike.core.text import digest
from pytest_spike.experiment.stats import as_written, exceeds


def sample(run_ids: Iterable[str], size: int, seed: str) -> list[str]:
    """Pick `size` cells: the same on every run, and mostly the same when more are added."""
    return sorted(run_ids, key=lambda run_id: digest(seed, run_id))[:size]


def audit_size(accepts: int, ratio: float) -> int:
    return math.ceil(accepts * as_written(ratio))


def diverges(disagreements: int, audits: int, limit: float) -> bool:
    """Whether the share of audits that disagree is over the limit."""
    return audits > 0 and exceeds(disagreements, audits, limit)
