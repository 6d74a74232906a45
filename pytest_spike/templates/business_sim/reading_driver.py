"""Edition 2's driver, which also reads each screen that it looks at."""

from collections.abc import Iterator, Sequence
from functools import partial

from pytest_spike.browser.reading import Reading
from pytest_spike.browser.tab import Tab
from pytest_spike.templates.business_sim import end_words, words
from pytest_spike.templates.business_sim.design import Design
from pytest_spike.templates.business_sim.driver import Ended, GameDriver
from pytest_spike.templates.business_sim.gates import GateFailure
from pytest_spike.templates.business_sim.legibility import is_legible, luminance
from pytest_spike.templates.business_sim.player import Drag, Move
from pytest_spike.templates.business_sim.screen_checker import View
from pytest_spike.templates.business_sim.snapshot import FPS, Snapshot

_SECOND_LOOKS = (1.6, 1.7, 2.3)  # seconds apart: a message may be in the way for 3 s, and come again with each rent
_LONGEST_MESSAGE = 3  # seconds


def _no_message_lasts(first: Snapshot, last: Snapshot) -> bool:
    """Whether two looks are too far apart for one message to cover both, with nothing between to cause another."""
    events = [(state.coins, [entry and entry.order for entry in state.orders]) for state in (first, last)]
    return last.time - first.time > _LONGEST_MESSAGE and events[0] == events[1]


class ReadingDriver(GameDriver):
    """What reads wrongly fails the game only if it does so at every look."""

    def __init__(self, tab: Tab, design: Design, seed: int, endings: dict[str, str]) -> None:
        super().__init__(tab, design, seed)
        self._endings = endings
        self._seen_in_play: set[str] = set()
        self._blind_boxes: set[Sequence[float] | None] = set()

    async def _read(self, view: View) -> Reading:
        """`view` must be the latest."""
        reading = await self.tab.read(view.png)
        return reading.only(partial(is_legible, luminance(view.picture)))

    async def _misread(self, view: View) -> dict[str, GateFailure]:
        reading = await self._read(view)
        self._seen_in_play |= set(map(end_words.without_numbers, reading.phrases()))
        problems = words.Wording(self.design, view.state, reading, view.settled).problems()
        return {
            place: failure
            for place, failure in problems.items()
            if place == words.ANYWHERE or self._is_sure(reading, failure)
        }

    def _is_sure(self, reading: Reading, failure: GateFailure) -> bool:
        """What seems to be missing from a blind spot gets a note, once for each box."""
        if not reading.is_blind_in(failure.box):
            return True
        if failure.box not in self._blind_boxes:
            self._blind_boxes.add(failure.box)
            self.notes.append(f"could not tell, since text there is drawn in a way that is not read: {failure.detail}")
        return False

    async def look(self, view: View | None = None) -> View:
        view = later = await super().look(view)
        problems = await self._misread(view)
        for seconds in _SECOND_LOOKS:
            if not problems:
                break
            try:
                later = await self.view(seconds)
            except Ended:
                if _no_message_lasts(view.state, later.state):
                    break
                self.notes.append(f"could not tell, since the game ended: {next(iter(problems.values())).detail}")
                raise
            problems = {place: failure for place, failure in (await self._misread(later)).items() if place in problems}
        for failure in problems.values():
            raise failure
        return view

    async def play(self, move: Move) -> None:
        board = self.state.board
        await super().play(move)
        if isinstance(move, Drag) and move.target is None and self.state.board != board:
            raise GateFailure("G_rules", f"{board[move.source]} was dropped outside the board, and did not stay on it")

    async def check_words(self, view: View, button: str) -> None:
        for seconds in (0, *_SECOND_LOOKS):
            if seconds:
                view = await self.photograph(await self.peek(round(seconds * FPS), watched=FPS))
            if button not in view.state.boxes:  # the title screen has gone by itself
                return
            failure = self._wrong_words(view.state, await self._read(view), button)
            if not failure:
                return
        assert failure
        raise failure

    def _wrong_words(self, state: Snapshot, reading: Reading, button: str) -> GateFailure | None:
        for failure in self._missing_words(state, reading, button):
            if self._is_sure(reading, failure):
                return failure
        return words.junk(reading)

    def _missing_words(self, state: Snapshot, reading: Reading, button: str) -> Iterator[GateFailure]:
        box = state.boxes[button]
        if not reading.text(box):
            yield GateFailure("D_render", f"no text can be read in {button}Box {box}", box)
        if state.phase in ("won", "lost") and self._seen_in_play:
            new = [each for each in reading.phrases() if end_words.without_numbers(each) not in self._seen_in_play]
            problem = end_words.problem(state.phase, new, self._endings)
            if problem:
                yield GateFailure("E_live", problem)
