"""A game as data: relative paths and their bytes, with the limits that every game obeys."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from pytest_spike.core.text import digest

Files = Mapping[str, bytes]


class SizeLimit(NamedTuple):
    """Of a game, beyond its scaffold."""

    files: int
    megabytes: int


USUAL_SIZE = SizeLimit(files=64, megabytes=2)

_UNPORTABLE = re.compile(
    r'[\x00-\x1f\x7f\\:*?"<>|\ud800-\udfff]|[. ](/|$)|(^|/)(con|prn|aux|nul|com\d|lpt\d)([./]|$)', re.I
)
_MEDIA = {
    ".html": "text/html; charset=utf-8",
    ".htm": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".mjs": "text/javascript; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".json": "application/json",
    ".txt": "text/plain; charset=utf-8",
    ".svg": "image/svg+xml",
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".wasm": "application/wasm",
}


def media_type(path: str) -> str:
    # A table of our own, since `mimetypes` differs from machine to machine and a verdict must not.
    return _MEDIA.get(PurePosixPath(path).suffix.lower(), "application/octet-stream")


def path_problem(path: str) -> str | None:
    parts = path.split("/")
    if any(part in ("", ".", "..") for part in parts):
        return f"{path!r} is not a path inside the game's folder; use a relative one without '..', such as js/game.js"
    if _UNPORTABLE.search(path) or len(path.encode()) > 200:
        return f"{path[:80]!r} is not a portable file name; use letters, digits, '.', '-' and '/', at most 200"
    return None


def without(files: Files, given: Files) -> Files:
    """The files that are not just as they were given."""
    return {path: content for path, content in files.items() if content != given.get(path)}


def package_problem(files: Files, scaffold: Files | None = None, limit: SizeLimit = USUAL_SIZE) -> str | None:
    """What a scaffold brought counts against no limit."""
    scaffold = scaffold or {}
    if len(files.keys() - scaffold.keys()) > limit.files:
        return f"the game has more than {limit.files} files"
    if (
        sum(max(0, len(content) - len(scaffold.get(path, b""))) for path, content in files.items())
        > limit.megabytes * 2**20
    ):
        return f"the game is larger than {limit.megabytes} MB"
    folded = Counter(path.casefold() for path in files)
    folders = {str(parent) for name in folded for parent in PurePosixPath(name).parents}
    for path in files:
        problem = path_problem(path)
        if problem:
            return problem
        if folded[path.casefold()] > 1 or path.casefold() in folders:
            return f"{path!r} clashes with another file or folder of that name, letter case aside"
    return None


def version_id(files: Files) -> str:
    return digest({path: hashlib.sha256(content).hexdigest() for path, content in files.items()})
