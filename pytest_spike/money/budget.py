"""The one owner of money: what is spent, what is promised, and what can still be afforded. Pure."""

import enum
from collections import Counter
from collections.abc import Mapping

from pytest_spike.core.cells import Cell
from pytest_spike.core.money import YUAN, Currency
from pytest_spike.core.records import usage_of
from pytest_spike.core.usage import Usage
from pytest_spike.money.estimates import Estimates, call_estimate, cut_short_cost
from pytest_spike.store.cell_state import CellState, Tariffs
from pytest_spike.store.state import State

_CALL_MARGIN = 3  # times a model's most expensive call so far, that is set aside for each of a runner's calls
_UNPRICED_CALLS = 2  # in one run, that may be cut short while nothing tells what a call costs


class Room(enum.Enum):
    """Whether something can be afforded. LATER: perhaps, once what is under way has shown its cost."""

    NOW = enum.auto()
    LATER = enum.auto()
    NEVER = enum.auto()


def cell_cost(entry: CellState, tariffs: Tariffs) -> float | None:
    """The most that a finished cell can have cost, its reviews included. None if that is not known."""
    record = entry.record
    assert record
    known = record.cost_yuan
    tariff = tariffs.get(record.model)
    if known is None and tariff and (record.tokens_in or record.tokens_out):
        known = tariff.cost_of_cell(usage_of(record))

    if known is None and not record.cost_uncertain_yuan:
        return None
    return (known or 0) + record.cost_uncertain_yuan + entry.review.at_most(tariffs)


