"""The whole play of one game, in the order that finds common faults first."""

import contextlib
import re
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from pytest_spike.browser.faults import PageFault, StalePicture
from pytest_spike.browser.marking import marked
from pytest_spike.browser.setup import Setup
from pytest_spike.browser.tab import Tab
from pytest_spike.core.judgement import Judgement
from pytest_spike.core.package import Files
from pytest_spike.templates.business_sim import (
    boundaries,
    diagnose,
    end_words,
    endings,
    gates,
    paired_runs,
    player,
    scenarios,
)
from pytest_spike.templates.business_sim.design import DESIGN_FILE
from pytest_spike.templates.business_sim.driver import Ended, GameDriver
from pytest_spike.templates.business_sim.gates import GateFailure
from pytest_spike.templates.business_sim.package import read_package
from pytest_spike.templates.business_sim.reading_driver import ReadingDriver
from pytest_spike.templates.business_sim.referee import Ignored
from pytest_spike.templates.business_sim.setup_moves import OutOfReach, by_price
from pytest_spike.templates.business_sim.snapshot import Box

_EARLY_SECONDS = 20  # of play


class Playthrough:
    """Stops at the first failure. `proven` are the gates that have held so far."""

    def __init__(self, tab: Tab, files: Files, seed: int, setup: Setup) -> None:
        self.proven: set[str] = set()
        design = read_package(files, self.proven)
        self.driver = GameDriver(tab, design, seed)
        if setup.reads_text:
            self.driver = ReadingDriver(tab, design, seed, end_words.own_phrases(files[DESIGN_FILE]))
        self.notes = self.driver.notes
        self._setup = setup
        self.screenshots: dict[str, bytes] = {}
        self._seed = seed

    async def run(self) -> Judgement:
        await self.driver.tab.use(self._setup)
        try:
            await self._visit_all()
        except GateFailure as failure:
            if self._may_be_skipped_paint(failure):
                raise StalePicture from None
            with contextlib.suppress(StalePicture, PageFault):
                await self.driver.tab.step(4, watched=4)
            await self._keep_failure(failure.box or self._box_at_fault(failure))
            if isinstance(failure, Ignored):
                self.driver.moves.append("tried other moves, to tell what is dead")
                return self._judgement(GateFailure(await diagnose.gate_of(self.driver, failure), failure.detail))
            return self._judgement(failure)
        except PageFault:
            await self._keep_failure(self.driver.aimed_at)
            raise
        return self._judgement(None)

    def _may_be_skipped_paint(self, failure: GateFailure) -> bool:
        """A game that the short cut does not suit looks wrong from the start, when it is cheap to play again."""
        tab = self.driver.tab
        return failure.gate in ("D_render", "E_live") and tab.has_skipped_paint and tab.played < _EARLY_SECONDS

    def _box_at_fault(self, failure: GateFailure) -> Box | None:
        """The one that the reason names, else the one that the failing move was aimed at."""
        named = re.search(r"\[(-?\d+), (-?\d+), (\d+), (\d+)\]", failure.detail)
        if named:
            return Box(*map(float, named.groups()))
        if failure.gate.startswith("economy."):
            return self.driver.boxes.get("coins")
        slot = re.search(r"slot (\d+)", failure.detail)
        return self.driver.aimed_at or (self.driver.boxes.get(f"order {slot[1]}") if slot else None)

    async def _keep_failure(self, box: Sequence[float] | None) -> None:
        self.screenshots["failure"] = marked(await self.driver.tab.last_look(), box)

    def broken(self, problem: str) -> Judgement:
        last = self.driver.moves[-1].strip() if self.driver.moves else "loading"
        return self._judgement(GateFailure("B_errors", f"{problem} (last step: {last})"))

    def _judgement(self, failure: GateFailure | None) -> Judgement:
        return Judgement(
            verdict=gates.verdict(self.proven, failure),
            seed=self._seed,
            moves=self.driver.moves,
            warnings=list(self.driver.tab.warnings),
            notes=self.notes,
            screenshots=self.screenshots,
        )

    async def _try(self, case: str, scenario: Callable[[GameDriver], Awaitable[None]]) -> None:
        """Run a scenario. If the game ends under it, give it one more game; then note that it was not reached."""
        for again in (False, True):
            with contextlib.suppress(Ended):
                try:
                    if again or self.driver.state.phase != "playing":
                        await self.driver.fresh()
                    return await scenario(self.driver)
                except OutOfReach:
                    break
        return self.notes.append(f"not reached with this design: {case}")

    async def _visit_all(self) -> None:
        driver, design, shots = self.driver, self.driver.design, self.screenshots

        seed = 0
        with contextlib.suppress(Ended):
            seed = await driver.fresh()
        self.proven.add("A_boot")
        idle = await paired_runs.idle_views(driver) if driver.state.phase == "playing" else []
        if driver.screen.first:
            shots["start"] = driver.screen.first.png
        lost = await endings.end_screen(driver, await endings.lose_idly(driver))
        shots["lost"] = lost.png
        self.proven |= {"C_frame", "economy.rentCharged", "economy.bankruptPathLose"}
        await endings.latch(driver, lost.state.boxes["restart"])

        with contextlib.suppress(Ended):
            await paired_runs.first_purchase(driver, seed, idle)
        for index in by_price(design):
            await self._try(f"buying {design.supplies[index].item}", partial(scenarios.buy_supply, index=index))
        self.proven.add("economy.buyCharges")
        await self._try("a first merge", scenarios.first_merge)
        await self._try("refused drags", scenarios.wrong_drags)
        await self._try("moving an item", scenarios.walk_cells)
        await self._compare_lookalikes(1)

        before = await endings.win(driver)
        self.proven |= {"F_wiring", "economy.profitPathWin"}
        won = await endings.end_screen(driver, before)
        shots |= {"middle": before.png if before else won.png, "won": won.png}
        await endings.latch(driver, won.state.boxes["restart"])
        await endings.restart(driver, won.state.boxes["restart"])

        await self._try("serving every order, in every slot", scenarios.serve_everything)
        self.proven |= {"tripleLink.orderConsumes", "tripleLink.orderPays", "latch.afterWin"}
        for recipe in sorted(design.needed_recipes, key=lambda recipe: -self._moves_for(recipe.output)):
            await self._try(f"making {recipe.output} both ways", partial(scenarios.both_ways, inputs=recipe.inputs))
        self.proven.add("tripleLink.mergeYields")
        await self._try("a full board", scenarios.fill_board)
        await self._try("too few coins", scenarios.last_coins)
        await self._try("merging in every cell", scenarios.merge_everywhere)
        await self._try("an order running out in every slot", scenarios.let_orders_expire)
        self.proven.add("H_progress")
        await self._try("losing with items in hand", endings.lose_with_goods)
        await self._try_afresh("losing with an order in hand", boundaries.lose_with_an_order_in_hand)
        await self._try_afresh("winning with exactly the target", boundaries.win_exactly)
        self.proven |= {"G_rules", "I_control", "latch.afterLoss"}
        await self._compare_lookalikes(2)
        if self._setup.reads_text:
            await self._try_afresh("a device pixel ratio of 2", scenarios.on_a_dense_screen)

    async def _try_afresh(self, case: str, scenario: Callable[[GameDriver], Awaitable[None]]) -> None:
        """For a scenario that loads its own games."""
        try:
            await scenario(self.driver)
        except (Ended, OutOfReach):
            self.notes.append(f"not reached with this design: {case}")

    async def _compare_lookalikes(self, most: int) -> None:
        if self._setup.reads_text:  # each item's name has been read in its cell
            return
        for first, second in self.driver.screen.lookalikes()[:most]:
            if ("apart", first, second) not in self.driver.covered:
                await self._try(
                    f"comparing {first} with {second}", partial(paired_runs.tell_apart, first=first, second=second)
                )
                self.driver.covered.add(("apart", first, second))

    def _moves_for(self, item: str) -> int:
        steps = player.plan(self.driver.design, [], [item])
        return len(steps.steps) if steps else 0
