"""One cell's dealings with the ledger: its stage rows, its plays, and at last its record."""

import secrets
import time
import uuid
from dataclasses import dataclass
from functools import reduce
from typing import Any

from pytest_spike.browser.pool import Pool
from pytest_spike.core.cells import Cell
from pytest_spike.core.judgement import Judgement
from pytest_spike.core.package import Files, version_id
from pytest_spike.core.records import FORMAT, RunRecord
from pytest_spike.core.text import one_line
from pytest_spike.core.usage import Usage
from pytest_spike.core.verdict import Verdict, classify
from pytest_spike.engine import evidence
from pytest_spike.engine.identity import Identity
from pytest_spike.engine.plan import Plan
from pytest_spike.ledger import rows
from pytest_spike.ledger.state import stage_key
from pytest_spike.ledger.store import Ledger
from pytest_spike.templates import jobs


@dataclass(frozen=True)
class Workshop:
    """What the cells of a run share."""

    plan: Plan
    identity: Identity
    ledger: Ledger
    pool: Pool


def stage_row(
    plan: Plan, cell: Cell, round_: int, stage: rows.Stage, status: rows.StageStatus, **fields: Any
) -> rows.StageRow:
    ids: dict[str, Any] = {
        "design_id": cell.design_id(plan.template.name, round_),
        "root_design_id": cell.design_id(plan.template.name, 0),
    }
    return rows.StageRow(run_id=cell.run_id, round=round_, stage=stage, status=status, **ids, **fields)


