"""The row that opens a run: what was asked for, how it differs from the defaults, and on what machine."""

import functools
import json
import os
import platform
import shlex
import sys
from collections.abc import Mapping
from importlib import metadata
from typing import Any

from pytest_spike.core.cells import BRIEFS
from pytest_spike.core.config import BatchConfig, Experiment, Limits
from pytest_spike.core.text import well_formed
from pytest_spike.engine.plan import Plan
from pytest_spike.ledger.rows import ModelFacts, RunRow
from pytest_spike.llm.profiles import Profile


def _deviations(plan: Plan) -> list[str]:
    settings, found = plan.settings, []
    usual = {"out_path", "models", "variants", "config_file", "dry_run", "purpose"}
    for prefix, given, default in (
        ("", plan.config, BatchConfig()),
        ("limits.", settings.limits, Limits()),
        ("experiment.", settings.experiment, Experiment()),
    ):
        changed = [(name, value, getattr(default, name)) for name, value in given if name not in usual]
        found += [f"{prefix}{name} = {value} (default: {normal})" for name, value, normal in changed if value != normal]
    found += [f"the brief of {name} is: {brief}" for name, brief in plan.briefs.items() if BRIEFS.get(name) != brief]
    found += [f"variants = {' '.join(plan.briefs)} (default: all five)"] * (plan.briefs.keys() != BRIEFS.keys())
    return found + [f"runner = {plan.runner or 'a function'} (default: built-in)"] * (plan.runner is not None)


@functools.cache
def _machine() -> dict[str, str]:
    return {
        "system": f"{platform.system()} {platform.release()} {platform.machine()}, {os.cpu_count()} cores",
        "python": platform.python_version(),
        **{name: metadata.version(name) for name in ("pytest-spike", "playwright")},
    }


def run_row(plan: Plan, connected: Mapping[str, Profile], command: str, **facts: Any) -> RunRow:
    profiles = [connected.get(name) or plan.profiles[name] for name in plan.config.models]
    models = {
        p.name: ModelFacts(
            id=p.id,
            role=p.role,
            api=p.api,
            host=p.host,
            sent=json.loads(json.dumps(p.params, default=str)),
            tariff=p.tariff,
        )
        for p in profiles
    }
    config = plan.config.model_dump(mode="json", exclude={"out_path", "config_file"}) | {
        "limits": plan.limits.model_dump()
    }
    return RunRow(
        command=well_formed(command or shlex.join(sys.argv)),
        source=plan.source,
        surface=plan.template.surface,
        config=config,
        deviations=_deviations(plan),
        experiment=plan.settings.experiment,
        models=models,
        variants=plan.config.variants,
        n=plan.config.n,
        machine=_machine(),
        **facts,
    )
