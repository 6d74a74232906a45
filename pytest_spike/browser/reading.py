"""From letters that were found in a screenshot to the lines that a player reads. Pure."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

Box = Sequence[float]  # x, y, width, height

_LEAST_FIT = 0.6  # a letter's correlation with the pixels at its place
_LEAST_FIT_OF_OLD = 0.75  # of a run from an earlier frame, which may have been painted over since
_SQUARE, _WIDEST = 20, 400  # pixels
UNSEEN = frozenset("\u00ad\u200b\u200e\u200f\u2060\ufeff")  # marks for wrapping and direction, such as a soft hyphen
_MOST_REASONS = 3
_COVERED = "is covered, cut off or too faint"
_SPACE = 0.2  # of the font size: a wider gap between two runs reads as a space


@dataclass(frozen=True)
class Letter:
    """`box` is its ink. `left`, `right` and `base` are its place on the line, and `size` its font's, in pixels."""

    letter: str
    box: Box
    size: float
    left: float
    right: float
    base: float
    fit: float

    @property
    def is_found(self) -> bool:
        return self.fit >= _LEAST_FIT

    @cached_property
    def middle(self) -> tuple[float, float]:
        return self.box[0] + self.box[2] / 2, self.box[1] + self.box[3] / 2

    def is_on(self, other: "Letter") -> bool:
        shared = min(self.right, other.right) - max(self.left, other.left)
        is_alike = max(self.size, other.size) < 1.5 * min(self.size, other.size)
        return is_alike and shared > 0.5 * (self.right - self.left) and abs(self.base - other.base) < 0.4 * self.size


Piece = list[Letter]  # letters that were written together and stand on one line


def _letters(found: Iterable[dict[str, Any]]) -> list[Letter]:
    return [Letter(**letter) for letter in found if letter["letter"] not in UNSEEN]


def _seen(run: list[Letter]) -> list[Letter]:
    """Marks are too small to be told by themselves, and a reader fills in a letter that is between two others."""
    kept = set()
    inked = [letter for letter in run if letter.letter.strip()]
    for index, letter in enumerate(inked):
        neighbours = inked[max(0, index - 1) : index] + inked[index + 1 : index + 2]
        found = sum(other.is_found for other in neighbours)
        is_filled_in = letter.letter.isalpha() and found == 2 and letter.fit > _LEAST_FIT / 2
        if letter.is_found or is_filled_in or (found and not letter.letter.isalnum()):
            kept.add(id(letter))
    if len(inked) > 3 and len(kept) < len(inked) / 3:  # a few strokes of hidden text are matched by chance
        return []
    return [letter for letter in run if id(letter) in kept or not letter.letter.strip()]


def _fit(run: Sequence[Letter]) -> float:
    fits = [letter.fit for letter in run if letter.letter.isalnum()] or [letter.fit for letter in run]
    return sum(fits) / max(1, len(fits))


def _goes_on(before: Letter, letter: Letter, *, is_downward: bool) -> bool:
    if is_downward:
        return abs(letter.left - before.left) < 0.7 * letter.size and 0 < letter.base - before.base < 2.5 * letter.size
    return abs(letter.base - before.base) <= 0.7 * letter.size and letter.left <= before.right + letter.size


def _pieces(run: list[Letter], *, is_downward: bool) -> Iterator[Piece]:
    piece: Piece = []
    for letter in run:
        if piece and not _goes_on(piece[-1], letter, is_downward=is_downward):
            yield piece
            piece = []
        piece.append(letter)
    yield piece


def _follows(letter: Letter, before: Letter) -> bool:
    is_beside = before.left < letter.left < before.right + letter.size
    return is_beside and abs(letter.size - before.size) < 1 and abs(letter.base - before.base) < 0.7 * letter.size


def _strung(pieces: list[Piece]) -> list[Piece]:
    """Letters that were written one by one, as on an arch or a wave, become one piece."""
    strings: list[Piece] = []
    for letter in sorted((piece[0] for piece in pieces if len(piece) == 1), key=lambda letter: letter.left):
        string = next((string for string in strings if _follows(letter, string[-1])), None)
        if string is None:
            strings.append([letter])
        elif letter.left - string[-1].right < _SPACE * letter.size:
            string.append(letter)
        else:
            string += [replace(letter, letter=" "), letter]
    return [piece for piece in pieces if len(piece) > 1] + strings


def _overlap(one: Box, other: Box) -> bool:
    return all(one[at] < other[at] + other[at + 2] and other[at] < one[at] + one[at + 2] for at in (0, 1))


