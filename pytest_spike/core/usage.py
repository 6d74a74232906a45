"""Tokens, and what they cost."""

from typing import Self

from pydantic import BaseModel, ConfigDict

from pytest_spike.core.config import Price


class Usage(BaseModel):
    """`input` includes the cached and cache-write tokens, and `output` the reasoning."""

    model_config = ConfigDict(frozen=True)

    input: int = 0
    output: int = 0
    cached: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0  # of `cache_write`

    def __add__(self, other: Self) -> Self:
        return type(self)(**{name: value + other.__dict__[name] for name, value in self.__dict__.items()})


class Tariff(BaseModel):
    """A price in yuan per million tokens."""

    model_config = ConfigDict(frozen=True)

    input: float
    output: float
    cached: float
    cache_write: float
    doubles_above: int | None = None  # input tokens
    note: str = ""

    @classmethod
    def of(cls, price: Price, usd_cny: float, note: str, doubles_above: int | None = None) -> Self:
        rate = usd_cny if price.currency == "USD" else 1.0
        cached, write = (price.input if part is None else part for part in (price.cached, price.cache_write))
        parts = {"input": price.input, "output": price.output, "cached": cached, "cache_write": write}
        return cls(**{name: part * rate for name, part in parts.items()}, doubles_above=doubles_above, note=note)

    def _scale(self, input_tokens: int) -> float:
        return (2 if self.doubles_above and input_tokens > self.doubles_above else 1) / 1e6

    def cost(self, usage: Usage) -> float:
        plain = max(0, usage.input - usage.cached - usage.cache_write)
        writes = (usage.cache_write - usage.cache_write_1h) * self.cache_write + usage.cache_write_1h * 2 * self.input
        tokens = plain * self.input + usage.cached * self.cached + writes + usage.output * self.output
        return tokens * self._scale(usage.input)

    def worst_case(self, input_tokens: int, output_tokens: int) -> float:
        """The most that a request can cost, whatever share of it is cached."""
        dearest_input = max(self.input, self.cached, self.cache_write)
        return (input_tokens * dearest_input + output_tokens * self.output) * self._scale(input_tokens)
