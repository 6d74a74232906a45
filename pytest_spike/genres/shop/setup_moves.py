"""Ways of getting a game into the state that a scenario needs: earning, making and spending."""

import itertools
from collections.abc import Callable, Iterable, Sequence

from pytest_spike.genres.shop import player
from pytest_spike.genres.shop.design import Design, Recipe
from pytest_spike.genres.shop.driver import GameDriver
from pytest_spike.genres.shop.player import Buy, Drag, MovePlan, Position, Serve

_BASKET = 8  # purchases that are planned ahead
EARNING_SECONDS = 1500  # of play in all, after which no scenario is saved up for


class OutOfReach(Exception):
    """The design does not let a player get there. That is noted, and is no failure."""


def by_price(design: Design) -> list[int]:
    return sorted(range(len(design.supplies)), key=lambda index: design.supplies[index].cost)


def starters(design: Design) -> list[Recipe]:
    """The recipes of two supplies, cheapest first."""
    cost = {design.supplies[index].item: design.supplies[index].cost for index in reversed(by_price(design))}
    recipes = [recipe for recipe in design.needed_recipes if cost.keys() >= set(recipe.inputs)]
    return sorted(recipes, key=lambda recipe: sum(cost[item] for item in recipe.inputs))


def shopping(design: Design, supplies: Sequence[int]) -> MovePlan:
    return MovePlan([Buy(index) for index in supplies], sum(design.supplies[i].cost for i in supplies), len(supplies))


def novelty(driver: GameDriver, drag: Drag) -> int:
    """How much that has not been seen to work this merge would try."""
    board = driver.state.board
    goals = [("source", drag.source), ("target", drag.target)]
    recipe = ("recipe", board[drag.source], board[drag.target or 0])
    score = sum(goal not in driver.covered for goal in goals)
    if recipe not in driver.covered:
        score += 3
    return score


def merges(driver: GameDriver, recipe: Recipe) -> list[Drag]:
    a, b = recipe.inputs
    return player.drags_for(driver.state.board, (a, b)) + player.drags_for(driver.state.board, (b, a))


async def take(driver: GameDriver, step: Buy | Recipe) -> None:
    """Make one step of a plan. A merge is made in the way that tries the most that is new."""
    if isinstance(step, Buy):
        await driver.play(step)
    else:
        await driver.play(max(merges(driver, step), key=lambda drag: novelty(driver, drag)))


async def good_move(driver: GameDriver) -> None:
    match player.choose(driver.design, driver.position):
        case (_, steps) if steps.steps:
            await take(driver, steps.steps[0])
        case (slot, _):
            await driver.play(Serve(slot))
        case None:
            await driver.wait(player.MOVE_SECONDS)


async def prepare(driver: GameDriver, need: Callable[[Position], MovePlan | None]) -> MovePlan:
    """Get a game in which a plan can be followed: this one, a new one, or one in which enough was earned."""
    design = driver.design

    def feasible(at: Position) -> MovePlan | None:
        steps = need(at)
        if steps and player.can_follow(design, at, steps):
            return steps
        return None

    over = driver.state.phase != "playing"
    if not over:
        steps = feasible(driver.position)
        if steps:
            return steps

    start = Position(1.5, design.economy.start_coins, [None] * design.cells, [], 0)
    steps = need(start)
    if not steps or steps.cost >= design.economy.target_coins or steps.room > design.cells:
        raise OutOfReach
    if over or feasible(start) or steps.room > driver.state.board.count(None):
        await driver.fresh()

    give_up = driver.clock + player.LIMIT_SECONDS
    while not (steps := feasible(driver.position)):
        if driver.clock > give_up or driver.game.seconds_played > EARNING_SECONDS:
            raise OutOfReach
        await good_move(driver)
    return steps


async def make(driver: GameDriver, items: Iterable[str], *, looking: bool = False) -> None:
    """Put the items on the board; when `looking`, check the picture of each new kind before it is used up."""
    wanted = list(items)
    await prepare(driver, lambda at: player.plan(driver.design, at.board, wanted))
    while step := player.next_step(driver.design, driver.state.board, wanted):
        if isinstance(step, Buy) and not driver.referee.is_legal(step):
            raise OutOfReach
        if looking and isinstance(step, Recipe) and not all(map(driver.screen.has_seen, step.inputs)):
            await driver.look()
        await take(driver, step)


def _purchases(design: Design, amount: int, room: int) -> list[int] | None:
    """The fewest supplies that cost exactly `amount`, if they fit on the board."""
    baskets: dict[int, list[int]] = {0: []}
    for _ in range(room):
        if amount in baskets:
            break
        for (spent, basket), index in itertools.product(list(baskets.items()), range(len(design.supplies))):
            total = spent + design.supplies[index].cost
            if total <= amount:
                baskets.setdefault(total, [*basket, index])
    return baskets.get(amount)


def time_for(design: Design, moves: int) -> float:
    """The seconds to keep spare for some moves, as far as a quick rent allows."""
    return min(moves * player.MOVE_SECONDS, design.economy.rent_every / 3)


async def spend_to(
    driver: GameDriver, amounts: Iterable[int], *, keep_free: int = 0, seconds: float = 180, spare: float = 0
) -> bool:
    """Buy, and let rent be paid, until the coins are one of `amounts`, with `spare` seconds left before a rent."""
    margin = 0.3 + spare
    wanted = sorted(amounts, reverse=True)
    give_up = driver.clock + seconds
    while driver.position.coins not in wanted:
        at = driver.position
        if driver.clock > give_up or not wanted or at.coins < wanted[-1]:
            return False
        room = at.board.count(None) - keep_free
        costliest = by_price(driver.design)[-1]
        baskets = (_purchases(driver.design, at.coins - amount, min(room, _BASKET)) for amount in wanted[:8])
        basket = next(filter(None, baskets), None)
        if basket and not player.rent_within(driver.design, at, len(basket) * player.MOVE_SECONDS + margin):
            await driver.play(Buy(basket[-1]))
        elif room > _BASKET and at.coins - wanted[0] > _BASKET * driver.design.supplies[costliest].cost:
            await driver.play(Buy(costliest))
        else:
            await driver.wait(max(0.5, driver.referee.quiet_seconds()))
    return True
