"""Tells a game's hang or crash from a starved machine, or from a page that something else killed."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable
from typing import Any, NamedTuple, TypeVar

import psutil
from playwright.async_api import CDPSession, Error

from pytest_spike.browser.faults import PageCrash, PageFault
from pytest_spike.browser.tab import Tab
from pytest_spike.core.errors import InfraFault, NoVerdict

T = TypeVar("T")

START_CPU_SECONDS = 30  # that a page may use besides its share for each second of play
SILENT_SECONDS = 7
STARVED_SECONDS = 120
MEMORY_BYTES = 1500 * 2**20
_LOOK_SECONDS = 0.25


class _Load(NamedTuple):
    """What the browser's pages are using."""

    cpu_seconds: float
    memory: int
    asleep: bool


class Watchdog:
    """Playwright's timeouts do not cover a looping page. A hang is measured in the page's CPU time, not in ours."""

    def __init__(self, tab: Tab, monitor: CDPSession, most_seconds: float) -> None:
        self._most_seconds = most_seconds
        self._started = time.monotonic()
        self._tab = tab
        self._monitor = monitor
        self._crashed = False
        self._death: dict[str, Any] = {}
        self._cpu_at_start: float | None = None
        self._calls = -1  # the tab's, when it was last seen to get on
        self._cpu_then = 0.0
        self._cpu_last = 0.0
        self._drawing_seconds = 0.0
        self._time_then = 0.0
        self._silent_seconds = 0.0
        tab.page.on("crash", self._on_crash)
        monitor.on("Target.targetCrashed", self._on_death)

    def _on_crash(self, page: object) -> None:
        self._crashed = True

    def _on_death(self, event: dict[str, Any]) -> None:
        self._death = event

    async def watch(self, work: Awaitable[T]) -> T:
        task = asyncio.ensure_future(work)
        try:
            while not self._crashed and not task.done():
                await asyncio.wait([task], timeout=_LOOK_SECONDS)
                if not task.done():
                    self._check(await self._load())
            if self._crashed or isinstance(task.exception(), Error):
                await asyncio.sleep(_LOOK_SECONDS)  # a crash is announced after the call that it broke
            if self._death.get("status") == "killed":
                raise InfraFault(f"the page's process was killed from outside (code {self._death.get('errorCode')})")
            if self._crashed:
                raise PageCrash("the page crashed, most likely out of memory")
            return task.result()
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)

    async def _load(self) -> _Load:
        listing = await asyncio.wait_for(self._monitor.send("SystemInfo.getProcessInfo"), STARVED_SECONDS)
        cpu, memory, asleep, is_drawing = 0.0, 0, True, False
        for entry in listing["processInfo"]:
            if entry["type"] == "GPU":  # a page sleeps while its WebGL is drawn
                is_drawing = entry["cpuTime"] - self._drawing_seconds > _LOOK_SECONDS / 10
                self._drawing_seconds = entry["cpuTime"]
            elif entry["type"] == "renderer":
                with contextlib.suppress(psutil.Error):
                    process = psutil.Process(entry["id"])
                    cpu += entry["cpuTime"]
                    memory = max(memory, process.memory_info().rss)
                    asleep &= process.status() == psutil.STATUS_SLEEPING
        if not psutil.LINUX:  # where psutil calls every process running, CPU time that stands still must do
            asleep = cpu == self._cpu_last
        self._cpu_last = cpu
        return _Load(cpu, memory, asleep and not is_drawing)

    def _check(self, load: _Load) -> None:
        if self._cpu_at_start is None or self._tab.search_settings:  # a search's time is not the game's
            self._cpu_at_start = load.cpu_seconds
        if self._tab.calls != self._calls or self._tab.is_idle:
            self._calls = self._tab.calls
            self._cpu_then = load.cpu_seconds
            self._time_then = time.monotonic()
            self._silent_seconds = 0
        self._silent_seconds = self._silent_seconds + _LOOK_SECONDS if load.asleep else 0
        if load.memory > MEMORY_BYTES:
            raise PageFault(f"the page took more than {MEMORY_BYTES // 2**20} MB of memory")
        limits = self._tab.setup.limits
        if load.cpu_seconds - self._cpu_then > limits.hang_seconds:
            raise PageFault("the page hangs: a script never returns (an endless loop, or a loop of dialogs)")
        share = limits.cpu_per_second
        if share and load.cpu_seconds - self._cpu_at_start > START_CPU_SECONDS + share * self._tab.played:
            raise PageFault(f"the page all but hangs: it needs over {share:g} s of CPU for each second of play")
        if self._silent_seconds > SILENT_SECONDS:
            raise PageCrash("the page hangs: it stopped answering")
        if time.monotonic() - self._started > self._most_seconds:
            cause = "it is very heavy, as WebGL can be with no graphics card, or the machine is very busy"
            fix = "raise limits.game_seconds to wait longer"
            raise NoVerdict(f"the game had no verdict after {self._most_seconds:g} s: {cause}; {fix}")
        if time.monotonic() - self._time_then > STARVED_SECONDS:
            raise InfraFault("the machine is too busy to run the browser")
