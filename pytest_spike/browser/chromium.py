"""One contained Chromium, and the watchdog that tells a game's hang from a starved machine."""

import asyncio
import contextlib
import os
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

import psutil
from playwright.async_api import Browser, CDPSession, Error, Page, Playwright, async_playwright

from pytest_spike.browser.discovery import CURE, MARKER, NoBrowser, candidates
from pytest_spike.browser.faults import Mishap, PageFault
from pytest_spike.browser.proxy import Proxy
from pytest_spike.browser.tab import HEIGHT, WIDTH, Tab
from pytest_spike.core.errors import InfraFault
from pytest_spike.core.package import Files
from pytest_spike.core.text import SECRET_WORDS, one_line

T = TypeVar("T")

HANG_CPU_SECONDS = 6
SILENT_SECONDS = 7
STARVED_SECONDS = 120
MEMORY_BYTES = 1500 * 2**20

_FEATURES_OFF = (
    # From Playwright's own list, which this one replaces.
    "HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "PaintHolding", "Translate", "MediaRouter",
    "OptimizationHints",
    # Browser furniture that costs a second a game.
    "WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "InitialWebUI", "SpareRendererForSitePerProcess", "RenderDocument",
    # These make each click wait for a real frame, which triples the time of a move.
    "DeferRendererTasksAfterInput", "UrgentMainFrameForInput",
)  # fmt: skip
_FLAGS = (
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",  # the headless shell's name for it
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--js-flags=--max-old-space-size=256",
    "--disable-gpu",
    "--disable-gpu-rasterization",
    "--disable-accelerated-2d-canvas",
    "--disable-gpu-compositing",
    "--disable-partial-raster",
    "--disable-lcd-text",
    "--disable-checker-imaging",
    "--disable-threaded-animation",
    f"--disable-features={','.join(_FEATURES_OFF)}",
)
_HAS_GLYPHS = """text => {
  const pen = new OffscreenCanvas(40, 40).getContext('2d');
  const look = letter => { pen.reset(); pen.font = '30px sans-serif'; pen.fillText(letter, 4, 30);
    return pen.getImageData(0, 0, 40, 40).data.join(); };
  return [...text].every(letter => look(letter) !== look('\\u{10FFFF}'));
}"""


class Chromium:
    """Starts on first use, and again after it is lost. Plays one game at a time."""

    def __init__(self) -> None:
        self._proxy = Proxy()
        self._playwright: Playwright | None = None
        self._browser: Browser | None = None
        self._sandboxed = False

    async def describe(self, text: str) -> dict[str, str | bool]:
        """Start the browser, and say what it is and whether it has glyphs for `text`."""

        async def ask(tab: Tab) -> bool:
            return bool(await tab.page.evaluate(_HAS_GLYPHS, text))

        fonts = await self.play({}, ask)
        return {"version": (await self._started()).version, "sandboxed": self._sandboxed, "fonts": fonts}

    async def play(self, files: Files, use: Callable[[Tab], Awaitable[T]]) -> T:
        """Run `use` on a tab in a fresh context that can reach `files` and nothing else."""
        self._proxy.files = files
        try:
            async with asyncio.timeout(STARVED_SECONDS):
                browser = await self._started()
                context = await browser.new_context(
                    viewport={"width": WIDTH, "height": HEIGHT},
                    service_workers="block",
                    accept_downloads=False,
                    locale="zh-CN",
                    timezone_id="Asia/Shanghai",
                )
                page = await context.new_page()
                tab = await Tab.attach(page)
                monitor = await browser.new_browser_cdp_session()
            try:
                return await _watch(use(tab), tab, page, monitor)
            finally:
                async with asyncio.timeout(10):
                    await context.close()
                    await monitor.detach()
        except Exception as error:
            # Playwright reports the death of its driver as a bare Exception.
            if not isinstance(error, Error | TimeoutError) and type(error) is not Exception:
                raise
            await self.close()
            raise InfraFault(f"the browser was lost: {one_line(str(error) or 'it stopped answering', 200)}") from error

    async def close(self) -> None:
        browser, playwright = self._browser, self._playwright
        self._browser = self._playwright = None
        for closing in (browser and browser.close, playwright and playwright.stop):
            if closing:
                with contextlib.suppress(Exception):  # it may be dead already, in any number of ways
                    await asyncio.wait_for(closing(), 10)
        self._proxy.close()

    async def _started(self) -> Browser:
        if self._browser and self._browser.is_connected():
            return self._browser
        await self.close()
        self._playwright = playwright = await async_playwright().start()
        flags = [*_FLAGS, f"--proxy-server=127.0.0.1:{await self._proxy.start()}", f"{MARKER}={os.getpid()}"]
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        failure = ""
        for path in candidates(playwright.chromium.executable_path):
            for self._sandboxed in (False,) if is_root else (True, False):
                try:
                    self._browser = await playwright.chromium.launch(
                        executable_path=path,
                        args=flags,
                        chromium_sandbox=self._sandboxed,
                        env={k: v for k, v in os.environ.items() if not any(w in k.upper() for w in SECRET_WORDS)},
                        handle_sigint=False,  # Ctrl-C is the engine's to handle
                        timeout=60_000,
                    )
                except Error as error:
                    failure = f"{path} does not start ({one_line(error.message.splitlines()[0], 120)})"
                else:
                    return self._browser
        raise NoBrowser(f"No browser: {failure}. {CURE}")


