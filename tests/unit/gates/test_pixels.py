"""Comparing pictures, on pictures that are drawn here."""

import io

import pytest
from PIL import Image, ImageDraw

from pytest_spike.gates import pixels

WHITE, BLACK, RED, BLUE = (255, 255, 255), (0, 0, 0), (200, 0, 0), (0, 0, 200)
MAGENTA = (255, 0, 255)


def grey(level):
    return (level, level, level)


def picture(background, *patches, size=(64, 64), mode="RGB"):
    """Each patch is a box and its colour."""
    drawn = Image.new(mode, size, background)
    for (x, y, width, height), colour in patches:
        ImageDraw.Draw(drawn).rectangle((x, y, x + width - 1, y + height - 1), fill=colour)
    return drawn


def mask(*boxes):
    return picture(0, *((box, 255) for box in boxes), size=(320, 320), mode="L")


INK = ((40, 40, 10, 10), BLACK)
TILE = picture(WHITE, INK)
ITEM = (10, 10, 20, 20)


@pytest.mark.parametrize(
    ("other", "is_alike"),
    [
        pytest.param(TILE, True, id="the same"),
        pytest.param(picture(grey(247), INK), True, id="8 levels darker"),
        pytest.param(picture(grey(246), INK), False, id="9 levels darker"),
        pytest.param(picture(WHITE, INK, ((0, 0, 3, 1), BLACK)), True, id="3 stray pixels"),
        pytest.param(picture(WHITE, INK, ((0, 0, 4, 1), BLACK)), False, id="a stroke of 4 pixels"),
        pytest.param(picture(WHITE, INK, ((0, 0, 4, 1), (255, 255, 0))), False, id="a stroke in one channel"),
        pytest.param(picture(WHITE, INK, ((0, 0, 5, 5), grey(235))), True, id="a faint smudge"),
        pytest.param(picture(WHITE, INK, size=(64, 65)), False, id="another size"),
    ],
)
def test_alike_forgives_noise_but_no_stroke_and_no_other_shade(other, is_alike):
    assert pixels.alike(TILE, other) == pixels.alike(other, TILE) == is_alike


def test_on_a_dim_tile_a_faint_stroke_is_a_difference():
    assert not pixels.alike(picture(grey(20)), picture(grey(20), ((0, 0, 5, 5), grey(40))))


@pytest.mark.parametrize(("patch", "is_bar"), [((2, 2, 40, 6), True), ((2, 2, 40, 13), False), ((2, 2, 6, 10), False)])
def test_only_a_flat_and_wide_difference_is_a_bar(patch, is_bar):
    assert pixels.alike_but_for_a_bar(TILE, picture(WHITE, INK, (patch, RED))) == is_bar


def test_new_ink_is_the_outline_of_what_was_added():
    ink = pixels.new_ink(TILE, picture(WHITE, INK, (ITEM, BLUE)))
    assert ink.getbbox() == (10, 10, 32, 32) and ink.getpixel((20, 20)) == 0


@pytest.mark.parametrize("after", [picture(grey(120), INK), picture(WHITE)], ids=["dimmed", "wiped"])
def test_dimming_or_removing_adds_no_ink(after):
    assert pixels.area(pixels.new_ink(TILE, after)) == 0


@pytest.mark.parametrize(
    ("now", "is_there"),
    [
        pytest.param(picture(WHITE, (ITEM, RED)), True, id="untouched"),
        pytest.param(picture(WHITE, ((14, 10, 20, 20), RED)), True, id="bobbing"),
        pytest.param(picture(grey(150), (ITEM, RED)), True, id="on another background"),
        pytest.param(picture(WHITE), False, id="gone"),
        pytest.param(picture(WHITE, ((10, 10, 20, 8), RED)), False, id="mostly gone"),
        pytest.param(picture(WHITE, (ITEM, BLUE)), False, id="something else"),
    ],
)
def test_an_item_lingers_while_most_of_it_is_there(now, is_there):
    assert pixels.lingers([picture(WHITE)], picture(WHITE, (ITEM, RED)), now) == is_there


def test_lingering_goes_by_the_empty_cell_that_no_message_covers():
    filled, covered = picture(WHITE, (ITEM, RED)), picture(BLACK)
    assert not pixels.lingers([covered, picture(WHITE)], filled, picture(WHITE))


def test_nothing_lingers_without_an_empty_cell_to_compare_or_if_it_was_a_speck():
    filled, speck = picture(WHITE, (ITEM, RED)), picture(WHITE, ((10, 10, 6, 6), RED))
    assert not pixels.lingers([], filled, filled)
    assert not pixels.lingers([picture(WHITE, size=(32, 32))], filled, filled)
    assert not pixels.lingers([picture(WHITE)], speck, speck)


BANNER, FAR = (64, 64, 32, 32), (256, 256, 32, 32)


@pytest.mark.parametrize(
    ("noise", "options", "blocks"),
    [
        pytest.param([], {}, 2, id="all of it"),
        pytest.param([(96, 64, 32, 16)], {}, 1, id="half as much motion next to one"),
        pytest.param([(160, 160, 32, 32)], {}, 2, id="motion far from both"),
        pytest.param([], {"without": [(66, 66, 28, 28)]}, 1, id="one was expected, give or take a margin"),
        pytest.param([], {"within": FAR}, 1, id="within one"),
        pytest.param([], {"within": FAR, "without": [FAR]}, 0, id="within one that was expected"),
    ],
)
def test_news_is_the_change_that_nothing_explains(noise, options, blocks):
    change = mask(BANNER, FAR)
    assert pixels.news(change, mask(*noise), **options) == pytest.approx(blocks * 32 * 32)
    assert change == mask(BANNER, FAR)


def png_of(drawn):
    file = io.BytesIO()
    drawn.save(file, "PNG")
    return file.getvalue()


def test_a_mark_surrounds_its_box_and_covers_none_of_it():
    plain = picture(BLUE)
    framed = pixels.decode(pixels.marked(png_of(plain), (20, 20, 10, 10)))
    assert [framed.getpixel((x, 25)) for x in (12, 13, 16, 34, 37, 38)] == [BLUE, WHITE, MAGENTA, MAGENTA, WHITE, BLUE]
    assert pixels.crop(framed, (20, 20, 10, 10), 0) == pixels.crop(plain, (20, 20, 10, 10), 0)


def test_without_a_box_the_screenshot_is_untouched():
    assert pixels.marked(b"not even decoded", None) == b"not even decoded"


@pytest.mark.parametrize(("box", "shows"), [((30, 30, -50, -50), True), ((900, -900, 10, 10), False)])
def test_a_games_absurd_box_can_be_marked(box, shows):
    assert (pixels.decode(pixels.marked(png_of(TILE), box)).tobytes() != TILE.tobytes()) == shows
