"""A new batch from another's stored games. It makes no request, and pytest can continue it."""

import shlex
import sys
from datetime import UTC, datetime

from pytest_spike.analysis.cells import StoredBatch
from pytest_spike.core.cells import Cell
from pytest_spike.core.config import Settings
from pytest_spike.core.contender import brief_changes
from pytest_spike.core.errors import Refusal
from pytest_spike.engine.folders import judge_cells
from pytest_spike.engine.takeover import NewJudge, Takeover
from pytest_spike.experiment.names import known_briefs
from pytest_spike.experiment.resume import kept_facts
from pytest_spike.gates.template import Template
from pytest_spike.generators.folder import StoredGenerator
from pytest_spike.judging.judge import Judge
from pytest_spike.judging.pool import Pool
from pytest_spike.listener import Listener
from pytest_spike.store import rows
from pytest_spike.store.paths import BatchPaths, shown
from pytest_spike.store.records_file import RecordsFile
from pytest_spike.store.state import State
from pytest_spike.store.store import Ledger, busy, holder


class Rejudging:
    """Judges a batch's games again, into a new batch.

    Each cell keeps its cost, its seed and its locale, so only the gates can change its verdict.
    """

    def __init__(
        self, origin: StoredBatch, paths: BatchPaths, template: Template, settings: Settings, listener: Listener
    ) -> None:
        if paths.folder.resolve() == origin.paths.folder.resolve():
            raise Refusal("--out must name a new batch, since the original is never changed.")
        if not origin.state.runs or origin.state.runs[-1].source == "synthetic":
            raise Refusal(f"{shown(origin.paths.records)} has no stored games: it is a dry run, or has no ledger.")
        if holder(origin.paths):
            raise busy(origin.paths)

        if not template.libraries and any(each.libraries for each in origin.state.contenders.values()):
            raise Refusal(f"The games of {origin.paths.batch_id} were built with --libraries. Give it here too.")
        self._origin = origin
        self._paths = paths
        self._template = template
        self._listener = listener
        self._limits = settings.limits
        self._briefs = known_briefs(template, settings)
        last = origin.state.runs[-1]
        if (last.is_import or last.flags.get("briefs")) and not template.has_briefs_file:
            self._briefs = {}  # a brief of the template's that has the same name is another brief
        self._facts = kept_facts(template, origin.state.runs[-1].template, self._limits.search_frames)

    async def run(self, pool: Pool) -> StoredBatch:
        with Ledger.open(self._paths) as ledger:
            records = RecordsFile.read(self._paths.records)
            self._take_over(ledger, records)
            state = ledger.state
            is_import = state.runs[-1].is_import
            judge = Judge(pool, self._template, self._limits, self._facts.locale, owes_libraries=is_import)
            todo = {cell: StoredGenerator(self._paths, built) for cell, built in _unjudged(state)}
            await judge_cells(todo, ledger, judge, records, self._listener)
        return StoredBatch(self._paths, state)

    def _take_over(self, ledger: Ledger, records: RecordsFile) -> None:
        """Copy from the origin what the new batch lacks, and open a run in it."""
        state = ledger.state
        holds_another = bool(records.records)
        if state.runs:
            last = state.runs[-1]
            self._facts = kept_facts(self._template, last.template, self._limits.search_frames)
            holds_another = last.origin != self._origin.paths.batch_id or bool(last.template.changes(self._facts))
            changes = brief_changes(state.briefs, self._briefs)
            holds_another |= any(change.field == "goal" for change in changes)
        if holds_another:
            raise Refusal(
                f"{shown(self._paths.records)} holds another batch, or other gates or goals. Use another --out."
            )

        judge = NewJudge(self._facts, self._template.prompts_hash, self._template.scaffold_hash, self._briefs)
        takeover = Takeover(self._origin.paths, self._origin.state, judge)
        for run_id, entry in self._origin.state.cells.items():
            if entry.built and not state[run_id].record:
                takeover.copy_files(self._paths, run_id)
        budget = self._budget(state)
        takeover.copy_into(ledger)
        ledger.append(self._run_row(ledger, budget))

    def _budget(self, state: State) -> float | None:
        """The new batch's own, or else the origin's. Where that is not known, nothing is bought without --budget."""
        own_runs = [run for run in state.runs if not run.is_taken_over]
        if state.lost_run or (not own_runs and self._origin.state.lost_run):
            return 0
        if own_runs:
            return own_runs[-1].budget
        return self._origin.state.budget

    def _run_row(self, ledger: Ledger, budget: float | None) -> rows.RunRow:
        state = ledger.state
        changes = {
            "ts": datetime.now(UTC),
            "command": ledger.privacy.hide(shlex.join(["spike", *sys.argv[1:]])),
            "is_taken_over": False,
            "contenders": state.contenders,
            **rows.brief_fields(state.briefs),
            "limits": self._limits.model_dump(),
            "new_cells": [],
            "budget": budget,
            "todo": len(_unjudged(state)),
        }
        return state.runs[-1].model_copy(update=changes)


def _unjudged(state: State) -> list[tuple[Cell, rows.BuildRow]]:
    entries = state.cells.values()
    return [(entry.cell, entry.built) for entry in entries if entry.cell and entry.built and not entry.record]
