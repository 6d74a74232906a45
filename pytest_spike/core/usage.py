"""Tokens, and what they cost."""

from collections.abc import Mapping
from typing import Self

from pydantic import BaseModel, ConfigDict

from pytest_spike.core.config import Price

TOKEN_KINDS = ("input", "output", "cached", "cache_write", "cache_write_1h")
_REQUESTS_IN_A_CELL = 12


class Usage(BaseModel):
    """Counts of tokens.

    `input` includes the cached and cache-write tokens, and `output` the reasoning.
    """

    model_config = ConfigDict(frozen=True)

    input: int = 0
    output: int = 0
    cached: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0  # of `cache_write`
    stated_usd: float | None = None  # the cost, where the endpoint states it

    def __add__(self, other: Self) -> Self:
        """Add the tokens, and leave out the stated cost."""
        return type(self)(**{name: getattr(self, name) + getattr(other, name) for name in TOKEN_KINDS})


class Tier(BaseModel):
    """Yuan per million tokens, for a request of more than `above` input tokens."""

    model_config = ConfigDict(frozen=True)

    above: int = 0
    input: float
    output: float
    cached: float
    cache_write: float


class Tariff(BaseModel):
    """A price in yuan per million tokens. `source` says in a word where it is from, and `note` in full."""

    model_config = ConfigDict(frozen=True)

    input: float
    output: float
    cached: float
    cache_write: float
    doubles_above: int | None = None  # input tokens
    tiers: tuple[Tier, ...] = ()  # in rising order
    source: str = ""
    note: str = ""

    @classmethod
    def of(cls, price: Price, usd_cny: float, source: str, note: str, doubles_above: int | None = None) -> Self:
        """The tariff of a configured price. Cache prices that it lacks are those of input."""
        rate = 1.0
        if price.currency == "USD":
            rate = usd_cny
        cached = price.input if price.cached is None else price.cached
        cache_write = price.input if price.cache_write is None else price.cache_write
        return cls(
            input=price.input * rate,
            output=price.output * rate,
            cached=cached * rate,
            cache_write=cache_write * rate,
            doubles_above=doubles_above,
            source=source,
            note=note,
        )

    @classmethod
    def in_tiers(cls, prices: Mapping[int, Price], usd_cny: float, source: str, note: str) -> Self:
        """The tariff of prices that each hold above some number of input tokens, from 0 up."""
        flat = {above: cls.of(price, usd_cny, source, note) for above, price in sorted(prices.items())}
        rates = set(Tier.model_fields)
        tiers = tuple(Tier(above=above, **each.model_dump(include=rates)) for above, each in flat.items() if above)
        return flat[0].model_copy(update={"tiers": tiers})

    def _for(self, input_tokens: int) -> tuple["Tariff | Tier", float]:
        """The rates for a request of this size, and what turns them into yuan a token."""
        scale = 1 / 1e6
        if self.doubles_above and input_tokens > self.doubles_above:
            scale = 2 / 1e6

        reached = [tier for tier in self.tiers if input_tokens > tier.above]
        if reached:
            return reached[-1], scale
        return self, scale

    def cost(self, usage: Usage, requests: int = 1) -> float:
        """The cost in yuan of `usage`, which may be the sum of several `requests`."""
        rates, scale = self._for(usage.input // requests)
        plain = max(0, usage.input - usage.cached - usage.cache_write)
        brief_writes = usage.cache_write - usage.cache_write_1h
        writes = brief_writes * rates.cache_write + usage.cache_write_1h * 2 * rates.input
        return (plain * rates.input + usage.cached * rates.cached + writes + usage.output * rates.output) * scale

    def cost_of_cell(self, usage: Usage) -> float:
        """A guess at a cell's cost, when only the sum over its requests is known."""
        return self.cost(usage, _REQUESTS_IN_A_CELL)

    def worst_case(self, input_tokens: int, output_tokens: int, *, hourly_cache: bool = False) -> float:
        """The most that a request can cost, whatever share of it is cached."""
        rates, scale = self._for(input_tokens)
        cache_write = rates.cache_write
        if hourly_cache:
            cache_write = 2 * rates.input
        costliest_input = max(rates.input, rates.cached, cache_write)
        return (input_tokens * costliest_input + output_tokens * rates.output) * scale
