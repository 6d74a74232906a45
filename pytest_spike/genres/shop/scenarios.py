"""Scenarios that together reach every supply, cell, slot, needed recipe and refusal."""

import contextlib
import itertools
from collections import Counter

from pytest_spike.genres.shop import endings, player, setup_moves
from pytest_spike.genres.shop.checks import GateFailure
from pytest_spike.genres.shop.design import Order
from pytest_spike.genres.shop.driver import Ended, GameDriver
from pytest_spike.genres.shop.player import Buy, Drag, MovePlan, Position, Serve, Tap
from pytest_spike.genres.shop.setup_moves import OutOfReach, by_price, make, prepare, shopping, time_for

SERVING_SECONDS = 300  # of play spent waiting for every order to come up
_LOOKING_SECONDS = 7  # for a screen to settle, and to be read four times


async def buy_supply(driver: GameDriver, index: int) -> None:
    if ("supply", index) not in driver.covered:
        await prepare(driver, lambda _: shopping(driver.design, [index]))
        await driver.play(Buy(index))


async def first_merge(driver: GameDriver) -> None:
    recipe = setup_moves.starters(driver.design)[0]
    await make(driver, recipe.inputs)
    await driver.look()
    await setup_moves.take(driver, recipe)
    await driver.look()


async def wrong_drags(driver: GameDriver) -> None:
    """Make the drags that must do nothing."""
    design = driver.design
    supplied = [design.supplies[index].item for index in by_price(design)]
    twins = [item for item in supplied if (item, item) in design.outputs]
    lone = (twins or supplied)[0]
    await make(driver, [lone])
    cell = driver.state.board.index(lone)
    await driver.play(Drag(cell, cell))
    if None in driver.state.board:
        await driver.play(Drag(driver.state.board.index(None), driver.state.board.index(lone)))

    candidates = [*supplied, *(recipe.output for recipe in setup_moves.starters(design))]
    wrong = [pair for pair in itertools.combinations_with_replacement(candidates, 2) if pair not in design.outputs]
    for same in (True, False):
        pair = next((pair for pair in wrong if (pair[0] == pair[1]) == same), None)
        if pair:
            await make(driver, pair)
            await driver.play(player.drags_for(driver.state.board, pair)[0])
    await driver.look()
    # Last, since a game that also merges by two clicks would now have a cell selected.
    await driver.play(Drag(next(cell for cell, item in enumerate(driver.state.board) if item), None))
    await driver.play(Tap(next(cell for cell, item in enumerate(driver.state.board) if item)))
    await driver.fresh()


def _untried_cells(driver: GameDriver) -> list[int]:
    return [c for c in range(driver.design.cells) if not {("source", c), ("target", c)} <= driver.covered]


async def walk_cells(driver: GameDriver) -> None:
    """Drag one item through every cell, if the game lets items move."""
    if driver.state.phase != "playing" or driver.state.board.count(None) < driver.design.cells - 1:
        await driver.fresh()
    item = next(filter(None, driver.state.board), driver.design.supplies[by_price(driver.design)[0]].item)
    await make(driver, [item])
    home = driver.state.board.index(item)
    refusals = 0
    for cell in [*(cell for cell in _untried_cells(driver) if cell != home), home]:
        await driver.play(Drag(driver.state.board.index(item), cell))
        if driver.state.board[cell] is None:
            refusals += 1
        else:
            driver.covered.add("move")
        if refusals == 3 and "move" not in driver.covered:
            return
        if cell == driver.design.cells - 1:
            await driver.look()

    dead = _untried_cells(driver)
    if "move" in driver.covered and refusals and dead:
        # Moving is optional, but a game that moves items elsewhere has no reason to refuse here.
        stuck = driver.state.board.index(item)
        cell = dead[0]
        if refusals > 1 and ("source", stuck) not in driver.covered:
            cell = stuck
        raise GateFailure("I_control", f"items can be dragged between other cells, but cell {cell} does not respond")


async def fill_board(driver: GameDriver) -> None:
    """Buy until the board is full, and once more."""
    cheapest = by_price(driver.design)[0]

    def need(at: Position) -> MovePlan:
        steps = shopping(driver.design, [cheapest] * (at.board.count(None) + 1))
        return MovePlan(steps.steps, steps.cost, 0)

    await prepare(driver, need)
    while None in driver.state.board and driver.referee.is_legal(Buy(cheapest)):
        await driver.play(Buy(cheapest))
    await driver.play(Buy(cheapest))
    await driver.look()


