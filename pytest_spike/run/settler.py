"""Under --settle: which cells the next round has. Pure."""

import itertools
import math
from collections.abc import Callable, Mapping

from pytest_spike.core.cells import Cell
from pytest_spike.core.config import Role
from pytest_spike.core.settling import Field, Sample, Standing, risks
from pytest_spike.ledger.state import State


class Settler:
    """It decides from the records alone, so a resumed batch goes on as if it had never stopped."""

    def __init__(
        self, cells: list[Cell], state: State, roles: Mapping[str, Role], target: float, guesses: Mapping[str, float]
    ) -> None:
        self.rounds = 0
        self._state, self._roles, self._target, self._guesses = state, roles, target, guesses
        self._cells: dict[str, list[Cell]] = {cell.model: [] for cell in cells}
        for cell in sorted(cells, key=lambda cell: cell.i):
            self._cells[cell.model].append(cell)
        self._risks = risks([*state.contenders(), [model for model in self._cells if roles[model] != "baseline"]])
        self._given: set[Cell] = set()

    def field(self) -> Field:
        return Field({model: self._sample(model) for model in self._cells}, self._target)

    def _sample(self, model: str) -> Sample:
        repeats = itertools.groupby(self._cells[model], lambda cell: cell.i)
        records = [[self._state[cell.run_id].record for cell in repeat] for _, repeat in repeats]
        return Sample(records, self._risks.get(model, 1), self._roles[model] == "baseline")

    def _is_owed(self, cell: Cell) -> bool:
        return not self._state[cell.run_id].record

    def next_round(self, is_stopped: Callable[[str], bool]) -> list[Cell]:
        """A model with a cell that this run could not end gets no more, since nothing after that cell would count."""
        stuck = {cell.model for cell in self._given if self._is_owed(cell)} | set(filter(is_stopped, self._cells))
        field = self.field()
        wanted = field.next_round(self._guesses, stuck)
        cells = [cell for model, total in wanted.items() for cell in self._cells[model][:total]]
        going = (model for model in self._cells if field.standings[model] is Standing.OPEN and model not in stuck)
        begun = [cell for model in going for cell in self._cells[model] if self._state[cell.run_id].has_spent]
        cells = [cell for cell in dict.fromkeys(begun + cells) if self._is_owed(cell)]
        self._given.update(cells)
        self.rounds += bool(cells)
        return cells

    def likely_cells(self) -> list[Cell]:
        """For a forecast: a cell of each model that has none, and a proof of the cheapest that is undecided."""
        field = self.field()
        going = [model for model, standing in field.standings.items() if standing is Standing.OPEN]
        cells = [self._cells[model][0] for model in going]
        for model in sorted(going, key=lambda model: field.hope(model, self._guesses))[:1]:
            cells += self._cells[model][: field.samples[model].cells_for_a_proof(self._target, growth=math.inf)]
        return [cell for cell in dict.fromkeys(cells) if self._is_owed(cell)]

    def not_needed(self) -> dict[Cell, Standing]:
        standings = self.field().standings
        closed = (model for model in self._cells if standings[model] is not Standing.OPEN)
        return {cell: standings[model] for model in closed for cell in self._cells[model] if self._is_owed(cell)}
