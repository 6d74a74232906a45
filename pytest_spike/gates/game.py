"""`Game`: what a gate plays."""

import asyncio
import functools
import inspect
import io
import math
import re
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from pytest_spike.browser.faults import GameError, GoalMissed, Misuse
from pytest_spike.core.actions import Action, Click, Drag, Key, Look, Play, Reload, Script, Wait
from pytest_spike.core.briefs import Brief
from pytest_spike.core.config import SEARCH_FRAMES
from pytest_spike.core.package import Files
from pytest_spike.gates.goals import Goal

if TYPE_CHECKING:
    from PIL.Image import Image

    from pytest_spike.browser.controls import Controls
    from pytest_spike.browser.reading import Reading
    from pytest_spike.gates.reaching import Attempt

P = ParamSpec("P")
T = TypeVar("T")
Target = Sequence[float] | str
Relay = Callable[[Coroutine[Any, Any, Any]], Awaitable[Any]]

_KEPT_SCREENSHOTS = 6  # the last of each gate
_FRAMES_AT_ONCE = 30  # so that the watchdog sees a long wait get on


class Steps:
    """Runs a game's steps one at a time, and keeps a gate from hiding what went wrong in one.

    `relay` carries a step to the browser's event loop, if the gate runs in another.
    """

    def __init__(self, controls: "Controls", relay: Relay | None = None) -> None:
        self.controls = controls
        self.trouble: BaseException | None = None  # of the page or the harness; every later step raises it too
        self.off_the_clock: Callable[[], AbstractContextManager[object]] = nullcontext  # stops a gate's time limit
        self._relay = relay
        self._turn = asyncio.Lock()
        self._begun: list[tuple[str, Coroutine[Any, Any, Any]]] = []

    def begin(self, name: str, work: Callable[[], Awaitable[T]]) -> Coroutine[Any, Any, T]:
        step = self._relayed(work) if self._relay else self._run(work)
        self._begun = [*self._not_awaited(), (name, step)]
        return step

    async def _relayed(self, work: Callable[[], Awaitable[T]]) -> T:
        assert self._relay
        result: T = await self._relay(self._run(work))
        return result

    async def _run(self, work: Callable[[], Awaitable[T]]) -> T:
        tab = self.controls.tab
        async with self._turn:
            if self.trouble:
                raise self.trouble
            tab.is_idle = False
            tab.calls += 1
            try:
                return await work()
            except (GameError, Misuse):
                raise
            except Exception as error:
                self.trouble = self.trouble or error
                raise
            finally:
                tab.is_idle = not self.trouble

    def _not_awaited(self) -> list[tuple[str, Coroutine[Any, Any, Any]]]:
        return [each for each in self._begun if inspect.getcoroutinestate(each[1]) == inspect.CORO_CREATED]

    def forgotten(self) -> list[str]:
        """The steps that were called without `await`. They did nothing, and would decide a verdict in silence."""
        steps = self._not_awaited()
        for _, step in steps:
            step.close()
        return [name for name, _ in steps]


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
        self._last_read: tuple[int, Sequence[float] | None] = (0, None)  # after how many moves, and which box

    @property
    def dialogs(self) -> list[str]:
        """The texts of alert(), confirm() and prompt(), which are dismissed."""
        return list(self._tab.dialogs)

    @property
    def errors(self) -> list[str]:
        """Uncaught errors and missing scripts."""
        return list(self._tab.errors)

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

    @_step
    async def advance(self, seconds: float) -> None:
        """Let time pass. It passes only here, and during a gesture."""
        self.moves.append(f"waited {_seconds(seconds):g} s")
        await self._wait(seconds)

    async def _wait(self, seconds: float) -> None:
        wanted = seconds * self._tab.setup.fps + self._spare_frames
        left = round(wanted)
        self._spare_frames = wanted - left
        while left > _FRAMES_AT_ONCE:
            await self._controls.perform(Wait(frames=_FRAMES_AT_ONCE))
            left -= _FRAMES_AT_ONCE
        if left > 0:
            await self._controls.perform(Wait(frames=left, painted=1))  # a screenshot may follow

    async def _perform(self, *actions: Action) -> None:
        for action in actions:
            await self._controls.perform(action)

    @_step
    async def click(self, x: Target | float, y: float | None = None) -> None:
        """Click at a point, or at the middle of the first visible match of a selector."""
        target = _target(x if y is None else (x, y))
        self.moves.append(f"clicked {x if y is None else (x, y)}")
        await self._perform(Click(target=target), Wait(frames=1, painted=1))

    @_step
    async def drag(self, start: Target, end: Target) -> None:
        """Drag from one point or selector to another."""
        path = (_target(start), _target(end))
        self.moves.append(f"dragged from {path[0]} to {path[1]}")
        await self._perform(Drag(path=path), Wait(frames=1, painted=1))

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
        reading = await self._tab.read(await self._photograph())
        return reading.text(box)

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
