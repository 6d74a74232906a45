"""What pytest's process and the engine's say to each other, over the channel between them."""

import contextlib
import itertools
import queue
import signal
import threading
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection
from typing import NamedTuple

from pytest_spike.core.config import BatchConfig
from pytest_spike.core.records import Outcome
from pytest_spike.store.rows import StopKind
from pytest_spike.system import channel

_GATHER_SECONDS = 0.03  # between sends, since it costs more to wake the other process than to handle a message


class Launch(NamedTuple):
    """The first order: run these cells, with the environment and import path that the conftests have left."""

    config: BatchConfig
    runner: str | None
    run_ids: list[str]
    command: str
    max_failures: int
    local_workers: int | None  # under xdist, which then has the browsers
    pid: int
    cwd: str
    environ: dict[str, str]
    import_path: list[str]


class StopOrder(NamedTuple):
    """Start no new request, and let those in flight land."""

    kind: StopKind
    reason: str


class Abort(NamedTuple):
    """Do not wait for the requests in flight."""


class WorkerJoined(NamedTuple):
    """An xdist worker lends its browser."""

    worker: str


class WorkerSaid(NamedTuple):
    """A worker's answer to a job, or None if it is gone."""

    worker: str
    answer: str | None


class WorkersGone(NamedTuple):
    """No worker is left, and none will come."""


class Said(NamedTuple):
    """A line for the user."""

    text: str


class Status(NamedTuple):
    """How far the run has got, in one line."""

    text: str


class Started(NamedTuple):
    """Nothing can refuse the run any more."""


class JobFor(NamedTuple):
    """A browser job, to be passed on to a worker."""

    worker: str
    job: str


class Finished(NamedTuple):
    """The engine's last word. `crash` is the traceback of a fault of its own."""

    refusal: str | None = None
    crash: str | None = None
    stops: tuple[str, ...] = ()  # their kinds
    publishing_held: bool = False
    heading: str = ""
    summary: tuple[str, ...] = ()


Order = Launch | StopOrder | Abort | WorkerJoined | WorkerSaid | WorkersGone
News = Said | Status | Started | Outcome | JobFor | Finished


class Outbox:
    """Sends lists of messages from a thread, so that neither a signal handler nor an event loop ever has to wait."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._queue: queue.SimpleQueue[Order | News | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._send_all, name="spike-outbox", daemon=True)
        self._thread.start()

    def send(self, message: Order | News) -> None:
        self._queue.put(message)

    def close(self) -> None:
        """Wait until all has been sent, or the other side is gone."""
        self._queue.put(None)
        self._thread.join()

    def _send_all(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                waiting = [self._queue.get()]
                while not self._queue.empty():
                    waiting.append(self._queue.get())
                self._connection.send([message for message in waiting if message is not None])
                if None in waiting:
                    return
                time.sleep(_GATHER_SECONDS)


def received(connection: Connection) -> Iterator[Order | News]:
    """Each message, until the other side closes the channel or dies."""
    return itertools.chain.from_iterable(channel.received(connection))


def stop_signals() -> list[signal.Signals]:
    """The signals that mean an orderly stop. Under nohup, a hang-up means nothing."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        numbers.append(signal.SIGHUP)
    return numbers
