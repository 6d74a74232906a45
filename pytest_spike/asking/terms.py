"""What a request asks for because of how its batch is going: a highest price, and a longer life for the cache."""

from dataclasses import replace

from pytest_spike.core.usage import Tariff
from pytest_spike.llm.profiles import Profile

_CACHE_SECONDS = 300  # Claude's cache lasts this long, from the start of the request that wrote it


def with_lasting_cache(profile: Profile, slowest_reply: float) -> Profile:
    """After a reply that outlasted the cache, each turn would pay to write its whole history again."""
    is_ours = "cache_control" in profile.params and "cache_control" not in profile.own_params
    if not is_ours or slowest_reply < _CACHE_SECONDS:
        return profile
    return replace(profile, params={**profile.params, "cache_control": {"type": "ephemeral", "ttl": "1h"}})


def with_price_limit(profile: Profile, usd_cny: float) -> Profile:
    """Keep OpenRouter from choosing a host that costs more than is reserved. The tariff becomes that limit."""
    tariff = profile.tariff
    if profile.provider.name != "openrouter" or not tariff:
        return profile
    highest = tariff.tiers[-1] if tariff.tiers else tariff
    routing = dict(profile.params.get("provider", {}))
    listed = {"prompt": round(highest.input / usd_cny, 6), "completion": round(highest.output / usd_cny, 6)}
    routing["max_price"] = listed | routing.get("max_price", {})

    read, written = (float(routing["max_price"][name]) * usd_cny for name in listed)
    for_writes = highest.cache_write / highest.input if highest.input else 1  # the limit has no field for these
    limit = Tariff(input=read, output=written, cached=read, cache_write=read * for_writes)
    return replace(profile, params={**profile.params, "provider": routing}, tariff=limit)
