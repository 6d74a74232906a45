"""Simulated models under the product's own policy, ledger state and decision, with no process, file or browser."""

import heapq
import random
from pathlib import Path
from typing import NamedTuple

from pytest_spike.analysis.cells import StoredBatch
from pytest_spike.analysis.summary import summarize
from pytest_spike.core.cells import repeats
from pytest_spike.core.config import Settings
from pytest_spike.core.records import FORMAT, RunRecord
from pytest_spike.core.usage import Usage
from pytest_spike.engine.policy import Policy, Start
from pytest_spike.engine.settler import Settler
from pytest_spike.money.budget import Budget
from pytest_spike.store import rows
from pytest_spike.store.paths import BatchPaths
from pytest_spike.store.state import State
from pytest_spike.store.verdicts import parts_of
from tests.unit.fakes import run_row

TARGET = Settings().experiment.target_pass_rate


class Model(NamedTuple):
    """Its pass rate on each brief, its mean cost a cell, and the share of its bad games that make a gate raise."""

    rates: dict
    cost: float
    hidden: float = 0

    def rate_on(self, briefs):
        return sum(self.rates[brief] for brief in briefs) / len(briefs)


class SimulatedBatch:
    """A cell's cost is log-normal, and a failure ends in a third of a success's time."""

    def __init__(self, models, seed):
        self.models, self.seed = models, seed
        self.state = State()
        self.bill = 0

    def summary(self):
        return summarize([StoredBatch(BatchPaths(Path("simulated.jsonl")), self.state)], Settings())

    def run(self, models, briefs="abcde", n=6, settle=False, stop_after=None, outage=0):
        """One run, which is killed once `stop_after` cells have ended. Returns its rounds under --settle."""
        cells = [cell for model in models for brief in briefs for cell in repeats("x", model, brief, n)]
        roles = dict.fromkeys(models, "cheap")
        settler = Settler(cells, self.state, roles, TARGET, {}) if settle else None
        policy = Policy(cells, self.state, roles, 16, settler)
        self.state.apply(
            run_row([cell for cell in cells if not self.state[cell.run_id].cell], models, briefs, n, settle)
        )
        budget = Budget(None, self.state, {}, Usage(), {})
        weather = random.Random(f"{self.seed} {len(self.state.runs)}")
        running, now, ended = [], 0, 0
        while ended != stop_after:
            step = policy.next(budget, lambda _: False, lambda _: 16)
            if isinstance(step, Start):
                seconds = 3 if self._fate(step.cell)[0] else 1
                heapq.heappush(running, (now + seconds * weather.uniform(0.7, 1.3), step.cell))
            elif running:
                now, cell = heapq.heappop(running)
                self._end(cell, settle, is_outage=weather.random() < outage)
                policy.ended(cell)
                ended += 1
            else:
                break
        for _, cell in running:
            self.state.apply(
                rows.RequestRow(id=cell.run_id, run_id=cell.run_id, model=cell.model, purpose="build", worst_yuan=99)
            )
        self.state.apply(rows.MarkRow(type="end"))
        return settler and settler.rounds

    def _fate(self, cell):
        """Whether its game works, whether it makes a gate raise, and its cost. These are the same in every run."""
        chance, model = random.Random(f"{self.seed} {cell.run_id}"), self.models[cell.model]
        works = chance.random() < model.rates[cell.variant]
        raises = chance.random() < model.hidden and not works
        return works, raises, model.cost * chance.lognormvariate(-0.08, 0.4)

    def _end(self, cell, settle, is_outage):
        works, raises, cost = self._fate(cell)
        if is_outage or raises:
            self.state.apply(rows.ShelvedRow(run_id=cell.run_id, status="infra_fail", reason="", is_outage=is_outage))
            return
        self.bill += cost
        record = RunRecord(
            run_id=cell.run_id,
            model=cell.model,
            brief_variant=cell.variant,
            pass_gate=works,
            cost_yuan=cost,
            cost_uncertain_yuan=self.state[cell.run_id].spend.uncertain,
            settled=settle,
            format=FORMAT,
        )
        build, verdict = parts_of(record, {})
        self.state.apply(verdict)
        self.state.apply(rows.BuildRow(build=build))
