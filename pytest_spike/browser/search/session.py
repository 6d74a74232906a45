"""One search, from our side: load the rewritten game, let the page work, and bring back a play."""

import re
import time
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from pytest_spike.browser.controls import Controls
from pytest_spike.browser.search.expose import Exposed, exposed
from pytest_spike.core.actions import Action, Play
from pytest_spike.core.errors import InfraFault
from pytest_spike.core.package import Files

MOST_SECONDS = 600  # of one search, after which it is an error and no verdict
_FRAMES_OF_A_LOAD = 8_000  # what loading the game again is charged
_KEY_IN_CODE = re.compile(
    r"""["'](?:Key|Digit)([A-Z\d])["']|\bKey([A-Z])\b|(?:[kK]ey\w*(?:\(\))?|\bk|case)\s*(?:={2,3}|\[|\.)?\s*["']([a-zA-Z\d])["']"""
)
_KEY_CODE = re.compile(
    r"(?:(?:key\w*|which|\bcode|\bk)\s*(?:={1,3}|[(\[:])|\bcase)\s*(4[89]|5[0-7]|6[5-9]|[78]\d|90)\b(?![.%])", re.I
)
_KEY_IN_WORDS = re.compile(r"(?:[>|'\"`\[]\s*|\b(?:[Pp]ress|KEY_)\s*)([A-Z])\]?(?:\s*[:-]\s*[<A-Z]| to |\b(?<=KEY_.))")
_WASD = re.compile(r"\bW\W?A\W?S\W?D\b|\bA\s?/\s?D\b|\bW\s?/\s?S\b|keys\.[wasd]\b")


class _Part(BaseModel):
    """Comes from the page, with camelCase keys."""

    model_config = ConfigDict(alias_generator=to_camel, defer_build=True)


class Claim(_Part):
    """What the page says is on the screen at the goal. A `number` is a level or a score, which rose at `frames`."""

    number: int | None = None
    frames: list[int] = []


class Extent(_Part):
    """Where the player got to, in the game's own coordinates."""

    left: float
    right: float
    top: float
    bottom: float
    has_y: bool


class Found(_Part):
    """How a search ended. With no `claim`, its `actions` are the best attempt."""

    actions: list[Action] = []
    opening: list[Action] = []  # those of them that start the game
    claim: Claim | None = None
    best_score: float | None = None
    extent: Extent | None = None
    frames: int = 0  # that were run
    spent: int = 0  # of the budget
    cannot_restore: bool = False
    needs_pixels: bool = False
    first_error: str = ""  # that the game threw on any path
    memory: Any = None


def _keys_in(source: str) -> list[str]:
    """The keys that a game names, besides the arrows and Space. Those that mute or pause are left out."""
    keys = ["".join(found).lower() for found in _KEY_IN_CODE.findall(source)]
    keys += [letter.lower() for letter in _KEY_IN_WORDS.findall(source)]
    keys += [chr(int(code)).lower() for code in _KEY_CODE.findall(source)]
    if _WASD.search(source):
        keys += "wasd"
    keys += [name for name in ("Enter", "Shift", "Control") if re.search(rf"[\"']{name}|\b{name}:", source, re.I)]
    return [key for key in dict.fromkeys(keys) if key not in ("p", "m")][:30]


class Search:
    """Looks for a way to a goal from where `play` leaves a game. `goal` is what goal.js needs to know of it."""

    def __init__(self, controls: Controls, files: Files, play: Play, goal: Mapping[str, Any]) -> None:
        self._controls = controls
        self._tab = controls.tab
        self._play = play
        self._exposed: Exposed = exposed(files, self._tab.requests.scripts_of_libraries())
        self._settings = {
            **goal,
            "branches": self._exposed.branches,
            "painters": self._exposed.painters,
            "keys": _keys_in(self._exposed.source),
            "usesPromises": bool(re.search(r"\bawait\b|\.then\(", self._exposed.source)),
            "paints": False,
        }
        self._deadline = 0.0

    async def by_restoring(self, frames: int, *, skips_painting: bool) -> Found:
        """The quick way. Leaving out the functions that only paint makes it quicker still, and a little less sure."""
        self._deadline = time.monotonic() + MOST_SECONDS
        if not self._tab.may_restore:
            return Found.model_validate({"cannotRestore": True})
        return await self._run({"frames": frames, "isExact": False, "skipsPainting": skips_painting})

    async def by_replaying(self, frames: int) -> Found:
        """The slow way, which is exact: each try loads the game afresh."""
        self._deadline = time.monotonic() + MOST_SECONDS
        found = Found()
        run = 0
        spent = 0
        while not found.claim and spent < frames:
            found = await self._run({"frames": frames, "isExact": True}, found.memory)
            run += found.frames
            spent += 2 * found.spent + _FRAMES_OF_A_LOAD
        return found.model_copy(update={"frames": run, "spent": spent})

    async def _run(self, settings: dict[str, Any], memory: Any = None) -> Found:
        with self._tab.searching(self._exposed.files, self._exposed.libraries, self._settings | settings):
            await self._controls.replay(self._play)
            answer = None
            while answer is None:
                if time.monotonic() > self._deadline:
                    raise InfraFault(f"the search took over {MOST_SECONDS} s; lower limits.search_frames")
                answer = await self._tab.search(memory)
        if "fault" in answer:
            raise InfraFault(f"the search broke down: {answer['fault'][:300]}")
        found = Found.model_validate(answer)
        self._settings["paints"] |= found.needs_pixels
        return found
