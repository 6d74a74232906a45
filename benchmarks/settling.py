"""--settle against the fixed matrix: the product's own policy and decision, on simulated models.

A cell's cost is log-normal, and a failure ends in a third of a success's time.
"""

import heapq
import random
import statistics
import sys
from pathlib import Path

from pytest_spike.core.cells import repeats
from pytest_spike.core.config import SETTLE_CEILING, Experiment, Settings
from pytest_spike.core.records import RunRecord
from pytest_spike.core.settling import risks
from pytest_spike.core.usage import Usage
from pytest_spike.ledger.paths import BatchPaths
from pytest_spike.ledger.state import State
from pytest_spike.report.cells import CellView, StoredBatch
from pytest_spike.report.decision import decide
from pytest_spike.report.summary import ModelSummary, Summary
from pytest_spike.run.policy import Policy, Start
from pytest_spike.run.settler import Settler
from pytest_spike.spending.budget import Budget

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


def decision_of(cells, state, models):
    batch, shares = StoredBatch(BatchPaths(Path("simulated.jsonl")), state), risks([models])
    views = [CellView(batch, cell.run_id, cell.model, cell.variant, state[cell.run_id]) for cell in cells]
    rows = [ModelSummary(name, False, [view for view in views if view.model == name], shares[name]) for name in models]
    return decide(Summary([batch], rows, "simulated", "synthetic", Experiment(target_pass_rate=TARGET)))


def settle(field, seed):
    """The index of the model that is chosen, the bill, and the rounds. No price is known beforehand."""
    chance, state, models = random.Random(seed), State(), [str(index) for index in range(len(field))]
    cells = [cell for model in models for brief in "abcde" for cell in repeats("x", model, brief, SETTLE_CEILING)]
    roles, budget = dict.fromkeys(models, "cheap"), Budget(None, state, {}, Usage(), {})
    settler = Settler(cells, state, roles, TARGET, {})
    policy, running, now, bill = Policy(cells, state, roles, 16, settler), [], 0, 0
    while True:
        step = policy.next(budget, lambda _: False, lambda _: 16)
        if isinstance(step, Start):
            passed = chance.random() < field[int(step.cell.model)][0]
            heapq.heappush(running, (now + (3 if passed else 1) * chance.uniform(0.7, 1.3), step.cell, passed))
        elif running:
            now, cell, passed = heapq.heappop(running)
            cost = field[int(cell.model)][1] * chance.lognormvariate(-0.08, 0.4)
            names = {"run_id": cell.run_id, "model": cell.model, "brief_variant": cell.variant}
            state[cell.run_id].record = RunRecord(**names, stage="play", pass_gate=passed, cost_yuan=cost)
            bill += cost
            policy.ended(cell)
        else:
            decision = decision_of(cells, state, models)
            return int(decision.model) if decision.verdict == "go" else None, bill, settler.rounds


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
    for name, field in FIELDS.items():
        figures = measure(field, int(sys.argv[1]) if sys.argv[1:] else 200)
        print(f"{name:22}", *(f"{key} {value:.3g}" for key, value in figures.items()), sep="  ", flush=True)
