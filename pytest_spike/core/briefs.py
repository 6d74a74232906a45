"""A brief: what one game is to be about, and what a player must be able to reach in it."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from pytest_spike.core.package import Files

_MEANINGS = {
    "win": "a player can win the game or a level, and the screen then says so",
    "score": "a player can raise the score again and again, and the screen shows it",
    "lose": "a player can lose, and the screen then says so",
    "respond": "it responds to the player, and needs no score or ending",
}
GOALS = tuple(_MEANINGS)
SAYS = "says:"
MANY = 20  # briefs, from which one repeat of each is a fair sample


def checked_goal(goal: object) -> str:
    """A goal as it is recorded. Raises ValueError if it is none."""
    if isinstance(goal, str):
        text = goal.strip()
        if text.casefold() in GOALS:
            return text.casefold()
        words = text[len(SAYS) :].strip()
        if text.casefold().startswith((SAYS, "says：")) and words:
            return SAYS + words
    raise ValueError(f"{goal!r} is no goal; write {', '.join(GOALS)}, or says: and some words")


class Brief(BaseModel):
    """One brief. Its tags are whatever else its author said of it, such as its genre."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    name: str = ""
    text: str = ""
    goal: str | None = None
    tags: dict[str, str] = {}
    start: Path | None = Field(default=None, exclude=True)  # the folder of a game to edit, on this machine
    start_files: dict[str, str] = {}  # the `gist` of each of that game's files

    @property
    def as_told(self) -> str:
        """Its text, with the goal that the builder must make reachable."""
        if self.goal is None:
            return self.text
        if self.goal.startswith(SAYS):
            return f"{self.text}\nGoal: a player can make the screen say “{self.goal.removeprefix(SAYS)}”."
        return f"{self.text}\nGoal: {_MEANINGS[self.goal]}."


def gist(content: bytes) -> str:
    """A hash of a file that white space does not change."""
    return hashlib.sha256(b"".join(content.split())).hexdigest()[:12]


def is_unchanged(brief: Brief, files: Files) -> bool:
    """Whether a game is the one that its brief asks to edit. A new file that no other names changes nothing."""
    start = brief.start_files
    if not start or any(gist(files.get(path, b"")) != start[path] for path in start):
        return False
    names = [path.rpartition("/")[2].encode() for path in files.keys() - start.keys()]
    return not any(name in files.get(path, b"") for name in names for path in start)


def brief_of(given: object) -> object:
    if isinstance(given, Brief):
        return given
    if isinstance(given, str):
        given = {"brief": given}
    if not isinstance(given, dict):
        raise ValueError('a brief is a sentence, or a table with the key "brief"')

    fields = {str(key).strip().lower(): value for key, value in given.items()}
    text = fields.pop("brief", None)
    if not isinstance(text, str) or not text.strip():
        raise ValueError('a brief needs a sentence, which in a table has the key "brief"')
    goal = fields.pop("goal", None) or None
    if goal is not None:
        goal = checked_goal(goal)
    fields.pop("name", None)
    start = fields.pop("start", None)
    tags = {key: str(value) for key, value in fields.items() if value != ""}
    return Brief(text=text, goal=goal, tags=tags, start=Path(str(start)) if start else None)


WrittenBrief = Annotated[Brief, BeforeValidator(brief_of)]  # as a template or the config gives it, under its name


def named(briefs: Mapping[str, Brief]) -> dict[str, Brief]:
    return {name: brief.model_copy(update={"name": name}) for name, brief in briefs.items()}
