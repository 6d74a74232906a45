"""Trials of the two endings: reaching them, their screens, the latch and the restart."""

import contextlib

from pytest_spike.browser.tab import FPS
from pytest_spike.templates.business_sim import hands, player
from pytest_spike.templates.business_sim.gallery import View
from pytest_spike.templates.business_sim.gates import Fault
from pytest_spike.templates.business_sim.hands import OutOfReach
from pytest_spike.templates.business_sim.player import LIMIT_SECONDS, MOVE_SECONDS, TRIES, Buy, Serve
from pytest_spike.templates.business_sim.snapshot import Box, Snapshot
from pytest_spike.templates.business_sim.table import Ended, Table


async def lose_idly(table: Table) -> View | None:
    """Do nothing until the game is lost. Returns the last view of play."""
    end, last = player.idle_seconds(table.design), None
    with contextlib.suppress(Ended):
        while table.state.phase == "playing" and (rest := min(end - 4, LIMIT_SECONDS + 1) - table.state.time) > 0:
            await table.wait(max(0.2, min(rest, max(0.5, table.referee.quiet_seconds()))))
            if table.referee.expired and "lapse" not in table.covered and rest > 6:
                table.covered.add("lapse")
                await table.play(Serve(table.referee.expired[0]))  # an empty slot, or a new order with nothing in hand
                await table.look(await table.view(4.2))
            elif table.referee.rents_paid and "rent" not in table.covered and rest > 2:
                table.covered.add("rent")
                await table.look()
        if end <= LIMIT_SECONDS and table.state.phase == "playing":
            gap = max(0, min(1.6, (end - 0.9 - table.state.time) / 2))
            first, second, last = [await table.view(seconds) for seconds in (0, gap, gap)]
            table.gallery.note_motion(first, second, last)
            await table.wait(end - table.state.time + 6)
    if table.state.phase != "lost" or end > LIMIT_SECONDS:
        coins = f"{table.state.coins:g} coins"
        raise Fault("economy.bankruptPathLose", f"a player who does nothing is still playing at 180 s, with {coins}")
    return last


def wins(table: Table, slot: int) -> bool:
    entry = table.state.orders[slot]
    return bool(entry and table.state.coins + entry.order.reward >= table.design.economy.target_coins)


async def win(table: Table) -> View | None:
    """Play as the good player, three games at most. Returns the last view of play."""
    results, economy = [], table.design.economy
    for _ in range(TRIES):
        last, moves_left = None, int(LIMIT_SECONDS / MOVE_SECONDS)
        with contextlib.suppress(Ended):
            await table.fresh()
            while (moves_left := moves_left - 1) >= 0:
                choice = player.choose(table.design, table.position)
                if (
                    choice
                    and not choice[1].steps
                    and (entry := table.position.orders[choice[0]])
                    and wins(table, choice[0])
                ):
                    # The game is as good as won. Spending the surplus makes it land on the target to the coin.
                    moves_left += 0 if last else 120
                    await hands.spend_to(table, [economy.target_coins - entry[0].reward], seconds=entry[1] - 3)
                    last = await table.view(1 if entry[1] > 3 else 0)
                    if wins(table, choice[0]) and table.referee.is_legal(Serve(choice[0])):
                        await table.play(Serve(choice[0]))
                await hands.good_move(table)
        if table.state.phase == "won":
            return last
        how = "lost" if table.state.phase == "lost" else f"had {table.state.coins:g} coins"
        results.append(f"{how} at {min(table.state.time, LIMIT_SECONDS):.0f} s")
    detail = f"the good player must reach {economy.target_coins} coins in 180 s, but {', '.join(results)}"
    raise Fault("economy.profitPathWin", detail)


