"""One cell's dealings with the ledger: its stage rows, its plays, and at last its record."""

import asyncio
import secrets
import time
import uuid
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

from pytest_spike.core.cells import Cell
from pytest_spike.core.judgement import REVISION, Judgement
from pytest_spike.core.package import Files, version_id, without
from pytest_spike.core.records import FORMAT, RunRecord
from pytest_spike.core.text import marked, one_line
from pytest_spike.core.usage import Usage
from pytest_spike.core.verdict import FailureClass, Verdict
from pytest_spike.judging.judge import Judge
from pytest_spike.ledger import rows
from pytest_spike.ledger.state import stage_key
from pytest_spike.ledger.store import Ledger
from pytest_spike.pipeline import evidence
from pytest_spike.pipeline.generator import OwnAccount, Submission
from pytest_spike.planning.plan import Plan
from pytest_spike.spending.budget import Budget
from pytest_spike.spending.estimates import cut_short_cost


@dataclass(frozen=True)
class RunContext:
    """What the cells of a run share."""

    plan: Plan
    ledger: Ledger
    judge: Judge
    budget: Budget


@dataclass(frozen=True)
class Round:
    """A submission with its verdict, if it came to one. A cell has one round, or two."""

    submission: Submission
    verdict: Verdict | None
    screenshots: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return bool(self.verdict and self.verdict.pass_gate)

    @property
    def reasons(self) -> list[str]:
        return self.verdict.reasons if self.verdict else self.submission.failure


def stage_row(
    plan: Plan, cell: Cell, round_: int, stage: rows.Stage, status: rows.StageStatus, **fields: Any
) -> rows.StageRow:
    return rows.StageRow(
        run_id=cell.run_id,
        design_id=cell.design_id(plan.template.name, round_),
        root_design_id=cell.design_id(plan.template.name, 0),
        round=round_,
        stage=stage,
        status=status,
        **fields,
    )


