"""After the cells: audit, retest, then a few games into the feed, for as long as the checks agree."""

import asyncio
from functools import partial
from typing import Any, Literal

from pytest_spike.asking.service import ModelService
from pytest_spike.core.errors import InfraFault, Paused
from pytest_spike.generators.agent.reviewer import review
from pytest_spike.listener import Listener
from pytest_spike.pipeline.context import RunContext
from pytest_spike.pipeline.recorder import stage_row
from pytest_spike.publish.feed import Changed, Feed
from pytest_spike.publish.limits import audit_size, diverges, sample
from pytest_spike.store.cell_state import CellState, Ended
from pytest_spike.store.rows import FreezeRow, OpinionRow, StageStatus

UNPUBLISHED = "accept_unpublished"


class Publisher:
    """The steps of --publish. Each is in the ledger, so a rerun does only what is missing."""

    def __init__(self, context: RunContext, service: ModelService, listener: Listener) -> None:
        self._context = context
        self._plan = context.plan
        self._state = context.ledger.state
        self._service = service
        self._stops = context.stops
        self._listener = listener
        self._feed = Feed(self._plan)
        self._ended = {run_id: entry.ended for run_id, entry in self._state.cells.items() if entry.ended and entry.cell}
        self._accepts = [run_id for run_id, row in self._ended.items() if row.record.pass_gate]

    async def run(self) -> str | None:
        """Publish, and return why that could not be finished, if it could not.

        A freeze is in the ledger instead.
        """
        if self._plan.config.unfreeze and self._state.freeze:
            reason = f"--unfreeze, over: {self._state.freeze.reason}"
            self._context.ledger.append(FreezeRow(type="unfreeze", reason=reason))

        try:
            if not self._state.freeze:
                await self._second_opinions()
            for run_id in self._accepts:
                await self._consider(run_id)
            self._write_index()
        except (InfraFault, Paused, OSError) as error:
            return str(error)
        return None

    async def _second_opinions(self) -> None:
        """Audit and retest a sample of the designs, and freeze if the audits disagree too much."""
        limits = self._plan.limits
        config = self._plan.config
        seed = self._plan.paths.batch_id
        audited = sample(self._accepts, audit_size(len(self._accepts), limits.audit_ratio), seed)

        others = [run_id for run_id, row in self._ended.items() if row.design and not row.record.pass_gate]
        retested = [run_id for kind, run_id in self._state.opinions if kind == "retest"]
        for group in (self._accepts, others):
            retested += sample(group, limits.retests, seed)
        retested = list(dict.fromkeys(retested))[: limits.retests]

        asked = [self._opinion("audit", run_id, str(config.auditor)) for run_id in audited]
        asked += [self._opinion("retest", run_id, str(config.reviewer)) for run_id in retested]
        for result in await asyncio.gather(*asked, return_exceptions=True):  # all land before any failure counts
            if isinstance(result, BaseException):
                raise result

        audits = [
            row
            for (kind, run_id), row in self._state.opinions.items()
            if kind == "audit" and run_id not in self._state.waived
        ]
        against = sum(not row.agrees for row in audits)
        if diverges(against, len(audits), limits.audit_divergence):
            self._freeze(
                f"the auditor disagreed on {against} of {len(audits)} designs, over {limits.audit_divergence:.0%}"
            )

    async def _opinion(self, kind: Literal["audit", "retest"], run_id: str, model: str) -> None:
        row = self._ended[run_id]
        if (kind, run_id) in self._state.opinions or not row.design:
            return

        stage = self._plan.template.design
        assert stage
        brief = self._state.briefs[row.record.brief_variant].text
        ask = partial(self._service.ask, run_id, model, kind)
        found = await review(kind, ask, lambda *_: None, stage, brief, row.design)

        agrees = found.severity == row.severity
        self._context.ledger.append(
            OpinionRow(
                type=kind, run_id=run_id, model=model, severity=found.severity, agrees=agrees, findings=found.findings
            )
        )

    def _freeze(self, reason: str) -> None:
        self._context.ledger.append(FreezeRow(type="freeze", reason=reason))
        self._listener.say(f"PUBLISHING IS FROZEN: {reason}")

    def _published(self) -> list[Ended]:
        return [self._ended[run_id] for run_id in self._accepts if self._state[run_id].published]

    def _write_index(self) -> None:
        published = self._published()
        if published:
            self._feed.write_index(published)

    def _obstacle(self, row: Ended) -> str | None:
        """Why a game may not be published, or None if it may."""
        published = self._published()
        audit = self._state.opinions.get(("audit", row.record.run_id))
        if row.severity is None:
            return "it was never reviewed"
        if row.severity == "P0" or (audit and audit.severity == "P0"):
            return "a P0 finding stands"
        for other in published:
            if other.record.design_hash == row.record.design_hash:
                return f"it has the same rules as {other.record.run_id}"
        if len(published) >= self._plan.limits.canary:
            return f"the canary of {self._plan.limits.canary} games is full"
        if self._state.freeze:
            return "publishing is frozen"
        return None

    def _note(self, entry: CellState, stage: Literal["publish", "postcheck"], status: StageStatus, **data: Any) -> None:
        """Record a step in the ledger, unless it only repeats the last skip."""
        assert entry.cell and entry.ended
        last = entry.postcheck
        if stage == "publish":
            last = entry.publish
        if status == "skip" and last and last.data == data:
            return

        template = self._plan.template.name
        version = entry.ended.record.version_id
        row = stage_row(template, entry.cell, entry.round, stage, status, data=data, version_id=version)
        self._context.ledger.append(row)

    async def _consider(self, run_id: str) -> None:
        """Bring one accepted game's place in the feed up to date."""
        entry = self._state[run_id]
        row = self._ended[run_id]
        if entry.published and self._feed.has(run_id):
            self._feed.renew(row)
            return

        self._freeze_after_failures()
        has_failed = any(step and step.status == "fail" for step in (entry.publish, entry.postcheck))
        if has_failed:  # it is tried again only after an unfreeze
            self._feed.remove(run_id)
            return

        obstacle = None
        if not entry.published:
            obstacle = self._obstacle(row)
        if obstacle:
            self._feed.remove(run_id)
            self._note(entry, "publish", "skip", decision=UNPUBLISHED, reason=obstacle)
            return

        reason = self._stops.reason()
        if reason:
            raise Paused(reason)
        await self._publish(entry, row)
        if not entry.published:
            self._feed.remove(run_id)
            self._freeze_after_failures()

    def _freeze_after_failures(self) -> None:
        limit = self._plan.limits.publish_failures
        if not self._state.freeze and self._state.publish_failures >= limit:
            self._freeze(f"{limit} games in a row failed to publish")

    async def _publish(self, entry: CellState, row: Ended) -> None:
        """Put a game in the feed, and check that it starts from there."""
        try:
            self._feed.add(row)
        except (Changed, OSError, ValueError) as error:
            self._note(entry, "publish", "fail", decision=UNPUBLISHED, reason=str(error))
            return
        self._note(entry, "publish", "ok")

        try:
            problem = await self._context.judge.boot_problem(self._feed.page(row))
        except (Changed, OSError) as error:
            problem = str(error)
        except InfraFault as fault:  # the browser's fault is not the game's
            self._note(entry, "postcheck", "infra_fail", reason=str(fault))
            raise

        if problem:
            self._note(entry, "postcheck", "fail", decision=UNPUBLISHED, reason=problem)
        else:
            self._note(entry, "postcheck", "ok")
            self._write_index()
