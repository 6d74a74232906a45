"""The verdict of a template's own gates, laid after that of its base. Pure."""

from collections.abc import Iterable

from pytest_spike.core.text import one_line
from pytest_spike.core.verdict import GateResult, Layer, Verdict

STRUCTURE, LOADS = "structure", "loads"
MEANINGS = {
    STRUCTURE: "The game has an index.html, and is within the size limits.",
    LOADS: "The game loads without a crash or a hang.",
}
BUILT_IN = tuple(MEANINGS)  # of a template with no base


def loaded() -> Verdict:
    results = [GateResult(gate=gate, passed=True) for gate in BUILT_IN]
    return Verdict(decision="accept", layer_results={"L1": Layer(passed=True, gate_results=results)})


def with_untried(verdict: Verdict, gates: Iterable[str]) -> Verdict:
    longer = verdict.model_copy(deep=True)
    longer.layer.gate_results += [GateResult(gate=gate) for gate in gates]
    return longer


def after(accepted: Verdict, gates: Iterable[str], failed: str | None, detail: str) -> Verdict:
    """With a failure, the gates before it are true and those after it null."""
    verdict, detail = with_untried(accepted, gates), one_line(detail, 900)
    is_reached = True
    for result in verdict.layer.gate_results:
        result.passed = True if is_reached else None
        if result.gate == failed:
            result.passed, result.detail, is_reached = False, detail, False
    if failed:
        verdict.decision, verdict.reasons, verdict.layer.passed = "fix", [f"{failed}: {detail}"], False
    return verdict
