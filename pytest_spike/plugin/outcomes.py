"""Where outcomes are posted by one thread and awaited by another."""

import threading
from collections.abc import Iterator

from pytest_spike.core.records import Outcome


class OutcomeQueue:
    """The outcomes of a run's cells, in the order in which they came."""

    def __init__(self) -> None:
        self.interrupted = False
        self._outcomes: dict[str, Outcome] = {}
        self._order: list[str] = []
        self._closed = threading.Event()
        self._changed = threading.Condition()

    def post(self, outcome: Outcome) -> None:
        with self._changed:
            self._outcomes[outcome.run_id] = outcome
            self._order.append(outcome.run_id)
            self._changed.notify_all()

    def all(self) -> list[Outcome]:
        return list(self._outcomes.values())

    def close(self) -> None:
        """No more outcomes will come."""
        with self._changed:
            self._closed.set()
            self._changed.notify_all()

    def wait_until_closed(self) -> None:
        while not self._closed.wait(1):
            pass

    def wait_for(self, run_id: str) -> Outcome | None:
        """Wait for a cell's outcome. It is None if the queue closes first."""
        with self._changed:
            while run_id not in self._outcomes and not self._closed.is_set():
                self._changed.wait(1)  # on Windows, a wait with no timeout cannot be interrupted
            return self._outcomes.get(run_id)

    def as_posted(self) -> Iterator[str]:
        """Yield each run_id as its outcome is posted, until the queue closes."""
        position = 0
        while True:
            with self._changed:
                while position == len(self._order) and not self._closed.is_set():
                    self._changed.wait(1)
            fresh = self._order[position:]
            if not fresh:
                return
            position += len(fresh)
            yield from fresh
