"""Ways of getting a game into the state that a trial needs: earning, making and spending."""

import itertools
from collections.abc import Callable, Iterable, Sequence

from pytest_spike.templates.business_sim import player
from pytest_spike.templates.business_sim.design import Design, Recipe
from pytest_spike.templates.business_sim.player import Buy, Drag, Plan, Position, Serve
from pytest_spike.templates.business_sim.table import Table

_BASKET = 8  # purchases that are planned ahead
EARNING_SECONDS = 1500  # of play in all, after which no trial is saved up for


class OutOfReach(Exception):
    """The design does not let a player get there. That is noted, and is no fault."""


def by_price(design: Design) -> list[int]:
    return sorted(range(len(design.supplies)), key=lambda index: design.supplies[index].cost)


def starters(design: Design) -> list[Recipe]:
    """The recipes of two supplies, cheapest first."""
    cost = {design.supplies[index].item: design.supplies[index].cost for index in reversed(by_price(design))}
    recipes = [recipe for recipe in design.needed_recipes if cost.keys() >= set(recipe.inputs)]
    return sorted(recipes, key=lambda recipe: sum(cost[item] for item in recipe.inputs))


def shopping(design: Design, supplies: Sequence[int]) -> Plan:
    return Plan([Buy(index) for index in supplies], sum(design.supplies[i].cost for i in supplies), len(supplies))


def novelty(table: Table, drag: Drag) -> int:
    """How much that has not been seen to work this merge would try."""
    board = table.state.board
    goals = [("source", drag.source), ("target", drag.target)]
    recipe = ("recipe", board[drag.source], board[drag.target or 0])
    return sum(goal not in table.covered for goal in goals) + 3 * (recipe not in table.covered)


def merges(table: Table, recipe: Recipe) -> list[Drag]:
    a, b = recipe.inputs
    return player.drags_for(table.state.board, (a, b)) + player.drags_for(table.state.board, (b, a))


async def take(table: Table, step: Buy | Recipe) -> None:
    await table.play(step if isinstance(step, Buy) else max(merges(table, step), key=lambda d: novelty(table, d)))


async def good_move(table: Table) -> None:
    match player.choose(table.design, table.position):
        case (slot, steps):
            await (take(table, steps.steps[0]) if steps.steps else table.play(Serve(slot)))
        case None:
            await table.wait(player.MOVE_SECONDS)


async def prepare(table: Table, need: Callable[[Position], Plan | None]) -> Plan:
    """Get a game in which a plan can be followed: this one, a new one, or one in which enough was earned."""
    design = table.design

    def feasible(at: Position) -> Plan | None:
        steps = need(at)
        return steps if steps and player.can_follow(design, at, steps) else None

    over = table.state.phase != "playing"
    if not over and (steps := feasible(table.position)):
        return steps
    start = Position(1.5, design.economy.start_coins, [None] * design.cells, [], 0)
    steps = need(start)
    if not steps or steps.cost >= design.economy.target_coins or steps.room > design.cells:
        raise OutOfReach
    if over or feasible(start) or steps.room > table.state.board.count(None):
        await table.fresh()
    give_up = table.clock + player.LIMIT_SECONDS
    while not (steps := feasible(table.position)):
        if table.clock > give_up or table.tab.played > EARNING_SECONDS:
            raise OutOfReach
        await good_move(table)
    return steps


async def make(table: Table, items: Iterable[str], *, looking: bool = False) -> None:
    """Put the items on the board; when `looking`, check the picture of each new kind before it is used up."""
    wanted = list(items)
    await prepare(table, lambda at: player.plan(table.design, at.board, wanted))
    while (steps := player.plan(table.design, table.state.board, wanted)) and steps.steps:
        step = steps.steps[0]
        if isinstance(step, Buy) and not table.referee.is_legal(step):
            raise OutOfReach
        if looking and isinstance(step, Recipe) and not all(map(table.gallery.has_seen, step.inputs)):
            await table.look()
        await take(table, step)


def _purchases(design: Design, amount: int, room: int) -> list[int] | None:
    """The fewest supplies that cost exactly `amount`, if they fit on the board."""
    baskets: dict[int, list[int]] = {0: []}
    for _ in range(room):
        if amount in baskets:
            break
        for (spent, basket), index in itertools.product(list(baskets.items()), range(len(design.supplies))):
            if (total := spent + design.supplies[index].cost) <= amount:
                baskets.setdefault(total, [*basket, index])
    return baskets.get(amount)


async def spend_to(
    table: Table, amounts: Iterable[int], *, keep_free: int = 0, seconds: float = 180, moves_after: int = 0
) -> bool:
    """Buy, and let rent be paid, until the coins are one of `amounts`, with time for some moves before a rent."""
    spare = 0.3 + min(moves_after * player.MOVE_SECONDS, table.design.economy.rent_every / 3)
    wanted, give_up = sorted(amounts, reverse=True), table.clock + seconds
    while (at := table.position).coins not in wanted:
        if table.clock > give_up or not wanted or at.coins < wanted[-1]:
            return False
        room, dearest = at.board.count(None) - keep_free, by_price(table.design)[-1]
        baskets = (_purchases(table.design, at.coins - amount, min(room, _BASKET)) for amount in wanted[:8])
        basket = next(filter(None, baskets), None)
        if basket and not player.rent_within(table.design, at, len(basket) * player.MOVE_SECONDS + spare):
            await table.play(Buy(basket[-1]))
        elif room > _BASKET and at.coins - wanted[0] > _BASKET * table.design.supplies[dearest].cost:
            await table.play(Buy(dearest))
        else:
            await table.wait(max(0.5, table.referee.quiet_seconds()))
    return True
