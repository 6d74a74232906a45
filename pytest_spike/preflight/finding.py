"""One result of the preflight."""

from typing import Literal, NamedTuple

Level = Literal["ok", "warn", "refuse"]


class Finding(NamedTuple):
    """What was found, in a line for the user, and whether the run may go on."""

    level: Level
    text: str
