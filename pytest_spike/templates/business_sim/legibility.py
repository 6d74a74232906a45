"""Edition 2: text that is on the screen, but too small or too faint to read. Pure."""

from statistics import median

from pytest_spike.browser.reading import Letter, Piece
from pytest_spike.templates.business_sim.pixels import Picture

_LEAST_SIZE = 7.6  # the contract's 8 px, less rounding
_LEAST_CONTRAST = 1.9  # the contract's 3:1, less what thin strokes lose to smoothing


def _luminance(colour: tuple[int, ...]) -> float:
    red, green, blue = (float((level / 255) ** 2.2) for level in colour[:3])
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def _contrast(picture: Picture, letter: Letter) -> float:
    x, y, width, height = map(int, letter.box)
    tile = picture.crop((x - 1, y - 1, x + width + 1, y + height + 1))
    lights = [
        _luminance(colour) for _, colour in tile.getcolors(tile.width * tile.height) or [] if isinstance(colour, tuple)
    ]
    return (max(lights) + 0.05) / (min(lights) + 0.05)


def is_legible(picture: Picture, piece: Piece) -> bool:
    letters = [letter for letter in piece if letter.letter.isalnum() and letter.box[2]][:5]
    if not letters:
        return True
    return (
        letters[0].size >= _LEAST_SIZE and median(_contrast(picture, letter) for letter in letters) >= _LEAST_CONTRAST
    )
