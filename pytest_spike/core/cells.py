"""A cell of the matrix, and its names."""

import re
from typing import NamedTuple

from pytest_spike.core.text import digest


class Cell(NamedTuple):
    """One model's try at one brief. `variant` is the brief's name, and `i` the repeat."""

    run_id: str
    model: str
    variant: str
    i: int

    def design_id(self, template: str, round_: int) -> str:
        return digest(self, template, round_)


def _safe(name: str, unsafe: str) -> str:
    """A name that can be part of a file's: escaped, and shortened if it is long."""
    escaped = re.sub(unsafe, lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode(errors="replace")), name)
    if len(escaped.encode()) <= 72:
        return escaped
    return f"{escaped[:16]}~{digest(name)[:16]}"


def repeats(prefix: str, model: str, variant: str, n: int) -> list[Cell]:
    """The `n` cells of one model and brief.

    A variant's hyphens are escaped, so that no two (model, variant) pairs can spell the same run_id.
    """
    stem = "-".join((_safe(prefix, r"[^\w.-]|^[.-]"), _safe(model, r"[^\w.-]"), _safe(variant, r"[^\w.]")))
    return [Cell(f"{stem}-{i}", model, variant, i) for i in range(n)]
