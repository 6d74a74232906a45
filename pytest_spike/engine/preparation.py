"""Before a run spends anything: what it adds, at what prices, what that should come to, and whether it can."""

import contextlib
import os
from collections.abc import AsyncIterator, Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pytest_spike.core.cells import Cell
from pytest_spike.core.config import Role
from pytest_spike.core.errors import Refusal
from pytest_spike.core.text import count, marked, name_key, one_line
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
        """The texts of the findings of one level."""
        return [finding.text for finding in self.findings if finding.level == level]


def _what_it_adds(plan: Plan, cells: list[Cell], todo: list[Cell], state: State) -> str:
    begun = sum(state[cell.run_id].progress is not None for cell in todo)
    done = sum(state[cell.run_id].record is not None for cell in cells)
    if not todo:
        adds = "nothing to add"
    elif plan.config.settle:
        adds = f"this run adds at most {len(todo):,}"
    else:
        adds = f"this run adds {len(todo):,}"
    if begun:
        adds += f" ({begun} already begun)"
    name = marked(plan.paths.batch_id, plan.source)
    return f"batch {name}: {count(len(cells), 'cell')}, {done:,} already measured, {adds}"


def _models_asked(plan: Plan, todo: list[Cell]) -> list[str]:
    config = plan.config
    names = [*(cell.model for cell in todo), config.reviewer]
    if config.publish:
        names.append(config.auditor)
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
    cap = plan.budget_yuan
    if cap is None:
        cap = state.budget

    priced = {name: profile.tariff for name, profile in plan.profiles.items() if profile.tariff}
    least_request = {}
    if plan.kind.has_bounded_cost:
        for name, tariff in priced.items():
            least_request[name] = tariff.worst_case(0, plan.profiles[name].most_output)
    typical = typical_usage(plan.source, one_shot=plan.config.one_shot)
    return Budget(cap, state, {**state.tariffs, **priced}, typical, least_request, plan.currency)


def _refuse_part_of_a_model(plan: Plan, cells: list[Cell], state: State) -> None:
    """Refuse a selection that cannot prove a model under --settle, which takes whole repeats of all briefs."""
    selected = {cell.model for cell in cells}
    if len(cells) < sum(cell.model in selected for cell in plan.cells):
        raise Refusal("--settle needs all of a model's cells. Narrow it with --variants and --n, not -k or --lf.")

    planned = set(map(name_key, plan.briefs))
    tried = dict.fromkeys(entry.brief for entry in samples.tried_cells(state))
    missing = [brief for brief in tried if name_key(brief) not in planned]
    if missing:
        names = one_line(", ".join(missing), 200)
        raise Refusal(
            f"--settle decides on all the briefs of the batch, which also has cells of {names}. "
            "Add them to --variants, or start a new batch with another --out."
        )


def _roles(plan: Plan) -> dict[str, Role]:
    return {name: profile.role for name, profile in plan.profiles.items()}


def _settler(plan: Plan, cells: list[Cell], state: State) -> Settler:
    typical = typical_usage(plan.source, one_shot=plan.config.one_shot)
    guesses = {name: each.tariff.cost_of_cell(typical) for name, each in plan.profiles.items() if each.tariff}
    return Settler(cells, state, _roles(plan), plan.settings.experiment.target_pass_rate, guesses)


def _cells_to_do(plan: Plan, cells: list[Cell], state: State) -> list[Cell]:
    """The cells without a record, or none if --settle needs none of them."""
    todo = [cell for cell in cells if not state[cell.run_id].record]
    if plan.config.settle:
        _refuse_part_of_a_model(plan, cells, state)
        spared = _settler(plan, cells, state).not_needed()
        if len(spared) >= len(todo):
            return []
    return todo


def _policy(plan: Plan, cells: list[Cell], state: State) -> Policy:
    settler = None
    if plan.config.settle:
        settler = _settler(plan, cells, state)
    return Policy(cells, state, _roles(plan), plan.config.concurrency, settler)


def _forecaster(plan: Plan, state: State, budget: Budget) -> Forecaster:
    limits = plan.limits
    capacity = Capacity(plan.config.concurrency, limits.design_concurrency, limits.design_interval, limits.browsers)
    is_the_agent = not plan.runner and not plan.config.one_shot
    designs = bool(plan.template.design) and plan.config.do_design and is_the_agent
    return Forecaster(state, budget.tariffs, plan.source, capacity, designs=designs, one_shot=plan.config.one_shot)


