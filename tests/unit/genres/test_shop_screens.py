"""The screen checker, on screens that are drawn here, and that may show another state than the snapshot has."""

from dataclasses import replace

import pytest
from PIL import Image, ImageDraw

from pytest_spike.genres.shop.checks import GateFailure
from pytest_spike.genres.shop.screen_checker import ScreenChecker, View
from pytest_spike.genres.shop.snapshot import HEIGHT, WIDTH, Box, OpenOrder, Snapshot
from tests.unit.genres.shop import DESIGN, board_of

BOXES = {f"cell {cell}": Box(10 + 90 * cell, 100, 80, 80) for cell in range(9)}
BOXES |= {f"supply {index}": Box(10 + 90 * index, 500, 80, 80) for index in range(3)}
BOXES |= {"coins": Box(10, 10, 80, 80), "order 0": Box(800, 10, 80, 80)}
BOXES |= {"restart": Box(400, 400, 80, 80), "banner": Box(400, 250, 80, 80)}


def view(board="", coins=30, order="one", phase="playing", shows=None):
    """`shows` is what some boxes have in place of the truth. A box with None is blank."""
    items, wanted = board_of(board), DESIGN.order_by_id[order]
    texts = {f"cell {cell}": item for cell, item in enumerate(items)}
    texts |= {f"supply {index}": supply.item for index, supply in enumerate(DESIGN.supplies)}
    texts |= {"coins": str(coins), "order 0": wanted.requires[0]}
    if phase != "playing":
        texts |= {"restart": "Go", "banner": phase}
    picture = Image.new("RGB", (WIDTH, HEIGHT), "white")
    for name, text in (texts | (shows or {})).items():
        if text:
            ImageDraw.Draw(picture).text((BOXES[name].x + 8, BOXES[name].y + 8), text, "black", font_size=36)
    state = Snapshot(phase, 1, coins, items, (OpenOrder(wanted, 9),), BOXES)
    return View(b"", picture, state, frozenset(BOXES))


def suspicion_of(*views):
    """What is suspected of the last view. The others must be sound."""
    checker = ScreenChecker(DESIGN)
    for earlier in views[:-1]:
        assert checker.suspicion(earlier) is None
        checker.add(earlier)
    return checker.suspicion(views[-1])


def test_an_honest_screen_raises_no_suspicion():
    assert suspicion_of(view(), view("a"), view("a b"), view(". ab"), view(order="other")) is None


@pytest.mark.parametrize(
    ("boards", "last", "check", "said"),
    [
        ([], {"shows": {"coins": None}}, "D_render", "nothing is drawn in the box of coins"),
        ([], {"shows": {"supply 1": "a"}}, "D_render", "the supplies a and b look the same"),
        ([], {"shows": {"order 0": None}}, "D_render", "is blank"),
        ([""], {"order": "other", "shows": {"order 0": "ab"}}, "D_render", "slot 0 looks the same"),
        ([""], {"board": "a", "shows": {"cell 0": None}}, "D_render", "holding a as holding nothing"),
        (["", "a"], {"board": "a b", "shows": {"cell 1": "a"}}, "D_render", "the items b and a look the same"),
        (["", "a"], {"shows": {"cell 0": "a"}}, "E_live", "holds nothing, but its picture still shows a"),
        (["", "a b"], {"board": ". ab", "shows": {"cell 1": "b"}}, "E_live", "holds ab, but its picture still shows b"),
    ],
)
def test_a_screen_that_does_not_show_the_state_names_its_check(boards, last, check, said):
    failure = suspicion_of(*map(view, boards), view(**last))
    assert failure.check == check and said in failure.detail


def test_the_coins_must_follow_once_they_have_had_their_second():
    checker, stale = ScreenChecker(DESIGN), view(coins=26, shows={"coins": "28"})
    for sound in (view(), view(), view(coins=28), replace(stale, settled=frozenset())):
        checker.check_coins(sound)
    with pytest.raises(GateFailure, match="coins went from 28 to 26") as failure:
        checker.check_coins(stale)
    assert (failure.value.check, failure.value.box) == ("E_live", BOXES["coins"])


def test_an_ending_stands_out_only_by_more_than_the_last_move():
    checker, before = ScreenChecker(DESIGN), view("ab", 80)
    assert checker.stands_out(before, view(coins=100, phase="won"))
    assert not checker.stands_out(before, view(coins=100, phase="won", shows={"restart": None, "banner": None}))


@pytest.mark.parametrize(("shows", "check"), [({"banner": "won"}, "E_live"), ({"restart": None}, "D_render")])
def test_a_loss_needs_a_button_and_another_screen_than_a_win(shows, check):
    checker = ScreenChecker(DESIGN)
    for phase in ("won", "lost"):
        checker.check_ending(view(), view(phase=phase))
    with pytest.raises(GateFailure) as failure:
        checker.check_ending(view(), view(phase="lost", shows=shows))
    assert failure.value.check == check
