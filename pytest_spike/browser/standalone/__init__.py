"""A game as one self-contained page for people to play, from disk or from any web server.

The game's files are data inside the page and run in a sandboxed frame, so no model-written file is ever served as a
document: it has no origin, and its content policy lets it load nothing but itself.
"""

import base64
import json
import re
from pathlib import Path

from pytest_spike.core.package import Files, media_type

_PACKAGE = re.compile(rb'<script id="package" type="application/json">(.*?)</script>', re.S)


def page(files: Files, label: str) -> bytes:
    packed = {path: [media_type(path), base64.b64encode(files[path]).decode()] for path in sorted(files)}
    data = json.dumps({"label": label, "files": packed}).replace("<", "\\u003c")
    frame, loader = (Path(__file__).with_name(name).read_text("utf-8") for name in ("frame.html", "loader.js"))
    return frame.replace("/*LOADER*/", loader).replace("/*PACKAGE*/", data).encode()


def unpack(content: bytes) -> dict[str, bytes]:
    """The files in a standalone page; none if it is damaged."""
    try:
        packed = json.loads(_PACKAGE.findall(content)[0])["files"]
        return {path: base64.b64decode(data) for path, (_, data) in packed.items()}
    except (IndexError, KeyError, TypeError, ValueError):
        return {}
