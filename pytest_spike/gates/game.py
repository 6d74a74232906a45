"""`Game`: what a gate plays."""

import functools
import io
import math
import re
from collections import deque
from collections.abc import Callable, Coroutine, Sequence
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar, get_args

from pytest_spike.browser import layout
from pytest_spike.browser.faults import GoalMissed, Misuse
from pytest_spike.core.actions import (
    Action,
    Button,
    Click,
    Drag,
    Hover,
    Key,
    Look,
    Play,
    Point,
    Reload,
    Script,
    Wait,
    Wheel,
)
from pytest_spike.core.briefs import Brief
from pytest_spike.core.config import SEARCH_FRAMES
from pytest_spike.core.package import Files
from pytest_spike.gates import gestures
from pytest_spike.gates.goals import Goal
from pytest_spike.gates.steps import Steps

if TYPE_CHECKING:
    from PIL.Image import Image

    from pytest_spike.browser.reading import Reading
    from pytest_spike.gates.reaching import Attempt

P = ParamSpec("P")
T = TypeVar("T")
Target = Sequence[float] | str

_TAP_SECONDS = 0.07
_SWIPE_SECONDS = 0.2
_BY_TEXT = re.compile(r"""text=(["']?)(?P<words>[^/>\s][^>]*?)\1""")
_KEPT_SCREENSHOTS = 6  # the last of each gate
_FRAMES_AT_ONCE = 30  # so that the watchdog sees a long wait get on


