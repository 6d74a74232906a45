"""The prices that need no request: the built-in ones, and those of genai-prices. Both go by a model's exact id."""

import re
from datetime import UTC, datetime, timedelta
from importlib import metadata
from typing import Any

from pytest_spike.core.config import Price
from pytest_spike.core.usage import Tariff
from pytest_spike.llm.providers import Provider

_PEAK = "peak list price as of 2026-09-10; the off-peak discount is left out, so that the hour cannot skew a comparison"
_DATED = r"(-(\d{4}-?\d\d-?\d\d|\d{4}|latest))?"


def _claude(input_: float, cached: float) -> tuple[str, Price, str]:
    price = Price(input=input_, cached=cached, cache_write=input_ * 1.25, output=input_ * 5, currency="USD")
    return "anthropic", price, "list price as of 2026-12-01"


_FLASH = ("deepseek", Price(input=2, cached=0.04, output=8), _PEAK)
_BUILT_IN = {
    "MiniMax-M3": ("minimax", Price(input=2.1, cached=0.42, output=8.4), "list price as of 2026-12-25"),
    "deepseek-v4-pro": ("deepseek", Price(input=9, cached=0.3, output=27), _PEAK),
    **dict.fromkeys(("deepseek-v4-flash", "deepseek-flash"), _FLASH),
    **dict.fromkeys(("claude-opus-4-6", "claude-opus-4-7", "claude-opus-4-8", "claude-opus-5"), _claude(5, 0.5)),
    **dict.fromkeys(("claude-opus-5-5", "claude-opus-5-6"), _claude(4, 0.2)),
    "claude-fable-5": _claude(10, 1),
    "claude-fable-5-1": _claude(10, 0.25),
    "claude-fable-5-2": _claude(8, 0.2),
}
_DOUBLES_ABOVE = {"MiniMax-M3": 512_000}


def built_in(model_id: str, provider: Provider, usd_cny: float) -> Tariff | None:
    """A model's built-in price.

    It does not apply where another provider hosts the same model, at a price of its own.
    """
    if model_id not in _BUILT_IN:
        return None
    vendor, price, note = _BUILT_IN[model_id]
    if provider.name not in ("", vendor):
        return None
    return Tariff.of(price, usd_cny, "built-in", note, _DOUBLES_ABOVE.get(model_id))


def _listed_by(provider: Provider) -> Any:
    """The provider's entry in genai-prices, or None."""
    if not provider.price_list:
        return None

    from genai_prices import data

    for listed in data.providers:
        if listed.id == provider.price_list:
            return listed
    return None


def known_ids(provider: Provider) -> list[str]:
    """The ids of the provider's models that have a price in either list."""
    ids = [model_id for model_id, (vendor, _, _) in _BUILT_IN.items() if vendor == provider.name]
    listed = _listed_by(provider)
    if listed:
        ids += [model.id for model in listed.models]
    return ids


def _is_itself(model_id: str, found: Any) -> bool:
    """Whether the entry that was found is for exactly this model.

    genai-prices also matches by prefix, which would give a new model an older one's price.
    """
    clauses = getattr(found.match, "or_", [found.match])
    names = [found.id, *(getattr(clause, "equals", "") for clause in clauses)]
    return any(re.fullmatch(re.escape(name) + _DATED, model_id, re.I) for name in names if name)


def _peak_time() -> datetime:
    """The latest Wednesday, at an hour when DeepSeek charges in full."""
    today = datetime.now(UTC).replace(hour=2, minute=0)
    return today - timedelta(days=(today.weekday() - 2) % 7)


def _rate(price: Any, input_tokens: int) -> float | None:
    """The rate for a request of this size, from a price that may be flat or in tiers."""
    if price is None:
        return None
    if not hasattr(price, "tiers"):
        return float(price)

    rate = price.base
    for tier in price.tiers:
        if tier.start < input_tokens:
            rate = tier.price
    return float(rate)


def from_genai_prices(model_id: str, provider: Provider, usd_cny: float) -> Tariff | None:
    """A model's peak price in the genai-prices package, with its tiers."""
    listed = _listed_by(provider)
    if not listed:
        return None
    found = listed.find_model(model_id)
    if not found or not _is_itself(model_id, found):
        return None

    prices = found.get_prices(_peak_time())
    parts = [getattr(prices, f"{name}_mtok", None) for name in ("input", "output", "cache_read", "cache_write")]
    if parts[0] is None or parts[1] is None:
        return None
    note = f"from genai-prices {metadata.version('genai-prices')}"

    def price(input_tokens: int) -> Price:
        input_, output, cached, write = (_rate(part, input_tokens) for part in parts)
        return Price(input=input_ or 0, output=output or 0, cached=cached, cache_write=write, currency="USD")

    starts = {tier.start for part in parts for tier in getattr(part, "tiers", ())}
    return Tariff.in_tiers({start: price(start + 1) for start in {0, *starts}}, usd_cny, "genai-prices", note)
