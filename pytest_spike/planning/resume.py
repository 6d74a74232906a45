"""Going on with a batch that exists: what it keeps from its beginning, and what may not have changed."""

import shlex
from dataclasses import replace

from pytest_spike.core.config import DEFAULT_MAX_TOKENS
from pytest_spike.core.errors import Refusal
from pytest_spike.ledger.paths import shown
from pytest_spike.ledger.state import State
from pytest_spike.planning import identity_v1
from pytest_spike.planning.plan import Plan

_CURE = "Restore it, or start a new batch with another --out."


def _paid_cells(state: State) -> list[tuple[str, str]]:
    """The model and variant of each."""
    paid = (entry.cell for entry in state.cells.values() if entry.record or (entry.progress and entry.progress.replies))
    return [(cell.model, cell.variant) for cell in paid if cell]


def _rejudge(plan: Plan) -> str:
    records = plan.paths.records
    words = ["--in", shown(records), "--out", shown(records.with_stem(f"{records.stem}-2"))]
    command = shlex.join(["spike", "rejudge", *words, "--template", plan.template.reference])
    return f"Restore them, or judge its games again at no cost: {command}"


def with_kept_caps(plan: Plan, state: State) -> Plan:
    """Unless --max-tokens is given, a batch keeps the reply caps that it began with."""
    if "max_tokens" in plan.config.model_fields_set:
        return plan
    stored = identity_v1.of_runs(state.runs)
    if not stored:
        return _with_caps_of_records(plan, state)
    paid = {model.casefold() for model, _ in _paid_cells(state)}
    if not paid:
        return plan
    first_release = all(facts.max_tokens is None for facts in state.runs[0].models.values())
    one_cap_for_all = first_release or stored.build.max_tokens != DEFAULT_MAX_TOKENS
    caps = {}
    for name in plan.profiles:
        if name.casefold() in paid:
            caps[name] = stored.build.models[name.casefold()].max_tokens
        elif one_cap_for_all and not plan.own_settings[name].max_tokens:
            caps[name] = stored.build.max_tokens
    config = plan.config.model_copy(update={"max_tokens": stored.build.max_tokens})
    return replace(plan, config=config).with_caps(caps)


def _with_caps_of_records(plan: Plan, state: State) -> Plan:
    """With the ledger gone, the fingerprints still tell whether a model had the default cap and not its own."""
    plain = plan.with_caps(dict.fromkeys(plan.profiles, DEFAULT_MAX_TOKENS))
    caps = {}
    for cell in plan.cells:
        record = state.cells[cell.run_id].record if cell.run_id in state.cells else None
        if record and record.fingerprint == plain.fingerprint(cell):
            caps[cell.model] = DEFAULT_MAX_TOKENS
    return plan.with_caps(caps)


def check_unchanged(plan: Plan, state: State) -> None:
    """Only what has been paid for binds: a mistyped model id that never got a reply can be corrected."""
    batch = plan.paths.batch_id
    stored, paid = identity_v1.of_runs(state.runs), _paid_cells(state)
    if stored and paid:
        models, variants = zip(*paid, strict=True)
        changes = stored.only(models, variants).diff(plan.identity)
        if not any(entry.review.calls or entry.record for entry in state.cells.values()):
            changes = [change for change in changes if change.field != "reviewer"]
        only_gates = [change.field for change in changes] == ["gate_version"]
        is_judged = any(entry.record or (entry.progress and entry.progress.plays) for entry in state.cells.values())
        if changes and (is_judged or not only_gates):  # a gate that never got as far as a verdict can be mended
            cure = _rejudge(plan) if only_gates else _CURE
            raise Refusal(f"The experiment of batch {batch} has changed: {'; '.join(map(str, changes[:4]))}. {cure}")
    for entry in state.cells.values():
        if entry.record and not entry.record_row and entry.record.source != plan.source:
            raise Refusal(
                f"Batch {batch} holds {entry.record.source} records, and this run's are {plan.source}. "
                "Use another --out."
            )
    for cell in plan.cells:
        known = state.cells.get(cell.run_id)
        if not known or not known.record or known.record_row:
            continue
        other_runner = plan.identity.build.runner and known.record.generator not in (None, plan.generator_name)
        if other_runner or known.record.fingerprint not in (None, plan.fingerprint(cell)):
            raise Refusal(f"The record of {cell.run_id} was made with other settings, and its ledger is gone. {_CURE}")
