"""One cell, from its brief to its record.

A resumed cell simply starts again: the ledger answers every request and play that it has seen, so the cell arrives
where it stopped without buying anything twice.
"""

from functools import partial
from typing import Any

from pytest_spike.agent.builder import Builder, Ending
from pytest_spike.agent.conversation import Ask
from pytest_spike.agent.designer import Designer, Draft
from pytest_spike.agent.reviewer import Review, review
from pytest_spike.core.package import Files
from pytest_spike.core.text import one_line
from pytest_spike.core.verdict import Verdict
from pytest_spike.engine.evidence import Transcript
from pytest_spike.engine.journal import Journal
from pytest_spike.engine.service import ModelService
from pytest_spike.ledger.rows import Purpose, RecordRow
from pytest_spike.templates.template import DESIGN, DesignCheck

_UNJUDGED = {"refused": "the model refused to go on", "overflowed": "the model overflowed its context a second time"}


def decide(verdict: Verdict | None, findings: list[str], *, can_fix: bool) -> str:
    """Only the gates accept or kill. A review can at most use up the fix round."""
    if verdict and can_fix and (findings or not verdict.pass_gate):
        return "fix"
    return "accept" if verdict and verdict.pass_gate else "kill"


class Journey:
    def __init__(self, service: ModelService, journal: Journal) -> None:
        self._service, self._journal = service, journal
        self._plan, self._cell = journal.plan, journal.cell
        self._brief = self._plan.briefs[self._cell.variant]
        self._folder = self._plan.paths.cell(self._cell.run_id)
        self._log = Transcript(self._folder, journal.label)
        self._vetted: tuple[bytes, DesignCheck, Review | None] = (b"", DesignCheck([]), None)

    def _ask(self, purpose: Purpose, model: str | None = None) -> Ask:
        return partial(self._service.ask, self._cell.run_id, model or self._cell.model, purpose)

    async def run(self) -> RecordRow:
        journal, config = self._journal, self._plan.config
        files: Files = {}
        if config.do_design:
            draft = await self._design()
            if not draft.check.rules_hash:
                reasons = [f"design: {problem}" for problem in draft.check.problems]
                self._judge("kill", reasons, None)
                return self._close(None, reasons, files, stage="design", finished=False, repairs=0, fail_gate="design")
            files = {DESIGN: draft.content}
        else:
            journal.stage("design", "skip")

        builder = Builder(self._ask("build"), self._log, journal.check, self._plan.template, config, self._brief, files)
        while True:
            journal.submit()
            ending = await builder.run()
            journal.freeze(files := builder.workspace.files, ending)
            findings = await self._vet(files.get(DESIGN, b""))
            unjudged = self._unjudged(ending, files)
            verdict = None if unjudged else await journal.play(files)
            reasons = verdict.reasons if verdict else [unjudged]
            decision = decide(verdict, findings, can_fix=journal.round == 0 and builder.turns_left > 0)
            self._judge(decision, reasons + findings * (decision == "fix"), verdict)
            if decision != "fix":
                break
            self._begin_fix(reasons + findings)
            builder.send_back(reasons + findings)
        facts = {"finished": ending == "finished", "repairs": builder.repairs, "ctx_compressed": builder.restarted}
        return self._close(verdict, reasons, files, stuck=ending == "stuck", **facts)

    @staticmethod
    def _unjudged(ending: Ending, files: Files) -> str:
        if ending != "finished" and not files.keys() - {DESIGN}:
            return f"build: {_UNJUDGED.get(ending, f'the builder was {ending}')}, with no game written"
        return f"build: {_UNJUDGED[ending]}" if ending in _UNJUDGED else ""

    async def _design(self) -> Draft:
        designer = Designer(self._ask("design"), self._log, self._plan.template)
        draft = self._gate(await designer.draft(self._brief), 1)
        if draft.check.problems and not draft.refused:
            draft = self._gate(await designer.revise(draft.check.problems), 2)
        if draft.check.rules_hash and (findings := await self._vet(draft.content)):
            self._begin_fix(findings)
            self._journal.at = "design"
            revised = self._gate(await designer.revise(findings), 1)
            # A reviewer's opinion must not cost a cell its verdict, so a revision that is worse is dropped.
            if revised.check.rules_hash and len(revised.check.problems) <= len(draft.check.problems):
                await self._vet((draft := revised).content)
        return draft

    def _gate(self, draft: Draft, attempt: int) -> Draft:
        (self._folder / DESIGN).write_bytes(draft.content)
        self._journal.stage("design", "ok", attempt=attempt)
        problems = [one_line(problem) for problem in draft.check.problems]
        self._journal.stage("schema_gate", "fail" if problems else "ok", attempt=attempt, problems=problems)
        return draft

    async def _vet(self, design: bytes) -> list[str]:
        """Dedup and review a design that has not been through them yet. Returns the new findings."""
        if design == self._vetted[0]:
            return []
        journal, reviewer, found = self._journal, self._plan.config.reviewer, None
        check = self._plan.template.check_design(design)
        if check.rules_hash:
            first = journal.shop.ledger.state.designs.get(check.rules_hash, self._cell.run_id)
            twin = {} if first == self._cell.run_id else {"duplicateOf": first}
            journal.stage("dedup_gate", "fail" if twin else "ok", designHash=check.rules_hash, **twin)
        if check.rules_hash and reviewer:
            journal.at = "adversary"
            ask = self._ask("review", reviewer)
            found = await review("review", ask, self._log, self._plan.template, self._brief, design.decode())
            journal.stage(
                "adversary", "fail" if found.findings else "ok", findings=found.findings, designHash=check.rules_hash
            )
        elif check.rules_hash:
            journal.stage("adversary", "skip")
        self._vetted = (design, check, found)
        return found.findings if found else []

    def _judge(self, decision: str, reasons: list[str], verdict: Verdict | None) -> None:
        self._journal.stage("judge", "ok" if decision == "accept" else "fail", decision=decision)
        self._journal.decide(decision, reasons, verdict)
        self._log("verdict", "\n".join([decision, *reasons]))

    def _begin_fix(self, reasons: list[str]) -> None:
        self._journal.round = 1
        self._journal.stage("fix", "ok", reasons=reasons)

    def _close(
        self, verdict: Verdict | None, reasons: list[str], files: Files, stuck: bool = False, **facts: Any
    ) -> RecordRow:
        design, check, found = self._vetted
        row = self._journal.closing(verdict, reasons, files, stuck=stuck, design_hash=check.rules_hash, **facts)
        row.title = one_line(check.title, 80)
        if found:
            row.design, row.severity = design.decode(), found.severity
        return row
