"""What the cells still to run should cost and take."""

from collections import Counter
from dataclasses import dataclass
from statistics import fmean

from pytest_spike.core.cells import Cell
from pytest_spike.core.text import count, duration, yuan
from pytest_spike.core.usage import Usage
from pytest_spike.engine.plan import Plan
from pytest_spike.ledger.state import State

_USAGE = {
    "real": Usage(input=120_000, cached=84_000, output=30_000),
    "scripted": Usage(input=20_000, cached=8_000, output=5_000),
}
_CELL_SECONDS = {"real": 240, "scripted": 15}
_BROWSER_SECONDS = {"real": 30, "scripted": 10}


@dataclass(frozen=True)
class Forecast:
    yuan: float | None
    seconds: float
    basis: str

    def __str__(self) -> str:
        return (
            f"about {yuan(self.yuan) if self.yuan is not None else 'an unknown sum'} "
            f"and {duration(self.seconds)}, {self.basis}"
        )


def forecast(plan: Plan, todo: list[Cell], state: State) -> Forecast:
    """A dry run forecasts the real plan, so its own synthetic records are no guide."""
    kind = "scripted" if plan.source == "scripted" else "real"
    usage = _USAGE[kind]
    costs: list[float | None] = []
    busy, longest, measured, assumed = 0.0, 0.0, 0, []
    for model, cells in Counter(cell.model for cell in todo).items():
        own = [r for entry in state.cells.values() if (r := entry.record) and r.model == model and r.source == kind]
        paid = [record.cost_yuan + record.cost_uncertain_yuan for record in own if record.cost_yuan is not None]
        tariff = plan.profiles[model].tariff
        costs.append(cells * fmean(paid) if paid else cells * tariff.cost(usage) if tariff else None)
        seconds = fmean([record.wall_seconds for record in own if record.wall_seconds] or [_CELL_SECONDS[kind]])
        busy, longest, measured = busy + cells * seconds, max(longest, seconds), measured + len(own)
        assumed += [] if own else [model]
    playing = len(todo) * _BROWSER_SECONDS[kind] / plan.limits.browsers if assumed and plan.runner is None else 0
    basis = [f"from this batch's {count(measured, 'record')}"] * bool(measured)
    if assumed:
        basis.append(
            f"assuming {usage.input:,} tokens in ({usage.cached / usage.input:.0%} cached), {usage.output:,} out and "
            f"{_CELL_SECONDS[kind]} s a cell" + f" for {', '.join(assumed)}" * bool(measured)
        )
    total = None if None in costs else sum(filter(None, costs))
    return Forecast(total, max(busy / plan.config.concurrency, longest, playing), " and ".join(basis))
