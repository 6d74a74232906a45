"""A page under the judge's clock: load it, run frames, read it, photograph it."""

import asyncio
import base64
import contextlib
import functools
import itertools
import json
import secrets
from collections.abc import Iterator, Sequence
from importlib import resources
from typing import Any, Self
from urllib.parse import quote

from playwright.async_api import CDPSession, Error, Page

from pytest_spike.browser.faults import Misuse, PageCrash, PageFault, StalePicture
from pytest_spike.browser.proxy import FOLDER, HOST, Proxy
from pytest_spike.browser.reading import Reading
from pytest_spike.browser.requests import OWN, Requests
from pytest_spike.browser.setup import Setup
from pytest_spike.core.errors import InfraFault
from pytest_spike.core.package import Files
from pytest_spike.core.text import one_line, well_formed

_PAGE_SCRIPTS = "prelude clock messages input motion canvas webgl writing letters reader files sound worker harness"
_SEARCH_SCRIPTS = "stand-ins snapshots hands fingers eyes moves goal survey archive deaths grids explore"
_FRAMES_TO_REPAINT = 4
_REPLACED = ("context was destroyed", "Cannot find context", "navigated or closed", "Promise was collected")


@functools.cache
def _harness(*, searches: bool) -> str:
    """The scripts that run before a game's own, as the body of one function."""
    parts = [f"page/{name}" for name in _PAGE_SCRIPTS.split()]
    offered = "step, paintOnce, readScreen"
    if searches:
        parts += [f"search/{name}" for name in _SEARCH_SCRIPTS.split()]
        offered += ", search"
    sources = [(resources.files(__package__) / f"{part}.js").read_text("utf-8") for part in parts]
    return "\n".join([*sources, f"return {{ {offered} }};"])


def _late_modules(files: Files) -> list[str]:
    """The addresses of a game's modules, if it may import some of them in play."""
    scripts = {path: content for path, content in files.items() if path.endswith((".js", ".mjs", ".html"))}
    if not any(b"import(" in content for content in scripts.values()):
        return []
    return [FOLDER + quote(path) for path, content in scripts.items() if path.endswith("js") and b"export" in content]


def tidy(error: str) -> str:
    """An error and the first places in the game's own files that its stack names."""
    message, *stack = error.splitlines() or [""]
    return one_line(OWN.sub("", " ".join([message, *[line for line in stack if HOST in line][:3]])), 400)


