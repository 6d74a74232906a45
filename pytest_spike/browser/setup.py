"""How a page is shown and run."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from pytest_spike.browser.devices import Device
from pytest_spike.browser.libraries import Libraries
from pytest_spike.core.package import GameLimits

DEFAULT_LOCALE = "en-US"


@dataclass(frozen=True)
class Setup:
    """A page's window, frame rate and device, and the limits at which it counts as hung."""

    window: tuple[int, int] = (960, 640)
    fps: int = 60
    limits: GameLimits = field(default_factory=GameLimits)
    device: Device | None = None

    @property
    def is_touch(self) -> bool:
        """Whether it is played by touch alone."""
        return bool(self.device and self.device.has_touch)


class Surroundings(NamedTuple):
    """What stays the same for a game, however often it is loaded."""

    locale: str = DEFAULT_LOCALE
    device: Device | None = None
    libraries: Libraries | None = None
    is_site: bool = False  # a build made it, so it may name its files from the root
    most_seconds: float = math.inf  # for which it may hold the browser
