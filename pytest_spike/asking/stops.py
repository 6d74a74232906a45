"""What has been stopped in this run, and the one signal that everything which waits listens to."""

import asyncio
import contextlib
from collections.abc import Iterable

from pytest_spike.core.errors import InfraFault, Paused
from pytest_spike.judging.pool import Pool
from pytest_spike.listener import Listener
from pytest_spike.store.rows import StopKind, StopRow
from pytest_spike.store.store import Ledger

_URGENT = ("interrupted", "maxfail", "deadline", "disk")  # these do not wait for queued plays either


class StopSignals:
    """The stops of one run. A stop lets the requests in flight land, and starts no more."""

    def __init__(self, ledger: Ledger, pool: Pool, listener: Listener) -> None:
        self.disk_is_full = False
        self.interrupted = asyncio.Event()
        self._ledger = ledger
        self._pool = pool
        self._listener = listener
        self._stopped: dict[str | None, StopRow] = {}  # by model; None is the whole batch
        self._no_new_cells: dict[str | None, StopRow] = {}
        self._change = asyncio.Event()

    def stop(self, kind: StopKind, reason: str, models: Iterable[str] = (), *, only_new_cells: bool = False) -> None:
        """Stop some models, or with none named the batch. The first reason stands."""
        self.disk_is_full |= kind == "disk"
        if kind == "interrupted":
            self.interrupted.set()
        if kind in _URGENT:
            self._pool.shut(Paused(reason))

        row = StopRow(kind=kind, reason=reason, models=list(models))
        targets: list[str | None] = [*row.models] or [None]
        if all(self.reason(name, new_cell=only_new_cells) for name in targets):
            return

        stops = self._stopped
        if only_new_cells:
            stops = self._no_new_cells
        for name in targets:
            stops.setdefault(name, row)

        with contextlib.suppress(InfraFault):  # a full disk must not keep a stop from taking effect
            self._ledger.append(row)
        self._listener.say(f"stopping {', '.join(row.models) or 'the batch'}: {reason}")
        self.notify()

    def reason(self, model: str | None = None, *, new_cell: bool = False) -> str | None:
        """Why the model or the whole batch is stopped, or None if it may go on."""
        row = self._stopped.get(model) or self._stopped.get(None)
        if not row and new_cell:
            row = self._no_new_cells.get(model)
        if row:
            return row.reason
        return None

    def is_stopped_alone(self, model: str) -> bool:
        return model in self._stopped

    def check(self, model: str) -> None:
        """Raise `Paused` if the model or the batch is stopped."""
        reason = self.reason(model)
        if reason:
            raise Paused(reason)

    def notify(self) -> None:
        """Wake everything that waits."""
        self._change.set()
        self._change = asyncio.Event()

    async def wait(self, seconds: float | None = None) -> None:
        """Wait until something changes, or for `seconds` at most."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._change.wait()
