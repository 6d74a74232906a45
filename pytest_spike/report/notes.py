"""What every form of the report says in words."""

from pytest_spike.analysis.cells import CellView, StoredBatch
from pytest_spike.analysis.summary import ModelSummary, Summary
from pytest_spike.core.money import Currency
from pytest_spike.core.text import count
from pytest_spike.money.estimates import cut_short_cost
from pytest_spike.report import settled
from pytest_spike.store.rows import ModelFacts
from pytest_spike.system.privacy import without_keys

SCOPE = "The intervals are about these briefs, not about games in general."
_UNLISTED = ("purpose", "variants")  # among the settings, since they are shown elsewhere
STOPPING = "Why each model stopped"


def _share(value: float | None) -> str:
    if value is None:
        return "n/a"
    return f"{value:.0%}"


def columns(currency: Currency) -> tuple[str, ...]:
    return "model", "passed", "rate", "95% interval", f"{currency.sign} / success", "repairs", "spent", "cached"


def per_success(model: ModelSummary, currency: Currency) -> str:
    if not model.sample.rate:
        return "no success"
    return currency.text(model.cost_per_success)


def labelled(model: ModelSummary) -> str:
    """A model's name, with what sets its row apart."""
    name = model.name
    if model.baseline:
        name += " (baseline)"
    if model.cut_short:
        name += " (cut short)"
    return name


def table_row(model: ModelSummary, currency: Currency) -> tuple[str, ...]:
    interval = spent = repairs = "n/a"
    if model.cells:
        interval = f"{model.ci[0]:.0%} to {model.ci[1]:.0%}"
        spent = currency.text(model.cost)
    if model.median_repairs is not None:
        repairs = f"{model.median_repairs:g}"
    return (
        labelled(model),
        f"{model.passed}/{model.cells}",
        _share(model.pass_rate),
        interval,
        per_success(model, currency),
        repairs,
        spent,
        _share(model.cache_share),
    )


def why(cell: CellView, summary: Summary) -> str:
    """What went wrong in a cell, or why it has not ended."""
    record = cell.entry.record
    if record and record.overruled:
        judged = record.as_judged
        was = "passed it." if judged.pass_gate else f"failed it: {summary.words.detail(judged.reason)}"
        return f"Overruled: “{record.overruled.why}”. The judge {was}"
    if record:
        return summary.words.detail(record.reason)
    return summary.currency.restated(cell.why)


def publication(cell: CellView) -> str:
    return cell.publication.replace("accept_unpublished", "not published", 1)


def spending(summary: Summary) -> str:
    """A sentence on all that was spent, and on what is uncertain or unknown of it."""
    entries = [entry for batch in summary.batches for entry in batch.state.cells.values()]
    money = summary.currency.text
    known = sum(cell.cost or 0 for cell in summary.cells)
    review = sum(entry.review.known or 0 for entry in entries)
    uncertain = sum(batch.state.total.uncertain for batch in summary.batches)
    unknown = sum(record.cost_yuan is None for model in summary.models for record in model.records)

    text = f"Spent {money(known)} on the models"
    if summary.is_import:
        return "The games were imported, so what they cost is unknown."
    if unknown and not known:
        text = "Spent an unknown sum on the models"
    if review:
        text += f", {money(review)} on reviews and audits"
    if uncertain:
        text += f", and at most {money(uncertain)} more on requests whose usage never arrived"
    cut_short = sum(batch.state.total.cut_short.total() for batch in summary.batches)
    if cut_short:
        estimate = sum(cut_short_cost(batch.state.total, batch.state, batch.state.tariffs) for batch in summary.batches)
        amount = "an unknown sum"
        if estimate:
            amount = f"an estimated {money(estimate)}"
        text += f", and {amount} on {count(cut_short, 'call')} cut short"
    if unknown:
        text += f"; the cost of {count(unknown, 'cell')} is unknown"
    return f"{text}."


def _terms(name: str, facts: ModelFacts, served: set[str], currency: Currency) -> str:
    asked = f"{name}: asked as {facts.id} over {facts.api}"
    if served:
        asked += f", answered as {', '.join(sorted(served))}"
    if facts.max_tokens:
        asked += f"; at most {facts.max_tokens:,} tokens a reply"
    tariff = facts.tariff
    price = "no price"
    if tariff:
        read, cached, written = map(currency.price, (tariff.input, tariff.cached, tariff.output))
        price = f"{read} in, {cached} cached, {written} out per million tokens, {tariff.note}"
    return f"{asked}; sent {without_keys(facts.sent) or 'no thinking settings'}; {price}"


