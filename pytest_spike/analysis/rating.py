"""Which games are worth a person's time, and in what order."""

import math
import random
from collections import deque
from collections.abc import Collection, Iterator

from pytest_spike.analysis.cells import CellView
from pytest_spike.analysis.summary import ModelSummary, Summary
from pytest_spike.core.text import digest
from pytest_spike.experiment.field import Standing
from pytest_spike.experiment.people import ENOUGH_RATINGS
from pytest_spike.experiment.samples import awaits_a_rating, judge_passed

_MOST_AT_A_TIME = 40  # ratings of one model that are asked for
_ROUND_NUMBERS = (1, 2, 3, 5, 7, 10, 15, 20, 30)
_RISK = 0.025


def blind_name(cell: CellView) -> str:
    """What a rater's page calls a game. It gives away neither its model nor its verdict, and is as good as random."""
    assert cell.entry.record
    return f"g{digest('blind', cell.run_id, cell.entry.record.version_id)[:16]}"


def _to_end_a_dispute(model: ModelSummary, target: float) -> int:
    """How many more ratings would prove it or rule it out, if they went on as they have."""
    people = model.sample.people
    most = min(people.unrated, _MOST_AT_A_TIME)
    for more in range(1, most):
        people = people.with_another_rating()
        if more not in _ROUND_NUMBERS:
            continue
        if model.sample.would_be_proven_by(people, target) or people.estimate().high < target:
            return more
    return most


def _to_check_a_go(model: ModelSummary, target: float) -> int:
    """How many more ratings would almost surely show up a false pass, if the model only seemed to reach the target."""
    people = model.sample.people
    if not 0 < target < model.sample.rate or model.sample.would_be_proven_by(people, target):
        return 0
    passes = math.log(_RISK) / math.log(target / model.sample.rate)
    return min(_MOST_AT_A_TIME, math.ceil((passes - people.passes.rated) / model.sample.rate))


def _could_change_the_decision(model: ModelSummary, summary: Summary) -> bool:
    leader = summary.field.leader
    if model.baseline or not model.cells:
        return False
    if leader in (None, model.name):
        return True
    to_beat = summary.field.samples[str(leader)]
    if math.isinf(to_beat.success_cost):
        return model.sample.people.estimate().high > to_beat.rate
    return (model.sample.cell_cost or 0) < to_beat.success_cost * model.sample.people.estimate().high


def worth_rating(summary: Summary) -> dict[str, int]:
    """For each model that could win, how many more of its games people should rate."""
    wanted = {}
    for model in summary.models:
        people = model.sample.people
        if not _could_change_the_decision(model, summary):
            continue
        if summary.field.standings[model.name] is Standing.DISPUTED:
            wanted[model.name] = _to_end_a_dispute(model, summary.target)
        elif people.estimate().high >= summary.target:
            more = max(0, ENOUGH_RATINGS - people.rated)
            if model.name == summary.field.leader:
                more = max(more, _to_check_a_go(model, summary.target))
            wanted[model.name] = min(people.unrated, more)
    return {name: number for name, number in wanted.items() if number}


def _games_of(model: ModelSummary) -> Iterator[CellView]:
    """A model's unrated games: at random within each verdict, and each verdict in proportion."""
    waiting = sorted((cell for cell in model.planned if awaits_a_rating(cell.entry)), key=blind_name)
    by_verdict = {
        passed: deque(each for each in waiting if judge_passed(each.entry) == passed) for passed in (True, False)
    }
    people = model.sample.people
    while people.unrated:
        yield by_verdict[people.next_group.passed].popleft()
        people = people.with_another_rating()


def _likely_choice(summary: Summary) -> str | None:
    """The model that has the go, or would get it if people agreed."""
    field = summary.field
    disputed = [name for name, standing in field.standings.items() if standing is Standing.DISPUTED]
    hopeful = [name for name in disputed if field.samples[name].rate >= summary.target]
    return field.leader or min(hopeful, key=lambda name: field.samples[name].success_cost, default=None)


def in_rating_order(summary: Summary, taken: Collection[str] = ()) -> Iterator[CellView]:
    """The unrated games whose blind names are not `taken`. Those worth rating come first, with their models mixed."""
    wanted = worth_rating(summary)
    left = {model.name: model.sample.people.unrated for model in summary.models}
    games = {model.name: _games_of(model) for model in summary.models}
    favourite = _likely_choice(summary)
    chance = random.Random(sum(left.values()))
    while any(left.values()):
        weights = dict(wanted)
        if not any(weights.values()):
            weights = {name: min(1, number) for name, number in left.items()}
        elif favourite in weights:
            weights[favourite] *= 2 * len(wanted)
        [name] = chance.choices(list(weights), list(weights.values()))
        left[name] -= 1
        if wanted.get(name):
            wanted[name] -= 1
        cell = next(games[name])
        if blind_name(cell) not in taken:
            yield cell
