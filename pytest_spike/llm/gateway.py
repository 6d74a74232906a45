"""Prices from a new-api gateway's `/api/pricing`."""

from typing import Any

from pytest_spike.core.config import Price
from pytest_spike.core.errors import Refusal
from pytest_spike.core.text import nearest

_UNPRICED_RATIO = 37.5  # what the gateway reports for a model that nobody has priced


def price_of(listing: Any, model_id: str, group: str) -> Price:
    fix = "Give it a price in the config, or remove experiment.gateway_group."
    try:
        groups, entries = listing["group_ratio"], {entry["model_name"]: entry for entry in listing["data"]}
        if group not in groups:
            raise Refusal(f"The gateway has no group {group!r}; {nearest(group, groups)}")
        entry = entries.get(model_id)
        if not entry or entry["model_ratio"] == _UNPRICED_RATIO:
            raise Refusal(f"The gateway has no price for {model_id}. {fix}")
        if entry["quota_type"] != 0 or entry.get("billing_mode") == "tiered_expr":
            raise Refusal(f"The gateway bills {model_id} by the call or by a formula, not by a ratio. {fix}")
        base = 2 * entry["model_ratio"] * groups[group]
        cached, write = (1 if entry.get(key) is None else entry[key] for key in ("cache_ratio", "create_cache_ratio"))
        output = base * entry["completion_ratio"]
        return Price(input=base, output=output, cached=base * cached, cache_write=base * write, currency="USD")
    except (KeyError, TypeError, ValueError):
        raise Refusal(
            f"The gateway's /api/pricing gave no price list for {model_id}; it may need a login. {fix}"
        ) from None
