"""One game through a template's gates, in one tab."""

import asyncio
import contextlib
import inspect
import traceback
from collections.abc import Awaitable
from typing import NamedTuple

from pytest_spike.browser.controls import Controls
from pytest_spike.browser.faults import GoalMissed, PageFault, StalePicture
from pytest_spike.browser.setup import Surroundings
from pytest_spike.browser.tab import Tab
from pytest_spike.core.actions import Wait
from pytest_spike.core.briefs import Brief
from pytest_spike.core.errors import GateBug
from pytest_spike.core.package import Files
from pytest_spike.core.text import one_line
from pytest_spike.core.verdict import Judgement
from pytest_spike.gates import pixels, verdicts
from pytest_spike.gates.game import Game
from pytest_spike.gates.parts import Failure
from pytest_spike.gates.steps import Steps
from pytest_spike.gates.template import LOADS, Gate, Template
from pytest_spike.judging.time_limit import Alarm, TimeLimit

_MOST_MOVES = 600  # the last, in the evidence
STUCK_FIX = "give each of its loops an end, or raise limits.gate_seconds"


class Trial(NamedTuple):
    """A game to be judged, and how."""

    files: Files
    seed: int
    around: Surroundings
    brief: Brief
    search_frames: int
    gate_seconds: float
    alarm: Alarm


class Playthrough:
    """Stops at the first failure. Each gate gets the game afresh."""

    def __init__(self, tab: Tab, template: Template, trial: Trial) -> None:
        self.failure: Failure | None = None
        self._tab = tab
        self._template = template
        self._trial = trial
        self._controls = Controls(tab)
        self._games: list[Game] = []  # one for each gate so far
        self._passed: set[str] = set()
        self._crash_check = LOADS.name
        self._screenshots: dict[str, bytes] = {}

    async def run(self) -> Judgement:
        verdicts.inspect(self._template, self._trial.files, self._passed)
        if LOADS.name in self._template.checks:
            await self._tab.use(self._template.setup)
            await self._controls.begin(self._trial.seed)
            await self._controls.perform(Wait(frames=round(self._template.setup.fps / 10)))
            self._passed.add(LOADS.name)
        for gate in self._template.gates:
            self._crash_check = gate.crash
            try:
                failure = await self._try_quickly(gate)
            except PageFault:
                await self._keep("failure")
                raise
            self._collect(gate)
            if failure:
                failure.box = failure.box or self._games[-1].box_just_read
                await self._keep("failure", failure)
                return self._judgement(failure)
            self._passed |= {check.name for check in gate.checks}
        if "goal" not in self._screenshots:
            await self._keep("middle")
        return self._judgement(None)

    async def _try_quickly(self, gate: Gate) -> Failure | None:
        """Frames that nobody sees are not painted, but a game is not failed for what that may have caused."""
        self._tab.skip_paint = True
        with contextlib.suppress(StalePicture):
            failure = await self._try(gate)
            if not (failure and failure.may_be_unpainted and self._tab.has_skipped_paint):
                return failure
        self._games.pop()
        self._tab.skip_paint = False
        return await self._try(gate)

    async def _try(self, gate: Gate) -> Failure | None:
        steps = Steps(self._controls)
        game = Game(steps, self._trial.files, self._trial.seed, self._trial.brief, self._trial.search_frames)
        self._games.append(game)
        self._tab.has_skipped_paint = False
        if gate.is_plain:
            game.moves += [f"the gate {gate.name}", f"loaded the game with seed {game.seed}"]
            await self._tab.use(self._template.setup)
        else:  # its checks are written for its own template's window and frame rate
            await self._tab.use(gate.owner.setup)
        await self._controls.begin(game.seed)
        seconds = max(self._trial.gate_seconds, gate.owner.own.gate_seconds or 0)
        self._tab.is_idle = True
        limit = TimeLimit(seconds, self._trial.alarm)
        steps.off_the_clock = limit.paused
        try:
            ending = await _ending_of(gate, game, limit)
            if steps.trouble:
                raise steps.trouble
        finally:
            limit.stop()
            steps.trouble = GateBug("the gate is over")
            self._tab.is_idle = False
        return _failure_of(gate, ending, steps.forgotten())

    def _collect(self, gate: Gate) -> None:
        game = self._games[-1]
        self._screenshots |= {f"{gate.name}-{number}": png for number, png in enumerate(game.screenshots, 1)}
        self._screenshots |= game.kept

    async def _keep(self, name: str, failure: Failure | None = None) -> None:
        if name not in self._screenshots:
            self._screenshots[name] = pixels.marked(await self._tab.last_look(), failure.box if failure else None)

    def broken(self, problem: str) -> Judgement:
        """The judgement on a game that broke its page, with the evidence so far."""
        if self._games:
            self._screenshots |= self._games[-1].kept
        if self._games and self._games[-1].moves:
            problem += f" (last step: {self._games[-1].moves[-1].strip()})"
        return self._judgement(Failure(self._crash_check, problem))

    def _judgement(self, failure: Failure | None) -> Judgement:
        self.failure = failure
        errors = list(dict.fromkeys(self._tab.errors))
        verdict = verdicts.passing(self._template)
        if failure:
            if errors and errors[0] not in failure.detail:
                failure.detail += f"; the page threw {errors[0]}"
            if self._games:
                failure.detail += self._games[-1].why_unread
            requests = self._tab.requests
            for name in list(requests.missing_images)[:1]:
                if name not in failure.detail:
                    failure.detail += f"; the image {name} is missing"
            if requests.blocked_scripts:  # most likely the cause of whatever was seen
                blocked = ", ".join(list(requests.blocked_scripts)[:3])
                failure.detail += f"; there is no network, so the import of {blocked} was blocked"
            verdict = verdicts.failing(self._template, failure, self._passed.union(*(g.passed for g in self._games)))
        goals = [game.goal for game in self._games if game.goal]
        if goals:
            verdict = verdict.model_copy(update={"goal": goals[0]})
        return Judgement(
            verdict=verdict,
            seed=self._trial.seed,
            moves=[move for game in self._games for move in game.moves][-_MOST_MOVES:],
            play=self._controls.play,
            warnings=[*(f"uncaught {error}" for error in errors[:3]), *self._tab.warnings],
            notes=[note for game in self._games for note in game.notes],
            screenshots=self._screenshots,
            libraries=list(self._tab.requests.libraries),
            lacking=list(self._tab.requests.lacking),
        )


