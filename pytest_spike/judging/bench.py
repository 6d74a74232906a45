"""Games that stay open in a browser, for an ordinary test to play."""

import asyncio
import contextlib
from collections.abc import Coroutine
from pathlib import Path
from typing import Any

from anyio.abc import TaskStatus
from anyio.from_thread import start_blocking_portal

from pytest_spike.browser.chromium import Chromium
from pytest_spike.browser.controls import Controls
from pytest_spike.browser.faults import PageCrash, PageFault
from pytest_spike.browser.libraries import Libraries
from pytest_spike.browser.setup import Setup, Surroundings
from pytest_spike.browser.tab import Tab
from pytest_spike.core.config import Limits
from pytest_spike.core.errors import Refusal, SpikeError
from pytest_spike.core.package import Files
from pytest_spike.gates.game import Game
from pytest_spike.gates.steps import Steps
from pytest_spike.gates.template import Template
from pytest_spike.genres import catalog
from pytest_spike.judging.sites import SiteBuilder
from pytest_spike.system.folders import read_folder
from pytest_spike.system.importing import refuse_optimized_python

_MOST_BYTES, _MOST_FILES = 100 * 2**20, 5000


async def _as_played(files: Files, template: Template) -> Files:
    if not template.recipe:
        return files
    built = await SiteBuilder(template, template.recipe, Limits()).build(files)
    assert not built.problem, built.problem
    return built.site


class Bench:
    """Its browsers run in a thread of their own, so that it suits any test's event loop."""

    def __init__(self) -> None:
        self._stack = contextlib.ExitStack()
        self._portal = self._stack.enter_context(start_blocking_portal())
        self._over = asyncio.Event()

    async def open(
        self,
        folder: str | Path,
        template: Template | str | None = None,
        seed: int = 0,
        libraries: str | Path | None = None,
    ) -> Game:
        """Load the game in a folder. `template` gives the device, the locale, the scaffold and the build step."""
        refuse_optimized_python()
        if not Path(folder).is_dir():
            raise Refusal(f"{folder} is not a folder with an index.html.")
        files: Files = read_folder(Path(folder), _MOST_BYTES, _MOST_FILES).files
        setup = Setup()
        around = Surroundings(libraries=Libraries(Path(libraries)) if libraries else None)
        if template:
            found = catalog.load(template) if isinstance(template, str) else catalog.completed(template)
            setup = found.setup
            around = Surroundings(found.locale or around.locale, setup.device, around.libraries, bool(found.recipe))
            files = await _as_played({**found.scaffold, **files}, found)
        if "index.html" not in files:
            raise Refusal(f"{folder} is not a folder with an index.html.")
        _, steps = await asyncio.to_thread(self._portal.start_task, self._hold, files, setup, around, seed)
        return Game(steps, files, seed)

    async def _hold(
        self, files: Files, setup: Setup, around: Surroundings, seed: int, *, task_status: TaskStatus[Steps]
    ) -> None:
        """Keep a game open until the test is over, or until the game breaks its page."""
        loaded: list[Steps] = []

        async def use(tab: Tab) -> None:
            tab.skip_paint = False  # a test cannot be played a second time
            await tab.use(setup)
            controls = Controls(tab)
            await controls.begin(seed)
            tab.is_idle = True
            loaded.append(Steps(controls, relay))
            task_status.started(loaded[0])
            await self._over.wait()

        async def relay(step: Coroutine[Any, Any, Any]) -> Any:
            try:
                return await asyncio.wrap_future(self._portal.start_task_soon(lambda: step))
            except Exception:
                if loaded[0].trouble:  # the page may be gone, and the watchdog knows why
                    await asyncio.sleep(1)
                    raise loaded[0].trouble from None
                raise

        ending: Exception = SpikeError("the test is over, and its game closed")
        browser = Chromium()
        try:
            await browser.play(files, use, around)
        except (PageFault, PageCrash) as fault:
            ending = AssertionError(str(fault))
        except SpikeError as error:
            ending = error
        if loaded:
            loaded[0].trouble = ending
        await browser.close()
        if not loaded:
            raise ending

    def close(self) -> None:
        self._portal.call(self._over.set)
        self._stack.close()
