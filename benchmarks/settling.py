"""--settle against the fixed matrix: the product's own policy and decision, on simulated models.

A cell's cost is log-normal, and a failure ends in a third of a success's time.
"""

import random
import statistics
import sys

from pytest_spike.analysis.decision import decide
from pytest_spike.core.config import SETTLE_CEILING, Settings
from pytest_spike.experiment.stats import Paired, newcombe
from tests.simulation import Model, SimulatedBatch

TARGET, FIXED_CELLS = Settings().experiment.target_pass_rate, 30
MANY_BRIEFS = 300
TWENTY = (5, 10, 30, 20, 85, 35, 80, 90, 60, 90, 40, 85, 90, 95, 70, 95, 90, 95, 97, 97)
FIELDS = {  # each model's pass rate, and yuan a cell
    "cheapest works": [(0.85, 0.3), (0.9, 1.2), (0.92, 0.6)],
    "cheapest is bad": [(0.15, 0.3), (0.9, 1.2), (0.85, 0.6)],
    "decoy just under": [(0.45, 0.2), (0.85, 0.6), (0.9, 1.2)],
    "five, with dear ones": [(0.2, 0.2), (0.8, 0.4), (0.9, 1.2), (0.95, 3.0), (0.97, 6.0)],
    "twenty": [(rate / 100, 0.1 * 1.22**index) for index, rate in enumerate(TWENTY)],
    "all just under": [(0.49, 0.3), (0.49, 0.6), (0.49, 1.2), (0.49, 2.0), (0.49, 3.0)],
}


def settle(field, seed):
    """The index of the model that is chosen, the bill, and the rounds. No price is known beforehand."""
    models = {str(index): Model(dict.fromkeys("abcde", rate), cost) for index, (rate, cost) in enumerate(field)}
    batch = SimulatedBatch(models, seed)
    rounds = batch.run(models, n=SETTLE_CEILING, settle=True)
    decision = decide(batch.summary())
    return int(decision.model) if decision.verdict == "go" else None, batch.bill, rounds


def settle_many(field, seed):
    """The same on 300 briefs, once each, with cells in the place of the bill."""
    briefs = [f"brief{number}" for number in range(MANY_BRIEFS)]
    random.Random(seed).shuffle(briefs)
    models = {str(index): Model(uneven(rate, briefs), cost) for index, (rate, cost) in enumerate(field)}
    batch = SimulatedBatch(models, seed)
    rounds = batch.run(models, briefs, n=1, settle=True)
    decision = decide(batch.summary())
    cells = sum(bool(entry.record) for entry in batch.state.cells.values())
    return int(decision.model) if decision.verdict == "go" else None, cells, rounds


def uneven(rate, briefs):
    """Rates with this mean that fall from the first brief to the last, as steeply as they can."""
    spread = min(rate, 1 - rate)
    return {brief: rate + spread * (1 - 2 * place / (len(briefs) - 1)) for place, brief in enumerate(briefs)}


def paired_coverage(briefs, repeats, rates, seeds):
    """How often the interval of a difference holds the true one, and its width beside the unpaired interval's."""
    first, second = (uneven(rate, range(MANY_BRIEFS)) for rate in rates)
    covered, widths = 0, []
    for seed in range(seeds):
        chance = random.Random(seed)
        drawn = chance.choices(range(MANY_BRIEFS), k=briefs)
        sides = [
            [(sum(chance.random() < own[brief] for _ in range(repeats)), repeats) for brief in drawn]
            for own in (first, second)
        ]
        low, high = Paired(*sides).interval()
        covered += low <= rates[0] - rates[1] <= high
        plain = newcombe(*((sum(passed for passed, _ in side), briefs * repeats) for side in sides))
        widths.append((high - low) / (plain[1] - plain[0]))
    return covered / seeds, statistics.mean(widths)


def false_go_of_a_fixed_matrix(models, seeds, sizes):
    """How often models that all pass 49% get a go, when a user goes on to the next size for want of one."""
    field = {str(index): Model(dict.fromkeys("abcde", 0.49), 1) for index in range(models)}
    false = 0
    for seed in range(seeds):
        batch = SimulatedBatch(field, seed)
        for n in sizes:
            batch.run(field, n=n)
            if decide(batch.summary()).verdict == "go":
                false += 1
                break
    return false / seeds


def measure(field, seeds, *, many=False):
    """The right model is one over the target that is within 10% of the least cost per success."""
    play = settle_many if many else settle
    whole = MANY_BRIEFS * len(field) if many else FIXED_CELLS * sum(cost for _, cost in field)
    chosen, bills, rounds = zip(*(play(field, seed) for seed in range(seeds)), strict=True)
    prices = {index: cost / rate for index, (rate, cost) in enumerate(field) if rate > TARGET}
    right = [index for index, price in prices.items() if price <= 1.1 * min(prices.values())]
    return {
        "right": sum(index in right for index in chosen) / seeds,
        "false go": sum(index is not None and index not in prices for index in chosen) / seeds,
        "cells" if many else "bill": statistics.mean(bills) / whole,
        "rounds": statistics.median(rounds),
    }


if __name__ == "__main__":
    seeds = int(sys.argv[1]) if sys.argv[1:] else 200
    for models, sizes in ((1, [6]), (20, [6]), (1, [6, 8, 10, 15, 20]), (5, [6, 8, 10, 15, 20])):
        print(f"{models} at 49%, with --n {sizes}: false go {false_go_of_a_fixed_matrix(models, seeds, sizes):.3g}")
    for many in (False, True):
        print(f"--settle on {MANY_BRIEFS if many else 5} briefs")
        for name, field in FIELDS.items():
            figures = measure(field, seeds, many=many)
            print(f"{name:22}", *(f"{key} {value:.3g}" for key, value in figures.items()), sep="  ", flush=True)
    for briefs, repeats in ((5, 6), (20, 1), (50, 1), (50, 3), (300, 1)):
        for rates in ((0.5, 0.5), (0.7, 0.5), (0.9, 0.8)):
            covered, width = paired_coverage(briefs, repeats, rates, 10 * seeds)
            print(f"{briefs} briefs x {repeats} at {rates}: paired interval covers {covered:.3f}, width {width:.2f}")
