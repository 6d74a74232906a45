"""The gates by name, and the verdict that a play's findings add up to."""

from pytest_spike.core.text import one_line
from pytest_spike.core.verdict import Check, GateResult, Layer, RichGate, Verdict

PLAIN = (
    "structure", "A_boot", "B_errors", "C_frame", "D_render",
    "E_live", "F_wiring", "G_rules", "H_progress", "I_control",
)  # fmt: skip
RICH = {
    "tripleLink": ("requiresReachable", "dagAcyclic", "mergeYields", "orderConsumes", "orderPays"),
    "economy": ("buyCharges", "rentCharged", "profitPathWin", "bankruptPathLose"),
    "latch": ("afterWin", "afterLoss"),
}


class Fault(Exception):
    """The game broke the contract. `gate` is a plain gate, or "gate.check"."""

    def __init__(self, gate: str, detail: str) -> None:
        super().__init__(f"{gate}: {detail}")
        self.gate = gate
        self.detail = detail


def verdict(proven: set[str], fault: Fault | None) -> Verdict:
    """With a fault, its gate is false, those proven before it are true, and the rest are null."""

    def outcome(name: str) -> bool | None:
        if fault is None:
            return True
        return False if name == fault.gate else name in proven or None

    rich = {}
    for gate, names in RICH.items():
        checks = [Check(name=name, ok=outcome(f"{gate}.{name}")) for name in names]
        results = {check.ok for check in checks}
        rich[gate] = RichGate(passed=False if False in results else None not in results or None, checks=checks)
    detail = one_line(fault.detail, 900) if fault else ""
    plain = [GateResult(gate=g, passed=outcome(g), detail=detail if outcome(g) is False else "") for g in PLAIN]
    return Verdict(
        decision="fix" if fault else "accept",
        reasons=[f"{fault.gate}: {detail}"] if fault else [],
        layer_results={"L1": Layer(passed=fault is None, gate_results=plain, rich_game_gates=rich)},
    )
