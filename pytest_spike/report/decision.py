"""The decision: the first row of the table that matches."""

import math
from collections import Counter
from typing import NamedTuple

from pytest_spike.core.stats import cells_to_settle, spans
from pytest_spike.core.text import count, yuan
from pytest_spike.report.summary import ModelSummary, Summary


class Decision(NamedTuple):
    """What to do. `model` is the one to use, if any, and `why` says it in a few sentences."""

    verdict: str
    model: str | None
    why: str


def rate(model: ModelSummary) -> str:
    low, high = model.ci
    return f"{model.passed} of {model.cells} ({model.pass_rate:.0%}; 95% interval {low:.0%} to {high:.0%})"


def _price(model: ModelSummary) -> float:
    price = model.per_success(model.cost_at_most)
    return math.inf if price is None else price


def _go(proven: list[ModelSummary], target: float) -> Decision:
    best = min(proven, key=lambda model: (_price(model), -model.ci[0]))
    unpriced = [model.name for model in proven if math.isinf(_price(model))]
    why = f"Use {best.name}. It passed {rate(best)}, which clears the target of {target:.0%}"
    if math.isfinite(_price(best)):
        at = "at" if best.cost == best.cost_at_most else "at up to"
        why += f", {at} {yuan(_price(best))} a success"
    if len(proven) > 1 and not unpriced:
        why += f", the least of the {len(proven)} that do"
    why += "."
    if unpriced:
        why += f" The cost of {', '.join(unpriced)} is unknown."
    return Decision("go", best.name, why)


def _to_settle(model: ModelSummary, target: float) -> str:
    more, variants = cells_to_settle(model.passed, model.cells, target), len(model.by_variant)
    effect = "settle it"
    if more is None:
        more, effect = 3 * model.cells, "halve the interval, but a rate so near the target may never be settled"
    repeats = math.ceil(more / variants)
    cost = (
        "cost unknown"
        if model.cost_at_most is None
        else f"about {yuan(model.cost_at_most / model.cells * repeats * variants)}"
    )
    return (
        f"{model.name} passed {rate(model)}; at that rate {count(repeats, 'more repeat')} "
        f"({count(repeats * variants, 'cell')}, {cost}) would {effect}."
    )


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
    decision = _first_match(summary)
    return decision._replace(why=f"{decision.why} {summary.caveat}".strip())


def _first_match(summary: Summary) -> Decision:
    target = summary.target
    measured = [model for model in summary.models if model.cells]
    if not measured:
        return Decision("inconclusive", None, "No cell has ended yet. Run the batch again to fill it.")
    contenders = [model for model in measured if not model.baseline]
    proven = [model for model in contenders if model.ci[0] >= target and not model.has_one_brief_only]
    if proven:
        return _go(proven, target)
    undecided = sorted((model for model in contenders if spans(model.ci, target)), key=_price)
    if undecided:
        advice = " ".join(_to_settle(model, target) for model in undecided[:3])
        return Decision("inconclusive", None, f"No model is yet sure to reach {target:.0%}. {advice}")
    narrow = ", ".join(model.name for model in contenders if model.has_one_brief_only)
    if narrow:
        return Decision("inconclusive", None, f"Only one brief has been tried on {narrow}. Run the batch again.")
    unmeasured = ", ".join(model.name for model in summary.models if not model.cells and not model.baseline)
    if unmeasured and any(model.passed for model in measured):
        why = f"No measured model reaches {target:.0%}, but {unmeasured} has no cell yet."
        return Decision("inconclusive", None, why)
    return _why_none_will_do(measured, target)
