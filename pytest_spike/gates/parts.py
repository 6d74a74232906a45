"""The parts that a template can have besides its prompt and plain gates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import NamedTuple, Protocol, runtime_checkable

from pytest_spike.core.package import Files


class Failure(AssertionError):
    """A game fails. It can say more than an assert: which check, and which box to mark in the screenshot.

    One that `may_be_unpainted` is tried again with every frame painted before it counts. One that
    `may_be_a_missing_font` is an error, and no verdict, if the machine lacks some of the game's letters.
    """

    def __init__(self, check: str, detail: str, box: Sequence[float] | None = None) -> None:
        super().__init__(detail)
        self.check = check
        self.detail = detail
        self.box = box
        self.may_be_unpainted = True
        self.may_be_a_missing_font = False


class Check(NamedTuple):
    """One named result of a verdict. `stage` and `system` are the `fail_stage` and `fail_system` of its failures."""

    name: str
    meaning: str
    stage: str = "seven_gate"
    system: str | None = None


@dataclass(frozen=True)
class DesignCheck:
    """What can be told from a design alone."""

    problems: list[str]
    rules_hash: str | None = None  # None: malformed
    title: str = ""


@dataclass(frozen=True)
class DesignStage:
    """A JSON file that a model writes before the game, and that is checked without a browser."""

    file: str
    telling_key: str  # tells the design from other JSON in a reply
    check: Callable[[bytes], DesignCheck]
    design_prompt: Callable[[], str]
    review_prompt: Callable[[], str]


@runtime_checkable
class Prompts(Protocol):
    """Prompts that are put together by code, in place of one file."""

    def task(self) -> str:
        """What is to be built, for any builder."""

    def for_builder(self, *, max_tokens: int, max_iters: int) -> str:
        """The built-in builder's whole system prompt."""

    def hash(self) -> str:
        """A text that changes whenever one of the prompts does."""


class Recipe(NamedTuple):
    """How a game's files become the folder that is played. `modules` is the scaffold's `node_modules`."""

    command: str
    site: str
    modules: Path | None


class Slip(NamedTuple):
    """A mistake that a scripted model makes in a file of the demo's game."""

    path: str
    right: str
    wrong: str


@runtime_checkable
class Demo(Protocol):
    """What the scripted models hand in."""

    @property
    def slips(self) -> Sequence[Slip]: ...

    def files(self) -> dict[str, str]: ...

    def design(self, brief: str, chance: Random, *, flawed: bool) -> str: ...

    def flaws(self, design: str) -> list[str]: ...


# It raises a Failure if the files alone fail the game, and adds the names of the checks that hold to the set.
Inspection = Callable[[Files, set[str]], object]
