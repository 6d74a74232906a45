"""A declared `Template` as the rest of the product needs it."""

import inspect
import re
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from pytest_spike.browser.setup import Setup
from pytest_spike.core.errors import Refusal
from pytest_spike.core.package import USUAL_SIZE, Files, version_id
from pytest_spike.core.text import digest
from pytest_spike.core.verdict import FailureClass, Verdict
from pytest_spike.templates.base import BaseTemplate, Demo, Play, Trial
from pytest_spike.templates.own import parts, verdicts
from pytest_spike.templates.own.declaration import Gate, Template, place_of
from pytest_spike.templates.own.demo import SampleDemo
from pytest_spike.templates.own.gate_source import source_of

if TYPE_CHECKING:
    from pytest_spike.browser.tab import Tab

_BASE = re.compile(r"\{\{\s*base\s*\}\}")
_LISTED_FILES = 100
_LIBRARY_BYTES = 100_000
_HOW_TO_WORK = """# How to work

Write the game with `write_file`. One reply holds at most {max_tokens} tokens, thinking included, so split a long file.
Call `check()`, which plays the game and tells you the first thing that fails. Mend that with `edit_file`, and call
`finish()` when the check passes. You have {max_iters} replies in all."""


class OwnTemplate(BaseTemplate):
    """Its files are read only when they are asked for, so a worker that only plays needs none of them."""

    def __init__(self, declared: Template, reference: str, base: BaseTemplate | None, version: int | None) -> None:
        """`version` is given for a built-in one, whose source may be corrected without changing its meaning."""
        self._declared, self._base = declared, base
        self.name, self.reference = declared.name, reference
        self.briefs = declared.briefs or (base.briefs if base else {"default": "The game as it is described."})
        self.brief_aliases = base.brief_aliases if base and not declared.briefs else {}
        self.design = base.design if base else None
        self.has_booted = base.has_booted if base else "document.readyState === 'complete'"
        self.size_limit = base.size_limit if base else USUAL_SIZE
        inherited = base.setup if base else Setup(fps=60)
        width, height = declared.window or inherited.window
        self.setup = Setup((width, height), int(declared.fps or inherited.fps), open_ended=True, reads_text=True)

        # A declared base's gates simply come first. Any other base plays by itself.
        self._player: BaseTemplate | None = base._player if isinstance(base, OwnTemplate) else base
        self._gates: dict[str, Gate] = dict(base._gates) if isinstance(base, OwnTemplate) else {}
        for name, gate in declared.gates.items():
            if name in self.gates():
                raise Refusal(f"{place_of(gate)}: the gate {name} is inherited or built in already. Rename it.")
            self._gates[name] = gate
        sources = [] if version else [(name, source_of(gate)) for name, gate in declared.gates.items()]
        self.gate_version = version or digest(base and base.surface, self.setup.window, self.setup.fps, sources)[:12]

    @cached_property
    def _prompt(self) -> str:
        declared, inherited = self._declared, self._base.prompt() if self._base else ""
        if declared.prompt is None:
            return inherited
        text = parts.prompt_of(declared, declared.prompt)
        if _BASE.search(text) and not self._base:
            raise parts.mistake(declared, "the prompt has {{ base }}, but there is no base. Give one, or remove that.")
        return _BASE.sub(lambda _: inherited, text)

    @cached_property
    def _scaffold(self) -> Files:
        if self._declared.scaffold is None:
            return self._base.scaffold() if self._base else {}
        return parts.folder_of(self._declared, "scaffold", self._declared.scaffold)

    def scaffold(self) -> Files:
        return self._scaffold

    def prompt(self) -> str:
        return self._prompt

    def prompts_hash(self) -> str:
        return digest(self._prompt, self._player and self._player.prompts_hash())[:16]

    def scaffold_hash(self) -> str | None:
        return version_id(self._scaffold)[:16] if self._scaffold else None

    def _what_is_checked(self) -> str:
        (width, height), fps = self.setup.window, self.setup.fps
        checks = [f"- {name}: {meaning}" if meaning else f"- {name}" for name, meaning in self._meanings().items()]
        rules = (
            f"The game is `index.html` and the files that it loads by relative path, at most 64 files and 2 MB of your "
            f"own. Code plays it in a {width} × {height} window at {fps} frames a second, with no network."
        )
        return "\n".join(["# What is checked\n", rules, "", *checks]).strip()

    def _meanings(self) -> dict[str, str]:
        return {name: " ".join((inspect.getdoc(gate) or "").split()) for name, gate in self._gates.items()}

    def meanings(self) -> Mapping[str, str]:
        return {**(self._player.meanings() if self._player else verdicts.MEANINGS), **self._meanings()}

    def _what_is_there(self) -> str:
        lines = [
            f"- {path} ({len(content):,} bytes{'; too long to read' if len(content) > _LIBRARY_BYTES else ''})"
            for path, content in sorted(self._scaffold.items())
        ]
        more = [f"- and {len(lines) - _LISTED_FILES} more"] if len(lines) > _LISTED_FILES else []
        return "\n".join(["# In the folder already\n", *lines[:_LISTED_FILES], *more]) if lines else ""

    def task_prompt(self) -> str:
        return "\n\n".join(filter(None, [self._prompt, self._what_is_checked(), self._what_is_there()]))

    def build_prompt(self, *, max_tokens: int, max_iters: int) -> str:
        return f"{self.task_prompt()}\n\n{_HOW_TO_WORK.format(max_tokens=max_tokens, max_iters=max_iters)}"

    def gates(self) -> list[str]:
        return [*(self._player.gates() if self._player else verdicts.BUILT_IN), *self._gates]

    def verdict(self, failed_gate: str | None, detail: str = "") -> Verdict:
        if self._player and failed_gate in self._player.gates():
            return verdicts.with_untried(self._player.verdict(failed_gate, detail), self._gates)
        accepted = self._player.verdict(None) if self._player else verdicts.loaded()
        return verdicts.after(accepted, self._gates, failed_gate, detail)

    def inspect(self, files: Files) -> Verdict | None:
        problem = self.package_problem(files)
        if problem or "index.html" not in files:
            return self.verdict(
                verdicts.STRUCTURE, problem or "index.html is missing from the top of the game's folder"
            )
        found = self._player.inspect_content(files) if self._player else None
        return verdicts.with_untried(found, self._gates) if found else None

    def play(self, tab: "Tab", trial: Trial) -> Play:
        from pytest_spike.templates.own.playthrough import OwnPlay

        return OwnPlay(tab, trial, self.setup, self._gates, self._player.play(tab, trial) if self._player else None)

    def may_be_a_missing_font(self, verdict: Verdict) -> bool:
        return bool(self._player and self._player.may_be_a_missing_font(verdict))

    def classify(self, verdict: Verdict | None, *, stuck: bool = False) -> FailureClass:
        gate = verdict.failed_gate if verdict else None
        if self._player and gate not in self._gates:
            return self._player.classify(verdict, stuck=stuck)
        if verdict is None:
            return FailureClass("extract")
        return FailureClass("build" if gate == verdicts.STRUCTURE else "seven_gate", None, gate)

    def demo(self) -> Demo:
        declared = self._declared
        if declared.demo is None and self._base:
            return self._base.demo()
        sample = {} if declared.demo is None else parts.folder_of(declared, "demo", declared.demo)
        page = {path: content for path, content in self._scaffold.items() if path == "index.html"}
        return SampleDemo(
            page | {path: content for path, content in sample.items() if content != self._scaffold.get(path)}
        )
