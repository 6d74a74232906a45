"""Comparing pictures. Identical tiles can differ by a grey level and different ones by one digit, so no hashes."""

import io
from collections.abc import Iterable, Sequence

from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageStat

Picture = Image.Image
Box = Sequence[float]  # x, y, width, height

FAINT, PLAIN, STRONG = 8, 32, 48  # differences in a colour channel
_BLOCK = 32


def decode(png: bytes) -> Picture:
    picture = Image.open(io.BytesIO(png))
    return picture if picture.mode == "RGB" else picture.convert("RGB")


def _corners(picture: Picture, box: Box, across: int, down: int) -> tuple[int, int, int, int]:
    x, y, width, height = map(round, box)
    left = min(picture.width, max(0, x + across))
    top = min(picture.height, max(0, y + down))
    right = left + max(1, min(picture.width, width) - 2 * across)
    bottom = top + max(1, min(picture.height, height) - 2 * down)
    return left, top, right, bottom


def crop(picture: Picture, box: Box, inset: int = 1) -> Picture:
    return picture.crop(_corners(picture, box, inset, inset))


def _difference(a: Picture, b: Picture) -> Picture:
    red, green, blue = ImageChops.difference(a, b).split()
    return ImageChops.lighter(ImageChops.lighter(red, green), blue)


def changed(a: Picture, b: Picture, level: int) -> Picture:
    """A mask of the pixels that differ by more than `level`."""
    return _difference(a, b).point([0] * (level + 1) + [255] * (255 - level))


def area(mask: Picture) -> int:
    return mask.histogram()[255]


def changed_area(a: Picture, b: Picture, level: int) -> int:
    """How many pixels differ by more than `level` in some colour."""
    return area(changed(a, b, level))


def alike(a: Picture, b: Picture) -> bool:
    """Neither a few pixels differ plainly, as with another digit, nor many faintly, as with another shade."""
    if a.size != b.size:
        return False
    levels = _difference(a, b).histogram()
    if not any(levels[FAINT + 1 :]) or sum(levels[PLAIN + 1 :]) >= 4:
        return not any(levels[FAINT + 1 :])
    contrast = max(high - low for tile in (a, b) for low, high in ImageStat.Stat(tile).extrema)
    plain = max(FAINT, min(PLAIN, contrast // 3))  # on a dim tile, less is plain
    return sum(levels[plain + 1 :]) < 4 and sum(levels[FAINT + 1 :]) < max(30, a.width * a.height // 25)


def alike_but_for_a_bar(a: Picture, b: Picture) -> bool:
    """Order cards differ in their patience bars, whatever else they show."""
    if a.size != b.size:
        return False
    mask = changed(a, b, 2 * FAINT)
    corners = mask.getbbox()
    if not corners:
        return True
    width, height = corners[2] - corners[0], corners[3] - corners[1]
    return alike(a, b) or (height <= 12 and width > height and area(mask) >= 0.75 * width * height)


def _edges(picture: Picture, level: int) -> Picture:
    across, down = (changed(picture, ImageChops.offset(picture, x, y), level) for x, y in ((2, 0), (0, 2)))
    return ImageChops.lighter(across, down)


def new_ink(before: Picture, after: Picture) -> Picture:
    """The outlines that `after` has and `before` had not. Dimming the scene adds none."""
    return ImageChops.subtract(_edges(after, STRONG), _edges(before, FAINT))


def alike_in(a: Picture, b: Picture, *masks: Picture) -> bool:
    different = changed(a, b, 2 * FAINT)
    return all(area(mask) >= 50 and area(ImageChops.darker(different, mask)) < 4 for mask in masks)


def _has_edges(tile: Picture, least: int = 8) -> bool:
    if min(tile.size) < 4:
        return False
    shifted = (tile.crop((x, y, tile.width - 2 + x, tile.height - 2 + y)) for x, y in ((0, 0), (2, 0), (0, 2)))
    here, right, below = shifted
    return area(changed(here, right, 16)) + area(changed(here, below, 16)) >= least


def is_drawn(picture: Picture, box: Box) -> bool:
    """Whether anything is in the box, if only a patch of colour that fills it, and more than a passing speck."""
    return _has_edges(crop(picture, box, -2), min(120, int(min(box[2:])) ** 2 // 20 + 8))


def has_content(picture: Picture, box: Box) -> bool:
    """Whether anything is in the box besides a border, rounded or not."""
    corner = min(16, int(min(box[2:])) // 4)
    return any(_has_edges(picture.crop(_corners(picture, box, *insets))) for insets in ((4, corner), (corner, 4)))


def ink(empties: list[Picture], tile: Picture, level: int) -> int | None:
    """How many pixels set `tile` apart from the picture of its empty cell that is most like it."""
    return min((area(changed(empty, tile, level)) for empty in empties[-6:] if empty.size == tile.size), default=None)


def lingers(empties: list[Picture], filled: Picture, now: Picture) -> bool:
    """Whether what `filled` has over an empty cell is still there, however it or its background has moved."""
    empties = [empty for empty in empties if empty.size == filled.size == now.size]
    if not empties:
        return False
    empty = min(empties, key=lambda empty: area(changed(empty, filled, STRONG)))  # a message may cover the others
    item = changed(empty, filled, STRONG)
    kept = ImageChops.subtract(ImageChops.darker(item, changed(empty, now, STRONG)), changed(filled, now, PLAIN))
    return area(item) >= 40 and area(kept) >= 0.55 * area(item)


def news(change: Picture, noise: Picture, without: Iterable[Box] = (), within: Box | None = None) -> float:
    """How many pixels of `change` are not explained by things nearby that `noise` shows to move by themselves."""
    kept = change.copy()
    if within:
        kept = Image.new("L", change.size)
        kept.paste(crop(change, within, 0), _corners(change, within, 0, 0)[:2])
    for box in without:
        kept.paste(0, _corners(change, box, -4, -4))
    usual = noise.reduce(_BLOCK).filter(ImageFilter.MaxFilter(3)).point(lambda level: min(255, 2 * level))
    return sum(ImageChops.subtract(kept.reduce(_BLOCK), usual).tobytes()) * _BLOCK**2 / 255


def marked(png: bytes, box: Box | None) -> bytes:
    """The screenshot with a frame drawn round a box."""
    if not box:
        return png
    picture, file = Image.open(io.BytesIO(png)).convert("RGB"), io.BytesIO()
    x, y, width, height = box
    for colour, margin in (("white", 7), ("magenta", 5)):
        corners = (x - margin, y - margin, x + max(0, width) + margin, y + max(0, height) + margin)
        ImageDraw.Draw(picture).rectangle(corners, outline=colour, width=4)
    picture.save(file, "PNG")
    return file.getvalue()