def _forecast_line(plan: Plan, state: State, whole: Forecast) -> str:
    has_records = any(entry.record for entry in state.cells.values())
    if plan.runner and plan.kind.is_real and not has_records:
        return "forecast: none until some of the runner's cells have ended"

    heading = "forecast"
    if not plan.kind.is_real:
        heading += " for the real run"
    if plan.config.settle:
        heading += ", if the cheapest model passes every time"
    return f"{heading}: {whole.text(plan.currency)}"


def _tell_forecast(
    plan: Plan, cells: list[Cell], todo: list[Cell], state: State, policy: Policy, budget: Budget, listener: Listener
) -> tuple[Forecast, Forecast]:
    """Say what the run should cost. Returns the forecasts of all of it, and of what the budget pays for."""
    if not plan.kind.is_real:  # a dry run forecasts the real run, for which nothing has been done or spent
        state = State()
        todo = cells
        policy = _policy(plan, cells, State())

    if policy.settler:
        order = policy.settler.likely_cells()
    else:
        order = policy.expected_order()

    forecaster = _forecaster(plan, state, budget)
    whole = forecaster.of(order)
    if budget.cap is None:
        affordable = whole
    elif plan.kind.is_real:
        affordable = forecaster.of(order, budget.cap - budget.spent)
    else:
        affordable = forecaster.of(order, budget.cap)

    if order:
        listener.say(_forecast_line(plan, state, whole))
    if budget.cap is not None:
        text = plan.currency.text
        listener.say(f"budget: {text(budget.cap)}, of which at most {text(budget.spent)} is spent")
    elif policy.settler and order:
        most = forecaster.of(todo)
        ceiling = f"{count(most.cells, 'cell')} ({count(plan.config.n, 'repeat')})"
        listener.say(f"forecast at the most, with {ceiling}: {most.text(plan.currency)}")
    return whole, affordable


def _check_endpoints(plan: Plan, listings: dict[str, "Listing"]) -> list[Finding]:
    from pytest_spike.preflight import endpoints

    return list(endpoints.check([plan.profiles[name] for name in listings], listings))


async def _check_real_run(prepared: Prepared, asked: list[str], pool: Pool, browsers: int | None) -> None:
    """Add the findings on the prices and the machine. A run that is refused already starts no browser."""
    refuse_optimized_python()
    from pytest_spike.preflight import checks

    plan = prepared.plan
    if browsers is None:
        browsers = plan.limits.browsers
    prepared.findings += money.prices(plan, asked, prepared.budget.cap)

    judge = None
    if not prepared.said("refuse"):
        judge = Judge(pool, plan.template, plan.limits)
    prepared.findings += await checks.run(plan, len(prepared.todo), asked, judge, browsers)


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
        demo_url = stack.enter_context(Endpoint(Script(plan.template, is_one_shot=plan.config.one_shot), latency)).url
    plan, listings = await prices.connect(plan, asked, client, earlier_ids, demo_url)
    return plan, client, listings


@contextlib.asynccontextmanager
async def prepare(
    plan: Plan, cells: list[Cell], state: State, pool: Pool, listener: Listener, local_browsers: int | None = None
) -> AsyncIterator[Prepared]:
    """Check and forecast a run. The connections that this opens last as long as the context."""
    plan = resume.continued(plan, state)
    todo = _cells_to_do(plan, cells, state)
    listener.say(_what_it_adds(plan, cells, todo, state))
    has_work = bool(todo) or (plan.config.publish and plan.kind.sends_requests)
    asked = _models_asked(plan, todo)

    async with contextlib.AsyncExitStack() as stack:
        client = None
        listings: dict[str, Listing] = {}
        if has_work and plan.kind.sends_requests:
            earlier_ids = {facts.id for run in state.runs for facts in run.models.values()}
            plan, client, listings = await connect(plan, asked, stack, earlier_ids)

        budget = _budget(plan, state, has_work=has_work)
        policy = _policy(plan, cells, state)
        whole, affordable = _tell_forecast(plan, cells, todo, state, policy, budget, listener)

        prepared = Prepared(plan, todo, budget, policy, affordable, client)
        prepared.findings += money.over_the_limits(plan, budget.cap, whole, affordable)
        if listings:
            prepared.findings += _check_endpoints(plan, listings)
        if has_work and plan.kind.is_real:
            await _check_real_run(prepared, asked, pool, local_browsers)
        yield prepared
