"""The dry run's generator: deterministic, mixed, synthetic results, with no network and no browser."""

import functools
import itertools
import random
import uuid

from pytest_spike.core.errors import Paused
from pytest_spike.core.usage import TOKEN_KINDS, Usage
from pytest_spike.core.verdict import Verdict
from pytest_spike.gates import verdicts
from pytest_spike.gates.parts import Failure
from pytest_spike.gates.template import Template
from pytest_spike.money.budget import Room
from pytest_spike.money.estimates import TYPICAL_USAGE
from pytest_spike.pipeline.context import RunContext
from pytest_spike.pipeline.generator import OwnAccount, Submission
from pytest_spike.pipeline.recorder import CellRecorder
from pytest_spike.store.rows import ReplyRow

_PASS_CHANCE = 0.6  # for every model alike, so that a dry run cannot be mistaken for a comparison


@functools.cache
def _verdict(template: Template, gate: str | None) -> Verdict:
    if gate is None:
        return verdicts.passing(template)
    before = itertools.takewhile(lambda name: name != gate, template.checks)
    return verdicts.failing(template, Failure(gate, "a synthetic failure"), list(before))


class SyntheticGenerator:
    """Makes up a cell of about the typical size, and is charged for it as a real one would be."""

    def __init__(self, context: RunContext, recorder: CellRecorder) -> None:
        self._context = context
        self._recorder = recorder

    async def generate(self, feedback: list[str]) -> Submission:
        template = self._recorder.template
        chance = random.Random(self._recorder.cell.run_id)
        failed_gate = None
        if chance.random() >= _PASS_CHANCE:
            failed_gate = chance.choice(list(template.checks))

        size = chance.uniform(0.7, 1.3)
        if not self._recorder.entry.spend.usage:
            counts = {name: round(getattr(TYPICAL_USAGE, name) * size) for name in TOKEN_KINDS}
            self._charge(Usage(**counts))

        return Submission(
            verdict=_verdict(template, failed_gate),
            verdict_by="dry run",
            finished=True,
            repairs=chance.randrange(4),
            account=OwnAccount(model_calls=round(12 * size), wall_seconds=round(1700 * size)),
        )

    def _charge(self, usage: Usage) -> None:
        cell = self._recorder.cell
        context = self._context
        tariff = context.plan.profiles[cell.model].tariff
        cost = None
        if tariff:
            cost = tariff.cost_of_cell(usage)

        if context.budget.room_for_request(cell.run_id, cost or 0) is Room.NEVER:
            cap = context.plan.currency.text(context.budget.cap)
            more = context.plan.currency.text(cost)
            reason = f"the budget of {cap} has no room for {more} more; raise --budget to go on"
            context.stops.stop("budget", reason, [cell.model], only_new_cells=True)
            raise Paused(reason)

        row = ReplyRow(
            id=uuid.uuid4().hex,
            run_id=cell.run_id,
            model=cell.model,
            purpose="runner",
            key="runner",
            seconds=0,
            usage=usage,
            cost_yuan=cost,
        )
        context.ledger.append(row)
