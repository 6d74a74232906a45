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
from pytest_spike.store.cell_state import CellState, Tariffs, Timing
from pytest_spike.store.state import State

_ONE_SHOT_TIMING = Timing(design=0, build=280, play=40)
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
    """The expected cost and time of `cells` cells. `basis` says what it rests on."""

    cells: int
    yuan: float | None
    seconds: float
    basis: str

    def text(self, currency: Currency) -> str:
        money = "an unknown sum"
        if self.yuan is not None:
            money = currency.text(self.yuan)
        return f"about {money} and {duration(self.seconds)}, {self.basis}"


def schedule_seconds(timings: Sequence[Timing], capacity: Capacity) -> float:
    """How long cells take that begin in this order, and queue for a place to design and for a browser."""
    waiting = iter(timings)
    designers = [0.0] * min(capacity.designs, len(timings))
    browsers = [0.0] * min(capacity.browsers, len(timings))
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
    if entry.ended:
        return entry.timing
    return Timing(build=entry.record.wall_seconds or 0)


class Forecaster:
    """Forecasts from the batch's own records of a model, else from a typical cell.

    A dry run's records are no guide.
    """

    def __init__(
        self, state: State, tariffs: Tariffs, source: str, capacity: Capacity, *, designs: bool, one_shot: bool = False
    ) -> None:
        self._state = state
        self._tariffs = tariffs
        self._capacity = capacity
        self._usage = typical_usage(source, one_shot=one_shot)

        typical = _TYPICAL_TIMING
        if source == "scripted":
            typical = _SCRIPTED_TIMING
        elif one_shot:
            typical = _ONE_SHOT_TIMING
        if not designs:
            typical = Timing(0, typical.design + typical.build, typical.play)
        self._typical = typical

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
        if tariff:
            return tariff.cost_of_cell(self._usage)
        return None

    def _timing(self, model: str) -> Timing:
        """The mean timing of a model's cells.

        A model with no record yet is taken to be as quick as the others.
        """
        done = self._done[model] or [entry for entries in self._done.values() for entry in entries]
        timings = [_timing_of(entry) for entry in done]
        if not timings:
            return self._typical
        return Timing(
            design=fmean(timing.design for timing in timings),
            build=fmean(timing.build for timing in timings),
            play=fmean(timing.play for timing in timings),
        )

    def _rests(self, todo: Sequence[Cell]) -> Iterator[tuple[float | None, Timing]]:
        """Each cell's cost and timing, less what it has had already."""
        models = {cell.model for cell in todo}
        whole = {model: (self._cost(model), self._timing(model)) for model in models}
        for cell in todo:
            cost, timing = whole[cell.model]
            entry = self._state.cells.get(cell.run_id)
            if entry and entry.progress:
                if cost is not None:
                    cost = max(0, cost - entry.spend.at_most(self._tariffs))
                design = timing.design
                if entry.timing.design:
                    design = 0
                build = max(0, timing.build - entry.timing.build)
                timing = Timing(design, build, timing.play)
            yield cost, timing

    def of(self, todo: Sequence[Cell], money: float | None = None) -> Forecast:
        """The forecast for the cells in the order in which they will begin.

        With `money`, it is for as many of them as that pays for.
        """
        total = 0.0
        unknown = False
        timings = []
        for cost, timing in self._rests(todo):
            if money is None or total + (cost or 0) <= money:
                total += cost or 0
                unknown |= cost is None
                timings.append(timing)

        seconds = schedule_seconds(timings, self._capacity)
        if unknown:
            return Forecast(len(timings), None, seconds, self._basis(todo))
        return Forecast(len(timings), total, seconds, self._basis(todo))

    def _basis(self, todo: Sequence[Cell]) -> str:
        models = dict.fromkeys(cell.model for cell in todo)
        measured = sum(len(self._done[model]) for model in models)
        assumed = [model for model in models if not self._done[model]]

        parts = []
        whose = ""
        if measured:
            parts.append(f"from this batch's {count(measured, 'record')}")
            whose = f" for {', '.join(assumed)}"
        if assumed:
            usage = self._usage
            timing = self._timing(assumed[0])
            parts.append(
                f"assuming {usage.input:,} tokens in ({usage.cached / usage.input:.0%} cached), {usage.output:,} out "
                f"and {duration(timing.design + timing.build + timing.play)} a cell{whose}"
            )
        return " and ".join(parts)
