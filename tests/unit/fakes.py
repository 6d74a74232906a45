"""A batch's state with no ledger behind it, for the rules that are pure."""

import uuid

from pytest_spike.core.cells import repeats
from pytest_spike.core.contender import Contender, TemplateFacts
from pytest_spike.core.records import RunRecord
from pytest_spike.core.usage import Tariff, Usage
from pytest_spike.money.budget import Budget
from pytest_spike.store import rows
from pytest_spike.store.verdicts import parts_of

A_YUAN_A_TOKEN = Tariff(input=0, output=1e6, cached=0, cache_write=0)


def matrix(models, briefs="abcde", n=6):
    return [cell for model in models for brief in briefs for cell in repeats("x", model, brief, n)]


def charge(state, cell, yuan, tokens=None):
    who = {"id": uuid.uuid4().hex, "run_id": cell.run_id, "model": cell.model, "purpose": "build", "key": ""}
    usage = Usage(output=tokens) if tokens else None
    state.apply(rows.ReplyRow(**who, seconds=1, cost_yuan=yuan, usage=usage))


def finish(state, cell, passed=True):
    facts = {"run_id": cell.run_id, "model": cell.model, "brief_variant": cell.variant, "pass_gate": passed}
    build, verdict = parts_of(RunRecord(**facts, cost_yuan=state[cell.run_id].spend.known), {})
    state.apply(verdict)
    state.apply(rows.BuildRow(build=build))


def budget_of(cap, state, models=("m",), guess=1, last_request=0.0):
    """Each model's cell is guessed to cost `guess` yuan."""
    tariffs = dict.fromkeys(models, A_YUAN_A_TOKEN)
    return Budget(cap, state, tariffs, Usage(output=guess), dict.fromkeys(models, last_request))


def run_row(new_cells, models, briefs, n, settle):
    facts = {name: rows.ModelFacts(id=name, role="cheap", api="", host="", sent={}, tariff=None) for name in models}
    return rows.RunRow(
        command="pytest spike_tests",
        source="real",
        template=TemplateFacts(reference="simulated", name="simulated", gate_version=1, locale=""),
        contenders={name: Contender(source="real", generator="built-in", id=name) for name in models},
        briefs={brief: brief for brief in briefs},
        prefix="x",
        settle=settle,
        is_fixed=not settle,
        flags={},
        limits={},
        deviations=[],
        experiment={"target_pass_rate": 0.5},
        models=facts,
        variants=list(briefs),
        n=n,
        new_cells=new_cells,
        todo=0,
        expected_seconds=0,
        budget=None,
        machine={},
    )
