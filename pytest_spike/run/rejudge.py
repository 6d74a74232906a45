"""A new batch from the games that another has stored. It makes no request, and only reads the original."""

import asyncio
import contextlib
import shlex
import shutil
import sys
from typing import Any

from pytest_spike.browser.discovery import NoBrowser
from pytest_spike.core.errors import InfraFault, Refusal
from pytest_spike.core.judgement import REVISION, Judgement
from pytest_spike.core.package import version_id
from pytest_spike.core.records import RunRecord
from pytest_spike.core.text import digest, marked, one_line
from pytest_spike.core.verdict import FailureClass
from pytest_spike.judging.judge import Judge
from pytest_spike.ledger import rows
from pytest_spike.ledger.paths import BatchPaths, shown
from pytest_spike.ledger.records_file import RecordsFile
from pytest_spike.ledger.store import Ledger
from pytest_spike.listener import Listener
from pytest_spike.pipeline import evidence
from pytest_spike.planning import identity_v1, samples
from pytest_spike.report.cells import StoredBatch, cells_of
from pytest_spike.templates.base import BaseTemplate

_AT_ONCE = 8  # games in memory


class Rejudging:
    """Each cell keeps its cost and its seed, so only the gates can change its verdict."""

    def __init__(
        self, original: StoredBatch, paths: BatchPaths, template: BaseTemplate, judge: Judge, listener: Listener
    ) -> None:
        self._original, self._paths, self._template = original, paths, template
        self._judge, self._listener = judge, listener
        self._cells = cells_of(original)
        self._ended = [cell.entry.record for cell in self._cells if cell.entry.record]
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._done = 0

    async def run(self) -> StoredBatch:
        if self._paths.folder.resolve() == self._original.paths.folder.resolve():
            raise Refusal("--out must name a new batch, since the original is never changed.")
        if not self._original.state.runs or any(record.source == "synthetic" for record in self._ended):
            raise Refusal(
                f"{shown(self._original.paths.records)} has no stored games: it is a dry run, or has no ledger."
            )
        with Ledger.open(self._paths, durable=True) as ledger:
            records, state = RecordsFile.read(self._paths.records), ledger.state
            todo = [record for record in self._ended if not state[record.run_id].record]
            row = self._run_row(ledger, len(todo))
            if (state.runs and state.runs[-1].identity != row.identity) or (records.records and not state.runs):
                raise Refusal(f"{shown(self._paths.records)} holds another batch, or other gates. Use another --out.")
            ledger.append(row)
            records.reconcile({name: each.record for name, each in state.cells.items() if each.record}, has_ledger=True)
            self._done = len(self._ended) - len(todo)
            tasks = [asyncio.create_task(self._see_through(record, ledger, records)) for record in todo]
            try:
                await asyncio.gather(*tasks)
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)
                ledger.append(rows.MarkRow(type="end"))
        return StoredBatch(self._paths, state)

    def _run_row(self, ledger: Ledger, todo: int) -> rows.RunRow:
        runs, template = self._original.state.runs, self._template
        origin = self._original.paths.batch_id
        planned = (cell.entry.cell for cell in self._cells if cell.entry.cell)
        config: dict[str, Any] = {
            "template": template.reference,
            "gates": dict(template.meanings()),
            "rejudged_from": origin,
        }
        config["contenders"] = [list(run.repeats) for run in samples.history(self._original.state)]
        changes: dict[str, Any] = {
            "command": ledger.privacy.hide(shlex.join(["spike", *sys.argv[1:]])),
            "records": self._paths.records.name,
            "surface": template.surface,
            "identity": identity_v1.rejudged(runs, origin, template.name, template.gate_version),
            "config": runs[-1].config | config,
            "models": {name: facts for run in runs for name, facts in run.models.items()},
            "new_cells": [cell for cell in planned if not ledger.state[cell.run_id].cell],
            "todo": todo,
            "budget": None,
        }
        return rows.RunRow(**runs[-1].model_dump(by_alias=False, exclude={"ts", "batch_id", *changes}), **changes)

    async def _see_through(self, old: RunRecord, ledger: Ledger, records: RecordsFile) -> None:
        try:
            async with self._turns:
                row = await self._judged(old, ledger)
        except NoBrowser:
            raise
        except InfraFault as fault:
            ledger.append(rows.ShelvedRow(run_id=old.run_id, status="infra_fail", reason=one_line(str(fault))))
            result = f"not judged: {fault}"
        else:
            ledger.append(row)
            records.append(row.record)
            result = str(row.record.decision)
        self._done += 1
        self._listener.say(f"[{self._done}/{len(self._ended)}] {old.run_id}: {result}")

    async def _judged(self, old: RunRecord, ledger: Ledger) -> rows.RecordRow:
        source, folder, template = self._original.paths.cell(old.run_id), self._paths.cell(old.run_id), self._template
        stored = self._original.state[old.run_id].record_row
        row = rows.RecordRow(record=self._moved(old), title=stored.title if stored else "")
        folder.mkdir(parents=True, exist_ok=True)
        for name in (evidence.TRANSCRIPT, evidence.FIX):
            with contextlib.suppress(FileNotFoundError):
                shutil.copyfile(source / name, folder / name)
        has_game = (source / evidence.GAME).is_dir()
        handed_in_none = old.stage == "design" or old.fail_stage == "extract" or not old.version_id
        if not old.pass_gate and (handed_in_none or (not has_game and old.fail_gate == "structure")):
            return row  # no gate can change that
        files = evidence.read_game(source / evidence.GAME, template).files if has_game else {}
        if version_id(files) != old.version_id:
            raise InfraFault(f"its game is missing from {shown(source)}, or has changed since it was judged")
        judgement = await self._judge.judge(files, evidence.last_seed(source))
        evidence.save_game(folder, files, marked(old.run_id, old.source), template)
        row.screenshots = [f"round-0/{name}" for name in evidence.save_judgement(folder / "round-0", judgement)]
        row.record = self._with_verdict(row.record, judgement)
        told = judgement.verdict.model_dump(include={"reasons", "layer_results"})
        told["decision"] = row.record.decision
        ledger.append(rows.VerdictRow(run_id=old.run_id, design_id=old.design_hash or "", round=0, **told))
        return row

    def _moved(self, old: RunRecord) -> RunRecord:
        surface = self._template.surface
        hashes = {
            name: digest(getattr(old, name), surface, "rejudged")[:16] for name in ("fingerprint", "settings_hash")
        }
        return old.model_copy(
            update=hashes | {"surface": surface, "evidence": self._paths.evidence(old.run_id), "revision": REVISION}
        )

    def _with_verdict(self, record: RunRecord, judgement: Judgement) -> RunRecord:
        verdict = judgement.verdict
        failure = FailureClass() if verdict.pass_gate else self._template.classify(verdict)
        changes = {
            "stage": "build" if failure.stage == "build" else "play",
            "pass_gate": verdict.pass_gate,
            "decision": "accept" if verdict.pass_gate else "kill",
            "reason": one_line("; ".join(verdict.reasons), 1400),
            "fail_stage": failure.stage,
            "fail_system": failure.system,
            "fail_gate": failure.gate,
        }
        return record.model_copy(update=changes)
