"""A game as data: relative paths and their bytes, with the limits that every game obeys."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from pytest_spike.core.text import digest

Files = Mapping[str, bytes]


class GameLimits(NamedTuple):
    """What a template allows a game. What its scaffold brings counts against none of it."""

    files: int = 64
    megabytes: int = 2
    hang_seconds: float = 15  # of the page's own CPU time, in one step
    cpu_per_second: float | None = None  # seconds of it, for each second of play


_UNPORTABLE = re.compile(
    r'[\x00-\x1f\x7f\\:*?"<>|\ud800-\udfff]|[. ](/|$)|(^|/)(con|prn|aux|nul|com\d|lpt\d)([./]|$)', re.I
)
_MEDIA = {
    ".html": "text/html",
    ".htm": "text/html",
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".css": "text/css",
    ".json": "application/json",
    ".txt": "text/plain",
    ".svg": "image/svg+xml",
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".wasm": "application/wasm",
}


def media_type(path: str, content: bytes) -> str:
    """The type under which a file is served. Text that is not UTF-8 is left to say its own encoding."""
    # A table of our own, since `mimetypes` differs from machine to machine and a verdict must not.
    media = _MEDIA.get(PurePosixPath(path).suffix.lower(), "application/octet-stream")
    if media.startswith("text/") and content.decode(errors="ignore").encode() == content:
        return f"{media}; charset=utf-8"
    return media


def path_problem(path: str) -> str | None:
    """Why this path cannot be in a game, if it cannot."""
    parts = path.split("/")
    if any(part in ("", ".", "..") for part in parts):
        return f"{path!r} is not a path inside the game's folder; use a relative one without '..', such as js/game.js"
    if _UNPORTABLE.search(path) or len(path.encode()) > 200:
        return f"{path[:80]!r} is not a portable file name; use letters, digits, '.', '-' and '/', at most 200"
    return None


def without(files: Files, given: Files) -> Files:
    """The files that are not just as they were given."""
    return {path: content for path, content in files.items() if content != given.get(path)}


def package_problem(files: Files, scaffold: Files, limit: GameLimits) -> str | None:
    """Why these files cannot be a game, if they cannot."""
    if len(files.keys() - scaffold.keys()) > limit.files:
        return f"the game has more than {limit.files} files"
    added_bytes = sum(max(0, len(content) - len(scaffold.get(path, b""))) for path, content in files.items())
    if added_bytes > limit.megabytes * 2**20:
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
    """The hash of a game's files."""
    return digest({path: hashlib.sha256(content).hexdigest() for path, content in files.items()})
