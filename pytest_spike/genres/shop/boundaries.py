"""Scenarios that stand exactly on a rule's edge, for when the main ones did not get there."""

import contextlib

from pytest_spike.genres.shop import endings, player, setup_moves
from pytest_spike.genres.shop.driver import Ended, GameDriver
from pytest_spike.genres.shop.player import LIMIT_SECONDS, Buy, Serve
from pytest_spike.genres.shop.setup_moves import OutOfReach, by_price

_GAMES = 3  # in which each is tried


async def _hold(driver: GameDriver, slot: int) -> None:
    """Make what an order requires, and do not serve it."""
    entry = driver.position.orders[slot]
    while entry and (step := player.next_step(driver.design, driver.state.board, entry[0].requires)):
        if isinstance(step, Buy) and not driver.referee.is_legal(step):
            return
        await setup_moves.take(driver, step)


async def _land_on_the_target(driver: GameDriver) -> None:
    """Play well, but serve a winning order only when it wins to the coin. Rent wears the surplus down meanwhile."""
    target = driver.design.economy.target_coins
    while driver.clock < 2 * LIMIT_SECONDS:
        choice = player.choose(driver.design, driver.position)
        entry = player.chosen_order(driver.position, choice)
        if not (choice and entry and not choice[1].steps and endings.wins(driver, choice[0])):
            await setup_moves.good_move(driver)
            continue

        slot = choice[0]
        order, left = entry
        is_exact = await setup_moves.spend_to(driver, [target - order.reward], seconds=left - 1)
        entry_now = driver.position.orders[slot]
        is_same_order = entry_now and entry_now[0] == order
        if is_exact and is_same_order and driver.referee.is_legal(Serve(slot)):
            driver.covered.add("exact win")
            await driver.play(Serve(slot))
        await driver.wait(1)


async def win_exactly(driver: GameDriver) -> None:
    for _ in range(_GAMES):
        if "exact win" in driver.covered:
            return
        with contextlib.suppress(Ended):
            await driver.fresh()
            await _land_on_the_target(driver)
    if "exact win" not in driver.covered:
        raise OutOfReach


def _slots_in_hand(driver: GameDriver) -> list[int]:
    return [slot for slot in range(driver.design.order_slots) if driver.referee.is_legal(Serve(slot))]


async def _go_broke(driver: GameDriver) -> None:
    """Spend on the open orders first, the most patient one before the others, and then on anything."""
    design = driver.design
    await driver.wait(2.5)
    for _ in range(design.cells):
        left = {slot: entry[1] for slot, entry in enumerate(driver.position.orders) if entry}
        slots = sorted(left, key=lambda slot: -left[slot])
        lasting = [slot for slot in _slots_in_hand(driver) if left[slot] > design.economy.rent_every]
        affordable = [Buy(index) for index in by_price(design) if driver.referee.is_legal(Buy(index))]
        if slots and not lasting and driver.state.board.count(None) > 3 and slots[0] not in _slots_in_hand(driver):
            await _hold(driver, slots[0])
        elif affordable and driver.state.coins >= design.economy.rent:
            await driver.play(affordable[-1])


async def lose_with_an_order_in_hand(driver: GameDriver) -> None:
    for _ in range(_GAMES):
        in_hand: list[int] = []
        with contextlib.suppress(Ended):
            await driver.fresh()
            await _go_broke(driver)
            while driver.clock < LIMIT_SECONDS:
                in_hand = _slots_in_hand(driver)
                await driver.wait(max(0.5, driver.referee.quiet_seconds()))
        if in_hand and driver.state.phase == "lost":
            button = (await endings.at_rest(driver)).boxes["restart"]
            return await endings.latch(driver, button, wait=False)
    raise OutOfReach
