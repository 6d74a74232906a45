"""--settle against the fixed matrix: the product's own policy and decision, on simulated models.

A cell's cost is log-normal, and a failure ends in a third of a success's time.
"""

import statistics
import sys

from pytest_spike.analysis.decision import decide
from pytest_spike.core.config import SETTLE_CEILING, Settings
from tests.simulation import Model, SimulatedBatch

TARGET, FIXED_CELLS = Settings().experiment.target_pass_rate, 30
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


def measure(field, seeds):
    """The right model is one over the target that is within 10% of the least cost per success."""
    chosen, bills, rounds = zip(*(settle(field, seed) for seed in range(seeds)), strict=True)
    prices = {index: cost / rate for index, (rate, cost) in enumerate(field) if rate > TARGET}
    right = [index for index, price in prices.items() if price <= 1.1 * min(prices.values())]
    return {
        "right": sum(index in right for index in chosen) / seeds,
        "false go": sum(index is not None and index not in prices for index in chosen) / seeds,
        "bill": statistics.mean(bills) / (FIXED_CELLS * sum(cost for _, cost in field)),
        "rounds": statistics.median(rounds),
    }


if __name__ == "__main__":
    seeds = int(sys.argv[1]) if sys.argv[1:] else 200
    for models, sizes in ((1, [6]), (20, [6]), (1, [6, 8, 10, 15, 20]), (5, [6, 8, 10, 15, 20])):
        print(f"{models} at 49%, with --n {sizes}: false go {false_go_of_a_fixed_matrix(models, seeds, sizes):.3g}")
    for name, field in FIELDS.items():
        figures = measure(field, seeds)
        print(f"{name:22}", *(f"{key} {value:.3g}" for key, value in figures.items()), sep="  ", flush=True)
