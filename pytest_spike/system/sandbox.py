"""Runs a command that nobody has read: no network, no keys, and no files but its own folder and its tools."""

import asyncio
import contextlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import psutil

from pytest_spike.core.errors import InfraFault

PROGRAM = "bwrap"
CURE = "Install bubblewrap (on Debian: sudo apt-get install bubblewrap); `spike install-browser` does so as root."
FOLDER = "/game"  # where the command finds its files
MEGABYTES_OF_MEMORY = 3000
MEGABYTES_OF_DISK = 500
MEGABYTES_OF_OUTPUT = 4
PROCESSES = 200

_TOOLS = "/tools"
_SYSTEM = (
    "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/lib32", "/usr/lib64",
    "/usr/libexec", "/usr/share", "/usr/include", "/usr/local/bin", "/usr/local/lib", "/usr/local/share",
    "/etc/alternatives", "/etc/ld.so.cache", "/nix/store",
)  # fmt: skip
_USUAL_TOOLS = ("node", "npm", "npx")
_ENVIRONMENT = {
    "PATH": f"{FOLDER}/node_modules/.bin:{_TOOLS}:/usr/local/bin:/usr/bin:/bin",
    "HOME": "/tmp",
    "LANG": "C.UTF-8",
    "CI": "1",
    "NO_COLOR": "1",
    "npm_config_offline": "true",
    "npm_config_update_notifier": "false",
}
_LOOK_SECONDS = 0.1
_STARTED = "The sandbox has started."


class NoSandbox(InfraFault):
    """This machine cannot run a command safely."""


class Ending(NamedTuple):
    """How a command ended. `limit` names the one that it was stopped at, if any."""

    code: int
    output: str
    limit: str | None = None


def _is_of_the_system(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in _SYSTEM)


def _homes_of(program: Path) -> Iterator[Path]:
    """A program that is installed outside the system's folders, and what it needs beside it."""
    if "node_modules" in program.parts:
        depth = program.parts.index("node_modules") + 1
        yield Path(*program.parts[: depth + 1 + program.parts[depth].startswith("@")])
        return
    yield program
    prefix = program.parent.parent
    is_personal = prefix in (Path.home(), Path.home() / ".local") or Path.cwd().is_relative_to(prefix)
    if program.parent.name == "bin" and not is_personal:
        yield prefix / "lib"


def _toolchain(command: str) -> Iterator[str]:
    """The options that bring in the programs which a command names, such as a Node.js that nvm installed."""
    for name in dict.fromkeys([*_USUAL_TOOLS, *re.findall(r"[A-Za-z][\w.+-]*", command)]):
        found = shutil.which(name)
        if not found or Path(found).parent.name == "shims":  # a shim only calls its version manager
            continue
        program = Path(found).resolve()
        yield from ("--symlink", str(program), f"{_TOOLS}/{name}")
        if not _is_of_the_system(program):
            for home in _homes_of(program):
                yield from ("--ro-bind-try", str(home), str(home))


def _command_line(command: str, place: Path, read_only: Mapping[str, Path]) -> list[str]:
    program = shutil.which(PROGRAM)
    if not program:
        raise NoSandbox(f"A build runs in a sandbox, which needs Linux and bubblewrap. {CURE}")
    words = [program, "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL", "--hostname", "build"]
    words += ["--proc", "/proc", "--dev", "/dev", "--bind", str(place / "tmp"), "/tmp"]
    words += ["--bind", str(place / "tmp"), "/dev/shm", "--bind", str(place / "game"), FOLDER]
    for folder in _SYSTEM:
        words += ["--ro-bind-try", folder, folder]
    for inside, outside in read_only.items():
        words += ["--ro-bind", str(outside), inside]
    words += [*_toolchain(command), "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", FOLDER]
    return [*words, "/bin/sh", "-c", f'echo "{_STARTED}"; exec /bin/sh -c "$0"', command]


def _bytes_in(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):
                total += max(4096, Path(parent, name).lstat().st_size)
    return total


class _Meter:
    """Measures a command's processes. Its time is their CPU time and the time in which all wait, so load adds none."""

    def __init__(self, pid: int, place: Path, seconds: float) -> None:
        self._pid = pid
        self._place = place
        self._most_seconds = seconds
        self._waited = 0.0

    def limit_passed(self) -> str | None:
        processes = []
        with contextlib.suppress(psutil.Error):
            processes = psutil.Process(self._pid).children(recursive=True)
        cpu = 0.0
        memory = 0
        is_working = False
        for process in processes:
            with contextlib.suppress(psutil.Error):
                cpu += sum(process.cpu_times()[:4])
                memory += process.memory_info().rss
                threads = (psutil.Process(thread.id) for thread in process.threads())
                is_working |= any(thread.status() == psutil.STATUS_RUNNING for thread in threads)
        if not is_working:
            self._waited += _LOOK_SECONDS

        if cpu + self._waited > self._most_seconds:
            return f"{self._most_seconds:g} s (limits.build_seconds)"
        if memory > MEGABYTES_OF_MEMORY * 2**20:
            return f"{MEGABYTES_OF_MEMORY:,} MB of memory"
        if len(processes) > PROCESSES:
            return f"{PROCESSES} processes"
        if (self._place / "output").stat().st_size > MEGABYTES_OF_OUTPUT * 2**20:
            return f"{MEGABYTES_OF_OUTPUT} MB of printed output"
        if _bytes_in(self._place) > MEGABYTES_OF_DISK * 2**20:
            return f"{MEGABYTES_OF_DISK} MB of files"
        return None


async def run(command: str, place: Path, read_only: Mapping[str, Path], seconds: float) -> Ending:
    """Run a shell command on the files in `place/game`. `read_only` are more folders, by where it sees them."""
    (place / "tmp").mkdir()
    words = _command_line(command, place, read_only)
    with (place / "output").open("wb") as output:
        process = await asyncio.create_subprocess_exec(
            *words, env=_ENVIRONMENT, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
    meter = _Meter(process.pid, place, seconds)
    limit = None
    try:
        while process.returncode is None and not limit:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), _LOOK_SECONDS)
            limit = await asyncio.to_thread(meter.limit_passed)
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
        code = await process.wait()

    with (place / "output").open("rb") as file:
        printed = file.read(MEGABYTES_OF_OUTPUT * 2**20).decode(errors="replace")
    if code < 0 and not limit:
        raise InfraFault(f"the build was ended from outside, by signal {-code}")
    if not printed.startswith(_STARTED):
        fix = "Allow unprivileged user namespaces, which a container or AppArmor may forbid."
        raise NoSandbox(f"The build's sandbox does not start here ({printed.strip()[:200]}). {fix}")
    return Ending(code, printed.removeprefix(_STARTED).strip(), limit)
