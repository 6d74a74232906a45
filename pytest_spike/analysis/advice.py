"""The command that takes a batch further without raising the chance of a false go, and what it may cost."""

import re
import shlex

from pytest_spike.analysis.cells import StoredBatch
from pytest_spike.analysis.rating import worth_rating
from pytest_spike.analysis.summary import ModelSummary, Summary
from pytest_spike.core.config import SETTLE_CEILING, settle_ceiling
from pytest_spike.core.text import count, name_key
from pytest_spike.experiment.settling import FEW_BRIEFS
from pytest_spike.money.estimates import typical_usage
from pytest_spike.store.paths import shown
from pytest_spike.system.privacy import with_local_paths, without_keys

_REWRITTEN = re.compile(r"--(spike-)?(models|variants|n|out|settle|budget)|-k.*|--lf|--last-failed|--deselect")
_TAKES_A_LIST = re.compile(r"--(spike-)?(models|variants)")
_TAKES_A_VALUE = re.compile(r"--(spike-)?(n|out|budget)|-k|--deselect")
_NAMES_BRIEFS = re.compile(r"--(spike-)?variants\b")
_NAMES_TEMPLATE = re.compile(r" '?--(spike-)?template[ =]\S+")
_LEFT_OUT = re.compile(r"\[key\]|<folder-\w+>|<computer>")


def _kept_words(batch: StoredBatch) -> list[str]:
    """The batch's last command, without the words that choose its cells and its budget."""
    runs = batch.state.runs
    if not runs:
        return ["pytest", "spike_tests"]
    template = ["--template", runs[-1].template.reference]
    commands = [run.command for run in runs if run.command.startswith("pytest ")]
    if not commands:
        return ["pytest", "spike_tests", *template]
    words = shlex.split(commands[-1])
    if commands[-1] != runs[-1].command:  # it has been judged again since, perhaps by another template
        words = [*shlex.split(_NAMES_TEMPLATE.sub("", commands[-1])), *template]
    kept = []
    flag = ""
    for word in words:
        if _TAKES_A_VALUE.fullmatch(flag):
            flag = ""
        elif word.startswith("-") and _REWRITTEN.fullmatch(word.partition("=")[0]):
            flag = word
        elif word.startswith("-") or not _TAKES_A_LIST.fullmatch(flag):
            flag = ""
            kept.append(with_local_paths(without_keys(word)))
    return [re.sub(r"(::\w+)\[.*\]$", r"\1", word) for word in kept]  # a test's id may name one cell


def _ceiling(undecided: list[ModelSummary]) -> int:
    """The --n that leaves each of these models room for more repeats."""
    ceiling = min((settle_ceiling(len(model.sample.repeats[0])) for model in undecided), default=SETTLE_CEILING)
    for model in undecided:
        repeats = len(model.sample.repeats)
        if model.sample.whole_repeats == repeats:  # it has used them all
            repeats *= 2
        ceiling = max(ceiling, repeats)
    return ceiling


def _cell_cost(model: ModelSummary, batch: StoredBatch, source: str) -> float | None:
    tariff = batch.state.tariffs.get(model.planned[0].model)
    if model.sample.cell_cost is None and tariff:
        return tariff.cost_of_cell(typical_usage(source, one_shot=bool(batch.state.runs[-1].flags.get("one_shot"))))
    return model.sample.cell_cost


def _most_bought(
    summary: Summary, models: list[ModelSummary], batch: StoredBatch, ceiling: int
) -> tuple[int, float | None]:
    """The cells that settling these models may buy, and their cost if it is known."""
    cells = 0
    total = 0.0
    is_known = True
    for model in models:
        if model.name in summary.field.undecided:
            owed = ceiling * len(model.sample.repeats[0]) - model.cells
        elif model.baseline and not summary.field.leader:
            owed = model.sample.cells_owed_as_a_baseline() - model.cells
        else:
            continue
        cost = _cell_cost(model, batch, summary.source)
        cells += max(0, owed)
        total += max(0, owed) * (cost or 0)
        is_known &= cost is not None
    if not is_known:
        return cells, None
    return cells, total


def _budget(batch: StoredBatch) -> float | None:
    """The budget to suggest: the batch's own, or twice that if it has run out."""
    state = batch.state
    if state.budget is None:
        return max((record.budget_yuan for record in state.adopted if record.budget_yuan), default=None)
    if any(stop.kind == "budget" for stop in state.stops):
        return 2 * state.budget
    return state.budget


def _price(summary: Summary, batch: StoredBatch, cells: int, yuan: float | None) -> str:
    money = summary.currency.text
    budget = _budget(batch)
    sentence = f"Settling it takes at most {count(cells, 'more cell')}"
    if budget is not None:
        left = max(0, budget - batch.state.total.at_most(batch.state.tariffs))
        if yuan is None or left < yuan:
            return f"{sentence}, and may cost up to {money(left)}, which is what a budget of {money(budget)} leaves."
    if yuan is None:
        return f"{sentence}, whose cost is unknown; --budget limits it."
    return f"{sentence}, and may cost up to about {money(yuan)}."


def next_step(summary: Summary, undecided: list[ModelSummary]) -> str:
    """How to settle these models. In a report on several batches, the command is for the batch of the first."""
    batch = summary.batches[-1]
    if undecided:
        batch = undecided[0].planned[-1].batch
    state = batch.state
    if state.runs and state.runs[-1].is_import:
        return "To settle it, add games to the folder and import it again."
    rows = [model for model in summary.models if model.planned[-1].batch is batch]
    cells = [cell for cell in summary.cells if cell.batch is batch]
    typed = {name: facts.typed_as for run in state.runs for name, facts in run.models.items()}
    names = (typed.get(cell.model) or cell.model.strip() for cell in cells)
    models = {name_key(name): name for name in names}
    briefs = list(dict.fromkeys(cell.variant for cell in cells if cell.variant))
    ceiling = _ceiling(undecided)

    words = [*_kept_words(batch), "--models", *models.values()]
    was_told_briefs = not state.runs or any(_NAMES_BRIEFS.search(run.command) for run in state.runs)
    if briefs and (was_told_briefs or len(briefs) <= FEW_BRIEFS):
        words += ["--variants", *briefs]
    words += [f"--out={shown(batch.paths.records)}", "--settle", "--n", str(ceiling)]
    budget = _budget(batch)
    if budget is not None:
        words += ["--budget", summary.currency.typed(budget)]
    command = shlex.join(words)

    sentences = [_price(summary, batch, *_most_bought(summary, rows, batch, ceiling))]
    if _LEFT_OUT.search(command):
        sentences.append("Keys and folders are not stored, so type them in again.")
    return " ".join([*sentences, f"Next, run: {command}"])


def next_ratings(summary: Summary, disputed: list[ModelSummary]) -> str:
    """How to settle models for which the judge's word is not enough."""
    wanted = worth_rating(summary)
    more = sum(wanted.get(model.name, 0) for model in disputed)
    names = ", ".join(model.name for model in disputed)
    cause = f"People have disagreed with the judge, so its word is not enough for {names}."
    if not more:
        return f"{cause} Run more repeats without --settle, and rate those too."
    command = shlex.join(["spike", "rate", "--in", shown(disputed[0].planned[-1].batch.paths.records)])
    return f"{cause} {count(more, 'more rating')} may settle it. Next, run: {command}"
