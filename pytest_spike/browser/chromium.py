"""One contained Chromium."""

import asyncio
import contextlib
import os
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from playwright.async_api import Browser, Error, Playwright, async_playwright

from pytest_spike.browser.devices import Device
from pytest_spike.browser.discovery import CURE, MARKER, BrowserFacts, NoBrowser, candidates
from pytest_spike.browser.proxy import Proxy
from pytest_spike.browser.setup import Setup, Surroundings
from pytest_spike.browser.tab import Tab
from pytest_spike.browser.watchdog import STARVED_SECONDS, Watchdog
from pytest_spike.core.errors import InfraFault
from pytest_spike.core.package import Files
from pytest_spike.core.text import one_line
from pytest_spike.system.privacy import SECRET_WORDS

T = TypeVar("T")

_PLAIN = Surroundings()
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
    "--enable-unsafe-swiftshader",  # WebGL, drawn by the processor
    "--disable-gpu-rasterization",
    "--disable-accelerated-2d-canvas",
    "--disable-gpu-compositing",
    "--disable-partial-raster",
    "--disable-lcd-text",
    "--disable-checker-imaging",
    "--disable-threaded-animation",
    "--disable-smooth-scrolling",  # which would follow the real clock
    f"--disable-features={','.join(_FEATURES_OFF)}",
)
_MISSING_GLYPHS = """text => {
  const pen = new OffscreenCanvas(40, 40).getContext('2d');
  const look = letter => { pen.reset(); pen.font = '30px sans-serif'; pen.fillText(letter, 4, 30);
    return pen.getImageData(0, 0, 40, 40).data.join(); };
  const missing = look('\\u{10FFFF}');
  return [...text].filter(letter => look(letter) === missing).join('');
}"""
_FAMILIES = (
    "Noto Sans CJK SC", "Noto Color Emoji", "Noto Sans", "DejaVu Sans", "Liberation Sans", "WenQuanYi Zen Hei",
    "PingFang SC", "Apple Color Emoji", "Microsoft YaHei", "Segoe UI Emoji",
)  # fmt: skip
_HAS_FAMILIES = """async names => {
  const loads = names.map(name => new FontFace('probe', `local("${name}")`).load().then(() => name, () => null));
  return (await Promise.all(loads)).filter(Boolean);
}"""


def _options_of(device: Device | None) -> dict[str, Any]:
    if not device:
        return {}
    return {
        "user_agent": device.user_agent,
        "has_touch": device.has_touch,
        "is_mobile": device.is_mobile,
        "device_scale_factor": device.pixel_ratio,
    }


class Chromium:
    """Starts on first use, and again after it is lost. Plays one game at a time."""

    def __init__(self) -> None:
        self.facts: BrowserFacts | None = None  # the latest
        self._proxy = Proxy()
        self._playwright: Playwright | None = None
        self._browser: Browser | None = None
        self._sandboxed = False

    async def describe(self, text: str) -> BrowserFacts:
        """Start the browser, and say what it is and which letters of `text` it has no glyph for."""

        async def ask(tab: Tab) -> tuple[str, list[str]]:
            return await tab.page.evaluate(_MISSING_GLYPHS, text), await tab.page.evaluate(_HAS_FAMILIES, _FAMILIES)

        missing, fonts = await self.play({}, ask)
        version = (await self._started()).version
        self.facts = BrowserFacts(version=version, sandboxed=self._sandboxed, missing=missing, fonts=fonts)
        return self.facts

    async def play(self, files: Files, use: Callable[[Tab], Awaitable[T]], around: Surroundings = _PLAIN) -> T:
        """Run `use` on a tab in a fresh context that can reach `files` and nothing else."""
        self._proxy.files = files
        self._proxy.is_site = around.is_site
        self._proxy.libraries = around.libraries
        try:
            async with asyncio.timeout(STARVED_SECONDS):
                browser = await self._started()
                context = await browser.new_context(
                    viewport={"width": Setup.window[0], "height": Setup.window[1]},
                    service_workers="block",
                    accept_downloads=False,
                    locale=around.locale,
                    timezone_id="Asia/Shanghai",
                    **_options_of(around.device),
                )
                page = await context.new_page()
                tab = await Tab.attach(page, self._proxy)
                monitor = await browser.new_browser_cdp_session()
                await monitor.send("Target.setDiscoverTargets", {"discover": True})  # to hear how a page died
            try:
                return await Watchdog(tab, monitor, around.most_seconds).watch(use(tab))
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
