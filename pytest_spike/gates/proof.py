"""The replay that decides: trusted input on the untouched game, with the goal confirmed by the screen reader."""

import io
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pytest_spike.browser.controls import Controls
from pytest_spike.browser.reading import Reading
from pytest_spike.browser.search.session import Claim, Found
from pytest_spike.core.actions import Action, Play, Script, Wait
from pytest_spike.gates.goals import LEVEL, Goal

_FILM_PICTURES = 16
_LAST_LOOKS = (0, 0.1, 0.3, 0.6, 1)  # seconds between them, for words that fade in
_SAME_PLACE = 70  # pixels across, since a number moves as it grows
_FRAMES_AT_ONCE = 120
_FRAMES_OF_A_GESTURE = {"click": 4, "drag": 25}


class _Number(NamedTuple):
    """A number that can be read, and the middle of it."""

    value: int
    x: float
    y: float


class Look(NamedTuple):
    """What a player could read at one moment."""

    lines: list[str]
    numbers: list[_Number]

    def number_at(self, other: _Number) -> int | None:
        near = [each for each in self.numbers if abs(each.y - other.y) < 10 and abs(each.x - other.x) < _SAME_PLACE]
        if not near:
            return None
        return min(near, key=lambda each: abs(each.x - other.x)).value


def _numbers_in(reading: Reading) -> Iterator[_Number]:
    for line in reading.lines():
        for piece in line:
            text = "".join(letter.letter[0] for letter in piece)
            for digits in re.finditer(r"\d+(?:,\d{3})*", text):
                first = piece[digits.start()]
                last = piece[digits.end() - 1]
                yield _Number(int(digits[0].replace(",", "")), (first.left + last.right) / 2, first.base)


def _frames_of(action: Action) -> int:
    if isinstance(action, Wait):
        return action.frames
    return _FRAMES_OF_A_GESTURE.get(action.kind, 0)


def _level_in(look: Look | None) -> int:
    lines = look.lines if look else []
    return max((int("".join(groups)) for groups in LEVEL.findall("\n".join(lines))), default=0)


def _joined_waits(actions: Sequence[Action]) -> list[Action]:
    """The same play with fewer trips to the browser."""
    joined: list[Action] = []
    for action in actions:
        last = joined[-1] if joined else None
        if isinstance(action, Wait) and isinstance(last, Wait) and last.frames + action.frames <= _FRAMES_AT_ONCE:
            joined[-1] = Wait(frames=last.frames + action.frames)
        else:
            joined.append(action)
    return joined


def film_of(pictures: Sequence[bytes]) -> bytes:
    """Screenshots as one moving picture at half their size, which rests on the last."""
    from PIL import Image

    frames = [Image.open(io.BytesIO(png)).convert("RGB").reduce(2) for png in pictures]
    file = io.BytesIO()
    durations = [400] * (len(frames) - 1) + [2500]
    frames[0].save(file, "PNG", save_all=True, append_images=frames[1:], duration=durations, compress_level=2)
    return file.getvalue()


