"""Text that is on the screen, but too small or too faint to read. Pure."""

from statistics import median
from typing import cast

from pytest_spike.browser.reading import Letter, Piece
from pytest_spike.gates.pixels import Picture

_LEAST_SIZE = 7.6  # the contract's 8 px, less rounding
_LEAST_CONTRAST = 1.9  # the contract's 3:1, less what thin strokes lose to smoothing
_LINEAR = [round(255 * (level / 255) ** 2.2) for level in range(256)]


def luminance(picture: Picture) -> Picture:
    return picture.point(_LINEAR * 3).convert("L", (0.2126, 0.7152, 0.0722, 0))


def _contrast(light: Picture, letter: Letter) -> float:
    x, y, width, height = map(int, letter.box)
    darkest, lightest = cast(tuple[int, int], light.crop((x - 1, y - 1, x + width + 1, y + height + 1)).getextrema())
    return (lightest / 255 + 0.05) / (darkest / 255 + 0.05)


def why_illegible(light: Picture, piece: Piece) -> str | None:
    """Why a piece of text cannot be read, if it cannot. `light` is the screen's luminance."""
    letters = [letter for letter in piece if letter.letter.isalnum() and letter.box[2]][:5]
    if not letters:
        return None
    if letters[0].size < _LEAST_SIZE:
        return f"is only {letters[0].size:.0f} px high"
    contrast = median(_contrast(light, letter) for letter in letters)
    if contrast < _LEAST_CONTRAST:
        return f"has a contrast of only {contrast:.1f}:1"
    return None
