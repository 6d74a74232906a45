"""How a page is shown and run."""

from dataclasses import dataclass, field

from pytest_spike.core.package import GameLimits

DEFAULT_LOCALE = "en-US"


@dataclass(frozen=True)
class Setup:
    """A page's window and frame rate, and the limits at which it counts as hung."""

    window: tuple[int, int] = (960, 640)
    fps: int = 60
    limits: GameLimits = field(default_factory=GameLimits)
