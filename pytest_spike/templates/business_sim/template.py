"""The shop game as a template."""

import functools
import re
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

from pytest_spike.browser.setup import Setup
from pytest_spike.core.package import Files
from pytest_spike.core.text import digest
from pytest_spike.core.verdict import FailureClass, Verdict
from pytest_spike.templates.base import BaseTemplate, Demo, DesignCheck, DesignStage, Play, Trial
from pytest_spike.templates.business_sim import gates
from pytest_spike.templates.business_sim.design import DESIGN_FILE, Malformed, parse
from pytest_spike.templates.business_sim.gates import GateFailure
from pytest_spike.templates.business_sim.package import read_package
from pytest_spike.templates.business_sim.player import imbalances
from pytest_spike.templates.business_sim.snapshot import FPS, HEIGHT, WIDTH

if TYPE_CHECKING:
    from pytest_spike.browser.tab import Tab

_PROMPTS = Path(__file__).with_name("prompts")
_BRIEFS = {
    "美食": "做一个街头小吃摊经营游戏：进货、把食材合成为小吃，完成顾客订单赚金币。",
    "水果": "做一个水果店经营游戏：进货、把水果合成为果汁和果盘，完成顾客订单赚金币。",
    "咖啡": "做一个咖啡馆经营游戏：进货、把原料合成为各式咖啡，完成顾客订单赚金币。",
    "面包": "做一个面包店经营游戏：进货、把原料合成为面包和糕点，完成顾客订单赚金币。",
    "糖水店": "做一个糖水店经营游戏：进货、把原料合成为各式糖水，完成顾客订单赚金币。",
}
_ALIASES = {"food": "美食", "fruit": "水果", "coffee": "咖啡", "bread": "面包", "面包店": "面包", "dessert": "糖水店"}


@functools.lru_cache(maxsize=64)  # a cell's design is checked at several stages, and a large one takes seconds
def _check_design(content: bytes, edition: int) -> DesignCheck:
    try:
        design = parse(content)
    except Malformed as error:
        return DesignCheck([str(error)])
    problems = imbalances(design) + (design.unclear_names() if edition > 1 else [])
    return DesignCheck(problems, design.rules_hash(), design.title)


class ShopTemplate(BaseTemplate):
    """A shop that must keep the contract in `prompts/contract.md`."""

    gate_version = 1
    briefs = MappingProxyType(_BRIEFS)
    brief_aliases = MappingProxyType(_ALIASES)
    has_booted = "['ready', 'playing'].includes(window.spike.snapshot().phase)"

    def __init__(self, edition: int) -> None:
        self._edition = edition
        self.reference = f"business-sim@{edition}"
        self.name = "business-sim" if edition == 1 else self.reference
        self.setup = Setup((WIDTH, HEIGHT), FPS, reads_text=edition > 1)
        self.design = DesignStage(
            file=DESIGN_FILE,
            telling_key="recipes",
            check=functools.partial(_check_design, edition=edition),
            design_prompt=functools.partial(self._prompt, "design"),
            review_prompt=functools.partial(self._prompt, "review"),
        )

    def _prompt_files(self) -> dict[str, str]:
        texts = {path.name: path.read_text("utf-8") for path in _PROMPTS.glob("*.md")}
        if self._edition > 1:
            texts["contract.md"] += "\n" + (_PROMPTS / "edition-2" / "contract.md").read_text("utf-8")
        return texts

    def _prompt(self, name: str, **values: object) -> str:
        from jinja2 import StrictUndefined, Template

        texts = self._prompt_files()
        prompt = Template(texts[f"{name}.md"], undefined=StrictUndefined)
        return str(prompt.render(contract=texts["contract.md"], **values))

    def prompt(self) -> str:
        """The build prompt, less what it says of the built-in builder's tools."""
        whole = self.build_prompt(max_tokens=0, max_iters=0)
        return re.sub(r"# How to work\n.*?(?=^# )", "", whole, flags=re.S | re.M).replace(
            " with the tools you are given", ""
        )

    def meanings(self) -> Mapping[str, str]:
        return gates.MEANINGS

    def prompts_hash(self) -> str:
        return digest(self._prompt_files())[:16]

    def build_prompt(self, *, max_tokens: int, max_iters: int) -> str:
        return self._prompt("build", max_tokens=max_tokens, max_iters=max_iters)

    def gates(self) -> list[str]:
        return list(gates.NAMES)

    def verdict(self, failed_gate: str | None, detail: str = "") -> Verdict:
        return gates.verdict(set(), GateFailure(failed_gate, detail) if failed_gate else None)

    def inspect(self, files: Files) -> Verdict | None:
        problem = self.package_problem(files)
        return self.verdict("structure", problem) if problem else self.inspect_content(files)

    def inspect_content(self, files: Files) -> Verdict | None:
        proven: set[str] = set()
        try:
            design = read_package(files, proven)
        except GateFailure as failure:
            return gates.verdict(proven, failure)
        unclear = design.unclear_names() if self._edition > 1 else []
        return self.verdict("structure", f"{DESIGN_FILE}: {unclear[0]}") if unclear else None

    def play(self, tab: "Tab", trial: Trial) -> Play:
        from pytest_spike.templates.business_sim.playthrough import Playthrough

        return Playthrough(tab, trial.files, trial.seed, self.setup)

    def may_be_a_missing_font(self, verdict: Verdict) -> bool:
        """Every missing glyph is drawn as the same box. The reader draws that box too, so it is not misled."""
        return any(re.search("looks? the same|is the same for|still shows", reason) for reason in verdict.reasons)

    def classify(self, verdict: Verdict | None, *, stuck: bool = False) -> FailureClass:
        if verdict is None:
            return FailureClass("extract", "presentation" if stuck else None)
        return gates.classify(verdict)

    def demo(self) -> Demo:
        from pytest_spike.templates.business_sim.demo import ShopDemo

        return ShopDemo()


TEMPLATE, EDITION_2 = ShopTemplate(1), ShopTemplate(2)
