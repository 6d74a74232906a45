"""Trials that together reach every supply, cell, slot, needed recipe and refusal."""

import itertools
from collections import Counter

from pytest_spike.templates.business_sim import endings, hands, player
from pytest_spike.templates.business_sim.design import Order
from pytest_spike.templates.business_sim.gates import Fault
from pytest_spike.templates.business_sim.hands import OutOfReach, by_price, make, prepare, shopping
from pytest_spike.templates.business_sim.player import Buy, Drag, Plan, Position, Serve, Tap
from pytest_spike.templates.business_sim.table import Ended, Table

SERVING_SECONDS = 300  # of play spent waiting for every order to come up


async def buy_supply(table: Table, index: int) -> None:
    if ("supply", index) not in table.covered:
        await prepare(table, lambda _: shopping(table.design, [index]))
        await table.play(Buy(index))


async def first_merge(table: Table) -> None:
    recipe = hands.starters(table.design)[0]
    await make(table, recipe.inputs)
    await table.look()
    await hands.take(table, recipe)
    await table.look()


async def wrong_drags(table: Table) -> None:
    design = table.design
    supplied = [design.supplies[index].item for index in by_price(design)]
    twins = [item for item in supplied if (item, item) in design.outputs]
    await make(table, [lone := (twins or supplied)[0]])
    cell = table.state.board.index(lone)
    await table.play(Drag(cell, cell))
    if None in table.state.board:
        await table.play(Drag(table.state.board.index(None), table.state.board.index(lone)))
    candidates = [*supplied, *(recipe.output for recipe in hands.starters(design))]
    wrong = [pair for pair in itertools.combinations_with_replacement(candidates, 2) if pair not in design.outputs]
    for same in (True, False):
        if pair := next((pair for pair in wrong if (pair[0] == pair[1]) == same), None):
            await make(table, pair)
            await table.play(player.drags_for(table.state.board, pair)[0])
    await table.look()
    # Last, since a game that also merges by two clicks would now have a cell selected.
    await table.play(Drag(next(cell for cell, item in enumerate(table.state.board) if item), None))
    await table.play(Tap(next(cell for cell, item in enumerate(table.state.board) if item)))
    await table.fresh()


def _untried_cells(table: Table) -> list[int]:
    return [c for c in range(table.design.cells) if not {("source", c), ("target", c)} <= table.covered]


async def walk_cells(table: Table) -> None:
    """Drag one item through every cell, if the game lets items move."""
    if table.state.phase != "playing" or table.state.board.count(None) < table.design.cells - 1:
        await table.fresh()
    await make(
        table, [item := next(filter(None, table.state.board), table.design.supplies[by_price(table.design)[0]].item)]
    )
    home, refusals = table.state.board.index(item), 0
    for cell in [*(cell for cell in _untried_cells(table) if cell != home), home]:
        await table.play(Drag(table.state.board.index(item), cell))
        if table.state.board[cell] is None:
            refusals += 1
        else:
            table.covered.add("move")
        if refusals == 3 and "move" not in table.covered:
            return
        if cell == table.design.cells - 1:
            await table.look()
    if "move" in table.covered and refusals and (dead := _untried_cells(table)):
        # Moving is optional, but a game that moves items elsewhere has no reason to refuse here.
        stuck = table.state.board.index(item)
        cell = stuck if refusals > 1 and ("source", stuck) not in table.covered else dead[0]
        raise Fault("I_control", f"items can be dragged between other cells, but cell {cell} does not respond")


async def fill_board(table: Table) -> None:
    cheapest = by_price(table.design)[0]

    def need(at: Position) -> Plan:
        steps = shopping(table.design, [cheapest] * (at.board.count(None) + 1))
        return Plan(steps.steps, steps.cost, 0)

    await prepare(table, need)
    while None in table.state.board and table.referee.is_legal(Buy(cheapest)):
        await table.play(Buy(cheapest))
    await table.play(Buy(cheapest))
    await table.look()


async def merge_everywhere(table: Table) -> None:
    """Where items do not move, only a merge shows that a cell can be picked up from and dropped on."""
    design, recipe = table.design, hands.starters(table.design)[0]
    pair = [next(i for i in by_price(design) if design.supplies[i].item == item) for item in recipe.inputs]
    for _ in range(4):
        if not _untried_cells(table):
            return
        if any(table.state.board):
            await table.fresh()
        await prepare(table, lambda at: shopping(design, (pair * 18)[: at.board.count(None)]))
        while _untried_cells(table):
            board = table.state.board
            buy = Buy(pair[board.count(recipe.inputs[0]) > board.count(recipe.inputs[1])])
            best = max(hands.merges(table, recipe), key=lambda drag: hands.novelty(table, drag), default=None)
            worth = hands.novelty(table, best) if best else 0
            can_buy = (
                table.referee.is_legal(buy) and not player.rent_within(design, table.position, 1) > table.state.coins
            )
            if can_buy and any(board[cell] is None for cell in _untried_cells(table)):
                await table.play(buy)
            elif best and worth:
                await table.play(best)
            elif can_buy and not best:
                await table.play(buy)
            else:
                break
    if _untried_cells(table):
        raise OutOfReach


async def both_ways(table: Table, inputs: tuple[str, str]) -> None:
    made = table.design.outputs[inputs]
    for pair in (inputs, inputs[::-1]):
        if ("recipe", *pair) not in table.covered or not all(map(table.gallery.has_seen, (made, *pair))):
            await make(table, pair, looking=True)
            if not all(map(table.gallery.has_seen, pair)):
                await table.look()
            await table.play(max(player.drags_for(table.state.board, pair), key=lambda d: hands.novelty(table, d)))
            if not table.gallery.has_seen(made):
                await table.look()


