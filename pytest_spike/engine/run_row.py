"""The row that opens a run: what was asked for, how it differs from the defaults, and on what machine."""

import functools
import json
import os
import platform
import shlex
import sys
from collections.abc import Iterator
from importlib import metadata
from typing import Any

from pytest_spike.core.cells import Cell
from pytest_spike.core.config import BatchConfig, Experiment, Limits
from pytest_spike.core.text import one_line, storable
from pytest_spike.engine.preparation import Prepared
from pytest_spike.experiment.plan import Plan
from pytest_spike.llm.profiles import Profile
from pytest_spike.store.rows import ModelFacts, RunRow, brief_fields
from pytest_spike.system.privacy import Privacy

_NEVER_A_DEVIATION = {
    "out_path",
    "models",
    "variants",
    "config_file",
    "libraries",
    "briefs",
    "prompts",
    "dry_run",
    "purpose",
    "runner_command",
    "template",
}


def _deviations(plan: Plan) -> Iterator[str]:
    """Each setting that differs from its default, in words."""
    for prefix, given, defaults in (
        ("", plan.config, BatchConfig()),
        ("limits.", plan.limits, Limits()),
        ("experiment.", plan.settings.experiment, Experiment()),
    ):
        for name, value in given:
            if name not in _NEVER_A_DEVIATION and value != getattr(defaults, name):
                yield f"{prefix}{name} = {value} (default: {getattr(defaults, name)})"
    for name, brief in plan.briefs.items():
        if plan.template.briefs.get(name) != brief:
            yield f"the brief of {name} is: {brief}"
    if plan.briefs.keys() != plan.template.briefs.keys():
        yield f"variants = {one_line(' '.join(plan.briefs), 300)} (default: all {len(plan.template.briefs)})"
    if plan.template.reference.removesuffix("@2") != plan.settings.experiment.template.removesuffix("@2"):
        yield f"template = {plan.template.reference} (default: {plan.settings.experiment.template})"
    if plan.runner:
        yield f"runner = {plan.runner.name} (default: built-in)"


@functools.cache
def machine() -> dict[str, str]:
    return {
        "system": f"{platform.system()} {platform.release()} {platform.machine()}, {os.cpu_count()} cores",
        "python": platform.python_version(),
        **{name: metadata.version(name) for name in ("pytest-spike", "playwright")},
    }


def _facts(profile: Profile, privacy: Privacy) -> ModelFacts:
    return ModelFacts(
        id=profile.id,
        role=profile.role,
        api=profile.api,
        host=privacy.hide(profile.host),
        sent=storable(json.loads(json.dumps(profile.params, default=str)), privacy.keys),
        tariff=profile.tariff,
        max_tokens=profile.max_tokens,
        streams_calls=profile.streams_calls,
        typed_as=profile.typed_as,
    )


def _flags(config: BatchConfig) -> dict[str, Any]:
    """Files go by their names alone, since the batch's folder gets forwarded."""
    flags = config.model_dump(mode="json", exclude={"out_path", "config_file", "runner_command", "libraries"})
    return flags | {"briefs": config.briefs and config.briefs.name, "prompts": [file.name for file in config.prompts]}


def run_row(prepared: Prepared, command: str, new_cells: list[Cell]) -> RunRow:
    plan = prepared.plan
    experiment = plan.settings.experiment
    return RunRow(
        records=plan.paths.records.name,
        command=shlex.join(plan.privacy.hide_in(shlex.split(command) or sys.argv)),
        source=plan.source,
        template=plan.facts,
        contenders=plan.contenders,
        **brief_fields(plan.whole_briefs),
        prefix=plan.config.game_id_prefix,
        is_runner_named=bool(plan.runner and plan.runner.binds),
        settle=plan.config.settle,
        is_fixed=not plan.config.settle,
        origin=plan.origin,
        flags=_flags(plan.config),
        limits=plan.limits.model_dump(),
        deviations=list(_deviations(plan)),
        experiment=experiment.model_dump(exclude={"template"}),
        models={name: _facts(plan.profiles[name], plan.privacy) for name in plan.config.models},
        variants=plan.config.variants,
        n=plan.config.n,
        new_cells=new_cells,
        todo=len(prepared.todo),
        expected_seconds=prepared.forecast.seconds,
        budget=prepared.budget.cap,
        machine=machine(),
    )
