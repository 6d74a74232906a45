"""From a template's name, or the `module:name` of a user's, to the template."""

import functools
from pathlib import Path

from pytest_spike.core.errors import Refusal
from pytest_spike.core.text import nearest
from pytest_spike.gates.template import Template

NAMES = ("business-sim", "business-sim@2", "snake", "any-game")


def built_in(name: str) -> Template | None:
    """Each is imported only when it is asked for, since every start of a run pays for it."""
    if name in ("business-sim", "business-sim@2"):
        from pytest_spike.genres.shop import shop

        return shop
    if name == "snake":
        from pytest_spike.genres.snake import snake

        return snake
    if name == "any-game":
        from pytest_spike.genres.any_game import any_game

        return any_game
    return None


def completed(template: Template) -> Template:
    """A user's template, with the name of its base looked up. What is wrong with it is refused."""
    place, base = template.place, template.base
    if template is built_in(template.name):
        return template
    if template.name in NAMES:
        raise Refusal(f"{place}: a built-in template is called {template.name}. Choose another name.")
    if isinstance(base, Template):
        completed(base)
    elif isinstance(base, str):
        try:
            template.base = for_play(base)
        except Refusal as refusal:
            raise Refusal(f"{place}: in base: {refusal}") from None
    elif base is not None:
        raise Refusal(f"{place}: base is a Template or a template's name, not {base!r}.")
    elif not template.own_gates:
        raise Refusal(f"{place}: the template {template.name} has no gate and no base. Add a gate, or base='any-game'.")
    _refuse_a_device_for_a_contract(template)
    return template


def _refuse_a_device_for_a_contract(template: Template) -> None:
    *_, root = template.lineage()
    if template.setup.device and root.name in NAMES and root.name != "any-game":
        raise Refusal(
            f"{template.place}: {root.name} is played on a desktop, in a window of its own size. "
            "Remove device, or use base='any-game'."
        )


@functools.cache
def _users(reference: str, folder: Path) -> Template:
    """A user's module is looked for in the working folder, so that is part of the key."""
    from pytest_spike.gates.loading import load_users

    template = completed(load_users(reference))
    if template.name not in NAMES:
        template.reference = reference
    return template


def for_play(reference: str) -> Template:
    """The template, for a browser's process, which needs neither its prompt nor its scaffold."""
    if ":" in reference or reference.endswith(".py"):
        return _users(reference, Path.cwd())
    template = built_in(reference)
    if template is None:
        raise Refusal(f"Unknown template {reference!r}; {nearest(reference, NAMES)} (Your own is MODULE:NAME.)")
    return template


def load(reference: str, libraries: Path | None = None) -> Template:
    """The template, with its gates hashed and its files read, so that any mistake is refused before a run."""
    template = for_play(reference)
    if template.name not in NAMES:
        _ = template.facts(), template.prompt, template.scaffold, template.whole_briefs
    return template.using(libraries)
