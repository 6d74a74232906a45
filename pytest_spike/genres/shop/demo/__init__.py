"""The shop that the scripted models build, with the slips that they make in it."""

import json
import random
import tomllib
from pathlib import Path
from typing import Any

from pytest_spike.gates.parts import Slip

_HERE = Path(__file__).parent
THEMES = list(tomllib.loads((_HERE / "themes.toml").read_text("utf-8")).values())
_STINGY = 1  # a reward that the scripted reviewer objects to


def design(theme: dict[str, Any], chance: random.Random, *, stingy: bool = False) -> dict[str, Any]:
    ids = ["a", "b", "c", "ab", "bc", "aa", "abc"]
    a, b, c = (chance.randint(2, 4) for _ in range(3))
    orders = [("上班族", ["ab"], a + b), ("小朋友", ["bc", "aa"], b + c + 2 * a), ("老主顾", ["abc"], a + b + c)]
    return {
        "title": theme["title"],
        "colour": theme["colour"],
        "cells": 12,
        "orderSlots": chance.choice([2, 3]),
        "items": [
            {"id": i, "name": text.split()[0], "art": text.split()[1:]}
            for i, text in zip(ids, theme["items"], strict=True)
        ],
        "supplies": [{"item": item, "cost": cost} for item, cost in zip("abc", (a, b, c), strict=True)],
        "recipes": [{"inputs": [made[:-1], made[-1]], "output": made} for made in ids[3:]],
        "orders": [
            {
                "id": f"o{n}",
                "name": name,
                "requires": wants,
                "reward": _STINGY if stingy and not n else cost + 18,
                "patience": 20,
            }
            for n, (name, wants, cost) in enumerate(orders)
        ],
        "economy": {"startCoins": 36, "targetCoins": 110, "rent": 12, "rentEvery": 10},
    }


class ShopDemo:
    """One game, which draws itself from any of the themed designs."""

    slips = (
        Slip("game.js", "advance((now - lastFrame) / 1000)", "advance(1 / 60)"),
        Slip("game.js", "(x === a && y === b) || (x === b && y === a));", "x === a && y === b);"),
        Slip("game.js", "    state.coins -= supply.cost;", "    state.coins -= supply.cost; playSound('buy');"),
        Slip(
            "game.js",
            "if (state.coins < rent) { state.phase = 'lost'; return; }",
            "if (state.coins < -rent) { state.phase = 'lost'; return; }",
        ),
        Slip("game.js", "    state.board = board;\n", "    state.shelf = board;\n"),
    )

    def files(self) -> dict[str, str]:
        return {path.name: path.read_text("utf-8") for path in sorted((_HERE / "game").iterdir())}

    def design(self, brief: str, chance: random.Random, *, flawed: bool) -> str:
        fitting = (theme for theme in THEMES if any(word in brief.lower() for word in theme["words"]))
        return json.dumps(design(next(fitting, THEMES[0]), chance, stingy=flawed), ensure_ascii=False)

    def flaws(self, design: str) -> list[str]:
        losing = (order for order in json.loads(design)["orders"] if order["reward"] <= _STINGY)
        return [f"Order {order['id']} pays less than it costs." for order in losing]
