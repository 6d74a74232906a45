"""Sends what a runner prints to its own cell's transcript, though many cells and batches share the process."""

import contextlib
import sys
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TextIO

from pytest_spike.system.privacy import Privacy

_transcript: ContextVar[tuple[Path, Privacy] | None] = ContextVar("transcript", default=None)


class _Routed:
    """Stands in for `sys.stdout` or `sys.stderr` for as long as any call of a runner needs it."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self.users = 0

    def write(self, text: str) -> int:
        transcript = _transcript.get()
        if transcript is None:
            return self.stream.write(text)
        path, privacy = transcript
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8") as file:
            file.write(privacy.hide(text))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


@contextlib.contextmanager
def _routing(name: str) -> Iterator[None]:
    routed = getattr(sys, name)
    if not isinstance(routed, _Routed):
        routed = _Routed(routed)
    routed.users += 1
    setattr(sys, name, routed)
    try:
        yield
    finally:
        routed.users -= 1
        if not routed.users and getattr(sys, name) is routed:
            setattr(sys, name, routed.stream)


@contextlib.contextmanager
def printing_to(path: Path, privacy: Privacy) -> Iterator[None]:
    """Send what is printed to `path`, in the current task and the tasks and threads that it starts."""
    token = _transcript.set((path, privacy))
    try:
        with _routing("stdout"), _routing("stderr"):
            yield
    finally:
        _transcript.reset(token)
