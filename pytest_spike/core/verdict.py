"""A verdict, and the classification of a failed one."""

from typing import NamedTuple

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class _Part(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, extra="allow", defer_build=True
    )


class GateResult(_Part):
    gate: str
    passed: bool | None = None
    fatal: bool = True
    detail: str | None = ""


class Check(_Part):
    name: str
    ok: bool | None = None


class RichGate(_Part):
    passed: bool | None = None
    checks: list[Check] = []


class Layer(_Part):
    passed: bool = False
    gate_results: list[GateResult] = []
    rich_game_gates: dict[str, RichGate] = {}


class Failure(NamedTuple):
    """Where a game failed: `gate` is the gate, with its check if it has one."""

    stage: str | None
    system: str | None
    gate: str | None


_SYSTEM_OF_LINK = {
    "requiresReachable": "order",
    "orderConsumes": "order",
    "orderPays": "order",
    "dagAcyclic": "merge",
    "mergeYields": "merge",
}
_RICH_GATES = {
    "tripleLink": ("triple_link", "presentation"),
    "economy": ("economy", "resource"),
    "latch": ("seven_gate", "presentation"),
}


class Verdict(_Part):
    decision: str
    reasons: list[str] = []
    layer_results: dict[str, Layer] = {}

    @property
    def layer(self) -> Layer:
        return self.layer_results.get("L1") or Layer()

    @property
    def pass_gate(self) -> bool:
        return self.decision == "accept" and self.layer.passed

    def failure(self) -> Failure:
        for result in self.layer.gate_results:
            if result.fatal and result.passed is False:
                if result.gate.startswith("structure") or result.gate == "build":
                    return Failure("build", None, result.gate)
                shown = any(word in result.gate.lower() for word in ("wiring", "control", "render", "live"))
                return Failure("seven_gate", "presentation" if shown else None, result.gate)
        for name, (stage, system) in _RICH_GATES.items():
            gate = self.layer.rich_game_gates.get(name)
            if gate and gate.passed is False:
                check = next((check.name for check in gate.checks if check.ok is False), "")
                if name == "tripleLink":
                    system = _SYSTEM_OF_LINK.get(check, system)
                return Failure(stage, system, f"{name}.{check}" if check else name)
        return Failure(None, None, None)


def classify(verdict: Verdict | None, *, stuck: bool = False) -> Failure:
    if verdict is None:
        return Failure("extract", "presentation" if stuck else None, None)
    return Failure(None, None, None) if verdict.pass_gate else verdict.failure()
