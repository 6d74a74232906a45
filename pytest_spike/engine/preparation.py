"""Before a run spends anything: what it adds, at what prices, what that should come to, and whether it can."""

import contextlib
import os
from collections.abc import AsyncIterator, Collection, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pytest_spike.core.cells import Cell
from pytest_spike.core.config import Role
from pytest_spike.core.errors import Refusal
from pytest_spike.core.text import count, marked, name_key
from pytest_spike.engine.policy import Policy
from pytest_spike.engine.settler import Settler
from pytest_spike.experiment import resume, samples
from pytest_spike.experiment.plan import Plan
from pytest_spike.judging.judge import Judge
from pytest_spike.judging.pool import Pool
from pytest_spike.listener import Listener
from pytest_spike.money.budget import Budget
from pytest_spike.money.estimates import typical_usage
from pytest_spike.money.forecast import Capacity, Forecast, Forecaster
from pytest_spike.preflight import money
from pytest_spike.preflight.finding import Finding, Level
from pytest_spike.store import upgrade
from pytest_spike.store.state import State
from pytest_spike.system.importing import refuse_optimized_python

if TYPE_CHECKING:
    from pytest_spike.llm.client import Client
    from pytest_spike.llm.listing import Listing


@dataclass
class Prepared:
    """A run that is ready to begin, unless a finding refuses it. It has a client if the agent will ask a model."""

    plan: Plan
    todo: list[Cell]
    budget: Budget
    policy: Policy
    forecast: Forecast
    client: "Client | None" = None
    findings: list[Finding] = field(default_factory=list)

    def said(self, level: Level) -> list[str]:
        return [finding.text for finding in self.findings if finding.level == level]


def _what_it_adds(plan: Plan, cells: list[Cell], todo: list[Cell], state: State) -> str:
    begun = sum(state[cell.run_id].progress is not None for cell in todo)
    done = sum(state[cell.run_id].record is not None for cell in cells)
    adds = f"this run adds {'at most ' if plan.config.settle else ''}{len(todo):,}" if todo else "nothing to add"
    if begun:
        adds += f" ({begun} already begun)"
    name = marked(plan.paths.batch_id, plan.source)
    return f"batch {name}: {count(len(cells), 'cell')}, {done:,} already measured, {adds}"


def _models_asked(plan: Plan, todo: list[Cell]) -> list[str]:
    config = plan.config
    names = [*(cell.model for cell in todo), config.reviewer, config.auditor if config.publish else None]
    return list(dict.fromkeys(filter(None, names)))


def _why_the_budget_is_lost(state: State, *, has_work: bool) -> str | None:
    if state.lost_run:
        return state.lost_run
    if state.budget is not None or not has_work:
        return None
    if any(record.budget_yuan is not None for record in state.adopted):
        return "it had one, and the ledger that says what was spent of it is gone"
    if any(map(upgrade.may_have_had_a_budget, state.adopted)):
        return "its ledger is gone, and its records do not say whether it had one"
    return None


def _budget(plan: Plan, state: State, *, has_work: bool) -> Budget:
    lost = _why_the_budget_is_lost(state, has_work=has_work)
    if plan.budget_yuan is None and lost:
        raise Refusal(f"The batch's budget is not known, since {lost}. Give --budget again to go on.")
    cap = state.budget if plan.budget_yuan is None else plan.budget_yuan
    priced = {name: profile.tariff for name, profile in plan.profiles.items() if profile.tariff}
    bounded = priced if plan.kind.has_bounded_cost else {}
    least_request = {name: tariff.worst_case(0, plan.profiles[name].most_output) for name, tariff in bounded.items()}
    return Budget(cap, state, {**state.tariffs, **priced}, typical_usage(plan.source), least_request, plan.currency)


def _refuse_part_of_a_model(plan: Plan, cells: list[Cell], state: State) -> None:
    """Under --settle only whole repeats over all the batch's briefs can prove a model."""
    selected = {cell.model for cell in cells}
    if len(cells) < sum(cell.model in selected for cell in plan.cells):
        raise Refusal("--settle needs all of a model's cells. Narrow it with --variants and --n, not -k or --lf.")
    planned = set(map(name_key, plan.briefs))
    tried = dict.fromkeys(entry.brief for entry in samples.tried_cells(state))
    missing = [brief for brief in tried if name_key(brief) not in planned]
    if missing:
        raise Refusal(
            f"--settle decides on all the briefs of the batch, which also has cells of {', '.join(missing)}. "
            "Add them to --variants, or start a new batch with another --out."
        )


def _settler(plan: Plan, cells: list[Cell], state: State, roles: Mapping[str, Role]) -> Settler:
    typical = typical_usage(plan.source)
    guesses = {name: each.tariff.cost_of_cell(typical) for name, each in plan.profiles.items() if each.tariff}
    return Settler(cells, state, roles, plan.settings.experiment.target_pass_rate, guesses)


