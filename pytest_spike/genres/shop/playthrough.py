"""The whole play of one shop, in the order that finds common faults first."""

import contextlib
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from pytest_spike.gates import pixels
from pytest_spike.gates.game import Game
from pytest_spike.genres.shop import boundaries, diagnose, endings, paired_runs, player, scenarios
from pytest_spike.genres.shop.checks import GateFailure
from pytest_spike.genres.shop.design import DESIGN_FILE, parse
from pytest_spike.genres.shop.driver import Ended, GameDriver, TooHasty
from pytest_spike.genres.shop.referee import Ignored
from pytest_spike.genres.shop.setup_moves import OutOfReach, by_price

_EARLY_SECONDS = 20  # of play


async def play_through(game: Game) -> None:
    """Play every scenario.

    Raises the first failure. The play is hurried, unless that turns out to matter to the game.
    """
    try:
        await _Playthrough(game, hurry=True).run()
    except TooHasty:
        for evidence in (game.moves, game.notes, game.kept, game.passed):
            evidence.clear()
        await _Playthrough(game, hurry=False).run()


class _Playthrough:
    """Visits every scenario once."""

    def __init__(self, game: Game, *, hurry: bool) -> None:
        self._game = game
        self.driver = GameDriver(game, parse(game.files[DESIGN_FILE]), hurry=hurry)

    async def run(self) -> None:
        try:
            await self._visit_all()
        except GateFailure as failure:
            failure.box = failure.box or self._box_at_fault(failure)
            # A game that skipped frames do not suit looks wrong from the start, when it is cheap to play again.
            is_early = self._game.seconds_played < _EARLY_SECONDS
            failure.may_be_unpainted = is_early and failure.check in ("D_render", "E_live")
            if isinstance(failure, Ignored):
                self._game.kept["failure"] = pixels.marked(await self._game.last_look(), failure.box)
                self._game.moves.append("tried other moves, to tell what is dead")
                failure.check = await diagnose.gate_of(self.driver, failure)
            raise

    def _box_at_fault(self, failure: GateFailure) -> Sequence[float] | None:
        if failure.check.startswith("economy."):
            return self.driver.boxes.get("coins")
        return self.driver.aimed_at or self.driver.boxes.get(f"order {failure.slot}")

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
        return self._game.notes.append(f"not reached with this design: {case}")

    async def _visit_all(self) -> None:
        driver = self.driver
        design = driver.design
        shots = self._game.kept
        passed = self._game.passed
        with contextlib.suppress(Ended):
            await driver.fresh()
        passed.add("A_boot")
        idle = await paired_runs.idle_run(driver)
        if driver.screen.first:
            shots["start"] = driver.screen.first.png
        last_of_play = await endings.lose_idly(driver)
        lost = await endings.end_screen(driver, last_of_play)
        shots["lost"] = lost.png
        passed |= {"C_frame", "economy.rentCharged", "economy.bankruptPathLose"}
        await endings.latch(driver, lost.state.boxes["restart"])

        with contextlib.suppress(Ended):
            await paired_runs.first_purchase(driver, idle)
        for index in by_price(design):
            await self._try(f"buying {design.supplies[index].item}", partial(scenarios.buy_supply, index=index))
        passed.add("economy.buyCharges")
        await self._try("a first merge", scenarios.first_merge)
        await self._try("refused drags", scenarios.wrong_drags)
        await self._try("moving an item", scenarios.walk_cells)

        before = await endings.win(driver)
        passed |= {"F_wiring", "economy.profitPathWin"}
        won = await endings.end_screen(driver, before)
        shots |= {"middle": before.png if before else won.png, "won": won.png}
        await endings.latch(driver, won.state.boxes["restart"])
        await endings.restart(driver, won.state.boxes["restart"])

        await self._try("serving every order, in every slot", scenarios.serve_everything)
        passed |= {"tripleLink.orderConsumes", "tripleLink.orderPays", "latch.afterWin"}
        for recipe in sorted(design.needed_recipes, key=lambda recipe: -self._moves_for(recipe.output)):
            await self._try(f"making {recipe.output} both ways", partial(scenarios.both_ways, inputs=recipe.inputs))
        passed.add("tripleLink.mergeYields")
        await self._try("a full board", scenarios.fill_board)
        await self._try("too few coins", scenarios.last_coins)
        await self._try("merging in every cell", scenarios.merge_everywhere)
        await self._try("an order running out in every slot", scenarios.let_orders_expire)
        passed.add("H_progress")
        await self._try("losing with items in hand", endings.lose_with_goods)
        await self._try_afresh("losing with an order in hand", boundaries.lose_with_an_order_in_hand)
        await self._try_afresh("winning with exactly the target", boundaries.win_exactly)
        passed |= {"G_rules", "I_control", "latch.afterLoss"}
        await self._try_afresh("a refresh rate of 120", scenarios.on_a_fast_screen)
        await self._try_afresh("a device pixel ratio of 2", scenarios.on_a_dense_screen)

    async def _try_afresh(self, case: str, scenario: Callable[[GameDriver], Awaitable[None]]) -> None:
        """For a scenario that loads its own games."""
        try:
            await scenario(self.driver)
        except (Ended, OutOfReach):
            self._game.notes.append(f"not reached with this design: {case}")

    def _moves_for(self, item: str) -> int:
        steps = player.plan(self.driver.design, [], [item])
        if not steps:
            return 0
        return len(steps.steps)