async def merge_everywhere(driver: GameDriver) -> None:
    """Merge from and into every untried cell.

    Where items do not move, only a merge shows that a cell can be picked up from and dropped on.
    """
    design = driver.design
    recipe = setup_moves.starters(driver.design)[0]
    pair = [next(i for i in by_price(design) if design.supplies[i].item == item) for item in recipe.inputs]
    for _ in range(4):
        if not _untried_cells(driver):
            return
        if any(driver.state.board):
            await driver.fresh()
        await prepare(driver, lambda at: shopping(design, (pair * 18)[: at.board.count(None)]))
        while _untried_cells(driver):
            board = driver.state.board
            buy = Buy(pair[board.count(recipe.inputs[0]) > board.count(recipe.inputs[1])])
            merges = setup_moves.merges(driver, recipe)
            best = max(merges, key=lambda drag: setup_moves.novelty(driver, drag), default=None)
            can_pay_rent = player.rent_within(design, driver.position, 1) <= driver.state.coins
            can_buy = driver.referee.is_legal(buy) and can_pay_rent
            if can_buy and any(board[cell] is None for cell in _untried_cells(driver)):
                await driver.play(buy)
            elif best and setup_moves.novelty(driver, best):
                await driver.play(best)
            elif can_buy and not best:
                await driver.play(buy)
            else:
                break
    if _untried_cells(driver):
        raise OutOfReach


async def both_ways(driver: GameDriver, inputs: tuple[str, str]) -> None:
    """Merge a pair in each order, and look at each item that has not been seen."""
    made = driver.design.outputs[inputs]
    for pair in (inputs, inputs[::-1]):
        if ("recipe", *pair) not in driver.covered or not all(map(driver.screen.has_seen, (made, *pair))):
            await make(driver, pair, looking=True)
            if not all(map(driver.screen.has_seen, pair)):
                await driver.look()
            drags = player.drags_for(driver.state.board, pair)
            await driver.play(max(drags, key=lambda drag: setup_moves.novelty(driver, drag)))
            if not driver.screen.has_seen(made):
                await driver.look()


def _shortfalls(order: Order) -> set[str]:
    """The ways in which this order can be not quite in hand."""
    kinds = len(set(order.requires))
    ways = {"none"}
    if kinds > 1:
        ways.add("a kind")
    if kinds < len(order.requires):
        ways.add("a copy")
    return ways


def _shortfall(order: Order, board: player.Board) -> str | None:
    """The way in which the board falls short of an order, if it does."""
    missing = Counter(order.requires) - Counter(filter(None, board))
    if not missing:
        return None
    if missing.total() == len(order.requires):
        return "none"
    if set(order.requires) <= set(board):
        return "a copy"
    return "a kind"


def _worth_serving(driver: GameDriver, order: Order, slot: int | None = None) -> bool:
    goals = {("order", order.id), "spare", "served in view", *(("short of", way) for way in _shortfalls(order))}
    return not goals <= driver.covered or (slot is not None and ("slot", slot) not in driver.covered)


async def _serve_thoroughly(driver: GameDriver, slot: int, order: Order) -> None:
    """Serve one order, clicking it too early on the way, and once with a spare copy in hand."""
    design = driver.design
    wanted = list(order.requires)
    spare = player.plan(design, driver.state.board, [*wanted, wanted[0]])
    entry = driver.position.orders[slot]
    in_time = entry and spare and len(spare.steps) / 2 + 6 < entry[1]
    if spare and in_time and "spare" not in driver.covered and player.can_follow(design, driver.position, spare):
        wanted.append(wanted[0])
    while (entry := driver.position.orders[slot]) and entry[0] == order and entry[1] > 1.5:
        short = _shortfall(order, driver.state.board)
        one_of_each = short and "a copy" in _shortfalls(order) and ("short of", "a copy") not in driver.covered
        goal = wanted
        if one_of_each:
            goal = list(dict.fromkeys(wanted))
        steps = player.plan(design, driver.state.board, goal)
        if short and ("short of", short) not in driver.covered:
            await driver.play(Serve(slot))
            driver.covered.add(("short of", short))
        elif not steps or (steps.steps and not player.can_follow(design, driver.position, steps)):
            break
        elif steps.steps:
            await setup_moves.take(driver, steps.steps[0])
        else:
            return await _hand_over(driver, slot, entry[1])
    return await setup_moves.good_move(driver)


