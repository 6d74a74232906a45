"""A run's exit code. Pure."""

from collections import defaultdict
from collections.abc import Collection

import pytest

from pytest_spike.core.records import Outcome
from pytest_spike.run.messages import Finished

STOPPED = 10


def _reaches(minimum: float, outcomes: Collection[Outcome]) -> bool:
    passes = defaultdict(list)
    for outcome in outcomes:
        if outcome.record:
            passes[outcome.record.model].append(outcome.record.pass_gate)
    return all(sum(results) / len(results) >= minimum for results in passes.values())


def exit_code(finished: Finished, outcomes: Collection[Outcome], minimum: float | None, pytests: int) -> int:
    """`pytests` is pytest's own code, from which the kills that `minimum` forgives are gone. It is never lowered."""
    undone = any(outcome.record is None for outcome in outcomes)
    if "interrupted" in finished.stops:
        return pytests or pytest.ExitCode.INTERRUPTED
    if finished.publishing_held or (undone and any(kind != "maxfail" for kind in finished.stops)):
        return STOPPED
    if finished.stops and undone:  # -x, which xdist reports as an interruption
        return pytest.ExitCode.TESTS_FAILED
    if minimum is None or pytests != pytest.ExitCode.OK:
        return pytests
    return pytest.ExitCode.OK if not undone and _reaches(minimum, outcomes) else pytest.ExitCode.TESTS_FAILED
