"""A small design, for tests that make up a shop's states."""

from pytest_spike.genres.shop.design import Design

DESIGN = Design.model_validate(
    {
        "title": "Letters",
        "cells": 9,
        "orderSlots": 1,
        "items": [{"id": name, "name": name} for name in ("a", "b", "c", "ab", "bc", "aa")],
        "supplies": [{"item": "a", "cost": 2}, {"item": "b", "cost": 3}, {"item": "c", "cost": 4}],
        "recipes": [{"inputs": list(made), "output": made} for made in ("ab", "bc", "aa")],
        "orders": [
            {"id": "one", "requires": ["ab"], "reward": 20, "patience": 15},
            {"id": "pair", "requires": ["aa", "aa"], "reward": 25, "patience": 15},
            {"id": "other", "requires": ["bc"], "reward": 20, "patience": 30},
        ],
        "economy": {"startCoins": 30, "targetCoins": 100, "rent": 10, "rentEvery": 10},
    }
)


def board_of(text):
    """Nine cells from the first few, such as "a . ab", in which a dot is an empty one."""
    items = [None if word == "." else word for word in text.split()]
    return (*items, *[None] * (DESIGN.cells - len(items)))
