"""A page under the judge's clock: load it, run frames, read it, photograph it."""

import asyncio
import base64
import contextlib
import functools
import itertools
import json
import re
import secrets
import time
from collections.abc import Iterator, Sequence
from importlib import resources
from typing import Any, Self

from playwright.async_api import CDPSession, Error, Page

from pytest_spike.browser.faults import Misuse, PageCrash, PageFault, StalePicture
from pytest_spike.browser.proxy import FOLDER, HOST, Proxy
from pytest_spike.browser.reading import Reading
from pytest_spike.browser.setup import Setup
from pytest_spike.core.errors import InfraFault
from pytest_spike.core.package import Files
from pytest_spike.core.text import one_line, well_formed

_FRAMES_TO_REPAINT = 4
_OWN = re.compile(rf"http://{HOST}:\d+({FOLDER})?")
_REPLACED = ("context was destroyed", "Cannot find context", "navigated or closed", "Promise was collected")


@functools.cache
def _harness(*, searches: bool) -> str:
    """The scripts that run before a game's own, as the body of one function."""
    reader = ("writing", "letters", "reader")
    parts = [f"page/{name}" for name in ("prelude", "clock", "motion", "canvas", "webgl", *reader, "files", "worker")]
    parts.append("page/harness")
    offered = "step, paintOnce, readScreen"
    if searches:
        search = (
            "stand-ins",
            "snapshots",
            "hands",
            "eyes",
            "moves",
            "goal",
            "survey",
            "archive",
            "deaths",
            "grids",
            "explore",
        )
        parts += [f"search/{name}" for name in search]
        offered += ", search"
    sources = [(resources.files(__package__) / f"{part}.js").read_text("utf-8") for part in parts]
    return "\n".join([*sources, f"return {{ {offered} }};"])


