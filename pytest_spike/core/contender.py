"""What makes two cells the same experiment. Resuming, pooling and comparing all go by this."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from pytest_spike.core.briefs import Brief
from pytest_spike.core.text import digest, one_line

IMPORTED = "imported"  # the generator of games that existed already
_OF_ONE_MODEL = ("id", "params", "max_tokens", "own_prompt", "own_thinking_budget")  # the rest are the batch's
_HASHES = ("prompts", "scaffold", "gates", "own_prompt", "start")


class Change(NamedTuple):
    """One difference between two experiments. `field` is its name in the code, and `label` a user's."""

    field: str
    label: str
    old: object
    new: object

    def __str__(self) -> str:
        if self.field in _HASHES:
            return f"an edit to {self.label}"
        return f"{self.label} was {one_line(repr(self.old), 80)} and is now {one_line(repr(self.new), 80)}"


class Contender(BaseModel):
    """A model with its settings, prompt and generator: all that decides how its games are built."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    source: str = Field(title="the kind of results")
    generator: str = Field(title="the generator")
    runner: str | None = Field(default=None, title="--runner")
    prompts: str | None = Field(default=None, title="the prompts")  # None: the generator is not sent them
    scaffold: str | None = Field(default=None, title="the scaffold")
    libraries: list[str] = Field(default=[], title="--libraries")  # the addresses that the model is offered
    thinking_budget: int = Field(default=0, title="--thinking-budget")
    max_iters: int = Field(default=0, title="--max-iters")
    no_design: bool = Field(default=False, title="--no-design")
    one_shot: bool = Field(default=False, title="--one-shot")
    reviewer: str | None = Field(default=None, title="--reviewer")
    judged_again_from: str | None = Field(default=None, title="the batch that it was judged again from")
    id: str = Field(title="the id")
    params: dict[str, Any] = Field(default={}, title="the parameters")
    max_tokens: int = Field(default=0, title="--max-tokens")
    own_prompt: str | None = Field(default=None, title="the prompt")  # the hash of one that --prompts gave
    own_thinking_budget: int | None = Field(default=None, title="the thinking budget")

    @functools.cached_property
    def hash(self) -> str:
        """The hash of its settings.

        A field at its default is left out, so that adding one keeps every stored hash valid.
        """
        return digest(self.model_dump(exclude_defaults=True))[:16]

    def changes(self, new: "Contender", name: str) -> list[Change]:
        """Why the hashes differ, if they do. `name` is the model's."""
        found = []
        for field, info in Contender.model_fields.items():
            label = str(info.title)
            if field in _OF_ONE_MODEL:
                label += f" of model {name}"
            if getattr(self, field) != getattr(new, field):
                found.append(Change(field, label, getattr(self, field), getattr(new, field)))
        return found

    def in_place_of(self, other: "Contender") -> "Contender":
        """The other one's model, under this one's batch-wide settings."""
        return self.but(**{field: getattr(other, field) for field in _OF_ONE_MODEL})

    def but(self, **changed: object) -> "Contender":
        """A copy with some fields changed."""
        return Contender.model_validate(self.model_dump() | changed)


class TemplateFacts(BaseModel):
    """What a batch keeps of its template, so that it can be resumed and reported on without it."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    reference: str  # as --template names it
    name: str
    gate_version: int | str  # the number of a built-in one, or a hash
    gate_sources: str | None = None  # their hash, if `gate_version` was kept from an earlier way of hashing
    locale: str
    meanings: dict[str, str] = {}
    caveat: str = ""
    search_frames: int | None = None  # None: it was stored before there was a search

    @property
    def surface(self) -> str:
        """The judge's version, as records name it."""
        return f"{self.name}/gates-{self.gate_version}"

    def changes(self, new: "TemplateFacts") -> list[Change]:
        if self.name != new.name:
            return [Change("template", "the template", self.name, new.name)]
        versions = {self.gate_version, self.gate_sources} - {None}
        if versions.isdisjoint((new.gate_version, new.gate_sources)):
            return [Change("gates", "the gates", self.gate_version, new.gate_version)]
        if self.search_frames and new.search_frames and self.search_frames != new.search_frames:
            return [Change("search", "limits.search_frames", self.search_frames, new.search_frames)]
        if self.locale != new.locale:
            return [Change("locale", "the locale", self.locale, new.locale)]
        return []


def brief_changes(old: Mapping[str, Brief], new: Mapping[str, Brief]) -> list[Change]:
    """How the briefs that both have differ. More briefs are no change, and nor are other tags."""
    changes = []
    for name, was in old.items():
        now = new.get(name, was)
        if now.text != was.text:
            changes.append(Change("brief", f"the brief of {name}", was.text, now.text))
        if now.goal != was.goal:
            changes.append(Change("goal", f"the goal of {name}", was.goal, now.goal))
        if now.start_files != was.start_files:
            changes.append(Change("start", f"the game that {name} starts from", was.start_files, now.start_files))
    return changes


def fingerprint(contender: Contender, surface: str, prefix: str, brief: str) -> str:
    """The hash of all that shapes one cell's outcome, by which a record is checked when its ledger is gone."""
    return digest(contender.hash, surface, prefix, brief)[:16]
