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
    least_cells: int = 1  # that a brief must have, to be held to its minimum

    def misses(self, outcomes: Collection[Outcome]) -> list[str]:
        """A line for each pass rate that is under its minimum."""
        passes = defaultdict(list)
        for outcome in outcomes:
            record = outcome.record
            if record:
                in_all = (record.model, "", self.in_all, "--min-pass-rate")
                on_brief = (record.model, f" on {record.brief_variant}", self.on_a_brief, "--min-brief-pass-rate")
                passes[in_all].append(record.pass_gate)
                passes[on_brief].append(record.pass_gate)

        lines = []
        for (model, where, least, flag), results in passes.items():
            passed = sum(results)
            is_too_few = where and len(results) < self.least_cells
            if passed / len(results) < least and not is_too_few:
                lines.append(f"{model} passed {passed} of {len(results)}{where}, which is under {flag} {least:g}")
        return lines


def exit_code(finished: Finished, outcomes: Collection[Outcome], minimum: Minimum | None, pytests: int) -> int:
    """The exit code of a run whose engine has finished.

    `pytests` is pytest's own code, from which the kills that `minimum` forgives are gone. It is
    never lowered.
    """
    undone = any(outcome.record is None and outcome.is_needed for outcome in outcomes)
    if "interrupted" in finished.stops:
        return pytests or pytest.ExitCode.INTERRUPTED
    if finished.publishing_held or (undone and any(kind != "maxfail" for kind in finished.stops)):
        return STOPPED
    if finished.stops and undone:  # -x, which xdist reports as an interruption
        return pytest.ExitCode.TESTS_FAILED

    if minimum is None or pytests != pytest.ExitCode.OK:
        return pytests
    if undone or minimum.misses(outcomes):
        return pytest.ExitCode.TESTS_FAILED
    return pytest.ExitCode.OK
