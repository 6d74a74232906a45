"""The judge's own copy of the rules. It follows one game, and checks each snapshot against the one before."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from pytest_spike.genres.shop.checks import GateFailure
from pytest_spike.genres.shop.design import Design, Order
from pytest_spike.genres.shop.player import Board, Buy, Drag, Move, Position, Serve, Tap
from pytest_spike.genres.shop.snapshot import Snapshot

RENT_SLACK = 0.5  # seconds, either way, between a multiple of rentEvery and its payment
TICK_SLACK = 1.1  # a clock or a countdown may move in whole seconds
REFILL_SECONDS = 3.35


class Ignored(GateFailure):
    """A legal move had no effect. Which gate that is depends on what else works."""

    def __init__(self, move: Move, before: Snapshot, detail: str, *, moved: bool) -> None:
        super().__init__("F_wiring", detail)
        self.move = move
        self.before = before
        self.moved = moved


class _Outcome(NamedTuple):
    """One state that the rules allow after a step."""

    phase: str
    coins: float | None  # None: whatever becomes of them
    applied: bool
    rents_paid: int


class _Slot(NamedTuple):
    """An order slot, as the referee has followed it."""

    order: Order | None
    since: float  # on the judge's clock
    deadline: float = 0  # on the game's


def _items(board: Board) -> Counter[str]:
    return Counter(item for item in board if item)


def _changes(before: Board, now: Board) -> str:
    pairs = enumerate(zip(before, now, strict=True))
    found = [f"cell {cell} {a or 'empty'} -> {b or 'empty'}" for cell, (a, b) in pairs if a != b]
    return ", ".join(found[:6]) or "the board unchanged"


@dataclass(frozen=True)
class Referee:
    """The rules' view of a game at one moment. Each step gives a new one."""

    design: Design
    seen: Snapshot
    clock: float  # the judge's, when `seen` was taken
    origin: float  # the judge's clock at the game's time 0
    slots: tuple[_Slot, ...]
    rents_paid: int = 0
    applied: bool = False  # whether the last move took effect
    expired: tuple[int, ...] = ()  # the slots whose order has just run out

    @classmethod
    def start(cls, design: Design, first: Snapshot, clock: float, longest: float) -> "Referee":
        """Check the first snapshot of play, which began at most `longest` seconds ago."""
        economy = design.economy
        if not -0.2 <= first.time <= longest * 1.1 + 0.3:
            raise GateFailure(
                "A_boot", f"time must start at 0, but it is {first.time:g} at most {longest:.1f} s into play"
            )

        due = int(max(0, first.time + RENT_SLACK) // economy.rent_every)
        paid = next((k for k in range(due + 1) if first.coins == economy.start_coins - k * economy.rent), None)
        if paid is None or any(first.board):
            seen = f"{first.coins:g} coins and the items {sorted(_items(first.board))}"
            raise GateFailure(
                "A_boot", f"play must start with {economy.start_coins} coins and an empty board, but has {seen}"
            )

        origin = clock - first.time
        slots = tuple(_Slot(None, origin) for _ in first.orders)
        blank = replace(first, time=0.0, orders=(None,) * design.order_slots)
        return cls(design, blank, origin, origin, slots, paid).after(None, first, clock)

    @property
    def position(self) -> Position:
        # A countdown in whole seconds may show up to a second more than there is.
        orders = [entry and (entry.order, entry.left - (entry.left % 1 == 0)) for entry in self.seen.orders]
        return Position(self.seen.time, int(self.seen.coins), self.seen.board, orders, self.rents_paid)

    def age(self, slot: int) -> float:
        """The seconds since a slot last opened or emptied."""
        return self.clock - self.slots[slot].since

    def quiet_seconds(self) -> float:
        """For how long nothing is due, up to 2 s: no rent, and no order opening or running out."""
        rent = (self.rents_paid + 1) * self.design.economy.rent_every - RENT_SLACK - 0.1
        orders = (slot.deadline - TICK_SLACK - 0.1 if slot.order else 0 for slot in self.slots)
        return min(2.0, min(rent, *orders) - self.seen.time)

    def ending_near(self, move: Move | None) -> bool:
        """Whether this move, or the next rent, may end the game."""
        economy = self.design.economy
        coins = self.seen.coins + self._price(move)
        rent_near = (self.rents_paid + 1) * economy.rent_every - self.seen.time < 2.5
        return coins >= economy.target_coins or (rent_near and min(coins, self.seen.coins) < 2 * economy.rent)

    def after(self, move: Move | None, now: Snapshot, clock: float) -> "Referee":
        """The referee one step on, if `now` is what the rules allow after `move` (None: only time passed)."""
        self._check_clock(now, clock, TICK_SLACK)
        try:
            outcome = next((o for o in self._outcomes(move, now.time) if self._fits(o, move, now)), None)
            if outcome is None:
                raise self._failure(move, now)
            followed = replace(self, seen=now, clock=clock, rents_paid=outcome.rents_paid, applied=outcome.applied)
            if now.phase != "playing":
                return replace(followed, expired=())

            served = None
            if isinstance(move, Serve) and outcome.applied:
                served = move.slot
            steps = [self._follow(index, index == served, now, clock) for index in range(len(self.slots))]
            slots = tuple(slot for slot, _ in steps)
            expired = tuple(index for index, (_, has_run_out) in enumerate(steps) if has_run_out)
            return replace(followed, slots=slots, expired=expired)
        except GateFailure:
            if now.time % 0.25:  # a wrong clock upsets rent and orders too, and is then the real cause
                self._check_clock(now, clock, 0.3)
            raise

    def _check_clock(self, now: Snapshot, clock: float, slack: float) -> None:
        elapsed = clock - self.origin
        earliest = elapsed
        if now.phase != "playing":  # its clock may have stopped at any time since the last step
            earliest = self.clock - self.origin
        if now.phase != "ready" and not earliest * 0.9 - slack <= now.time <= elapsed * 1.1 + slack:
            if self.origin > 1 and self.clock - self.origin < 0.4 and abs(now.time - clock) < 0.4:  # a leap at once
                raise GateFailure(
                    "A_boot", f"time must count from the start of play, but {elapsed:.1f} s in it is {now.time:.1f}"
                )
            raise GateFailure(
                "C_frame",
                f"after {elapsed:.1f} s of play at 30 frames a second, time is {now.time:.1f}; "
                "count elapsed seconds, not frames or ticks",
            )

    def is_legal(self, move: Move | None, coins: float | None = None) -> bool:
        """Whether the rules let a move take effect, with these coins or else with those last seen."""
        if coins is None:
            coins = self.seen.coins
        board = self.seen.board
        match move:
            case Buy(supply):
                return None in board and coins >= self.design.supplies[supply].cost
            case Drag(source, int(target)):
                return source != target and (board[source], board[target]) in self.design.outputs
            case Serve(slot) if entry := self.seen.orders[slot]:
                return Counter(entry.order.requires) <= _items(board)
        return False

    def _price(self, move: Move | None) -> int:
        """What a move adds to the coins, if it takes effect."""
        match move:
            case Buy(supply):
                return -self.design.supplies[supply].cost
            case Serve(slot) if entry := self.seen.orders[slot]:
                return entry.order.reward
        return 0

    def _outcomes(self, move: Move | None, time: float) -> Iterator[_Outcome]:
        """Every result that the rules allow, since rent may fall just before or just after the move."""
        economy = self.design.economy
        least = max(self.rents_paid, int((time - RENT_SLACK) // economy.rent_every))
        most = max(self.rents_paid, int((time + RENT_SLACK) // economy.rent_every))
        expiring = isinstance(move, Serve) and self.slots[move.slot].deadline < time + RENT_SLACK
        for paid in range(least, most + 1):
            for paid_before in range(self.rents_paid, paid + 1):
                coins = self.seen.coins - (paid_before - self.rents_paid) * economy.rent
                if coins < 0:
                    yield _Outcome("lost", None, False, paid)
                    continue
                possible = [self.is_legal(move, coins)]
                if expiring:  # the order may have run out just before the click
                    possible.append(False)
                for applied in possible:
                    then = coins
                    if applied:
                        then += self._price(move)
                    left = then - (paid - paid_before) * economy.rent
                    if then >= economy.target_coins:
                        yield _Outcome("won", then, applied, paid_before)
                    elif left < 0:
                        yield _Outcome("lost", None, applied, paid)
                    else:
                        yield _Outcome("playing", left, applied, paid)

    def _fits(self, outcome: _Outcome, move: Move | None, now: Snapshot) -> bool:
        same = outcome.phase == now.phase and outcome.coins in (None, now.coins)
        return same and self._board_fits(move, outcome.applied, now.board)

    def _board_fits(self, move: Move | None, applied: bool, now: Board) -> bool:
        before = self.seen.board
        changed = {cell: (a, b) for cell, (a, b) in enumerate(zip(before, now, strict=True)) if a != b}
        match move:
            case Buy(supply) if applied:
                return list(changed.values()) == [(None, self.design.supplies[supply].item)]
            case Drag(source, int(target)) if applied:
                made = self.design.outputs[before[source], before[target]]
                return changed.keys() == {source, target} and (now[source], now[target]) == (None, made)
            case Serve(slot) if applied and (entry := self.seen.orders[slot]):
                return _items(before) - _items(now) == Counter(entry.order.requires) and _items(now) <= _items(before)
            case Drag():
                return _items(before) == _items(now)
        return not changed

    def describe(self, move: Move | None) -> str:
        board = self.seen.board
        match move:
            case Buy(index):
                supply = self.design.supplies[index]
                return f"clicked supply {supply.item} (cost {supply.cost}, {board.count(None)} cells empty)"
            case Drag(source, target):
                dragged = f"dragged cell {source} ({board[source] or 'empty'})"
                if target is None:
                    return f"{dragged} beside the board"
                return f"{dragged} onto cell {target} ({board[target] or 'empty'})"
            case Serve(slot) if entry := self.seen.orders[slot]:
                wants = list(entry.order.requires)
                has = sorted(_items(board).elements())
                return f"clicked order {entry.order.id} in slot {slot} (requires {wants}; the board holds {has})"
            case Serve(slot):
                return f"clicked the empty slot {slot}"
            case Tap(cell):
                return f"clicked cell {cell} ({board[cell] or 'empty'})"
        return "did nothing"

    def _expectation(self, move: Move | None) -> str:
        board = self.seen.board
        if not self.is_legal(move):
            move = None
        match move:
            case Buy(supply):
                return f"one {self.design.supplies[supply].item} in an empty cell"
            case Drag(source, int(target)):
                return f"cell {source} empty and {self.design.outputs[board[source], board[target]]} in cell {target}"
            case Serve():
                return "exactly the required items gone"
        return "the same items on the board"

    def _failure(self, move: Move | None, now: Snapshot) -> GateFailure:
        """The failure for a step that fits no outcome, under the check that explains it best."""
        before = self.seen
        legal = self.is_legal(move)
        economy = self.design.economy
        if now.phase == "ready":
            return GateFailure(
                "G_rules", f"{self.describe(move)} at {before.time:.1f} s, and the game went back to ready"
            )

        outcomes = list(self._outcomes(move, now.time))
        expected = next((o for o in outcomes if o.rents_paid == now.time // economy.rent_every), outcomes[0])
        rent_due = outcomes[-1].rents_paid > self.rents_paid
        wanted = "phase lost"
        if expected.coins is not None:
            wanted = f"{expected.coins:g} coins and phase {expected.phase}"
        if rent_due:
            wanted += f", with the rent of {economy.rent} due every {economy.rent_every} s"
        detail = (
            f"{self.describe(move)} at {before.time:.1f} s with {before.coins:g} coins; "
            f"expected {self._expectation(move)}, "
            f"{wanted}; at {now.time:.1f} s saw {_changes(before.board, now.board)}, {now.coins:g} coins "
            f"and phase {now.phase}"
        )

        board_ok = self._board_fits(move, legal, now.board)
        coins_ok = any(outcome.coins == now.coins for outcome in outcomes)
        if move and legal and _items(before.board) == _items(now.board):
            idle = self._outcomes(None, now.time)
            if any(o.phase == now.phase and o.coins in (None, now.coins) for o in idle):
                return Ignored(move, before, detail, moved=before.board != now.board)

        if not (board_ok or legal or any(now.board)) and now.phase != "playing":
            if now.phase == "won":
                return GateFailure("latch.afterWin", detail)
            return GateFailure("latch.afterLoss", detail)
        if board_ok and now.phase != "lost" and expected.phase == "lost":
            return GateFailure("economy.bankruptPathLose", detail)
        if board_ok and now.phase == "lost":
            if rent_due:
                return GateFailure("economy.rentCharged", detail)
            return GateFailure("G_rules", detail)
        if board_ok and coins_ok:
            return GateFailure("economy.profitPathWin", detail)
        if legal:
            return GateFailure(self._gate_of_wrong_effect(move, now, board_ok, coins_ok), detail)

        lapsed = any(slot.order and slot.deadline < now.time + TICK_SLACK for slot in self.slots)
        like_rent = before.coins - now.coins == economy.rent or (rent_due and not (lapsed and self.rents_paid))
        if board_ok and like_rent and (move is None or now.coins >= before.coins):
            return GateFailure("economy.rentCharged", detail)
        return GateFailure("G_rules", detail)

    def _gate_of_wrong_effect(self, move: Move | None, now: Snapshot, board_ok: bool, coins_ok: bool) -> str:
        if isinstance(move, Serve):
            return "tripleLink.orderPays" if board_ok else "tripleLink.orderConsumes"
        if isinstance(move, Drag):
            return "G_rules" if board_ok else "tripleLink.mergeYields"
        others = (Buy(supply) for supply in range(len(self.design.supplies)) if Buy(supply) != move)
        if not board_ok and any(self._board_fits(other, True, now.board) for other in others):
            return "I_control"
        if coins_ok:
            return "F_wiring"
        return "economy.buyCharges"

    def _follow(self, index: int, served: bool, now: Snapshot, clock: float) -> tuple[_Slot, bool]:
        """One order slot one step on, and whether its order ran out."""
        slot = self.slots[index]
        entry = now.orders[index]
        due = slot.deadline - now.time
        fresh = entry and -TICK_SLACK - (now.time - self.seen.time) <= entry.left - entry.order.patience <= 0.2
        if slot.order:
            same = entry and entry.order == slot.order and abs(entry.left - due) <= TICK_SLACK
            name = f"order {slot.order.id} in slot {index} (patience {slot.order.patience} s)"
            if same and not (fresh and (served or due < TICK_SLACK)):
                if served:
                    raise GateFailure(
                        "tripleLink.orderConsumes", f"{name} was served and paid, but stayed open", slot=index
                    )
                if due < -TICK_SLACK:
                    raise GateFailure(
                        "H_progress", f"{name} is still open {self.age(index):.1f} s after it opened", slot=index
                    )
                return slot, False
            if entry and not fresh and entry.order == slot.order:
                detail = (
                    f"{name} should have {max(due, 0):.1f} s left at {now.time:.1f} s, but left is {entry.left:.1f}"
                )
                raise GateFailure("H_progress", detail, slot=index)
            if not served and due > TICK_SLACK:
                seen = "nothing"
                if entry:
                    seen = f"order {entry.order.id} with left {entry.left:.1f}"
                detail = (
                    f"{name} should still be open with {due:.1f} s left at {now.time:.1f} s, but the slot has {seen}"
                )
                raise GateFailure("H_progress", detail, slot=index)

        expired = slot.order is not None and not served
        if entry and not fresh:
            detail = (
                f"order {entry.order.id} opened with left {entry.left:.1f}, but its patience is {entry.order.patience}"
            )
            raise GateFailure("H_progress", detail, slot=index)
        if entry:
            return _Slot(entry.order, clock, now.time + entry.left), expired
        if slot.order is None and clock - slot.since > REFILL_SECONDS:
            detail = f"slot {index} has been empty for {clock - slot.since:.1f} s at {now.time:.1f} s; the limit is 3 s"
            raise GateFailure("H_progress", detail, slot=index)
        if slot.order:
            return _Slot(None, clock), expired
        return slot, expired
