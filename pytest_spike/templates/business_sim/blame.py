"""A legal move did nothing. Trying others shows whether the action, one control or one rule is dead."""

import contextlib
from collections.abc import Awaitable

from pytest_spike.templates.business_sim import hands, player
from pytest_spike.templates.business_sim.gates import Fault
from pytest_spike.templates.business_sim.hands import OutOfReach
from pytest_spike.templates.business_sim.player import Buy, Drag, Serve
from pytest_spike.templates.business_sim.referee import Ignored
from pytest_spike.templates.business_sim.table import Ended, Table


async def _works(attempt: Awaitable[None]) -> bool:
    with contextlib.suppress(Fault, Ended, OutOfReach):
        await attempt
        return True
    return False


async def _buy(table: Table, supply: int) -> None:
    await table.fresh()
    await table.play(Buy(supply))


async def _merge(table: Table, inputs: tuple[str, str], avoid: set[int | None]) -> None:
    await table.fresh()
    for _ in range(3):
        await hands.make(table, [*inputs, *filter(None, table.state.board)] if any(table.state.board) else inputs)
        for drag in player.drags_for(table.state.board, inputs):
            if not {drag.source, drag.target} & avoid:
                return await table.play(drag)
    raise OutOfReach


async def _serve(table: Table, avoid_slot: int | None, avoid_order: str | None) -> None:
    await table.fresh()
    for _ in range(240):
        orders = table.position.orders
        slots = [s for s, entry in enumerate(orders) if entry and s != avoid_slot and entry[0].id != avoid_order]
        match player.choose(table.design, table.position, slots):
            case (slot, steps) if not steps.steps:
                return await table.play(Serve(slot))
            case (_, steps):
                await hands.take(table, steps.steps[0])
            case None:
                await table.wait(0.5)
    raise OutOfReach


async def gate_of(table: Table, ignored: Ignored) -> str:
    move, before, worked = ignored.move, ignored.before, set(table.covered)
    if isinstance(move, Buy):
        if ("supply", move.supply) in worked:  # so the state is what it refuses: the last cell, or the last coins
            return "F_wiring" if before.coins == table.design.supplies[move.supply].cost else "I_control"
        if "buy" not in worked:
            await _works(_buy(table, next(i for i in hands.by_price(table.design) if i != move.supply)))
        return "I_control" if "buy" in table.covered else "F_wiring"

    if isinstance(move, Serve) and (entry := before.orders[move.slot]):
        if ("slot", move.slot) in worked:
            return "tripleLink.orderPays"
        if "serve" not in worked and table.design.order_slots > 1:
            await _works(_serve(table, move.slot, None))
        if "serve" in table.covered:
            return "I_control"
        return "tripleLink.orderPays" if await _works(_serve(table, None, entry.order.id)) else "F_wiring"

    assert isinstance(move, Drag) and move.target is not None
    inputs = (str(before.board[move.source]), str(before.board[move.target]))
    if ignored.moved:
        return "tripleLink.mergeYields"
    if ("recipe", *inputs) in worked:
        return "I_control"
    if {("source", move.source), ("target", move.target)} <= worked and "merge" in worked:
        return "tripleLink.mergeYields"
    if await _works(_merge(table, inputs, {move.source, move.target})):
        return "I_control"
    others = [inputs[::-1], *(recipe.inputs for recipe in hands.starters(table.design))]
    for pair in [pair for pair in others if pair != inputs][:3]:
        if "merge" not in table.covered:
            await _works(_merge(table, pair, set()))
    return "tripleLink.mergeYields" if "merge" in table.covered else "F_wiring"
