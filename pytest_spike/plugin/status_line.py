"""The engine's voice in pytest's terminal: a status line under the dots, or plain lines in a log."""

import contextlib
import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

from pytest_spike.core.text import printable
from pytest_spike.plugin import compat

if TYPE_CHECKING:
    from rich.console import Console

LOG_SECONDS = 30


class StatusLine:
    """Shows the engine's messages and status.

    It never blocks: what cannot be said now, because pytest is printing or capturing, is said
    later.
    """

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._turn = threading.RLock()  # held by pytest while it prints, or captures a test's output
        self._lines: deque[str] = deque()
        self._console: Console | None = None
        self._drawn = False
        self._next_log = time.monotonic() + LOG_SECONDS / 3

    @property
    def _terminal(self) -> pytest.TerminalReporter | None:
        return self._config.pluginmanager.get_plugin("terminalreporter")

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Hold the engine's messages back while pytest prints, or runs a test."""
        with self._turn:
            self._flush()
            yield

    def say(self, text: str) -> None:
        self._lines.append(f"spike: {printable(text)}")
        self.show(None)

    def show(self, status: str | None) -> None:
        """Print the lines that are waiting, then the status if there is one."""
        if not self._turn.acquire(blocking=False):
            return
        try:
            is_terminal = self._terminal and self._terminal.isatty()
            if status and not is_terminal and time.monotonic() >= self._next_log:
                self._next_log = time.monotonic() + LOG_SECONDS
                self._lines.append(f"spike: {status}")
            self._flush()
            if status and is_terminal:
                self._draw(f"spike: {status}")
        except OSError:  # a closed terminal must not keep the engine's news from being heard
            pass
        finally:
            self._turn.release()

    def _draw(self, line: str) -> None:
        """Put `line` under pytest's own, and the cursor back. rich's Live cannot share a screen with a half line."""
        from rich.console import Console
        from rich.control import Control

        self._console = self._console or Console(file=compat.terminal_file(self._config), force_terminal=True)
        writer = self._config.get_terminal_writer()
        encoding = self._console.encoding
        text = line.encode(encoding, "replace").decode(encoding).ljust(writer.fullwidth)

        with self._console:
            self._console.line()
            self._console.print(
                text, width=writer.fullwidth - 1, no_wrap=True, overflow="crop", markup=False, highlight=False, end=""
            )
            self._console.control(Control.move_to_column(writer.width_of_current_line, y=-1))
        self._drawn = bool(line)

    def _flush(self) -> None:
        if self._drawn:
            self._draw("")
        terminal = self._terminal
        while self._lines and terminal:
            terminal.ensure_newline()
            if self._config.get_terminal_writer().width_of_current_line:
                terminal.line("")
            terminal.line(self._lines.popleft())
            terminal.flush()
