"""Which cell starts next. Pure: it is told what is stopped and what money there is, and answers with a step."""

from collections import Counter, deque
from collections.abc import Callable, Mapping
from typing import NamedTuple

from pytest_spike.core.cells import Cell
from pytest_spike.core.config import Role
from pytest_spike.engine.settler import Settler
from pytest_spike.experiment.samples import in_buying_order
from pytest_spike.money.budget import Budget, Room
from pytest_spike.store.rows import StopKind
from pytest_spike.store.state import State


class Start(NamedTuple):
    """Begin this cell."""

    cell: Cell


class Stop(NamedTuple):
    """These models, or with none the batch, begin no more cells."""

    kind: StopKind
    reason: str
    models: tuple[str, ...] = ()


class Wait(NamedTuple):
    """Nothing can begin until something changes. With no cell running, the run is over."""


class Policy:
    """The `prove` models until one has an accept, then the contenders in turns, then the baselines."""

    def __init__(
        self,
        cells: list[Cell],
        state: State,
        roles: Mapping[str, Role],
        concurrency: int,
        settler: Settler | None = None,
    ) -> None:
        self.settler = settler
        self._state = state
        self._roles = roles
        self._concurrency = concurrency
        self._briefs = len({cell.variant for cell in cells})
        self._provers = {cell.model for cell in cells if roles[cell.model] == "prove"}
        records = [entry.record for entry in state.cells.values() if entry.record]
        self._accepted = {record.model for record in records if record.pass_gate}
        self._turns = Counter(cell.model for cell in cells if state[cell.run_id].record)
        self._running: Counter[str] = Counter()

        by_model: dict[str, list[Cell]] = {cell.model: [] for cell in cells if not state[cell.run_id].record}
        for cell in in_buying_order(cells):
            if not state[cell.run_id].record:
                by_model[cell.model].append(cell)
        # A cell that has been paid for in part goes before those that have not.
        self.todo = {
            model: sorted(todo, key=lambda cell: not state[cell.run_id].has_spent) for model, todo in by_model.items()
        }
        self._waiting = {model: deque(todo) for model, todo in self.todo.items()}
        if settler:  # which has its own way of learning early that nothing works
            self._provers = set()
            self._waiting = {}

    def expected_order(self) -> list[Cell]:
        """The order in which the cells will begin if nothing gets in the way."""
        places = {
            cell: (self._roles[model] == "baseline", self._turns[model] + index)
            for model, waiting in self._waiting.items()
            for index, cell in enumerate(waiting)
        }
        return sorted(places, key=places.__getitem__)

    def ended(self, cell: Cell) -> None:
        self._running[cell.model] -= 1
        record = self._state[cell.run_id].record
        if record and record.pass_gate:
            self._accepted.add(cell.model)

    def waive_proof(self) -> None:
        """Let the other models start without waiting for a `prove` model to pass."""
        self._provers = set()

    def next(
        self, budget: Budget, is_stopped: Callable[[str], bool], widest: Callable[[str], int]
    ) -> Start | Stop | Wait:
        """Choose the next step. `widest` is how many cells of a model may be in flight for now."""
        in_flight = self._running.total()
        if in_flight >= self._concurrency:
            return Wait()
        models = self._models_waiting(is_stopped)
        if self.settler and not models and not in_flight:
            self._waiting = {}
            for cell in self.settler.next_round(is_stopped):
                self._waiting.setdefault(cell.model, deque()).append(cell)
            models = self._models_waiting(is_stopped)

        blind = [model for model in models if budget.is_blind_to(model)]
        if blind:
            return Stop("budget", _cost_unknown(blind[0]), (blind[0],))

        if self._provers and not self._provers & self._accepted and not self._provers.issuperset(models):
            models = [model for model in models if model in self._provers]
            if not models and not in_flight:
                return self._not_proven()
            if budget.cap is not None and in_flight >= self._briefs:  # the others' share is not theirs to spend
                return Wait()

        if self.settler and budget.cap is not None:  # the round keeps the order that the settler gave it
            return self._by_turns(models, budget, widest)
        return self._by_turns(sorted(models, key=self._place_in_line), budget, widest)

    def _models_waiting(self, is_stopped: Callable[[str], bool]) -> list[str]:
        return [model for model, waiting in self._waiting.items() if waiting and not is_stopped(model)]

    def _place_in_line(self, model: str) -> tuple[bool, bool, int]:
        is_new = not self._state[self._waiting[model][0].run_id].has_spent
        return is_new, self._roles[model] == "baseline", self._turns[model]

    def _by_turns(self, line: list[str], budget: Budget, widest: Callable[[str], int]) -> Start | Stop | Wait:
        for model in line:
            room = budget.room_for_cell(self._waiting[model][0])
            if room is Room.NEVER:
                continue
            if room is Room.NOW and self._running[model] < widest(model):
                return self._start(model)
            if budget.cap is not None:  # a model keeps its turn, or those behind it would spend its share
                return Wait()
        if not line or self._running.total():
            return Wait()

        cheapest = min((self._waiting[model][0] for model in line), key=budget.likely_rest)
        if budget.is_guessing:
            return self._start(cheapest.model)
        money = budget.currency.text
        reason = (
            f"{money(budget.spent)} of the budget of {money(budget.cap)} is spent, and the rest cannot finish a cell "
            f"(about {money(budget.likely_rest(cheapest))}); raise --budget to go on"
        )
        return Stop("budget", reason, tuple(line))

    def _start(self, model: str) -> Start:
        self._turns[model] += 1
        self._running[model] += 1
        return Start(self._waiting[model].popleft())

    def _not_proven(self) -> Stop:
        cells = (cell for model in self._provers for cell in self.todo.get(model, ()))
        owed = any(not self._state[cell.run_id].record for cell in cells)
        fix = "add repeats, or leave it out"
        if owed:
            fix = "run again to finish its cells"
        provers = ", ".join(sorted(self._provers))
        return Stop("not_proven", f"path not proven: {provers} has no game that passed; {fix}")


def _cost_unknown(model: str) -> str:
    return (
        f"the cost of a cell of {model} is unknown, so --budget cannot hold; "
        f"have the runner report its cost, or its tokens with models.{model}.price set"
    )
