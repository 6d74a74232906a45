"""Preflight's look at this machine. Nothing here changes it, and no process is ever ended."""

import contextlib
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from pytest_spike.browser.discovery import MARKER
from pytest_spike.core.text import duration, one_line
from pytest_spike.preflight.finding import Finding
from pytest_spike.store.paths import BatchPaths, shown

_MB = 2**20
_GPU_TOOLS = (
    ("nvidia-smi", "--query-gpu=name,memory.used,memory.total,utilization.gpu", "--format=csv,noheader"),
    ("npu-smi", "info"),
    ("mthreads-smi",),
)


def _existing(path: Path) -> Path:
    """The path itself, or the nearest folder above it that exists."""
    return next(folder for folder in (path, *path.parents) if folder.exists())


def writable(paths: BatchPaths) -> Finding:
    """Whether the records and the batch's folder can be written."""
    try:
        for folder in (paths.records.parent, paths.folder):
            tempfile.TemporaryFile(dir=_existing(folder)).close()
        if paths.records.exists():
            paths.records.open("ab").close()
    except OSError as error:
        fix = "Make it writable, or use another --out."
        return Finding("refuse", f"Cannot write {shown(paths.records)} or beside it: {error.strerror}. {fix}")
    return Finding("ok", f"{shown(paths.records)} is writable")


def disk(paths: BatchPaths, megabytes: float) -> Finding:
    """Whether `megabytes` of disk are free for the batch."""
    free = shutil.disk_usage(_existing(paths.folder)).free / _MB
    if free < megabytes:
        fix = "Free some, put --out on another disk, or lower --n."
        return Finding("refuse", f"Too little disk: {free:,.0f} MB is free, and this run needs {megabytes:,.0f}. {fix}")
    return Finding("ok", f"{free:,.0f} MB of disk is free")


def memory(browsers: int) -> Finding:
    """Whether there is enough free memory for this many browsers."""
    free = psutil.virtual_memory().available / _MB
    needed = 100 + 500 * browsers
    if free < needed:
        fix = "Close other programs, lower limits.browsers, or put the browsers elsewhere with --tx."
        return Finding("refuse", f"Too little memory: {free:,.0f} MB is free, and this run needs {needed:,}. {fix}")
    return Finding("ok", f"{free:,.0f} MB of memory is free")


def load() -> Finding:
    """Warn if the CPU is overloaded."""
    average = psutil.getloadavg()[0]
    cores = os.cpu_count() or 1
    text = f"the CPU load is {average:.1f} on {cores} cores"
    if average > 2 * cores:
        return Finding("warn", f"{text}; judging will be slow, with the same verdicts")
    return Finding("ok", text)


def _owner(process: psutil.Process) -> int | None:
    """The run that started this process, if it is a browser's main process or a script that launched one."""
    words = " ".join(process.cmdline()).split()
    if any(word.startswith("--type=") for word in words):
        return None
    for word in words:
        if word.startswith(f"{MARKER}="):
            return int(word.partition("=")[2])
    return None


def other_browsers() -> Iterator[Finding]:
    """Warn of each browser that another run is using, or has left behind."""
    ours = {process.pid for process in psutil.Process().children(recursive=True)}
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, ValueError):
            owner = _owner(process)
            if owner and process.pid not in ours and not any(map(_owner, process.children())):
                if psutil.pid_exists(owner):
                    whose = f"another run (pid {owner}) is using a browser"
                else:
                    whose = "a dead run left a browser"
                age = duration(time.time() - process.create_time())
                yield Finding("warn", f"{whose}: pid {process.pid}, owner {process.username()}, age {age}")


def accelerators() -> Finding:
    """Describe the GPUs or NPUs of a machine that serves a model itself."""
    for tool, *arguments in _GPU_TOOLS:
        program = shutil.which(tool)
        if program:
            try:
                done = subprocess.run(
                    [program, *arguments], capture_output=True, text=True, errors="replace", timeout=2, check=True
                )
            except (OSError, subprocess.SubprocessError):
                return Finding("warn", f"a model is served on this machine, but {tool} fails")
            return Finding("ok", f"a model is served on this machine; {tool}: {one_line(done.stdout, 300)}")
    return Finding("ok", "a model is served on this machine, which has no nvidia-smi, npu-smi or mthreads-smi")