def _step(
    method: Callable[Concatenate["Game", P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["Game", P], Coroutine[Any, Any, T]]:
    @functools.wraps(method)
    def begin(game: "Game", /, *args: P.args, **kwargs: P.kwargs) -> Coroutine[Any, Any, T]:
        return game._steps.begin(method.__name__, lambda: method(game, *args, **kwargs))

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


def _target(value: Any, second: float | None = None) -> Point | str:
    if second is not None:
        value = (value, second)
    if isinstance(value, str):
        return value
    x, y = _numbers(value, "(x, y)")
    return x, y


def _text(value: Any, what: str) -> str:
    if not isinstance(value, str):
        raise Misuse(f"{what} is a string, not {value!r}")
    return value


class Game:
    """A loaded game, on a virtual clock, with seeded randomness and no network."""

    def __init__(
        self, steps: Steps, files: Files, seed: int, brief: Brief | None = None, search_frames: int = SEARCH_FRAMES
    ) -> None:
        self.brief = brief or Brief()
        self.goal: str | None = None  # the last that `reach` was given
        self.lines_read: list[str] = []  # on the way to goals
        self._search_frames = search_frames
        self.files = dict(files)
        self.seed = seed
        self.moves: list[str] = []  # in words, for the evidence
        self.notes: list[str] = []  # what the gate could not try, or could not tell
        self.passed: set[str] = set()  # of a gate with several checks: those that have held so far
        self.kept: dict[str, bytes] = {}  # screenshots for the evidence, by name
        self.screenshots: deque[bytes] = deque(maxlen=_KEPT_SCREENSHOTS)
        self._steps = steps
        self._controls = steps.controls
        self._tab = steps.controls.tab
        self._played_before = self._tab.played
        self._spare_frames = 0.0
        self._unread = ""
        self._last_read: tuple[int, Sequence[float] | None] = (0, None)  # after how many moves, and which box

    @property
    def dialogs(self) -> list[str]:
        """The texts of alert(), confirm() and prompt(), which are dismissed."""
        return list(self._tab.dialogs)

    @property
    def errors(self) -> list[str]:
        """Uncaught errors, missing scripts and missing images."""
        return [*self._tab.errors, *(f"missing image {name}" for name in self._tab.requests.missing_images)]

    @property
    def script_errors(self) -> list[str]:
        """The errors without the missing images."""
        return list(self._tab.errors)

    @property
    def is_touch(self) -> bool:
        """Whether its device is played by touch alone."""
        return self._tab.setup.is_touch

    @property
    def window(self) -> tuple[int, int]:
        return self._tab.setup.window

    @property
    def play(self) -> Play:
        """The seed and the actions since the game was last loaded afresh."""
        return self._controls.play.model_copy(update={"actions": list(self._controls.play.actions)})

    @property
    def frame(self) -> int:
        """How many frames have run since the page was loaded."""
        return self._tab.frame

    @property
    def seconds_played(self) -> float:
        """The game time that this gate has used, over all its loads."""
        return self._tab.played - self._played_before

    @property
    def box_just_read(self) -> Sequence[float] | None:
        """The box of the last `text(box)`, unless a move has followed it."""
        moves, box = self._last_read
        return box if moves == len(self.moves) else None

    @property
    def why_unread(self) -> str:
        """The text that the last reading missed, and why, unless a move has followed it."""
        moves, _ = self._last_read
        return self._unread if moves == len(self.moves) else ""

    @_step
    async def advance(self, seconds: float, *, fps: int | None = None) -> None:
        """Let time pass. It passes only here, and during a gesture. `fps` tries another refresh rate."""
        if fps is None:
            self.moves.append(f"waited {_seconds(seconds):g} s")
        elif isinstance(fps, int) and 1 <= fps <= 240:
            self.moves.append(f"waited {_seconds(seconds):g} s at {fps} frames a second")
        else:
            raise Misuse(f"fps is a whole number from 1 to 240, not {fps!r}")
        await self._wait(seconds, fps)

    async def _wait(self, seconds: float, fps: int | None = None) -> None:
        wanted = seconds * (fps or self._tab.setup.fps) + self._spare_frames
        left = round(wanted)
        self._spare_frames = wanted - left
        while left > _FRAMES_AT_ONCE:
            await self._controls.perform(Wait(frames=_FRAMES_AT_ONCE, fps=fps))
            left -= _FRAMES_AT_ONCE
        if left > 0:
            await self._controls.perform(Wait(frames=left, painted=1, fps=fps))  # a screenshot may follow

    async def _perform(self, *actions: Action) -> None:
        for action in actions:
            await self._controls.perform(action)

    async def _resolved(self, target: Point | str) -> Point | str:
        """`text=WORDS` becomes the point where a player reads them, on a canvas too. Other targets stay as they are."""
        found = isinstance(target, str) and _BY_TEXT.fullmatch(target)
        spot = found and layout.find(await self._reading(), found["words"])
        return spot.middle if spot else target

    async def _point(self, target: Point | str) -> Point:
        resolved = await self._resolved(target)
        if isinstance(resolved, str):
            self._controls.play.actions.append(Look())  # which finding it takes
        return await self._controls.point_of(resolved)

    def _frames(self, seconds: float) -> int:
        return round(_seconds(seconds) * self._tab.setup.fps)

    @_step
    async def click(self, x: Target | float, y: float | None = None, *, button: Button = "left") -> None:
        """Click at a point, or at the middle of the first visible match of a selector. On a phone it is a tap."""
        target = _target(x, y)
        if button not in get_args(Button):
            raise Misuse(f"a button is left, middle or right, not {button!r}")
        if self.is_touch and button == "left":
            return await self._tap(target, _TAP_SECONDS)
        self.moves.append(f"clicked {target}" if button == "left" else f"clicked {target} with the {button} button")
        await self._perform(Click(target=await self._resolved(target), button=button), Wait(frames=1, painted=1))
        return None

    @_step
    async def drag(self, start: Target, end: Target) -> None:
        """Drag from one point or selector to another. On a phone it is a swipe."""
        if self.is_touch:
            return await self._swipe(_target(start), _target(end), _SWIPE_SECONDS)
        self.moves.append(f"dragged from {_target(start)} to {_target(end)}")
        path = (await self._resolved(_target(start)), await self._resolved(_target(end)))
        await self._perform(Drag(path=path), Wait(frames=1, painted=1))
        return None

    @_step
    async def move(self, x: Target | float, y: float | None = None) -> None:
        """Move the mouse to a point or a selector."""
        self.moves.append(f"moved the mouse to {_target(x, y)}")
        await self._perform(Hover(point=await self._point(_target(x, y))), Wait(frames=1, painted=1))

    @_step
    async def wheel(self, dx: float, dy: float) -> None:
        """Turn the wheel by so many pixels, where the mouse is."""
        across, down = _numbers((dx, dy), "(dx, dy)")
        self.moves.append(f"turned the wheel by {dx}, {dy}")
        await self._perform(Wheel(by=(across, down)), Wait(frames=1, painted=1))

    @_step
    async def tap(self, x: Target | float, y: float | None = None, *, seconds: float = _TAP_SECONDS) -> None:
        """Touch a point or a selector. With more `seconds`, it is a hold."""
        await self._tap(_target(x, y), seconds)

    async def _tap(self, target: Point | str, seconds: float) -> None:
        self.moves.append(f"touched {target} for {_seconds(seconds):g} s")
        await self._perform(*gestures.tap(await self._point(target), self._frames(seconds)))

    @_step
    async def swipe(self, start: Target, end: Target, *, seconds: float = _SWIPE_SECONDS) -> None:
        """Move a finger from one point or selector to another."""
        await self._swipe(_target(start), _target(end), seconds)

    async def _swipe(self, start: Point | str, end: Point | str, seconds: float) -> None:
        self.moves.append(f"swiped from {start} to {end}")
        await self._perform(*gestures.swipe(await self._point(start), await self._point(end), self._frames(seconds)))

    @_step
    async def press(self, key: str, seconds: float = 0.1) -> None:
        """Hold a key, named as in Playwright, while time passes."""
        chord = re.split(r"(?<=.)\+(?=.)", _text(key, "a key"))
        self.moves.append(f"held {key} for {_seconds(seconds):g} s")
        await self._perform(*(Key(key=each, down=True) for each in chord))
        await self._wait(max(seconds, 1 / self._tab.setup.fps))
        await self._perform(*(Key(key=each, down=False) for each in reversed(chord)), Wait(frames=0))

    @_step
    async def key_down(self, key: str) -> None:
        self.moves.append(f"pressed {key}")
        await self._perform(Key(key=_text(key, "a key"), down=True), Wait(frames=0))

    @_step
    async def key_up(self, key: str) -> None:
        self.moves.append(f"released {key}")
        await self._perform(Key(key=_text(key, "a key"), down=False), Wait(frames=0))

    @_step
    async def evaluate(self, expression: str) -> Any:
        """The value of some JavaScript, which sees the page's top-level `let` and `const` too."""
        return await self._controls.perform(Script(expression=_text(expression, "an expression")))

    async def _photograph(self) -> bytes:
        if not self._tab.frame:
            await self._controls.perform(Look())
        return await self._tab.screenshot()

    @_step
    async def text(self, box: Sequence[float] | None = None) -> str:
        """What a player can read, line by line, in the window or in a box of it."""
        if box is not None:
            box = _numbers(box, "(x, y, width, height)")
        self._last_read = (len(self.moves), box)
        reading = await self._reading()
        self._unread = reading.why_unread(box)
        return reading.text(box)

    async def _reading(self) -> "Reading":
        return await self._tab.read(await self._photograph())

    @_step
    async def find(self, text: str) -> tuple[float, float, float, float] | None:
        """The box where a player can read these words, in any letter case, or None."""
        if not _text(text, "the text to find").strip():
            raise Misuse("the text to find is empty")
        self._last_read = (len(self.moves), None)
        reading = await self._reading()
        self._unread = reading.why_unread()
        spot = layout.find(reading, text)
        return spot.box if spot else None

    @_step
    async def numbers(self, label: str) -> list[int]:
        """The numbers that a player could take a label to name, the likeliest first."""
        words = "".join(_text(label, "a label").split())
        if not words:
            raise Misuse("the label is empty")
        return layout.numbers_labelled(await self._reading(), re.compile(r"\s*".join(map(re.escape, words)), re.I))

    @_step
    async def screenshot(self) -> "Image":
        """The window in RGB. It is kept as evidence too."""
        from PIL import Image

        png = await self._photograph()
        self.screenshots.append(png)
        return Image.open(io.BytesIO(png)).convert("RGB")

    @_step
    async def reload(self) -> None:
        """Load the page again, with its localStorage kept."""
        self.moves.append("reloaded the page")
        self._spare_frames = 0
        await self._perform(Reload())

    @_step
    async def reset(self, seed: int | None = None, *, pixel_ratio: int = 1, smooth_motion: bool = True) -> None:
        """Load the game with nothing kept. Under the same seed, the same steps then give the same play."""
        if seed is None:
            seed = self.seed
        self.moves.append(f"loaded the game with seed {seed}")
        self._spare_frames = 0
        await self._controls.begin(seed, pixel_ratio, smooth_motion=smooth_motion)

    @_step
    async def replay(self, play: Play) -> None:
        """Load the game afresh, and do all that a stored play did."""
        self.moves.append(f"replayed {len(play.actions)} actions with seed {play.seed}")
        await self._controls.replay(play)

    @_step
    async def reach(self, goal: str | re.Pattern[str]) -> None:
        """Find input that leads from here to the goal, play it, and leave the game there. With none, the game fails."""
        attempt = await self._attempt(Goal.of(goal), self._search_frames)
        self.goal = Goal.of(goal).name
        self.kept["run"] = attempt.film
        if attempt.is_reached:
            self.kept["goal"] = attempt.last_picture
            return
        self.kept["failure"] = attempt.last_picture
        raise GoalMissed(attempt.why_not, seemed_reached=attempt.was_claimed)

    @_step
    async def can_reach(self, goal: str | re.Pattern[str], *, effort: float = 1) -> bool:
        """Like `reach`, but it answers instead of failing. `effort` is the share of limits.search_frames to use."""
        attempt = await self._attempt(Goal.of(goal), round(effort * self._search_frames))
        return attempt.is_reached

    @_step
    async def stay_alive(self, seconds: float) -> None:
        """Start the game if need be, and play for so long without losing, or for as long as a short search can."""
        goal = Goal(f"{_seconds(seconds):g} s of play", "last", frames=round(seconds * self._tab.setup.fps))
        await self._attempt(goal, self._search_frames // 20)

    async def _attempt(self, goal: Goal, frames: int) -> "Attempt":
        from pytest_spike.gates.reaching import attempt  # only now, since it needs a JavaScript parser

        with self._steps.off_the_clock():
            tried = await attempt(self._controls, self.files, goal, frames)
        self._spare_frames = 0
        self.lines_read += tried.lines_read
        outcome = "reached it" if tried.is_reached else "did not reach it"
        seconds = self._tab.frame / self._tab.setup.fps
        self.moves.append(f"searched for the goal {goal.name}, and {outcome} in a play of {seconds:.0f} s")
        return tried

    @_step
    async def do(self, action: Action, read: Sequence[str] = ()) -> list[str]:
        """Do exactly one action, and add nothing to `moves`.

        After a `Wait`, it returns the JSON of each expression in `read`, which saves a trip to the browser.
        """
        values = await self._controls.perform(action, read)
        return list(values) if isinstance(action, Wait) else []

    @_step
    async def photograph(self) -> bytes:
        """The window as a PNG file, which is not kept unless it is put in `kept`."""
        return await self._photograph()

    @_step
    async def read(self, png: bytes) -> "Reading":
        """Every piece of text, with its place and size, in the photograph that was just taken."""
        return await self._tab.read(png)

    @_step
    async def last_look(self) -> bytes:
        """A photograph of a game that has failed, whatever state it is in."""
        return await self._tab.last_look()
