"""Sums of money as people read and type them. Everything that is stored or worked out is in yuan."""

import re
from typing import NamedTuple

_TYPED = re.compile(r"(?P<sign>[$¥￥])?\s*(?P<number>\d+\.?\d*|\.\d+)\s*(?P<unit>usd|cny)?", re.I)
_SHOWN = re.compile(r"¥(\d[\d,]*\.\d+)")


class Currency(NamedTuple):
    """The one in which sums are shown. `yuan` is what one of it is worth."""

    code: str = "CNY"
    sign: str = "¥"
    yuan: float = 1

    def text(self, yuan: float | None) -> str:
        if yuan is None:
            return "unknown"
        amount = yuan / self.yuan
        return f"{self.sign}{amount:,.2f}" if amount >= 1 or amount == 0 else f"{self.sign}{amount:.4f}"

    def price(self, yuan: float) -> str:
        """With no more digits than it has."""
        return f"{self.sign}{yuan / self.yuan:g}"

    def typed(self, yuan: float) -> str:
        """As --budget takes it."""
        amount = f"{yuan / self.yuan:.4f}".rstrip("0").rstrip(".")
        return amount if self.code == "CNY" else f"{amount}{self.code.lower()}"

    def restated(self, sentence: str) -> str:
        """One that a run stored while it showed yuan."""
        return _SHOWN.sub(lambda found: self.text(float(found[1].replace(",", ""))), sentence)


YUAN = Currency()


def dollar(usd_cny: float) -> Currency:
    return Currency("USD", "$", usd_cny)


def in_yuan(typed: str, usd_cny: float) -> float | None:
    """None if it is no sum, or names two currencies."""
    found = _TYPED.fullmatch(typed.strip())
    if not found:
        return None
    are_dollars = {mark.lower() in ("$", "usd") for mark in (found["sign"], found["unit"]) if mark}
    if len(are_dollars) > 1:
        return None
    return float(found["number"]) * (usd_cny if True in are_dollars else 1)
