"""A game's steps, run one at a time."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, TypeVar

from pytest_spike.browser.faults import GameError, Misuse

if TYPE_CHECKING:
    from pytest_spike.browser.controls import Controls

T = TypeVar("T")
Relay = Callable[[Coroutine[Any, Any, Any]], Awaitable[Any]]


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
