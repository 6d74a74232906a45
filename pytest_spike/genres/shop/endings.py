"""Scenarios of the two endings: reaching them, their screens, the latch and the restart."""

import contextlib

from pytest_spike.genres.shop import player, setup_moves
from pytest_spike.genres.shop.checks import GateFailure
from pytest_spike.genres.shop.driver import Ended, GameDriver
from pytest_spike.genres.shop.player import LIMIT_SECONDS, MOVE_SECONDS, TRIES, Buy, Drag, Serve
from pytest_spike.genres.shop.screen_checker import View
from pytest_spike.genres.shop.setup_moves import OutOfReach
from pytest_spike.genres.shop.snapshot import FPS, Box, Snapshot


async def lose_idly(driver: GameDriver) -> View | None:
    """Do nothing until the game is lost. Returns the last view of play."""
    end = player.idle_seconds(driver.design)
    last = None
    with contextlib.suppress(Ended):
        until = min(end - 4, LIMIT_SECONDS + 1)
        while driver.state.phase == "playing" and driver.state.time < until:
            rest = until - driver.state.time
            await driver.wait(max(0.2, min(rest, max(0.5, driver.referee.quiet_seconds()))))
            if driver.referee.expired and "lapse" not in driver.covered and rest > 6:
                driver.covered.add("lapse")
                # The slot is empty, or has a new order with nothing in hand.
                await driver.play(Serve(driver.referee.expired[0]))
                await driver.look(await driver.view(4.2))
            elif driver.referee.rents_paid and "rent" not in driver.covered and rest > 2:
                driver.covered.add("rent")
                await driver.look()

        if end <= LIMIT_SECONDS and driver.state.phase == "playing":
            gap = max(0, min(1.6, (end - 0.9 - driver.state.time) / 2))
            first, second, last = [await driver.view(seconds) for seconds in (0, gap, gap)]
            driver.screen.note_motion(first, second, last)
            await driver.wait(end - driver.state.time + 6)

    if driver.state.phase != "lost" or end > LIMIT_SECONDS:
        coins = f"{driver.state.coins:g} coins"
        raise GateFailure(
            "economy.bankruptPathLose", f"a player who does nothing is still playing at 180 s, with {coins}"
        )
    return last


def wins(driver: GameDriver, slot: int) -> bool:
    """Whether serving this slot's order would win the game."""
    entry = driver.state.orders[slot]
    return bool(entry and driver.state.coins + entry.order.reward >= driver.design.economy.target_coins)


async def win(driver: GameDriver) -> View | None:
    """Play as the good player, three games at most. Returns the last view of play."""
    results = []
    economy = driver.design.economy
    for _ in range(TRIES):
        last = None
        moves_left = int(LIMIT_SECONDS / MOVE_SECONDS)
        with contextlib.suppress(Ended):
            await driver.fresh()
            while moves_left > 0:
                moves_left -= 1
                choice = player.choose(driver.design, driver.position)
                entry = player.chosen_order(driver.position, choice)
                if choice and entry and not choice[1].steps and wins(driver, choice[0]):
                    # The game is as good as won. Spending the surplus makes it land on the target to the coin.
                    slot = choice[0]
                    order, left = entry
                    if not last:
                        moves_left += 120
                    await setup_moves.spend_to(driver, [economy.target_coins - order.reward], seconds=left - 3)
                    last = await driver.view(1 if left > 3 else 0)
                    if "coins" in last.settled:  # they are at their longest here
                        await driver.look(last)
                    if wins(driver, slot) and driver.referee.is_legal(Serve(slot)):
                        if driver.state.coins + order.reward == economy.target_coins:
                            driver.covered.add("exact win")
                        await driver.play(Serve(slot))
                await setup_moves.good_move(driver)

        if driver.state.phase == "won":
            return last
        how = f"had {driver.state.coins:g} coins"
        if driver.state.phase == "lost":
            how = "lost"
        results.append(f"{how} at {min(driver.state.time, LIMIT_SECONDS):.0f} s")
    detail = f"the good player must reach {economy.target_coins} coins in 180 s, but {', '.join(results)}"
    raise GateFailure("economy.profitPathWin", detail)


async def at_rest(driver: GameDriver) -> Snapshot:
    """A game that has ended, once its end screen has had its second to appear."""
    await driver.rest_the_mouse()
    state = await driver.peek(FPS + 3, painted=FPS)
    _check_latched(driver.state, state, "a second passed")
    if "restart" not in state.boxes:
        raise GateFailure(
            "I_control", f"the game is {state.phase}, but restartBox is not an array [x, y, width, height]"
        )
    return state


