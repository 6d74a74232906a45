"""`Template`: what a model is asked to build, and the gates that its game must pass."""

import copy
import inspect
import os
import re
import sys
from collections.abc import Callable, Coroutine, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from pytest_spike.browser.devices import Device, device_named
from pytest_spike.browser.libraries import Libraries
from pytest_spike.browser.setup import DEFAULT_LOCALE, Setup
from pytest_spike.core.briefs import Brief, named
from pytest_spike.core.contender import TemplateFacts
from pytest_spike.core.errors import Refusal
from pytest_spike.core.package import Files, GameLimits, package_problem, version_id
from pytest_spike.core.text import digest
from pytest_spike.gates import arguments
from pytest_spike.gates.briefs_file import read_briefs, with_start
from pytest_spike.gates.game import Game
from pytest_spike.gates.parts import Check, Demo, DesignStage, Inspection, Prompts, Recipe
from pytest_spike.gates.sources import gates_hash

GateFunction = Callable[[Game], Coroutine[Any, Any, None]]
G = TypeVar("G", bound=GateFunction)
Place = str | os.PathLike[str]

STRUCTURE = Check("structure", "The game has an index.html, and is within the size limits.", stage="build")
EDITS = Check("changes_the_game", "An edit changes the game.", stage="build")
BUILDS = Check("build", "The build command succeeds, and makes an index.html.", stage="build")
LOADS = Check("loads", "The game loads without a crash or a hang.")
_BASE = re.compile(r"\{\{\s*base\s*\}\}")


@dataclass(frozen=True)
class Gate:
    """A function that plays a game. A plain gate is one check, named after it. Any other has several."""

    function: GateFunction
    owner: "Template"
    checks: Sequence[Check]
    crash: str  # the check that fails if the game breaks its page
    needs_touch: bool = False

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def is_plain(self) -> bool:
        return self.crash == self.name

    @property
    def place(self) -> str:
        return _place_of(self.function)


def _place_of(function: Callable[..., object]) -> str:
    code = inspect.unwrap(function).__code__
    return f"{code.co_filename}:{code.co_firstlineno}"


