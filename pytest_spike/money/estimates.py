"""What a model's next cell will cost, as far as the finished cells tell. Pure."""

from collections import defaultdict, deque
from statistics import fmean

from pytest_spike.core.usage import Usage
from pytest_spike.store.cell_state import Spend, Tariffs
from pytest_spike.store.state import State

# A reasoning model's cell: about 12 turns, with 4,000 tokens of thinking in each and files of 30 KB.
TYPICAL_USAGE = Usage(input=600_000, cached=510_000, output=85_000)
_ONE_SHOT_USAGE = Usage(input=2_000, output=14_000)
SCRIPTED_USAGE = Usage(input=20_000, cached=8_000, output=5_000)

_SAMPLES = 50  # the latest of each model
_CAUTION = 3  # times the guess, while no cell of a model has ended
_DOUBT_FADES = 4  # times, with each cell that ends
_OVERRUN = 1.25  # for a cell that has already cost more than any finished one


def typical_usage(source: str, *, one_shot: bool = False) -> Usage:
    if one_shot:
        return _ONE_SHOT_USAGE
    if source == "scripted":
        return SCRIPTED_USAGE
    return TYPICAL_USAGE


def call_estimate(model: str, state: State, tariffs: Tariffs) -> float | None:
    """A cautious guess at one call of a runner: from the model's finished calls, its price, or its rivals' calls."""
    tariff = tariffs.get(model)
    if model in state.costliest_call:
        return _OVERRUN * state.costliest_call[model]
    if tariff:
        return _OVERRUN * tariff.cost_of_cell(TYPICAL_USAGE)
    if state.costliest_call:
        return _OVERRUN * max(state.costliest_call.values())
    return None


def cut_short_cost(spend: Spend, state: State, tariffs: Tariffs) -> float:
    """What is charged for a runner's calls that never said what they cost. It follows what becomes known."""
    return sum(calls * (call_estimate(model, state, tariffs) or 0) for model, calls in spend.cut_short.items())


class Estimates:
    """Each model's cost a cell. `unknown` is the guess for a model that has neither a price nor a measured peer."""

    def __init__(self, tariffs: Tariffs, typical: Usage, unknown: float) -> None:
        self._tariffs = tariffs
        self._typical = typical
        self._unknown = unknown
        self._costs: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_SAMPLES))
        self._usages: deque[Usage] = deque(maxlen=_SAMPLES)

    def add(self, model: str, cost: float, usage: Usage) -> None:
        self._costs[model].append(cost)
        if usage.output:
            self._usages.append(usage)

    def measured(self, model: str) -> int:
        """How many of the model's finished cells the estimates rest on."""
        return len(self._costs[model])

    def costliest(self, model: str) -> float:
        return max(self._costs[model], default=0)

    @property
    def knows_nothing(self) -> bool:
        return not any(self._costs.values())

    def _assumed(self, model: str) -> float:
        tariff = self._tariffs.get(model)
        if tariff:
            return tariff.cost_of_cell(self._typical)
        return max((fmean(costs) for costs in self._costs.values() if costs), default=self._unknown)

    def likely(self, model: str, spent: float = 0) -> float:
        """The whole cost of a cell that has cost `spent` so far."""
        costs = self._costs[model]
        tariff = self._tariffs.get(model)
        if costs:
            at_least_as_expensive = [cost for cost in costs if cost >= spent]
            if at_least_as_expensive:
                return fmean(at_least_as_expensive)
            return spent * _OVERRUN

        if tariff and self._usages:  # the other models' tokens, at this model's price
            guess = fmean(map(tariff.cost_of_cell, self._usages))
        else:
            guess = self._assumed(model)
        return max(guess, spent * _OVERRUN)

    def cautious(self, model: str, spent: float = 0, at_once: int = 1) -> float:
        """The likely cost with a margin, which fades as cells end.

        The margin is wider the more cells run `at_once`.
        """
        likely = self.likely(model, spent)
        measured = len(self._costs[model])
        guess = max(self._assumed(model), likely)
        if not measured:
            return guess * max(_CAUTION, at_once)
        return likely + guess * _CAUTION / float(_DOUBT_FADES**measured)
