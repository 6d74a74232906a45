"""The referee, on made-up snapshots: what the rules allow is followed, and anything else names its check."""

from dataclasses import replace

import pytest

from pytest_spike.genres.shop.checks import GateFailure
from pytest_spike.genres.shop.player import Buy, Drag, Serve, Tap
from pytest_spike.genres.shop.referee import Ignored, Referee
from pytest_spike.genres.shop.snapshot import OpenOrder, Snapshot
from tests.unit.genres.shop import DESIGN, board_of

FULL = "c c c c c c c c c"


def state(time, coins=30, board="", order="one", left=None, phase="playing"):
    """Unless `left` is given, the order has been open since the start."""
    wanted = DESIGN.order_by_id.get(order)
    entry = wanted and OpenOrder(wanted, wanted.patience - time if left is None else left)
    return Snapshot(phase, time, coins, board_of(board), (entry,), {})


def referee_at(seen):
    """One that has followed an honest game as far as `seen`."""
    started = Referee.start(DESIGN, state(0, order=seen.orders[0].order.id), clock=0, longest=0)
    return replace(started, seen=seen, clock=seen.time, rents_paid=int(seen.time // DESIGN.economy.rent_every))


def follow(before, *steps):
    referee = referee_at(before)
    for move, now in steps:
        referee = referee.after(move, now, now.time)
    return referee


def table(rows):
    return [pytest.param(*row, id=name) for name, row in rows.items()]


# Each row has the state before, the move, the state after, and whether the move took effect.
RIGHT = {
    "a purchase": (state(1), Buy(1), state(2, 27, "b"), True),
    "a purchase into any empty cell": (state(1, 30, "a"), Buy(0), state(2, 28, "a . . a"), True),
    "a purchase with the last coins": (state(1, 2), Buy(0), state(2, 0, "a"), True),
    "no purchase on credit": (state(1, 1), Buy(0), state(2, 1), False),
    "no purchase on a full board": (state(1, 30, FULL), Buy(0), state(2, 30, FULL), False),
    "a merge": (state(1, 30, "a b"), Drag(0, 1), state(2, 30, ". ab"), True),
    "a merge the other way round": (state(1, 30, "a b"), Drag(1, 0), state(2, 30, "ab"), True),
    "a wrong pair stays": (state(1, 30, "a c"), Drag(0, 1), state(2, 30, "a c"), False),
    "a wrong pair swaps": (state(1, 30, "a c"), Drag(0, 1), state(2, 30, "c a"), False),
    "no merge with itself": (state(1, 30, "a"), Drag(0, 0), state(2, 30, "a"), False),
    "a sale": (state(1, 30, "ab c ab"), Serve(0), state(2, 50, "ab c", None), True),
    "a sale, and the same order again": (state(5, 30, "ab"), Serve(0), state(6, 50, left=15), True),
    "no sale of half an order": (state(1, 30, "aa", "pair"), Serve(0), state(2, 30, "aa", "pair"), False),
    "a sale that comes just too late": (state(14.5, 30, "ab"), Serve(0), state(15, 30, "ab", None), False),
    "rent just before a purchase leaves too little": (state(9.5, 11), Buy(0), state(10, 1), False),
    "rent just after a purchase": (state(9.5), Buy(0), state(10, 18, "a"), True),
    "rent with the last coins": (state(9, 10), None, state(11, 0), False),
    "a win at exactly the target": (state(1, 80, "ab"), Serve(0), state(2, 100, phase="won"), True),
    "a loss that keeps its coins": (state(9, 9), None, state(11, 9, phase="lost"), False),
    "a loss that goes into debt": (state(9, 9), None, state(11, -1, phase="lost"), False),
}
# Here the last column is the check that fails.
WRONG = {
    "a free purchase": (state(1), Buy(0), state(2, 30, "a"), "economy.buyCharges"),
    "another supply's price": (state(1), Buy(1), state(2, 28, "b"), "economy.buyCharges"),
    "another supply's item": (state(1), Buy(1), state(2, 28, "a"), "I_control"),
    "two items for one price": (state(1), Buy(0), state(2, 28, "a a"), "F_wiring"),
    "a purchase on credit": (state(1, 1), Buy(0), state(2, -1, "a"), "G_rules"),
    "a charge on a full board": (state(1, 30, FULL), Buy(0), state(2, 28, FULL), "G_rules"),
    "a merge into the wrong item": (state(1, 30, "a b"), Drag(0, 1), state(2, 30, ". bc"), "tripleLink.mergeYields"),
    "a merge into the wrong cell": (state(1, 30, "a b"), Drag(0, 1), state(2, 30, "ab"), "tripleLink.mergeYields"),
    "a merge that keeps an input": (state(1, 30, "a b"), Drag(0, 1), state(2, 30, "a ab"), "tripleLink.mergeYields"),
    "a merge that pays": (state(1, 30, "a b"), Drag(0, 1), state(2, 31, ". ab"), "G_rules"),
    "a merge with itself": (state(1, 30, "a"), Drag(0, 0), state(2, 30, "aa"), "G_rules"),
    "an item lost beside the board": (state(1, 30, "a"), Drag(0, None), state(2), "G_rules"),
    "a tap that removes an item": (state(1, 30, "a"), Tap(0), state(2), "G_rules"),
    "a tip": (state(1, 30, "ab"), Serve(0), state(2, 51, "", None), "tripleLink.orderPays"),
    "a sale that takes nothing": (state(1, 30, "ab"), Serve(0), state(2, 50, "ab", None), "tripleLink.orderConsumes"),
    "a sale that takes both": (state(1, 30, "ab ab"), Serve(0), state(2, 50, "", None), "tripleLink.orderConsumes"),
    "a served order stays open": (state(5, 30, "ab"), Serve(0), state(6, 50), "tripleLink.orderConsumes"),
    "a sale of half an order": (state(1, 30, "aa", "pair"), Serve(0), state(2, 55, "", None), "G_rules"),
    "no rent": (state(9), None, state(11), "economy.rentCharged"),
    "too much rent": (state(9), None, state(11, 19), "economy.rentCharged"),
    "early rent": (state(8), None, state(9, 20), "economy.rentCharged"),
    "a loss though the rent is there": (state(9, 10), None, state(11, 0, phase="lost"), "economy.rentCharged"),
    "an order leaves early": (state(5), None, state(6, order=None), "H_progress"),
    "an order outstays its patience": (state(14, 20), None, state(16.5, 20), "H_progress"),
    "a countdown stands still": (state(5), None, state(7, left=10), "H_progress"),
    "a new order is short of time": (state(14), None, state(15, order="other", left=20), "H_progress"),
    "a fine for an order that ran out": (state(14), None, state(15, 25, order=None), "G_rules"),
    "no win at the target": (state(1, 80, "ab"), Serve(0), state(2, 100, "", None), "economy.profitPathWin"),
    "a win under the target": (state(1, 79, "ab"), Serve(0), state(2, 99, phase="won"), "economy.profitPathWin"),
    "no loss in debt": (state(9, 9), None, state(11, -1), "economy.bankruptPathLose"),
    "a loss with no rent due": (state(1, 0), None, state(2, 0, phase="lost"), "G_rules"),
    "a loss clears the board": (state(9, 9, "a"), None, state(11, 9, phase="lost"), "latch.afterLoss"),
    "back to the title": (state(1), None, state(2, phase="ready"), "G_rules"),
}


@pytest.mark.parametrize(("before", "move", "now", "applied"), table(RIGHT))
def test_what_the_rules_allow_is_followed(before, move, now, applied):
    referee = follow(before, (move, now))
    assert (referee.seen, referee.applied) == (now, applied)


@pytest.mark.parametrize(("before", "move", "now", "check"), table(WRONG))
def test_anything_else_names_its_check(before, move, now, check):
    with pytest.raises(GateFailure) as failure:
        follow(before, (move, now))
    assert failure.value.check == check, failure.value.detail


@pytest.mark.parametrize(
    ("move", "board", "moved"),
    [
        (Buy(0), "a b ab", False),
        (Serve(0), "a b ab", False),
        (Drag(0, 1), "a b ab", False),
        (Drag(0, 1), "b a ab", True),
    ],
)
def test_a_legal_move_without_effect_is_told_apart_from_a_wrong_effect(move, board, moved):
    with pytest.raises(Ignored) as failure:
        follow(state(1, 30, "a b ab"), (move, state(2, 30, board)))
    assert (failure.value.move, failure.value.moved) == (move, moved)


def test_a_failure_says_the_move_what_was_expected_and_what_was_seen():
    with pytest.raises(GateFailure) as failure:
        follow(state(1), (Buy(1), state(2, 28, "b")))
    for words in ("clicked supply b (cost 3", "27 coins and phase playing", "cell 0 empty -> b, 28 coins"):
        assert words in failure.value.detail


def test_rent_may_be_half_a_second_off_but_is_taken_once():
    for when, coins, paid in ((9.5, 20, 1), (9.5, 30, 0), (10.25, 30, 0), (10.25, 20, 1)):
        assert follow(state(9), (None, state(when, coins))).rents_paid == paid
    with pytest.raises(GateFailure) as failure:
        follow(state(9), (None, state(9.5, 20)), (None, state(10.25, 10)))
    assert failure.value.check == "economy.rentCharged"


def test_an_order_that_runs_out_is_replaced_within_three_seconds():
    emptied = follow(state(14), (None, state(15, order=None)))
    assert emptied.expired == (0,)

    waiting = emptied.after(None, state(18, order=None), 18)
    assert waiting.after(None, state(18.25, order="other", left=30), 18.25).expired == ()
    with pytest.raises(GateFailure, match="has been empty") as failure:
        waiting.after(None, state(18.5, order=None), 18.5)
    assert (failure.value.check, failure.value.slot) == ("H_progress", 0)


def test_a_served_order_has_not_run_out():
    assert follow(state(14, 30, "ab"), (Serve(0), state(14.25, 50, "", None))).expired == ()


@pytest.mark.parametrize("time", [2, 8])
def test_a_clock_at_the_wrong_speed(time):
    with pytest.raises(GateFailure) as failure:
        referee_at(state(1)).after(None, state(time), clock=4)
    assert failure.value.check == "C_frame"


@pytest.mark.parametrize("first", [state(0, 31), state(0, 30, "a"), state(5)], ids=["coins", "board", "time"])
def test_a_wrong_start(first):
    with pytest.raises(GateFailure) as failure:
        Referee.start(DESIGN, first, clock=1, longest=1)
    assert failure.value.check == "A_boot"
