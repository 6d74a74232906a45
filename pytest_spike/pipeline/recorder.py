"""One cell's dealings with the ledger: its stage rows, its plays, its verdicts and its build."""

import asyncio
import secrets
import time
import uuid
from dataclasses import dataclass, field
from typing import Any

from pytest_spike.core.cells import Cell
from pytest_spike.core.package import Files, version_id
from pytest_spike.core.records import RunRecord
from pytest_spike.core.text import marked, one_line
from pytest_spike.core.verdict import NO_GAME, REVISION, Judgement, Verdict
from pytest_spike.gates.template import STRUCTURE
from pytest_spike.gates.verdicts import classified
from pytest_spike.judging.judge import Judge
from pytest_spike.pipeline import evidence
from pytest_spike.pipeline.build import build_of
from pytest_spike.pipeline.generator import Submission
from pytest_spike.store import games, rows
from pytest_spike.store.state import stage_key
from pytest_spike.store.store import Ledger


@dataclass(frozen=True)
class Round:
    """A submission with its verdict. A cell has one round, or two."""

    submission: Submission
    verdict: Verdict
    screenshots: list[str] = field(default_factory=list)
    seed: int | None = None

    @property
    def ended_in(self) -> str:
        if self.submission.failed_at_design:
            return "design"
        if self.verdict.stage in (NO_GAME, "build"):
            return "build"
        return "play"


def stage_row(
    template: str, cell: Cell, round_: int, stage: rows.Stage, status: rows.StageStatus, **fields: Any
) -> rows.StageRow:
    return rows.StageRow(
        run_id=cell.run_id,
        design_id=cell.design_id(template, round_),
        root_design_id=cell.design_id(template, 0),
        round=round_,
        stage=stage,
        status=status,
        **fields,
    )


def _seed_for_a_check() -> int:
    """An even seed, so that the builder never sees the seed of the play that counts, which is odd."""
    return 2 * secrets.randbelow(2**20)


def _seed_for_a_play() -> int:
    return 2**21 + 1 + 2 * secrets.randbelow(2**20)


