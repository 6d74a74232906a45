"""How a page is shown and run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Setup:
    """An `open_ended` page may be any game: its uncaught errors are collected and it plays on, however slowly."""

    window: tuple[int, int] = (960, 640)
    fps: int = 30
    open_ended: bool = False
    reads_text: bool = False
