"""Where outcomes are posted by one thread and awaited by another."""

import threading
from collections.abc import Iterator

from pytest_spike.core.records import Outcome


class Board:
    def __init__(self) -> None:
        self.interrupted = False
        self._outcomes: dict[str, Outcome] = {}
        self._order: list[str] = []
        self._closed = False
        self._changed = threading.Condition()

    def post(self, outcome: Outcome) -> None:
        with self._changed:
            self._outcomes[outcome.run_id] = outcome
            self._order.append(outcome.run_id)
            self._changed.notify_all()

    def close(self) -> None:
        """No more outcomes will come."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def wait_for(self, run_id: str | None) -> Outcome | None:
        """With None, wait until the board is closed."""
        with self._changed:
            while run_id not in self._outcomes and not self._closed:
                self._changed.wait(1)  # on Windows, a wait with no timeout cannot be interrupted
            return self._outcomes.get(run_id or "")

    def as_posted(self) -> Iterator[str]:
        position = 0
        while True:
            with self._changed:
                while position == len(self._order) and not self._closed:
                    self._changed.wait(1)
                fresh = self._order[position:]
            if not fresh:
                return
            position += len(fresh)
            yield from fresh
