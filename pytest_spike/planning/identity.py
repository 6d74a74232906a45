"""What shapes a cell's outcome. Cells may share a batch, or a row of a report, only if none of it differs."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

from pytest_spike.core.text import one_line


def _named(label: str) -> Any:
    return field(metadata={"label": label})


@dataclass(frozen=True)
class ModelIdentity:
    """How one model is asked."""

    name: str = _named("the spelling")
    id: str = _named("the id")
    params: dict[str, Any] = _named("the parameters")
    max_tokens: int = _named("--max-tokens")


@dataclass(frozen=True)
class BriefIdentity:
    """One variant's sentence."""

    name: str = _named("the spelling")
    text: str = _named("the brief")


@dataclass(frozen=True)
class BuildIdentity:
    """What decides how a game is built. Models and briefs are keyed by their names in folded case."""

    source: str = _named("the kind of results")
    generator: str = _named("the generator")
    runner: str | None = _named("--runner")  # None: unknown, or the built-in agent
    prompts: str | None = _named("the prompts")  # None: the generator is not sent them
    prefix: str = _named("--prefix")
    thinking_budget: int = _named("--thinking-budget")
    max_iters: int = _named("--max-iters")
    no_design: bool = _named("--no-design")
    reviewer: str | None = _named("--reviewer")
    scaffold: str | None = field(default=None, metadata={"label": "the scaffold"})
    max_tokens: int = 0  # the batch's own, for a model that has none
    models: dict[str, ModelIdentity] = field(default_factory=dict)
    briefs: dict[str, BriefIdentity] = field(default_factory=dict)


@dataclass(frozen=True)
class VerdictIdentity:
    """What decides a game's verdict."""

    template: str = _named("the template")
    gate_version: int | str = _named("the gate version")


class Change(NamedTuple):
    """One difference between two experiments. `field` is its name in the code, and `label` a user's."""

    field: str
    label: str
    old: object
    new: object

    def __str__(self) -> str:
        if self.field in ("prompts", "scaffold") or (self.field == "gate_version" and isinstance(self.new, str)):
            return f"an edit to {'the gates' if self.field == 'gate_version' else self.label}"
        return f"{self.label} was {one_line(repr(self.old), 80)} and is now {one_line(repr(self.new), 80)}"


_UNKNOWN_IF_NONE = ("runner", "prompts")


def _changes(old: Any, new: Any, of: str = "") -> Iterator[Change]:
    for each in fields(old):
        was, now = getattr(old, each.name), getattr(new, each.name)
        unknown = each.name in _UNKNOWN_IF_NONE and None in (was, now)
        if "label" in each.metadata and was != now and not unknown:
            yield Change(each.name, each.metadata["label"] + of, was, now)


@dataclass(frozen=True)
class Identity:
    """An experiment."""

    build: BuildIdentity
    verdict: VerdictIdentity

    def diff(self, new: "Identity") -> list[Change]:
        """Of models and briefs, only those that both have are compared: more of either is no change."""
        changes = [*_changes(self.verdict, new.verdict), *_changes(self.build, new.build)]
        for key, model in self.build.models.items():
            if key in new.build.models:
                changes += _changes(model, new.build.models[key], f" of model {key}")
        for key, brief in self.build.briefs.items():
            if key in new.build.briefs:
                changes += _changes(brief, new.build.briefs[key], f" of {key}")
        return changes

    def only(self, models: Collection[str], variants: Collection[str] | None = None) -> "Identity":
        """As it bears on some models, and on some or all of the variants."""
        model_keys = {name.casefold() for name in models}
        brief_keys = self.build.briefs if variants is None else {name.casefold() for name in variants}
        build = replace(
            self.build,
            models={key: model for key, model in self.build.models.items() if key in model_keys},
            briefs={key: brief for key, brief in self.build.briefs.items() if key in brief_keys},
        )
        return Identity(build, self.verdict)

    def followed_by(self, later: "Identity") -> "Identity":
        """A batch's identity after a further run, which may name only some of its models and briefs."""
        build = replace(
            later.build,
            runner=later.build.runner or self.build.runner,
            models=self.build.models | later.build.models,
            briefs=self.build.briefs | later.build.briefs,
        )
        return Identity(build, later.verdict)
