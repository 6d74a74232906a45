"""What the scripted models say. Each answer follows from the request alone, so a resumed cell carries on."""

import json
import random
import tomllib
from pathlib import Path
from typing import Any

from pytest_spike.demo import models
from pytest_spike.demo.endpoint import Answer, Request

_HERE = Path(__file__).parent
THEMES = list(tomllib.loads((_HERE / "themes.toml").read_text("utf-8")).values())
_SLIPS = (  # in game.js: what is right, and what a careless model writes
    ("advance((now - lastFrame) / 1000)", "advance(1 / 60)"),
    ("(x === a && y === b) || (x === b && y === a));", "x === a && y === b);"),
    ("    state.coins -= supply.cost;", "    state.coins -= supply.cost; playSound('buy');"),
    (
        "if (state.coins < rent) { state.phase = 'lost'; return; }",
        "if (state.coins < -rent) { state.phase = 'lost'; return; }",
    ),
    ("    state.board = board;\n", "    state.shelf = board;\n"),
)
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


def game_files() -> dict[str, str]:
    return {path.name: path.read_text("utf-8") for path in sorted((_HERE / "game").iterdir())}


def _review(request: Request) -> Answer:
    orders = json.loads(request.said[0].partition("design.json:")[2])["orders"]
    losing = [order["id"] for order in orders if order["reward"] <= _STINGY]
    return Answer(
        json.dumps({"findings": [{"severity": "P1", "text": f"Order {o} pays less than it costs."} for o in losing]})
    )


def answer(request: Request) -> Answer:
    if request.model in (models.REVIEWER, models.AUDITOR):
        return _review(request)
    brief = request.said[0].partition("\n")[0].lower()
    index = next((n for n, theme in enumerate(THEMES) if any(word in brief for word in theme["words"])), 0)
    number = index + len(THEMES) * (repeat := int("0" + request.run_id.rpartition("-")[2])) + repeat // 2
    # Any other name is played by the best of them, so that the endpoint can stand in for a gateway.
    fates = models.BUILDERS.get(request.model, models.BUILDERS["demo-pro"]).fates
    fate, chance = fates[number % len(fates)], random.Random(request.run_id)
    drawn = json.dumps(design(THEMES[index], chance, stingy=number % 7 == 3 and not request.turn), ensure_ascii=False)
    if not request.has_tools:
        return Answer(f"```json\n{drawn}\n```", reasoning="Scripted: three supplies, four goods, three orders.")
    return _build(request, fate, drawn, *_SLIPS[chance.randrange(len(_SLIPS))])


def _build(request: Request, fate: str, drawn: str, right: str, wrong: str) -> Answer:
    nothing: dict[str, str] = {}
    check, finish = ("check", nothing), ("finish", nothing)
    if request.turn == 0:
        files = game_files() | ({"design.json": drawn} if "Design it too" in request.said[0] else {})
        if fate != "C":
            files["game.js"] = files["game.js"].replace(right, wrong)
        writes = [("write_file", {"path": path, "content": content}) for path, content in files.items()]
        return Answer(
            "Writing the game.", [*writes, check if fate in "RK" else finish], reasoning="Scripted: one state object."
        )
    if "FAILED" not in request.said[-1]:
        return Answer("Done.", [finish])
    if fate == "K":
        guess = {"path": "style.css", "old": "* { box-sizing", "new": f"/* attempt {request.turn} */\n* {{ box-sizing"}
        return Answer("That must be the style sheet.", [("edit_file", guess), finish])
    return Answer("I see the slip.", [("edit_file", {"path": "game.js", "old": wrong, "new": right}), finish])