class Template:
    """A prompt, briefs and gates. Paths are relative to the file that makes it. docs/templates.md has each argument.

    Its files are read only when they are asked for, so a machine that only plays needs none of them.
    """

    def __init__(
        self,
        name: str,
        *,
        prompt: Place | Prompts | None = None,
        briefs: Mapping[str, str | Mapping[str, str]] | Place | None = None,
        base: "Template | str | None" = None,
        scaffold: Place | None = None,
        window: tuple[int, int] | None = None,
        fps: int | None = None,
        demo: Place | Demo | None = None,
        locale: str | None = None,
        device: str | None = None,
        touch_prompt: Place | None = None,
        build: str | None = None,
        site: Place | None = None,
        limits: GameLimits | None = None,
        caveat: str | None = None,
        version: int | None = None,
        gate_seconds: float | None = None,
        aliases: Mapping[str, str] | None = None,
        design: DesignStage | None = None,
        inspect: Inspection | None = None,
        booted: str | None = None,
        stuck_system: str | None = None,
    ) -> None:
        given = dict(locals())
        caller = sys._getframe(1)
        self.file = Path(caller.f_code.co_filename).absolute()
        self.place = f"{caller.f_code.co_filename}:{caller.f_lineno}"
        self.own = arguments.checked(self.place, given)
        self.name = name
        self.reference = name  # by which another process finds it; the catalog sets it
        self.base = base  # the catalog turns a name into a template
        self.own_gates: list[Gate] = []
        self.libraries: Libraries | None = None

    def using(self, libraries: Path | None) -> "Template":
        """The same template, whose games may load the libraries in a `node_modules` folder."""
        if libraries is None:
            return self
        twin = self._twin()
        twin.libraries = Libraries(libraries)
        return twin

    def with_briefs(self, file: Path | None) -> "Template":
        """The same template, with the briefs in a file in place of its own."""
        if file is None:
            return self
        briefs = read_briefs(file.expanduser())
        twin = self._twin(briefs=None, briefs_file=file, aliases=None)
        twin.whole_briefs = briefs
        return twin

    def with_prompt(self, file: Path) -> "Template":
        """The same template, worded by another prompt, in which `{{ base }}` is its own. It is not for judging."""
        twin = self._twin(prompt=file.expanduser().absolute(), touch_prompt=None)
        twin.base = self
        twin.own_gates = []
        twin.place = "--prompts"
        for cached in ("prompt", "prompts_hash"):
            vars(twin).pop(cached, None)
        return twin

    def _twin(self, **changed: object) -> "Template":
        twin = copy.copy(self)
        twin.own = self.own.model_copy(update=changed)
        return twin

    def gate(self, function: G) -> G:
        """Add a gate. Its name is the function's, and its docstring is told to the model."""
        self._refuse_unless_a_gate(function)
        meaning = " ".join((inspect.getdoc(function) or "").split())
        self.own_gates.append(Gate(function, self, [Check(function.__name__, meaning)], function.__name__))
        return function

    def touch_gate(self, function: G) -> G:
        """Add a gate that is tried only on a device that is played by touch."""
        self.gate(function)
        self.own_gates[-1] = replace(self.own_gates[-1], needs_touch=True)
        return function

    def gate_with(self, checks: Sequence[Check], *, crash: str) -> Callable[[G], G]:
        """Add a gate that tries several checks in one play. It raises a `Failure` that names one of them."""

        def add(function: G) -> G:
            self._refuse_unless_a_gate(function)
            self.own_gates.append(Gate(function, self, checks, crash))
            return function

        return add

    def _refuse_unless_a_gate(self, function: object) -> None:
        if not inspect.isfunction(function) or not function.__name__.isidentifier():
            raise Refusal(f"{self.place}: a gate must be a named function. Put @….gate, with no brackets, above one.")
        name = function.__name__
        place = _place_of(function)
        if inspect.isasyncgenfunction(function):
            raise Refusal(f"{place}: the gate {name} has a yield, so it would never run. Remove it.")
        if not inspect.iscoroutinefunction(function):
            raise Refusal(f"{place}: the gate {name} is not async. Write it as: async def {name}(game)")
        try:
            inspect.signature(function).bind("game")
        except TypeError:
            raise Refusal(f"{place}: a gate takes the game alone. Write it as: async def {name}(game)") from None
        for other in self.own_gates:
            if other.name == name:
                raise Refusal(f"{place}: there is a gate {name} already, at {other.place}. Rename one.")

    # What it inherits

    @property
    def parent(self) -> "Template | None":
        return self.base if isinstance(self.base, Template) else None

    def lineage(self) -> Iterator["Template"]:
        """This template, its base, and so on."""
        yield self
        if self.parent:
            yield from self.parent.lineage()

    def _giver_of(self, argument: str) -> "Template | None":
        return next((each for each in self.lineage() if getattr(each.own, argument) is not None), None)

    def _setting(self, argument: str, default: Any = None) -> Any:
        giver = self._giver_of(argument)
        return getattr(giver.own, argument) if giver else default

    @property
    def briefs(self) -> Mapping[str, str]:
        """The text of each, by its name."""
        return {name: brief.text for name, brief in self.whole_briefs.items()}

    @cached_property
    def whole_briefs(self) -> Mapping[str, Brief]:
        if self.own.briefs_file:
            return read_briefs(self.file.parent / self.own.briefs_file)
        if self.own.briefs:
            return {
                name: with_start(each, self.file.parent, self.place) for name, each in named(self.own.briefs).items()
            }
        if self.parent:
            return self.parent.whole_briefs
        return named({"default": Brief(text="The game as it is described.")})

    @property
    def _giver_of_briefs(self) -> "Template":
        return next((each for each in self.lineage() if each.own.briefs or each.own.briefs_file), self)

    @property
    def has_briefs_file(self) -> bool:
        return bool(self._giver_of_briefs.own.briefs_file)

    @property
    def aliases(self) -> Mapping[str, str]:
        return self._giver_of_briefs.own.aliases or {}

    @cached_property
    def setup(self) -> Setup:
        device = self._device()
        window = self._setting("window", Setup.window)
        nearest_size = next((each for each in self.lineage() if each.own.window or each.own.device), self)
        if device and not nearest_size.own.window:
            window = device.window
        return Setup(window, self._setting("fps", Setup.fps), self.limits, device)

    def _device(self) -> Device | None:
        giver = self._giver_of("device")
        if not giver:
            return None
        try:
            return device_named(str(giver.own.device))
        except ValueError as error:
            raise Refusal(f"{giver.place}: {error}") from None

    @cached_property
    def recipe(self) -> Recipe | None:
        """How its games are built, if they are."""
        command = self._setting("build")
        if not command and self._setting("site"):
            raise Refusal(f"{self.place}: site names the folder that a build makes. Give build too, or remove site.")
        if not command:
            return None
        giver = self._giver_of("scaffold")
        tools = None
        if giver and giver.own.scaffold:
            tools = (giver.file.parent / giver.own.scaffold / "node_modules").resolve()
        return Recipe(command, self._setting("site", Path("dist")).as_posix(), tools)

    @property
    def limits(self) -> GameLimits:
        return GameLimits(*self._setting("limits", ()))

    @property
    def locale(self) -> str | None:
        """None if no template of its lineage sets one."""
        return self._setting("locale") or None

    @property
    def caveat(self) -> str:
        return str(self._setting("caveat", ""))

    @property
    def design(self) -> DesignStage | None:
        return self._setting("design") or None

    @property
    def booted(self) -> str:
        return str(self._setting("booted", "document.readyState === 'complete'"))

    @property
    def stuck_system(self) -> str | None:
        return self._setting("stuck_system") or None

    # Its gates

    @cached_property
    def gates(self) -> list[Gate]:
        """Its base's come first."""
        gates = [gate for each in reversed(list(self.lineage())) for gate in each.own_gates]
        return [gate for gate in gates if self.setup.is_touch or not gate.needs_touch]

    @cached_property
    def checks(self) -> dict[str, Check]:
        """Every result that a verdict has, in order."""
        checks = {STRUCTURE.name: STRUCTURE}
        if self.recipe:
            checks[BUILDS.name] = BUILDS
        if not self.gates or self.gates[0].is_plain:
            checks[LOADS.name] = LOADS
        for gate in self.gates:
            if gate.is_plain and gate.name in checks:
                raise Refusal(f"{gate.place}: the gate {gate.name} is inherited or built in already. Rename it.")
            checks |= {check.name: check for check in gate.checks}
        return checks

    @cached_property
    def gate_version(self) -> int | str:
        """Its own number, or else a hash that changes with any edit to its gates."""
        if self.own.version:
            return self.own.version
        sources = gates_hash([gate.function for gate in self.own_gates], self.file)
        base = self.parent and self.parent.surface
        settings: list[object] = [self.setup.window, self.setup.fps, self.limits, sources]
        if self.setup.device:
            settings.append(self.setup.device.name)
        if self.recipe:
            settings += [self.recipe.command, self.recipe.site]
        return digest(base, *settings)[:12]

    @property
    def surface(self) -> str:
        return f"{self.name}/gates-{self.gate_version}"

    def facts(self, search_frames: int | None = None) -> TemplateFacts:
        return TemplateFacts(
            reference=self.reference,
            name=self.name,
            gate_version=self.gate_version,
            locale=self.locale or DEFAULT_LOCALE,
            meanings={name: check.meaning for name, check in self.checks.items()},
            caveat=self.caveat,
            search_frames=search_frames,
        )

    # Its files

    @cached_property
    def prompt(self) -> str:
        """What is to be built, as another template's `{{ base }}` gets it."""
        return self._prompt_for(self.setup)

    def _prompt_for(self, setup: Setup) -> str:
        given = self.own.prompt
        if setup.is_touch and self.own.touch_prompt:
            given = self.own.touch_prompt
        inherited = self.parent._prompt_for(setup) if self.parent else ""
        if given is None:
            return inherited
        if isinstance(given, Prompts):
            return given.task()
        text = arguments.read_prompt(self.place, self.file.parent / given)
        if _BASE.search(text) and not self.parent:
            raise Refusal(
                f"{self.place}: the prompt has {{{{ base }}}}, but there is no base. Give one, or remove that."
            )
        return _BASE.sub(lambda _: inherited, text)

    @cached_property
    def prompts_hash(self) -> str:
        if isinstance(self.own.prompt, Prompts):
            return self.own.prompt.hash()
        made_by_code = (each.own.prompt.hash() for each in self.lineage() if isinstance(each.own.prompt, Prompts))
        return digest(self.prompt, next(made_by_code, None))[:16]

    @cached_property
    def scaffold(self) -> Files:
        """What each workspace starts with."""
        giver = self._giver_of("scaffold")
        if not giver or not giver.own.scaffold:
            return {}
        return arguments.read_files(giver.place, "scaffold", giver.file.parent / giver.own.scaffold)

    @property
    def scaffold_hash(self) -> str | None:
        return version_id(self.scaffold)[:16] if self.scaffold else None

    def demo(self) -> Demo | Files:
        """What the scripted models hand in: a sample game's files, unless the template scripts them itself."""
        giver = self._giver_of("demo")
        if not giver or not giver.own.demo:
            return {}
        if isinstance(giver.own.demo, Demo):
            return giver.own.demo
        return arguments.read_files(giver.place, "demo", giver.file.parent / giver.own.demo)

    def package_problem(self, files: Files) -> str | None:
        return package_problem(files, self.scaffold, self.limits)
