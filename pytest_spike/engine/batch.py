"""One run of a batch, from its checks to its reports."""

import asyncio
import contextlib
import os
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_spike.analysis.cells import StoredBatch
from pytest_spike.analysis.summary import Summary, summarize
from pytest_spike.asking.stops import StopSignals
from pytest_spike.core.cells import Cell
from pytest_spike.core.errors import InfraFault, Refusal
from pytest_spike.core.records import Outcome, RunRecord
from pytest_spike.core.text import count
from pytest_spike.engine.preparation import Prepared, prepare
from pytest_spike.engine.run_row import run_row
from pytest_spike.engine.scheduler import Scheduler
from pytest_spike.experiment import kinds
from pytest_spike.experiment.plan import Plan
from pytest_spike.generators.command import CommandGenerator
from pytest_spike.generators.function import FunctionGenerator, RunOne
from pytest_spike.generators.synthetic import SyntheticGenerator
from pytest_spike.judging.judge import Judge
from pytest_spike.judging.pool import Pool
from pytest_spike.listener import Listener
from pytest_spike.pipeline.context import RunContext
from pytest_spike.report import files
from pytest_spike.store.paths import shown
from pytest_spike.store.records_file import RecordsFile
from pytest_spike.store.rows import MarkRow, StopKind, StopRow
from pytest_spike.store.state import State
from pytest_spike.store.store import Ledger

if TYPE_CHECKING:
    from pytest_spike.llm.client import Client

_TICK_SECONDS = 0.5
_CELLS_PER_SECOND_OF_TICK = 500  # a tick goes through every cell, so a large batch ticks less often
_RUNNER_GRACE_SECONDS = 900  # past the deadline, for a call that may never return


@dataclass(frozen=True)
class Caller:
    """What whoever starts a run says about it. None of it shapes an outcome."""

    command: str = ""
    pid: int = field(default_factory=os.getpid)
    max_failures: int = 0
    local_browsers: int | None = None  # None: limits.browsers


@dataclass
class Result:
    """How a run ended. It is filled in as the run goes, so it is there after an error too."""

    outcomes: dict[str, Outcome] = field(default_factory=dict)
    new_records: list[RunRecord] = field(default_factory=list)
    stops: list[StopRow] = field(default_factory=list)
    publishing_held: str | None = None  # frozen, or cut short by a fault
    summary: Summary | None = None
    report: Path | None = None


