"""All that the rest of the product knows of a genre."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

from pytest_spike.browser.setup import Setup
from pytest_spike.core.config import Limits
from pytest_spike.core.judgement import Judgement
from pytest_spike.core.package import USUAL_SIZE, Files, SizeLimit, package_problem
from pytest_spike.core.verdict import FailureClass, Verdict

if TYPE_CHECKING:
    import random

    from pytest_spike.browser.tab import Tab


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


class Trial(NamedTuple):
    """A game to be judged. `gate_seconds` is how long one of a user's gates may take."""

    files: Files
    seed: int
    gate_seconds: float = Limits().gate_seconds


class Play(Protocol):
    """One pass of a game through the gates, in one tab."""

    async def run(self) -> Judgement: ...

    def broken(self, problem: str) -> Judgement:
        """The judgement when the game broke its page, with the evidence so far."""


class Slip(NamedTuple):
    """A mistake that a scripted model makes in a file of the demo's game."""

    path: str
    right: str
    wrong: str


class Demo(Protocol):
    """What the scripted models hand in."""

    @property
    def slips(self) -> Sequence[Slip]: ...

    def files(self) -> dict[str, str]: ...

    def design(self, brief: str, chance: "random.Random", *, flawed: bool) -> str: ...

    def flaws(self, design: str) -> list[str]: ...


class BaseTemplate(ABC):
    """A genre: what a model is asked for, and how its game is judged."""

    name: str
    reference: str  # by which another process finds it
    gate_version: int | str  # raise it when the gates come to ask for something else; a user's is their hash
    setup: Setup
    size_limit: SizeLimit = USUAL_SIZE
    briefs: Mapping[str, str]
    brief_aliases: Mapping[str, str]
    design: DesignStage | None
    has_booted: str  # a JavaScript expression that is true once a game is up

    @property
    def surface(self) -> str:
        return f"{self.name}/gates-{self.gate_version}"

    @property
    def is_built_in(self) -> bool:
        return isinstance(self.gate_version, int)

    def scaffold(self) -> Files:
        """What each workspace starts with."""
        return {}

    def package_problem(self, files: Files) -> str | None:
        return package_problem(files, self.scaffold(), self.size_limit)

    def may_be_a_missing_font(self, verdict: Verdict) -> bool:
        return False

    def scaffold_hash(self) -> str | None:
        return None

    @abstractmethod
    def prompt(self) -> str:
        """What is to be built, as another template's `{{ base }}` gets it."""

    def task_prompt(self) -> str:
        """That, with all else that any builder must know."""
        return self.prompt()

    @abstractmethod
    def meanings(self) -> Mapping[str, str]:
        """What each gate asks, in a line."""

    def inspect_content(self, files: Files) -> Verdict | None:
        """As `inspect`, of files that are known to be within the limits."""
        return None

    @abstractmethod
    def prompts_hash(self) -> str: ...

    @abstractmethod
    def build_prompt(self, *, max_tokens: int, max_iters: int) -> str: ...

    @abstractmethod
    def gates(self) -> list[str]:
        """The names, as "gate" or "gate.check"."""

    @abstractmethod
    def verdict(self, failed_gate: str | None, detail: str = "") -> Verdict:
        """An accept, or a verdict that fails one gate and says nothing of the others."""

    @abstractmethod
    def inspect(self, files: Files) -> Verdict | None:
        """The verdict, if the files alone decide it."""

    @abstractmethod
    def play(self, tab: "Tab", trial: Trial) -> Play: ...

    @abstractmethod
    def classify(self, verdict: Verdict | None, *, stuck: bool = False) -> FailureClass:
        """Of a game that failed, or that never got a verdict."""

    @abstractmethod
    def demo(self) -> Demo: ...
