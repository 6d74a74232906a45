"""How far a run has got."""

from collections import Counter
from dataclasses import dataclass

from pytest_spike.analysis.cells import CellView, StoredBatch, cells_of
from pytest_spike.core.money import Currency
from pytest_spike.core.text import duration, marked
from pytest_spike.money.forecast import Capacity, Forecaster
from pytest_spike.store.paths import BatchPaths
from pytest_spike.store.state import State


@dataclass(frozen=True)
class RunProgress:
    """The live line, and what `spike status` prints."""

    source: str
    cells: int
    done: int
    passed: int
    infra_failed: int
    stages: dict[str, int]  # the cells in flight
    spent_yuan: float | None  # None: all that was bought has no price
    uncertain_yuan: float
    seconds_left: float
    is_settling: bool  # the time is then that of this round, since more may follow

    def line(self, currency: Currency) -> str:
        parts = [marked(f"{self.done}/{self.cells} done", self.source)]
        if self.done:
            parts.append(f"{self.passed / self.done:.0%} pass")
        if self.infra_failed:
            parts.append(f"{self.infra_failed} infra_fail")
        if self.stages:
            parts.append(", ".join(f"{stage} {cells}" for stage, cells in self.stages.items()))

        spent = "cost unknown"
        if self.spent_yuan is not None:
            spent = currency.text(self.spent_yuan)
        if self.uncertain_yuan:
            spent += f" (+{currency.text(self.uncertain_yuan)} uncertain)"
        parts.append(spent)

        if self.seconds_left:
            left = f"about {duration(self.seconds_left)} left"
            if self.is_settling:
                left += " in this round"
            parts.append(left)
        return " | ".join(parts)


def _seconds_left(state: State, cells: list[CellView]) -> float:
    """The forecast for what this run has still to do, and can still pay for."""
    run = state.runs[-1]
    stopped = {model for stop in state.stops for model in stop.models or run.models}
    todo = []
    ended = 0
    for view in cells:
        entry = view.entry
        last_row = entry.ended or entry.shelved
        if last_row and last_row.ts > run.ts:
            ended += 1
        elif entry.cell and not entry.record and (entry.doing or view.model not in stopped):
            todo.append(entry.cell)
    todo.sort(key=lambda cell: (not state[cell.run_id].doing, cell.i))

    limits = run.limits
    capacity = Capacity(
        run.flags["concurrency"], limits["design_concurrency"], limits["design_interval"], limits["browsers"]
    )
    designs = any(view.entry.timing.design or view.entry.doing == "design" for view in cells)
    forecaster = Forecaster(state, state.tariffs, run.source, capacity, designs=designs)
    money = None
    if run.budget is not None:
        money = run.budget - state.total.at_most(state.tariffs)
    left = forecaster.of(todo[: max(0, run.todo - ended)], money).seconds
    if not todo:
        return 0.0
    return max(left, 1.0)


def _spent(state: State) -> float | None:
    """What is known to have been spent, or None if all that was bought has no price."""
    spent = state.total.cost(state.tariffs) or state.total.known
    if spent:
        return spent
    if state.total.unpriced:
        return None
    return 0


def progress(paths: BatchPaths, state: State, *, alive: bool) -> RunProgress:
    cells = [cell for cell in cells_of(StoredBatch(paths, state)) if cell.status != "not needed"]
    is_settling = bool(state.runs and state.runs[-1].settle)
    seconds_left: float = 0
    if alive and is_settling:
        seconds_left = _seconds_left(state, [cell for cell in cells if cell.entry.doing])
    elif alive and state.runs:
        seconds_left = _seconds_left(state, cells)

    results = Counter(cell.result for cell in cells)
    return RunProgress(
        source=state.runs[-1].source if state.runs else "real",
        cells=len(cells),
        done=results["accept"] + results["kill"],
        passed=results["accept"],
        infra_failed=results["shelved"],
        stages=dict(Counter(cell.entry.doing for cell in cells if cell.entry.doing and alive)),
        spent_yuan=_spent(state),
        uncertain_yuan=state.total.uncertain,
        seconds_left=seconds_left,
        is_settling=is_settling,
    )
