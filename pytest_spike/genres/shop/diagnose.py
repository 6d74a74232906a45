"""A legal move did nothing. Trying others shows whether the action, one control or one rule is dead."""

import contextlib
from collections.abc import Awaitable

from pytest_spike.genres.shop import player, setup_moves
from pytest_spike.genres.shop.checks import GateFailure
from pytest_spike.genres.shop.driver import Ended, GameDriver
from pytest_spike.genres.shop.player import Buy, Drag, Serve
from pytest_spike.genres.shop.referee import Ignored
from pytest_spike.genres.shop.setup_moves import OutOfReach


async def _works(attempt: Awaitable[None]) -> bool:
    with contextlib.suppress(GateFailure, Ended, OutOfReach):
        await attempt
        return True
    return False


async def _buy(driver: GameDriver, supply: int) -> None:
    await driver.fresh()
    await driver.play(Buy(supply))


async def _merge(driver: GameDriver, inputs: tuple[str, str], avoid: set[int | None]) -> None:
    await driver.fresh()
    for _ in range(3):
        await setup_moves.make(driver, [*inputs, *filter(None, driver.state.board)])
        for drag in player.drags_for(driver.state.board, inputs):
            if not {drag.source, drag.target} & avoid:
                return await driver.play(drag)
    raise OutOfReach


async def _serve(driver: GameDriver, avoid_slot: int | None, avoid_order: str | None) -> None:
    await driver.fresh()
    for _ in range(240):
        orders = driver.position.orders
        slots = [s for s, entry in enumerate(orders) if entry and s != avoid_slot and entry[0].id != avoid_order]
        match player.choose(driver.design, driver.position, slots):
            case (slot, steps) if not steps.steps:
                return await driver.play(Serve(slot))
            case (_, steps):
                await setup_moves.take(driver, steps.steps[0])
            case None:
                await driver.wait(0.5)
    raise OutOfReach


async def gate_of(driver: GameDriver, ignored: Ignored) -> str:
    """The check that an ignored move fails."""
    move = ignored.move
    if isinstance(move, Buy):
        return await _gate_of_purchase(driver, move, ignored)
    if isinstance(move, Serve):
        return await _gate_of_serving(driver, move, ignored)
    assert isinstance(move, Drag)
    return await _gate_of_merge(driver, move, ignored)


async def _gate_of_purchase(driver: GameDriver, move: Buy, ignored: Ignored) -> str:
    if ("supply", move.supply) in driver.covered:  # so the state is what it refuses: the last cell, or the last coins
        if ignored.before.coins == driver.design.supplies[move.supply].cost:
            return "F_wiring"
        return "I_control"

    if "buy" not in driver.covered:
        others = [index for index in setup_moves.by_price(driver.design) if index != move.supply]
        await _works(_buy(driver, others[0]))
    if "buy" in driver.covered:
        return "I_control"
    return "F_wiring"


async def _gate_of_serving(driver: GameDriver, move: Serve, ignored: Ignored) -> str:
    entry = ignored.before.orders[move.slot]
    assert entry
    if ("slot", move.slot) in driver.covered:
        return "tripleLink.orderPays"

    if "serve" not in driver.covered and driver.design.order_slots > 1:
        await _works(_serve(driver, move.slot, None))
    if "serve" in driver.covered:
        return "I_control"
    if await _works(_serve(driver, None, entry.order.id)):
        return "tripleLink.orderPays"
    return "F_wiring"


async def _gate_of_merge(driver: GameDriver, move: Drag, ignored: Ignored) -> str:
    assert move.target is not None
    board = ignored.before.board
    inputs = (str(board[move.source]), str(board[move.target]))
    if ignored.moved:
        return "tripleLink.mergeYields"
    if ("recipe", *inputs) in driver.covered:
        return "I_control"
    if {("source", move.source), ("target", move.target), "merge"} <= driver.covered:
        return "tripleLink.mergeYields"
    if await _works(_merge(driver, inputs, {move.source, move.target})):
        return "I_control"

    others = [inputs[::-1], *(recipe.inputs for recipe in setup_moves.starters(driver.design))]
    for pair in [pair for pair in others if pair != inputs][:3]:
        if "merge" not in driver.covered:
            await _works(_merge(driver, pair, set()))
    if "merge" in driver.covered:
        return "tripleLink.mergeYields"
    return "F_wiring"
