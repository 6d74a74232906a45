"""What a page asks the network for: its own files, libraries, and what it may not have."""

import asyncio
import contextlib
import re
import time
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from playwright.async_api import CDPSession, Error

from pytest_spike.browser import libraries
from pytest_spike.browser.proxy import FOLDER, HOST, LIBRARY_HOST, Proxy
from pytest_spike.core.text import one_line

OWN = re.compile(rf"http://{HOST}:\d+({FOLDER})?")
_AWAITED = ("Script", "Image", "Stylesheet", "Font", "XHR")
_PATIENCE_SECONDS = 5


class Requests:
    """Listens to one page. `warn` takes a remark, and `fail` the error of a script that is missing."""

    def __init__(
        self, session: CDPSession, proxy: Proxy, warn: Callable[[str], None], fail: Callable[[str], None]
    ) -> None:
        self.missing_images: dict[str, None] = {}
        self.blocked_scripts: dict[str, None] = {}
        self.libraries: dict[str, None] = {}  # the addresses that were answered
        self.lacking: dict[str, None] = {}  # the libraries, as npm names them, that are not there in that version
        self.left_for = ""  # the address of another site, if the page went there
        self._session = session
        self._proxy = proxy
        self._warn = warn
        self._fail = fail
        self._main_frame = ""
        self._loading: dict[str, float] = {}

    async def listen(self) -> None:
        session = self._session
        session.on("Network.requestWillBeSent", self._on_request)
        session.on("Network.responseReceived", self._on_response)
        session.on("Network.loadingFinished", self._on_loaded)
        session.on("Network.loadingFailed", self._on_loaded)
        session.on("Fetch.requestPaused", self._on_library)
        await session.send("Network.enable")
        self._main_frame = (await session.send("Page.getFrameTree"))["frameTree"]["frame"]["id"]
        if self._proxy.libraries:
            patterns = [{"urlPattern": f"*://{host}/*"} for host in libraries.HOSTS]
            await session.send("Fetch.enable", {"patterns": patterns})

    def scripts_of_libraries(self) -> dict[str, bytes]:
        """Those that the page has loaded so far, by their addresses."""
        answers = self._proxy.libraries.loaded_by({}, list(self.libraries)) if self._proxy.libraries else {}
        return {address: answer.content for address, answer in answers.items() if "javascript" in answer.media}

    def forget_loads(self) -> None:
        self._loading.clear()

    async def loaded(self) -> None:
        """Wait for the files that are on their way."""
        while self._loading and time.monotonic() < max(self._loading.values()):
            await asyncio.sleep(0.002)
        self._loading.clear()

    async def _on_library(self, event: dict[str, Any]) -> None:
        address = event["request"]["url"]
        copy = "rewritten" if address in self._proxy.rewritten else ""  # the cache must keep the two apart
        url = f"http://{LIBRARY_HOST}/{copy}?{quote(address, safe='')}"
        with contextlib.suppress(Error):  # the page has gone
            await self._session.send("Fetch.continueRequest", {"requestId": event["requestId"], "url": url})

    def _on_request(self, event: dict[str, Any]) -> None:
        url = event["request"]["url"]
        kind = event.get("type")
        if OWN.match(url) or self._is_answered(url, kind):
            if kind in _AWAITED:
                self._loading[event["requestId"]] = time.monotonic() + _PATIENCE_SECONDS
        elif url.startswith("http"):
            self._note_blocked(one_line(url, 120), kind)
            if kind == "Document" and event.get("frameId") == self._main_frame:
                self.left_for = self.left_for or one_line(url, 120)

    def _is_answered(self, url: str, kind: str | None) -> bool:
        """Whether it is the address of a library that the folder has."""
        request = libraries.request_in(url)
        if not request or kind == "Document":
            return False
        answer = self._proxy.libraries and self._proxy.libraries.answer(url)
        if answer:
            self.libraries[url] = None
        if answer and not answer.is_exact:
            self._warn(f"another version of the library {request} was served")
        if not (answer and answer.is_exact) and kind in ("Script", "Stylesheet"):
            self.lacking[str(request)] = None
        return bool(answer)

    def _note_blocked(self, url: str, kind: str | None) -> None:
        self._warn(f"blocked outside request: {url}")
        if kind == "Script":
            self.blocked_scripts[url] = None
        elif kind == "Image":
            self.missing_images[url] = None

    def _on_response(self, event: dict[str, Any]) -> None:
        url = event["response"]["url"]
        if event["response"]["status"] != 404 or not OWN.match(url) or url.endswith("/favicon.ico"):
            return
        self._loading.pop(event["requestId"], None)
        name = one_line(OWN.sub("", url), 120)
        if event["type"] == "Script":
            self._fail(f"missing script {name}: load only the game's files, by relative path")
            return
        self._warn(f"missing file {name}")
        if event["type"] == "Image" or re.search(r"\.(png|jpe?g|gif|webp|svg|avif)(\?|$)", name, re.I):
            self.missing_images[name] = None

    def _on_loaded(self, event: dict[str, Any]) -> None:
        self._loading.pop(event["requestId"], None)