async def end_screen(table: Table, before: View | None) -> View:
    await table.mouse.move(table.spot)
    state = await table.peek(FPS + 3, watched=FPS)
    _check_latched(table.state, state, "a second passed")
    if "restart" not in state.boxes:
        raise Fault("I_control", f"the game is {state.phase}, but restartBox is not an array [x, y, width, height]")
    view = await table.photograph(state)
    table.check_button(view, "restart")
    if before and not table.gallery.stands_out(before, view):
        later = await table.photograph(await table.peek(FPS, watched=FPS))
        if not table.gallery.stands_still(before, view, later):
            raise Fault("E_live", f"the game is {state.phase}, but no end screen appeared within 1 s")
    if before:
        had_dialog = any(warning.startswith("alert()") for warning in table.tab.warnings)
        table.gallery.check_ending(before, view, had_dialog=had_dialog)
    return view


def _check_latched(end: Snapshot, now: Snapshot, cause: str) -> None:
    for name in ("phase", "time", "coins", "board"):
        was, is_now = getattr(end, name), getattr(now, name)
        if abs(was - is_now) > 0.25 if name == "time" else was != is_now:
            gate = "latch.afterWin" if end.phase == "won" else "latch.afterLoss"
            raise Fault(gate, f"after the game was {end.phase}, {cause} and {name} went from {was} to {is_now}")


async def latch(table: Table, button: Box, *, wait: bool = True) -> None:
    """Click and drag where the shop was, never on the restart button, and let time pass."""
    end, design = table.state, table.design
    table.mouse.watched = False

    def aim(name: str) -> tuple[float, float] | None:
        box = table.boxes.get(name)
        points = [box.point(x, y) for x in (0, -0.3, 0.3) for y in (0, -0.3, 0.3)] if box else []
        return next((point for point in points if button.distance(point) > 12), None)

    async def then(cause: str, frames: int = FPS // 2) -> None:
        table.moves.append(f"at the end, {cause}")
        _check_latched(end, await table.peek(frames, watched=0), cause)

    if wait:
        await then("ten seconds passed", FPS * max(10, min(design.economy.rent_every, 30) + 1))
    for name in table.boxes:
        if name.startswith(("supply", "order")) and (point := aim(name)):
            await table.mouse.click(point)
            await then(f"{name} was clicked")
    pairs = [(drag.source, drag.target) for recipe in design.recipes for drag in hands.merges(table, recipe)]
    pairs += [(a, b) for a, item in enumerate(end.board) for b, other in enumerate(end.board) if item and not other]
    ways = ((a, b, aim(f"cell {a}"), aim(f"cell {b}")) for a, b in pairs)
    if way := next(((a, b, start, stop) for a, b, start, stop in ways if start and stop), None):
        await table.mouse.drag(way[2], way[3])
        await then(f"cell {way[0]} was dragged onto cell {way[1]}")


async def restart(table: Table, button: Box) -> None:
    """The rules have held in a first game, so whatever breaks them in the second is the restart's fault."""
    phase = table.state.phase
    try:
        with contextlib.suppress(Ended, OutOfReach):
            await table.restart(button)
            if table.referee.is_legal(move := Buy(hands.by_price(table.design)[0])):
                await table.play(move)
            await table.look()
            await table.wait(max(8, min(table.design.economy.rent_every, 30) + 1) - table.state.time)
    except Fault as fault:
        gate = fault.gate if fault.gate in ("C_frame", "D_render", "E_live") else "I_control"
        raise Fault(gate, f"after restarting a {phase} game: {fault.detail}") from None


async def lose_with_goods(table: Table) -> None:
    """Pay a rent with the very last coins, then lose with items to merge, and try the latch and the restart."""
    economy = table.design.economy
    await table.fresh()
    with contextlib.suppress(Ended):
        with contextlib.suppress(OutOfReach):
            await hands.make(table, hands.starters(table.design)[0].inputs)
        await hands.spend_to(table, [economy.rent, 2 * economy.rent])
        await table.wait(LIMIT_SECONDS + 2)
    if table.state.phase == "lost":
        button = (await end_screen(table, None)).state.boxes["restart"]
        await latch(table, button, wait=False)
        await restart(table, button)
