"""The public `Template`: a task as its author writes it down."""

import inspect
import os
from collections.abc import Callable, Coroutine, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pytest_spike.core.errors import Refusal
from pytest_spike.templates.own.game import Game

Gate = Callable[[Game], Coroutine[Any, Any, None]]
G = TypeVar("G", bound=Gate)
Place = str | os.PathLike[str]


def place_of(gate: Gate) -> str:
    code = inspect.unwrap(gate).__code__
    return f"{code.co_filename}:{code.co_firstlineno}"


class Template:
    """A prompt, briefs and gates. Paths are relative to the file that makes it. See docs/your-own-game.md."""

    def __init__(
        self,
        name: str,
        *,
        prompt: Place | None = None,
        briefs: Mapping[str, str] | None = None,
        base: "Template | str | None" = None,
        scaffold: Place | None = None,
        window: tuple[int, int] | None = None,
        fps: int | None = None,
        demo: Place | None = None,
    ) -> None:
        caller = inspect.getframeinfo(inspect.stack(0)[1].frame, 0)
        self.name, self.prompt, self.briefs, self.base = name, prompt, briefs, base
        self.scaffold, self.window, self.fps, self.demo = scaffold, window, fps, demo
        self.gates: dict[str, Gate] = {}
        self.folder = Path(caller.filename).absolute().parent
        self.place = f"{caller.filename}:{caller.lineno}"

    def gate(self, function: G) -> G:
        """Add a gate. Its name is the function's, and its docstring is told to the model."""
        if not inspect.isfunction(function) or not function.__name__.isidentifier():
            raise Refusal(f"{self.place}: a gate must be a named function. Put @….gate, with no brackets, above one.")
        name, place = function.__name__, place_of(function)
        if inspect.isasyncgenfunction(function):
            raise Refusal(f"{place}: the gate {name} has a yield, so it would never run. Remove it.")
        if not inspect.iscoroutinefunction(function):
            raise Refusal(f"{place}: the gate {name} is not async. Write it as: async def {name}(game)")
        try:
            inspect.signature(function).bind("game")
        except TypeError:
            raise Refusal(f"{place}: a gate takes the game alone. Write it as: async def {name}(game)") from None
        if name in self.gates:
            raise Refusal(f"{place}: there is a gate {name} already, at {place_of(self.gates[name])}. Rename one.")
        self.gates[name] = function
        return function
