"""The gates by name, and the verdict that a play's findings add up to, and the class of a failure."""

from collections.abc import Sequence

from pytest_spike.core.text import one_line
from pytest_spike.core.verdict import Check, FailureClass, GateResult, Layer, RichGate, Verdict

PLAIN = (
    "structure", "A_boot", "B_errors", "C_frame", "D_render",
    "E_live", "F_wiring", "G_rules", "H_progress", "I_control",
)  # fmt: skip
RICH = {
    "tripleLink": ("requiresReachable", "dagAcyclic", "mergeYields", "orderConsumes", "orderPays"),
    "economy": ("buyCharges", "rentCharged", "profitPathWin", "bankruptPathLose"),
    "latch": ("afterWin", "afterLoss"),
}
NAMES = (*PLAIN, *(f"{gate}.{check}" for gate, checks in RICH.items() for check in checks))
MEANINGS = {
    "structure": "The game has an index.html and a sound design.json, and is within the size limits.",
    "A_boot": "The game loads and starts.",
    "B_errors": "Nothing throws, hangs or crashes.",
    "C_frame": "Its clock runs at the right speed.",
    "D_render": "What a player needs is drawn, in its place.",
    "E_live": "The screen follows the game.",
    "F_wiring": "Clicks and drags do what they should.",
    "G_rules": "What the rules forbid does not happen.",
    "H_progress": "Orders come and go as they should.",
    "I_control": "Every box takes the mouse, and restart works.",
    "tripleLink.requiresReachable": "Every order can be made from the supplies.",
    "tripleLink.dagAcyclic": "No recipe needs its own output.",
    "tripleLink.mergeYields": "Merging gives the recipe's item.",
    "tripleLink.orderConsumes": "Serving an order takes its items.",
    "tripleLink.orderPays": "Serving an order pays its reward.",
    "economy.buyCharges": "Buying takes the right price.",
    "economy.rentCharged": "Rent is taken on time.",
    "economy.profitPathWin": "The game can be won.",
    "economy.bankruptPathLose": "The game can be lost.",
    "latch.afterWin": "Nothing changes after a win.",
    "latch.afterLoss": "Nothing changes after a loss.",
}

_CLASS_OF_RICH = {
    "tripleLink": ("triple_link", "presentation"),
    "economy": ("economy", "resource"),
    "latch": ("seven_gate", "presentation"),
}
_SYSTEM_OF_CHECK = {
    "tripleLink.requiresReachable": "order",
    "tripleLink.orderConsumes": "order",
    "tripleLink.orderPays": "order",
    "tripleLink.dagAcyclic": "merge",
    "tripleLink.mergeYields": "merge",
}


class GateFailure(Exception):
    """The game broke the contract. `gate` is a plain gate, or "gate.check"."""

    def __init__(self, gate: str, detail: str, box: Sequence[float] | None = None) -> None:
        super().__init__(f"{gate}: {detail}")
        self.gate = gate
        self.detail = detail
        self.box = box  # to be marked in the evidence


def _all_passed(results: set[bool | None]) -> bool | None:
    """None if nothing failed but some check never ran."""
    if False in results:
        return False
    return None if None in results else True


def verdict(proven: set[str], failure: GateFailure | None) -> Verdict:
    """With a failure, its gate is false, those proven before it are true, and the rest are null."""

    def outcome(name: str) -> bool | None:
        if failure and name == failure.gate:
            return False
        return True if failure is None or name in proven else None

    rich = {}
    for gate, names in RICH.items():
        checks = [Check(name=name, ok=outcome(f"{gate}.{name}")) for name in names]
        rich[gate] = RichGate(passed=_all_passed({check.ok for check in checks}), checks=checks)
    detail = one_line(failure.detail, 900) if failure else ""
    plain = [GateResult(gate=g, passed=outcome(g), detail=detail if outcome(g) is False else "") for g in PLAIN]
    return Verdict(
        decision="fix" if failure else "accept",
        reasons=[f"{failure.gate}: {detail}"] if failure else [],
        layer_results={"L1": Layer(passed=failure is None, gate_results=plain, rich_game_gates=rich)},
    )


def classify(failed: Verdict) -> FailureClass:
    """It may be a runner's verdict, with gates of other names."""
    for result in failed.layer.gate_results:
        if result.fatal and result.passed is False:
            if result.gate.startswith("structure") or result.gate == "build":
                return FailureClass("build", None, result.gate)
            is_shown = any(word in result.gate.lower() for word in ("wiring", "control", "render", "live"))
            return FailureClass("seven_gate", "presentation" if is_shown else None, result.gate)
    for name, (stage, system) in _CLASS_OF_RICH.items():
        gate = failed.layer.rich_game_gates.get(name)
        if gate and gate.passed is False:
            check = next((check.name for check in gate.checks if check.ok is False), None)
            full_name = f"{name}.{check}" if check else name
            return FailureClass(stage, _SYSTEM_OF_CHECK.get(full_name, system), full_name)
    return FailureClass()
