"""`spike view`: the report on loopback."""

import os
from argparse import Namespace
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from pytest_spike.cli.serving import SANDBOX, Handler, Server
from pytest_spike.cli.stored import summary_of
from pytest_spike.core.package import media_type
from pytest_spike.pipeline.evidence import SITE
from pytest_spike.report import files, rating
from pytest_spike.store.games import GAME


class _Server(Server):
    """Serves the report's folder and its batches', and nothing else."""

    def __init__(self, port: int, page: Path, folders: list[Path]) -> None:
        super().__init__(port, _Handler)
        self.page = page
        self.folders = folders
        self.root = Path(os.path.commonpath(folders))
        self.start = "/" + quote(page.relative_to(self.root).as_posix())


def _index_of(folder: Path) -> Path:
    if "feed" in (folder.name, folder.parent.name):
        return folder / "index.html"
    return folder / files.PAGE


class _Handler(Handler):
    """Answers GET. No model-written file is served as a document."""

    server: _Server

    def do_GET(self) -> None:
        server = self.server
        wanted = unquote(urlsplit(self.path).path).lstrip("/")
        if self.names_another_host:
            return self.answer(403)
        if not wanted:
            return self.answer(302, location=server.start)

        try:
            path = (server.root / wanted).resolve()
            if path.is_dir() and wanted.endswith("/"):
                path = _index_of(path)
            inside = next(path.relative_to(folder) for folder in server.folders if path.is_relative_to(folder))
            body = path.read_bytes()
        except IsADirectoryError:
            return self.answer(302, location=f"/{quote(wanted)}/")
        except (OSError, StopIteration, ValueError):
            return self.answer(404)

        is_a_cells_game = inside.parts[0] == "cells" and inside.parts[2:3] in ((GAME,), (SITE,))
        if is_a_cells_game or "games" in inside.parts[:1]:  # it is played through its player page
            return self.answer(200, body, content_type="text/plain; charset=utf-8")
        is_ours = path.name in (files.PAGE, rating.PAGE) or "feed" in inside.parts[:2]
        content_type = media_type(path.name, body)
        if is_ours:
            return self.answer(200, body, content_type=content_type)
        return self.answer(200, body, content_type=content_type, content_security_policy=SANDBOX)


def view(options: Namespace) -> int:
    summary, folder = summary_of(options)
    page = files.write(summary, folder).resolve()
    server = _Server(options.port, page, [page.parent, *(batch.paths.folder.resolve() for batch in summary.batches)])
    server.serve_until_stopped(f"Serving {summary.name} at {server.address}{server.start} until Ctrl-C")
    return 0