class Budget:
    """A cap that no request may pass, and that a cell is begun under only if it can be finished.

    `least_request` is the worst case of a model's smallest request. That much must be left over for a cell's last.
    A model that is not in it has no worst case, so the cap can only keep its cells from beginning.
    """

    def __init__(
        self,
        cap: float | None,
        state: State,
        tariffs: Tariffs,
        typical: Usage,
        least_request: Mapping[str, float],
        currency: Currency = YUAN,
    ) -> None:
        self.cap = cap
        self.currency = currency  # in which it is spoken of
        self.tariffs = tariffs
        self._state = state
        self._least_request = least_request
        self._estimates = Estimates(tariffs, typical, unknown=cap or 0)
        self._running: dict[str, Cell] = {}  # in the order in which they began
        self._uncounted: dict[str, list[Cell]] = {}  # by model: from its oldest running cell on
        self._cut_short_before = state.total.cut_short.copy()
        self._blind_to = {model for model, _ in state.total.unpriced if not tariffs.get(model)}
        if cap is not None:
            for entry in state.cells.values():
                self._count(entry)

    @property
    def spent(self) -> float:
        """The most that the ended requests can have cost. What had no price then is taken at today's."""
        total = self._state.total
        return total.at_most(self.tariffs) + cut_short_cost(total, self._state, self.tariffs)

    @property
    def reserved(self) -> float:
        """The worst cases of the requests in flight, together."""
        return sum(request.worst_yuan for request in self._state.in_flight.values())

    def is_blind_to(self, model: str) -> bool:
        """Whether the model has spent money that the cap cannot count."""
        if self.cap is None:
            return False

        cut_short = self._state.total.cut_short[model] - self._cut_short_before[model]
        has_no_estimate = cut_short >= _UNPRICED_CALLS and call_estimate(model, self._state, self.tariffs) is None
        return has_no_estimate or model in self._blind_to

    def begin(self, cell: Cell) -> None:
        if self.cap is not None:
            self._running[cell.run_id] = cell
            self._uncounted.setdefault(cell.model, []).append(cell)

    def end(self, cell: Cell) -> None:
        """Note that a cell has ended, and learn from its cost.

        Costs are counted in the order in which cells began, since the cheap failures end first.
        """
        if not self._running.pop(cell.run_id, None):
            return

        entry = self._state[cell.run_id]
        has_no_worst_case = cell.model not in self._least_request
        if entry.record and has_no_worst_case and cell_cost(entry, self.tariffs) is None:
            self._blind_to.add(cell.model)

        waiting = self._uncounted[cell.model]
        while waiting and waiting[0].run_id not in self._running:
            oldest = waiting.pop(0)
            self._count(self._state[oldest.run_id])

    def _count(self, entry: CellState) -> None:
        if not entry.record:
            return
        cost = cell_cost(entry, self.tariffs)
        if cost is not None:
            self._estimates.add(entry.record.model, cost, usage_of(entry.record))

    def _spent_on(self, cell: Cell) -> float:
        entry = self._state[cell.run_id]
        return entry.spend.at_most(self.tariffs) + entry.review.at_most(self.tariffs)

    def likely_rest(self, cell: Cell) -> float:
        """What a cell will probably cost from here on."""
        spent = self._spent_on(cell)
        return self._estimates.likely(cell.model, spent) - spent

    def _cautious_rest(self, cells: list[Cell]) -> float:
        """What these cells will cost from here on, with a margin."""
        at_once = Counter(cell.model for cell in cells)
        spent = [(cell.model, self._spent_on(cell)) for cell in cells]
        return sum(self._estimates.cautious(model, so_far, at_once[model]) - so_far for model, so_far in spent)

    def _last_request(self, cells: list[Cell]) -> float:
        """What must be left over for the last request of these cells."""
        largest: float = 0
        for model in {cell.model for cell in cells}:
            least = self._least_request.get(model, 0)
            seen = self._state.costliest_request.get(model, 0)
            largest = max(largest, least, seen)
        return largest

    def room_for_cell(self, cell: Cell) -> Room:
        """Whether a cell can begin and be finished, beside those that are running."""
        if self.cap is None:
            return Room.NOW

        running = list(self._running.values())
        together = [*running, cell]
        left = self.cap - self.spent - self._last_request(together)
        if sum(map(self.likely_rest, together)) > left or left < 0:
            progress = self._state[cell.run_id].progress
            if not (progress and progress.replies):
                return Room.NEVER
            # A cell that has begun goes on for as long as its requests fit, as if it had never paused.
            if running:
                return Room.LATER
            return Room.NOW

        if running and cell.model not in self._least_request:
            return self._room_for_call(cell, running, left)
        if not running or self._cautious_rest(together) <= left:
            return Room.NOW

        is_running = any(other.model == cell.model for other in running)
        is_first = not self._estimates.measured(cell.model) and not is_running
        if is_first and self._cautious_rest(running) + self.likely_rest(cell) <= left:
            return Room.NOW
        return Room.LATER

    def _room_for_call(self, cell: Cell, running: list[Cell], left: float) -> Room:
        """Whether another call of a runner can begin.

        Such a call cannot be held to a sum, so few go at once until their cost has been seen. Only
        one model at a time is tried for the first time. The others' calls are each backed by a
        wide margin.
        """
        at_once = Counter(each.model for each in [*running, cell])
        untried = [model for model in at_once if not self._estimates.measured(model)]
        is_too_many = at_once[cell.model] > 1 + self._estimates.measured(cell.model) // 2
        backing = sum(calls * _CALL_MARGIN * self._estimates.costliest(model) for model, calls in at_once.items())
        if is_too_many or len(untried) > 1 or backing > left:
            return Room.LATER
        return Room.NOW

    @property
    def is_guessing(self) -> bool:
        """Whether there is money left, and only a guess says that a cell is too expensive for it."""
        return self.cap is not None and self._estimates.knows_nothing and self.spent < self.cap

    def room_for_request(self, run_id: str, worst: float) -> Room:
        """Whether a request fits in the budget.

        When money runs short, the cells that began first have it, so that some finish.
        """
        if self.cap is None:
            return Room.NOW

        left = self.cap - self.spent
        if worst > left:
            return Room.NEVER
        if self.reserved + worst > left:
            return Room.LATER

        if run_id not in self._running:
            return Room.NOW
        position = list(self._running).index(run_id)
        older = list(self._running.values())[:position]
        own = min(worst, self.likely_rest(self._running[run_id]))
        needed = self._cautious_rest(older) + self._last_request(older) + own
        if older and needed > left:
            return Room.LATER
        return Room.NOW
