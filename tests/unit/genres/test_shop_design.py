import json
import random
from pathlib import Path

import pytest

from pytest_spike.core.layers import LayeredVerdict
from pytest_spike.gates import verdicts
from pytest_spike.gates.parts import Failure
from pytest_spike.genres import catalog
from pytest_spike.genres.shop import demo
from tests.support import GAME_NAMES, game

TEMPLATE = catalog.load("business-sim")


def bakery():
    return json.loads(Path(__file__).with_name("bakery.json").read_bytes())


def check(design):
    return TEMPLATE.design.check(json.dumps(design).encode())


@pytest.mark.parametrize("name", GAME_NAMES)
def test_the_simulation_agrees_that_the_good_games_are_balanced(name):
    assert TEMPLATE.design.check(game(name)["design.json"]).problems == []


def test_every_scripted_design_is_balanced():
    assert [check(demo.design(theme, random.Random(n))).problems for theme in demo.THEMES for n in range(8)] == [
        []
    ] * 40


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"cells": 8}, "cells"),
        ({"cells": 37}, "cells"),
        ({"cells": "12"}, "cells"),
        ({"orderSlots": True}, "orderSlots"),
        ({"supplies": [{"item": "flour", "cost": 0}, {"item": "milk", "cost": 1}]}, "supplies[0].cost"),
        ({"supplies": [{"item": "flour", "cost": 1}, {"item": "tea", "cost": 1}]}, "'tea' is named but"),
        ({"economy": {"startCoins": 40, "targetCoins": 115, "rent": 6, "rentEvery": 10}}, "which is 116"),
    ],
)
def test_a_malformed_design_is_told_what_to_correct(change, cause):
    result = check(bakery() | change)
    assert result.rules_hash is None and cause in result.problems[0]


@pytest.mark.parametrize(
    ("economy", "cause"), [({"targetCoins": 5000}, "good player fails"), ({"rent": 1}, "loses only at 410 s")]
)
def test_an_unbalanced_design_is_well_formed(economy, cause):
    design = bakery()
    design["economy"] |= economy
    assert check(design).rules_hash and cause in check(design).problems[0]


def test_the_hash_ignores_names_and_order_but_not_numbers():
    text = json.dumps(bakery())
    for old, new in (("flour", "zzz"), ("cake", "aaa"), ("snack", "order-1")):
        text = text.replace(f'"{old}"', f'"{new}"')
    renamed = json.loads(text) | {"title": "Another"}
    for key in ("items", "supplies", "recipes", "orders"):
        renamed[key].reverse()
    renamed["recipes"][0]["inputs"].reverse()
    assert check(renamed).rules_hash == check(bakery()).rules_hash
    renamed["orders"][0]["reward"] += 1
    assert check(renamed).rules_hash != check(bakery()).rules_hash


def test_the_hash_tells_a_ring_of_six_from_two_rings_of_three():
    def rings(pairs):
        return bakery() | {
            "items": [{"id": name, "name": ""} for name in [*"abcdef", *pairs]],
            "supplies": [{"item": name, "cost": 1} for name in "abcdef"],
            "recipes": [{"inputs": list(pair), "output": pair} for pair in pairs],
            "orders": [{"id": pair, "requires": [pair], "reward": 20, "patience": 20} for pair in pairs],
        }

    six, threes = (check(rings(pairs.split())).rules_hash for pairs in ("ab bc cd de ef fa", "ab bc ca de ef fd"))
    assert six and threes and six != threes


@pytest.mark.parametrize(
    ("gate", "stage", "system"),
    [
        ("structure", "build", None),
        ("A_boot", "seven_gate", None),
        ("G_rules", "seven_gate", None),
        *((gate, "seven_gate", "presentation") for gate in ("D_render", "E_live", "F_wiring", "I_control")),
        *((f"tripleLink.{c}", "triple_link", "order") for c in ("requiresReachable", "orderConsumes", "orderPays")),
        *((f"tripleLink.{c}", "triple_link", "merge") for c in ("dagAcyclic", "mergeYields")),
        ("economy.rentCharged", "economy", "resource"),
        ("latch.afterWin", "seven_gate", "presentation"),
    ],
)
def test_classification(gate, stage, system):
    verdict = verdicts.failing(TEMPLATE, Failure(gate, ""))
    assert (verdict.stage, verdict.system, verdict.gate) == (stage, system, gate)


def test_classification_of_what_names_no_gate_of_ours():
    def classify(**layered):
        verdict = verdicts.classified(TEMPLATE, LayeredVerdict(**layered).flat())
        return verdict.passed, verdict.stage, verdict.system

    link = {"L1": {"richGameGates": {"tripleLink": {"passed": False, "checks": [{"name": "drawn", "ok": False}]}}}}
    assert classify(decision="fix", layerResults=link) == (False, "triple_link", "presentation")
    assert classify(decision="kill") == classify(decision="accept") == (False, None, None)