async def end_screen(driver: GameDriver, before: View | None) -> View:
    """Check the end screen against the last view of play, and return its view."""
    state = await at_rest(driver)
    view = later = await driver.photograph(state)
    driver.check_button(view, "restart")
    if before and not driver.screen.stands_out(before, view):
        later = await driver.photograph(await driver.peek(FPS, painted=FPS))
        if not driver.screen.stands_still(before, view, later):
            raise GateFailure("E_live", f"the game is {state.phase}, but no end screen appeared within 1 s")
    if before:
        driver.screen.check_ending(before, view)
    await driver.check_words(later, "restart")
    return view


def _check_latched(end: Snapshot, now: Snapshot, cause: str) -> None:
    for name in ("phase", "time", "coins", "board"):
        was, is_now = getattr(end, name), getattr(now, name)
        if name == "time":
            has_changed = abs(was - is_now) > 0.25
        else:
            has_changed = was != is_now
        if has_changed:
            gate = "latch.afterWin" if end.phase == "won" else "latch.afterLoss"
            raise GateFailure(gate, f"after the game was {end.phase}, {cause} and {name} went from {was} to {is_now}")


async def latch(driver: GameDriver, button: Box, *, wait: bool = True) -> None:
    """Click and drag where the shop was, never on the restart button, and let time pass."""
    end = driver.state
    design = driver.design
    driver.paints_gestures = False

    def aim(name: str) -> tuple[float, float] | None:
        box = driver.boxes.get(name)
        if not box:
            return None
        points = [box.point(x, y) for x in (0, -0.3, 0.3) for y in (0, -0.3, 0.3)]
        return next((point for point in points if button.distance(point) > 12), None)

    async def then(cause: str, frames: int = FPS // 2) -> None:
        driver.moves.append(f"at the end, {cause}")
        _check_latched(end, await driver.peek(frames, painted=0), cause)

    if wait:
        await then("ten seconds passed", FPS * max(10, min(design.economy.rent_every, 30) + 1))

    for name in driver.boxes:
        point = aim(name)
        if point and name.startswith(("supply", "order")):
            await driver.poke(Buy if name.startswith("supply") else Serve, point, point)
            await then(f"{name} was clicked")

    pairs = [(drag.source, drag.target) for recipe in design.recipes for drag in setup_moves.merges(driver, recipe)]
    pairs += [(a, b) for a, item in enumerate(end.board) for b, other in enumerate(end.board) if item and not other]
    for source, target in pairs:
        start = aim(f"cell {source}")
        stop = aim(f"cell {target}")
        if start and stop:
            await driver.poke(Drag, start, stop)
            await then(f"cell {source} was dragged onto cell {target}")
            break


async def restart(driver: GameDriver, button: Box) -> None:
    """Restart a game that has ended, and play a little.

    The rules have held in a first game, so whatever breaks them in the second is the restart's failure.
    """
    phase = driver.state.phase
    try:
        with contextlib.suppress(Ended, OutOfReach):
            await driver.restart(button)
            await driver.look()
            move = Buy(setup_moves.by_price(driver.design)[0])
            if driver.referee.is_legal(move):
                await driver.play(move)
            await driver.look()
            await driver.wait(max(8, min(driver.design.economy.rent_every, 30) + 1) - driver.state.time)
    except GateFailure as failure:
        gate = "I_control"
        if failure.check in ("C_frame", "D_render", "E_live"):
            gate = failure.check
        detail = f"after restarting a {phase} game: {failure.detail}"
        if failure.check == "C_frame":
            detail += "; is a second timer or loop running beside the first game's?"
        raise failure.restated(gate, detail) from None


async def lose_with_goods(driver: GameDriver) -> None:
    """Pay a rent with the very last coins, then lose with items to merge, and try the latch and the restart."""
    economy = driver.design.economy
    await driver.fresh()
    with contextlib.suppress(Ended):
        with contextlib.suppress(OutOfReach):
            await setup_moves.make(driver, setup_moves.starters(driver.design)[0].inputs)
        await setup_moves.spend_to(driver, [economy.rent, 2 * economy.rent])
        await driver.wait(LIMIT_SECONDS + 2)
    if driver.state.phase == "lost":
        button = (await end_screen(driver, None)).state.boxes["restart"]
        await latch(driver, button, wait=False)
        await restart(driver, button)
