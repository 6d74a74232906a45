"""The shop: a game of buying, merging and serving, which must keep the contract in `prompts/contract.md`."""

import functools
import re
from pathlib import Path

from pytest_spike.core.package import Files, GameLimits
from pytest_spike.core.text import digest
from pytest_spike.gates.game import Game
from pytest_spike.gates.parts import DesignCheck, DesignStage
from pytest_spike.gates.template import Template
from pytest_spike.genres.shop.checks import CHECKS, GateFailure
from pytest_spike.genres.shop.demo import ShopDemo
from pytest_spike.genres.shop.design import DESIGN_FILE, Malformed, parse
from pytest_spike.genres.shop.player import imbalances
from pytest_spike.genres.shop.snapshot import FPS, HEIGHT, WIDTH

_BRIEFS = {
    "美食": "做一个街头小吃摊经营游戏：进货、把食材合成为小吃，完成顾客订单赚金币。",
    "水果": "做一个水果店经营游戏：进货、把水果合成为果汁和果盘，完成顾客订单赚金币。",
    "咖啡": "做一个咖啡馆经营游戏：进货、把原料合成为各式咖啡，完成顾客订单赚金币。",
    "面包": "做一个面包店经营游戏：进货、把原料合成为面包和糕点，完成顾客订单赚金币。",
    "糖水店": "做一个糖水店经营游戏：进货、把原料合成为各式糖水，完成顾客订单赚金币。",
}
_ALIASES = {"food": "美食", "fruit": "水果", "coffee": "咖啡", "bread": "面包", "面包店": "面包", "dessert": "糖水店"}


class _Prompts:
    """The prompts of the designer, the reviewer and the builder. Each quotes the contract."""

    def _texts(self) -> dict[str, str]:
        return {path.name: path.read_text("utf-8") for path in Path(__file__).with_name("prompts").glob("*.md")}

    def rendered(self, name: str, **values: object) -> str:
        import jinja2  # only now, since a dry run needs no prompt

        texts = self._texts()
        prompt = jinja2.Template(texts[name], undefined=jinja2.StrictUndefined)
        return str(prompt.render(contract=texts["contract.md"], **values))

    def for_builder(self, *, max_tokens: int, max_iters: int) -> str:
        return self.rendered("build.md", max_tokens=max_tokens, max_iters=max_iters)

    def task(self) -> str:
        """The builder's prompt, less what it says of the built-in builder's tools."""
        whole = self.for_builder(max_tokens=0, max_iters=0)
        without_tools = re.sub(r"# How to work\n.*?(?=^# )", "", whole, flags=re.S | re.M)
        return without_tools.replace(" with the tools you are given", "")

    def hash(self) -> str:
        return digest(self._texts())[:16]


@functools.lru_cache(maxsize=64)  # a cell's design is checked at several stages, and a large one takes seconds
def _check_design(content: bytes) -> DesignCheck:
    try:
        design = parse(content)
    except Malformed as error:
        return DesignCheck([str(error)])
    return DesignCheck(imbalances(design) + design.unclear_names(), design.rules_hash(), design.title)


def _inspect(files: Files, passed: set[str]) -> None:
    """The checks that the design alone decides."""
    if DESIGN_FILE not in files:
        raise GateFailure("structure", f"{DESIGN_FILE} is missing from the top of the game's folder")
    try:
        design = parse(files[DESIGN_FILE])
    except Malformed as error:
        raise GateFailure("structure", f"{DESIGN_FILE}: {error}") from None
    passed.add("structure")
    problems = {
        "tripleLink.requiresReachable": design.unreachable(),
        "tripleLink.dagAcyclic": design.cycle(),
        "structure": next(iter(design.unclear_names()), None),
    }
    for check, problem in problems.items():
        if problem:
            raise GateFailure(check, f"{DESIGN_FILE}: {problem}")
        passed.add(check)


_PROMPTS = _Prompts()
shop = Template(
    "business-sim@2",  # which its batches are stored under; `business-sim` names it too
    version=1,
    prompt=_PROMPTS,
    briefs=_BRIEFS,
    aliases=_ALIASES,
    window=(WIDTH, HEIGHT),
    fps=FPS,
    locale="zh-CN",
    limits=GameLimits(hang_seconds=6, cpu_per_second=3),
    gate_seconds=1500,
    demo=ShopDemo(),
    design=DesignStage(
        file=DESIGN_FILE,
        telling_key="recipes",
        check=_check_design,
        design_prompt=functools.partial(_PROMPTS.rendered, "design.md"),
        review_prompt=functools.partial(_PROMPTS.rendered, "review.md"),
    ),
    inspect=_inspect,
    booted="['ready', 'playing'].includes(window.spike.snapshot().phase)",
    stuck_system="presentation",
)


@shop.gate_with(CHECKS, crash="B_errors")
async def keeps_the_contract(game: Game) -> None:
    from pytest_spike.genres.shop.playthrough import play_through  # only now, since it needs Pillow

    await play_through(game)
