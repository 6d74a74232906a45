"""The decision: the first row of the table that matches."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from pytest_spike.core.money import Currency
from pytest_spike.core.settling import Standing, ruled_out_below
from pytest_spike.core.stats import is_near_tie, spans
from pytest_spike.report import advice
from pytest_spike.report.summary import ModelSummary, Summary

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
    low, high = model.ci
    return f"{model.passed} of {model.cells} ({model.pass_rate:.0%}; 95% interval {low:.0%} to {high:.0%})"


def _price(model: ModelSummary) -> float:
    price = model.per_success(model.cost_at_most)
    return math.inf if price is None else price


def _costs(model: ModelSummary) -> list[tuple[float, bool]]:
    return [((record.cost_yuan or 0) + record.cost_uncertain_yuan, record.pass_gate) for record in model.records]


def _could_be_cheaper(model: ModelSummary, price: float) -> bool:
    return not model.cells or model.sample.cell_cost is None or model.sample.cell_cost / model.ci[1] < price


def _reservations(
    best: ModelSummary, proven: list[ModelSummary], undecided: list[ModelSummary], currency: Currency
) -> Iterator[str]:
    priced = [model for model in proven if math.isfinite(_price(model))]
    ties = [model for model in priced if model is not best and is_near_tie(_costs(best), _costs(model))]
    for model in ties:
        price = currency.text(_price(model))
        yield f"It is a near tie with {model.name}, which passed {rate(model)} at {price} a success."
    if len(priced) < len(proven):
        yield f"The cost of {', '.join(model.name for model in proven if model not in priced)} is unknown."
    for brief, cells in best.by_variant.items():
        results = [cell.result for cell in cells]
        if "kill" in results and "accept" not in results:
            yield f"It never passed the brief {brief} (0 of {results.count('kill')})."
    cheaper = [model.name for model in undecided if _could_be_cheaper(model, _price(best))]
    if cheaper:
        yield f"Still undecided, and perhaps cheaper: {', '.join(cheaper)}."


def _go(proven: list[ModelSummary], undecided: list[ModelSummary], target: float, currency: Currency) -> Decision:
    best = min(proven, key=lambda model: (_price(model), -model.ci[0]))
    why = f"Use {best.name}. It passed {rate(best)}, which clears the target of {target:.0%}"
    if math.isfinite(_price(best)):
        at = "at" if best.cost == best.cost_at_most else "at up to"
        why += f", {at} {currency.text(_price(best))} a success"
    if len(proven) > 1 and all(math.isfinite(_price(model)) for model in proven):
        why += f", the least of the {len(proven)} that do"
    return Decision("go", best.name, " ".join([f"{why}.", *_reservations(best, proven, undecided, currency)]))


def _why_none_will_do(measured: list[ModelSummary], target: float) -> Decision:
    if not any(model.passed for model in measured):
        why = (
            "No model passed once. Suspect the brief, the contract or the harness before the models: "
            "read a few transcripts."
        )
        return Decision("check_task", None, why)
    failures = [record.fail_system for model in measured if not model.baseline for record in model.failures]
    for system, times in Counter(filter(None, failures)).most_common(1):
        if 2 * times >= len(failures):
            holds = f"the {system} system holds {times} of the {len(failures)} failures"
            why = f"No model reaches {target:.0%}, and {holds}. Supply that system in the template."
            return Decision("scaffold", None, why)
    strong = [model for model in measured if model.baseline and (model.pass_rate or 0) >= target]
    if strong:
        best = min(strong, key=_price)
        why = f"No cheap model reaches {target:.0%}, but the baseline {best.name} passed {rate(best)}."
        return Decision("upgrade", best.name, f"{why} Use a stronger tier.")
    return Decision("no_go", None, f"No model reaches {target:.0%}, and the failures have no common cause.")


def decide(summary: Summary) -> Decision:
    verdict, model, why = _first_match(summary)
    sentences = [why, summary.caveat]
    if summary.field and verdict not in ("go", "inconclusive"):
        sentences.append(f"Each was stopped once it was sure to be under {ruled_out_below(summary.target):.0%}.")
    if verdict == "inconclusive":
        sentences.append(f"Next, run: {advice.next_command(summary)}")
    return Decision(verdict, model, " ".join(filter(None, sentences)))


def _standing(model: ModelSummary, summary: Summary) -> Standing:
    if summary.field:
        standing, last = summary.field.standings[model.name], model.planned[-1]
        is_dropped = last.batch.state.runs and last.model not in last.batch.state.runs[-1].models
        return Standing.OUT if is_dropped and standing is not Standing.PROVEN else standing
    if model.ci[0] >= summary.target and model.cells and not model.has_one_brief_only:
        return Standing.PROVEN
    return Standing.OPEN if spans(model.ci, summary.target) else Standing.OUT


def _first_match(summary: Summary) -> Decision:
    target = summary.target
    measured = [model for model in summary.models if model.cells]
    if not measured:
        return Decision("inconclusive", None, "No cell has ended yet.")
    contenders = [model for model in summary.models if not model.baseline]
    proven = [model for model in contenders if _standing(model, summary) is Standing.PROVEN]
    undecided = [model for model in contenders if _standing(model, summary) in (Standing.OPEN, Standing.CEILING)]
    if proven:
        return _go(proven, undecided, target, summary.currency)
    hopeful = sorted((model for model in undecided if model.cells), key=_price)
    if hopeful:
        rates = " ".join(f"{model.name} passed {rate(model)}." for model in hopeful[:3])
        return Decision("inconclusive", None, f"No model is yet sure to reach {target:.0%}. {rates}")
    narrow = ", ".join(model.name for model in contenders if model.has_one_brief_only and not summary.field)
    if narrow:
        return Decision("inconclusive", None, f"Only one brief has been tried on {narrow}.")
    unmeasured = ", ".join(model.name for model in summary.models if not model.cells and not model.baseline)
    if unmeasured and any(model.passed for model in measured):
        why = f"No measured model reaches {target:.0%}, but {unmeasured} has no cell yet."
        return Decision("inconclusive", None, why)
    return _why_none_will_do(measured, target)
