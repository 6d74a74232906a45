"""Pointing at a place in a screenshot."""

import io
from collections.abc import Sequence

from PIL import Image, ImageDraw


def marked(png: bytes, box: Sequence[float] | None) -> bytes:
    if not box:
        return png
    picture, file = Image.open(io.BytesIO(png)).convert("RGB"), io.BytesIO()
    x, y, width, height = box
    for colour, margin in (("white", 7), ("magenta", 5)):
        corners = (x - margin, y - margin, x + max(0, width) + margin, y + max(0, height) + margin)
        ImageDraw.Draw(picture).rectangle(corners, outline=colour, width=4)
    picture.save(file, "PNG")
    return file.getvalue()
