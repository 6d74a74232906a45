"""The decision: the first row of the table that matches."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from pytest_spike.analysis import advice, breakdown
from pytest_spike.analysis.summary import ModelSummary, Summary
from pytest_spike.core.records import finished_cost
from pytest_spike.core.text import count
from pytest_spike.experiment.field import Standing
from pytest_spike.experiment.settling import FEW_BRIEFS, Mark, ruled_out_below
from pytest_spike.experiment.stats import is_near_tie

_MOST_NAMED = 4  # briefs or tags, in one decision
_HEADLINES = {
    "go": "Go: use {model}",
    "inconclusive": "Not settled yet: the results are inconclusive",
    "check_task": "Check the task: no model passed once",
    "scaffold": "Give the models a head start: one part holds most failures",
    "upgrade": "Use a stronger model: {model}",
    "no_go": "No go: no model is good enough",
}


class Decision(NamedTuple):
    """What to do. `model` is the one to use, if any, and `why` says it in a few sentences."""

    verdict: str
    model: str | None
    why: str

    @property
    def headline(self) -> str:
        return _HEADLINES[self.verdict].format(model=self.model)

    @property
    def tone(self) -> str:
        return {"go": "good", "no_go": "bad", "check_task": "bad"}.get(self.verdict, "open")


def rate(model: ModelSummary) -> str:
    people = model.sample.people
    if people.is_used:
        share, low, high = people.estimate()
        judged = f"{model.passed} of {model.cells} by the verdicts"
        return f"{judged}, and {share:.0%} as people would judge them (95% interval {low:.0%} to {high:.0%})"
    low, high = model.ci
    return f"{model.passed} of {model.cells} ({model.pass_rate:.0%}; 95% interval {low:.0%} to {high:.0%})"


def _by_people(summary: Summary) -> Iterator[str]:
    """Which models people's ratings have ruled out."""
    for model in summary.models:
        is_out = summary.field.standings[model.name] is Standing.OUT
        if is_out and model.sample.people.is_used and not model.sample.is_ruled_out(summary.target, settles=False):
            yield f"People's ratings rule out {model.name}, which passed {rate(model)}."


def _next_step(summary: Summary, undecided: list[ModelSummary]) -> str:
    """More ratings settle a dispute, and more cells settle anything else."""
    disputed = [model for model in undecided if summary.field.standings[model.name] is Standing.DISPUTED]
    if disputed:
        return advice.next_ratings(summary, disputed)
    return advice.next_step(summary, undecided)


def _price(model: ModelSummary) -> float:
    return model.sample.success_cost


def _costs(model: ModelSummary) -> list[tuple[float, bool]]:
    """Each cell's cost, and whether it passed. An unknown cost is taken to be the mean."""
    cells = []
    for record in model.records:
        cost = finished_cost(record)
        if cost is None:
            cost = model.sample.cell_cost or 0
        cells.append((cost, record.pass_gate))
    return cells


def _could_be_cheaper(model: ModelSummary, price: float) -> bool:
    people = model.sample.people
    highest = people.estimate().high if people.is_used else model.ci[1]
    return model.sample.cell_cost is None or model.sample.cell_cost < price * highest


def _as_good(best: ModelSummary, proven: list[ModelSummary]) -> Iterator[str]:
    """Which models the best one may be ahead of only by chance."""
    pairs = {model.name: breakdown.paired(best, model) for model in proven if model is not best}
    close = sorted((pair.difference, name) for name, pair in pairs.items() if pair and pair.interval()[0] <= 0)
    names = ", ".join(name for _, name in close[:_MOST_NAMED])
    if len(close) > _MOST_NAMED:
        names += f" and {count(len(close) - _MOST_NAMED, 'other')}"
    if close:
        yield f"It is not clearly better than {names}."


def _reservations(best: ModelSummary, proven: list[ModelSummary], summary: Summary) -> Iterator[str]:
    """What a reader should know before using the best model."""
    priced = [model for model in proven if math.isfinite(_price(model))]
    ties = [model for model in priced if model is not best and is_near_tie(_costs(best), _costs(model))]
    for model in ties:
        price = summary.currency.text(_price(model))
        yield f"It is a near tie with {model.name}, which passed {rate(model)} at {price} a success."
    people = best.sample.people
    if people.rejected and not summary.field.doubts_the_judge:
        yield f"People rejected {people.rejected} of its {count(people.rated, 'rated game')}, so rate a few more."
    if not priced:
        yield "Costs are unknown, so the choice goes by pass rate."
        yield from _as_good(best, proven)
    elif len(priced) < len(proven):
        yield f"The cost of {', '.join(model.name for model in proven if model not in priced)} is unknown."
    for tag, value, score in breakdown.weaknesses(best, summary)[:_MOST_NAMED]:
        yield f"It is clearly weak where {tag} is {value} ({score.passed} of {score.cells})."
    least_cells = 1 if len(best.by_variant) <= FEW_BRIEFS else 3  # among many briefs, some fail once by chance
    never = [(brief, score) for brief, score in best.scores.items() if not score.passed and score.cells >= least_cells]
    for brief, score in never[:_MOST_NAMED]:
        yield f"It never passed the brief {brief} (0 of {score.cells})."
    if len(never) > _MOST_NAMED:
        yield f"The same goes for {count(len(never) - _MOST_NAMED, 'more brief')}."


