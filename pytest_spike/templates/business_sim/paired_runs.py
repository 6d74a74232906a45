"""Paired runs: the same seed and the same instants, differing in one thing. Animation cannot tell them apart."""

import contextlib

from pytest_spike.templates.business_sim import pixels, player, setup_moves
from pytest_spike.templates.business_sim.driver import Ended, GameDriver
from pytest_spike.templates.business_sim.gates import GateFailure
from pytest_spike.templates.business_sim.pixels import alike, crop
from pytest_spike.templates.business_sim.player import Buy, Drag, Position
from pytest_spike.templates.business_sim.screen_checker import View

_BUY_AT = 3.5  # seconds into play, when every slot has had time to open
_LOOKS = (5.2, 8.2)


async def _until(driver: GameDriver, seconds: float) -> View:
    return await driver.view(driver.referee.origin + seconds - driver.clock)


async def idle_views(driver: GameDriver) -> list[View]:
    """The first moments of a game in which nothing is done."""
    views = []
    with contextlib.suppress(Ended):
        await driver.look(await _until(driver, _BUY_AT))
        for seconds in _LOOKS:
            if driver.clock < driver.referee.origin + seconds:
                views.append(await _until(driver, seconds))
    return views if len(views) == len(_LOOKS) else []


async def first_purchase(driver: GameDriver, seed: int, idle: list[View]) -> None:
    """Buy one thing, and compare with the idle run."""
    await driver.fresh(seed)
    await driver.wait(driver.referee.origin + _BUY_AT - driver.clock)
    move = Buy(setup_moves.by_price(driver.design)[0])
    if not idle or not driver.referee.is_legal(move):
        return
    await driver.play(move)
    item = next(filter(None, driver.state.board), None)
    if not item:
        return
    name = f"cell {driver.state.board.index(item)}"
    view = await _until(driver, _LOOKS[0])
    box = view.state.boxes["coins"]
    stale_coins = alike(crop(view.picture, box, 0), crop(idle[0].picture, box, 0))
    if alike(view.tile(name), idle[0].tile(name)):
        later = await _until(driver, _LOOKS[1])
        if alike(later.tile(name), idle[1].tile(name)):
            raise GateFailure("D_render", f"bought {item}, but nothing is drawn in its {name} {view.state.boxes[name]}")
        if not pixels.changed(idle[0].tile(name), idle[1].tile(name), pixels.STRONG).getbbox():  # nothing covered it
            raise GateFailure("E_live", f"bought {item}, but it took more than 1 s to appear in {name}")
        view = later
    if stale_coins:
        coins = f"{idle[0].state.coins:g} to {view.state.coins:g}"
        raise GateFailure(
            "E_live", f"a purchase took the coins from {coins}, but the picture in coinsBox {box} is as before"
        )
    await driver.look(view)


async def _portrait(
    driver: GameDriver, item: str | None, seed: int | None, cell: int | None, at: float
) -> tuple[int, int]:
    """Start a game, put `item` in `cell` (or wherever it lands), and return the seed and the cell."""
    seed = await driver.fresh(seed)
    while step := player.next_step(driver.design, driver.state.board, [item] if item else []):
        if isinstance(step, Buy) and not driver.referee.is_legal(step):
            raise setup_moves.OutOfReach
        await driver.play(
            step if isinstance(step, Buy) else min(setup_moves.merges(driver, step), key=lambda d: d.target or 0)
        )
    if cell is None:
        cell = driver.state.board.index(item)
    if item and driver.state.board[cell] != item:
        await driver.play(Drag(driver.state.board.index(item), cell))
    if driver.state.board[cell] != item or driver.clock > driver.referee.origin + at - 1:
        raise setup_moves.OutOfReach
    return seed, cell


async def tell_apart(driver: GameDriver, first: str, second: str | None) -> None:
    design = driver.design
    start = Position(1.5, design.economy.start_coins, [None] * design.cells, [], 0)
    plans = [player.plan(design, start.board, filter(None, [item])) for item in (first, second)]
    if not all(steps and player.can_follow(design, start, steps) for steps in plans):
        return
    at = 4 + (1.4 if driver.mouse.unhurried else 0.7) * max(len(steps.steps) for steps in plans if steps)
    seed, cell, tiles = None, None, []
    for item in (first, second):
        seed, cell = await _portrait(driver, item, seed, cell, at)
        tiles.append([(await _until(driver, at + later)).tile(f"cell {cell}") for later in (0, 3)])
    if all(map(alike, *tiles)):
        problem = f"the items {first} and {second} look the same" if second else f"the item {first} is not drawn"
        raise GateFailure("D_render", f"{problem} on the board")
