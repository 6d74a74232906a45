"""The rate as people would judge it, in a simulation: the product's own choice of games, interval and decision.

The judge errs differently for each model. The simulated rater is always right, and stops by one of three rules.
"""

import itertools
import random
import statistics
import sys

from pytest_spike.analysis.decision import decide
from pytest_spike.analysis.rating import in_rating_order, worth_rating
from pytest_spike.experiment import sequential
from pytest_spike.store.ratings import Rating
from tests.simulation import TARGET, Model, SimulatedBatch

BRIEFS = "abcde"
AT_A_TIME = 5  # ratings between one look at the batch and the next
FIELDS = {  # each model's true rate, the shares of its bad games and of its good ones that the judge passes, its cost
    "a hollow cheap model": [(0.3, 0.9, 0.98, 0.3), (0.85, 0.1, 0.95, 1), (0.9, 0.3, 0.98, 3)],
    "a harsh judge": [(0.85, 0.05, 0.45, 0.3), (0.85, 0.1, 0.95, 1), (0.4, 0.2, 0.9, 0.5)],
    "a good judge": [(0.3, 0.03, 0.97, 0.3), (0.8, 0.05, 0.98, 1), (0.6, 0.02, 0.95, 3)],
    "all just under": [(0.49, 0.9, 0.99, 0.3), (0.49, 0.6, 0.95, 1), (0.49, 0.35, 1.0, 3)],
    "one just under": [(0.49, 0.4, 1.0, 1)],
}


def is_pleased(summary, rated):
    """As a user in a hurry, who stops at the first go once ten games are rated."""
    return (rated >= 10 and decide(summary).verdict == "go") or is_told_to_stop(summary, rated)


def is_told_to_stop(summary, _):
    return not worth_rating(summary)


def has_rated_sixty(_, rated):
    return rated >= 60


def rated_batch(field, seed, stops, n=12):
    """The summary once the rater has stopped."""
    models = {}
    for index, (rate, bad_passes, good_passes, cost) in enumerate(field):
        models[str(index)] = Model(dict.fromkeys(BRIEFS, rate * good_passes + (1 - rate) * bad_passes), cost)
    batch = SimulatedBatch(models, seed)
    batch.run(models, n=n)
    chance = random.Random(seed)
    rated = 0
    while not stops(summary := batch.summary(), rated):
        for cell in list(itertools.islice(in_rating_order(summary), AT_A_TIME)):
            rate, _, good_passes, _ = field[int(cell.model)]
            judged = models[cell.model].rate_on(BRIEFS)
            likelihood = rate * (1 - good_passes) / (1 - judged)
            if cell.entry.record.pass_gate:
                likelihood = rate * good_passes / judged
            works = chance.random() < likelihood
            batch.state.take_ratings([Rating(run_id=cell.run_id, version_id=None, by="r", works=works)])
        rated += AT_A_TIME
    return summary


def measure(field, seeds, stops):
    """`alone` is the width that as many ratings of games picked at random would have, without the judge."""
    covered, widths, alone, ratings, false, go = [], [], [], 0, 0, 0
    for seed in range(seeds):
        summary = rated_batch(field, seed, stops)
        chance = random.Random(f"alone {seed}")
        decision = decide(summary)
        go += decision.verdict == "go"
        false += decision.verdict == "go" and field[int(decision.model)][0] < TARGET
        for model in summary.models:
            people, truth = model.sample.people, field[int(model.name)][0]
            if people.rated:
                _, low, high = people.estimate()
                covered.append(low <= truth <= high)
                widths.append(high - low)
                low, high = sequential.interval(sum(chance.random() < truth for _ in range(people.rated)), people.rated)
                alone.append(high - low)
                ratings += people.rated
    means = {"covers": covered, "width": widths, "alone": alone}
    figures = {name: statistics.mean(values) for name, values in means.items()}
    return figures | {"ratings": ratings / seeds, "go": go / seeds, "false go": false / seeds}


if __name__ == "__main__":
    for stops in (is_told_to_stop, is_pleased, has_rated_sixty):
        print(f"The rater stops when it {stops.__name__.replace('_', ' ')}")
        for name, field in FIELDS.items():
            figures = measure(field, int(sys.argv[1]) if sys.argv[1:] else 200, stops)
            print(f"{name:22}", *(f"{key} {value:.3g}" for key, value in figures.items()), sep="  ", flush=True)
