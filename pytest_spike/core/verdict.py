"""A verdict, in the shape that is stored and that a runner may bring."""

from typing import NamedTuple

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel


class _Part(BaseModel):
    """Stored with camelCase keys. Keys that another judge adds are kept."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, extra="allow", defer_build=True
    )


class GateResult(_Part):
    """One gate. `passed` is None if it could not be tried."""

    gate: str
    passed: bool | None = None
    fatal: bool = True
    detail: str | None = ""


class Check(_Part):
    """One part of a gate that has several."""

    name: str
    ok: bool | None = None


class RichGate(_Part):
    """A gate that is made of checks."""

    passed: bool | None = None
    checks: list[Check] = []


class Layer(_Part):
    """Every gate's result."""

    passed: bool = False
    gate_results: list[GateResult] = []
    rich_game_gates: dict[str, RichGate] = {}


class FailureClass(NamedTuple):
    """Where a game failed, as its record says it. `gate` is the gate, with its check if it has one."""

    stage: str | None = None
    system: str | None = None
    gate: str | None = None


class Verdict(_Part):
    """Whether a game is accepted, with each gate's result."""

    decision: str
    reasons: list[str] = []
    layer_results: dict[str, Layer] = {}

    @property
    def layer(self) -> Layer:
        return self.layer_results.get("L1") or Layer()

    @property
    def pass_gate(self) -> bool:
        return self.decision == "accept" and self.layer.passed

    @property
    def failed_gate(self) -> str | None:
        """The first fatal gate that failed, as "gate" or "gate.check"."""
        for result in self.layer.gate_results:
            if result.fatal and result.passed is False:
                return result.gate
        for name, gate in self.layer.rich_game_gates.items():
            if gate.passed is False:
                check = next((check.name for check in gate.checks if check.ok is False), None)
                return f"{name}.{check}" if check else name
        return None