def _square(letter: Letter) -> tuple[int, int]:
    return int((letter.left + letter.right) / 2 // _SQUARE), int(letter.base // _SQUARE)


def _text(piece: Piece) -> str:
    return "".join(letter.letter for letter in piece)


class _Run(NamedTuple):
    """Letters that the page wrote in one go. An old run is from an earlier frame."""

    is_old: bool
    is_downward: bool
    letters: list[Letter]

    @property
    def is_unseen(self) -> bool:
        words = [letter for letter in self.letters if letter.letter.isalnum()]
        return not self.is_old and sum(letter.is_found for letter in words) < len(words) / 2


def _why_unseen(letters: list[Letter]) -> str:
    if not any(letter.box[2] for letter in letters):
        return "lies outside the window"
    return _COVERED


class Phrase(NamedTuple):
    """Words that stand together on a line, and the size of their largest letter."""

    text: str
    size: float


class Reading:
    """All that can be read on one screen. A blind spot may hold text that the reader cannot follow."""

    def __init__(self, found: Iterable[dict[str, Any]], blind_spots: Sequence[Box] = ()) -> None:
        self._blind_spots = blind_spots
        runs = [_Run(run["isOld"], run["isDownward"], _letters(run["letters"])) for run in found]
        likely = [run for run in runs if not run.is_old or _fit(run.letters) >= _LEAST_FIT_OF_OLD]
        self._unread = [(run.letters, _why_unseen(run.letters)) for run in runs if run.is_unseen]
        self._pieces: list[Piece] = []
        squares: dict[tuple[int, int], list[Letter]] = defaultdict(list)  # the letters that reach into each
        # Where two runs claim one place (a shadow, an outline, a stale or covered text), the better one is read.
        for run in sorted(likely, key=lambda each: 0.1 * each.is_old - _fit(each.letters)):
            seen = _seen(run.letters)
            inked = [letter for letter in seen if letter.letter.strip()]
            taken = sum(any(map(letter.is_on, squares.get(_square(letter), ()))) for letter in inked)
            if 2 * taken >= len(inked):
                continue
            self._pieces += _pieces(seen, is_downward=run.is_downward)
            for letter in inked:
                columns = range(
                    int(letter.left // _SQUARE), int(min(letter.right, letter.left + _WIDEST) // _SQUARE) + 1
                )
                for column, step in itertools.product(columns, (-1, 0, 1)):
                    squares[column, _square(letter)[1] + step].append(letter)
        self._pieces = _strung(self._pieces)

    def is_blind_in(self, box: Box | None = None) -> bool:
        return any(box is None or _overlap(box, spot) for spot in self._blind_spots)

    def only(self, why_not: Callable[[Piece], str | None]) -> "Reading":
        """The same without the pieces that there is a reason not to read."""
        reading = Reading([], self._blind_spots)
        reading._unread = list(self._unread)
        for piece in self._pieces:
            reason = why_not(piece)
            if reason:
                reading._unread.append((piece, reason))
            else:
                reading._pieces.append(piece)
        return reading

    def why_unread(self, box: Box | None = None) -> str:
        """The end of a failure's reason: the text that the page has there, and why a player cannot read it."""
        shown = "".join(self.text(box).split())
        reasons = {}
        for letters, reason in self._unread:
            text = " ".join(_text(letters).split())
            is_there = box is None or any(_overlap(box, letter.box) for letter in letters)
            if reason == _COVERED and any(self.is_blind_in(letter.box) for letter in letters):
                reason = "is drawn in a way that the reader does not follow"
            if is_there and text.replace(" ", "") not in shown:
                reasons[text] = f"; “{text[:40]}” is written, but {reason}"
        return "".join(list(reasons.values())[:_MOST_REASONS])

    def pieces(self, box: Box) -> list[str]:
        return [_text(piece) for line in self.lines(box) for piece in line]

    def phrases(self) -> list[Phrase]:
        groups: list[list[Piece]] = []
        for line in self.lines():
            groups.append(line[:1])
            for before, piece in itertools.pairwise(line):
                is_alike = abs(piece[0].size - before[-1].size) < 1
                if is_alike and piece[0].left - before[-1].right < piece[0].size:
                    groups[-1].append(piece)
                else:
                    groups.append([piece])
        return [Phrase(text_of(group), max(piece[0].size for piece in group)) for group in groups]

    def _within(self, box: Box) -> Iterator[Piece]:
        left, top, right, bottom = box[0], box[1], box[0] + box[2], box[1] + box[3]
        for piece in self._pieces:
            part = [each for each in piece if left <= each.middle[0] <= right and top <= each.middle[1] <= bottom]
            if part:
                yield part

    def lines(self, box: Box | None = None) -> list[list[Piece]]:
        inside = self._within(box) if box else self._pieces
        lines: list[list[Piece]] = []
        for piece in sorted((piece for piece in inside if _text(piece).strip()), key=lambda piece: piece[0].base):
            if lines and piece[0].base - lines[-1][0][0].base < 0.4 * max(piece[0].size, lines[-1][0][0].size):
                lines[-1].append(piece)
            else:
                lines.append([piece])
        return [sorted(line, key=lambda piece: piece[0].left) for line in lines]

    def text(self, box: Box | None = None) -> str:
        return "\n".join(map(text_of, self.lines(box)))


def text_of(line: list[Piece]) -> str:
    text = _text(line[0])
    for before, piece in itertools.pairwise(line):
        touches = abs(piece[0].left - before[-1].right) < _SPACE * min(piece[0].size, before[-1].size)
        text += _text(piece) if touches else f" {_text(piece)}"
    return " ".join(text.split())
