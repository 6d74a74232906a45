"""How a run tells whoever started it what is going on."""

from pytest_spike.core.records import Outcome
from pytest_spike.core.text import printable
from pytest_spike.store.state import State


class Listener:
    """Hears a run's progress, on the engine's event loop. By default it does nothing."""

    def say(self, text: str) -> None:
        """Show a line to the user."""

    def warn(self, text: str) -> None:
        self.say(f"warning: {text}")

    def started(self) -> None:
        """Called when nothing can refuse the run any more."""

    def ended(self, outcome: Outcome) -> None:
        """Called once for each cell, also for those that are replayed or never started."""

    def tick(self, state: State) -> None:
        """Called about twice a second."""


class Printing(Listener):
    """Prints a run's messages on the standard output."""

    def say(self, text: str) -> None:
        print(printable(text))
