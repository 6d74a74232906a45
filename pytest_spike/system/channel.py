"""A Python process of ours, and the two-way channel to it. The engine and each browser run in one."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from multiprocessing.connection import Connection, Pipe
from typing import Any

Spawned = tuple["subprocess.Popen[bytes]", Connection]


def spawn(module: str, *files: int) -> Spawned:
    """Start a module. Its arguments are the descriptors of its end of the channel, and of `files`.

    It has a session of its own, so that a terminal's signals reach neither it nor its browsers. What it prints goes
    to standard error. It never runs under -O, which would switch off the asserts that gates are made of.
    """
    ours, theirs = Pipe()
    with theirs:
        descriptors = (theirs.fileno(), *files)
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, *map(str, descriptors)],
            pass_fds=descriptors,
            stdin=subprocess.DEVNULL,
            stdout=2,
            env=unoptimized_environment(),
            start_new_session=True,
        )
    return process, ours


def unoptimized_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name != "PYTHONOPTIMIZE"}


def to_parent() -> Connection:
    """The channel, in a process that `spawn` started. The programs that it starts in turn do not inherit it."""
    descriptor = int(sys.argv[1])
    os.set_inheritable(descriptor, False)
    return Connection(descriptor)


def received(channel: Connection) -> Iterator[Any]:
    """Each message, until the other side closes the channel or dies."""
    with contextlib.suppress(EOFError, OSError):
        while True:
            yield channel.recv()


def end(process: "subprocess.Popen[bytes]", connection: Connection) -> None:
    """Kill a process that `spawn` started, and close its channel."""
    with process, connection:  # which waits for the one, and closes the other
        process.kill()
