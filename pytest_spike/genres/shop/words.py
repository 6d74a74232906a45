"""Does the text in each box say what the snapshot says? Pure."""

import functools
import re
from collections import Counter
from collections.abc import Iterator

from pytest_spike.browser.reading import UNSEEN, Reading
from pytest_spike.genres.shop.checks import GateFailure
from pytest_spike.genres.shop.design import Design
from pytest_spike.genres.shop.snapshot import Box, Snapshot

ANYWHERE = "anywhere"  # the place of a problem that is in no box
_MARGIN = 2  # pixels, by which a letter's middle may lie outside its box
_THOUSANDS = re.compile(r"(?<=\d)[,，.'’ ](?=\d{3}(?!\d))")
# The gaps of a number that is set downwards, or a digit to a tile.
_LONE_DIGITS = re.compile(r"(?<=(?<!\d)\d)\s(?=\d(?!\d))")
_JUNK = re.compile(r"(?<![A-Za-z])(undefined|NaN|null)(?![A-Za-z])|\[object Object\]|UNDEFINED|\[OBJECT OBJECT\]")


@functools.lru_cache(maxsize=4096)
def _squashed(text: str) -> str:
    letters = "".join(text.casefold().split()).replace("\ufe0f", "")
    return "".join(letter for letter in letters if letter not in UNSEEN)


@functools.lru_cache(maxsize=256)
def _pattern(name: str) -> str:
    """A regular expression for a name, which may wrap anywhere."""
    return r"[\s\ufe0f]*(?:[-‐]\n)?".join(map(re.escape, _squashed(name)))


def _after_spelling(name: str, pieces: list[str], *, is_begun: bool = False) -> list[str] | None:
    """What is left of the pieces once it has run on from one into later ones, as when it wraps beside other text."""
    for index, piece in enumerate(pieces):
        earlier = pieces[:index]
        later = pieces[index + 1 :]
        if is_begun and piece.startswith(name):
            return [*earlier, piece[len(name) :], *later]
        lengths = [len(piece)] if is_begun else range(1, len(name))
        for length in lengths:
            if 0 < length < len(name) and piece.endswith(name[:length]):
                rest = _after_spelling(name[length:], later, is_begun=True)
                if rest is not None:
                    return [*earlier, piece[:-length], *rest]
    return None


def _times_spelt(name: str, pieces: list[str]) -> int:
    """The copies that are whole in a piece, and those that wrap. No letter serves twice."""
    times = sum(piece.count(name) for piece in pieces)
    rest = _after_spelling(name, [piece.replace(name, "|") for piece in pieces])
    while rest is not None:
        times += 1
        rest = _after_spelling(name, rest)
    return times


class BoxText:
    """What can be read in one box."""

    def __init__(self, reading: Reading, box: Box, design: Design) -> None:
        wider = (box.x - _MARGIN, box.y - _MARGIN, box.width + 2 * _MARGIN, box.height + 2 * _MARGIN)
        self.text = reading.text(wider)
        self._own_text = reading.text(box)
        self._pieces = reading.pieces(wider)
        self._names = [item.name for item in design.items if _squashed(item.name)]

    def __str__(self) -> str:
        if not self.text:
            return "nothing that is legible"
        return repr(" ".join(self.text.split()))

    def has_number(self, number: float) -> bool:
        spellings = (self.text, " ".join(self._pieces), _THOUSANDS.sub("", self.text), _LONE_DIGITS.sub("", self.text))
        return any(int(digits) == number for text in spellings for digits in re.findall(r"[0-9]{1,18}", text))

    def _without_longer(self, name: str, text: str) -> str:
        text = text.casefold()
        for longer in sorted(self._names, key=len, reverse=True):
            if _squashed(name) in _squashed(longer) and _squashed(name) != _squashed(longer):
                text = re.sub(_pattern(longer), "|", text)
        return text

    def times(self, name: str) -> int:
        """How often a name can be read."""
        orders = (self.text, "\n".join(self._pieces))
        most = max(len(re.findall(_pattern(name), self._without_longer(name, text))) for text in orders)
        pieces = [_squashed(self._without_longer(name, piece)) for piece in self._pieces]
        unhyphenated = [piece.rstrip("-‐") for piece in pieces]
        return max(most, _times_spelt(_squashed(name), pieces), _times_spelt(_squashed(name), unhyphenated))

    def has_count(self, count: int) -> bool:
        return bool(re.search(rf"[×x✕✖*/]\ufe0f?\s*{count}(?!\d)|(?<!\d){count}\s*[×x✕✖]", self.text, re.I))

    def other_name(self, own: str | None) -> str | None:
        """The name of another item that can be read here. One that is part of its own name proves nothing."""
        if own:
            text = re.sub(_pattern(own), "|", self._without_longer(own, self._own_text))
        else:
            text = self._own_text.casefold()
        for name in self._names:
            is_part = own and _squashed(name) in _squashed(own)
            if not is_part and re.search(rf"(?<![a-z0-9]){_pattern(name)}(?![a-z0-9])", text):
                return name
        return None


