"""An identity as format 1 stores it. The keys are hashed into every record's fingerprint, so none may be reworded."""

import functools
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from pytest_spike.core.privacy import without_keys, without_paths
from pytest_spike.core.text import digest
from pytest_spike.ledger.rows import RunRow
from pytest_spike.planning.identity import BriefIdentity, BuildIdentity, Identity, ModelIdentity, VerdictIdentity

_MODEL_ID = "the id of model "
_BRIEF = "the brief of "


def _shared(identity: Identity) -> dict[str, Any]:
    build = identity.build
    stored = {
        "the kind of results": build.source,
        "the generator": build.generator,
        "the template": identity.verdict.template,
        "the gate version": identity.verdict.gate_version,
        "--prefix": build.prefix,
        "--max-tokens": build.max_tokens,
        "--thinking-budget": build.thinking_budget,
        "--max-iters": build.max_iters,
        "--no-design": build.no_design,
        "--reviewer": build.reviewer,
    }
    if build.prompts is not None:
        stored["the prompts"] = build.prompts
    if build.scaffold is not None:
        stored["the scaffold"] = build.scaffold
    return stored


def _of_model(key: str, model: ModelIdentity) -> dict[str, Any]:
    return {
        f"{_MODEL_ID}{key}": model.id,
        f"the parameters of model {key}": model.params,
        f"the spelling of {key}": model.name,
    }


def _of_brief(key: str, brief: BriefIdentity) -> dict[str, Any]:
    return {f"{_BRIEF}{key}": brief.text, f"the spelling of variant {key}": brief.name}


def encode(identity: Identity) -> dict[str, Any]:
    build, stored = identity.build, _shared(identity)
    if build.runner:
        stored["--runner"] = build.runner
    for key, model in build.models.items():
        stored |= _of_model(key, model)
        if model.max_tokens != build.max_tokens:
            stored[f"the reply cap of model {key}"] = model.max_tokens
    for key, brief in build.briefs.items():
        stored |= _of_brief(key, brief)
    return stored


def decode(stored: dict[str, Any]) -> Identity:
    model_keys = [name.removeprefix(_MODEL_ID) for name in stored if name.startswith(_MODEL_ID)]
    brief_keys = [name.removeprefix(_BRIEF) for name in stored if name.startswith(_BRIEF)]
    build = BuildIdentity(
        source=stored["the kind of results"],
        generator=stored["the generator"],
        runner=stored.get("--runner") and without_paths(without_keys(stored["--runner"])),
        prompts=stored.get("the prompts"),
        scaffold=stored.get("the scaffold"),
        prefix=stored["--prefix"],
        thinking_budget=stored["--thinking-budget"],
        max_iters=stored["--max-iters"],
        no_design=stored["--no-design"],
        reviewer=stored["--reviewer"],
        max_tokens=stored["--max-tokens"],
        models={
            key: ModelIdentity(
                name=stored[f"the spelling of {key}"],
                id=stored[f"{_MODEL_ID}{key}"],
                params=without_keys(stored[f"the parameters of model {key}"]),
                max_tokens=stored.get(f"the reply cap of model {key}", stored["--max-tokens"]),
            )
            for key in model_keys
        },
        briefs={
            key: BriefIdentity(stored[f"the spelling of variant {key}"], stored[f"{_BRIEF}{key}"]) for key in brief_keys
        },
    )
    return Identity(build, VerdictIdentity(stored["the template"], stored["the gate version"]))


def of_runs(runs: Iterable[RunRow]) -> Identity | None:
    """A batch's identity, if it has a ledger."""
    identities = [decode(run.identity) for run in runs]
    return functools.reduce(Identity.followed_by, identities) if identities else None


def rejudged(runs: Iterable[RunRow], origin: str, template: str, gate_version: int | str) -> dict[str, Any]:
    """No generator has this one, so no run can add new cells to such a batch."""
    identity = of_runs(runs)
    assert identity
    build = replace(identity.build, generator=f"the stored games of {origin}")
    return encode(Identity(build, VerdictIdentity(template, gate_version)))


def fingerprint(identity: Identity, model: str, variant: str) -> str:
    model_key, brief_key = model.casefold(), variant.casefold()
    asked = identity.build.models[model_key]
    shared = _shared(identity) | {"--max-tokens": asked.max_tokens}
    return digest(shared, _of_model(model_key, asked), _of_brief(brief_key, identity.build.briefs[brief_key]))[:16]


def settings_hash(identity: Identity, model: str) -> str:
    """The same for any brief and prefix, so that records can be pooled without their ledgers."""
    asked = identity.build.models[model.casefold()]
    shared = _shared(identity) | {"--max-tokens": asked.max_tokens, "--prefix": None}
    return digest(shared, asked.id, asked.params)[:16]
