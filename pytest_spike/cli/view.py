"""`spike view`: the report on loopback."""

import contextlib
import os
import signal
from argparse import Namespace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from pytest_spike.cli.stored import summary_of
from pytest_spike.core.errors import Refusal
from pytest_spike.core.package import media_type
from pytest_spike.pipeline.evidence import SITE
from pytest_spike.report import files
from pytest_spike.store.games import GAME

_SANDBOX = "sandbox allow-scripts allow-modals allow-forms allow-pointer-lock"
# A browser that knows the allowlist opens no other connection, even for a game that tries to leave its page.
_ALWAYS = {"x-content-type-options": "nosniff", "connection-allowlist": "(response-origin)"}


class _Server(ThreadingHTTPServer):
    """Serves the report's folder and its batches', and nothing else."""

    def __init__(self, port: int, page: Path, folders: list[Path]) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.page = page
        self.folders = folders
        self.root = Path(os.path.commonpath(folders))
        self.start = "/" + quote(page.relative_to(self.root).as_posix())


def _index_of(folder: Path) -> Path:
    if "feed" in (folder.name, folder.parent.name):
        return folder / "index.html"
    return folder / files.PAGE


class _Handler(BaseHTTPRequestHandler):
    """Answers GET. No model-written file is served as a document."""

    server: _Server

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _answer(self, status: int, body: bytes = b"", **headers: str) -> None:
        self.send_response(status)
        for name, value in {"content-length": str(len(body)), **_ALWAYS, **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            self.wfile.write(body)

    def do_GET(self) -> None:
        server = self.server
        wanted = unquote(urlsplit(self.path).path).lstrip("/")
        if self.headers.get("host", "").partition(":")[0] not in ("127.0.0.1", "localhost"):  # DNS rebinding
            return self._answer(403)
        if not wanted:
            return self._answer(302, location=server.start)

        try:
            path = (server.root / wanted).resolve()
            if path.is_dir() and wanted.endswith("/"):
                path = _index_of(path)
            inside = next(path.relative_to(folder) for folder in server.folders if path.is_relative_to(folder))
            body = path.read_bytes()
        except IsADirectoryError:
            return self._answer(302, location=f"/{quote(wanted)}/")
        except (OSError, StopIteration, ValueError):
            return self._answer(404)

        is_a_cells_game = inside.parts[0] == "cells" and inside.parts[2:3] in ((GAME,), (SITE,))
        if is_a_cells_game or "games" in inside.parts[:1]:  # it is played through its player page
            return self._answer(200, body, content_type="text/plain; charset=utf-8")
        is_ours = path.name == files.PAGE or "feed" in inside.parts[:2]
        content_type = media_type(path.name, body)
        if is_ours:
            return self._answer(200, body, content_type=content_type)
        return self._answer(200, body, content_type=content_type, content_security_policy=_SANDBOX)


def view(options: Namespace) -> int:
    summary, folder = summary_of(options)
    page = files.write(summary, folder).resolve()
    try:
        server = _Server(
            options.port, page, [page.parent, *(batch.paths.folder.resolve() for batch in summary.batches)]
        )
    except (OSError, OverflowError) as error:
        raise Refusal(f"Cannot listen on port {options.port} ({error}). Leave --port out to take a free one.") from None
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    print(f"Serving {summary.name} at http://127.0.0.1:{server.server_address[1]}{server.start} until Ctrl-C")
    with server, contextlib.suppress(KeyboardInterrupt):
        server.serve_forever()
    return 0
