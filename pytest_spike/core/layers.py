"""A verdict in the nested shape that runners bring and that `spike judge --json` prints."""

from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from pytest_spike.core.verdict import Verdict


class _Part(BaseModel):
    """Written with camelCase keys. Keys that another judge adds are kept."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, extra="allow", defer_build=True
    )


class _GateResult(_Part):
    gate: str
    passed: bool | None = None
    fatal: bool = True
    detail: str | None = ""


class _Check(_Part):
    name: str
    ok: bool | None = None


class _Group(_Part):
    """The checks whose names share the part before a dot."""

    passed: bool | None = None
    checks: list[_Check] = []


class _Layer(_Part):
    passed: bool = False
    gate_results: list[_GateResult] = []
    rich_game_gates: dict[str, _Group] = {}


class LayeredVerdict(_Part):
    """The whole verdict. Only its layer `L1` is read."""

    decision: str
    reasons: list[str] = []
    layer_results: dict[str, _Layer] = {}

    def flat(self) -> Verdict:
        layer = self.layer_results.get("L1") or _Layer()
        gates = {result.gate: result.passed for result in layer.gate_results}
        failed = [result.gate for result in layer.gate_results if result.fatal and result.passed is False]
        for name, group in layer.rich_game_gates.items():
            checks = {f"{name}.{check.name}": check.ok for check in group.checks}
            gates |= checks or {name: group.passed}
            if group.passed is False:
                failed.append(next((check for check, ok in checks.items() if ok is False), name))
        if self.decision == "accept" and layer.passed:
            return Verdict(passed=True, gates=gates)
        return Verdict(passed=False, reasons=self.reasons, gates=gates, gate=next(iter(failed), None))


def _all_passed(results: list[bool | None]) -> bool | None:
    if False in results:
        return False
    if None in results:
        return None
    return True


def layered(verdict: Verdict) -> dict[str, Any]:
    """A verdict in the nested shape, ready for JSON."""
    layer = _Layer(passed=verdict.passed)
    for name, passed in verdict.gates.items():
        group_name, dot, check = name.partition(".")
        if dot:
            group = layer.rich_game_gates.setdefault(group_name, _Group())
            group.checks.append(_Check(name=check, ok=passed))
            group.passed = _all_passed([each.ok for each in group.checks])
        elif name == verdict.gate:
            layer.gate_results.append(_GateResult(gate=name, passed=passed, detail=verdict.detail))
        else:
            layer.gate_results.append(_GateResult(gate=name, passed=passed))
    decision = "accept" if verdict.passed else "fix"
    return LayeredVerdict(decision=decision, reasons=verdict.reasons, layer_results={"L1": layer}).model_dump()
