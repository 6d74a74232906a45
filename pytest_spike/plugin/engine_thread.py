"""The engine on its own thread, so that pytest's stays free to run tests and to take signals."""

import asyncio
import contextlib
import os
import signal
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import pytest

from pytest_spike.core.records import Outcome
from pytest_spike.engine.batch import Batch
from pytest_spike.engine.listener import Listener
from pytest_spike.ledger.paths import BatchPaths
from pytest_spike.ledger.rows import StopKind
from pytest_spike.ledger.state import State
from pytest_spike.plugin.board import Board
from pytest_spike.plugin.live import Live
from pytest_spike.report import summary
from pytest_spike.report.progress import progress


class EngineThread(Listener):
    def __init__(self, paths: BatchPaths, live: Live) -> None:
        self.board = Board()
        self.batch: Batch | None = None
        self.error: BaseException | None = None
        self.on_interrupt: Callable[[], None] = lambda: None
        self.on_ended: Callable[[Outcome], None] = lambda outcome: None
        self.on_finished: Callable[[], None] = lambda: None
        self._paths, self._live = paths, live
        self._loop = asyncio.new_event_loop()
        self._task: asyncio.Task[object] | None = None
        self._thread: threading.Thread | None = None
        self._under_way = threading.Event()
        self._handlers: dict[signal.Signals, Any] = {}
        self._interrupted_at = 0.0

    def say(self, text: str) -> None:
        self._live.say(text)

    def started(self) -> None:
        self._under_way.set()

    def ended(self, outcome: Outcome) -> None:
        self.board.post(outcome)
        self.on_ended(outcome)

    def tick(self, state: State) -> None:
        self._live.show(lambda: str(progress(summary.Batch(self._paths, state), datetime.now(UTC), alive=True)))

    def call(self, function: Callable[..., object], *arguments: object) -> None:
        """Run something on the engine's loop, if there still is one."""
        with contextlib.suppress(RuntimeError):
            self._loop.call_soon_threadsafe(function, *arguments)

    def start(self, batch: Batch, finally_: Callable[[State], None]) -> None:
        """Returns once the run is under way, or has ended with `error`."""
        self.batch, self._task = batch, self._loop.create_task(batch.run(finally_))
        if threading.current_thread() is threading.main_thread():
            self._handlers = {
                number: signal.signal(number, self._on_signal) for number in (signal.SIGINT, signal.SIGTERM)
            }
        self._thread = threading.Thread(target=self._run, args=[self._task], name="spike-engine")
        self._thread.start()
        while not self._under_way.wait(1):
            pass

    def _run(self, task: asyncio.Task[object]) -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop):
                self._loop.run_until_complete(task)
        except asyncio.CancelledError:
            pass
        except BaseException as error:
            self.error = error
        finally:
            self._loop.close()
            self.board.close()
            self.on_finished()
            self._under_way.set()

    def stop(self, kind: StopKind, reason: str) -> None:
        if self.batch:
            self.call(self.batch.stop, kind, reason)

    def _on_signal(self, number: int, frame: object) -> None:
        if self._loop.is_closed():
            raise KeyboardInterrupt
        if not self.board.interrupted:
            self.board.interrupted, self._interrupted_at = True, time.monotonic()
            self.stop("interrupted", "interrupted; run the same command to go on")
            self.call(self.say, "letting the replies in flight land; Ctrl-C again does not wait for them")
            self.call(self.on_interrupt)
        elif self._task and time.monotonic() - self._interrupted_at > 0.1:  # launchers pass on a signal that we got too
            self.call(self._task.cancel)
            threading.Thread(target=self._leave_if_stuck, daemon=True).start()

    def _leave_if_stuck(self) -> None:
        """A runner in a blocking call cannot be cancelled. The ledger is already on disk."""
        time.sleep(5)
        if not self._loop.is_closed():
            os._exit(pytest.ExitCode.INTERRUPTED)

    def join(self) -> None:
        while self._thread and self._thread.is_alive():
            self._thread.join(1)
        self._loop.close()
        while self._handlers:
            signal.signal(*self._handlers.popitem())
