"""Whether a failed request is tried again, and when. Pure."""

import random
from collections import defaultdict

from pytest_spike.core.cells import Cell
from pytest_spike.core.config import Limits
from pytest_spike.llm.faults import ProviderFault

_LONGEST_PAUSE = 60  # seconds


class Retries:
    """The attempts at one request. An outage is waited out by the clock, and any other fault has a number of tries."""

    def __init__(self, limits: Limits) -> None:
        self.failures = 0
        self._limits = limits
        self._outage_began: float | None = None

    def pause(self, fault: ProviderFault) -> float:
        """The seconds to wait before the next attempt: a backoff, or what the provider asks for."""
        doubled = self._limits.retry_seconds * 2.0 ** min(self.failures, 30)
        backoff = min(_LONGEST_PAUSE, doubled) * random.uniform(0.75, 1)
        return max(fault.retry_after or 0, backoff)

    def is_outage(self, fault: ProviderFault, *, host_has_answered: bool) -> bool:
        """Whether a fault is temporary, and its attempts cost nothing.

        An address that never answered is just wrong.
        """
        passes = fault.kind in ("rate", "overload") or (fault.kind == "unreachable" and host_has_answered)
        return passes and not fault.billed and self._limits.outage_minutes > 0

    def outage_left(self, now: float) -> float:
        """The seconds for which the outage is still waited out."""
        if self._outage_began is None:
            self._outage_began = now
        return self._outage_began + self._limits.outage_minutes * 60 - now


class BadRequests:
    """Tells an endpoint that refuses a model's requests from one that refuses a single cell's."""

    def __init__(self, briefs: int) -> None:
        self._one_brief = briefs == 1
        self._standing: dict[str, list[tuple[Cell | None, int]]] = defaultdict(list)

    def answered(self, model: str, turn: int) -> None:
        """Note that a request was answered.

        A conversation got this far, so what was refused no later was that cell's own trouble.
        """
        self._standing[model] = [(cell, refused) for cell, refused in self._standing[model] if refused > turn]

    def refused(self, model: str, cell: Cell | None, turn: int) -> bool:
        """Whether the model should stop: two cells were refused, on two briefs unless there is only one."""
        self._standing[model].append((cell, turn))
        cells = {cell for cell, _ in self._standing[model] if cell}
        if self._one_brief:
            return len(cells) > 1
        return len({cell.variant for cell in cells}) > 1
