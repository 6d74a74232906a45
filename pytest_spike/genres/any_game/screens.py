"""How a game suits the screen that it is played on: its size, and its refresh rate."""

from collections.abc import Sequence
from pathlib import Path
from statistics import median

from PIL.Image import Image

from pytest_spike.gates import pixels
from pytest_spike.gates.game import Game
from pytest_spike.genres.any_game.gestures import Gesture
from pytest_spike.genres.any_game.twins import begin

_FIT = Path(__file__).with_name("fit.js").read_text("utf-8")
_LEAST_TEXT = 8  # pixels
_FRAMES = 48
_USUAL_FPS, _FAST_FPS = 60, 144


async def check_fit(game: Game) -> None:
    problem = await game.evaluate(f"(\n{_FIT}\n)()")
    assert not problem, f"it does not fit the screen: {problem}"

    zoom = await game.evaluate("visualViewport.scale")
    if zoom < 0.9:
        sizes = [phrase.size for phrase in (await game.read(await game.photograph())).phrases()]
        assert not sizes or zoom * median(sizes) >= _LEAST_TEXT, (
            f"it is shrunk to {zoom:.0%} to fit the screen, so its text is too small; give it a viewport meta tag"
        )


async def _after(game: Game, opening: Sequence[Gesture], seconds: float, fps: int) -> Image:
    await begin(game, opening)
    await game.advance(seconds, fps=fps)
    return pixels.decode(await game.photograph())


async def note_speed(game: Game, opening: Sequence[Gesture]) -> None:
    """Note a game that gets as far in some frames of a fast screen as in as many of a usual one."""
    seconds = _FRAMES / _USUAL_FPS
    usual = await _after(game, opening, seconds, _USUAL_FPS)
    by_time = pixels.changed_area(usual, await _after(game, opening, seconds, _FAST_FPS), pixels.STRONG)
    if by_time < 50:
        return
    by_frames = pixels.changed_area(usual, await _after(game, opening, _FRAMES / _FAST_FPS, _FAST_FPS), pixels.STRONG)
    if by_frames < by_time / 5:
        game.notes.append(
            f"its speed follows the refresh rate: at {_FAST_FPS} frames a second it runs "
            f"{_FAST_FPS / _USUAL_FPS:g} times as fast as at {_USUAL_FPS}"
        )
