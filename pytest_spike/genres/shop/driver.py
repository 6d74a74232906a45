"""Drives one game. Every move goes through the mouse, and every step past the referee."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Hashable

from pytest_spike.browser.faults import PageFault
from pytest_spike.core import actions
from pytest_spike.core.actions import Point
from pytest_spike.gates import pixels
from pytest_spike.gates.game import Game
from pytest_spike.genres.shop.checks import GateFailure
from pytest_spike.genres.shop.design import Design
from pytest_spike.genres.shop.player import Buy, Drag, Move, Position, Serve, Tap
from pytest_spike.genres.shop.referee import Ignored, Referee
from pytest_spike.genres.shop.screen_checker import ScreenChecker, View
from pytest_spike.genres.shop.screen_reader import ScreenReader
from pytest_spike.genres.shop.snapshot import FPS, Box, Snapshot, free_spot, misplaced, read

_STEP = FPS // 2
_LONGEST_STEP = 2 * FPS
_CAREFUL_MOVES = 3  # of each kind, before any is hurried
_PAINTED = 4  # frames before a screenshot
_SECOND_LOOKS = (3, 2.3, 2.3)  # seconds apart, uneven so that a message at each rent cannot cover them all
_SECOND_READINGS = (1.6, 1.7, 2.3)  # seconds apart: a message may be in the way for 3 s, and come again with each rent
_LONGEST_MESSAGE = 3  # seconds
_FRAMES_READ_TWICE = 200  # after a load, in which a snapshot is checked for changing nothing
_SNAPSHOT = "typeof window.spike?.snapshot === 'function' ? window.spike.snapshot() ?? null : undefined"
_AIMS = ((0, 0), (-1, 0), (0, 1), (1, 0), (0, -1))  # each box is hit at its centre first, then near each edge


def _no_message_lasts(first: Snapshot, last: Snapshot) -> bool:
    """Whether two looks are too far apart for one message to cover both, with nothing between to cause another."""
    events = [(state.coins, [entry and entry.order for entry in state.orders]) for state in (first, last)]
    return last.time - first.time > _LONGEST_MESSAGE and events[0] == events[1]


class Ended(Exception):
    """The game was won or lost, by the rules."""


class TooHasty(Exception):
    """A hurried gesture went wrong. The play must be repeated without any, before the game is blamed."""


class GameDriver:
    """Makes moves and lets time pass in one game, and remembers what has been seen to work."""

    referee: Referee

    def __init__(self, game: Game, design: Design, *, hurry: bool) -> None:
        self.game = game
        self.design = design
        # 2: gestures with no frames and no spare moves; 1: with no frames; 0: in full
        self.haste = 2 if hurry else 0
        self.pixel_ratio = 1
        self.paints_gestures = False
        self._drags_slowly = False
        self._reader = ScreenReader(game, design)
        self.screen = ScreenChecker(design)
        self.moves = game.moves
        self.covered: set[Hashable] = set()  # what has been seen to work, such as ("supply", 2)
        self.boxes: dict[str, Box] = {}  # where each thing was last seen
        self.aimed_at: Box | None = None  # by the move that is being checked
        self.spot: Point = (3, 3)  # where the mouse rests
        self._seeds = itertools.count(game.seed)
        self._hits: Counter[str] = Counter()
        self._shown_by = {"board": 0.0, "coins": 0.0}
        self._misplaced_since: dict[str, float] = {}
        self._moving: set[str] = set()

    @property
    def clock(self) -> float:
        return self.game.frame / FPS

    @property
    def state(self) -> Snapshot:
        return self.referee.seen

    @property
    def position(self) -> Position:
        return self.referee.position

    async def fresh(self, seed: int | None = None) -> int:
        """Load the page anew and start play. Returns the seed, with which a twin can be loaded."""
        if seed is None:
            seed = next(self._seeds)
        first = not self.boxes
        await self.game.reset(seed, pixel_ratio=self.pixel_ratio, smooth_motion=False)
        state = await self._await_phase("A_boot", "loading", "ready", "playing")
        await self._begin(state, 0, first=first)
        return seed

    async def restart(self, button: Box) -> None:
        self.moves.append("clicked restart")
        since = self.clock
        await self._click(button.point())
        state = await self._await_phase("I_control", "clicking restartBox", "ready", "playing")
        await self._begin(state, since)

    async def _begin(self, state: Snapshot, since: float, *, first: bool = False) -> None:
        """Get past the title screen, if there is one, and start a referee."""
        if state.phase == "ready":
            since = self.clock
            state = await self.peek(3 * FPS // 2)
        if state.phase == "ready":
            since = self.clock
            button = state.boxes["start"]
            if first:
                title = await self.photograph(state)
                self.check_button(title, "start")
                await self.check_words(title, "start")
            await self._click(button.point())
            state = await self._await_phase("A_boot", "clicking startBox", "playing")

        self.referee = Referee.start(self.design, state, self.clock, self.clock - since)
        self._misplaced_since.clear()
        self._shown_by = dict.fromkeys(self._shown_by, self.clock + 1)
        self.boxes |= state.boxes
        if first:
            self.spot = free_spot([*state.boxes.values()])
        await self.rest_the_mouse()
        await self.wait(1)  # a title screen may still be fading

    async def _await_phase(self, gate: str, since_what: str, *phases: str) -> Snapshot:
        for waited in range(0, 5 * FPS + 1, 3):
            with contextlib.suppress(GateFailure):  # the game may still be setting itself up
                state = await self.peek(min(waited, 3), painted=3)
                if state.phase in phases:
                    return state
        state = await self.peek(6)
        if state.phase in phases:
            return state
        raise GateFailure(gate, f"5 s after {since_what} the phase is {state.phase}; expected {' or '.join(phases)}")

    def check_button(self, view: View, name: str) -> None:
        problems = misplaced(view.state)
        box = view.state.boxes[name]
        if problems:
            raise GateFailure("D_render", problems[name].detail, box)
        if name == "start" and not pixels.is_drawn(view.picture, box):
            raise GateFailure("D_render", f"nothing is drawn in startBox {box}", box)

    async def check_words(self, view: View, button: str) -> None:
        """Read a title or end screen, whose latest view is given."""
        for seconds in (0, *_SECOND_READINGS):
            if seconds:
                view = await self.photograph(await self.peek(round(seconds * FPS), painted=FPS))
            if button not in view.state.boxes:  # the title screen has gone by itself
                return
            failure = await self._reader.wrong_words(view, button)
            if not failure:
                return
        assert failure
        raise failure

    async def peek(self, frames: int, *, painted: int = _PAINTED) -> Snapshot:
        """Let time pass and read the snapshot, without asking the referee."""
        while frames > _LONGEST_STEP:
            frames -= _LONGEST_STEP
            await self.game.do(actions.Wait(frames=_LONGEST_STEP, painted=max(0, painted - frames)))
        readings = [_SNAPSHOT]
        if self.game.frame + frames <= _FRAMES_READ_TWICE:
            readings.append(_SNAPSHOT)
        texts = await self.game.do(actions.Wait(frames=frames, painted=painted), readings)
        if self.game.script_errors:
            raise PageFault(self.game.script_errors[0])
        state = read(texts[0], self.design)
        if texts[0] != texts[-1]:
            raise GateFailure(
                "A_boot", "snapshot() must change nothing, but two calls at the same instant gave different states"
            )
        return state

    async def check_clock_at(self, fps: int, seconds: int) -> None:
        """Fail a game whose time depends on the screen's refresh rate. The game must be loaded afresh after this."""
        before = await self.peek(1)
        await self.game.do(actions.Wait(frames=fps * seconds, painted=0, fps=fps))
        after = await self.peek(1)
        counted = after.time - before.time
        if (after.phase == "playing" and abs(counted - seconds) > 1.2 + seconds / 10) or counted > 2 * seconds:
            raise GateFailure(
                "C_frame",
                f"in {seconds} s at {fps} frames a second, time went on by {counted:.1f}; "
                "count elapsed seconds, not frames or ticks",
            )

    async def _advance(self, move: Move | None, frames: int, painted: int = 0) -> None:
        """Let some frames pass after a move, and have the referee check the result."""
        near = self.referee.ending_near(move)  # a game may paint its end screen once and stop
        for grace in (2, 3, None):
            state = await self.peek(frames, painted=frames if near else painted)
            try:
                self._accept(self.referee.after(move, state, self.clock), move)
            except GateFailure:
                if grace is None:
                    raise
                frames = grace  # an effect due within 0.4 s may land on the game's next tick
            else:
                break

        if self.state.phase != "playing":
            self.moves.append(f"{self.state.time:6.1f} s  {self.state.phase}")
            self.aimed_at = None
            raise Ended
        await self._check_boxes()

    def _accept(self, referee: Referee, move: Move | None) -> None:
        """Go on from a step that the referee allowed, and note what it showed to work."""
        before = self.state
        now = referee.seen
        self._moving = {name for name, box in now.boxes.items() if name[0] == "o" and box != before.boxes.get(name)}
        self.referee = referee
        self.boxes |= now.boxes
        self.covered.update(("expiry", slot) for slot in referee.expired)
        if before.board != now.board or isinstance(move, Drag):
            self._shown_by["board"] = self.clock + 1
        if before.coins != now.coins:
            self._shown_by["coins"] = self.clock + 1

        match move:
            case Buy(supply) if referee.applied:
                self.covered |= {"buy", ("supply", supply)}
            case Serve(slot) if referee.applied and (entry := before.orders[slot]):
                self.covered |= {"serve", ("slot", slot), ("order", entry.order.id)}
            case Drag(source, int(target)) if before.board[source] != now.board[source]:
                self.covered |= {"drag", ("source", source), ("target", target)}
                if referee.applied:
                    self.covered |= {"merge", ("recipe", before.board[source], before.board[target])}

    async def _check_boxes(self) -> None:
        """Fail a box that is misplaced.

        Boxes are judged at rest, so a wrong one must stay wrong, and with the mouse out of the way.
        """
        found = misplaced(self.state)
        self._misplaced_since = {name: self._misplaced_since.get(name, self.clock) for name in found}
        lasting = [name for name, since in self._misplaced_since.items() if self.clock - since >= 1.4]
        if lasting:
            self._misplaced_since.clear()
            await self.rest_the_mouse()
            await self.wait(0.6)
            problem = misplaced(self.state).get(lasting[0])
            if problem:
                raise GateFailure("D_render", problem.detail, problem.box)

    async def wait(self, seconds: float, *, painted: int = 0) -> None:
        end = self.game.frame + round(seconds * FPS)
        while self.game.frame < end:
            left = end - self.game.frame
            quiet = 0
            if not self._misplaced_since:
                quiet = int(self.referee.quiet_seconds() * FPS)
            frames = min(left, max(_STEP, quiet))
            await self._advance(None, frames, max(0, painted - left + frames))

    async def play(self, move: Move) -> None:
        """Make a move and check its result. It takes half a second."""
        board = self.state.board
        await self._make(move)
        if isinstance(move, Drag) and move.target is None and self.state.board != board:
            raise GateFailure("G_rules", f"{board[move.source]} was dropped outside the board, and did not stay on it")

    async def _make(self, move: Move) -> None:
        if isinstance(move, Serve) and f"order {move.slot}" in self._moving and self.referee.age(move.slot) < 1:
            await self.wait(0.5)  # its card may be sliding in
        name = self._box_name(move)
        aim = _AIMS[self._hits[name] % len(_AIMS)]
        self._hits[name] += 1
        kind = type(move).__name__
        self._hits[kind] += 1

        while self.haste and self._hits[kind] > _CAREFUL_MOVES and self._should_work(move):
            if await self._flick(move, aim):
                return
            self.haste -= 1

        self.aimed_at = self.boxes[name]
        try:
            await self._try(move, aim)
        except Ignored as ignored:
            await self._insist(ignored, aim)
        self.aimed_at = None

    def _should_work(self, move: Move) -> bool:
        """Whether a move should have an effect.

        Only such a move may be hurried: a refusal would prove nothing.
        """
        board = self.state.board
        shifts = isinstance(move, Drag) and move.target is not None and board[move.source] and not board[move.target]
        return self.referee.is_legal(move) or bool(shifts and "move" in self.covered)

    async def _flick(self, move: Move, aim: tuple[int, int]) -> bool:
        """Make a move in a hurry, and say whether it took. Nothing that goes wrong is held against the game."""
        self.moves.append(f"{self.state.time:6.1f} s  {self.referee.describe(move)}")
        before = self.state.board
        try:
            try:
                await self._hurry(*self._path(move, aim))
                await self._advance(move, _STEP)
            except Ignored as ignored:
                if ignored.moved:
                    raise
                await self._advance(None, 1)
        except GateFailure:
            raise TooHasty from None
        if self.state.board != before:
            self.covered.add(("flick", type(move).__name__))
        return self.state.board != before

    async def poke(self, kind: type[Move], start: Point, end: Point) -> None:
        """A gesture that should do nothing. It is hurried only if the game has taken hurried ones of its kind."""
        if self.haste and ("flick", kind.__name__) in self.covered:
            await self._hurry(start, end)
        elif kind is Drag:
            await self._drag(start, end)
        else:
            await self._click(start)

    async def rest_the_mouse(self) -> None:
        await self.game.do(actions.Hover(point=self.spot))

    async def _click(self, point: Point) -> None:
        await self.game.do(actions.Click(target=point, is_painted=self.paints_gestures))

    async def _drag(self, *path: Point) -> None:
        await self.game.do(actions.Drag(path=path, is_slow=self._drags_slowly, is_painted=self.paints_gestures))

    async def _hurry(self, start: Point, end: Point) -> None:
        await self.game.do(actions.Flick(start=start, end=end, jumps=self.haste > 1))

    async def _insist(self, ignored: Ignored, aim: tuple[int, int]) -> None:
        """Find out whether an ignored move was late, needs a slower hand, or missed. Returns only for the second."""
        move = ignored.move
        if ignored.moved:
            raise ignored
        state = await self.peek(2 * FPS)
        try:
            self._accept(self.referee.after(None, state, self.clock), None)
        except GateFailure:
            raise GateFailure(
                "F_wiring", f"{ignored.detail}; something changed later, but the limit is 0.4 s"
            ) from None

        slower = isinstance(move, Drag) and not self._drags_slowly
        self._drags_slowly |= slower
        for retry in dict.fromkeys((aim, _AIMS[0])):
            if self.state.phase != "playing" or not self.referee.is_legal(move):
                break
            try:
                await self._try(move, retry)
            except Ignored:
                continue
            if retry != aim:
                name = self._box_name(move)
                raise GateFailure(
                    "I_control",
                    f"{name} responds at the centre of its box {self.boxes[name]} but not nearer its edge",
                    self.boxes[name],
                )
            if slower:
                return
            raise GateFailure("F_wiring", f"{ignored.detail}; the same move worked only when it was repeated")
        raise ignored

    def _box_name(self, move: Move) -> str:
        match move:
            case Buy(supply):
                return f"supply {supply}"
            case Serve(slot):
                return f"order {slot}"
            case Drag(source, None):
                return f"cell {source}"
            case Drag(_, target):
                return f"cell {target}"
            case Tap(cell):
                return f"cell {cell}"

    def _path(self, move: Move, aim: tuple[int, int]) -> tuple[Point, Point]:
        """Where the button goes down and where it comes up."""
        box = self.boxes[self._box_name(move)]
        if not isinstance(move, Drag):
            point = box.point(aim[0] * 0.36, aim[1] * 0.36)
            return point, point
        # An item may be smaller than its cell, so it is always picked up at the centre.
        start = self.boxes[f"cell {move.source}"].point()
        if move.target == move.source:
            return start, start
        if move.target is None:
            return start, self.spot
        return start, box.point(aim[0] * 0.3, aim[1] * 0.3)

    async def _try(self, move: Move, aim: tuple[int, int]) -> None:
        self.moves.append(f"{self.state.time:6.1f} s  {self.referee.describe(move)}")
        self.paints_gestures = self.referee.ending_near(move)
        start, end = self._path(move, aim)
        if not isinstance(move, Drag):
            await self._click(start)
        elif start == end:
            await self._drag(start, self.boxes[f"cell {move.source}"].point(0.45, 0.3), end)
        else:
            await self._drag(start, end)
        gesture_frames = 3 if isinstance(move, Drag) else 4
        await self._advance(move, _STEP - gesture_frames)

    async def photograph(self, state: Snapshot, settled: frozenset[str] = frozenset()) -> View:
        png = await self.game.photograph()
        return View(png, pixels.decode(png), state, settled)

    async def view(self, seconds: float = 0) -> View:
        """A screenshot after `seconds`, with the mouse out of the way."""
        await self.rest_the_mouse()
        await self.wait(max(seconds, _PAINTED / FPS), painted=_PAINTED)
        settled = {f"order {slot}" for slot in range(self.design.order_slots) if self.referee.age(slot) >= 1}
        settled |= {name for name, time in self._shown_by.items() if self.clock >= time - 0.001}
        return await self.photograph(self.state, frozenset(settled))

    async def look(self, view: View | None = None) -> View:
        """Check the picture and its words against the state, once they have had their second to follow."""
        if not view:
            view = await self.view(max(self._shown_by.values()) - self.clock)
        view = await self._check_picture(view)
        await self._check_reading(view)
        return view

    async def _check_reading(self, view: View) -> None:
        """Check the words on the screen.

        What reads wrongly fails the game only if it does so at every look.
        """
        later = view
        problems = await self._reader.misread(view)
        for seconds in _SECOND_READINGS:
            if not problems:
                break
            try:
                later = await self.view(seconds)
            except Ended:
                if _no_message_lasts(view.state, later.state):
                    break
                self.game.notes.append(f"could not tell, since the game ended: {next(iter(problems.values())).detail}")
                raise
            again = await self._reader.misread(later)
            problems = {place: failure for place, failure in again.items() if place in problems}
        for failure in problems.values():
            raise failure

    async def _check_picture(self, view: View) -> View:
        self.screen.check_coins(view)
        for again, seconds in enumerate(_SECOND_LOOKS):
            failure = self.screen.suspicion(view)
            if not failure:
                break
            try:
                view = await self.view(seconds)
            except Ended:
                if again:
                    raise failure from None
                raise Ended from None
        else:
            failure = self.screen.suspicion(view)
            if failure:
                raise failure
        self.screen.add(view)
        return view
