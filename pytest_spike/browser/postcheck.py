"""Does a game boot in its player page, as a visitor would get it: on the real clock, with no help from the judge?"""

import asyncio

from playwright.async_api import Error

from pytest_spike.browser.chromium import Chromium
from pytest_spike.browser.faults import Mishap, PageFault
from pytest_spike.browser.tab import Tab
from pytest_spike.core.package import Files
from pytest_spike.core.text import one_line

_PHASE = "() => { try { return window.spike.snapshot().phase } catch { return null } }"


async def boot_problem(browser: Chromium, files: Files) -> str | None:
    async def visit(tab: Tab) -> str | None:
        errors: list[Error] = []
        tab.page.on("pageerror", lambda error: errors.append(error))
        await tab.page.goto(tab.url())
        for _ in range(150):
            tab.calls += 1
            for frame in tab.page.main_frame.child_frames:
                try:
                    if await frame.evaluate(_PHASE) in ("ready", "playing"):
                        return None
                except Error:
                    if not frame.is_detached() and tab.page.is_closed():
                        raise
            await asyncio.sleep(0.1)
        return "the game did not boot in 15 s" + (f": {one_line(errors[0].message, 200)}" if errors else "")

    try:
        return await browser.play(files, visit)
    except (PageFault, Mishap) as error:
        return str(error)
