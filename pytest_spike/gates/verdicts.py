"""The verdicts that a template's checks add up to."""

from collections.abc import Collection
from typing import cast

from pytest_spike.core.briefs import Brief, is_unchanged
from pytest_spike.core.package import Files
from pytest_spike.core.text import one_line
from pytest_spike.core.verdict import Box, Verdict
from pytest_spike.gates.parts import Failure
from pytest_spike.gates.template import BUILDS, EDITS, STRUCTURE, Template

_OF_THE_PICTURE = ("wiring", "control", "render", "live")


def passing(template: Template) -> Verdict:
    return Verdict(passed=True, gates=dict.fromkeys(template.checks, True))


def failing(template: Template, failure: Failure, passed: Collection[str] = ()) -> Verdict:
    """The failed check is false, those that `passed` before it are true, and the rest were not reached."""
    check = EDITS if failure.check == EDITS.name else template.checks[failure.check]
    gates = {name: True if name in passed else None for name in template.checks} | {check.name: False}
    detail = one_line(failure.detail, 900)
    return Verdict(
        passed=False,
        reasons=[f"{check.name}: {detail}"],
        gates=gates,
        gate=check.name,
        stage=check.stage,
        system=check.system,
        detail=detail,
        box=cast(Box, failure.box),
    )


def inspect(template: Template, files: Files, passed: set[str]) -> None:
    """Try the checks that need no browser, apart from the size limits. Raises a `Failure`."""
    if "index.html" not in files:
        raise Failure(STRUCTURE.name, "index.html is missing from the top of the game's folder")
    for each in reversed(list(template.lineage())):
        if each.own.inspect:
            each.own.inspect(files, passed)
    passed.add(STRUCTURE.name)
    if template.recipe:
        passed.add(BUILDS.name)


def over_the_limits(template: Template, files: Files) -> Verdict | None:
    """The verdict on files that cannot be a game."""
    problem = template.package_problem(files)
    if problem:
        return failing(template, Failure(STRUCTURE.name, problem))
    return None


def unchanged(template: Template, files: Files, brief: Brief) -> Verdict | None:
    """The verdict on a game that was to be edited, and was not."""
    if not is_unchanged(brief, files):
        return None
    return failing(
        template, Failure(EDITS.name, "the game was handed back as it was, with no change"), [STRUCTURE.name]
    )


def before_play(template: Template, files: Files) -> Verdict | None:
    """The verdict on a game, as it would be played, that need not be played to fail."""
    passed: set[str] = set()
    try:
        inspect(template, files, passed)
    except Failure as failure:
        return failing(template, failure, passed)
    return None


def classified(template: Template, verdict: Verdict) -> Verdict:
    """A runner's own verdict, with the stage and system of its failure. Its gates may have names of their own."""
    if not verdict.gate:
        return verdict
    check = template.checks.get(verdict.gate)
    if check:
        return verdict.model_copy(update={"stage": check.stage, "system": check.system})

    group = verdict.gate.partition(".")[0]
    alike = [check for name, check in template.checks.items() if name.startswith(f"{group}.")]
    if alike:
        is_agreed = len({check.system for check in alike}) == 1
        system = alike[0].system if is_agreed else "presentation"
        return verdict.model_copy(update={"stage": alike[0].stage, "system": system})
    if verdict.gate.startswith(STRUCTURE.name) or verdict.gate == "build":
        return verdict.model_copy(update={"stage": STRUCTURE.stage})
    if template.design and any(word in verdict.gate.lower() for word in _OF_THE_PICTURE):
        return verdict.model_copy(update={"stage": "seven_gate", "system": "presentation"})
    return verdict.model_copy(update={"stage": "seven_gate"})
