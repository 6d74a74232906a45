"""After the cells: audit, retest, then a few games into the feed, for as long as the checks agree."""

import asyncio
from functools import partial
from typing import Any, Literal

from pytest_spike.agent.reviewer import review
from pytest_spike.core.errors import InfraFault, Paused
from pytest_spike.engine import rules
from pytest_spike.engine.feed import Changed, Feed
from pytest_spike.engine.journal import Workshop, stage_row
from pytest_spike.engine.listener import Listener
from pytest_spike.engine.service import ModelService
from pytest_spike.engine.stops import Stops
from pytest_spike.ledger.rows import FreezeRow, OpinionRow, RecordRow, StageStatus
from pytest_spike.ledger.state import CellState

UNPUBLISHED = "accept_unpublished"


class Publisher:
    def __init__(self, shop: Workshop, service: ModelService, stops: Stops, listener: Listener) -> None:
        self._shop, self._plan, self._state = shop, shop.plan, shop.ledger.state
        self._service, self._stops, self._listener = service, stops, listener
        self._feed = Feed(self._plan.paths, self._plan.source)
        self._ended = {
            run_id: entry.closing for run_id, entry in self._state.cells.items() if entry.closing and entry.cell
        }
        self._accepts = [run_id for run_id, closing in self._ended.items() if closing.record.pass_gate]

    async def run(self) -> str | None:
        """Returns why publishing could not be finished, if it could not. A freeze is in the ledger instead."""
        if self._plan.config.unfreeze and self._state.freeze:
            self._shop.ledger.append(
                FreezeRow(type="unfreeze", reason=f"--unfreeze, over: {self._state.freeze.reason}")
            )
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
        limits, config, seed = self._plan.limits, self._plan.config, self._plan.paths.batch_id
        audited = rules.sample(self._accepts, rules.audit_size(len(self._accepts), limits.audit_ratio), seed)
        others = [run_id for run_id, closing in self._ended.items() if closing.design and not closing.record.pass_gate]
        retested = [run_id for kind, run_id in self._state.opinions if kind == "retest"]
        retested += [
            run_id for group in (self._accepts, others) for run_id in rules.sample(group, limits.retests, seed)
        ]
        asked = [self._opinion("audit", run_id, str(config.auditor)) for run_id in audited]
        asked += [
            self._opinion("retest", run_id, str(config.reviewer))
            for run_id in [*dict.fromkeys(retested)][: limits.retests]
        ]
        for result in await asyncio.gather(
            *asked, return_exceptions=True
        ):  # each is let land before any failure counts
            if isinstance(result, BaseException):
                raise result
        audits = [
            row
            for (kind, run_id), row in self._state.opinions.items()
            if kind == "audit" and run_id not in self._state.waived
        ]
        if rules.diverges(against := sum(not row.agrees for row in audits), len(audits), limits.audit_divergence):
            self._freeze(
                f"the auditor disagreed on {against} of {len(audits)} designs, over {limits.audit_divergence:.0%}"
            )

    async def _opinion(self, kind: Literal["audit", "retest"], run_id: str, model: str) -> None:
        closing = self._ended[run_id]
        if (kind, run_id) in self._state.opinions or not closing.design:
            return
        brief = self._state.identity[f"the brief of {closing.record.brief_variant.casefold()}"]
        ask = partial(self._service.ask, run_id, model, kind)
        found = await review(kind, ask, lambda *_: None, self._plan.template, brief, closing.design)
        agrees = found.severity == closing.severity
        self._shop.ledger.append(
            OpinionRow(
                type=kind, run_id=run_id, model=model, severity=found.severity, agrees=agrees, findings=found.findings
            )
        )

    def _freeze(self, reason: str) -> None:
        self._shop.ledger.append(FreezeRow(type="freeze", reason=reason))
        self._listener.say(f"PUBLISHING IS FROZEN: {reason}")

    def _published(self) -> list[RecordRow]:
        return [closing for run_id, closing in self._ended.items() if self._state[run_id].published]

    def _write_index(self) -> None:
        if published := self._published():
            self._feed.write_index(published)

    def _obstacle(self, closing: RecordRow) -> str | None:
        published, audit = self._published(), self._state.opinions.get(("audit", closing.record.run_id))
        if closing.severity is None:
            return "it was never reviewed"
        if closing.severity == "P0" or (audit and audit.severity == "P0"):
            return "a P0 finding stands"
        if twin := next((row for row in published if row.record.design_hash == closing.record.design_hash), None):
            return f"it has the same rules as {twin.record.run_id}"
        if len(published) >= self._plan.limits.canary:
            return f"the canary of {self._plan.limits.canary} games is full"
        return "publishing is frozen" if self._state.freeze else None

    def _note(self, entry: CellState, stage: Literal["publish", "postcheck"], status: StageStatus, **data: Any) -> None:
        assert entry.cell and entry.closing
        last = entry.publish if stage == "publish" else entry.postcheck
        if status != "skip" or not last or last.data != data:
            version = entry.closing.record.version_id
            self._shop.ledger.append(
                stage_row(self._plan, entry.cell, entry.round, stage, status, data=data, version_id=version)
            )

    async def _consider(self, run_id: str) -> None:
        entry, closing = self._state[run_id], self._ended[run_id]
        if entry.published and self._feed.has(run_id):
            return None
        if not self._state.freeze and self._state.publish_failures >= (limit := self._plan.limits.publish_failures):
            self._freeze(f"{limit} games in a row failed to publish")
        if any(row and row.status == "fail" for row in (entry.publish, entry.postcheck)):
            return self._feed.remove(run_id)  # it is tried again only after an unfreeze
        if not entry.published and (obstacle := self._obstacle(closing)):
            self._feed.remove(run_id)
            return self._note(entry, "publish", "skip", decision=UNPUBLISHED, reason=obstacle)
        if reason := self._stops.reason():
            raise Paused(reason)
        await self._publish(entry, closing)
        return await (asyncio.sleep(0) if entry.published else self._consider(run_id))

    async def _publish(self, entry: CellState, closing: RecordRow) -> None:
        try:
            self._feed.add(closing)
        except (Changed, OSError, ValueError) as error:
            return self._note(entry, "publish", "fail", decision=UNPUBLISHED, reason=str(error))
        self._note(entry, "publish", "ok")
        try:
            problem = (await self._shop.pool.run({"kind": "boot", "files": {"index.html": self._feed.page(closing)}}))[
                "problem"
            ]
        except (Changed, OSError) as error:
            problem = str(error)
        except InfraFault as fault:  # the browser's fault is not the game's
            self._note(entry, "postcheck", "infra_fail", reason=str(fault))
            raise
        if problem:
            return self._note(entry, "postcheck", "fail", decision=UNPUBLISHED, reason=problem)
        self._note(entry, "postcheck", "ok")
        return self._write_index()