def _go(summary: Summary, undecided: list[ModelSummary]) -> Decision:
    proven = [model for model in summary.models if summary.field.standings[model.name] is Standing.PROVEN]
    best = next(model for model in proven if model.name == summary.field.leader)
    why = f"Use {best.name}. It passed {rate(best)}, which clears the target of {summary.target:.0%}"
    if math.isfinite(_price(best)):
        at = "at about" if best.cost is None else "at"
        why += f", {at} {summary.currency.text(_price(best))} a success"
    if len(proven) > 1 and all(math.isfinite(_price(model)) for model in proven):
        why += f", the least of the {len(proven)} that do"

    sentences = [f"{why}.", *_reservations(best, proven, summary), *_by_people(summary), summary.caveat]
    cheaper = [model for model in undecided if _could_be_cheaper(model, _price(best))]
    if summary.is_import:
        cheaper = [model for model in cheaper if summary.field.standings[model.name] is Standing.DISPUTED]
    if cheaper:
        sentences.append(f"Still undecided, and perhaps cheaper: {', '.join(model.name for model in cheaper)}.")
        sentences.append(_next_step(summary, cheaper))
    return Decision("go", best.name, " ".join(filter(None, sentences)))


def _doubts(model: ModelSummary, summary: Summary) -> Iterator[str]:
    """Why a model is not proven, where its figures alone would suggest that it is."""
    is_for_people = summary.field.standings[model.name] is Standing.DISPUTED or model.sample.people.is_used
    if model.ci[0] < summary.target or is_for_people:
        return
    marks = Counter(mark for repeat in model.sample.repeats for mark in repeat)
    errors = marks[Mark.DOUBTFUL] + marks[Mark.OUTAGE]
    on_each_brief = [
        sum(mark is not Mark.WAITING for mark in column) for column in zip(*model.sample.repeats, strict=True)
    ]
    if errors:
        yield f"Errors in {count(errors, 'cell')} may hide games that fail."
    elif max(on_each_brief) - min(on_each_brief) > 1 or not min(on_each_brief):
        yield "It has not been tried equally on every brief of the batch."
    else:
        yield "With this many models and looks at the results, that could still be luck."


def _inconclusive(summary: Summary, undecided: list[ModelSummary]) -> Decision:
    measured = [model for model in undecided if model.cells]
    hopeful = sorted(measured, key=lambda model: (_price(model), -model.sample.rate))
    unmeasured = ", ".join(model.name for model in undecided if not model.cells)
    if hopeful:
        sentences = [f"No model is yet sure to reach {summary.target:.0%}."]
        for model in hopeful[:3]:
            sentences += [f"{model.name} passed {rate(model)}.", *_doubts(model, summary)]
        if summary.is_import:
            sentences.append("Costs are unknown, so the order goes by pass rate.")
    elif any(model.cells for model in summary.models):
        sentences = [f"No measured model reaches {summary.target:.0%}, but {unmeasured} has no cell yet."]
    else:
        sentences = ["No cell has ended yet."]
    sentences += [*_by_people(summary), summary.caveat, _next_step(summary, hopeful or undecided or summary.models)]
    return Decision("inconclusive", None, " ".join(filter(None, sentences)))


def _why_none_will_do(measured: list[ModelSummary], target: float) -> Decision:
    if not any(model.passed for model in measured):
        why = (
            "No model passed once. Suspect the brief, the contract or the harness before the models: "
            "read a few transcripts."
        )
        return Decision("check_task", None, why)

    failures = [record.fail_system for model in measured if not model.baseline for record in model.failures]
    for model in measured:  # a game that only people reject has failed in no known system
        failures += [None] * max(0, round(model.passed - model.sample.rate * model.cells))
    for system, times in Counter(filter(None, failures)).most_common(1):
        if 2 * times >= len(failures):
            holds = f"the {system} system holds {times} of the {len(failures)} failures"
            why = f"No model reaches {target:.0%}, and {holds}. Supply that system in the template."
            return Decision("scaffold", None, why)

    strong = [model for model in measured if model.baseline and model.sample.rate >= target]
    if strong:
        best = min(strong, key=_price)
        why = f"No cheap model reaches {target:.0%}, but the baseline {best.name} passed {rate(best)}."
        return Decision("upgrade", best.name, f"{why} Use a stronger tier.")
    return Decision("no_go", None, f"No model reaches {target:.0%}, and the failures have no common cause.")


def decide(summary: Summary) -> Decision:
    undecided = [model for model in summary.models if model.name in summary.field.undecided]
    measured = [model for model in summary.models if model.cells]
    if summary.field.leader:
        return _go(summary, undecided)
    if undecided or not measured:
        return _inconclusive(summary, undecided)

    verdict, model, why = _why_none_will_do(measured, summary.target)
    sentences = [why, *_by_people(summary), summary.caveat]
    if summary.is_settled:
        sentences.append(f"Each was stopped once it was sure to be under {ruled_out_below(summary.target):.0%}.")
    return Decision(verdict, model, " ".join(filter(None, sentences)))
