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
        if amount >= 1 or amount == 0:
            return f"{self.sign}{amount:,.2f}"
        return f"{self.sign}{amount:.4f}"

    def price(self, yuan: float) -> str:
        """A price, with no more digits than it has."""
        return f"{self.sign}{yuan / self.yuan:g}"

    def typed(self, yuan: float) -> str:
        """A sum as --budget takes it."""
        amount = f"{yuan / self.yuan:.4f}".rstrip("0").rstrip(".")
        if self.code == "CNY":
            return amount
        return f"{amount}{self.code.lower()}"

    def restated(self, sentence: str) -> str:
        """A stored sentence, with its sums in yuan turned into this currency."""
        return _SHOWN.sub(lambda found: self.text(float(found[1].replace(",", ""))), sentence)


YUAN = Currency()


def dollar(usd_cny: float) -> Currency:
    return Currency("USD", "$", usd_cny)


def in_yuan(typed: str, usd_cny: float) -> float | None:
    """A typed sum in yuan, or None if it is no sum or names two currencies."""
    found = _TYPED.fullmatch(typed.strip())
    if not found:
        return None
    are_dollars = {mark.lower() in ("$", "usd") for mark in (found["sign"], found["unit"]) if mark}
    if len(are_dollars) > 1:
        return None
    if True in are_dollars:
        return float(found["number"]) * usd_cny
    return float(found["number"])
