"""A game as data: relative paths and their bytes, with the limits that every game obeys."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from pytest_spike.core.text import digest

Files = Mapping[str, bytes]

MAX_FILES = 64
MAX_BYTES = 2 * 1024 * 1024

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


def package_problem(files: Files) -> str | None:
    if len(files) > MAX_FILES:
        return f"the game has more than {MAX_FILES} files"
    if sum(map(len, files.values())) > MAX_BYTES:
        return "the game is larger than 2 MB"
    folded = [path.casefold() for path in files]
    for path, name in zip(files, folded, strict=True):
        problem = path_problem(path)
        if problem:
            return problem
        if folded.count(name) > 1 or any(other.startswith(name + "/") for other in folded):
            return f"{path!r} clashes with another file or folder of that name, letter case aside"
    return None


def version_id(files: Files) -> str:
    return digest({path: hashlib.sha256(content).hexdigest() for path, content in files.items()})
