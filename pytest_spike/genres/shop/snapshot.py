"""What `window.spike.snapshot()` said, checked for form, and the geometry of its boxes."""

import itertools
import json
import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, TypeGuard

from pytest_spike.core.text import one_line
from pytest_spike.genres.shop.checks import GateFailure
from pytest_spike.genres.shop.design import Design, Order

WIDTH, HEIGHT = 960, 640
FPS = 30


class Box(NamedTuple):
    """A rectangle of the window, in CSS pixels."""

    x: float
    y: float
    width: float
    height: float

    def point(self, across: float = 0, down: float = 0) -> tuple[float, float]:
        """The centre, or a point off it by shares of the width and height."""
        return round(self.x + self.width * (0.5 + across)), round(self.y + self.height * (0.5 + down))

    def distance(self, point: tuple[float, float]) -> float:
        x, y = point
        return math.hypot(max(self.x - x, 0, x - self.x - self.width), max(self.y - y, 0, y - self.y - self.height))

    def __str__(self) -> str:
        return str([round(value) for value in self])


class OpenOrder(NamedTuple):
    """An order in a slot, with the seconds that it has left."""

    order: Order
    left: float


@dataclass(frozen=True)
class Snapshot:
    """A game's own account of its state."""

    phase: str
    time: float
    coins: float
    board: tuple[str | None, ...]
    orders: tuple[OpenOrder | None, ...]
    boxes: dict[str, Box]  # by name: "cell 0", "supply 1", "order 2", "coins" while playing, else the button


def _malformed(what: str, value: object) -> GateFailure:
    seen = one_line(json.dumps(value, ensure_ascii=False), 160)
    return GateFailure("A_boot", f"the snapshot is malformed: {what}, but it is {seen}")


def _is_number(value: object) -> TypeGuard[float]:
    return type(value) in (int, float)


def _box(value: Any) -> Box | None:
    if isinstance(value, list) and len(value) == 4 and all(map(_is_number, value)):
        return Box(*value)
    return None


def _needed_box(value: Any, name: str) -> Box:
    box = _box(value)
    if box:
        return box
    raise _malformed(f"{name} must be an array [x, y, width, height] of numbers", value)


def _entries(data: dict[str, Any], key: str, length: int, nullable: bool = False) -> list[Any]:
    entries = data.get(key)
    if not isinstance(entries, list) or len(entries) != length:
        rule = f"{key} must be an array of {length} entries"
        if nullable:
            rule += ", null for an empty slot"
        raise _malformed(rule, entries)

    for index, entry in enumerate(entries):
        if not isinstance(entry, dict) and not (nullable and entry is None):
            rule = f"{key}[{index}] must be an object"
            if nullable:
                rule += " or null"
            raise _malformed(rule, entry)
    return entries


def read(text: str, design: Design) -> Snapshot:
    """Parse a snapshot's JSON. One that is malformed fails the game."""
    if not text:
        raise GateFailure("A_boot", "window.spike.snapshot is not a function; it must be there within 5 s of loading")
    try:
        data = json.loads(text)
    except (RecursionError, ValueError):
        data = None
    if isinstance(data, str) and data.startswith("threw "):
        raise GateFailure("A_boot", f"snapshot() {data}")
    if not isinstance(data, dict):
        raise _malformed("snapshot() must return a plain object", data)

    phase = data.get("phase")
    if phase not in ("ready", "playing", "won", "lost"):
        raise _malformed("phase must be ready, playing, won or lost", phase)
    for key in ("time", "coins"):
        if not _is_number(data.get(key)):
            raise _malformed(f"{key} must be a number", data.get(key))
    if phase == "ready":
        return Snapshot(
            phase, data["time"], data["coins"], (), (), {"start": _needed_box(data.get("startBox"), "startBox")}
        )

    cells = _entries(data, "cells", design.cells)
    board = tuple(cell.get("item") for cell in cells)
    known = [None, *(item.id for item in design.items)]
    for index, item in enumerate(board):
        if item not in known:
            raise _malformed(f"cells[{index}].item must be null or the id of an item in design.json", item)
    if phase != "playing":
        button = _box(data.get("restartBox"))
        return Snapshot(phase, data["time"], data["coins"], board, (), {"restart": button} if button else {})

    boxes = {f"cell {i}": _needed_box(cell.get("box"), f"cells[{i}].box") for i, cell in enumerate(cells)}
    boxes["coins"] = _needed_box(data.get("coinsBox"), "coinsBox")

    shelf = list(_entries(data, "supplies", len(design.supplies)))
    for index, supply in enumerate(design.supplies):
        entry = next((entry for entry in shelf if entry.get("item") == supply.item), None)
        if entry is None:
            raise _malformed(f"supplies must have an entry whose item is {supply.item!r}", data["supplies"])
        shelf.remove(entry)
        boxes[f"supply {index}"] = _needed_box(entry.get("box"), f"the box of supply {supply.item!r}")

    orders: list[OpenOrder | None] = []
    for slot, entry in enumerate(_entries(data, "orders", design.order_slots, nullable=True)):
        if entry is None:
            orders.append(None)
            continue
        if not isinstance(entry.get("id"), str) or entry["id"] not in design.order_by_id:
            raise _malformed(f"orders[{slot}].id must be the id of an order in design.json", entry.get("id"))
        if not _is_number(entry.get("left")):
            raise _malformed(f"orders[{slot}].left must be a number", entry.get("left"))
        orders.append(OpenOrder(design.order_by_id[entry["id"]], entry["left"]))
        boxes[f"order {slot}"] = _needed_box(entry.get("box"), f"orders[{slot}].box")
    return Snapshot(phase, data["time"], data["coins"], board, tuple(orders), boxes)


class Misplaced(NamedTuple):
    """What is wrong with a box."""

    detail: str
    box: Box


def misplaced(snapshot: Snapshot) -> dict[str, Misplaced]:
    """What is wrong with the boxes, by the names of those at fault."""
    return _misplaced(tuple(snapshot.boxes.items()))


@lru_cache(maxsize=256)
def _misplaced(boxes: tuple[tuple[str, Box], ...]) -> dict[str, Misplaced]:
    found = {}
    for name, box in boxes:
        least = 8 if name == "coins" else 24
        if min(box.width, box.height) < least - 0.5:
            found[name] = Misplaced(f"the box of {name} is {box}, smaller than {least} × {least}", box)
        elif min(box.x, box.y) < -1 or box.x + box.width > WIDTH + 1 or box.y + box.height > HEIGHT + 1:
            found[name] = Misplaced(f"the box of {name} is {box}, not inside the {WIDTH} × {HEIGHT} window", box)
    for (name, a), (other, b) in itertools.combinations(boxes, 2):
        across = min(a.x + a.width, b.x + b.width) - max(a.x, b.x)
        if across > 1.5 and min(a.y + a.height, b.y + b.height) - max(a.y, b.y) > 1.5:
            found[f"{name}, {other}"] = Misplaced(f"the boxes of {name} {a} and {other} {b} overlap", a)
    return found


def free_spot(boxes: list[Box]) -> tuple[float, float]:
    """The place in the window that is farthest from every box."""
    grid = itertools.product(range(3, WIDTH, 53), range(3, HEIGHT, 45))
    return max(grid, key=lambda point: min(box.distance(point) for box in boxes))
