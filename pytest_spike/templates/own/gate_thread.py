"""Runs a user's gate in a thread of its own, so that one which blocks or never returns holds up nothing else."""

import asyncio
import ctypes
import inspect
import sys
import threading
import time
import traceback
from concurrent.futures import Future
from typing import TYPE_CHECKING

from pytest_spike.core.errors import GateBug
from pytest_spike.core.text import one_line
from pytest_spike.templates.own.declaration import Gate, place_of
from pytest_spike.templates.own.game import Game
from pytest_spike.templates.own.link import Link

if TYPE_CHECKING:
    from pytest_spike.browser.tab import Tab

_LOOK_SECONDS = 0.1
_OWN_SHARE = 1 / 4  # of a gate's time, that it may spend at a stretch without a step of the game


def _line_in(gate: Gate, frames: traceback.StackSummary) -> str:
    own = [frame for frame in frames if frame.filename == inspect.unwrap(gate).__code__.co_filename]
    return f"{own[-1].filename}:{own[-1].lineno}" if own else place_of(gate)


def _reason(failed: AssertionError) -> str:
    """An assert's message, else pytest's account of the comparison, else its source."""
    text = str(failed).partition("\nassert ")[0]
    return text or traceback.extract_tb(failed.__traceback__)[-1].line or "an assert failed"


class GateThread:
    """One gate on one game."""

    def __init__(self, gate: Gate, game: Game, link: Link) -> None:
        self._gate, self._game, self._link = gate, game, link
        self._ending: Future[object] = Future()  # what it returned or raised
        self._thread = threading.Thread(target=self._play, daemon=True)

    def _play(self) -> None:
        try:
            self._ending.set_result(asyncio.run(self._gate(self._game)))
        except BaseException as error:
            self._ending.set_result(error)

    async def failure(self, tab: "Tab", seconds: float) -> str | None:
        """Why the game fails the gate, if it does."""
        self._thread.start()
        try:
            await self._wait(tab, seconds)
            if self._link.trouble:
                raise self._link.trouble
            return self._reason_of(self._ending.result())
        finally:
            self._link.close(GateBug("the gate is over"))
            if not self._ending.done():  # the one way to end a busy thread
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(self._thread.ident or 0), ctypes.py_object(SystemExit)
                )

    async def _wait(self, tab: "Tab", seconds: float) -> None:
        ending = asyncio.wrap_future(self._ending)
        started = stepped = time.monotonic()
        steps = tab.calls
        while not (await asyncio.wait([ending], timeout=_LOOK_SECONDS))[0]:
            now = time.monotonic()
            if self._link.is_busy or tab.calls != steps:
                stepped = now
            else:
                tab.calls += 1  # the page is not what is being waited for, so the watchdog must not blame it
            steps = tab.calls
            if now - started > seconds or now - stepped > seconds * _OWN_SHARE:
                frame = sys._current_frames().get(self._thread.ident or 0)
                place = _line_in(self._gate, traceback.extract_stack(frame))
                cure = "give each of its loops an end, or raise limits.gate_seconds"
                raise self._bug(place, f"had not returned after {now - started:.0f} s, and was stopped; {cure}")

    def _reason_of(self, ending: object) -> str | None:
        forgotten = self._link.forgotten()
        if forgotten:
            raise self._bug(place_of(self._gate), f"calls game.{forgotten[0]}() without await")
        if isinstance(ending, AssertionError):
            return _reason(ending)
        if isinstance(ending, BaseException):
            place = _line_in(self._gate, traceback.extract_tb(ending.__traceback__))
            raise self._bug(place, f"raised {type(ending).__name__}: {one_line(str(ending), 200)}")
        if ending is not None:
            returned = one_line(repr(ending), 80)
            raise self._bug(place_of(self._gate), f"returned {returned}; a gate returns nothing, and fails with assert")
        return None

    def _bug(self, place: str, what: str) -> GateBug:
        return GateBug(f"the gate {self._gate.__name__} {what} ({place})")
