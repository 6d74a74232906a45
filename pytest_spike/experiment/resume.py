"""Going on with a batch that exists: what it keeps from its beginning, and what may not have changed."""

import shlex
from dataclasses import replace
from typing import cast

from pytest_spike.core.cells import Cell
from pytest_spike.core.config import DEFAULT_MAX_TOKENS, Api
from pytest_spike.core.contender import Change, TemplateFacts, brief_changes, fingerprint
from pytest_spike.core.errors import Refusal
from pytest_spike.core.records import RunRecord
from pytest_spike.experiment.plan import Plan, Runner
from pytest_spike.gates.template import Template
from pytest_spike.llm import thinking
from pytest_spike.store import upgrade
from pytest_spike.store.paths import shown
from pytest_spike.store.state import State

_FIX = "Restore it, or start a new batch with another --out."
_OF_THE_JUDGE = {"template", "gates", "locale", "search", "goal"}
_OF_THE_TEMPLATE = _OF_THE_JUDGE | {"prompts", "scaffold"}


def continued(plan: Plan, state: State) -> Plan:
    """The plan, with what its batch keeps. It is refused if the experiment has changed."""
    if state.runs:
        last = state.runs[-1]
        plan = replace(
            plan, facts=kept_facts(plan.template, last.template, plan.limits.search_frames), origin=last.origin
        )
        plan = _with_kept_caps(plan, state)
        plan = _with_kept_runner(plan, state)
        plan = _with_kept_requests(plan, state)
        _check_ledger(plan, state)
    elif state.adopted:
        plan = replace(plan, facts=_facts_of_records(plan, state.adopted[0]))
    _check_records_without_rows(plan, state)
    return plan


def kept_facts(template: Template, stored: TemplateFacts, search_frames: int) -> TemplateFacts:
    """A template's facts in a batch. That keeps its locale, and the version of gates that have not changed."""
    facts = template.facts(search_frames).model_copy(update={"locale": template.locale or stored.locale})
    if facts.gate_version == stored.gate_version:
        return facts
    is_unchanged = stored.gate_sources == facts.gate_version
    if stored.gate_sources is None:
        is_unchanged = stored.gate_version == upgrade.gate_version(template)
    if not is_unchanged:
        return facts
    return facts.model_copy(update={"gate_version": stored.gate_version, "gate_sources": facts.gate_version})


def _facts_of_records(plan: Plan, record: RunRecord) -> TemplateFacts:
    """A template's facts in a batch whose ledger is gone. A record still tells the version of its gates."""
    version = (record.surface or "").rpartition("/gates-")[2]
    return kept_facts(plan.template, plan.facts.model_copy(update={"gate_version": version}), plan.limits.search_frames)


def _paid_cells(state: State) -> list[Cell]:
    paid = []
    for entry in state.cells.values():
        if entry.cell and (entry.record or entry.built or (entry.progress and entry.progress.replies)):
            paid.append(entry.cell)
    return paid


def _with_kept_caps(plan: Plan, state: State) -> Plan:
    """Unless --max-tokens is given, a batch keeps the reply caps that it began with."""
    paid = {cell.model for cell in _paid_cells(state)}
    if "max_tokens" in plan.config.model_fields_set or not paid:
        return plan

    stored = state.contenders
    batch_cap = state.runs[-1].flags["max_tokens"]
    caps = {}
    for name in plan.profiles:
        if name in paid and name in stored:
            caps[name] = stored[name].max_tokens
        elif batch_cap != DEFAULT_MAX_TOKENS and not plan.own_settings[name].max_tokens:
            caps[name] = batch_cap
    config = plan.config.model_copy(update={"max_tokens": batch_cap})
    return replace(plan, config=config).with_caps(caps)


def _with_kept_requests(plan: Plan, state: State) -> Plan:
    """A model that has answered is asked as it was then, whatever the defaults or its endpoint's list say today."""
    kept = {}
    for name, profile in plan.profiles.items():
        if name not in state.charged_as or not plan.kind.sends_requests:
            continue
        facts = state.charged_as[name][-1]
        if facts.api != profile.api and (plan.own_settings[name].api or facts.api != "chat"):
            continue  # the config has moved it to another format, which has other words for the same thinking
        kept[name] = replace(
            profile,
            api=cast(Api, facts.api),
            kept_thinking={key: value for key, value in facts.sent.items() if key in thinking.KEYS},
            # Claude refuses a conversation whose tools have changed.
            streams_calls=facts.streams_calls or (profile.streams_calls and profile.named_by_provider),
        )
    return replace(plan, profiles=plan.profiles | kept)


def _with_kept_runner(plan: Plan, state: State) -> Plan:
    """A function that was passed in is taken to be the runner that the batch names."""
    named = [each.runner for run in state.runs if run.is_runner_named for each in run.contenders.values()]
    if plan.runner and not plan.runner.binds and named and named[-1]:
        return replace(plan, runner=Runner(named[-1]))
    return plan


