"""Which cell starts next, what its end means, and when a breaker trips."""

import asyncio
import contextlib
import os
from collections import Counter, defaultdict, deque
from collections.abc import Awaitable, Callable

from pytest_spike.browser.discovery import NoBrowser
from pytest_spike.core.cells import Cell
from pytest_spike.core.errors import InfraFault, Paused
from pytest_spike.core.records import Outcome, RunRecord
from pytest_spike.core.text import one_line, yuan
from pytest_spike.engine import evidence, rules
from pytest_spike.engine.journal import Journal, Workshop
from pytest_spike.engine.listener import Listener
from pytest_spike.engine.runner import keep_traceback
from pytest_spike.engine.stops import Stops
from pytest_spike.ledger.paths import shown
from pytest_spike.ledger.records_file import RecordsFile
from pytest_spike.ledger.rows import RecordRow, ShelvedRow

Generate = Callable[[Journal], Awaitable[RecordRow]]


class Scheduler:
    def __init__(
        self, shop: Workshop, records: RecordsFile, stops: Stops, listener: Listener, max_failures: int
    ) -> None:
        self.outcomes: dict[str, Outcome] = {}
        self.new_records: list[RunRecord] = []
        self._shop, self._plan, self._state = shop, shop.plan, shop.ledger.state
        self._records, self._stops, self._listener = records, stops, listener
        self._max_failures = max_failures
        self._beside = shown(self._plan.paths.records).removesuffix(self._plan.paths.records.name)
        self._breakers = self._plan.source != "synthetic"
        self._todo: dict[str, list[Cell]] = defaultdict(list)
        self._waiting: dict[str, deque[Cell]] = {}
        self._tally: Counter[str] = Counter()  # of the cells that this run ended
        self._failures = 0
        self._accepted = {
            entry.record.model for entry in self._state.cells.values() if entry.record and entry.record.pass_gate
        }
        self._provers: set[str] = set()

    def replay(self, cells: list[Cell]) -> None:
        for cell in cells:
            if record := self._state[cell.run_id].record:
                self._tell(self._outcome_of(record))
            else:
                self._todo[cell.model].append(cell)

    async def run(self, cells: list[Cell], generate: Generate, hold_back: Callable[[], bool]) -> None:
        """Every cell gets an outcome, however this ends. While `hold_back()`, running cells have the money first."""
        self.replay(cells)
        self._waiting = {model: deque(todo) for model, todo in self._todo.items()}
        self._provers = {cell.model for cell in cells if self._plan.profiles[cell.model].role == "prove"}
        running: set[asyncio.Task[None]] = set()
        try:
            while True:
                while len(running) < self._plan.config.concurrency and not (running and hold_back()):
                    if not (next_cell := self._next(idle=not running)):
                        break
                    running.add(asyncio.create_task(self._see_through(next_cell, generate)))
                if not running:
                    break
                done, running = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                for task in done:
                    task.result()
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)
            for cell in cells:
                if cell.run_id not in self.outcomes:
                    self._tell(
                        Outcome(cell.run_id, "skipped", f"not started: {self._why_not(cell.model) or 'interrupted'}")
                    )

    def _why_not(self, model: str) -> str | None:
        reviewer = self._plan.config.reviewer
        return self._stops.reason(model, new_cell=True) or (
            self._stops.reason(reviewer, new_cell=True) if reviewer else None
        )

    def _next(self, *, idle: bool) -> Cell | None:
        models = [model for model, queue in self._waiting.items() if queue and not self._why_not(model)]
        if self._provers and not self._provers & self._accepted and models and models[0] not in self._provers:
            if idle and self._breakers:
                owed = any(not self._state[cell.run_id].record for name in self._provers for cell in self._todo[name])
                cure = "run again to finish its cells" if owed else "add repeats, or leave it out"
                provers = ", ".join(sorted(self._provers))
                self._stops.trip("not_proven", f"path not proven: {provers} has no accepted game; {cure}")
            if not idle or self._breakers:
                return None
        budget = self._state.budget
        if models and self._plan.runner is not None and self._breakers and budget is not None:  # noqa: SIM102
            if (spent := self._state.total.at_most) >= budget:
                reason = f"{yuan(spent)} is spent, and the budget is {yuan(budget)}; raise --budget to go on"
                self._stops.trip("budget", reason, models, only_new_cells=True)
                return None
        return self._waiting[models[0]].popleft() if models else None

    async def _see_through(self, cell: Cell, generate: Generate) -> None:
        journal = Journal(self._shop, cell)
        try:
            self._stops.check(cell.model)
            row = await generate(journal)
            self._shop.ledger.append(row)
        except Paused as pause:
            self._shelve(journal, "skipped", str(pause))
        except asyncio.CancelledError:
            self._shelve(journal, "skipped", self._stops.reason() or "interrupted")
            raise
        except (InfraFault, OSError) as fault:
            if isinstance(fault, NoBrowser | OSError):
                self._stops.trip("browser" if isinstance(fault, NoBrowser) else "disk", one_line(str(fault)))
            self._shelve(journal, "infra_fail", one_line(str(fault)))
        except Exception as error:  # a fault of ours is never the model's either
            self._shelve(
                journal, "infra_fail", f"harness fault: {keep_traceback(self._plan.paths.cell(cell.run_id), error)}"
            )
        else:
            self._keep(row.record)
        if self._breakers:
            self._check_breakers(cell.model)

    def _keep(self, record: RunRecord) -> None:
        try:
            self._records.append(record)
        except OSError as error:
            self._stops.trip("disk", f"cannot write {shown(self._records.path)}: {error.strerror}")
        self.new_records.append(record)
        if record.pass_gate and record.model not in self._accepted:
            player = self._plan.paths.cell(record.run_id) / evidence.PLAYER
            if (not self._accepted or record.model in self._provers) and player.exists():
                self._listener.say(f"{record.model} has an accepted game. To play it, open {shown(player)}")
            self._accepted.add(record.model)
        outcome = self._outcome_of(record)
        self._tally[outcome.status] += 1
        self._tell(outcome)

    def _shelve(self, journal: Journal, status: str, reason: str) -> None:
        run_id, failed = journal.cell.run_id, status == "infra_fail"
        with contextlib.suppress(InfraFault):
            if failed:
                journal.stage(journal.at, "infra_fail", reason=reason)
            self._shop.ledger.append(
                ShelvedRow(run_id=run_id, status="infra_fail" if failed else "paused", reason=reason)
            )
        self._tally["infra_fail"] += failed
        where = self._beside + self._plan.paths.evidence(run_id).replace("/", os.sep)
        self._tell(
            Outcome(run_id, "infra_fail", reason, None, where)
            if failed
            else Outcome(run_id, "skipped", f"paused: {reason}")
        )

    def _outcome_of(self, record: RunRecord) -> Outcome:
        where = self._beside + record.evidence.replace("/", os.sep) if record.evidence else ""
        return Outcome(record.run_id, "accept" if record.pass_gate else "kill", record.reason, record, where)

    def _tell(self, outcome: Outcome) -> None:
        self.outcomes[outcome.run_id] = outcome
        self._listener.ended(outcome)
        self._failures += self._breakers and outcome.status in ("kill", "infra_fail")
        if 0 < self._max_failures <= self._failures:
            self._stops.trip("maxfail", f"pytest stops after {self._max_failures} failed")

    def _check_breakers(self, model: str) -> None:
        limits, failed, ended = self._plan.limits, self._tally["infra_fail"], self._tally.total()
        if rules.too_much_infra(failed, ended, limits.infra_ratio):
            reason = (
                f"{failed} of {ended} cells hit an outage or a harness fault, "
                f"over limits.infra_ratio ({limits.infra_ratio:.0%})"
            )
            self._stops.trip("infra_ratio", reason)
        if model not in self._accepted and any(
            cell.run_id not in self.outcomes for cell in reversed(self._todo[model])
        ):
            outcomes = (self.outcomes.get(cell.run_id) for cell in self._todo[model])
            if gate := rules.kill_streak(outcomes, limits.kill_streak):
                reason = f"{limits.kill_streak} cells in a row failed {gate}, with no accept (limits.kill_streak)"
                self._stops.trip("kill_streak", reason, [model])
