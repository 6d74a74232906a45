"""What the cells still to run should cost and take. Pure."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from pytest_spike.core.cells import Cell
from pytest_spike.core.money import Currency
from pytest_spike.core.text import count, duration
from pytest_spike.money.budget import cell_cost
from pytest_spike.money.estimates import typical_usage
from pytest_spike.store.state import CellState, State, Tariffs, Timing

_TYPICAL_TIMING = Timing(design=160, build=1540, play=40)  # the typical usage, at 50 tokens a second
_SCRIPTED_TIMING = Timing(design=0.2, build=0.5, play=12)


class Capacity(NamedTuple):
    """How much a run does at once."""

    cells: int
    designs: int
    design_interval: float
    browsers: int


@dataclass(frozen=True)
class Forecast:
    """For `cells` cells. `basis` says what it rests on."""

    cells: int
    yuan: float | None
    seconds: float
    basis: str

    def text(self, currency: Currency) -> str:
        money = "an unknown sum" if self.yuan is None else currency.text(self.yuan)
        return f"about {money} and {duration(self.seconds)}, {self.basis}"


def schedule_seconds(timings: Sequence[Timing], capacity: Capacity) -> float:
    """How long cells take that begin in this order, and queue for a place to design and for a browser."""
    waiting = iter(timings)
    designers, browsers = [0.0] * min(capacity.designs, len(timings)), [0.0] * min(capacity.browsers, len(timings))
    events = [(0.0, number, "design", timing) for number, timing in zip(range(capacity.cells), waiting, strict=False)]
    now = next_design = 0.0
    while events:
        now, number, step, timing = heapq.heappop(events)
        if step == "design":
            if timing.design:
                now = max(now, next_design, designers[0])
                next_design = now + capacity.design_interval
                heapq.heapreplace(designers, now + timing.design)
            heapq.heappush(events, (now + timing.design + timing.build, number, "play", timing))
        elif step == "play":
            if timing.play:
                now = max(now, browsers[0]) + timing.play
                heapq.heapreplace(browsers, now)
            heapq.heappush(events, (now, number, "end", timing))
        elif following := next(waiting, None):
            heapq.heappush(events, (now, number, "design", following))
    return now


def _timing_of(entry: CellState) -> Timing:
    assert entry.record
    return entry.timing if entry.ended else Timing(build=entry.record.wall_seconds or 0)


class Forecaster:
    """Goes by the batch's own records of a model, else by a typical cell. A dry run's records are no guide."""

    def __init__(self, state: State, tariffs: Tariffs, source: str, capacity: Capacity, *, designs: bool) -> None:
        self._state, self._tariffs, self._capacity = state, tariffs, capacity
        self._usage = typical_usage(source)
        typical = _SCRIPTED_TIMING if source == "scripted" else _TYPICAL_TIMING
        self._typical = typical if designs else Timing(0, typical.design + typical.build, typical.play)
        self._done: dict[str, list[CellState]] = defaultdict(list)
        for entry in state.cells.values():
            if entry.record and entry.record.source != "synthetic":
                self._done[entry.record.model].append(entry)

    def _cost(self, model: str) -> float | None:
        costs = [cell_cost(entry, self._tariffs) for entry in self._done[model]]
        known = [cost for cost in costs if cost is not None]
        if known:
            return fmean(known)
        tariff = self._tariffs.get(model)
        return tariff.cost_of_cell(self._usage) if tariff else None

    def _timing(self, model: str) -> Timing:
        """A model with no record yet is taken to be as quick as the others."""
        done = self._done[model] or [entry for entries in self._done.values() for entry in entries]
        timings = [_timing_of(entry) for entry in done]
        if not timings:
            return self._typical
        return Timing(fmean(t.design for t in timings), fmean(t.build for t in timings), fmean(t.play for t in timings))

    def _rests(self, todo: Sequence[Cell]) -> Iterator[tuple[float | None, Timing]]:
        """Each cell's cost and timing, less what it has had already."""
        whole = {model: (self._cost(model), self._timing(model)) for model in {cell.model for cell in todo}}
        for cell in todo:
            cost, timing = whole[cell.model]
            entry = self._state.cells.get(cell.run_id)
            if entry and entry.progress:
                had = entry.timing
                cost = None if cost is None else max(0, cost - entry.spend.at_most(self._tariffs))
                timing = Timing(0 if had.design else timing.design, max(0, timing.build - had.build), timing.play)
            yield cost, timing

    def of(self, todo: Sequence[Cell], money: float | None = None) -> Forecast:
        """For the cells in the order in which they will begin, or for as many of them as `money` pays for."""
        total, unknown, timings = 0.0, False, []
        for cost, timing in self._rests(todo):
            if money is None or total + (cost or 0) <= money:
                total += cost or 0
                unknown |= cost is None
                timings.append(timing)
        seconds = schedule_seconds(timings, self._capacity)
        return Forecast(len(timings), None if unknown else total, seconds, self._basis(todo))

    def _basis(self, todo: Sequence[Cell]) -> str:
        models = dict.fromkeys(cell.model for cell in todo)
        measured = sum(len(self._done[model]) for model in models)
        assumed = [model for model in models if not self._done[model]]
        parts = [f"from this batch's {count(measured, 'record')}"] if measured else []
        if assumed:
            usage, timing = self._usage, self._timing(assumed[0])
            whose = f" for {', '.join(assumed)}" if measured else ""
            parts.append(
                f"assuming {usage.input:,} tokens in ({usage.cached / usage.input:.0%} cached), {usage.output:,} out "
                f"and {duration(timing.design + timing.build + timing.play)} a cell{whose}"
            )
        return " and ".join(parts)
