"""A game as one self-contained page for people to play, from disk or from any web server.

The game's files are data inside the page and run in a sandboxed frame, so no model-written file is ever served as a
document: it has no origin, and its content policy lets it load nothing but itself.
"""

import base64
import json
import re
from collections.abc import Mapping
from pathlib import Path

from pytest_spike.browser.libraries import Answer
from pytest_spike.browser.setup import Setup
from pytest_spike.core.package import Files, media_type

_PACKAGE = re.compile(rb'<script id="package" type="application/json">(.*?)</script>', re.S)
_LABEL = re.compile(r'"label": ?"(?:[^"\\]|\\.)*"')
_PLACES = re.compile(r"/\*(GUARD|ORIGIN|FINGER|LOADER|LINKS|PACKAGE)\*/")


def _around(package: str, links: str) -> bytes:
    folder = Path(__file__).parent
    parts = {
        name.upper(): (folder / f"{name}.js").read_text("utf-8") for name in ("guard", "origin", "finger", "loader")
    }
    parts |= {"LINKS": links, "PACKAGE": package}
    return _PLACES.sub(lambda place: parts[place[1]], (folder / "frame.html").read_text("utf-8")).encode()


def page(
    files: Files, label: str, setup: Setup | None = None, libraries: Mapping[str, Answer] | None = None, links: str = ""
) -> bytes:
    """`libraries` are by their addresses. `links` is HTML for a bar above the game."""
    setup = setup or Setup()
    package = {
        "label": label,
        "window": setup.window,
        "isTouch": setup.is_touch,
        "files": {path: _packed(media_type(path, files[path]), files[path]) for path in sorted(files)},
        "libraries": {address: _packed(each.media, each.content) for address, each in (libraries or {}).items()},
    }
    return _around(json.dumps(package).replace("<", "\\u003c"), links)


def _packed(media: str, content: bytes) -> tuple[str, str]:
    return media, base64.b64encode(content).decode()


def renewed(content: bytes, label: str | None = None) -> bytes:
    """The same game in today's page, which may guard it better than the one that it was stored in."""
    packages = _PACKAGE.findall(content)
    if not packages:
        return page({}, "Damaged")
    package = packages[0].decode(errors="replace")
    if label is not None:
        package = _LABEL.sub(f'"label": {json.dumps(label)}', package, count=1)
    return _around(package, "")


def unpack(content: bytes) -> dict[str, bytes]:
    """The files in a standalone page; none if it is damaged."""
    try:
        packed = json.loads(_PACKAGE.findall(content)[0])["files"]
        return {path: base64.b64decode(data) for path, (_, data) in packed.items()}
    except (IndexError, KeyError, TypeError, ValueError):
        return {}
