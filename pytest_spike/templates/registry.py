"""From a template's name, or the `module:name` of a user's, to the template."""

import functools
import importlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pytest_spike.core.errors import Refusal
from pytest_spike.core.package import USUAL_SIZE, SizeLimit
from pytest_spike.core.text import nearest
from pytest_spike.templates.base import BaseTemplate

if TYPE_CHECKING:
    from pytest_spike.templates.own.declaration import Template


class _BuiltIn(NamedTuple):
    """`caveat` is shown wherever its pass rate is. One that is written with the public API has its `version` here."""

    module: str
    name: str
    version: int | None = None
    caveat: str = ""
    size_limit: SizeLimit = USUAL_SIZE


_BUILT_IN = {
    "business-sim": _BuiltIn("templates.business_sim.template", "EDITION_2"),
    "business-sim@1": _BuiltIn("templates.business_sim.template", "TEMPLATE"),
    "business-sim@2": _BuiltIn("templates.business_sim.template", "EDITION_2"),
    "snake": _BuiltIn("genres.snake", "snake", 1),
    "any-game": _BuiltIn(
        "genres.any_game",
        "any_game",
        1,
        "With any-game, a pass means only that the game runs and responds. It says nothing of its rules or its brief.",
        SizeLimit(files=2000, megabytes=50),
    ),
}


def caveat(name: str) -> str:
    return _BUILT_IN[name].caveat if name in _BUILT_IN else ""


def meanings(name: str) -> Mapping[str, str]:
    """For a batch that has not stored them. Records with no template are the shop's."""
    return for_play(name if name in _BUILT_IN else "business-sim").meanings()


def of_declared(declared: "Template", reference: str = "", version: int | None = None) -> BaseTemplate:
    from pytest_spike.templates.own import parts
    from pytest_spike.templates.own.template import OwnTemplate

    parts.check_arguments(declared)
    if declared.name in _BUILT_IN and not version:
        raise parts.mistake(declared, f"a built-in template is called {declared.name}. Choose another name.")
    base = None
    if isinstance(declared.base, str):
        try:
            base = _found(declared.base, Path.cwd())
        except Refusal as refusal:
            raise parts.mistake(declared, f"in base: {refusal}") from None
    elif declared.base:
        base = of_declared(declared.base)
    return OwnTemplate(declared, reference, base, version)


@functools.cache
def _found(reference: str, folder: Path) -> BaseTemplate:
    """A user's module is looked for in the working folder, so that is part of the key."""
    if ":" in reference or reference.endswith(".py"):
        from pytest_spike.templates.own.loading import load

        return of_declared(load(reference), reference)
    if reference not in _BUILT_IN:
        raise Refusal(f"Unknown template {reference!r}; {nearest(reference, _BUILT_IN)} (Your own is MODULE:NAME.)")
    module, name, version, _, size_limit = _BUILT_IN[reference]
    found = getattr(importlib.import_module(f"pytest_spike.{module}"), name)
    template = found if isinstance(found, BaseTemplate) else of_declared(found, reference, version)
    template.size_limit = size_limit
    return template


def for_play(reference: str) -> BaseTemplate:
    """For a worker, which needs neither prompt nor scaffold."""
    return _found(reference, Path.cwd())


def get(reference: str) -> BaseTemplate:
    """Whatever is wrong with it is refused here."""
    template = for_play(reference)
    if not template.is_built_in:
        template.prompt()
        template.scaffold()
    return template
