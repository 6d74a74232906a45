"""One purchase, set beside an idle play under the same seed."""

import contextlib
from collections.abc import AsyncIterator

from pytest_spike.gates import pixels
from pytest_spike.gates.paired import PairedRun
from pytest_spike.gates.pixels import alike, crop
from pytest_spike.genres.shop import setup_moves
from pytest_spike.genres.shop.checks import GateFailure
from pytest_spike.genres.shop.driver import Ended, GameDriver
from pytest_spike.genres.shop.player import Buy
from pytest_spike.genres.shop.screen_checker import View

_BUY_AT = 3.5  # seconds into play, when every slot has had time to open
_LOOKS = (5.2, 8.2)


async def _until(driver: GameDriver, seconds: float) -> View:
    return await driver.view(driver.referee.origin + seconds - driver.clock)


async def idle_run(driver: GameDriver) -> PairedRun[View]:
    """The first moments of a game in which nothing is done."""

    async def views() -> AsyncIterator[View]:
        if driver.state.phase != "playing":
            return
        with contextlib.suppress(Ended):
            await driver.look(await _until(driver, _BUY_AT))
            for seconds in _LOOKS:
                if driver.clock < driver.referee.origin + seconds:
                    yield await _until(driver, seconds)

    return await PairedRun.record(driver.game, views())


async def first_purchase(driver: GameDriver, idle: PairedRun[View]) -> None:
    """Buy one thing, and compare with the idle run."""

    async def views(seed: int) -> AsyncIterator[View]:
        await driver.fresh(seed)
        await driver.wait(driver.referee.origin + _BUY_AT - driver.clock)
        move = Buy(setup_moves.by_price(driver.design)[0])
        if len(idle.first) == len(_LOOKS) and driver.referee.is_legal(move):
            await driver.play(move)
        if any(driver.state.board):
            for seconds in _LOOKS:
                yield await _until(driver, seconds)

    pairs = idle.beside(views)
    first_pair = await anext(pairs, None)
    if not first_pair:
        return
    unbought, view = first_pair
    item = next(filter(None, view.state.board))
    name = f"cell {view.state.board.index(item)}"
    coins_box = view.state.boxes["coins"]
    has_stale_coins = alike(crop(view.picture, coins_box, 0), crop(unbought.picture, coins_box, 0))
    if alike(view.tile(name), unbought.tile(name)):
        unbought_later, view = await anext(pairs)
        box = view.state.boxes[name]
        if alike(view.tile(name), unbought_later.tile(name)):
            raise GateFailure("D_render", f"bought {item}, but nothing is drawn in its {name} {box}", box)
        was_covered = pixels.changed_area(unbought.tile(name), unbought_later.tile(name), pixels.STRONG)
        if not was_covered:
            raise GateFailure("E_live", f"bought {item}, but it took more than 1 s to appear in {name}", box)
    if has_stale_coins:
        change = f"a purchase took the coins from {unbought.state.coins:g} to {view.state.coins:g}"
        raise GateFailure("E_live", f"{change}, but the picture in coinsBox {coins_box} is as before", coins_box)
    await driver.look(view)
