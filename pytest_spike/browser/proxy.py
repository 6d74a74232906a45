"""The browser's only way out: a proxy that answers with the game's own files and refuses everything else."""

import asyncio
import contextlib
from urllib.parse import unquote, urlsplit

from pytest_spike.browser.libraries import Libraries
from pytest_spike.core.package import Files, media_type

HOST = "game.localhost"
LIBRARY_HOST = "libraries.localhost"  # a request for a library is sent here, with its address as the query
FOLDER = "/game/"  # not the root, so that a file loaded by absolute path is missing here as it is when published
_SANDBOX = "sandbox allow-scripts allow-same-origin allow-forms allow-modals allow-pointer-lock"


class Proxy:
    """Serves `files` from memory, and any libraries, for one game at a time."""

    def __init__(self) -> None:
        self.files: Files = {}
        self.is_site = False
        self.libraries: Libraries | None = None
        self.rewritten: Files = {}  # the libraries that a search has its own copy of, by their addresses
        self._server: asyncio.Server | None = None

    async def start(self) -> int:
        self._server = await asyncio.start_server(self._answer, "127.0.0.1", 0)
        return int(self._server.sockets[0].getsockname()[1])

    def close(self) -> None:
        if self._server:
            self._server.close()

    def _find(self, method: str, target: str) -> tuple[str, str, bytes]:
        url = urlsplit(target)
        if method not in ("GET", "HEAD") or url.hostname not in (HOST, LIBRARY_HOST):
            return "403 Forbidden", "text/plain", b""
        if url.hostname == LIBRARY_HOST:
            answer = self.libraries and self.libraries.answer(unquote(url.query))
            if not answer:
                return "404 Not Found", "text/plain", b""
            return "200 OK", answer.media, self.rewritten.get(unquote(url.query), answer.content)
        path = unquote(url.path).removeprefix(FOLDER) or "index.html"
        if self.is_site:
            path = path.removeprefix("/")
        if path not in self.files:
            return "404 Not Found", "text/plain", b""
        return "200 OK", media_type(path, self.files[path]), self.files[path]

    async def _answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        ended = (OSError, ValueError, asyncio.IncompleteReadError, asyncio.LimitOverrunError, asyncio.CancelledError)
        with contextlib.closing(writer), contextlib.suppress(*ended):
            method, target, _ = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split(" ", 2)
            status, media, body = self._find(method, target)
            head = (
                f"HTTP/1.1 {status}\r\nContent-Type: {media}\r\nContent-Length: {len(body)}\r\n"
                f"Content-Security-Policy: {_SANDBOX}\r\nAccess-Control-Allow-Origin: *\r\n"
                "Cache-Control: max-age=3600\r\nConnection: close\r\n\r\n"
            )
            writer.write(head.encode() + (body if method == "GET" else b""))
            await writer.drain()
