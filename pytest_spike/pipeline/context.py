"""What the cells of a run share."""

from dataclasses import dataclass

from pytest_spike.asking.stops import StopSignals
from pytest_spike.experiment.plan import Plan
from pytest_spike.judging.judge import Judge
from pytest_spike.money.budget import Budget
from pytest_spike.store.store import Ledger


@dataclass(frozen=True)
class RunContext:
    """Given to the scheduler, and to each generator."""

    plan: Plan
    ledger: Ledger
    judge: Judge
    budget: Budget
    stops: StopSignals
