"""The shop's checks by name, and the failure that names one."""

from collections.abc import Sequence

from pytest_spike.gates.parts import Check, Failure

CHECKS = (
    Check("structure", "The game has an index.html and a sound design.json, and is within the size limits.", "build"),
    Check("A_boot", "The game loads and starts."),
    Check("B_errors", "Nothing throws, hangs or crashes."),
    Check("C_frame", "Its clock runs at the right speed."),
    Check("D_render", "What a player needs is drawn, in its place.", system="presentation"),
    Check("E_live", "The screen follows the game.", system="presentation"),
    Check("F_wiring", "Clicks and drags do what they should.", system="presentation"),
    Check("G_rules", "What the rules forbid does not happen."),
    Check("H_progress", "Orders come and go as they should."),
    Check("I_control", "Every box takes the mouse, and restart works.", system="presentation"),
    Check("tripleLink.requiresReachable", "Every order can be made from the supplies.", "triple_link", "order"),
    Check("tripleLink.dagAcyclic", "No recipe needs its own output.", "triple_link", "merge"),
    Check("tripleLink.mergeYields", "Merging gives the recipe's item.", "triple_link", "merge"),
    Check("tripleLink.orderConsumes", "Serving an order takes its items.", "triple_link", "order"),
    Check("tripleLink.orderPays", "Serving an order pays its reward.", "triple_link", "order"),
    Check("economy.buyCharges", "Buying takes the right price.", "economy", "resource"),
    Check("economy.rentCharged", "Rent is taken on time.", "economy", "resource"),
    Check("economy.profitPathWin", "The game can be won.", "economy", "resource"),
    Check("economy.bankruptPathLose", "The game can be lost.", "economy", "resource"),
    Check("latch.afterWin", "Nothing changes after a win.", system="presentation"),
    Check("latch.afterLoss", "Nothing changes after a loss.", system="presentation"),
)


class GateFailure(Failure):
    """The game broke the contract. If the failure has no box of its own, it may name the order `slot` at fault."""

    def __init__(self, check: str, detail: str, box: Sequence[float] | None = None, slot: int | None = None) -> None:
        super().__init__(check, detail, box)
        self.slot = slot

    def restated(self, check: str, detail: str) -> "GateFailure":
        """The same failure, at the same place, under another check."""
        failure = GateFailure(check, detail, self.box, self.slot)
        failure.may_be_a_missing_font = self.may_be_a_missing_font
        return failure


class LooksAlike(GateFailure):
    """Two things look the same that should not. So would two letters that the machine has no font for."""

    def __init__(self, check: str, detail: str, box: Sequence[float] | None = None) -> None:
        super().__init__(check, detail, box)
        self.may_be_a_missing_font = True
