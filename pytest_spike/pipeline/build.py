"""The facts of a cell's build: what was handed in, and what the ledger says that it cost."""

import time
from functools import reduce

from pytest_spike.core.cells import Cell
from pytest_spike.core.package import Files, version_id, without
from pytest_spike.core.records import FORMAT, Build
from pytest_spike.core.usage import Usage
from pytest_spike.money.estimates import cut_short_cost
from pytest_spike.pipeline.generator import OwnAccount, Submission
from pytest_spike.store.cell_state import CellState, Tariffs
from pytest_spike.store.store import Ledger


def _price_sources(entry: CellState, tariffs: Tariffs) -> list[str]:
    priced_late = (tariffs.get(model) for model, _ in entry.spend.unpriced)
    return list(entry.begun().price_sources | {tariff.source: None for tariff in priced_late if tariff})


def _replies_cut_off(entry: CellState) -> int:
    own = (row.reply for row in entry.begun().replies.values() if row.purpose in ("design", "build"))
    return sum(reply.finish == "length" for reply in own if reply)


def _tokens(by_model: dict[str, Usage]) -> dict[str, object]:
    fields: dict[str, object] = {
        "tokens_by_model": {
            name: {"in": usage.input, "out": usage.output, "cached": usage.cached} for name, usage in by_model.items()
        }
    }
    if by_model:
        total = reduce(Usage.__add__, by_model.values())
        fields |= {"tokens_in": total.input, "tokens_out": total.output, "tokens_cached": total.cached}
    return fields


def build_of(
    submission: Submission, cell: Cell, ledger: Ledger, scaffold: Files, *, seconds: float, was_resumed: bool
) -> Build:
    state = ledger.state
    run = state.runs[-1]
    tariffs = state.tariffs
    contender = run.contenders[cell.model]
    entry = state[cell.run_id]
    spend = entry.spend
    own_files = without(submission.files, scaffold)
    account = submission.account or OwnAccount(model_calls=spend.calls)

    fields = {
        "run_id": cell.run_id,
        "model": cell.model,
        "brief_variant": cell.variant,
        "repeat": cell.i,
        "tags": run.brief_of(cell).tags,
        "finished": submission.finished,
        "repairs": submission.repairs,
        "reply_repairs": submission.reply_repairs,
        "ctx_compressed": submission.restarted,
        "design_hash": submission.design.rules_hash,
        "file_count": len(own_files) or account.file_count or 0,
        "total_loc": sum(len(content.splitlines()) for content in own_files.values()),
        "cost_yuan": spend.cost(tariffs),
        "cost_uncertain_yuan": spend.uncertain + cut_short_cost(spend, state, tariffs),
        "cost_unfinished_yuan": spend.unfinished,
        "review_cost_yuan": entry.review.cost(tariffs),
        "price_sources": _price_sources(entry, tariffs),
        "budget_yuan": run.budget,
        **_tokens(spend.usage),
        "model_calls": account.model_calls,
        "replies_without_usage": spend.without_usage,
        "failed_attempts": entry.failed_attempts,
        "served_models": list(entry.begun().served_models),
        "served_hosts": list(entry.begun().served_hosts),
        "wall_seconds": seconds,
        "checkpoint_recovered": was_resumed,
        "idempotency_clean": not entry.begun().crashed,
        "timestamp": round(time.time(), 3),
        "format": FORMAT,
        "settled": run.settle,
        "source": run.source,
        "generator": contender.runner or "built-in",
        "settings_hash": contender.hash,
    }
    if submission.files:
        fields["version_id"] = version_id(submission.files)
    if run.source != "synthetic":
        fields["evidence"] = ledger.paths.evidence(cell.run_id)
    if not submission.account and not contender.one_shot:
        first_play = next(iter(entry.begun().plays.values()), None)
        fields["passed_at_first"] = bool(first_play and first_play.verdict.passed)
    if not submission.account:
        fields["replies_cut_off"] = _replies_cut_off(entry)
    if account.tokens_by_model is not None:
        fields["tokens_by_model"] = account.tokens_by_model
    if account.wall_seconds is not None:
        fields["wall_seconds"] = account.wall_seconds
    return Build.model_validate(fields)
