"""What has been stopped in this run, and the one signal that everything which waits listens to."""

import asyncio
import contextlib
from collections.abc import Iterable

from pytest_spike.browser.pool import Pool
from pytest_spike.core.errors import InfraFault, Paused
from pytest_spike.engine.listener import Listener
from pytest_spike.ledger.rows import StopKind, StopRow
from pytest_spike.ledger.store import Ledger

_URGENT = ("interrupted", "maxfail", "deadline", "disk")  # these do not wait for queued plays either


class Stops:
    def __init__(self, ledger: Ledger, pool: Pool, listener: Listener) -> None:
        self._ledger, self._pool, self._listener = ledger, pool, listener
        self._by_model: dict[str | None, StopRow] = {}  # None: the whole batch
        self._closed: dict[str, StopRow] = {}
        self._change = asyncio.Event()

    def trip(self, kind: StopKind, reason: str, models: Iterable[str] = (), *, only_new_cells: bool = False) -> None:
        """Stop some models, or with none named the batch. The first reason stands."""
        if kind in _URGENT:
            self._pool.refuse(Paused(reason))
        row = StopRow(kind=kind, reason=reason, models=list(models))
        targets: list[str | None] = [*row.models] or [None]
        if all(self.reason(name, new_cell=only_new_cells) for name in targets):
            return
        for name in targets:
            if name and only_new_cells:
                self._closed.setdefault(name, row)
            else:
                self._by_model.setdefault(name, row)
        with contextlib.suppress(InfraFault):  # a full disk must not keep a stop from taking effect
            self._ledger.append(row)
        self._listener.say(f"stopping {', '.join(row.models) or 'the batch'}: {reason}")
        self.notify()

    def reason(self, model: str | None = None, *, new_cell: bool = False) -> str | None:
        row = self._by_model.get(model) or self._by_model.get(None) or (new_cell and self._closed.get(model or ""))
        return row.reason if row else None

    def check(self, model: str) -> None:
        if reason := self.reason(model):
            raise Paused(reason)

    def notify(self) -> None:
        self._change.set()
        self._change = asyncio.Event()

    async def wait(self, seconds: float | None) -> None:
        """Until something changes, or for `seconds` at most."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._change.wait()
