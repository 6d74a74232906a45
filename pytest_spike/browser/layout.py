"""Finding words on a screen that has been read, and the numbers that they label. Pure."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pytest_spike.browser.reading import Letter, Reading

_WORD_OR_NUMBER = re.compile(r"\d{1,3}(?:,\d{3})+(?!\d)|\d(?: \d)+(?![\d,])|\d+|[^\W\d_]+")
_FARTHEST_DOWN = 4  # times the larger font size, between a label and its number


class Spot(NamedTuple):
    """Some text, and the box of its ink."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    size: float

    @property
    def box(self) -> tuple[float, float, float, float]:
        return self.left, self.top, self.right - self.left, self.bottom - self.top

    @property
    def middle(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2


def _spot(text: str, letters: Sequence[Letter]) -> Spot:
    boxes = [letter.box for letter in letters if letter.letter.strip()]
    left = min(box[0] for box in boxes)
    top = min(box[1] for box in boxes)
    right = max(box[0] + box[2] for box in boxes)
    bottom = max(box[1] + box[3] for box in boxes)
    return Spot(text, left, top, right, bottom, max(letter.size for letter in letters))


def _matches(pattern: re.Pattern[str], letters: Sequence[Letter]) -> Iterator[Spot]:
    owners = [letter for letter in letters for _ in letter.letter]  # a letter may be several characters
    for found in pattern.finditer("".join(letter.letter for letter in letters)):
        yield _spot(found[0], owners[found.start() : found.end()])


def _phrases(reading: Reading) -> Iterator[list[Letter]]:
    """The letters that stand together, whether or not they were written together."""
    for line in reading.lines():
        letters = list(line[0])
        for before, piece in itertools.pairwise(line):
            if piece[0].left - before[-1].right > piece[0].size:
                yield letters
                letters = []
            letters += piece
        yield letters


def find(reading: Reading, text: str) -> Spot | None:
    """Where these words are, in any letter case and spacing. The shortest phrase that has them is the likeliest."""
    pattern = re.compile(r"\s*".join(map(re.escape, "".join(text.split()))), re.I)
    pieces = [piece for line in reading.lines() for piece in line]
    for letters in sorted([*pieces, *_phrases(reading)], key=len):
        for spot in _matches(pattern, letters):
            return spot
    return None


def _gap(label: Spot, other: Spot) -> tuple[str, float] | None:
    """On which side of a label something is, and how far from it. None if it is on no side, but askew."""
    across = max(other.left - label.right, label.left - other.right)
    down = max(other.top - label.bottom, label.top - other.bottom)
    size = max(label.size, other.size)
    if down < 0 and across > down:
        return ("right" if other.left > label.left else "left"), across
    if across < size and down < _FARTHEST_DOWN * size:
        return ("below" if other.top > label.top else "above"), down + max(0, across)
    return None


def _neighbours(label: Spot, spots: Sequence[Spot]) -> dict[str, Spot]:
    """The nearest word or number on each side of a label, the nearest of all first."""
    nearest: dict[str, tuple[float, Spot]] = {}
    for spot in spots:
        x, y = spot.middle
        is_part = label.left <= x <= label.right and label.top <= y <= label.bottom
        found = _gap(label, spot)
        if found and not is_part:
            side, gap = found
            if side not in nearest or gap < nearest[side][0]:
                nearest[side] = (gap, spot)
    return {side: spot for side, (_, spot) in sorted(nearest.items(), key=lambda each: each[1])}


def _number(spot: Spot | None) -> int | None:
    if not spot or not spot.text[0].isdecimal():
        return None
    return int(re.sub(r"\D", "", spot.text)[:18])


def _follows_closely(label: Spot, spot: Spot | None) -> bool:
    return bool(spot and _number(spot) is not None and spot.left - label.right < 1.2 * label.size)


def numbers_labelled(reading: Reading, label: re.Pattern[str]) -> list[int]:
    """The numbers that a player could take a label to name: the one right after it, or else those on any side."""
    pieces = [piece for line in reading.lines() for piece in line]
    spots = [spot for piece in pieces for spot in _matches(_WORD_OR_NUMBER, piece)]
    words = [spot for spot in spots if _number(spot) is None]
    numbers = []
    for letters in _phrases(reading):
        for named in _matches(label, letters):
            around = _neighbours(named, spots)
            if not _follows_closely(named, around.get("right")):
                claimed = _claimed_by(words, spots)
                around = {side: spot for side, spot in around.items() if spot not in claimed}
            elif _number(around.get("left")) is None or around["left"].right < named.left - 1.2 * named.size:
                around = {"right": around["right"]}
            numbers += [number for number in map(_number, around.values()) if number is not None]
    return numbers


def _claimed_by(words: Sequence[Spot], spots: Sequence[Spot]) -> list[Spot]:
    """The numbers that stand right after some word, and so are that word's. A lone x is a sign, and no word."""
    after = [(word, _neighbours(word, spots).get("right")) for word in words if word.text.lower() != "x"]
    return [spot for word, spot in after if spot and _follows_closely(word, spot)]