class Tab:
    """One page. `skip_paint` is a short cut that a play may take until it turns out to matter."""

    def __init__(self, page: Page, session: CDPSession, proxy: Proxy) -> None:
        self.page = page
        self.session = session
        self.setup = Setup()
        self.errors: list[str] = []  # these two are kept since `open`
        self.dialogs: list[str] = []
        self.calls = 0  # the watchdog's sign of progress
        self.frame = 0  # since `open`
        self.played = 0.0  # seconds, over all loads
        self.warnings: dict[str, None] = {}
        self.requests = Requests(session, proxy, self._warn, self.errors.append)
        self.skip_paint = True
        self.has_skipped_paint = False
        self.smooth_motion = True
        self.is_idle = False  # a gate is thinking, so the page is not what is being waited for
        self.dragging = False
        self.was_tapped = False  # the last touch is due a click
        self.search_settings: dict[str, Any] | None = None  # set while the page is the search's copy of the game
        self.searches: dict[str, list[Any]] = {}  # what each has found, so that none is made twice
        self.may_restore = True  # else a search broke the page by restoring its state, and must do without
        self._proxy = proxy
        # A top-level const with a random name: page scripts can neither list nor replace it.
        self._name = f"judge{secrets.token_hex(12)}"
        self._ports = itertools.count(20_000)
        self._script = ""
        self._address = ""
        self._pixel_ratio: float = 1
        self._opened_at = 0.0

    @classmethod
    async def attach(cls, page: Page, proxy: Proxy) -> Self:
        tab = cls(page, await page.context.new_cdp_session(page), proxy)
        tab.session.on("Runtime.bindingCalled", tab._on_told)
        await asyncio.gather(
            tab.send("Page.enable"),
            tab.requests.listen(),
            tab.send("Input.setInterceptDrags", enabled=True),
            tab.send("Runtime.enable"),
            tab.send("Runtime.addBinding", name=f"{tab._name}Tell"),
        )
        return tab

    async def send(self, method: str, **params: Any) -> dict[str, Any]:
        # In a task of its own, since Playwright walks the caller's whole stack on every call.
        result = await asyncio.ensure_future(self.session.send(method, params))
        self.calls += 1
        return result

    def url(self, path: str = "index.html") -> str:
        """A new origin each time, so that nothing which a game stored outlives its load."""
        return f"http://{HOST}:{next(self._ports)}{FOLDER}{path}"

    async def use(self, setup: Setup) -> None:
        """For the loads that follow."""
        if setup.window != self.setup.window:
            await self.page.set_viewport_size({"width": setup.window[0], "height": setup.window[1]})
        self.setup = setup

    async def set_pixel_ratio(self, ratio: float) -> None:
        """A device has its own, which a ratio of 1 leaves alone. Screenshots stay in CSS pixels."""
        device = self.setup.device
        if device and ratio == 1:
            ratio = device.pixel_ratio
        if ratio == self._pixel_ratio and not device:
            return
        self._pixel_ratio = ratio
        width, height = self.setup.window
        size = {"width": width, "height": height, "screenWidth": width, "screenHeight": height}
        is_upright = bool(device and device.is_mobile and height >= width)
        turn = {"type": "portraitPrimary" if is_upright else "landscapePrimary", "angle": 0}
        manner = {"deviceScaleFactor": ratio, "mobile": bool(device and device.is_mobile), "screenOrientation": turn}
        await self.send("Emulation.setDeviceMetricsOverride", **size, **manner)

    async def open(self, seed: int) -> None:
        """Load the game, with nothing kept from an earlier load."""
        if self._script:
            await self.send("Network.clearBrowserCookies")
        self._address, self._opened_at = self.url(), self.played
        self.errors.clear()
        self.dialogs.clear()
        self.requests.missing_images.clear()
        await self.reload(seed)

    async def reload(self, seed: int) -> None:
        if self._script:
            await self.send("Page.removeScriptToEvaluateOnNewDocument", identifier=self._script)
        config = {
            "seed": seed % 2**31,
            "elapsed": round((self.played - self._opened_at) * 1000),
            "fps": self.setup.fps,
            "name": self._name,
            "lateModules": _late_modules(self._proxy.files),
            "isTouch": self.setup.is_touch,
            "skipPaint": self.skip_paint and not self.search_settings,
            "search": self.search_settings,
        }
        harness = _harness(searches=bool(self.search_settings))
        source = f"const {self._name} = (config => {{ 'use strict';\n{harness}\n}})({json.dumps(config)});"
        self._script = (await self.send("Page.addScriptToEvaluateOnNewDocument", source=source))["identifier"]
        self.requests.forget_loads()
        await self.send("Page.navigate", url=self._address)
        await self._arrive()
        self.frame = 0

    async def step(self, frames: int, painted: int = 0, read: Sequence[str] = (), fps: int | None = None) -> list[str]:
        """Run frames, of which the last `painted` are sure to be painted. Returns the JSON of each expression."""
        await self.requests.loaded()
        answer = await self._ask(frames, painted, read, fps=fps)
        if answer["loading"]:
            await self._arrive()
            answer = await self._ask(read=read)
        self.frame += frames
        self.played += frames / (fps or self.setup.fps)
        return list(answer.get("values") or [""] * len(read))

    @contextlib.contextmanager
    def searching(self, files: Files, libraries: Files, settings: dict[str, Any]) -> Iterator[None]:
        """Within this, each load is of these files and can search. If the page breaks, it stays marked as searching."""
        own_files = self._proxy.files
        warnings = dict(self.warnings)
        self._proxy.files = files
        self._proxy.rewritten = libraries
        self.search_settings = settings
        try:
            yield
        finally:
            self._proxy.files = own_files
            self._proxy.rewritten = {}
            self.warnings = warnings
        self.search_settings = None

    async def search(self, memory: object) -> dict[str, Any] | None:
        """Let the search work for a moment. Returns its outcome once there is one."""
        call = f"{self._name}.search({json.dumps(memory)})"
        answer = await self.send("Runtime.evaluate", expression=call, awaitPromise=True)
        if "exceptionDetails" in answer:
            return {"fault": tidy(answer["result"].get("description", ""))}
        outcome: dict[str, Any] | None = json.loads(answer["result"]["value"])
        return outcome

    async def screenshot(self) -> bytes:
        await self.requests.loaded()
        await self._ask(unveil=True)
        return await self._capture()

    async def last_look(self) -> bytes:
        """A screenshot of a page as it stands. If its painting was being skipped, it first gets a few frames."""
        with contextlib.suppress(PageFault, StalePicture):
            await self.paint_once()
            if self.has_skipped_paint:
                await self.step(_FRAMES_TO_REPAINT, _FRAMES_TO_REPAINT)
        with contextlib.suppress(PageFault, StalePicture):
            await self._ask(unveil=True)
        return await self._capture()

    async def _capture(self) -> bytes:
        framing = {}
        if self._pixel_ratio != 1 or self.setup.device:
            view = (await self.send("Page.getLayoutMetrics"))["cssVisualViewport"]
            size = {"width": round(view["clientWidth"]), "height": round(view["clientHeight"])}
            framing["clip"] = {"x": view["pageX"], "y": view["pageY"], **size, "scale": 1 / self._pixel_ratio}
        shot = await self.send("Page.captureScreenshot", optimizeForSpeed=True, **framing)
        return base64.b64decode(shot["data"])

    async def paint_once(self) -> None:
        """If no frame has run yet, run one that takes no time."""
        if not self.frame:
            await self.send("Runtime.evaluate", expression=f"{self._name}.paintOnce()", awaitPromise=True)

    async def read(self, screenshot: bytes) -> Reading:
        """The text in the screenshot that was just taken."""
        call = f"{self._name}.readScreen('{base64.b64encode(screenshot).decode()}')"
        answer = await self.send("Runtime.evaluate", expression=call, awaitPromise=True)
        if "exceptionDetails" in answer:
            raise InfraFault(f"the screen could not be read: {tidy(answer['result'].get('description', ''))}")
        found = json.loads(answer["result"]["value"])
        return Reading(found["runs"], found["blindSpots"])

    async def _ask(
        self,
        frames: int = 0,
        painted: int = 0,
        read: Sequence[str] = (),
        *,
        unveil: bool = False,
        fps: int | None = None,
    ) -> dict[str, Any]:
        readers = ", ".join(f"() => ({expression})" for expression in read)
        manner = f"{int(self.smooth_motion)}, {int(unveil)}"
        call = f"{self._name}.step({frames}, {painted}, {manner}, [{readers}], {fps or self.setup.fps})"
        try:
            result = await self.send("Runtime.evaluate", expression=call, awaitPromise=True)
        except Error as error:
            if any(sign in error.message for sign in _REPLACED):
                return {"loading": True}
            raise
        if read and result["result"].get("className") == "SyntaxError":
            raise Misuse(f"one of {list(read)} is not a JavaScript expression")
        try:
            answer: dict[str, Any] = json.loads(result["result"]["value"])
        except (KeyError, TypeError, ValueError):
            detail = tidy(str(result["result"].get("description", "")))
            raise PageCrash(f"the page broke the browser's built-in objects: {detail}") from None
        for warning in filter(None, answer.get("warnings", "").split("\0")):
            self._warn(tidy(warning))
        self.has_skipped_paint |= answer.get("skipped", False)
        if self.requests.left_for:
            raise PageFault(f"the page left for {self.requests.left_for}")
        if answer.get("stale"):
            raise StalePicture
        self.dragging = answer.get("dragging", False)
        self.was_tapped = answer.get("tapped", False)
        return answer

    async def _arrive(self) -> None:
        """Wait for a document that is loading, and stop its own animation clock."""
        for _ in range(1000):
            if not (await self._ask())["loading"]:
                await self.send("Animation.setPlaybackRate", playbackRate=0)
                return
            await asyncio.sleep(0.01)
        raise PageCrash("the page never finishes loading, or reloads without end")

    def _warn(self, text: str) -> None:
        if len(self.warnings) < 20:
            self.warnings[text] = None

    def _on_told(self, event: dict[str, Any]) -> None:
        kind, text = json.loads(event["payload"])
        if kind == "dialog":
            self.dialogs.append(well_formed(text))
        else:
            self.errors.append(tidy(text))