def prices(summary: Summary) -> list[str]:
    """The terms on which each model's replies were bought, or for a model with none, those of the last run."""
    served: dict[str, set[str]] = {}
    for record in (record for each in summary.models for record in each.records):
        hosts = f" at {' and '.join(record.served_hosts)}" if record.served_hosts else ""
        served.setdefault(record.model, set()).update(f"{name}{hosts}" for name in record.served_models)
    lines = []
    for batch in [] if summary.is_import else summary.batches:
        planned = {name: [facts] for run in batch.state.runs for name, facts in run.models.items()}
        for name, terms in (planned | batch.state.charged_as).items():
            lines += [_terms(name, facts, served.get(name, set()), summary.currency) for facts in terms]
    stating = [model.name for model in summary.models if "endpoint" in model.price_sources]
    lines += [f"{name}: costed as its endpoint stated with each reply, which comes before any list" for name in stating]
    return list(dict.fromkeys(lines))


def untidy_replies(summary: Summary) -> list[str]:
    """What was forgiven, so that tolerance hides nothing."""
    lines = []
    for model in summary.models:
        if model.reply_repairs:
            kinds = ", ".join(f"{kind} ({times})" for kind, times in model.reply_repairs.most_common())
            lines.append(f"{model.name}: repaired in its replies: {kinds}")
        if model.replies_cut_off:
            lines.append(f"{model.name}: replies that were cut off: {model.replies_cut_off}")
    return lines


def troubles(summary: Summary) -> list[str]:
    """Each kind of failure, and how it was handled."""
    causes = summary.words.causes(record for model in summary.models for record in model.failures)
    lines = [f"{count(times, 'cell')}, counted against the model. {cause}" for cause, times in causes.most_common()]
    shelved = summary.statuses["shelved"]
    if shelved:
        lines.append(
            f"{count(shelved, 'cell')} hit an outage or a harness fault: in no pass rate, and continued by the next run"
        )
    for batch in summary.batches:
        errors = batch.state.errors.most_common(10)
        lines += [
            f"{count(times, 'attempt')} failed, not counted against the model: {error}" for error, times in errors
        ]
        lines += [
            f"An earlier run was stopped, and has been continued: {summary.currency.restated(row.reason)}"
            for row in batch.state.earlier_stops[-5:]
        ]
    return lines


def collapse(summary: Summary) -> list[str]:
    """The groups of cells that are alike, which suggests that a model repeats itself."""
    lines = []
    for what, groups in (
        ("the same rules", summary.duplicates("design_hash")),
        ("the very same files", summary.duplicates("version_id")),
    ):
        for group in groups[:20]:
            listed = ", ".join(group[:8])
            if len(group) > 8:
                listed += ", …"
            lines.append(f"{len(group)} cells have {what}: {listed}")
    return lines


def publishing(batch: StoredBatch) -> list[str]:
    state = batch.state
    lines = []
    considered = [entry for entry in state.cells.values() if entry.publish]
    if considered:
        published = sum(entry.published for entry in considered)
        lines.append(f"Feed: {published} published, {len(considered) - published} passed but not published")
    for kind in ("audit", "retest"):
        agreed = [row.agrees for (which, _), row in state.opinions.items() if which == kind]
        if agreed:
            lines.append(
                f"{kind.title()}: agreed on {sum(agreed)} of {count(len(agreed), 'design')} "
                f"({sum(agreed) / len(agreed):.0%})"
            )
    return lines


def provenance(batch: StoredBatch) -> list[str]:
    """How a batch was run: its commands, versions and configuration."""
    runs = batch.state.runs
    if not runs:
        return [f"{batch.paths.records.name} has no ledger, so its command, configuration and machine are unknown"]
    last = runs[-1]
    settings = last.flags | last.limits | last.experiment
    return [
        *(f"Command: {without_keys(command)}" for command in dict.fromkeys(run.command for run in runs[-10:])),
        f"{count(len(runs), 'run')}, the last begun at {last.ts:%Y-%m-%d %H:%M} UTC",
        f"Judge version: {last.template.surface}",
        "Machine and versions: " + ", ".join(f"{name} {value}" for name, value in last.machine.items()),
        "Configuration: "
        + ", ".join(
            f"{name} = {value}" for name, value in settings.items() if name not in _UNLISTED and value is not None
        ),
    ]


def sections(summary: Summary) -> dict[str, list[str]]:
    """The lines of each section of the report that has any, by title."""
    deviations = [line for batch in summary.batches for run in batch.state.runs[-1:] for line in run.deviations]
    found = {
        STOPPING: settled.lines(summary),
        "Failures and how each was handled": troubles(summary) or ["None"],
        "Replies that were repaired or cut off": untidy_replies(summary),
        "Signs of collapse": collapse(summary) or ["No two cells are known to have the same rules or files"],
        "Review and publishing": [line for batch in summary.batches for line in publishing(batch)],
        "Models and prices": prices(summary),
        "Deviations from the defaults": without_keys(list(dict.fromkeys(deviations))) or ["None known"],
        "How it was run": [line for batch in summary.batches for line in provenance(batch)],
    }
    return {title: lines for title, lines in found.items() if lines}
