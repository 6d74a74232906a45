"""The built-in agent: a design, perhaps a review, then the builder."""

import asyncio
from functools import partial

from pytest_spike.asking.service import ModelService
from pytest_spike.core.package import Files, without
from pytest_spike.core.text import one_line
from pytest_spike.gates.briefs_file import start_of
from pytest_spike.gates.parts import DesignStage
from pytest_spike.generators.agent.builder import Builder, Ending
from pytest_spike.generators.agent.conversation import Ask
from pytest_spike.generators.agent.designer import Designer, Draft
from pytest_spike.generators.agent.reviewer import review
from pytest_spike.pipeline.context import RunContext
from pytest_spike.pipeline.generator import DesignFacts, Submission
from pytest_spike.pipeline.recorder import CellRecorder
from pytest_spike.store.rows import Purpose

_UNJUDGED = {"refused": "the model refused to go on", "overflowed": "the model overflowed its context a second time"}


class AgentGenerator:
    """Asks the cell's model for a game, and for one fix."""

    def __init__(self, service: ModelService, context: RunContext, recorder: CellRecorder) -> None:
        self._service = service
        self._recorder = recorder
        self._plan = context.plan
        self._cell = recorder.cell
        self._brief = self._plan.whole_briefs[self._cell.variant]
        self._log = recorder.open_transcript()
        self._builder: Builder | None = None
        self._design = b""  # the last that was looked at
        self._design_facts = DesignFacts()

    def _ask(self, purpose: Purpose, model: str | None = None) -> Ask:
        return partial(self._service.ask, self._cell.run_id, model or self._cell.model, purpose)

    async def generate(self, feedback: list[str]) -> Submission:
        """Design and build a game. A second call, with feedback, is the fix round."""
        if self._builder:
            self._builder.send_back(feedback)
            return await self._build(self._builder)

        stage = self._plan.template.design
        config = self._plan.config
        files = dict(start_of(self._brief))
        if stage and config.do_design and stage.file not in files:
            draft = await self._draft(stage)
            if not draft.check.rules_hash:
                failure = [f"design: {problem}" for problem in draft.check.problems]
                return Submission(failure=failure, failed_at_design=True, repairs=0)
            files[stage.file] = draft.content
        else:
            self._recorder.stage("design", "skip")

        self._builder = Builder(
            self._ask("build"),
            self._log,
            self._recorder.check,
            self._plan.template_for(self._cell.model),
            self._brief,
            files,
            max_tokens=self._plan.profiles[self._cell.model].max_tokens,
            max_iters=config.max_iters,
        )
        return await self._build(self._builder)

    async def _build(self, builder: Builder) -> Submission:
        self._recorder.submit()
        ending = await builder.run()
        files = builder.workspace.files
        stage = self._plan.template.design
        findings = []
        if stage:
            findings = await self._review_design(stage, files.get(stage.file, b""))

        return Submission(
            files=files,
            failure=self._why_unjudged(ending, files),
            ending=ending,
            finished=ending == "finished",
            stuck=ending == "stuck",
            can_fix=builder.turns_left > 0,
            findings=findings,
            repairs=builder.repairs,
            reply_repairs=dict(builder.reply_repairs),
            troubles=[f"on the way, {trouble}" for trouble in builder.troubles.values()],
            restarted=builder.restarted,
            design=self._design_facts,
        )

    def _why_unjudged(self, ending: Ending, files: Files) -> list[str]:
        """Why a build that ended this way fails without being played. Empty if it is played."""
        stage = self._plan.template.design
        written = set(without(files, self._plan.template.scaffold))
        if stage:
            written.discard(stage.file)

        if ending != "finished" and not written:
            why = _UNJUDGED.get(ending, f"the builder was {ending}")
            return [f"build: {why}, with no game written"]
        if ending in _UNJUDGED:
            return [f"build: {_UNJUDGED[ending]}"]
        return []

    async def _draft(self, stage: DesignStage) -> Draft:
        """Get a design, revised once for the check's problems and once for a reviewer's findings."""
        designer = Designer(self._ask("design"), self._log, stage)
        draft = await designer.draft(self._brief.as_told)
        self._record_draft(stage, draft, attempt=1)
        if draft.check.problems and not draft.refused:
            draft = await designer.revise(draft.check.problems)
            self._record_draft(stage, draft, attempt=2)
        if not draft.check.rules_hash:
            return draft

        findings = await self._review_design(stage, draft.content)
        if not findings:
            return draft

        self._recorder.stage("fix", "ok", reasons=findings)
        self._recorder.enter("design")
        revised = await designer.revise(findings)
        self._record_draft(stage, revised, attempt=3)
        # A reviewer's opinion must not cost a cell its verdict, so a revision that is worse is dropped.
        if not revised.check.rules_hash or len(revised.check.problems) > len(draft.check.problems):
            return draft
        await self._review_design(stage, revised.content)
        return revised

    def _record_draft(self, stage: DesignStage, draft: Draft, attempt: int) -> None:
        (self._recorder.folder / stage.file).write_bytes(draft.content)
        self._recorder.stage("design", "ok", attempt=attempt)
        problems = [one_line(problem) for problem in draft.check.problems]
        if problems:
            self._recorder.stage("schema_gate", "fail", attempt=attempt, problems=problems)
        else:
            self._recorder.stage("schema_gate", "ok", attempt=attempt, problems=problems)

    async def _review_design(self, stage: DesignStage, design: bytes) -> list[str]:
        """Look for a duplicate of a design that is new, and have it reviewed. Returns the new findings."""
        if design == self._design:
            return []

        recorder = self._recorder
        reviewer = self._plan.config.reviewer
        check = await asyncio.to_thread(stage.check, design)
        self._design = design
        self._design_facts = DesignFacts(check.rules_hash, check.title)
        if not check.rules_hash:
            return []

        first = recorder.ledger.state.designs.get(check.rules_hash, self._cell.run_id)
        if first == self._cell.run_id:
            recorder.stage("dedup_gate", "ok", designHash=check.rules_hash)
        else:
            recorder.stage("dedup_gate", "fail", designHash=check.rules_hash, duplicateOf=first)

        if not reviewer:
            recorder.stage("adversary", "skip")
            return []

        recorder.enter("adversary")
        ask = self._ask("review", reviewer)
        found = await review("review", ask, self._log, stage, self._brief.as_told, design.decode())
        if found.findings:
            recorder.stage("adversary", "fail", findings=found.findings, designHash=check.rules_hash)
        else:
            recorder.stage("adversary", "ok", findings=[], designHash=check.rules_hash)
        self._design_facts = DesignFacts(check.rules_hash, check.title, design.decode(), found.severity)
        return found.findings
