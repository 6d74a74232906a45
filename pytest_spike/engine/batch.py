"""One run of a batch, from its checks to its last row."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from pytest_spike.browser.pool import Pool
from pytest_spike.core.cells import Cell
from pytest_spike.core.errors import InfraFault, Refusal
from pytest_spike.core.records import Outcome, RunRecord
from pytest_spike.core.text import count, yuan
from pytest_spike.demo import dry
from pytest_spike.engine import opening, runner
from pytest_spike.engine.forecast import forecast
from pytest_spike.engine.identity import Identity
from pytest_spike.engine.journal import Workshop
from pytest_spike.engine.listener import Listener
from pytest_spike.engine.plan import Plan
from pytest_spike.engine.scheduler import Scheduler
from pytest_spike.engine.stops import Stops
from pytest_spike.ledger.paths import shown
from pytest_spike.ledger.records_file import RecordsFile
from pytest_spike.ledger.rows import MarkRow, StopKind, StopRow
from pytest_spike.ledger.state import State
from pytest_spike.ledger.store import Ledger, adopt
from pytest_spike.llm.profiles import Profile

if TYPE_CHECKING:
    from pytest_spike.engine.machine import Finding
    from pytest_spike.llm.client import Client


@dataclass
class Result:
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    new_records: list[RunRecord] = field(default_factory=list)
    stops: list[StopRow] = field(default_factory=list)
    publishing_held: str | None = None  # frozen, or cut short by a fault


class Batch:
    """`cells` are the part of the plan that this run is for."""

    def __init__(
        self, plan: Plan, cells: list[Cell], pool: Pool, listener: Listener, run_one: runner.RunOne | None = None
    ) -> None:
        self.plan, self.cells, self.result = plan, cells, Result()
        self.local_browsers = plan.limits.browsers
        self.max_failures = 0
        self.command = ""
        self._pool, self._listener = pool, listener
        self._run_one = dry.run_one if plan.source == "synthetic" else run_one
        self._identity = Identity(plan)
        self._publishing = plan.config.publish and plan.uses_agent
        self._client: Client | None = None
        self._profiles: dict[str, Profile] = {}
        self._stops: Stops | None = None
        self._early_stop: tuple[StopKind, str] | None = None

    def stop(self, kind: StopKind, reason: str) -> None:
        """Start no new request, and let those in flight land."""
        if self._stops:
            self._stops.trip(kind, reason)
        self._early_stop = self._early_stop or (kind, reason)

    def _budget(self, state: State) -> float | None:
        return state.budget if self.plan.config.budget is None else self.plan.config.budget

    @contextlib.asynccontextmanager
    async def preflight(self, state: State) -> AsyncIterator[list["Finding"]]:
        """Say what this run adds, and check that it can. Holds the connections that it opened."""
        plan, say = self.plan, self._listener.say
        self._identity.check(state)
        todo = [cell for cell in self.cells if not state[cell.run_id].record]
        begun = sum(state[cell.run_id].progress is not None for cell in todo)
        adds = f"this run adds {len(todo):,}" + f" ({begun} already begun)" * bool(begun) if todo else "nothing to add"
        kind = "" if plan.source == "real" else f" ({plan.source})"
        say(
            f"batch {plan.paths.batch_id}{kind}: {count(len(self.cells), 'cell')}, "
            f"{len(self.cells) - len(todo):,} already measured, {adds}"
        )
        expected = forecast(plan, self.cells if plan.source == "synthetic" else todo, state)
        if todo or plan.source == "synthetic":
            say(f"forecast{' for the real run' * (plan.source == 'synthetic')}: {expected}")
        if (budget := self._budget(state)) is not None:
            say(f"budget: {yuan(budget)}, of which at most {yuan(state.total.at_most)} is spent")
        if plan.source == "synthetic" or not (todo or self._publishing):
            yield []
            return

        # Only now, so that a dry run and a finished batch do not wait for httpx and psutil to be imported.
        from pytest_spike.demo import endpoint, script
        from pytest_spike.engine import preflight
        from pytest_spike.llm.client import Client

        async with contextlib.AsyncExitStack() as stack:
            self._client = client = await stack.enter_async_context(contextlib.aclosing(Client(plan.limits)))
            self._profiles = {name: plan.profiles[name] for name in preflight.models_needed(plan, todo)}
            if plan.uses_agent:
                latency = float(os.environ.get("SPIKE_DEMO_LATENCY") or 0)
                demo = (
                    stack.enter_context(endpoint.Endpoint(script.answer, latency))
                    if plan.source == "scripted"
                    else None
                )
                self._profiles = await preflight.connect(plan, todo, client, demo.url if demo else None)
            yield await preflight.run(
                plan,
                todo,
                self._profiles,
                client=client,
                pool=self._pool,
                local_browsers=self.local_browsers,
                budget=budget,
                spent=state.total.at_most,
                expected=expected,
            )

    async def run(self, finally_: Callable[[State], None]) -> Result:
        """`finally_` gets the state while the batch is still locked, however the run ends."""
        async with contextlib.AsyncExitStack() as stack:
            stack.push_async_callback(self._pool.close)
            ledger = stack.enter_context(Ledger.open(self.plan.paths, durable=self.plan.source != "synthetic"))
            state, records = ledger.state, RecordsFile.read(self.plan.paths.records)
            stack.callback(lambda: finally_(state) if state.runs else None)
            if records.damage and not state.runs:
                raise records.refusal()
            known = {run_id: entry.record for run_id, entry in state.cells.items() if entry.record}
            adopt(state, records)
            findings = await stack.enter_async_context(self.preflight(state))
            if refusals := [finding.text for finding in findings if finding.level == "refuse"]:
                raise Refusal("\n".join(refusals))
            try:
                self._begin(ledger, records, known, [finding.text for finding in findings if finding.level == "warn"])
            except (InfraFault, OSError) as error:
                raise Refusal(f"Cannot start: {error}. Free some disk, or use another --out.") from None
            try:
                await self._work(ledger, records)
            finally:
                self.result.stops = list(state.stops)
                with contextlib.suppress(InfraFault):
                    ledger.append(MarkRow(type="end"))
        return self.result

    def _begin(self, ledger: Ledger, records: RecordsFile, known: dict[str, RunRecord], warnings: list[str]) -> None:
        state, plan = ledger.state, self.plan
        warnings += [*state.problems, *records.reconcile(known, has_ledger=bool(state.runs))]
        if foreign := sum(record.format is None for record in records.records.values()):
            warnings.append(
                f"{count(foreign, 'record')} in {shown(records.path)} came from another tool; "
                "they count as done, but their settings cannot be checked"
            )
        if plan.config.publish and not self._publishing:
            warnings.append("a dry run has no games, so nothing is reviewed or published")
        for warning in warnings:
            self._listener.warn(warning)
        todo = [cell for cell in self.cells if not state[cell.run_id].record]
        if state.stops and todo:
            self._listener.say(f"continuing past the last run's stop: {state.stops[0].reason}")
        row = opening.run_row(
            plan,
            self._profiles,
            self.command,
            identity=self._identity.facts(),
            new_cells=[cell for cell in self.cells if not state[cell.run_id].cell],
            todo=len(todo),
            expected_seconds=forecast(plan, todo, state).seconds,
            budget=self._budget(state),
        )
        ledger.append(row)
        if self._client:
            ledger.reserve_space()
        self._listener.started()

    async def _work(self, ledger: Ledger, records: RecordsFile) -> None:
        shop = Workshop(self.plan, self._identity, ledger, self._pool)
        self._stops = stops = Stops(ledger, self._pool, self._listener)
        ledger.on_full = lambda reason: stops.trip("disk", reason)
        if self._early_stop:
            stops.trip(*self._early_stop)
        scheduler = Scheduler(shop, records, stops, self._listener, self.max_failures)
        self.result.outcomes, self.result.new_records = scheduler.outcomes, scheduler.new_records
        work = asyncio.create_task(self._cells_then_feed(shop, scheduler, stops))
        loop, limits = asyncio.get_running_loop(), self.plan.limits
        deadline = loop.time() + limits.batch_minutes * 60
        try:
            while not (await asyncio.wait([work], timeout=min(0.5, max(0.05, deadline - loop.time()))))[0]:
                self._listener.tick(ledger.state)
                if loop.time() >= deadline:
                    stops.trip(
                        "deadline",
                        f"limits.batch_minutes ({limits.batch_minutes:g}) is up; run the same command to go on",
                    )
                if self._run_one and loop.time() >= deadline + limits.request_seconds:  # a runner that never returns
                    return
            work.result()
        finally:
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)

    async def _cells_then_feed(self, shop: Workshop, scheduler: Scheduler, stops: Stops) -> None:
        if self._run_one:
            with runner.printing_to_cells():
                return await scheduler.run(self.cells, partial(runner.run, self._run_one), lambda: False)
        if not self._client:
            return scheduler.replay(self.cells)

        from pytest_spike.engine.journey import Journey
        from pytest_spike.engine.publish import Publisher
        from pytest_spike.engine.service import ModelService

        profiles = self.plan.profiles | self._profiles  # a finished model's price still counts in the budget
        service = ModelService(self._client, profiles, self.plan.limits, shop.ledger, stops)
        await scheduler.run(
            self.cells, lambda journal: Journey(service, journal).run(), lambda: service.short_of_money > 0
        )
        if self._publishing:
            held = stops.reason() or await Publisher(shop, service, stops, self._listener).run()
            if held:
                self._listener.warn(f"publishing is not finished: {held}")
            freeze = shop.ledger.state.freeze
            self.result.publishing_held = freeze.reason if freeze else held
        return None
