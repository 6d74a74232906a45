"""The whole play of one game, in the order that finds common faults first."""

import contextlib
from collections.abc import Awaitable, Callable
from functools import partial

from pytest_spike.browser.faults import PageFault, StalePicture
from pytest_spike.templates.business_sim import blame, endings, player, trials, twins
from pytest_spike.templates.business_sim.gates import Fault
from pytest_spike.templates.business_sim.hands import OutOfReach, by_price
from pytest_spike.templates.business_sim.referee import Ignored
from pytest_spike.templates.business_sim.table import Ended, Table


class Tour:
    def __init__(self, table: Table, proven: set[str]) -> None:
        self.table = table
        self.proven = proven
        self.notes: list[str] = []
        self.screenshots: dict[str, bytes] = {}

    async def run(self) -> Fault | None:
        try:
            await self._visit_all()
        except Fault as fault:
            with contextlib.suppress(StalePicture, PageFault):
                await self.table.tab.step(4, watched=4)
                self.screenshots["failure"] = await self.table.tab.screenshot()
            if isinstance(fault, Ignored):
                self.table.moves.append("tried other moves, to tell what is dead")
                return Fault(await blame.gate_of(self.table, fault), fault.detail)
            return fault
        return None

    async def _try(self, case: str, trial: Callable[[Table], Awaitable[None]]) -> None:
        """Run a trial. If the game ends under it, give it one more game; then note that it was not reached."""
        for again in (False, True):
            with contextlib.suppress(Ended):
                try:
                    if again or self.table.state.phase != "playing":
                        await self.table.fresh()
                    return await trial(self.table)
                except OutOfReach:
                    break
        return self.notes.append(f"not reached with this design: {case}")

    async def _visit_all(self) -> None:
        table, design, shots = self.table, self.table.design, self.screenshots

        seed = 0
        with contextlib.suppress(Ended):
            seed = await table.fresh()
        self.proven.add("A_boot")
        idle = await twins.idle_views(table) if table.state.phase == "playing" else []
        if table.gallery.first:
            shots["start"] = table.gallery.first.png
        lost = await endings.end_screen(table, await endings.lose_idly(table))
        shots["lost"] = lost.png
        self.proven |= {"C_frame", "economy.rentCharged", "economy.bankruptPathLose"}
        await endings.latch(table, lost.state.boxes["restart"])

        with contextlib.suppress(Ended):
            await twins.first_purchase(table, seed, idle)
        for index in by_price(design):
            await self._try(f"buying {design.supplies[index].item}", partial(trials.buy_supply, index=index))
        self.proven.add("economy.buyCharges")
        await self._try("a first merge", trials.first_merge)
        await self._try("refused drags", trials.wrong_drags)
        await self._try("moving an item", trials.walk_cells)
        await self._compare_lookalikes(1)

        before = await endings.win(table)
        self.proven |= {"F_wiring", "economy.profitPathWin"}
        won = await endings.end_screen(table, before)
        shots |= {"middle": before.png if before else won.png, "won": won.png}
        await endings.latch(table, won.state.boxes["restart"])
        await endings.restart(table, won.state.boxes["restart"])

        await self._try("serving every order, in every slot", trials.serve_everything)
        self.proven |= {"tripleLink.orderConsumes", "tripleLink.orderPays", "latch.afterWin"}
        for recipe in sorted(design.needed_recipes, key=lambda recipe: -self._moves_for(recipe.output)):
            await self._try(f"making {recipe.output} both ways", partial(trials.both_ways, inputs=recipe.inputs))
        self.proven.add("tripleLink.mergeYields")
        await self._try("a full board", trials.fill_board)
        await self._try("too few coins", trials.last_coins)
        await self._try("merging in every cell", trials.merge_everywhere)
        await self._try("an order running out in every slot", trials.let_orders_expire)
        self.proven.add("H_progress")
        await self._try("losing with items in hand", endings.lose_with_goods)
        self.proven |= {"G_rules", "I_control", "latch.afterLoss"}
        await self._compare_lookalikes(2)

    async def _compare_lookalikes(self, most: int) -> None:
        for first, second in self.table.gallery.lookalikes()[:most]:
            if ("apart", first, second) not in self.table.covered:
                await self._try(
                    f"comparing {first} with {second}", partial(twins.tell_apart, first=first, second=second)
                )
                self.table.covered.add(("apart", first, second))

    def _moves_for(self, item: str) -> int:
        steps = player.plan(self.table.design, [], [item])
        return len(steps.steps) if steps else 0
