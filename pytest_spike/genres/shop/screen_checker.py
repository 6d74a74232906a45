"""What the screenshots so far have shown, and what the next one must therefore show."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from PIL import Image, ImageChops, ImageFilter

from pytest_spike.gates import pixels
from pytest_spike.gates.pixels import Picture, alike, crop
from pytest_spike.genres.shop.checks import GateFailure, LooksAlike
from pytest_spike.genres.shop.design import Design
from pytest_spike.genres.shop.snapshot import HEIGHT, WIDTH, Box, Snapshot


@dataclass(frozen=True)
class View:
    """A screenshot with the state that it should show."""

    png: bytes
    picture: Picture
    state: Snapshot
    settled: frozenset[str]  # the boxes whose picture has had its second to follow

    def tile(self, name: str) -> Picture:
        return crop(self.picture, self.state.boxes[name])


def _called(item: str | None) -> str:
    return item or "nothing"


def _due_to_change(before: View, end: View) -> list[Box]:
    names = [f"cell {cell}" for cell, item in enumerate(before.state.board) if item != end.state.board[cell]]
    names += ["coins", *(name for name in before.state.boxes if name.startswith("order"))]
    return [before.state.boxes[name] for name in names]


class ScreenChecker:
    """Keeps a picture of each cell, item and order as it was seen, and compares later ones with them."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self.first: View | None = None
        self._last: View | None = None
        self._last_coins: View | None = None
        self._cells: dict[int, dict[str | None, Picture]] = {cell: {} for cell in range(design.cells)}
        self._empties: dict[int, list[Picture]] = {cell: [] for cell in range(design.cells)}
        self._slots: dict[int, dict[tuple[str, ...], Picture]] = {slot: {} for slot in range(design.order_slots)}
        self._items: dict[str, tuple[Picture, bool]] = {}  # as each was first seen, and whether it was bold
        self._inks: dict[str, list[int]] = defaultdict(list)  # for each view of an item, the least that it covered
        self._noise = Image.new("L", (WIDTH, HEIGHT))
        self._surprise = 0.0  # how much moves to new places by itself, as snow does
        self._endings: dict[str, tuple[Picture, Picture]] = {}

    def has_seen(self, item: str) -> bool:
        return item in self._items

    def check_coins(self, view: View) -> None:
        """Fail a coins box that looks as before although the coins have changed."""
        if "coins" not in view.settled:
            return
        last = self._last_coins
        self._last_coins = view
        box = view.state.boxes["coins"]
        if (
            last
            and last.state.coins != view.state.coins
            and alike(crop(last.picture, box, 0), crop(view.picture, box, 0))
        ):
            change = f"coins went from {last.state.coins:g} to {view.state.coins:g}"
            raise GateFailure(
                "E_live", f"{change}, but at {view.state.time:.1f} s the picture in coinsBox {box} is as before", box
            )

    def suspicion(self, view: View) -> GateFailure | None:
        """What looks wrong. A passing message may be covering it, so it counts only if a later view agrees."""
        fixtures: Iterable[GateFailure] = ()
        if not self._last:
            fixtures = self._fixtures(view)
        return next(itertools.chain(fixtures, self._orders(view), self._board(view)), None)

    def add(self, view: View) -> None:
        """Remember the pictures of a view that has passed."""
        self.first = self.first or view
        self._last = view
        inks: dict[str, int] = {}
        for cell, item in enumerate(view.state.board):
            tile = self._cells[cell][item] = view.tile(f"cell {cell}")
            if not item:
                self._empties[cell].append(tile)
                continue
            if item not in self._items:
                self._items[item] = (tile, self._is_bold(cell, tile))
            ink = pixels.ink(self._empties[cell], tile, pixels.STRONG)
            if ink is not None:
                inks[item] = min(ink, inks.get(item, ink))
        for item, ink in inks.items():
            self._inks[item].append(ink)
        for slot, entry in enumerate(view.state.orders):
            if entry and f"order {slot}" in view.settled:
                self._slots[slot][tuple(sorted(entry.order.requires))] = view.tile(f"order {slot}")

    def _is_bold(self, cell: int, tile: Picture) -> bool:
        """Whether a tile plainly differs from its cell when that is empty."""
        empty = self._cells[cell].get(None, tile)
        return tile.size == empty.size and pixels.changed_area(tile, empty, pixels.STRONG) >= 8

    def _fixtures(self, view: View) -> Iterator[GateFailure]:
        shelf = {f"supply {index}": supply.item for index, supply in enumerate(self._design.supplies)}
        for name in ("coins", *shelf):
            box = view.state.boxes[name]
            if not pixels.is_drawn(view.picture, box):
                yield GateFailure("D_render", f"nothing is drawn in the box of {name} {shelf.get(name, '')} {box}", box)
        for a, b in itertools.combinations(shelf, 2):
            if shelf[a] != shelf[b] and alike(view.tile(a), view.tile(b)):
                yield LooksAlike("D_render", f"the supplies {shelf[a]} and {shelf[b]} look the same in their boxes")

    def _orders(self, view: View) -> Iterator[GateFailure]:
        for slot, entry in enumerate(view.state.orders):
            name = f"order {slot}"
            if not entry or name not in view.settled:
                continue
            wanted = tuple(sorted(entry.order.requires))
            if wanted in self._slots[slot]:
                continue
            box = view.state.boxes[name]
            if not pixels.has_content(view.picture, box):
                yield GateFailure(
                    "D_render", f"order {entry.order.id} is open in slot {slot}, but its box {box} is blank", box
                )
            for requires, tile in self._slots[slot].items():
                if requires != wanted and pixels.alike_but_for_a_bar(tile, view.tile(name)):
                    yield LooksAlike(
                        "D_render", f"slot {slot} looks the same for {requires} as for {entry.order.requires}", box
                    )

    def _board(self, view: View) -> Iterator[GateFailure]:
        firsts: dict[str, Picture] = {item: tile for item, (tile, _) in self._items.items()}
        for cell, item in enumerate(view.state.board):
            tile = view.tile(f"cell {cell}")
            known = self._cells[cell]
            was = self._last.state.board[cell] if self._last else None
            if item == was and item in known:
                continue
            box = view.state.boxes[f"cell {cell}"]
            where = f"cell {cell} {box}"
            emptied = was and not item and pixels.lingers(self._empties[cell], known[was], tile)
            if was and was != item and (emptied or alike(known[was], tile)):
                yield LooksAlike("E_live", f"{where} now holds {_called(item)}, but its picture still shows {was}", box)
            for other, seen in known.items():
                if other != item and alike(seen, tile):
                    yield LooksAlike(
                        "D_render", f"{where} looks the same holding {_called(item)} as holding {_called(other)}", box
                    )
            if not item:
                continue
            if self._is_missing(item, cell, tile):
                yield GateFailure("D_render", f"{where} holds {item}, but nothing is drawn there", box)
            for other, seen in firsts.items():
                if other != item and alike(seen, tile):
                    yield LooksAlike("D_render", f"the items {item} and {other} look the same on the board")
            firsts.setdefault(item, tile)

    def _is_missing(self, item: str, cell: int, tile: Picture) -> bool:
        """Whether an item that is bold elsewhere adds nothing here, or only as much as a few specks of scenery."""
        if item not in self._items or not self._items[item][1]:
            return False
        earlier = self._inks[item]  # one view alone may have had a message over it
        specks = 0.0
        if len(earlier) > 1:
            specks = min(min(earlier) / 8, tile.width * tile.height / 50)
        ink = pixels.ink(self._empties[cell], tile, 20)
        return ink is not None and ink <= specks

    def note_motion(self, first: View, second: View, third: View) -> None:
        """Learn what moves by itself from three views of a game in which nothing happens."""
        early = pixels.changed(first.picture, second.picture, pixels.STRONG)
        late = pixels.changed(second.picture, third.picture, pixels.STRONG)
        if pixels.area(early) < WIDTH * HEIGHT // 25:  # with more, it would explain away any end screen
            self._surprise = pixels.news(late, early)
            self._noise = ImageChops.lighter(early, late)

    def stands_out(self, before: View, end: View) -> bool:
        """Whether more has changed at the end than the last move and the scenery explain."""
        button = end.state.boxes["restart"]
        expected = _due_to_change(before, end)
        change = pixels.changed(before.picture, end.picture, pixels.STRONG)
        new_button = pixels.news(change, self._noise, expected, within=button) >= 30
        elsewhere = pixels.news(change, self._noise, [*expected, button])
        # An end screen may lie wholly over boxes that were to change anyway; a new button must then show it.
        covered = pixels.news(change, self._noise, within=button) >= 30 and elsewhere >= 80
        return new_button or covered or elsewhere >= 80 + 2 * self._surprise

    def stands_still(self, before: View, end: View, later: View) -> bool:
        """Whether something new stays in place while the scenery goes on, as a small banner does in falling snow."""
        motion = pixels.changed(end.picture, later.picture, pixels.FAINT)
        change = ImageChops.subtract(pixels.changed(before.picture, end.picture, pixels.STRONG), motion)
        still = ImageChops.subtract(change, self._noise.filter(ImageFilter.MaxFilter(5)))
        lasting = pixels.news(still, Image.new("L", still.size), _due_to_change(before, end))
        return 4 * pixels.area(motion) >= pixels.area(self._noise) > 0 and lasting >= 300 + pixels.area(motion) / 50

    def check_ending(self, before: View, end: View) -> None:
        phase = end.state.phase
        button = end.state.boxes["restart"]
        if not pixels.is_drawn(end.picture, button):
            raise GateFailure("D_render", f"the game is {phase}, but nothing is drawn in restartBox {button}", button)
        self._endings[phase] = (end.picture, pixels.new_ink(before.picture, end.picture))
        if len(self._endings) == 2:
            (a, ink_of_a), (b, ink_of_b) = self._endings.values()
            if pixels.alike_in(a, b, ink_of_a, ink_of_b):
                raise LooksAlike(
                    "E_live", "the end screen is the same for won as for lost; the page itself must show which it is"
                )
