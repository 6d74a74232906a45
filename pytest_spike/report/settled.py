"""What a report says of a batch that bought only the cells that it needed."""

from pytest_spike.analysis.summary import ModelSummary, Summary
from pytest_spike.core.text import count
from pytest_spike.experiment.field import Standing
from pytest_spike.experiment.settling import ruled_out_below


def _why_it_stopped(model: ModelSummary, summary: Summary) -> str:
    standing = summary.field.standings[model.name]
    sample = model.sample
    leader = summary.field.leader
    money = summary.currency.text
    if standing is Standing.PROVEN:
        return f"proven to reach {summary.target:.0%}"
    if standing is Standing.DISPUTED:
        return "people have disagreed with the judge, so it needs ratings and not cells"
    if standing is Standing.OUT:
        return f"ruled out: its rate is under {ruled_out_below(summary.target):.0%}"
    if standing is Standing.EXPENSIVE and leader:
        return (
            f"too expensive: at {money(sample.cell_cost)} a cell it is unlikely to beat "
            f"the {money(summary.field.samples[leader].success_cost)} that a success costs with {leader}"
        )
    if standing is Standing.REFERENCE:
        return "a baseline, which is run only if no other model will do"
    return str(standing)


def lines(summary: Summary) -> list[str]:
    """Why each model stopped, and what that saved."""
    if not summary.is_settled:
        return []
    told = [
        f"{model.name}, after {count(model.cells, 'cell')}: {_why_it_stopped(model, summary)}"
        for model in summary.models
    ]
    spared = [(model, sum(cell.status == "not needed" for cell in model.planned)) for model in summary.models]
    saved = sum(cells * model.sample.cell_cost for model, cells in spared if model.sample.cell_cost)
    total = f"{summary.statuses['not needed']:,} of {len(summary.cells):,} cells were not needed"
    if saved:
        amount = f"about {summary.currency.text(saved)}"
        if any(cells and model.sample.cell_cost is None for model, cells in spared):
            amount = f"at least {amount}"
        total += f", which saved {amount}"
    return [*told, f"{total}."]
