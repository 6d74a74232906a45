"""A cell of the matrix, its names, and the built-in briefs."""

import re
from typing import NamedTuple

from pytest_spike.core.text import digest

BRIEFS = {
    "美食": "做一个街头小吃摊经营游戏：进货、把食材合成为小吃，完成顾客订单赚金币。",
    "水果": "做一个水果店经营游戏：进货、把水果合成为果汁和果盘，完成顾客订单赚金币。",
    "咖啡": "做一个咖啡馆经营游戏：进货、把原料合成为各式咖啡，完成顾客订单赚金币。",
    "面包": "做一个面包店经营游戏：进货、把原料合成为面包和糕点，完成顾客订单赚金币。",
    "糖水店": "做一个糖水店经营游戏：进货、把原料合成为各式糖水，完成顾客订单赚金币。",
}
VARIANT_ALIASES = {
    "food": "美食",
    "fruit": "水果",
    "coffee": "咖啡",
    "bread": "面包",
    "面包店": "面包",
    "dessert": "糖水店",
}


class Cell(NamedTuple):
    run_id: str
    model: str
    variant: str
    i: int

    def design_id(self, template: str, round_: int) -> str:
        return digest(self, template, round_)


def _safe(name: str, unsafe: str) -> str:
    escaped = re.sub(unsafe, lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode(errors="replace")), name)
    return escaped if len(escaped.encode()) <= 72 else f"{escaped[:16]}~{digest(name)[:16]}"


def repeats(prefix: str, model: str, variant: str, n: int) -> list[Cell]:
    """A variant's hyphens are escaped, so that no two (model, variant) pairs can spell the same run_id."""
    stem = "-".join((_safe(prefix, r"[^\w.-]|^[.-]"), _safe(model, r"[^\w.-]"), _safe(variant, r"[^\w.]")))
    return [Cell(f"{stem}-{i}", model, variant, i) for i in range(n)]
