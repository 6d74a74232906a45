"""Results by brief and by tag: where a model is weak, and how two differ on the same briefs."""

from typing import NamedTuple

from pytest_spike.analysis.summary import ModelSummary, Score, Summary
from pytest_spike.experiment.stats import Paired, newcombe, wilson


def paired(first: ModelSummary, second: ModelSummary) -> Paired | None:
    """The two on the briefs that both have a verdict on, if there are any."""
    briefs = [brief for brief in first.scores if brief in second.scores]
    if not briefs:
        return None
    return Paired([first.scores[brief] for brief in briefs], [second.scores[brief] for brief in briefs])


def reference(summary: Summary) -> ModelSummary | None:
    """The model that the others are compared with: the chosen one, or else that of the best pass rate."""
    measured = [model for model in summary.models if model.cells]
    return max(measured, key=lambda model: (model.name == summary.field.leader, model.pass_rate), default=None)


def differences(summary: Summary) -> dict[str, Paired]:
    """Each other model less the reference, by its name."""
    best = reference(summary)
    pairs = {model.name: paired(model, best) for model in summary.models if best and model is not best}
    return {name: pair for name, pair in pairs.items() if pair}


class Weakness(NamedTuple):
    """A model's score on one value of a tag."""

    tag: str
    value: str
    score: Score


def weaknesses(model: ModelSummary, summary: Summary) -> list[Weakness]:
    """Where a model is clearly under the target, or clearly worse than elsewhere. The worst comes first."""
    groups = summary.groupings
    tried = [Weakness(tag, *each) for tag in groups for each in model.tags.get(tag, {}).items()]
    risk = min(0.05, 0.1 / max(1, len(tried)))  # half of it is on the low side, so 5% for all the values together
    found = []
    for each in tried:
        rest = (model.passed - each.score.passed, model.cells - each.score.cells)
        is_worse = rest[1] > 0 and newcombe(each.score, rest, risk=risk)[1] < 0
        is_under = wilson(*each.score, risk)[1] < summary.target
        if is_under or (is_worse and each.score.cells >= 3):
            found.append(each)
    return sorted(found, key=lambda each: each.score.passed / each.score.cells)
