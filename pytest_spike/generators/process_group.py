"""A shell command whose every child ends with it, even if this process is killed outright."""

import asyncio
import contextlib
import os
import signal
import subprocess
from collections.abc import AsyncIterator, Mapping
from pathlib import Path

import psutil

_GRACE_SECONDS = 2
# Its input is a pipe from this process, which closes however this process ends.
_WARDEN = 'read group; read never; kill -s KILL -- "-$group"'


def _children(pid: int) -> list[psutil.Process]:
    try:
        return psutil.Process(pid).children(recursive=True)
    except psutil.Error:
        return []


async def _end(process: asyncio.subprocess.Process) -> None:
    """Ask the command's process group to end, then kill what is left of it."""
    children = []
    if process.returncode is None:
        children = _children(process.pid)  # some may have left the group

    try:
        with contextlib.suppress(ProcessLookupError, TimeoutError):
            os.killpg(process.pid, signal.SIGTERM)
            await asyncio.wait_for(process.wait(), _GRACE_SECONDS)
    finally:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        for child in children:
            with contextlib.suppress(psutil.Error):
                child.kill()


@contextlib.asynccontextmanager
async def running(
    command: str, folder: Path, environ: Mapping[str, str], output: Path
) -> AsyncIterator[asyncio.subprocess.Process]:
    """Start `command` in a process group of its own, which is ended on leaving the context."""
    with subprocess.Popen(["sh", "-c", _WARDEN], stdin=subprocess.PIPE, start_new_session=True) as warden:
        try:
            with output.open("wb") as file:
                process = await asyncio.create_subprocess_shell(
                    command,
                    cwd=folder,
                    env=environ,
                    stdin=subprocess.DEVNULL,
                    stdout=file,
                    stderr=file,
                    start_new_session=True,
                )
            assert warden.stdin
            os.write(warden.stdin.fileno(), f"{process.pid}\n".encode())
            try:
                yield process
            finally:
                await _end(process)
        finally:
            warden.kill()
