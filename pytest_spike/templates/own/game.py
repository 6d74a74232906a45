"""The public `Game`: what a gate plays."""

import functools
import io
import math
from collections import deque
from collections.abc import Callable, Coroutine, Sequence
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from pytest_spike.browser.faults import Misuse
from pytest_spike.core.package import Files
from pytest_spike.templates.own.link import Link

if TYPE_CHECKING:
    from PIL.Image import Image

    from pytest_spike.browser.controls import Controls

P = ParamSpec("P")
T = TypeVar("T")
Target = Sequence[float] | str

_KEPT_SCREENSHOTS = 6  # the last of each gate


def _step(
    method: Callable[Concatenate["Game", P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["Game", P], Coroutine[Any, Any, T]]:
    """A step without its `await` does nothing, and would decide a verdict in silence. This lets it be noticed."""

    @functools.wraps(method)
    def begin(game: "Game", /, *args: P.args, **kwargs: P.kwargs) -> Coroutine[Any, Any, T]:
        step = method(game, *args, **kwargs)
        game._link.expect(step)
        return step

    return begin


def _seconds(value: float) -> float:
    if not (isinstance(value, int | float) and 0 <= value < math.inf):
        raise Misuse(f"seconds are a number from 0 up, not {value!r}")
    return value


def _numbers(value: Any, shape: str) -> list[float]:
    is_sound = isinstance(value, list | tuple) and len(value) == shape.count(",") + 1
    if not (is_sound and all(isinstance(number, int | float) and math.isfinite(number) for number in value)):
        raise Misuse(f"expected {shape} in pixels, not {value!r}")
    return list(value)


def _target(value: Any) -> tuple[float, float] | str:
    if isinstance(value, str):
        return value
    x, y = _numbers(value, "(x, y)")
    return x, y


def _text(value: Any, what: str) -> str:
    if not isinstance(value, str):
        raise Misuse(f"{what} is a string, not {value!r}")
    return value


class Game:
    """A loaded game, on a virtual clock, with seeded randomness and no network. `files` maps its paths to bytes."""

    def __init__(self, controls: "Controls", link: Link, files: Files) -> None:
        self.files = dict(files)
        self._controls, self._link = controls, link
        self._screenshots: deque[bytes] = deque(maxlen=_KEPT_SCREENSHOTS)

    @property
    def dialogs(self) -> list[str]:
        """The texts of alert(), confirm() and prompt(), which are dismissed."""
        return list(self._controls.tab.dialogs)

    @property
    def errors(self) -> list[str]:
        """Uncaught errors and missing scripts."""
        return list(self._controls.tab.errors)

    @_step
    async def advance(self, seconds: float) -> None:
        """Time passes only here, and during a gesture."""
        await self._link.call(self._controls.advance(_seconds(seconds)))

    @_step
    async def click(self, x: Target | float, y: float | None = None) -> None:
        """At a point, or at the middle of the first visible match of a selector."""
        await self._link.call(self._controls.click(_target(x if y is None else (x, y))))

    @_step
    async def drag(self, start: Target, end: Target) -> None:
        await self._link.call(self._controls.drag(_target(start), _target(end)))

    @_step
    async def press(self, key: str, seconds: float = 0.1) -> None:
        """Hold a key, named as in Playwright, while time passes."""
        await self._link.call(self._controls.press(_text(key, "a key"), _seconds(seconds)))

    @_step
    async def key_down(self, key: str) -> None:
        await self._link.call(self._controls.key(_text(key, "a key"), down=True))

    @_step
    async def key_up(self, key: str) -> None:
        await self._link.call(self._controls.key(_text(key, "a key"), down=False))

    @_step
    async def evaluate(self, expression: str) -> Any:
        """The value of some JavaScript, which sees the page's top-level `let` and `const` too."""
        return await self._link.call(self._controls.evaluate(_text(expression, "an expression")))

    @_step
    async def text(self, box: Sequence[float] | None = None) -> str:
        """What a player can read, line by line, in the window or in a box of it."""
        within = None if box is None else _numbers(box, "(x, y, width, height)")
        return await self._link.call(self._controls.text(within))

    @_step
    async def screenshot(self) -> "Image":
        """The window in RGB. It is kept as evidence too."""
        from PIL import Image

        png = await self._link.call(self._controls.screenshot())
        self._screenshots.append(png)
        return Image.open(io.BytesIO(png)).convert("RGB")

    @_step
    async def reload(self) -> None:
        """Load the page again, with its localStorage kept."""
        await self._link.call(self._controls.reload())

    @_step
    async def reset(self) -> None:
        """Go back to the gate's beginning, with nothing kept. The same steps then give the same play."""
        await self._link.call(self._controls.reset())