def _shortfalls(order: Order) -> set[str]:
    """The ways in which this order can be not quite in hand."""
    kinds = len(set(order.requires))
    return {"none"} | ({"a kind"} if kinds > 1 else set()) | ({"a copy"} if kinds < len(order.requires) else set())


def _shortfall(order: Order, board: player.Board) -> str | None:
    missing = Counter(order.requires) - Counter(filter(None, board))
    if not missing or missing.total() == len(order.requires):
        return "none" if missing else None
    return "a copy" if set(order.requires) <= set(board) else "a kind"


def _worth_serving(table: Table, order: Order, slot: int | None = None) -> bool:
    goals = {("order", order.id), "spare", "served in view", *(("short of", way) for way in _shortfalls(order))}
    return not goals <= table.covered or (slot is not None and ("slot", slot) not in table.covered)


async def _serve_thoroughly(table: Table, slot: int, order: Order) -> None:
    """Serve one order, clicking it too early on the way, and once with a spare copy in hand."""
    design, wanted = table.design, list(order.requires)
    spare = player.plan(design, table.state.board, [*wanted, wanted[0]])
    entry = table.position.orders[slot]
    in_time = entry and spare and len(spare.steps) / 2 + 6 < entry[1]
    if spare and in_time and "spare" not in table.covered and player.can_follow(design, table.position, spare):
        wanted.append(wanted[0])
    while (entry := table.position.orders[slot]) and entry[0] == order and entry[1] > 1.5:
        short = _shortfall(order, table.state.board)
        one_of_each = short and "a copy" in _shortfalls(order) and ("short of", "a copy") not in table.covered
        steps = player.plan(design, table.state.board, [*dict.fromkeys(wanted)] if one_of_each else wanted)
        if short and ("short of", short) not in table.covered:
            await table.play(Serve(slot))
            table.covered.add(("short of", short))
        elif not steps or (steps.steps and not player.can_follow(design, table.position, steps)):
            break
        elif steps.steps:
            await hands.take(table, steps.steps[0])
        else:
            return await _hand_over(table, slot, entry[1])
    return await hands.good_move(table)


async def _hand_over(table: Table, slot: int, left: float) -> None:
    watching = left > 7 and "served in view" not in table.covered and not endings.wins(table, slot)
    if watching:
        await table.look()
    if (entry := table.position.orders[slot]) and entry[1] > 0.7:
        rents, spare = table.referee.rents_paid, Counter(table.state.board) - Counter(entry[0].requires)
        await table.play(Serve(slot))
        if table.referee.applied and spare.keys() & set(entry[0].requires):
            table.covered.add("spare")
        products = set(table.state.board) - {None, *(supply.item for supply in table.design.supplies)}
        if not table.state.orders[slot] and not products and "empty slot" not in table.covered:
            await table.play(Serve(slot))  # with no product in hand, an order that opens meanwhile refuses too
            table.covered.add("empty slot")
        if watching:
            await table.look()
            if rents == table.referee.rents_paid or table.design.economy.rent_every < 5:  # rent would repaint the coins
                table.covered.add("served in view")


async def serve_everything(table: Table) -> None:
    design, give_up = table.design, table.tab.played + SERVING_SECONDS
    reloads = 0  # in a row: a new game is the quickest way to other orders, unless they come in a fixed cycle
    while table.tab.played < give_up:
        slots_left = any(("slot", slot) not in table.covered for slot in range(design.order_slots))
        if not (slots_left or any(_worth_serving(table, order) for order in design.orders)):
            return
        try:
            at = table.position
            new = [slot for slot, entry in enumerate(at.orders) if entry and _worth_serving(table, entry[0], slot)]
            choice = player.choose(design, at, new) or (player.choose(design, at) if new or reloads >= 3 else None)
            if choice and (entry := at.orders[choice[0]]):
                reloads = 0 if reloads < 3 else reloads
                await _serve_thoroughly(table, choice[0], entry[0])
            elif at.board.count(None) < 3 or (all(at.orders) and not new and reloads < 3):
                reloads += 1
                await table.fresh()
            else:
                await table.wait(0.5)
        except Ended:
            await table.fresh()
    raise OutOfReach


async def last_coins(table: Table) -> None:
    """Be refused with some coins but too few, and buy with exactly enough."""
    design, order = table.design, by_price(table.design)
    cheapest, dearest = (design.supplies[order[end]].cost for end in (0, -1))
    await table.fresh()
    exact = await hands.spend_to(table, [cheapest], keep_free=1, moves_after=3)
    if exact and cheapest < dearest:
        await table.play(Buy(order[-1]))
    if exact:
        await table.play(Buy(order[0]))
    if None not in table.state.board or not exact:
        await table.fresh()
    await hands.spend_to(table, range(max(0, dearest - 8), dearest), keep_free=1, moves_after=1)
    if table.state.coins >= dearest:
        raise OutOfReach
    await table.play(Buy(order[-1]))


async def let_orders_expire(table: Table) -> None:
    design = table.design

    def waiting() -> list[int]:
        return [slot for slot in range(design.order_slots) if ("expiry", slot) not in table.covered]

    def need(at: Position) -> Plan:
        longest = max(order.patience for order in design.orders)
        lefts = [entry[1] if at.orders and (entry := at.orders[slot]) else longest for slot in waiting()]
        return Plan([Buy(0)], player.rent_within(design, at, min(max(lefts, default=0), 300) + 5))

    if waiting():
        await prepare(table, need)
    give_up = table.clock + 310
    while waiting() and table.clock < give_up:
        await table.wait(2)
