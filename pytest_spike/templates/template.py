"""What the engine needs from a genre."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pytest_spike.core.judgement import Judgement
from pytest_spike.core.package import Files
from pytest_spike.core.text import digest

if TYPE_CHECKING:
    from pytest_spike.browser.chromium import Chromium

DESIGN = "design.json"


@dataclass(frozen=True)
class DesignCheck:
    problems: list[str]
    rules_hash: str | None = None  # None: malformed
    title: str = ""


@dataclass(frozen=True)
class Template:
    name: str
    gate_version: int  # raise it whenever a game's verdict could change
    prompts: Path
    check_design: Callable[[bytes], DesignCheck]
    refuse_package: Callable[[str, int], Judgement]
    inspect: Callable[[Files, int], Judgement | None]
    play: Callable[["Chromium", Files, int], Awaitable[Judgement]]

    @property
    def surface(self) -> str:
        return f"{self.name}/gates-{self.gate_version}"

    def prompts_hash(self) -> str:
        return digest({path.name: path.read_text("utf-8") for path in self.prompts.glob("*.md")})[:16]

    def prompt(self, name: str, **values: object) -> str:
        from jinja2 import StrictUndefined
        from jinja2 import Template as Text

        contract, text = ((self.prompts / f"{part}.md").read_text("utf-8") for part in ("contract", name))
        return str(Text(text, undefined=StrictUndefined).render(contract=contract, **values))
