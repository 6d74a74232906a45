"""The phones, tablets and desktops that Playwright describes."""

import functools
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from pytest_spike.core.text import nearest


class Device(NamedTuple):
    """One of them. One that `has_touch` has no keyboard and no mouse."""

    name: str
    window: tuple[int, int]
    pixel_ratio: float
    has_touch: bool
    is_mobile: bool
    user_agent: str


def _ask_playwright() -> dict[str, Any]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        return dict(playwright.devices)


@functools.cache
def _descriptions() -> dict[str, Any]:
    with ThreadPoolExecutor(1) as thread:  # the synchronous API refuses a thread that runs an event loop
        return thread.submit(_ask_playwright).result()


def device_named(given: str) -> Device:
    """Raises ValueError if there is none. Letter case does not matter."""
    names = {name.casefold(): name for name in _descriptions()}
    name = names.get(given.strip().casefold())
    if not name:
        hint = nearest(given, names.values())
        if hint.startswith("choose"):
            hint = "name one of Playwright's, such as Pixel 7 or iPhone 14."
        raise ValueError(f"there is no device {given!r}; {hint}")
    told = _descriptions()[name]
    window = (told["viewport"]["width"], told["viewport"]["height"])
    return Device(name, window, told["device_scale_factor"], told["has_touch"], told["is_mobile"], told["user_agent"])
