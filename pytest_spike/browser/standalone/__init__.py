"""A game as one self-contained page for people to play, from disk or from any web server.

The game's files are data inside the page and run in a sandboxed frame, so no model-written file is ever served as a
document: it has no origin, and its content policy lets it load nothing but itself.
"""

import base64
import json
import re
from pathlib import Path

from pytest_spike.browser.setup import Setup
from pytest_spike.core.package import Files, media_type

_PACKAGE = re.compile(rb'<script id="package" type="application/json">(.*?)</script>', re.S)
_PLACES = re.compile(r"/\*(GUARD|ORIGIN|LOADER|LINKS|PACKAGE)\*/")


def _around(package: str, links: str) -> bytes:
    folder = Path(__file__).parent
    parts = {name.upper(): (folder / f"{name}.js").read_text("utf-8") for name in ("guard", "origin", "loader")}
    parts |= {"LINKS": links, "PACKAGE": package}
    return _PLACES.sub(lambda place: parts[place[1]], (folder / "frame.html").read_text("utf-8")).encode()


def page(files: Files, label: str, window: tuple[int, int] = Setup.window, links: str = "") -> bytes:
    """`links` is HTML for a bar above the game."""
    packed = {path: [media_type(path, files[path]), base64.b64encode(files[path]).decode()] for path in sorted(files)}
    return _around(json.dumps({"label": label, "window": window, "files": packed}).replace("<", "\\u003c"), links)


def renewed(content: bytes) -> bytes:
    """The same game in today's page, which may guard it better than the one that it was stored in."""
    packages = _PACKAGE.findall(content)
    return _around(packages[0].decode(errors="replace"), "") if packages else page({}, "Damaged")


def unpack(content: bytes) -> dict[str, bytes]:
    """The files in a standalone page; none if it is damaged."""
    try:
        packed = json.loads(_PACKAGE.findall(content)[0])["files"]
        return {path: base64.b64decode(data) for path, (_, data) in packed.items()}
    except (IndexError, KeyError, TypeError, ValueError):
        return {}