class BatchRun:
    """Wires one run together. `cells` are the part of the plan that it is for."""

    def __init__(
        self,
        plan: Plan,
        cells: list[Cell],
        pool: Pool,
        listener: Listener,
        run_one: RunOne | None = None,
        caller: Caller | None = None,
    ) -> None:
        self.result = Result()
        self._plan = plan
        self._cells = cells
        self._pool = pool
        self._listener = listener
        self._run_one = run_one
        self._caller = caller or Caller()
        self._stops: StopSignals | None = None
        self._early_stop: tuple[StopKind, str] | None = None

    def stop(self, kind: StopKind, reason: str) -> None:
        """Start no new request, and let those in flight land."""
        if self._stops:
            self._stops.stop(kind, reason)
        self._early_stop = self._early_stop or (kind, reason)

    async def run(self) -> Result:
        """Lock the batch, check that the run can start, run its cells and write the reports."""
        paths = self._plan.paths
        durable = self._plan.kind.is_real
        async with contextlib.AsyncExitStack() as stack:
            stack.push_async_callback(self._pool.aclose)
            ledger = stack.enter_context(Ledger.open(paths, durable=durable, pid=self._caller.pid))
            ledger.privacy = self._plan.privacy
            state = ledger.state
            records = RecordsFile.read(paths.records)
            stack.callback(self._write_reports, state)

            if records.damage and not state.runs:
                raise records.refusal()
            in_ledger = {run_id: entry.record for run_id, entry in state.cells.items() if entry.record}
            state.adopt(records.records.values())

            prepared = await stack.enter_async_context(
                prepare(self._plan, self._cells, state, self._pool, self._listener, self._caller.local_browsers)
            )
            if prepared.said("refuse"):
                raise Refusal("\n".join(prepared.said("refuse")))

            try:
                self._begin(prepared, ledger, records, in_ledger)
            except (InfraFault, OSError) as error:
                raise Refusal(f"Cannot start: {error}. Free some disk, or use another --out.") from None

            try:
                await self._work(prepared, ledger, records)
            finally:
                self._stops = None  # an order to stop may still arrive, when the ledger is closed
                self.result.stops = list(state.stops)
                with contextlib.suppress(InfraFault):
                    ledger.append(MarkRow(type="end"))
        return self.result

    def _write_reports(self, state: State) -> None:
        """Write the reports. That they cannot be written must never hide how the run ended."""
        if not state.runs:
            return
        try:
            self.result.summary = summarize([StoredBatch(self._plan.paths, state)], self._plan.settings)
            self.result.report = files.write(self.result.summary, self._plan.paths.folder)
        except (OSError, Refusal) as error:
            self._listener.warn(f"the reports were not written ({error}); `spike report` rebuilds them")

    def _begin(self, prepared: Prepared, ledger: Ledger, records: RecordsFile, in_ledger: dict[str, RunRecord]) -> None:
        """Repair the records file, give the warnings, and write the row that opens the run."""
        state = ledger.state
        plan = prepared.plan
        warnings = [*prepared.said("warn"), *state.problems]
        warnings += records.reconcile(in_ledger, has_ledger=bool(state.runs))
        foreign = sum(record.format is None for record in records.records.values())
        if foreign:
            warnings.append(
                f"{count(foreign, 'record')} in {shown(records.path)} came from another tool; "
                "they count as done, but their settings cannot be checked"
            )
        if plan.config.publish and not plan.kind.sends_requests:
            warnings.append("a dry run has no games, so nothing is reviewed or published")

        for warning in warnings:
            self._listener.warn(warning)
        if state.stops and prepared.todo:
            self._listener.say(f"continuing past the last run's stop: {state.stops[0].reason}")

        new_cells = [cell for cell in self._cells if not state[cell.run_id].cell]
        ledger.append(run_row(prepared, self._caller.command, new_cells))
        if prepared.client:
            ledger.reserve_space()
        self._listener.started()

    async def _work(self, prepared: Prepared, ledger: Ledger, records: RecordsFile) -> None:
        plan = prepared.plan
        stops = self._stops = StopSignals(ledger, self._pool, self._listener)
        judge = Judge(self._pool, plan.template, plan.limits, plan.facts.locale)
        context = RunContext(plan, ledger, judge, prepared.budget, stops)
        ledger.on_full = partial(stops.stop, "disk")
        if self._early_stop:
            stops.stop(*self._early_stop)

        scheduler = Scheduler(context, prepared.policy, records, self._listener, self._caller.max_failures)
        self.result.outcomes = scheduler.outcomes
        self.result.new_records = scheduler.new_records
        scheduler.replay(self._cells)

        work = asyncio.create_task(self._generate(context, prepared.client, scheduler))
        try:
            await self._keep_time(work, ledger.state, stops)
        finally:
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)

    async def _keep_time(self, work: asyncio.Task[None], state: State, stops: StopSignals) -> None:
        """Wait for the work, telling its progress and stopping it at the deadline."""
        loop = asyncio.get_running_loop()
        limits = self._plan.limits
        deadline = loop.time() + limits.batch_minutes * 60
        pause = max(_TICK_SECONDS, len(state.cells) / _CELLS_PER_SECOND_OF_TICK)

        while True:
            await asyncio.wait([work], timeout=min(pause, max(0.05, deadline - loop.time())))
            if work.done():
                return work.result()
            self._listener.tick(state)
            overdue = loop.time() - deadline
            if overdue >= 0:
                reason = f"limits.batch_minutes ({limits.batch_minutes:g}) is up; run the same command to go on"
                stops.stop("deadline", reason)
            if self._run_one and overdue >= (limits.request_seconds or _RUNNER_GRACE_SECONDS):
                return None

    async def _generate(self, context: RunContext, client: "Client | None", scheduler: Scheduler) -> None:
        """Choose the generator, and run the cells with it."""
        kind = context.plan.kind
        if kind is kinds.DRY_RUN:
            await scheduler.run(self._cells, SyntheticGenerator)
        elif kind is kinds.COMMAND:
            await scheduler.run(self._cells, CommandGenerator)
        elif self._run_one:
            await scheduler.run(self._cells, partial(FunctionGenerator, self._run_one))
        elif client:
            await self._build_and_publish(context, client, scheduler)
        else:
            scheduler.spare()

    async def _build_and_publish(self, context: RunContext, client: "Client", scheduler: Scheduler) -> None:
        # Only now, so that a dry run and a finished batch do not wait for httpx and jinja2 to be imported.
        from pytest_spike.asking.service import ModelService
        from pytest_spike.generators.agent.generator import AgentGenerator
        from pytest_spike.generators.one_shot import OneShotGenerator
        from pytest_spike.publish.publisher import Publisher

        plan = context.plan
        stops = context.stops
        service = ModelService(client, plan, context.ledger, context.budget, stops, self._listener)

        def widest(model: str) -> int:
            """How many of a model's cells may run at once.

            Few designs are bought until the endpoint is seen to take the model's requests with tools.
            """
            if service.throttle.has_built(model):
                return plan.config.concurrency
            return plan.limits.design_concurrency

        generator = OneShotGenerator if plan.config.one_shot else AgentGenerator
        await scheduler.run(self._cells, partial(generator, service), widest)
        if plan.config.publish:
            held = stops.reason() or await Publisher(context, service, self._listener).run()
            if held:
                self._listener.warn(f"publishing is not finished: {held}")
            freeze = context.ledger.state.freeze
            self.result.publishing_held = freeze.reason if freeze else held