def junk(reading: Reading) -> GateFailure | None:
    """The failure for text such as "undefined" or "NaN" on the screen, if there is any."""
    for line in reading.text().splitlines():
        if _JUNK.search(line):
            return GateFailure("D_render", f"the screen reads {line!r}; a value is missing there")
    return None


class Wording:
    """The checks of one screen of play. `settled` names the parts that have had their time to follow."""

    def __init__(self, design: Design, state: Snapshot, reading: Reading, settled: frozenset[str]) -> None:
        self._design = design
        self._state = state
        self._reading = reading
        self._settled = settled
        self._name_of = {item.id: item.name for item in design.items}

    def problems(self) -> dict[str, GateFailure]:
        """What reads wrongly, by the box that it is in."""
        found = {}
        for place, gate, fact, detail in (*self._coins(), *self._supplies(), *self._cells(), *self._orders()):
            box = self._state.boxes[place]
            label = "coinsBox" if place == "coins" else "its box"
            unread = self._reading.why_unread(box)
            found[place] = GateFailure(gate, f"{fact}, and {label} {box} reads {detail}{unread}", box)
        failure = junk(self._reading)
        if failure:
            found[ANYWHERE] = failure
        return found

    def _in(self, place: str) -> BoxText:
        return BoxText(self._reading, self._state.boxes[place], self._design)

    def _coins(self) -> Iterator[tuple[str, str, str, BoxText]]:
        text = self._in("coins")
        if "coins" in self._settled and not text.has_number(self._state.coins):
            yield "coins", "E_live", f"the coins are {self._state.coins:g}", text

    def _supplies(self) -> Iterator[tuple[str, str, str, BoxText]]:
        for index, supply in enumerate(self._design.supplies):
            place = f"supply {index}"
            name = self._name_of[supply.item]
            text = self._in(place)
            if not (text.times(name) and text.has_number(supply.cost)) or text.other_name(name):
                yield place, "D_render", f"{place} is {name} at a cost of {supply.cost}", text

    def _cells(self) -> Iterator[tuple[str, str, str, BoxText]]:
        if "board" not in self._settled:
            return
        for cell, item in enumerate(self._state.board):
            place = f"cell {cell}"
            name = self._name_of[item] if item else None
            text = self._in(place)
            if (name and not text.times(name)) or text.other_name(name):
                yield place, "E_live", f"{place} holds {name or 'nothing'}", text

    def _orders(self) -> Iterator[tuple[str, str, str, BoxText]]:
        for slot, entry in enumerate(self._state.orders):
            place = f"order {slot}"
            if not entry or place not in self._settled:
                continue
            text = self._in(place)
            wanted = Counter(self._name_of[item] for item in entry.order.requires)
            is_named = all(
                text.times(name) >= count or (text.times(name) and text.has_count(count))
                for name, count in wanted.items()
            )
            if not (is_named and text.has_number(entry.order.reward)):
                goods = ", ".join(f"{name} ×{count}" for name, count in wanted.items())
                yield place, "D_render", f"the order in slot {slot} wants {goods} for {entry.order.reward}", text