class Journal:
    def __init__(self, shop: Workshop, cell: Cell) -> None:
        self.shop, self.plan, self.cell = shop, shop.plan, cell
        self.entry = shop.ledger.state[cell.run_id]
        self.round = 0
        self.at: rows.Stage = "design"  # the stage that an outage would interrupt
        self._resumed = self.entry.progress is not None
        self.progress = self.entry.begun()
        self._earlier_seconds = self.progress.seconds
        self._started = time.monotonic()
        self._ids: dict[str, str | None] = {}
        self._calls = self._calls_so_far()
        self._plays = iter(range(self.plan.limits.plays))  # over both rounds; each check has as many tries of its own
        self._screenshots: list[str] = []

    @property
    def label(self) -> str:
        return self.cell.run_id + ("" if self.plan.source == "real" else f" ({self.plan.source})")

    def _calls_so_far(self) -> int:
        return self.entry.spend.calls + self.entry.review.calls

    def stage(self, stage: rows.Stage, status: rows.StageStatus, **data: Any) -> None:
        """Write a stage row, unless an earlier run wrote this very one."""
        if (
            stage == "submit"
            or stage_key(self.round, stage, data) not in self.progress.stages
            or status == "infra_fail"
        ):
            calls, self._calls = self._calls_so_far() - self._calls, self._calls_so_far()
            self.shop.ledger.append(
                stage_row(self.plan, self.cell, self.round, stage, status, data=data, llm_calls=calls, **self._ids)
            )

    def submit(self) -> None:
        self.at = "callback"
        ended = next(
            (row for row in self.progress.stages.values() if (row.round, row.stage) == (self.round, "callback")), None
        )
        task, trace = (ended.task_id, ended.trace_id) if ended else (uuid.uuid4().hex, uuid.uuid4().hex)
        self._ids = {"task_id": task, "trace_id": trace}
        if not ended:
            self.stage("submit", "ok")

    def freeze(self, files: Files, ending: str) -> None:
        self._ids["version_id"] = version_id(files)
        evidence.save_game(self.plan.paths.cell(self.cell.run_id), files, self.label)
        self.stage("callback", "ok" if ending == "finished" else "fail", ending=ending, files=len(files))

    async def check(self, files: Files) -> Judgement:
        """The builder's own look at the gates. Its seeds are even, and those of a play odd."""
        return await self._judged(f"check:{version_id(files)}", files, 2 * secrets.randbelow(2**20), None)

    async def play(self, files: Files) -> Verdict:
        self.at = "play"
        seed = 2**21 + 1 + 2 * secrets.randbelow(2**20)
        judgement = await self._judged(f"play:{self.round}:{version_id(files)}", files, seed, f"round-{self.round}")
        verdict = judgement.verdict
        packaged = verdict.failure().stage != "build"
        self.stage("verify_package", "ok" if packaged else "fail")
        self.stage("play", "skip" if not packaged else "ok" if verdict.pass_gate else "fail", seed=judgement.seed)
        return verdict

    async def _judged(self, key: str, files: Files, seed: int, keep_in: str | None) -> Judgement:
        if key not in self.progress.plays:
            started = time.monotonic()
            tries = self._plays if keep_in else range(self.plan.limits.plays)
            judgement = await jobs.judge(self.shop.pool, self.plan.template, files, seed, tries)
            shots = (
                evidence.save_judgement(self.plan.paths.cell(self.cell.run_id) / keep_in, judgement) if keep_in else []
            )
            self.shop.ledger.append(
                rows.PlayRow(
                    run_id=self.cell.run_id,
                    key=key,
                    seed=seed,
                    seconds=round(time.monotonic() - started, 3),
                    verdict=judgement.verdict.model_dump(),
                    warnings=judgement.warnings,
                    screenshots=[f"{keep_in}/{name}" for name in shots],
                )
            )
        row = self.progress.plays[key]
        self._screenshots = row.screenshots if keep_in else self._screenshots
        return Judgement(verdict=Verdict.model_validate(row.verdict), seed=row.seed, warnings=row.warnings)

    def decide(self, decision: str, reasons: list[str], verdict: Verdict | None) -> None:
        if self.round not in self.progress.verdicts:
            self.shop.ledger.append(
                rows.VerdictRow(
                    run_id=self.cell.run_id,
                    design_id=self.cell.design_id(self.plan.template.name, self.round),
                    round=self.round,
                    decision=decision,
                    reasons=reasons,
                    layer_results={name: layer.model_dump() for name, layer in verdict.layer_results.items()}
                    if verdict
                    else {},
                )
            )

    def closing(
        self, verdict: Verdict | None, reasons: list[str], files: Files, *, stuck: bool, **facts: Any
    ) -> rows.RecordRow:
        """The cell's last row. `facts` are the fields of the record that only its generator knows."""
        cell, spend = self.cell, self.entry.spend
        passed, failure = bool(verdict and verdict.pass_gate), classify(verdict, stuck=stuck)
        usage = reduce(Usage.__add__, spend.usage.values() or [Usage()])
        fields: dict[str, Any] = {
            "run_id": cell.run_id,
            "model": cell.model,
            "stage": "play" if verdict and failure.stage != "build" else "build",
            "brief_variant": cell.variant,
            "pass_gate": passed,
            "fail_stage": failure.stage,
            "fail_system": failure.system,
            "fail_gate": failure.gate,
            "reason": "" if passed else one_line("; ".join(reasons), 1000),
            "cost_yuan": spend.known,
            "cost_uncertain_yuan": spend.uncertain,
            "review_cost_yuan": self.entry.review.known,
            "tokens_in": usage.input if spend.usage else None,
            "tokens_out": usage.output if spend.usage else None,
            "tokens_cached": usage.cached if spend.usage else None,
            "tokens_by_model": {
                m: {"in": u.input, "out": u.output, "cached": u.cached} for m, u in spend.usage.items()
            },
            "model_calls": spend.calls,
            "served_models": [*self.progress.served_models],
            "wall_seconds": round(self._earlier_seconds + time.monotonic() - self._started, 3),
            "file_count": len(files),
            "total_loc": sum(len(content.splitlines()) for content in files.values()),
            "ctx_compressed": False,
            "checkpoint_recovered": self._resumed,
            "idempotency_clean": not self.progress.crashed,
            "decision": "accept" if passed else "kill",
            "timestamp": round(time.time(), 3),
            "format": FORMAT,
            "source": self.plan.source,
            "surface": self.plan.template.surface,
            "fingerprint": self.shop.identity.fingerprint(cell.model, cell.variant),
            "evidence": None if self.plan.source == "synthetic" else self.plan.paths.evidence(cell.run_id),
            "version_id": version_id(files) if files else None,
        }
        return rows.RecordRow(record=RunRecord(**fields | facts), screenshots=self._screenshots)
