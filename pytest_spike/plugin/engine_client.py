"""pytest's end of the engine's process: it launches the run, passes signals on, and hears its news."""

import contextlib
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from typing import Any

import pytest

from pytest_spike.core.records import Outcome
from pytest_spike.engine import messages
from pytest_spike.engine.messages import Finished, Launch, Order, Outbox
from pytest_spike.plugin.outcomes import OutcomeQueue
from pytest_spike.plugin.status_line import StatusLine
from pytest_spike.store.rows import StopKind
from pytest_spike.system.channel import Spawned

_ECHO_SECONDS = 0.1  # launchers pass on a signal that we got too
_EXIT_SECONDS = 5


class EngineClient:
    """Speaks to a process that waits for its launch."""

    def __init__(self, process: Spawned, status_line: StatusLine) -> None:
        self.outcomes = OutcomeQueue()
        self.launched = False
        self.finished: Finished | None = None  # still None at the end if the process died
        self.on_outcome: Callable[[Outcome], None] = lambda outcome: None
        self.on_job: Callable[[str, str], None] = lambda worker, job: None
        self.on_interrupt: Callable[[], None] = lambda: None
        self.on_finished: Callable[[], None] = lambda: None
        self._status_line = status_line
        self._under_way = threading.Event()
        self._handlers: dict[signal.Signals, Any] = {}
        self._interrupted_at = 0.0
        self._told_of_interrupt = False
        self._process, self._connection = process
        self._outbox = Outbox(self._connection)
        self._listening = threading.Thread(target=self._listen, name="spike-news", daemon=True)

    def launch(self, launch: Launch) -> None:
        """Start the run, and from then on pass signals to it and listen to its news."""
        self.launched = True
        self._outbox.send(launch)
        if threading.current_thread() is threading.main_thread():
            for number in messages.stop_signals():
                self._handlers[number] = signal.signal(number, self._on_signal)
        self._listening.start()

    def wait_until_under_way(self) -> None:
        """Wait until the run has started. Raises pytest's UsageError if the run is refused."""
        while not self._under_way.wait(1):
            pass
        if self.finished and self.finished.refusal and not self.outcomes.interrupted:
            raise pytest.UsageError(self.finished.refusal)

    def send(self, order: Order) -> None:
        if self.launched:
            self._outbox.send(order)

    def stop(self, kind: StopKind, reason: str) -> None:
        self.send(messages.StopOrder(kind, reason))

    def _listen(self) -> None:
        for news in messages.received(self._connection):
            self._tell_of_interrupt()
            match news:
                case Outcome():
                    self.outcomes.post(news)
                    self.on_outcome(news)
                case messages.Said(text):
                    self._status_line.say(text)
                case messages.Status(text):
                    self._status_line.show(text)
                case messages.JobFor(worker, job):
                    self.on_job(worker, job)
                case messages.Started():
                    self._under_way.set()
                case Finished():
                    self.finished = news
                    break

        self.outcomes.close()
        self.on_finished()
        self._under_way.set()

    def _tell_of_interrupt(self) -> None:
        """Announce an interrupt, once.

        The signal handler cannot do it, since it may have interrupted the holder of a lock.
        """
        if self.outcomes.interrupted and not self._told_of_interrupt:
            self._told_of_interrupt = True
            self._status_line.say("letting the replies in flight land; Ctrl-C again does not wait for them")
            self.on_interrupt()

    def _on_signal(self, number: int, frame: object) -> None:
        """The first signal stops the run gently, and a second one aborts it."""
        is_hang_up = number not in (signal.SIGINT, signal.SIGTERM)  # a closing terminal may send several
        if self.outcomes.interrupted and is_hang_up:
            return
        if not self._listening.is_alive() and self._under_way.is_set():
            raise KeyboardInterrupt

        if not self.outcomes.interrupted:
            self.outcomes.interrupted = True
            self._interrupted_at = time.monotonic()
            self.stop("interrupted", "interrupted; run the same command to go on")
        elif time.monotonic() - self._interrupted_at > _ECHO_SECONDS:
            self.send(messages.Abort())

    def join(self) -> None:
        """Wait for the engine's last message, and put the signal handlers back."""
        while self._listening.is_alive():
            self._listening.join(1)
        while self._handlers:
            signal.signal(*self._handlers.popitem())

    def close(self) -> None:
        """End its process, which first has a moment to end by itself."""
        if self.launched:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(_EXIT_SECONDS)
        self._process.kill()
        self._outbox.close()
        self._process.wait()
