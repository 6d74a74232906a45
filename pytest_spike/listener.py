"""How a run tells whoever started it what is going on."""

from pytest_spike.core.records import Outcome
from pytest_spike.core.text import printable
from pytest_spike.store.state import State


class Listener:
    """Called on the engine's event loop. By default it hears nothing."""

    def say(self, text: str) -> None:
        """A line for the user."""

    def warn(self, text: str) -> None:
        self.say(f"warning: {text}")

    def started(self) -> None:
        """Nothing can refuse the run any more."""

    def ended(self, outcome: Outcome) -> None:
        """Once for each cell, also for those that are replayed or never started."""

    def tick(self, state: State) -> None:
        """About twice a second."""


class Printing(Listener):
    """Says it on the standard output."""

    def say(self, text: str) -> None:
        print(printable(text))
