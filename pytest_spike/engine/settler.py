"""Under --settle: which cells the next round has. Pure."""

import math
from collections.abc import Callable, Mapping

from pytest_spike.core.cells import Cell
from pytest_spike.core.config import Role
from pytest_spike.core.text import name_key
from pytest_spike.experiment import samples
from pytest_spike.experiment.field import Field, Standing
from pytest_spike.experiment.settling import Selection
from pytest_spike.store.cell_state import CellState
from pytest_spike.store.state import State


class Settler:
    """Chooses each round's cells.

    It decides from the batch's cells alone, so a resumed batch goes on as if it had never stopped.
    """

    def __init__(
        self, cells: list[Cell], state: State, roles: Mapping[str, Role], target: float, guesses: Mapping[str, float]
    ) -> None:
        self.rounds = 0
        self._state = state
        self._target = target
        self._guesses = {name_key(model): guess for model, guess in guesses.items()}

        self._cells: dict[str, list[Cell]] = {name_key(cell.model): [] for cell in cells}
        for cell in samples.in_buying_order(cells):
            self._cells[name_key(cell.model)].append(cell)

        repeats = {model: own[-1].i + 1 for model, own in self._cells.items()}
        this_run = Selection(repeats, frozenset(name_key(cell.variant) for cell in cells), is_fixed=False)
        self._history = [*samples.history(state), this_run]

        self._baselines = samples.baselines_of(state) - set(map(name_key, roles))
        self._baselines |= {name_key(model) for model, role in roles.items() if role == "baseline"}
        self._given: set[Cell] = set()

    def field(self) -> Field:
        """Where each model stands now."""
        planned = [cell for cells in self._cells.values() for cell in cells]
        cells = samples.tried_cells(self._state, also={cell.model for cell in planned})
        cells += [CellState(cell) for cell in planned if not cell.i]  # so that it has every model and brief
        return samples.settled_field(cells, self._history, self._baselines, self._target)

    def _is_owed(self, cell: Cell) -> bool:
        return not self._state[cell.run_id].record

    def _can_be_given(self, cell: Cell) -> bool:
        return self._is_owed(cell) and cell not in self._given

    def _can_go_on(self, model: str, is_stopped: Callable[[str], bool]) -> bool:
        """Whether a model can be given more cells.

        A cell that met an error is passed over. One that was paused holds up its model.
        """
        cells = self._cells[model]
        unended = (cell for cell in cells if cell in self._given and self._is_owed(cell))
        is_paused = any(not self._state[cell.run_id].has_error for cell in unended)
        return not is_paused and not is_stopped(cells[0].model) and any(map(self._can_be_given, cells))

    def next_round(self, is_stopped: Callable[[str], bool]) -> list[Cell]:
        """The cells to run next. None is given twice, and with none the run is over."""
        field = self.field()
        going = [model for model in self._open(field) if self._can_go_on(model, is_stopped)]
        owed = [cell for model in going for cell in self._cells[model] if self._can_be_given(cell)]
        cells = [cell for cell in owed if self._state[cell.run_id].has_spent or self._state[cell.run_id].has_error]
        if not any(self._state[cell.run_id].has_error for cell in cells):  # else those alone may settle it
            for model, total in field.next_round(self._guesses, going).items():
                cells += filter(self._can_be_given, self._cells[model][:total])

        cells = list(dict.fromkeys(cells))
        self._given.update(cells)
        if cells:
            self.rounds += 1
        return cells

    def _open(self, field: Field) -> list[str]:
        return [model for model in self._cells if field.standings[model] is Standing.OPEN]

    def likely_cells(self) -> list[Cell]:
        """For a forecast: a cell of each model that has none, and a proof of the cheapest that is undecided."""
        field = self.field()
        going = self._open(field)
        cells = [self._cells[model][0] for model in going]
        for model in sorted(going, key=lambda model: field.hope(model, self._guesses))[:1]:
            cells += self._cells[model][: field.samples[model].cells_to_decide(self._target, growth=math.inf)]
        return [cell for cell in dict.fromkeys(cells) if self._is_owed(cell)]

    def not_needed(self) -> dict[Cell, Standing]:
        """The unended cells of the models that are decided, each with its model's standing."""
        standings = self.field().standings
        closed = (model for model in self._cells if standings[model] is not Standing.OPEN)
        return {cell: standings[model] for model in closed for cell in self._cells[model] if self._is_owed(cell)}
