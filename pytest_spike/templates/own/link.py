"""The way from a gate, in whatever thread it runs, to the loop that drives the browser."""

import asyncio
import inspect
from collections.abc import Coroutine
from typing import Any, TypeVar

from pytest_spike.browser.faults import GameError, Misuse

T = TypeVar("T")


class Link:
    """Made in the browser's loop. It keeps any `trouble` of the page or the harness, which a gate must not swallow."""

    def __init__(self) -> None:
        self.trouble: BaseException | None = None
        self._loop = asyncio.get_running_loop()
        self._turn = asyncio.Lock()
        self._running: set[asyncio.Task[Any]] = set()
        self._begun: list[Coroutine[Any, Any, Any]] = []

    @property
    def is_busy(self) -> bool:
        return bool(self._running)

    def expect(self, step: Coroutine[Any, Any, Any]) -> None:
        self._begun = [*self._not_awaited(), step]

    def _not_awaited(self) -> list[Coroutine[Any, Any, Any]]:
        return [step for step in self._begun if inspect.getcoroutinestate(step) == inspect.CORO_CREATED]

    def forgotten(self) -> list[str]:
        """The steps that were called without `await`, and so did nothing."""
        steps = self._not_awaited()
        for step in steps:
            step.close()
        return [getattr(step, "__name__", "") for step in steps]

    async def call(self, work: Coroutine[Any, Any, T]) -> T:
        if self.trouble:
            work.close()
            raise self.trouble
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(self._run(work), self._loop))

    async def _run(self, work: Coroutine[Any, Any, T]) -> T:
        task = asyncio.current_task()
        assert task
        self._running.add(task)
        try:
            async with self._turn:
                if self.trouble:
                    raise self.trouble
                return await work
        except (GameError, Misuse):
            raise
        except asyncio.CancelledError:
            raise self.trouble or Misuse("the step was cancelled") from None
        except Exception as error:
            self.trouble = self.trouble or error
            raise
        finally:
            work.close()
            self._running.discard(task)

    def close(self, why: BaseException) -> None:
        """Every step that is under way or still to come raises `why`."""
        self.trouble = self.trouble or why
        for task in self._running:
            task.cancel()
