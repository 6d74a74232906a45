"""A batch's state with no ledger behind it, for the rules that are pure."""

import uuid

from pytest_spike.core.cells import repeats
from pytest_spike.core.records import RunRecord
from pytest_spike.core.usage import Tariff, Usage
from pytest_spike.ledger import rows
from pytest_spike.spending.budget import Budget

A_YUAN_A_TOKEN = Tariff(input=0, output=1e6, cached=0, cache_write=0)


def matrix(models, briefs="abcde", n=6):
    return [cell for model in models for brief in briefs for cell in repeats("x", model, brief, n)]


def charge(state, cell, yuan, tokens=None):
    who = {"id": uuid.uuid4().hex, "run_id": cell.run_id, "model": cell.model, "purpose": "build", "key": ""}
    usage = Usage(output=tokens) if tokens else None
    state.apply(rows.ReplyRow(**who, seconds=1, cost_yuan=yuan, usage=usage))


def finish(state, cell, passed=True):
    facts = {"run_id": cell.run_id, "model": cell.model, "brief_variant": cell.variant, "pass_gate": passed}
    state.apply(rows.RecordRow(record=RunRecord(**facts, cost_yuan=state[cell.run_id].spend.known)))


def budget_of(cap, state, models=("m",), guess=1, last_request=0.0):
    """Each model's cell is guessed to cost `guess` yuan."""
    tariffs = dict.fromkeys(models, A_YUAN_A_TOKEN)
    return Budget(cap, state, tariffs, Usage(output=guess), dict.fromkeys(models, last_request))