def tidy(error: str) -> str:
    """An error and the first places in the game's own files that its stack names."""
    message, *stack = error.splitlines() or [""]
    return one_line(_OWN.sub("", " ".join([message, *[line for line in stack if HOST in line][:3]])), 400)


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
        self.blocked_scripts: dict[str, None] = {}
        self.skip_paint = True
        self.has_skipped_paint = False
        self.smooth_motion = True
        self.is_idle = False  # a gate is thinking, so the page is not what is being waited for
        self.dragging = False
        self.search_settings: dict[str, Any] | None = None  # set while the page is the search's copy of the game
        self.searches: dict[str, list[Any]] = {}  # what each has found, so that none is made twice
        self.may_restore = True  # else a search broke the page by restoring its state, and must do without
        self._proxy = proxy
        # A top-level const with a random name: page scripts can neither list nor replace it.
        self._name = f"judge{secrets.token_hex(12)}"
        self._ports = itertools.count(20_000)
        self._script = ""
        self._address = ""
        self._framing: dict[str, Any] = {}
        self._pixel_ratio = 1
        self._opened_at = 0.0
        self._error = ""
        self._loading: dict[str, float] = {}

    @classmethod
    async def attach(cls, page: Page, proxy: Proxy) -> Self:
        tab = cls(page, await page.context.new_cdp_session(page), proxy)
        tab.session.on("Network.requestWillBeSent", tab._on_request)
        tab.session.on("Network.responseReceived", tab._on_response)
        tab.session.on("Network.loadingFinished", tab._on_loaded)
        tab.session.on("Network.loadingFailed", tab._on_loaded)
        tab.session.on("Runtime.bindingCalled", tab._on_told)
        await asyncio.gather(
            tab.send("Page.enable"),
            tab.send("Network.enable"),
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

    async def set_pixel_ratio(self, ratio: int) -> None:
        """Screenshots stay in CSS pixels."""
        if ratio == self._pixel_ratio:
            return
        self._pixel_ratio = ratio
        width, height = self.setup.window
        metrics = {"width": width, "height": height, "deviceScaleFactor": ratio, "mobile": False}
        await self.send("Emulation.setDeviceMetricsOverride", **metrics)
        clip = {"x": 0, "y": 0, "width": width, "height": height, "scale": 1 / ratio}
        self._framing = {"clip": clip} if ratio > 1 else {}

    async def open(self, seed: int) -> None:
        """Load the game, with nothing kept from an earlier load."""
        if self._script:
            await self.send("Network.clearBrowserCookies")
        self._address, self._opened_at = self.url(), self.played
        self.errors.clear()
        self.dialogs.clear()
        await self.reload(seed)

    async def reload(self, seed: int) -> None:
        if self._script:
            await self.send("Page.removeScriptToEvaluateOnNewDocument", identifier=self._script)
        config = {
            "seed": seed % 2**31,
            "elapsed": round((self.played - self._opened_at) * 1000),
            "fps": self.setup.fps,
            "name": self._name,
            "skipPaint": self.skip_paint and not self.search_settings,
            "search": self.search_settings,
        }
        harness = _harness(searches=bool(self.search_settings))
        source = f"const {self._name} = (config => {{ 'use strict';\n{harness}\n}})({json.dumps(config)});"
        self._script = (await self.send("Page.addScriptToEvaluateOnNewDocument", source=source))["identifier"]
        self._loading.clear()
        await self.send("Page.navigate", url=self._address)
        await self._arrive()
        self.frame = 0

    async def step(self, frames: int, painted: int = 0, read: Sequence[str] = ()) -> list[str]:
        """Run frames, of which the last `painted` are sure to be painted. Returns the JSON of each expression."""
        await self._files_loaded()
        answer = await self._ask(frames, painted, read)
        if answer["loading"]:
            await self._arrive()
            answer = await self._ask(read=read)
        self.frame += frames
        self.played += frames / self.setup.fps
        return list(answer.get("values") or [""] * len(read))

    @contextlib.contextmanager
    def searching(self, files: Files, settings: dict[str, Any]) -> Iterator[None]:
        """Within this, each load is of these files and can search. If the page breaks, it stays marked as searching."""
        own_files = self._proxy.files
        warnings = dict(self.warnings)
        self._proxy.files = files
        self.search_settings = settings
        try:
            yield
        finally:
            self._proxy.files = own_files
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
        await self._files_loaded()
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
        shot = await self.send("Page.captureScreenshot", optimizeForSpeed=True, **self._framing)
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
        self, frames: int = 0, painted: int = 0, read: Sequence[str] = (), *, unveil: bool = False
    ) -> dict[str, Any]:
        readers = ", ".join(f"() => ({expression})" for expression in read)
        call = f"{self._name}.step({frames}, {painted}, {int(self.smooth_motion)}, {int(unveil)}, [{readers}])"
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
        if self._error:
            raise PageFault(tidy(self._error))
        if answer.get("stale"):
            raise StalePicture
        self.dragging = answer.get("dragging", False)
        return answer

    async def _arrive(self) -> None:
        """Wait for a document that is loading, and stop its own animation clock."""
        for _ in range(1000):
            if not (await self._ask())["loading"]:
                await self.send("Animation.setPlaybackRate", playbackRate=0)
                return
            await asyncio.sleep(0.01)
        raise PageCrash("the page never finishes loading, or reloads without end")

    async def _files_loaded(self) -> None:
        while self._loading and time.monotonic() < max(self._loading.values()):
            await asyncio.sleep(0.002)
        self._loading.clear()

    def _warn(self, text: str) -> None:
        if len(self.warnings) < 20:
            self.warnings[text] = None

    def _on_told(self, event: dict[str, Any]) -> None:
        kind, text = json.loads(event["payload"])
        if kind == "dialog":
            self.dialogs.append(well_formed(text))
        else:
            self.errors.append(tidy(text))

    def _on_request(self, event: dict[str, Any]) -> None:
        url = event["request"]["url"]
        if _OWN.match(url):
            if event.get("type") in ("Script", "Image", "Stylesheet", "Font", "XHR"):
                self._loading[event["requestId"]] = time.monotonic() + 5
        elif url.startswith("http"):
            self._warn(f"blocked outside request: {one_line(url, 120)}")
            if event.get("type") == "Script":
                self.blocked_scripts[one_line(url, 120)] = None
            if event.get("type") == "Document" and event.get("documentURL") == url and len(self.page.frames) == 1:
                self._error = self._error or f"the page left for {one_line(url, 120)}"

    def _on_response(self, event: dict[str, Any]) -> None:
        url = event["response"]["url"]
        if event["response"]["status"] == 404 and _OWN.match(url) and not url.endswith("/favicon.ico"):
            self._loading.pop(event["requestId"], None)
            name = _OWN.sub("", url)
            if event["type"] == "Script":
                self.errors.append(f"missing script {name}: load only the game's files, by relative path")
            else:
                self._warn(f"missing file {one_line(name, 120)}")

    def _on_loaded(self, event: dict[str, Any]) -> None:
        self._loading.pop(event["requestId"], None)