class CellRecorder:
    """Writes what happens to one cell, unless an earlier run has written it."""

    def __init__(self, context: RunContext, cell: Cell) -> None:
        self.context, self.plan, self.cell = context, context.plan, cell
        self.entry = context.ledger.state[cell.run_id]
        self.folder = self.plan.paths.cell(cell.run_id)
        self.label = marked(cell.run_id, self.plan.source)
        self.round = 0
        self.at: rows.Stage = "design"  # the stage that an outage would interrupt
        self.transcript: evidence.Transcript | None = None
        self._resumed = self.entry.progress is not None
        self.progress = self.entry.begun()
        self._earlier_seconds = self.progress.seconds
        self._started = time.monotonic()
        self._ids: dict[str, str | None] = {}
        self._calls_at_last_stage = self._calls_so_far()

    def _calls_so_far(self) -> int:
        return self.entry.spend.calls + self.entry.review.calls

    def stage(self, stage: rows.Stage, status: rows.StageStatus, **data: Any) -> None:
        is_new = stage_key(self.round, stage, data) not in self.progress.stages
        if is_new or stage == "submit" or status == "infra_fail":
            calls = self._calls_so_far() - self._calls_at_last_stage
            self._calls_at_last_stage += calls
            row = stage_row(self.plan, self.cell, self.round, stage, status, data=data, llm_calls=calls, **self._ids)
            self.context.ledger.append(row)

    def submit(self) -> None:
        """A build begins, or goes on."""
        self.at = "callback"
        for row in self.progress.stages.values():
            if (row.round, row.stage) == (self.round, "callback"):
                self._ids = {"task_id": row.task_id, "trace_id": row.trace_id}
                return
        self._ids = {"task_id": uuid.uuid4().hex, "trace_id": uuid.uuid4().hex}
        self.stage("submit", "ok")

    def store_game(self, files: Files, ending: str) -> None:
        self.save_game(files)
        self.stage("callback", "ok" if ending == "finished" else "fail", ending=ending, files=len(files))

    def save_game(self, files: Files) -> None:
        self._ids["version_id"] = version_id(files)
        evidence.save_game(self.folder, files, self.label, self.plan.template)

    async def check(self, files: Files) -> Judgement:
        """The builder's own look at the gates. A play has another seed, unless this one failed."""
        row = await self._play_row(f"check:{version_id(files)}", files, 2 * secrets.randbelow(2**20), keep_in=None)
        return Judgement(verdict=Verdict.model_validate(row.verdict), seed=row.seed, warnings=row.warnings)

    async def play(self, files: Files) -> tuple[Verdict, list[str]]:
        """The verdict that counts, and its screenshots."""
        self.at = "play"
        failed = self._failed_before(files)
        seed = failed.seed if failed else 2**21 + 1 + 2 * secrets.randbelow(2**20)
        row = await self._play_row(f"play:{self.round}:{version_id(files)}", files, seed, f"round-{self.round}")
        verdict = Verdict.model_validate(row.verdict)
        if self._classify(verdict).stage == "build":
            self.stage("verify_package", "fail")
            self.stage("play", "skip", seed=row.seed)
        else:
            self.stage("verify_package", "ok")
            self.stage("play", "ok" if verdict.pass_gate else "fail", seed=row.seed)
        return verdict, row.screenshots

    def _failed_before(self, files: Files) -> rows.PlayRow | None:
        """A game that is handed in again unchanged must not pass by the luck of a new seed."""
        version = version_id(files)
        earlier = (row for key, row in self.progress.plays.items() if key.endswith(version))
        return next((row for row in earlier if row.verdict["decision"] != "accept"), None)

    async def _play_row(self, key: str, files: Files, seed: int, keep_in: str | None) -> rows.PlayRow:
        if key not in self.progress.plays:
            started = time.monotonic()
            judgement = await self.context.judge.judge(files, seed)
            judgement.verdict = Verdict.model_validate(self.plan.privacy.hide_in(judgement.verdict.model_dump()))
            failed = self._failed_before(files)
            if failed and judgement.verdict.pass_gate:
                judgement.verdict = Verdict.model_validate(failed.verdict)
            screenshots = evidence.save_judgement(self.folder / keep_in, judgement) if keep_in else []
            row = rows.PlayRow(
                run_id=self.cell.run_id,
                key=key,
                seed=seed,
                seconds=round(time.monotonic() - started, 3),
                browser_seconds=judgement.browser_seconds,
                verdict=judgement.verdict.model_dump(),
                warnings=judgement.warnings,
                screenshots=[f"{keep_in}/{name}" for name in screenshots],
            )
            self.context.ledger.append(row)
        return self.progress.plays[key]

    def _classify(self, verdict: Verdict | None, *, stuck: bool = False) -> FailureClass:
        return FailureClass() if verdict and verdict.pass_gate else self.plan.template.classify(verdict, stuck=stuck)

    def _decide(self, decision: str, reasons: list[str], verdict: Verdict | None) -> None:
        if self.progress.stages:  # a generator that brings only a verdict has no stages
            self.stage("judge", "ok" if decision == "accept" else "fail", decision=decision)
        if self.round not in self.progress.verdicts:
            layers = verdict.layer_results if verdict else {}
            row = rows.VerdictRow(
                run_id=self.cell.run_id,
                design_id=self.cell.design_id(self.plan.template.name, self.round),
                round=self.round,
                decision=decision,
                reasons=reasons,
                layer_results={name: layer.model_dump() for name, layer in layers.items()},
            )
            self.context.ledger.append(row)
        if self.transcript:
            self.transcript("verdict", "\n".join([decision, *reasons]))

    def begin_fix(self, first: Round, feedback: list[str]) -> None:
        self._decide("fix", feedback, first.verdict)
        self.round = 1
        self.stage("fix", "ok", reasons=feedback)

    async def keep_fix(self, feedback: list[str], first: Round, second: Round) -> None:
        await asyncio.to_thread(
            evidence.save_fix, self.folder, feedback, first.submission.files, second.submission.files
        )

    def build_record(self, last: Round) -> rows.RecordRow:
        """Accept or kill, and return the cell's last row."""
        self._decide("accept" if last.passed else "kill", last.reasons, last.verdict)
        design = last.submission.design
        return rows.RecordRow(
            record=self._record(last),
            title=one_line(design.title, 80),
            screenshots=last.screenshots,
            design=design.text,
            severity=design.severity,
        )

    def _price_sources(self) -> list[str]:
        priced_late = (self.context.budget.tariffs.get(model) for model, _ in self.entry.spend.unpriced)
        return list(self.progress.price_sources | {tariff.source: None for tariff in priced_late if tariff})

    def _replies_cut_off(self) -> int:
        own = (row.reply for row in self.progress.replies.values() if row.purpose in ("design", "build"))
        return sum(reply.finish == "length" for reply in own if reply)

    def _record(self, last: Round) -> RunRecord:
        cell, plan, spend, tariffs = self.cell, self.plan, self.entry.spend, self.context.budget.tariffs
        submission, files = last.submission, last.submission.files
        own_files = without(files, plan.template.scaffold())
        account = submission.account or OwnAccount(model_calls=spend.calls)
        failure = self._classify(last.verdict, stuck=submission.stuck)
        stage = "play" if last.verdict and failure.stage != "build" else "build"
        usage = reduce(Usage.__add__, spend.usage.values()) if spend.usage else None
        by_model = {name: {"in": u.input, "out": u.output, "cached": u.cached} for name, u in spend.usage.items()}
        seconds = round(self._earlier_seconds + time.monotonic() - self._started, 3)
        return RunRecord(
            run_id=cell.run_id,
            model=cell.model,
            stage="design" if submission.failed_at_design else stage,
            brief_variant=cell.variant,
            pass_gate=last.passed,
            decision="accept" if last.passed else "kill",
            reason="" if last.passed else one_line("; ".join([*last.reasons, *submission.troubles]), 1400),
            fail_stage=failure.stage,
            fail_system=failure.system,
            fail_gate="design" if submission.failed_at_design else failure.gate,
            finished=submission.finished,
            repairs=submission.repairs,
            cost_yuan=spend.cost(tariffs),
            price_sources=self._price_sources(),
            reply_repairs=submission.reply_repairs,
            replies_cut_off=None if submission.account else self._replies_cut_off(),
            cost_uncertain_yuan=spend.uncertain + cut_short_cost(spend, self.context.ledger.state, tariffs),
            cost_unfinished_yuan=spend.unfinished,
            replies_without_usage=spend.without_usage,
            failed_attempts=self.entry.failed_attempts,
            budget_yuan=self.context.budget.cap,
            repeat=cell.i,
            review_cost_yuan=self.entry.review.cost(tariffs),
            tokens_in=usage.input if usage else None,
            tokens_out=usage.output if usage else None,
            tokens_cached=usage.cached if usage else None,
            tokens_by_model=by_model if account.tokens_by_model is None else account.tokens_by_model,
            model_calls=account.model_calls,
            served_models=list(self.progress.served_models),
            wall_seconds=seconds if account.wall_seconds is None else account.wall_seconds,
            file_count=len(own_files) or account.file_count or 0,
            total_loc=sum(len(content.splitlines()) for content in own_files.values()),
            ctx_compressed=submission.restarted,
            checkpoint_recovered=self._resumed,
            idempotency_clean=not self.progress.crashed,
            timestamp=round(time.time(), 3),
            format=FORMAT,
            revision=REVISION,
            settled=plan.config.settle,
            source=plan.source,
            surface=plan.template.surface,
            fingerprint=plan.fingerprint(cell),
            generator=plan.generator_name,
            settings_hash=plan.settings_hashes[cell.model],
            evidence=None if plan.source == "synthetic" else plan.paths.evidence(cell.run_id),
            design_hash=submission.design.rules_hash,
            version_id=version_id(files) if files else None,
        )
