"""Where a Chromium is on this machine."""

import os
import shutil
from pathlib import Path

from pydantic import BaseModel

from pytest_spike.core.errors import InfraFault

MARKER = "--spike-owner"  # on a browser's command line, so that preflight can tell whose it is
SETTING = "SPIKE_CHROMIUM"
CURE = f"Run `spike install-browser`, install your system's chromium package, or set {SETTING} to a Chrome's path."

_SHELLS = ("chromium-headless-shell", "chrome-headless-shell")  # these play a game with a quarter less CPU
_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "microsoft-edge")
_PLACES = (
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    r"%ProgramFiles%\Google\Chrome\Application\chrome.exe",
    r"%LocalAppData%\Google\Chrome\Application\chrome.exe",
    r"%ProgramFiles(x86)%\Microsoft\Edge\Application\msedge.exe",
)


class NoBrowser(InfraFault):
    """No browser can be started, so trying again is no use."""


class BrowserFacts(BaseModel):
    """What a browser that has started says of itself."""

    version: str
    sandboxed: bool
    missing: str  # the letters asked about that it cannot draw
    fonts: list[str]  # the common families that it has


def candidates(playwrights: str) -> list[str]:
    """The browsers to try, best first: the setting alone, else a headless shell, Playwright's own, the system's."""
    chosen = os.environ.get(SETTING)
    if chosen:
        program = shutil.which(chosen)
        if not program:
            raise NoBrowser(f"No browser: {SETTING} is {chosen}, which is not a program. Correct or unset it.")
        return [program]
    paths = [*map(shutil.which, _SHELLS), playwrights, *map(shutil.which, _NAMES), *map(os.path.expandvars, _PLACES)]
    existing = [path for path in paths if path and Path(path).is_file()]
    if not existing:
        raise NoBrowser(f"No browser: no Chromium or Chrome was found. {CURE}")
    return existing
