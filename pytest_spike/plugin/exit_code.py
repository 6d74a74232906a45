"""A run's exit code. Pure."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

import pytest

from pytest_spike.core.records import Outcome
from pytest_spike.engine.messages import Finished

STOPPED = 10


class Minimum(NamedTuple):
    """The pass rates that each model must reach, in all and on each brief."""

    in_all: float
    on_a_brief: float

    def misses(self, outcomes: Collection[Outcome]) -> list[str]:
        passes = defaultdict(list)
        for record in (outcome.record for outcome in outcomes if outcome.record):
            passes[record.model, "", self.in_all, "--min-pass-rate"].append(record.pass_gate)
            on_brief = f" on {record.brief_variant}"
            passes[record.model, on_brief, self.on_a_brief, "--min-brief-pass-rate"].append(record.pass_gate)
        return [
            f"{model} passed {sum(results)} of {len(results)}{where}, which is under {flag} {least:g}"
            for (model, where, least, flag), results in passes.items()
            if sum(results) / len(results) < least
        ]


def exit_code(finished: Finished, outcomes: Collection[Outcome], minimum: Minimum | None, pytests: int) -> int:
    """`pytests` is pytest's own code, from which the kills that `minimum` forgives are gone. It is never lowered."""
    undone = any(outcome.record is None and outcome.is_needed for outcome in outcomes)
    if "interrupted" in finished.stops:
        return pytests or pytest.ExitCode.INTERRUPTED
    if finished.publishing_held or (undone and any(kind != "maxfail" for kind in finished.stops)):
        return STOPPED
    if finished.stops and undone:  # -x, which xdist reports as an interruption
        return pytest.ExitCode.TESTS_FAILED
    if minimum is None or pytests != pytest.ExitCode.OK:
        return pytests
    return pytest.ExitCode.OK if not undone and not minimum.misses(outcomes) else pytest.ExitCode.TESTS_FAILED
