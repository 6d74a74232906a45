"""Reads the shop's screens, and holds what they say to the snapshot."""

from collections.abc import Iterator, Sequence
from functools import partial

from pytest_spike.browser.reading import Reading
from pytest_spike.gates.game import Game
from pytest_spike.genres.shop import end_words, words
from pytest_spike.genres.shop.checks import GateFailure
from pytest_spike.genres.shop.design import DESIGN_FILE, Design
from pytest_spike.genres.shop.legibility import luminance, why_illegible
from pytest_spike.genres.shop.screen_checker import View
from pytest_spike.genres.shop.snapshot import Snapshot


class ScreenReader:
    """Reads the latest view. It remembers the words of play, so that it can tell which an end screen adds."""

    def __init__(self, game: Game, design: Design) -> None:
        self._game = game
        self._design = design
        self._endings = end_words.own_phrases(game.files[DESIGN_FILE])
        self._seen_in_play: set[str] = set()
        self._blind_boxes: set[Sequence[float] | None] = set()

    async def _read(self, view: View) -> Reading:
        reading = await self._game.read(view.png)
        return reading.only(partial(why_illegible, luminance(view.picture)))

    async def misread(self, view: View) -> dict[str, GateFailure]:
        """What is wrong on a screen of play, by its place."""
        reading = await self._read(view)
        self._seen_in_play |= set(map(end_words.without_numbers, reading.phrases()))
        problems = words.Wording(self._design, view.state, reading, view.settled).problems()
        return {
            place: failure
            for place, failure in problems.items()
            if place == words.ANYWHERE or self._is_sure(reading, failure)
        }

    def _is_sure(self, reading: Reading, failure: GateFailure) -> bool:
        """Whether a failure can be trusted.

        What seems to be missing from a blind spot gets a note, once for each box.
        """
        if not reading.is_blind_in(failure.box):
            return True
        if failure.box not in self._blind_boxes:
            self._blind_boxes.add(failure.box)
            self._game.notes.append(
                f"could not tell, since text there is drawn in a way that is not read: {failure.detail}"
            )
        return False

    async def wrong_words(self, view: View, button: str) -> GateFailure | None:
        """What is wrong on a title or end screen."""
        reading = await self._read(view)
        for failure in self._missing_words(view.state, reading, button):
            if self._is_sure(reading, failure):
                return failure
        return words.junk(reading)

    def _missing_words(self, state: Snapshot, reading: Reading, button: str) -> Iterator[GateFailure]:
        box = state.boxes[button]
        if not reading.text(box):
            yield GateFailure("D_render", f"no text can be read in {button}Box {box}{reading.why_unread(box)}", box)
        if state.phase in ("won", "lost") and self._seen_in_play:
            new = [each for each in reading.phrases() if end_words.without_numbers(each) not in self._seen_in_play]
            problem = end_words.problem(state.phase, new, self._endings)
            if problem:
                yield GateFailure("E_live", problem)
