"""Games that stay open in a browser, for an ordinary test to play."""

import asyncio
import threading
from pathlib import Path

from pytest_spike.browser.chromium import Chromium
from pytest_spike.browser.controls import Controls
from pytest_spike.browser.faults import PageCrash, PageFault
from pytest_spike.browser.setup import Setup
from pytest_spike.browser.tab import Tab
from pytest_spike.core.errors import Refusal, SpikeError
from pytest_spike.core.folders import read_folder
from pytest_spike.core.interpreter import refuse_optimized_python
from pytest_spike.core.package import Files
from pytest_spike.templates import registry
from pytest_spike.templates.own.declaration import Template
from pytest_spike.templates.own.game import Game
from pytest_spike.templates.own.link import Link

_MOST_BYTES, _MOST_FILES = 100 * 2**20, 5000
_LOOK_SECONDS = 0.1


class Bench:
    """Its browsers run in a thread of their own, so that it suits any test's event loop."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._holders: list[asyncio.Task[None]] = []

    async def open(self, folder: str | Path, template: Template | str | None = None, seed: int = 0) -> Game:
        """`template` gives the window, the frame rate and the scaffold."""
        refuse_optimized_python()
        setup = Setup(fps=60)
        scaffold: Files = {}
        if template:
            found = registry.get(template) if isinstance(template, str) else registry.of_declared(template)
            setup, scaffold = found.setup, found.scaffold()
        own = read_folder(Path(folder), _MOST_BYTES, _MOST_FILES).files if Path(folder).is_dir() else None
        if own is None or "index.html" not in {*scaffold, *own}:
            raise Refusal(f"{folder} is not a folder with an index.html.")
        setup = Setup(setup.window, setup.fps, open_ended=True, reads_text=True)
        opening = asyncio.run_coroutine_threadsafe(self._open({**scaffold, **own}, setup, seed), self._loop)
        return await asyncio.wrap_future(opening)

    async def _open(self, files: Files, setup: Setup, seed: int) -> Game:
        loaded: asyncio.Future[Game] = self._loop.create_future()
        self._holders.append(asyncio.create_task(_hold(files, setup, seed, loaded)))
        return await loaded

    def close(self) -> None:
        async def close_all() -> None:
            for holder in self._holders:
                holder.cancel()
            await asyncio.gather(*self._holders, return_exceptions=True)

        asyncio.run_coroutine_threadsafe(close_all(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


async def _hold(files: Files, setup: Setup, seed: int, loaded: "asyncio.Future[Game]") -> None:
    link = Link()

    async def use(tab: Tab) -> None:
        tab.skip_paint = False  # a test cannot be played a second time
        await tab.use(setup)
        controls = Controls(tab, seed)
        await controls.reset()
        loaded.set_result(Game(controls, link, files))
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            if not link.is_busy:
                tab.calls += 1  # the page is not what is being waited for

    ending: BaseException = SpikeError("the test is over, and its game closed")
    browser = Chromium()
    try:
        await browser.play(files, use)
    except (PageFault, PageCrash) as fault:
        ending = AssertionError(str(fault))
    except Exception as error:
        ending = error
    finally:
        link.close(ending)
        if not loaded.done():
            loaded.set_exception(ending)
        await browser.close()