class CellRecorder:
    """Writes what happens to one cell, unless an earlier run has written it."""

    def __init__(self, ledger: Ledger, judge: Judge, cell: Cell) -> None:
        self.ledger = ledger
        self.cell = cell
        self.template = judge.template
        self.entry = ledger.state[cell.run_id]
        self.folder = ledger.paths.cell(cell.run_id)
        self._judge = judge
        self._run = ledger.state.runs[-1]
        self._label = marked(cell.run_id, self._run.source)
        self._round = 0
        self._under_way: rows.Stage = "design"
        self._transcript: evidence.Transcript | None = None
        self._was_resumed = self.entry.progress is not None
        self.progress = self.entry.begun()
        self._earlier_seconds = self.progress.seconds
        self._started = time.monotonic()
        self._ids: dict[str, str | None] = {}
        self._calls_at_last_stage = self._calls_so_far()

    def _calls_so_far(self) -> int:
        return self.entry.spend.calls + self.entry.review.calls

    # For generators

    def open_transcript(self) -> evidence.Transcript:
        self._transcript = evidence.Transcript(self.folder, self._label)
        return self._transcript

    def enter(self, stage: rows.Stage) -> None:
        """Say which stage an outage would now interrupt."""
        self._under_way = stage

    def stage(self, stage: rows.Stage, status: rows.StageStatus, **data: Any) -> None:
        """Record that a stage has ended."""
        is_new = stage_key(self._round, stage, data) not in self.progress.stages
        if is_new or stage == "submit" or status == "infra_fail":
            calls = self._calls_so_far() - self._calls_at_last_stage
            self._calls_at_last_stage += calls
            fields = {"data": data, "llm_calls": calls, **self._ids}
            self.ledger.append(stage_row(self.template.name, self.cell, self._round, stage, status, **fields))

    def submit(self) -> None:
        """Record that a build begins, or goes on."""
        self.enter("callback")
        for row in self.progress.stages.values():
            if (row.round, row.stage) == (self._round, "callback"):
                self._ids = {"task_id": row.task_id, "trace_id": row.trace_id}
                return
        self._ids = {"task_id": uuid.uuid4().hex, "trace_id": uuid.uuid4().hex}
        self.stage("submit", "ok")

    async def check(self, files: Files) -> Judgement:
        """Give the builder its own look at the gates."""
        row = await self._play_row(f"check:{version_id(files)}", files, _seed_for_a_check(), keep_in=None)
        return Judgement(verdict=row.verdict, seed=row.seed, warnings=row.warnings)

    # For the pipeline

    def store_game(self, files: Files, ending: str) -> None:
        """Save the game, and record how its build ended."""
        self.save_game(files)
        self.stage("callback", "ok" if ending == "finished" else "fail", ending=ending, files=len(files))

    def save_game(self, files: Files) -> None:
        """Save the game and the page that plays it."""
        self._ids["version_id"] = version_id(files)
        if not self.template.package_problem(files):  # else its paths cannot be trusted
            games.put(self.ledger.paths, self.cell.run_id, files)
            evidence.show_design(self.folder, files, self.template)
            if not self.template.recipe:
                evidence.show_game(self.folder, files, self._label, self.template)

    async def _show_as_played(self, files: Files, row: rows.PlayRow) -> None:
        """Only a play brings the site that a build makes, and tells which libraries a game loads."""
        if row.verdict.gate == STRUCTURE.name:
            return
        if self._judge.sites:
            files = (await self._judge.sites.build(files)).site
        if self._judge.sites or row.libraries:
            evidence.show_game(self.folder, files, self._label, self.template, row.libraries)

    async def play(self, files: Files, seed: int | None) -> rows.PlayRow:
        """Play the game for this round's verdict."""
        self.enter("play")
        failed = self._failed_before(files)
        if failed:
            seed = failed.seed
        elif seed is None:
            seed = _seed_for_a_play()

        row = await self._play_row(f"play:{self._round}:{version_id(files)}", files, seed, f"round-{self._round}")
        row.verdict = classified(self.template, row.verdict)
        await self._show_as_played(files, row)
        if row.verdict.stage == "build":
            self.stage("verify_package", "fail")
            self.stage("play", "skip", seed=row.seed)
        else:
            self.stage("verify_package", "ok")
            self.stage("play", "ok" if row.verdict.passed else "fail", seed=row.seed)
        return row

    def _failed_before(self, files: Files) -> rows.PlayRow | None:
        """An earlier failure of these files. A game handed in unchanged must not pass by the luck of a new seed."""
        version = version_id(files)
        for key, row in self.progress.plays.items():
            if key.endswith(version) and not row.verdict.passed and not row.is_taken_over:
                return row
        return None

    async def _play_row(self, key: str, files: Files, seed: int, keep_in: str | None) -> rows.PlayRow:
        """Play the game and record that, unless the ledger has the result already."""
        known = self.progress.plays.get(key)
        if known and not (known.is_taken_over and self.entry.built):  # the old gates must not give the verdict
            return known

        started = time.monotonic()
        judgement = await self._judge.judge(files, seed, self._run.brief_of(self.cell))
        judgement.verdict = Verdict.model_validate(self.ledger.privacy.hide_in(judgement.verdict.model_dump()))
        failed = self._failed_before(files)
        if failed and judgement.verdict.passed:
            judgement.verdict = failed.verdict

        screenshots = []
        if keep_in:
            screenshots = [f"{keep_in}/{name}" for name in evidence.save_judgement(self.folder / keep_in, judgement)]
        row = rows.PlayRow(
            run_id=self.cell.run_id,
            key=key,
            seed=seed,
            seconds=round(time.monotonic() - started, 3),
            browser_seconds=judgement.browser_seconds,
            verdict=judgement.verdict,
            warnings=judgement.warnings,
            libraries=judgement.libraries,
            screenshots=screenshots,
        )
        self.ledger.append(row)
        return row

    def begin_fix(self, first: Round, feedback: list[str]) -> None:
        """Record that the game goes back to its builder."""
        self._decide("fix", feedback, first)
        self._round = 1
        self.stage("fix", "ok", reasons=feedback)

    async def keep_fix(self, feedback: list[str], first: Round, second: Round) -> None:
        before = first.submission.files
        await asyncio.to_thread(evidence.save_fix, self.folder, feedback, before, second.submission.files)

    def conclude(self, last: Round) -> RunRecord:
        """Store the verdict and, unless the cell has one already, the build."""
        submission = last.submission
        if last.verdict.passed:
            self._decide("accept", [], last)
        else:
            self._decide("kill", [*last.verdict.reasons, *submission.troubles], last)

        if not self.entry.built:
            seconds = round(self._earlier_seconds + time.monotonic() - self._started, 3)
            scaffold = self.template.scaffold
            build = build_of(
                submission, self.cell, self.ledger, scaffold, seconds=seconds, was_resumed=self._was_resumed
            )
            row = rows.BuildRow(
                build=build,
                seed=last.seed,
                title=one_line(submission.design.title, 80),
                design=submission.design.text,
                severity=submission.design.severity,
            )
            self.ledger.append(row)
        assert self.entry.record
        return self.entry.record

    def _decide(self, decision: str, reasons: list[str], judged: Round) -> None:
        if self.progress.stages:  # a generator that brings only a verdict has no stages
            self.stage("judge", "ok" if decision == "accept" else "fail", decision=decision)
        if self._transcript:
            self._transcript("verdict", "\n".join([decision, *reasons]))
        if decision == "fix" and any(row.decision == "fix" for row in self.entry.verdicts):
            return

        submission = judged.submission
        row = rows.VerdictRow(
            run_id=self.cell.run_id,
            round=self._round,
            by=submission.verdict_by,
            version_id=version_id(submission.files) if submission.files else None,
            decision=decision,
            verdict=judged.verdict,
            reason=one_line("; ".join(reasons), 1400),
            ended_in=judged.ended_in,
            surface=self._run.template.surface,
            revision=REVISION,
            fingerprint=self._run.fingerprint(self.cell.model, self.cell.variant),
            screenshots=judged.screenshots,
        )
        self.ledger.append(row)

    def shelve(self, reason: str, *, is_outage: bool = False, discards_attempt: bool = False) -> None:
        """Leave the cell to a later run, because of an error that is not the model's."""
        self.stage(self._under_way, "infra_fail", reason=reason)
        row = rows.ShelvedRow(
            run_id=self.cell.run_id,
            status="infra_fail",
            reason=reason,
            is_outage=is_outage,
            discards_attempt=discards_attempt,
        )
        self.ledger.append(row)