def _respellings(old: set[str], new: set[str]) -> list[Change]:
    """Names that differ only in letter case, whose cells would share folders on some disks."""
    planned = {name.casefold(): name for name in new}
    return [
        Change("name", f"the spelling of {name.casefold()}", name, planned[name.casefold()])
        for name in sorted(old - new)
        if name.casefold() in planned
    ]


def _changes(plan: Plan, state: State, paid: list[Cell]) -> list[Change]:
    last = state.runs[-1]
    models = {cell.model for cell in paid}
    briefs = {cell.variant for cell in paid}

    changes = last.template.changes(plan.facts)
    any_planned = next(iter(plan.contenders.values()))
    for name, stored in state.contenders.items():
        if name in models:
            planned = plan.contenders.get(name) or any_planned.in_place_of(stored)
            changes += [change for change in stored.changes(planned, name) if change not in changes]
    if last.prefix != plan.config.game_id_prefix:
        changes.append(Change("prefix", "--prefix", last.prefix, plan.config.game_id_prefix))
    changes += brief_changes({name: brief for name, brief in state.briefs.items() if name in briefs}, plan.whole_briefs)
    return changes + _respellings(models, set(plan.contenders)) + _respellings(briefs, set(plan.briefs))


def _not_binding(plan: Plan, state: State) -> set[str]:
    """The fields that may change, since nothing that is stored depends on them."""
    entries = state.cells.values()
    free = set()
    if not any(entry.review.calls or entry.record for entry in entries):
        free.add("reviewer")
    if not any(entry.record or (entry.progress and entry.progress.plays) for entry in entries):
        free |= {"gates", "search"}
    if not (plan.runner and plan.runner.binds and any(run.is_runner_named for run in state.runs)):
        free.add("runner")
    return free


def _rejudge_command(plan: Plan) -> str:
    records = plan.paths.records
    files = ["--in", shown(records), "--out", shown(records.with_stem(f"{records.stem}-2"))]
    return shlex.join(["spike", "rejudge", *files, "--template", plan.template.reference])


def _check_ledger(plan: Plan, state: State) -> None:
    """Refuse a plan that differs from what the batch has paid for.

    A setting that no reply depends on may change, so a mistyped model id can be corrected.
    """
    batch = plan.paths.batch_id
    last = state.runs[-1]
    if last.is_taken_over:
        raise Refusal(f"Batch {batch} has not yet taken over all of {last.origin}. Run its `spike rejudge` again.")

    if last.is_import:
        raise Refusal(f"Batch {batch} holds imported games. Add to it with `spike import`, or use another --out.")
    paid = _paid_cells(state)
    if not paid:
        return
    if last.flags.get("briefs") and not plan.template.has_briefs_file:
        raise Refusal(f"Batch {batch} has its briefs from {last.flags['briefs']}. Give --briefs, or use another --out.")
    rejudge = f"judge its games again at no cost, and continue the new batch: {_rejudge_command(plan)}"
    if last.template.name == upgrade.FIRST_SHOP:
        raise Refusal(f"Batch {batch} was made with edition 1 of the shop, which is gone. To upgrade it, {rejudge}")

    free = _not_binding(plan, state)
    changes = [change for change in _changes(plan, state, paid) if change.field not in free]
    if not changes:
        return
    fields = {change.field for change in changes}
    fix = _FIX
    if fields & _OF_THE_JUDGE and fields <= _OF_THE_TEMPLATE and plan.kind.is_real:
        fix = f"Restore that, or start a new batch with another --out. Or {rejudge}"
    raise Refusal(f"The experiment of batch {batch} has changed: {'; '.join(map(str, changes[:4]))}. {fix}")


def _has_the_plans_settings(record: RunRecord, cell: Cell, plan: Plan) -> bool:
    if plan.runner and plan.runner.binds and record.generator not in (None, plan.runner.name):
        return False

    contender = plan.contenders[cell.model]
    if plan.runner and not plan.runner.binds:
        contender = contender.but(runner=record.generator)
    prefix = plan.config.game_id_prefix
    brief = plan.whole_briefs[cell.variant].as_told
    if record.fingerprint in (None, fingerprint(contender, plan.facts.surface, prefix, brief)):
        return True
    return record.fingerprint == upgrade.fingerprint(
        contender, plan.template, prefix, cell.model, (cell.variant, brief)
    )


def _check_records_without_rows(plan: Plan, state: State) -> None:
    """Refuse a plan that differs from the records that the ledger does not have."""
    adopted = {record.run_id: record for record in state.adopted}
    for record in adopted.values():
        if record.source != plan.source:
            raise Refusal(
                f"Batch {plan.paths.batch_id} holds {record.source} records, and this run's are {plan.source}. "
                "Use another --out."
            )
    for cell in plan.cells:
        if cell.run_id in adopted and not _has_the_plans_settings(adopted[cell.run_id], cell, plan):
            raise Refusal(f"The record of {cell.run_id} was made with other settings, and its ledger is gone. {_FIX}")
