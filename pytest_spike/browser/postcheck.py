"""Does a game boot in its standalone page, as a visitor gets it: on the real clock, with no help from the judge?"""

import asyncio

from playwright.async_api import Error

from pytest_spike.browser.chromium import Chromium
from pytest_spike.browser.faults import PageCrash, PageFault
from pytest_spike.browser.tab import Tab
from pytest_spike.core.text import one_line


async def boot_problem(browser: Chromium, page: bytes, has_booted: str) -> str | None:
    """`has_booted` is a JavaScript expression that is true in the game's frame once it is up."""

    # A frame holds an empty page, which is complete at once, until the game's own has been written.
    is_written = "document.querySelector('base')"
    is_up = f"() => {{ try {{ return Boolean({is_written}) && ({has_booted}) }} catch {{ return false }} }}"

    async def visit(tab: Tab) -> str | None:
        errors: list[Error] = []
        tab.page.on("pageerror", lambda error: errors.append(error))
        await tab.page.goto(tab.url())
        for _ in range(150):
            tab.calls += 1
            for frame in tab.page.main_frame.child_frames:
                try:
                    if await frame.evaluate(is_up):
                        return None
                except Error:
                    if not frame.is_detached() and tab.page.is_closed():
                        raise
            await asyncio.sleep(0.1)
        return "the game did not boot in 15 s" + (f": {one_line(errors[0].message, 200)}" if errors else "")

    try:
        return await browser.play({"index.html": page}, visit)
    except (PageFault, PageCrash) as error:
        return str(error)
