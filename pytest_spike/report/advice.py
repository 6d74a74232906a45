"""The one command that takes an inconclusive batch further, without raising the chance of a false go."""

import shlex

from pytest_spike.core.config import SETTLE_CEILING
from pytest_spike.ledger.paths import shown
from pytest_spike.report.cells import StoredBatch
from pytest_spike.report.summary import Summary

_SWITCHES = ("--settle", "--spike-settle")


def _without(words: list[str], *flags: str) -> list[str]:
    """Less these flags, each of which takes one value."""
    names = {spelling for flag in flags for spelling in (f"--{flag}", f"--spike-{flag}")}
    pairs = zip(["", *words], words, strict=False)
    return [word for before, word in pairs if before not in names and word.partition("=")[0] not in names]


def _last_command(batch: StoredBatch, summary: Summary) -> list[str]:
    runs = batch.state.runs
    if runs and runs[-1].command.startswith("pytest "):
        return shlex.split(runs[-1].command)
    cells = [cell for cell in summary.cells if cell.batch is batch]
    models, variants = (dict.fromkeys(getattr(cell, name) for cell in cells) for name in ("model", "variant"))
    template = ["--template", runs[-1].config["template"]] if runs else []
    new_name = f"{batch.paths.batch_id}-new" if runs and "rejudged_from" in runs[-1].config else batch.paths.batch_id
    out = f"--out={shown(batch.paths.records.with_stem(new_name))}"
    return ["pytest", "spike_tests", "--models", *models, "--variants", *variants, *template, out]


def next_command(summary: Summary) -> str:
    batch = summary.batches[-1]
    state = batch.state
    words = [word for word in _without(_last_command(batch, summary), "n") if word not in _SWITCHES]
    repeats = max((len(model.sample.repeats) for model in summary.models), default=0)
    ceiling = max(SETTLE_CEILING, repeats if summary.partial else 2 * repeats)
    if state.budget is not None and any(stop.kind == "budget" for stop in state.stops):
        words = [*_without(words, "budget"), "--budget", summary.currency.typed(2 * state.budget)]
    return shlex.join([*words, "--settle", *([] if ceiling == SETTLE_CEILING else ["--n", str(ceiling)])])