async def _ending_of(gate: Gate, game: Game, limit: TimeLimit) -> object:
    """What a gate returned or raised."""

    async def play() -> object:
        try:
            playing: Awaitable[object] = gate.function(game)
            return await playing
        except BaseException as error:  # sys.exit() in a gate is that gate's bug alone
            return error

    task = asyncio.create_task(play())
    try:
        has_ended = await limit.lets_end(task)
    finally:
        task.cancel()
    if not has_ended:
        raise _bug(gate, gate.place, f"had not returned after {limit.seconds:g} s, and was stopped; {STUCK_FIX}")
    return task.result()


def _failure_of(gate: Gate, ending: object, forgotten: list[str]) -> Failure | None:
    """A failed assert is the game's failure. Any other way of ending badly is the gate's own bug."""
    if forgotten:
        raise _bug(gate, gate.place, f"calls game.{forgotten[0]}() without await")
    if ending is None:
        return None
    if isinstance(ending, PageFault):
        raise ending
    if isinstance(ending, Failure) and ending.check in (check.name for check in gate.checks):
        return ending
    if isinstance(ending, GoalMissed) and gate.is_plain:
        failure = Failure(gate.name, str(ending))
        failure.may_be_unpainted = ending.seemed_reached
        return failure
    if isinstance(ending, AssertionError) and gate.is_plain:
        return Failure(gate.name, _reason(ending))
    if isinstance(ending, BaseException):
        raise _bug(gate, _line_of(gate, ending), f"raised {type(ending).__name__}: {one_line(str(ending), 200)}")
    raise _bug(
        gate, gate.place, f"returned {one_line(repr(ending), 80)}; a gate returns nothing, and fails with assert"
    )


def _reason(failed: AssertionError) -> str:
    """An assert's message, else pytest's account of the comparison, else its source."""
    text = str(failed).partition("\nassert ")[0]
    return text or traceback.extract_tb(failed.__traceback__)[-1].line or "an assert failed"


def _line_of(gate: Gate, error: BaseException) -> str:
    own_file = inspect.unwrap(gate.function).__code__.co_filename
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == own_file]
    return f"{own_file}:{lines[-1]}" if lines else gate.place


def _bug(gate: Gate, place: str, what: str) -> GateBug:
    return GateBug(f"the gate {gate.name} {what} ({place})")
