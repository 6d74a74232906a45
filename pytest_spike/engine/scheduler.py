"""Runs the cells that the policy starts, and turns each one's end into an outcome."""

import asyncio
import contextlib
import os
from collections import Counter
from collections.abc import Callable

from pytest_spike.browser.discovery import NoBrowser
from pytest_spike.core.cells import Cell
from pytest_spike.core.errors import DiskFault, FailedAttempt, GateBug, InfraFault, Outage, Paused
from pytest_spike.core.records import Outcome, RunRecord
from pytest_spike.core.text import one_line, redact
from pytest_spike.engine import breakers
from pytest_spike.engine.policy import Policy, Start, Stop
from pytest_spike.generators.folder import StoredGenerator
from pytest_spike.listener import Listener
from pytest_spike.pipeline import evidence
from pytest_spike.pipeline.cell import run_cell
from pytest_spike.pipeline.context import RunContext
from pytest_spike.pipeline.generator import Generator
from pytest_spike.pipeline.recorder import CellRecorder
from pytest_spike.store.paths import shown
from pytest_spike.store.records_file import RecordsFile
from pytest_spike.store.rows import ShelvedRow

NewGenerator = Callable[[RunContext, CellRecorder], Generator]


class Scheduler:
    """The cells of one run. `max_failures` is pytest's --maxfail, or 0."""

    def __init__(
        self,
        context: RunContext,
        policy: Policy,
        records: RecordsFile,
        listener: Listener,
        max_failures: int,
    ) -> None:
        self.outcomes: dict[str, Outcome] = {}
        self.new_records: list[RunRecord] = []
        self._context = context
        self._plan = context.plan
        self._state = context.ledger.state
        self._policy = policy
        self._records = records
        self._stops = context.stops
        self._listener = listener
        self._max_failures = max_failures
        self._beside = shown(self._plan.paths.records).removesuffix(self._plan.paths.records.name)
        self._has_breakers = self._plan.kind.is_real
        self._tally: Counter[str] = Counter()  # of the cells that this run ended
        self._failures = 0
        earlier = [entry.record for entry in self._state.cells.values() if entry.record]
        self._accepted = {record.model for record in earlier if record.pass_gate}

    def replay(self, cells: list[Cell]) -> None:
        """Tell the outcomes of the cells that earlier runs ended."""
        for cell in cells:
            record = self._state[cell.run_id].record
            if record:
                self._tell(self._outcome_of(record))

    async def run(
        self, cells: list[Cell], new_generator: NewGenerator, widest: Callable[[str], int] | None = None
    ) -> None:
        """Give every cell an outcome, however this ends. `widest` is how many of a model's may run at once."""
        widest = widest or (lambda model: self._plan.config.concurrency)
        running: set[asyncio.Task[None]] = set()
        unexplained = "interrupted"
        try:
            while True:
                step = self._policy.next(self._context.budget, lambda model: bool(self._why_not(model)), widest)
                if isinstance(step, Start):
                    self._context.budget.begin(step.cell)
                    running.add(asyncio.create_task(self._see_through(step.cell, new_generator)))
                elif isinstance(step, Stop):
                    self._obey(step)
                elif running:
                    await self._stops.wait()
                    for task in [task for task in running if task.done()]:
                        running.remove(task)
                        task.result()
                else:
                    unexplained = "a cell before it has not ended; run the same command to go on"
                    return
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)
            self.spare()
            for cell in cells:
                if cell.run_id not in self.outcomes:
                    reason = self._why_not(cell.model) or unexplained
                    self._tell(Outcome(cell.run_id, "skipped", f"not started: {reason}"))

    def spare(self) -> None:
        """Tell which cells the decision does not need."""
        settler = self._policy.settler
        if not settler:
            return
        for cell, standing in settler.not_needed().items():
            if cell.run_id not in self.outcomes:
                reason = f"not needed: {cell.model} is {standing.in_words}"
                self._tell(Outcome(cell.run_id, "skipped", reason, is_needed=False))

    def _obey(self, stop: Stop) -> None:
        if stop.kind == "not_proven" and not self._has_breakers:
            self._policy.waive_proof()
        else:
            self._stops.stop(stop.kind, stop.reason, stop.models, only_new_cells=bool(stop.models))

    def _why_not(self, model: str) -> str | None:
        """Why no new cell of this model may start, if none may."""
        reviewer = self._plan.config.reviewer
        reason = self._stops.reason(model, new_cell=True)
        if reviewer and not reason:
            return self._stops.reason(reviewer, new_cell=True)
        return reason

    async def _see_through(self, cell: Cell, new_generator: NewGenerator) -> None:
        """Run one cell, and turn however it ends into an outcome."""
        recorder = CellRecorder(self._context.ledger, self._context.judge, cell)
        try:
            self._stops.check(cell.model)
            record = await run_cell(self._generator(recorder, new_generator), recorder)
        except (Paused, DiskFault) as pause:
            self._pause(cell, str(pause))
        except asyncio.CancelledError:
            self._pause(cell, self._stops.reason() or "interrupted")
            raise
        except OSError as error:
            self._pause(cell, self._stop_for_disk(error))
        except InfraFault as fault:
            if isinstance(fault, NoBrowser):
                self._stops.stop("browser", one_line(str(fault)))
            self._shelve(recorder, fault)
            if isinstance(fault, GateBug):
                self._count_gate_bug(fault)
        except Exception as error:  # a fault of ours is never the model's either
            told = evidence.keep_traceback(recorder.folder, error, self._plan.privacy)
            self._shelve(recorder, InfraFault(f"harness fault: {told}"))
        else:
            self._keep(record)
        finally:
            self._context.budget.end(cell)
            self._policy.ended(cell)
            self._stops.notify()
        if self._has_breakers:
            self._check_breakers(cell.model)

    def _generator(self, recorder: CellRecorder, new_generator: NewGenerator) -> Generator:
        entry = recorder.entry
        if entry.built and entry.stored_game:  # it lacks only a verdict
            return StoredGenerator(self._plan.paths, entry.built)
        return new_generator(self._context, recorder)

    def _count_gate_bug(self, bug: GateBug) -> None:
        self._tally["gate bug"] += 1
        judged = sum(entry.record is not None for entry in self._state.cells.values())
        if breakers.gate_is_broken(self._tally["gate bug"], judged, self._plan.limits.infra_ratio):
            self._stops.stop("infra_ratio", one_line(f"{bug}; fix the gate before more is bought"))

    def _stop_for_disk(self, error: OSError) -> str:
        fix = "free some disk or make the folder writable, then run the same command"
        reason = one_line(f"cannot write {error.filename or shown(self._plan.paths.folder)}: {error.strerror}; {fix}")
        self._stops.stop("disk", reason)
        return reason

    def _keep(self, record: RunRecord) -> None:
        try:
            self._records.append(record)
        except OSError as error:
            self._stop_for_disk(error)
        self.new_records.append(record)

        if record.pass_gate and record.model not in self._accepted:
            page = self._plan.paths.cell(record.run_id) / evidence.PLAY_PAGE
            is_news = not self._accepted or self._plan.profiles[record.model].role == "prove"
            if is_news and page.exists():
                self._listener.say(f"{record.model} has a game that passed. To play it, open {shown(page)}")
            self._accepted.add(record.model)

        outcome = self._outcome_of(record)
        self._tally[outcome.status] += 1
        self._tell(outcome)

    def _pause(self, cell: Cell, reason: str) -> None:
        with contextlib.suppress(InfraFault):
            self._context.ledger.append(ShelvedRow(run_id=cell.run_id, status="paused", reason=reason))
        self._tell(Outcome(cell.run_id, "skipped", f"paused: {reason}"))

    def _shelve(self, recorder: CellRecorder, fault: InfraFault) -> None:
        cell = recorder.cell
        reason = one_line(redact(str(fault), self._plan.privacy.keys))
        with contextlib.suppress(InfraFault):
            is_outage = isinstance(fault, Outage | NoBrowser)
            recorder.shelve(reason, is_outage=is_outage, discards_attempt=isinstance(fault, FailedAttempt))
        self._tally[f"infra_fail of {cell.model}"] += 1
        folder = self._shown(self._plan.paths.evidence(cell.run_id))
        self._tell(Outcome(cell.run_id, "infra_fail", reason, None, folder))

    def _shown(self, evidence_folder: str | None) -> str:
        if not evidence_folder:
            return ""
        return self._beside + evidence_folder.replace("/", os.sep)

    def _outcome_of(self, record: RunRecord) -> Outcome:
        folder = self._shown(record.evidence)
        if record.pass_gate:
            return Outcome(record.run_id, "accept", record.reason, record, folder)
        return Outcome(record.run_id, "kill", record.reason, record, folder)

    def _tell(self, outcome: Outcome) -> None:
        self.outcomes[outcome.run_id] = outcome
        self._listener.ended(outcome)
        if self._has_breakers and outcome.status in ("kill", "infra_fail"):
            self._failures += 1
            if self._failures == self._max_failures:
                self._stops.stop("maxfail", f"pytest stops after {self._max_failures} failed")

    def _check_breakers(self, model: str) -> None:
        self._check_error_ratio()
        self._check_kill_streak(model)

    def _check_error_ratio(self) -> None:
        limits = self._plan.limits
        # The outages of a model that has been stopped for them must not stop the others too.
        going = (name for name in self._plan.config.models if not self._stops.is_stopped_alone(name))
        failed = sum(self._tally[f"infra_fail of {name}"] for name in going)
        ended = failed + self._tally["accept"] + self._tally["kill"]
        if breakers.too_much_infra(failed, ended, limits.infra_ratio):
            share = f"over limits.infra_ratio ({limits.infra_ratio:.0%})"
            self._stops.stop("infra_ratio", f"{failed} of {ended} cells hit an outage or a harness fault, {share}")

    def _check_kill_streak(self, model: str) -> None:
        todo = self._policy.todo[model]
        if self._policy.settler or model in self._accepted:
            return
        if all(cell.run_id in self.outcomes for cell in reversed(todo)):
            return

        length = self._plan.limits.kill_streak
        outcomes = (self.outcomes.get(cell.run_id) for cell in todo)
        gate = breakers.kill_streak(outcomes, length, len({cell.variant for cell in todo}))
        if gate:
            reason = f"{length} cells in a row failed {gate}, and none has passed (limits.kill_streak)"
            self._stops.stop("kill_streak", reason, [model])
