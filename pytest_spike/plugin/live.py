"""The engine's voice in pytest's terminal: a status line under the dots, or plain lines in a log."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator

import pytest

from pytest_spike.core.text import printable

LOG_SECONDS = 30


class Live:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._turn = threading.RLock()  # held by pytest while it prints, or captures a test's output
        self._lines: deque[str] = deque()
        self._drawn = False
        self._next_log = time.monotonic() + LOG_SECONDS / 3

    @property
    def _terminal(self) -> pytest.TerminalReporter | None:
        return self._config.pluginmanager.get_plugin("terminalreporter")

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        with self._turn:
            self._flush()
            yield

    def say(self, text: str) -> None:
        self._lines.append(f"spike: {printable(text)}")
        self.show(None)

    def show(self, status: Callable[[], str] | None) -> None:
        """Never blocks: what cannot be said now is said later."""
        if not self._turn.acquire(blocking=False):
            return
        try:
            terminal = self._terminal
            if status and terminal and not terminal.isatty() and time.monotonic() >= self._next_log:
                self._next_log = time.monotonic() + LOG_SECONDS
                self._lines.append(f"spike: {status()}")
            self._flush()
            if status and terminal and terminal.isatty():
                line = f"spike: {status()}"[: self._config.get_terminal_writer().fullwidth - 1]
                self._raw(f"\x1bD\x1bM\x1b7\x1b[B\r{line}\x1b8")  # make room below, draw there, and come back
                self._drawn = True
        except OSError:  # a closed terminal must not take the engine, and the replies in flight, with it
            pass
        finally:
            self._turn.release()

    def _raw(self, text: str) -> None:
        file = self._config.get_terminal_writer()._file  # past the writer, which would count this as printed text
        file.write(text.encode(file.encoding or "ascii", "replace").decode(file.encoding or "ascii"))
        file.flush()

    def _flush(self) -> None:
        if self._drawn:
            self._raw("\x1b[J")
            self._drawn = False
        while self._lines and (terminal := self._terminal):
            terminal.ensure_newline()
            if self._config.get_terminal_writer().width_of_current_line:
                terminal.line("")
            terminal.line(self._lines.popleft())
            terminal.flush()
