"""Prices from a new-api gateway's `/api/pricing`."""

from typing import Any

from pytest_spike.core.config import Price
from pytest_spike.core.errors import Refusal
from pytest_spike.core.text import nearest

_UNPRICED_RATIO = 37.5  # what the gateway reports for a model that nobody has priced


def _cache_ratio(entry: Any, key: str) -> Any:
    if entry.get(key) is None:
        return 1
    return entry[key]


def price_of(listing: Any, model_id: str, group: str) -> Price:
    """A model's price for one group of the gateway's users. Raises `Refusal` if it has none."""
    fix = "Give it a price in the config, or remove experiment.gateway_group."
    try:
        groups = listing["group_ratio"]
        entries = {entry["model_name"]: entry for entry in listing["data"]}
        if group not in groups:
            raise Refusal(f"The gateway has no group {group!r}; {nearest(group, groups)}")

        entry = entries.get(model_id)
        if not entry or entry["model_ratio"] == _UNPRICED_RATIO:
            raise Refusal(f"The gateway has no price for {model_id}. {fix}")
        if entry["quota_type"] != 0 or entry.get("billing_mode") == "tiered_expr":
            raise Refusal(f"The gateway bills {model_id} by the call or by a formula, not by a ratio. {fix}")

        base = 2 * entry["model_ratio"] * groups[group]
        return Price(
            input=base,
            output=base * entry["completion_ratio"],
            cached=base * _cache_ratio(entry, "cache_ratio"),
            cache_write=base * _cache_ratio(entry, "create_cache_ratio"),
            currency="USD",
        )
    except (KeyError, TypeError, ValueError):
        raise Refusal(
            f"The gateway's /api/pricing gave no price list for {model_id}; it may need a login. {fix}"
        ) from None
