"""Twin plays: the same seed and the same instants, differing in one thing. Animation cannot tell them apart."""

import contextlib

from pytest_spike.templates.business_sim import hands, pixels, player
from pytest_spike.templates.business_sim.gallery import View
from pytest_spike.templates.business_sim.gates import Fault
from pytest_spike.templates.business_sim.pixels import alike, crop
from pytest_spike.templates.business_sim.player import Buy, Drag, Position
from pytest_spike.templates.business_sim.table import Ended, Table

_BUY_AT = 3.5  # seconds into play, when every slot has had time to open
_LOOKS = (5.2, 8.2)


async def _until(table: Table, seconds: float) -> View:
    return await table.view(table.referee.origin + seconds - table.clock)


async def idle_views(table: Table) -> list[View]:
    """The first moments of a game in which nothing is done."""
    views = []
    with contextlib.suppress(Ended):
        await table.look(await _until(table, _BUY_AT))
        for seconds in _LOOKS:
            if table.clock < table.referee.origin + seconds:
                views.append(await _until(table, seconds))
    return views if len(views) == len(_LOOKS) else []


async def first_purchase(table: Table, seed: int, idle: list[View]) -> None:
    """Buy one thing, and compare with the idle twin."""
    await table.fresh(seed)
    await table.wait(table.referee.origin + _BUY_AT - table.clock)
    move = Buy(hands.by_price(table.design)[0])
    if not idle or not table.referee.is_legal(move):
        return
    await table.play(move)
    if not (item := next(filter(None, table.state.board), None)):
        return
    name = f"cell {table.state.board.index(item)}"
    view = await _until(table, _LOOKS[0])
    box = view.state.boxes["coins"]
    stale_coins = alike(crop(view.picture, box, 0), crop(idle[0].picture, box, 0))
    if alike(view.tile(name), idle[0].tile(name)):
        later = await _until(table, _LOOKS[1])
        if alike(later.tile(name), idle[1].tile(name)):
            raise Fault("D_render", f"bought {item}, but nothing is drawn in its {name} {view.state.boxes[name]}")
        if not pixels.changed(idle[0].tile(name), idle[1].tile(name), pixels.STRONG).getbbox():  # nothing covered it
            raise Fault("E_live", f"bought {item}, but it took more than 1 s to appear in {name}")
        view = later
    if stale_coins:
        coins = f"{idle[0].state.coins:g} to {view.state.coins:g}"
        raise Fault("E_live", f"a purchase took the coins from {coins}, but the picture in coinsBox {box} is as before")
    await table.look(view)


async def _portrait(table: Table, item: str | None, seed: int | None, cell: int | None, at: float) -> tuple[int, int]:
    """Start a game, put `item` in `cell` (or wherever it lands), and return the seed and the cell."""
    seed = await table.fresh(seed)
    while item and (steps := player.plan(table.design, table.state.board, [item])) and steps.steps:
        step = steps.steps[0]
        if isinstance(step, Buy) and not table.referee.is_legal(step):
            raise hands.OutOfReach
        await table.play(step if isinstance(step, Buy) else min(hands.merges(table, step), key=lambda d: d.target or 0))
    if cell is None:
        cell = table.state.board.index(item)
    if item and table.state.board[cell] != item:
        await table.play(Drag(table.state.board.index(item), cell))
    if table.state.board[cell] != item or table.clock > table.referee.origin + at - 1:
        raise hands.OutOfReach
    return seed, cell


async def tell_apart(table: Table, first: str, second: str | None) -> None:
    design = table.design
    start = Position(1.5, design.economy.start_coins, [None] * design.cells, [], 0)
    plans = [player.plan(design, start.board, filter(None, [item])) for item in (first, second)]
    if not all(steps and player.can_follow(design, start, steps) for steps in plans):
        return
    at = 4 + (1.4 if table.mouse.unhurried else 0.7) * max(len(steps.steps) for steps in plans if steps)
    seed, cell, tiles = None, None, []
    for item in (first, second):
        seed, cell = await _portrait(table, item, seed, cell, at)
        tiles.append([(await _until(table, at + later)).tile(f"cell {cell}") for later in (0, 3)])
    if all(map(alike, *tiles)):
        problem = f"the items {first} and {second} look the same" if second else f"the item {first} is not drawn"
        raise Fault("D_render", f"{problem} on the board")