async def _hand_over(driver: GameDriver, slot: int, left: float) -> None:
    watching = left > 7 and "served in view" not in driver.covered and not endings.wins(driver, slot)
    if watching:
        await driver.look()
    entry = driver.position.orders[slot]
    if entry and entry[1] > 0.7:
        rents = driver.referee.rents_paid
        spare = Counter(driver.state.board) - Counter(entry[0].requires)
        await driver.play(Serve(slot))
        if driver.referee.applied and spare.keys() & set(entry[0].requires):
            driver.covered.add("spare")

        products = set(driver.state.board) - {None, *(supply.item for supply in driver.design.supplies)}
        if not driver.state.orders[slot] and not products and "empty slot" not in driver.covered:
            await driver.play(Serve(slot))  # with no product in hand, an order that opens meanwhile refuses too
            driver.covered.add("empty slot")

        if watching:
            await driver.look()
            # Rent would repaint the coins.
            if rents == driver.referee.rents_paid or driver.design.economy.rent_every < 5:
                driver.covered.add("served in view")


async def serve_everything(driver: GameDriver) -> None:
    design = driver.design
    give_up = driver.game.seconds_played + SERVING_SECONDS
    reloads = 0  # in a row: a new game is the quickest way to other orders, unless they come in a fixed cycle
    while driver.game.seconds_played < give_up:
        slots_left = any(("slot", slot) not in driver.covered for slot in range(design.order_slots))
        if not (slots_left or any(_worth_serving(driver, order) for order in design.orders)):
            return
        try:
            at = driver.position
            new = [slot for slot, entry in enumerate(at.orders) if entry and _worth_serving(driver, entry[0], slot)]
            choice = player.choose(design, at, new)
            if not choice and (new or reloads >= 3):
                choice = player.choose(design, at)
            entry = player.chosen_order(at, choice)
            if choice and entry:
                if reloads < 3:
                    reloads = 0
                await _serve_thoroughly(driver, choice[0], entry[0])
            elif at.board.count(None) < 3 or (all(at.orders) and not new and reloads < 3):
                reloads += 1
                await driver.fresh()
            else:
                await driver.wait(0.5)
        except Ended:
            await driver.fresh()
    raise OutOfReach


async def last_coins(driver: GameDriver) -> None:
    """Be refused with some coins but too few, and buy with exactly enough."""
    design = driver.design
    order = by_price(driver.design)
    cheapest = design.supplies[order[0]].cost
    costliest = design.supplies[order[-1]].cost
    await driver.fresh()
    exact = await setup_moves.spend_to(driver, [cheapest], keep_free=1, spare=time_for(design, 3))
    if exact and cheapest < costliest:
        await driver.play(Buy(order[-1]))
    if exact:
        await driver.play(Buy(order[0]))
    if None not in driver.state.board or not exact:
        await driver.fresh()
    await setup_moves.spend_to(driver, range(max(0, costliest - 8), costliest), keep_free=1, spare=time_for(design, 1))
    if driver.state.coins >= costliest:
        raise OutOfReach
    await driver.play(Buy(order[-1]))
    try:
        await driver.look()  # a supply that cannot be afforded may be dimmed
    except Ended:
        await _look_while_poor(driver, costliest)


async def _look_while_poor(driver: GameDriver, costliest: int) -> None:
    """Look at the screen with too few coins for the costliest supply.

    The next rent ends such a game, so spend early enough for every look to come before it.
    """
    await driver.fresh()
    spare = min(_LOOKING_SECONDS, driver.design.economy.rent_every - 2)
    with contextlib.suppress(Ended):
        if await setup_moves.spend_to(driver, range(max(0, costliest - 8), costliest), spare=spare):
            await driver.look()


async def let_orders_expire(driver: GameDriver) -> None:
    design = driver.design

    def waiting() -> list[int]:
        return [slot for slot in range(design.order_slots) if ("expiry", slot) not in driver.covered]

    def need(at: Position) -> MovePlan:
        longest = max(order.patience for order in design.orders)
        entries = [at.orders[slot] if at.orders else None for slot in waiting()]
        lefts = [entry[1] if entry else longest for entry in entries]
        return MovePlan([Buy(0)], player.rent_within(design, at, min(max(lefts, default=0), 300) + 5))

    if waiting():
        await prepare(driver, need)
    give_up = driver.clock + 310
    while waiting() and driver.clock < give_up:
        await driver.wait(2)


async def on_a_dense_screen(driver: GameDriver) -> None:
    recipe = setup_moves.starters(driver.design)[0]
    driver.pixel_ratio = 2
    try:
        await driver.fresh()
        await make(driver, recipe.inputs)
        await setup_moves.take(driver, recipe)
        await driver.look()
    except GateFailure as failure:
        gate = "F_wiring"
        if failure.check in ("D_render", "E_live"):
            gate = failure.check
        raise failure.restated(gate, f"at a device pixel ratio of 2: {failure.detail}") from None


async def on_a_fast_screen(driver: GameDriver) -> None:
    await driver.fresh()
    driver.moves.append("waited 2 s at 120 frames a second")
    await driver.check_clock_at(fps=120, seconds=2)