class Proof:
    """Plays what a search found. It leaves the game where that ends."""

    def __init__(self, controls: Controls, start: Play, goal: Goal, found: Found) -> None:
        self.pictures: list[bytes] = []
        self.looks: list[Look] = []
        self._controls = controls
        self._tab = controls.tab
        self._start = start
        self._goal = goal
        self._found = found
        self._dialogs_before = 0
        self._home: list[float] = []  # how far the page was scrolled at first

    async def holds(self) -> bool:
        """Whether the goal is confirmed. A best attempt, which claims nothing, is only played and filmed."""
        claim = self._found.claim
        without_input = None
        if claim and claim.number is not None:
            without_input = await self._with_no_input()

        usual = await self._begin()
        await self._play(self._found.actions[len(self._found.opening) :], claim.frames if claim else [])
        for seconds in _LAST_LOOKS:
            if seconds:
                await self._controls.perform(Wait(frames=round(seconds * self._tab.setup.fps) or 1, painted=1))
            look = await self._look()
            if not claim or self._goal.kind == "last":
                return bool(claim)
            if self._goal.is_told_by([line for line in look.lines if line not in usual]):
                return True
            if self._has_risen(claim, without_input):
                return True
        return False

    async def _begin(self) -> set[str]:
        """Start the game. Returns the lines that are on the screen anyway."""
        await self._controls.replay(self._start)
        self._dialogs_before = len(self._tab.dialogs)
        self.looks = []
        self.pictures = []
        title, *starting = self._found.opening or [Wait(frames=1)]
        for actions in filter(None, ([title], starting)):
            await self._perform(actions)
            await self._look()
        return {line for look in self.looks for line in look.lines}

    async def _with_no_input(self) -> Look:
        """What the screen says if the game is started and then left alone for as long."""
        await self._controls.replay(self._start)
        self.looks = []
        await self._perform(self._found.opening)
        frames = sum(map(_frames_of, self._found.actions))
        await self._perform([Wait(frames=_FRAMES_AT_ONCE)] * (frames // _FRAMES_AT_ONCE + 1))
        return await self._look()

    async def _perform(self, actions: Sequence[Action]) -> None:
        """Play some actions, so that a screenshot can follow."""
        joined = _joined_waits(actions)
        if joined and isinstance(joined[-1], Wait):
            joined[-1] = Wait(frames=joined[-1].frames, painted=1)
        for action in joined:
            await self._controls.perform(action)

    async def _play(self, actions: Sequence[Action], look_at: list[int]) -> None:
        """Play on, with a picture now and then, and a reading at each of these frames."""
        waits = sum(isinstance(action, Wait) for action in actions)
        every = max(4, waits // _FILM_PICTURES)
        done = 0
        waiting: list[Action] = []
        for action in actions:
            waiting.append(action)
            if not isinstance(action, Wait):
                continue
            done += 1
            is_near_a_rise = any(frame > self._tab.frame for frame in look_at)
            if is_near_a_rise or done % every == 0 or done == waits:
                await self._perform(waiting)
                waiting = []
            if self._tab.frame in look_at:
                await self._look()
            elif done % every == 0 and done < waits:
                self.pictures.append(await self._tab.screenshot())

    async def _scroll(self) -> list[float]:
        answer = await self._tab.send("Runtime.evaluate", expression="[scrollX, scrollY]", returnByValue=True)
        return list(answer["result"].get("value") or [0, 0])

    async def _look(self) -> Look:
        """Read the screen. If the arrow keys have scrolled the page, a player would first scroll back."""
        if not self.looks:
            self._home = await self._scroll()
        elif await self._scroll() != self._home:
            left, top = self._home
            await self._controls.perform(
                Script(expression=f"scrollTo({{left: {left}, top: {top}, behavior: 'instant'}})")
            )

        self.pictures.append(await self._tab.screenshot())
        reading = await self._tab.read(self.pictures[-1])
        lines = [phrase.text for phrase in reading.phrases()] + self._tab.dialogs[self._dialogs_before :]
        self.looks.append(Look(lines, list(_numbers_in(reading))))
        return self.looks[-1]

    def _has_risen(self, claim: Claim, without_input: Look | None) -> bool:
        """Whether the claimed level or score can be read, at a place that showed less before."""
        if claim.number is None:
            return False
        *earlier, last = self.looks
        rises_needed = 2
        if self._goal.kind == "win":
            rises_needed = 1
            if _level_in(last) >= claim.number > _level_in(without_input):
                return True

        for number in last.numbers:
            values = {look.number_at(number) for look in earlier}
            lower = [value for value in values if value is not None and value < number.value]
            idle = without_input and without_input.number_at(number)
            is_claimed = number.value == claim.number or (self._goal.kind == "score" and number.value > claim.number)
            if is_claimed and len(lower) >= rises_needed and number.value > (idle or 0):
                return True
        return False
