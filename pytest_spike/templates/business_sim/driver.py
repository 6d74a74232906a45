"""Drives one game. Every move goes through the mouse, and every step past the referee."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Hashable

from pytest_spike.browser.faults import TooHasty
from pytest_spike.browser.mouse import Mouse, Point
from pytest_spike.browser.tab import Tab
from pytest_spike.templates.business_sim import pixels
from pytest_spike.templates.business_sim.design import Design
from pytest_spike.templates.business_sim.gates import GateFailure
from pytest_spike.templates.business_sim.player import Buy, Drag, Move, Position, Serve, Tap
from pytest_spike.templates.business_sim.referee import Ignored, Referee
from pytest_spike.templates.business_sim.screen_checker import ScreenChecker, View
from pytest_spike.templates.business_sim.snapshot import FPS, Box, Snapshot, free_spot, misplaced, read

_STEP = FPS // 2
_LONGEST_STEP = 2 * FPS
_CAREFUL_MOVES = 3  # of each kind, before any is hurried
_PAINTED = 4  # frames before a screenshot
_SECOND_LOOKS = (3, 2.3, 2.3)  # seconds apart, uneven so that a message at each rent cannot cover them all
_AIMS = ((0, 0), (-1, 0), (0, 1), (1, 0), (0, -1))  # each box is hit at its centre first, then near each edge


class Ended(Exception):
    """The game was won or lost, by the rules."""


class GameDriver:
    """Makes moves and lets time pass in one tab, and remembers what has been seen to work."""

    referee: Referee

    def __init__(self, tab: Tab, design: Design, seed: int) -> None:
        self.tab, self.design = tab, design
        # 2: gestures with no frames and no spare moves; 1: with no frames; 0: in full
        self.haste = 2 if tab.hurry else 0
        self.mouse = Mouse(tab)
        self.screen = ScreenChecker(design)
        self.moves: list[str] = []
        self.notes: list[str] = []
        self.covered: set[Hashable] = set()  # what has been seen to work, such as ("supply", 2)
        self.boxes: dict[str, Box] = {}  # where each thing was last seen
        self.aimed_at: Box | None = None  # by the move that is being checked
        self.spot: Point = (3, 3)  # where the mouse rests
        self._seeds = itertools.count(seed)
        self._hits: Counter[str] = Counter()
        self._shown_by = {"board": 0.0, "coins": 0.0}
        self._misplaced_since: dict[str, float] = {}
        self._moving: set[str] = set()

    @property
    def clock(self) -> float:
        return self.tab.frame / FPS

    @property
    def state(self) -> Snapshot:
        return self.referee.seen

    @property
    def position(self) -> Position:
        return self.referee.position

    async def fresh(self, seed: int | None = None) -> int:
        """Load the page anew and start play. Returns the seed, with which a twin can be loaded."""
        seed = next(self._seeds) if seed is None else seed
        first = not self.moves
        self.moves.append(f"loaded the game with seed {seed}")
        await self.mouse.rest_at(self.spot)
        await self.tab.open(seed)
        await self._begin(await self._await_phase("A_boot", "loading", "ready", "playing"), 0, first=first)
        return seed

    async def restart(self, button: Box) -> None:
        self.moves.append("clicked restart")
        since = self.clock
        await self.mouse.click(button.point())
        await self._begin(await self._await_phase("I_control", "clicking restartBox", "ready", "playing"), since)

    async def _begin(self, state: Snapshot, since: float, *, first: bool = False) -> None:
        if state.phase == "ready":
            since = self.clock
            state = await self.peek(3 * FPS // 2)
        if state.phase == "ready":
            since, button = self.clock, state.boxes["start"]
            if first:
                title = await self.photograph(state)
                self.check_button(title, "start")
                await self.check_words(title, "start")
            await self.mouse.click(button.point())
            state = await self._await_phase("A_boot", "clicking startBox", "playing")
        self.referee = Referee.start(self.design, state, self.clock, self.clock - since)
        self._misplaced_since.clear()
        self._shown_by = dict.fromkeys(self._shown_by, self.clock + 1)
        self.boxes |= state.boxes
        if first:
            self.spot = free_spot([*state.boxes.values()])
        await self.mouse.rest_at(self.spot)
        await self.wait(1)  # a title screen may still be fading

    async def _await_phase(self, gate: str, since_what: str, *phases: str) -> Snapshot:
        for waited in range(0, 5 * FPS + 1, 3):
            text = await self.tab.step(3 if waited else 0, watched=3)
            with contextlib.suppress(GateFailure):  # the game may still be setting itself up
                state = read(text, self.design)
                if state.phase in phases:
                    return state
        state = await self.peek(6)
        if state.phase in phases:
            return state
        raise GateFailure(gate, f"5 s after {since_what} the phase is {state.phase}; expected {' or '.join(phases)}")

    def check_button(self, view: View, name: str) -> None:
        problems, box = misplaced(view.state), view.state.boxes[name]
        if problems:
            raise GateFailure("D_render", problems[name])
        if name == "start" and not pixels.is_drawn(view.picture, box):
            raise GateFailure("D_render", f"nothing is drawn in startBox {box}")

    async def check_words(self, view: View, button: str) -> None:
        """Of a title or end screen, whose latest view is given. Edition 1 asks for none."""

    async def peek(self, frames: int, *, watched: int = _PAINTED) -> Snapshot:
        """Let time pass without asking the referee."""
        while frames > _LONGEST_STEP:
            frames -= _LONGEST_STEP
            await self.tab.step(_LONGEST_STEP, watched=max(0, watched - frames), snapshot=False)
        return read(await self.tab.step(frames, watched=watched), self.design)

    async def _advance(self, move: Move | None, frames: int, watched: int = 0) -> None:
        near = self.referee.ending_near(move)  # a game may paint its end screen once and stop
        for grace in (2, 3, None):
            state = await self.peek(frames, watched=frames if near else watched)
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
        before, now = self.state, referee.seen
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
        """Boxes are judged at rest, so a wrong one must stay wrong, and with the mouse out of the way."""
        found = misplaced(self.state)
        self._misplaced_since = {name: self._misplaced_since.get(name, self.clock) for name in found}
        lasting = [name for name, since in self._misplaced_since.items() if self.clock - since >= 1.4]
        if lasting:
            self._misplaced_since.clear()
            await self.mouse.rest_at(self.spot)
            await self.wait(0.6)
            problem = misplaced(self.state).get(lasting[0])
            if problem:
                raise GateFailure("D_render", problem)

    async def wait(self, seconds: float, *, watched: int = 0) -> None:
        end = self.tab.frame + round(seconds * FPS)
        while self.tab.frame < end:
            left = end - self.tab.frame
            frames = min(left, max(_STEP, 0 if self._misplaced_since else int(self.referee.quiet_seconds() * FPS)))
            await self._advance(None, frames, max(0, watched - left + frames))

    async def play(self, move: Move) -> None:
        """Make a move and check its result. It takes half a second."""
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
        """Only such a move may be hurried: a refusal would prove nothing."""
        board = self.state.board
        shifts = isinstance(move, Drag) and move.target is not None and board[move.source] and not board[move.target]
        return self.referee.is_legal(move) or bool(shifts and "move" in self.covered)

    async def _flick(self, move: Move, aim: tuple[int, int]) -> bool:
        """Make a move in a hurry, and say whether it took. Nothing that goes wrong is held against the game."""
        self.moves.append(f"{self.state.time:6.1f} s  {self.referee.describe(move)}")
        before = self.state.board
        try:
            try:
                await self.mouse.flick(*self._path(move, aim), jump=self.haste > 1)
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
            await self.mouse.flick(start, end, jump=self.haste > 1)
        elif kind is Drag:
            await self.mouse.drag(start, end)
        else:
            await self.mouse.click(start)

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
        slower = isinstance(move, Drag) and not self.mouse.unhurried
        self.mouse.unhurried |= slower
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
                    "I_control", f"{name} responds at the centre of its box {self.boxes[name]} but not nearer its edge"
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
            case Drag(source, target):
                return f"cell {source if target is None else target}"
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
        return start, self.spot if move.target is None else box.point(aim[0] * 0.3, aim[1] * 0.3)

    async def _try(self, move: Move, aim: tuple[int, int]) -> None:
        self.moves.append(f"{self.state.time:6.1f} s  {self.referee.describe(move)}")
        self.mouse.watched = self.referee.ending_near(move)
        start, end = self._path(move, aim)
        if not isinstance(move, Drag):
            await self.mouse.click(start)
        elif start == end:
            await self.mouse.drag(start, self.boxes[f"cell {move.source}"].point(0.45, 0.3), end)
        else:
            await self.mouse.drag(start, end)
        await self._advance(move, _STEP - (3 if isinstance(move, Drag) else 4))

    async def photograph(self, state: Snapshot, settled: frozenset[str] = frozenset()) -> View:
        png = await self.tab.screenshot()
        return View(png, pixels.decode(png), state, settled)

    async def view(self, seconds: float = 0) -> View:
        """A screenshot after `seconds`, with the mouse out of the way."""
        await self.mouse.rest_at(self.spot)
        await self.wait(max(seconds, _PAINTED / FPS), watched=_PAINTED)
        settled = {f"order {slot}" for slot in range(self.design.order_slots) if self.referee.age(slot) >= 1}
        settled |= {name for name, time in self._shown_by.items() if self.clock >= time - 0.001}
        return await self.photograph(self.state, frozenset(settled))

    async def look(self, view: View | None = None) -> View:
        """Check the picture against the state, once it has had its second to follow."""
        view = view or await self.view(max(self._shown_by.values()) - self.clock)
        self.screen.check_coins(view)
        for again, seconds in enumerate(_SECOND_LOOKS):
            failure = self.screen.suspicion(view)
            if not failure:
                break
            try:
                view = await self.view(seconds)
            except Ended:
                raise (failure if again else Ended) from None
        else:
            failure = self.screen.suspicion(view)
            if failure:
                raise failure
        self.screen.add(view)
        return view