async def _renderers(monitor: CDPSession) -> tuple[float, int, bool]:
    """The CPU seconds and memory of the browser's pages, and whether all of them are asleep."""
    listing = await asyncio.wait_for(monitor.send("SystemInfo.getProcessInfo"), STARVED_SECONDS)
    cpu, memory, asleep = 0.0, 0, True
    for entry in listing["processInfo"]:
        if entry["type"] == "renderer":
            with contextlib.suppress(psutil.Error):
                process = psutil.Process(entry["id"])
                cpu += entry["cpuTime"]
                memory = max(memory, process.memory_info().rss)
                asleep &= process.status() == psutil.STATUS_SLEEPING
    return cpu, memory, asleep


async def _watch(work: Awaitable[T], tab: Tab, page: Page, monitor: CDPSession) -> T:
    """Playwright's timeouts do not cover a looping page. A hang is measured in the page's CPU time, not in ours."""
    task = asyncio.ensure_future(work)
    crashed = asyncio.Event()
    page.on("crash", lambda _: crashed.set())
    calls, since, cpu_then, silent, cpu_at_start = -1, 0.0, 0.0, 0.0, None
    try:
        while not crashed.is_set():
            await asyncio.wait([task], timeout=0.25)
            if task.done():
                if not isinstance(task.exception(), Error):
                    return task.result()
                await asyncio.sleep(0.25)  # a crash is announced after the call that it broke
                if not crashed.is_set():
                    return task.result()
            cpu, memory, asleep = await _renderers(monitor)
            cpu_at_start = cpu if cpu_at_start is None else cpu_at_start
            if tab.calls != calls:
                calls, since, cpu_then, silent = tab.calls, time.monotonic(), cpu, 0.0
            silent = silent + 0.25 if asleep else 0.0
            if memory > MEMORY_BYTES:
                raise PageFault(f"the page took more than {MEMORY_BYTES // 2**20} MB of memory")
            if cpu - cpu_then > HANG_CPU_SECONDS:
                raise PageFault("the page hangs: a script never returns (an endless loop, or a loop of dialogs)")
            if cpu - cpu_at_start > 30 + 3 * tab.played:
                raise PageFault("the page all but hangs: it needs over 3 s of CPU for each second of play")
            if silent > SILENT_SECONDS:
                raise Mishap("the page hangs: it stopped answering")
            if time.monotonic() - since > STARVED_SECONDS:
                raise InfraFault("the machine is too busy to run the browser")
        raise Mishap("the page crashed, most likely out of memory")
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