async def connect(
    plan: Plan, asked: list[str], stack: contextlib.AsyncExitStack, earlier_ids: Collection[str] = ()
) -> tuple[Plan, "Client", dict[str, "Listing"]]:
    """Get these models ready to be asked, for as long as `stack` lasts."""
    # Only now, so that a dry run and a finished batch do not wait for httpx to be imported.
    from pytest_spike.asking import prices
    from pytest_spike.demo.endpoint import Endpoint
    from pytest_spike.demo.script import Script
    from pytest_spike.llm.client import Client

    client = await stack.enter_async_context(contextlib.aclosing(Client(plan.limits)))
    demo_url = None
    if plan.source == "scripted":
        latency = float(os.environ.get("SPIKE_DEMO_LATENCY") or 0)
        demo_url = stack.enter_context(Endpoint(Script(plan.template), latency)).url
    plan, listings = await prices.connect(plan, asked, client, earlier_ids, demo_url)
    return plan, client, listings


@contextlib.asynccontextmanager
async def prepare(
    plan: Plan, cells: list[Cell], state: State, pool: Pool, listener: Listener, local_browsers: int | None = None
) -> AsyncIterator[Prepared]:
    """Holds the connections that it opened."""
    plan = resume.continued(plan, state)
    todo = [cell for cell in cells if not state[cell.run_id].record]
    roles = {name: profile.role for name, profile in plan.profiles.items()}
    if plan.config.settle:
        _refuse_part_of_a_model(plan, cells, state)
        spared = _settler(plan, cells, state, roles).not_needed()
        todo = todo if len(spared) < len(todo) else []
    listener.say(_what_it_adds(plan, cells, todo, state))
    is_dry, limits = not plan.kind.is_real, plan.limits
    has_work = bool(todo) or (plan.config.publish and plan.kind.sends_requests)
    async with contextlib.AsyncExitStack() as stack:
        asked, client = _models_asked(plan, todo), None
        listings: dict[str, Listing] = {}
        if has_work and plan.kind.sends_requests:
            plan, client, listings = await connect(
                plan, asked, stack, {facts.id for run in state.runs for facts in run.models.values()}
            )
        budget = _budget(plan, state, has_work=has_work)
        settler = _settler(plan, cells, state, roles) if plan.config.settle else None
        policy = Policy(cells, state, roles, plan.config.concurrency, settler)

        # A dry run forecasts the real run, for which nothing has been done or spent.
        if settler:
            order = (_settler(plan, cells, State(), roles) if is_dry else settler).likely_cells()
        else:
            order = (Policy(cells, State(), roles, 1) if is_dry else policy).expected_order()
        capacity = Capacity(plan.config.concurrency, limits.design_concurrency, limits.design_interval, limits.browsers)
        designs = bool(plan.template.design) and plan.config.do_design and not plan.runner
        forecaster = Forecaster(State() if is_dry else state, budget.tariffs, plan.source, capacity, designs=designs)
        whole = forecaster.of(order)
        left = None if budget.cap is None else budget.cap - (0 if is_dry else budget.spent)
        affordable = whole if left is None else forecaster.of(order, left)
        if order and plan.runner and not is_dry and not any(entry.record for entry in state.cells.values()):
            listener.say("forecast: none until some of the runner's cells have ended")
        elif order:
            case = ", if the cheapest model passes every time" if settler else ""
            listener.say(f"forecast{' for the real run' if is_dry else ''}{case}: {whole.text(plan.currency)}")
        if settler and order and budget.cap is None:
            most = forecaster.of(cells if is_dry else todo)
            ceiling = f"{count(most.cells, 'cell')} ({count(plan.config.n, 'repeat')})"
            listener.say(f"forecast at the most, with {ceiling}: {most.text(plan.currency)}")
        if budget.cap is not None:
            cap, spent = plan.currency.text(budget.cap), plan.currency.text(budget.spent)
            listener.say(f"budget: {cap}, of which at most {spent} is spent")

        prepared = Prepared(plan, todo, budget, policy, affordable, client)
        prepared.findings += money.over_the_limits(plan, budget.cap, whole, affordable)
        if listings:
            from pytest_spike.preflight import endpoints

            prepared.findings += endpoints.check([plan.profiles[name] for name in listings], listings)
        if has_work and not is_dry:
            refuse_optimized_python()
            from pytest_spike.preflight import checks

            browsers = limits.browsers if local_browsers is None else local_browsers
            prepared.findings += money.prices(plan, asked, budget.cap)
            judge = None if prepared.said("refuse") else Judge(pool, plan.template, limits)
            prepared.findings += await checks.run(plan, len(todo), asked, judge, browsers)
        yield prepared
