"""Counting an item's name in a box, from letters whose places are given."""

import pytest

from pytest_spike.browser.reading import Reading
from pytest_spike.genres.shop.design import Design
from pytest_spike.genres.shop.snapshot import Box
from pytest_spike.genres.shop.words import BoxText
from tests.support import game

DESIGN = Design.model_validate_json(game("tacos")["design.json"])


def run_of(text, left, base):
    letters = [
        {"letter": letter, "box": (x, base - 10, 8, 10), "size": 12, "left": x, "right": x + 8, "base": base, "fit": 1}
        for letter, x in zip(text, range(left, 1000, 8), strict=False)
    ]
    return {"isOld": False, "isDownward": False, "letters": letters}


def box_text(lines):
    """Each line has columns, which a bar parts."""
    runs = [
        run_of(text, 10 + 150 * column, 20 + 20 * row)
        for row, line in enumerate(lines)
        for column, text in enumerate(line.split("|"))
    ]
    return BoxText(Reading(runs), Box(0, 0, 600, 200), DESIGN)


@pytest.mark.parametrize(
    ("lines", "times"),
    [
        (["Iced Lemon", "Soda"], 1),
        (["Iced Lemon|40 coins", "Soda"], 1),
        (["Iced Lemon|Iced Lemon", "Soda|Soda"], 2),
        (["Iced|Iced|Iced", "Lemon|Lemon|Lemon", "Soda|Soda|Soda"], 3),
        (["Iced Lemon Soda|Iced Lemon", "40 coins|Soda"], 2),
        (["Iced Le-|Iced Le-", "mon Soda|mon Soda"], 2),
        (["Iced Le\u00ad", "mon\u200b Soda"], 1),
        (["Iced Lemon|Iced Lemon", "Soda|Tea"], 1),
        (["Iced Lemon|Hot Lemon", "Soda|Soda"], 1),
        (["Soda", "Iced Lemon"], 0),
    ],
)
def test_copies_of_a_name_that_wrap_side_by_side_are_each_counted(lines, times):
    assert box_text(lines).times("Iced Lemon Soda") == times


@pytest.mark.parametrize(
    ("lines", "is_read"),
    [(["1", "2", "0"], True), (["1|2|0"], True), (["12", "0"], False), (["1", "20"], False), (["1", "2"], False)],
)
def test_a_number_may_stand_a_digit_to_a_line_or_a_tile(lines, is_read):
    assert box_text(lines).has_number(120) == is_read
