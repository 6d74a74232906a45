"""Batches as the reports see them: every planned cell, and each model's figures."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Literal, NamedTuple

from pytest_spike.analysis.cells import SHOWN_AS, CellView, StoredBatch
from pytest_spike.analysis.pooling import pooled
from pytest_spike.analysis.words import Words
from pytest_spike.core.config import DEFAULT_TEMPLATE, Experiment, Settings
from pytest_spike.core.contender import TemplateFacts
from pytest_spike.core.errors import Refusal
from pytest_spike.core.money import Currency
from pytest_spike.core.records import RunRecord
from pytest_spike.core.text import count, name_key
from pytest_spike.experiment import samples
from pytest_spike.experiment.field import Field
from pytest_spike.experiment.settling import FIRST_RISK, Sample, Share
from pytest_spike.genres import catalog
from pytest_spike.llm.profiles import BUILT_IN

UNKNOWN_SURFACE = "unknown"
_MOST_VALUES = 12  # of a tag, whatever the number of briefs


class Score(NamedTuple):
    """How many of some cells passed."""

    passed: int
    cells: int

    def __str__(self) -> str:
        return f"{self.passed}/{self.cells}"


def _scores(results: Iterable[tuple[str, bool]]) -> dict[str, Score]:
    scores: dict[str, Score] = {}
    for name, has_passed in results:
        passed, cells = scores.get(name, (0, 0))
        scores[name] = Score(passed + has_passed, cells + 1)
    return scores


@dataclass
class ModelSummary:
    """One row of a report. Only cells that have ended are in its figures."""

    name: str
    baseline: bool
    planned: list[CellView]
    sample: Sample

    @cached_property
    def records(self) -> list[RunRecord]:
        return [cell.entry.record for cell in self.planned if cell.entry.record]

    @cached_property
    def failures(self) -> list[RunRecord]:
        return [record for record in self.records if not record.pass_gate]

    @property
    def cells(self) -> int:
        return len(self.records)

    @property
    def passed(self) -> int:
        return self.cells - len(self.failures)

    @property
    def pass_rate(self) -> float | None:
        if not self.cells:
            return None
        return self.passed / self.cells

    @property
    def ci(self) -> tuple[float, float]:
        return self.sample.interval

    @cached_property
    def cost(self) -> float | None:
        """The cost of the cells that ended, failed ones included. Unknown if that of any of them is."""
        costs = [record.cost_yuan for record in self.records]
        if None in costs or not costs:
            return None
        return sum(filter(None, costs))

    @property
    def cost_per_success(self) -> float | None:
        """What a success cost in finished calls. Unknown if the cost of any cell is."""
        if self.cost is None or math.isinf(self.sample.success_cost):
            return None
        return self.sample.success_cost

    @cached_property
    def median_repairs(self) -> float | None:
        repairs = [record.repairs for record in self.records if record.pass_gate and record.repairs is not None]
        if not repairs:
            return None
        return median(repairs)

    @cached_property
    def reply_repairs(self) -> Counter[str]:
        return sum((Counter(record.reply_repairs) for record in self.records if record.reply_repairs), Counter())

    @property
    def replies_cut_off(self) -> int:
        return sum(record.replies_cut_off or 0 for record in self.records)

    @property
    def price_sources(self) -> list[str]:
        return sorted({source for record in self.records for source in record.price_sources})

    @property
    def cache_share(self) -> float | None:
        read = sum(record.tokens_in or 0 for record in self.records)
        if not read:
            return None
        return sum(record.tokens_cached or 0 for record in self.records) / read

    @cached_property
    def by_variant(self) -> dict[str, list[CellView]]:
        grouped = defaultdict(list)
        for cell in self.planned:
            grouped[cell.variant].append(cell)
        return dict(grouped)

    @cached_property
    def scores(self) -> dict[str, Score]:
        """Its score on each brief that it has a verdict on."""
        return _scores((record.brief_variant, record.pass_gate) for record in self.records)

    @cached_property
    def tags(self) -> dict[str, dict[str, Score]]:
        """Its score on each value of each tag."""
        results = defaultdict(list)
        for cell in self.planned:
            record = cell.entry.record
            for tag, value in cell.brief.tags.items() if record else ():
                results[tag].append((value, bool(record and record.pass_gate)))
        return {tag: _scores(sorted(each)) for tag, each in results.items()}

    @property
    def first_submission(self) -> Score | None:
        """How the built-in builder's games did before any check had told it anything, if that is known of all."""
        results = [record.passed_at_first for record in self.records]
        if not results or None in results:
            return None
        return Score(results.count(True), len(results))

    @property
    def by_system(self) -> Counter[str]:
        return Counter(record.fail_system or "other" for record in self.failures)

    @cached_property
    def cut_short(self) -> bool:
        """Whether a run of failures stopped it, so that its rate is more likely too low than too high."""
        undone = [cell for cell in self.planned if not cell.entry.record]
        return any(
            row.kind == "kill_streak" and cell.model in row.models for cell in undone for row in cell.batch.state.stops
        )


@dataclass
class Summary:
    """All that a report says, for one batch or several."""

    batches: list[StoredBatch]
    models: list[ModelSummary]
    surface: str
    source: str
    experiment: Experiment

    @property
    def target(self) -> float:
        return self.experiment.target_pass_rate

    @property
    def purpose(self) -> str:
        return self.experiment.purpose

    @cached_property
    def currency(self) -> Currency:
        return self.experiment.shown_in

    @cached_property
    def template(self) -> TemplateFacts:
        """The template as a ledger has it. Records that name none that we know are taken to be the shop's."""
        stored = [run.template for batch in self.batches for run in batch.state.runs if run.template.meanings]
        if stored:
            return stored[-1]
        known = catalog.built_in(self.surface.partition("/")[0]) or catalog.load(DEFAULT_TEMPLATE)
        return known.facts()

    @cached_property
    def words(self) -> Words:
        return Words(self.template.meanings)

    @property
    def name(self) -> str:
        return "+".join(batch.paths.batch_id for batch in self.batches)

    @cached_property
    def is_settled(self) -> bool:
        """Whether any of it was bought under --settle."""
        was_asked_for = any(run.settle for batch in self.batches for run in batch.state.runs)
        return was_asked_for or any(model.sample.may_have_stopped_early for model in self.models)

    @property
    def is_import(self) -> bool:
        return all(batch.state.runs and batch.state.runs[-1].is_import for batch in self.batches)

    @cached_property
    def field(self) -> Field:
        return Field({model.name: model.sample for model in self.models}, self.target, settles=self.is_settled)

    @property
    def caveat(self) -> str:
        """What a pass means under this template, where that is less than a reader would think."""
        return self.template.caveat

    @cached_property
    def cells(self) -> list[CellView]:
        return [cell for model in self.models for cell in model.planned]

    @cached_property
    def groupings(self) -> dict[str, list[str]]:
        """The values of each tag that sorts cells into groups, the commonest first. An id or a remark does not."""
        cells: dict[str, Counter[str]] = defaultdict(Counter)
        uses = defaultdict(set)  # an imported game's tags are its own, so one brief may have several values
        for cell in self.cells:
            for tag, value in cell.brief.tags.items() if cell.entry.record else ():
                cells[tag][value] += 1
                uses[tag].add((cell.variant, value))
        groups = {tag: values for tag, values in cells.items() if len(values) <= max(_MOST_VALUES, len(uses[tag]) / 2)}
        return {tag: [value for value, _ in values.most_common()] for tag, values in groups.items()}

    @cached_property
    def statuses(self) -> Counter[str]:
        return Counter(cell.status for cell in self.cells)

    @property
    def partial(self) -> bool:
        return self.statuses["done"] + self.statuses["not needed"] < len(self.cells)

    @property
    def accounting(self) -> str:
        statuses = ["done", "partial", "shelved", "untouched"]
        if self.is_settled:
            statuses.append("not needed")
        parts = ", ".join(f"{self.statuses[status]:,} {SHOWN_AS.get(status, status)}" for status in statuses)
        return f"{count(len(self.cells), 'planned cell')}: {parts}"

    def duplicates(self, field: Literal["design_hash", "version_id"]) -> list[list[str]]:
        """The groups of cells that have the same design, or the same files."""
        groups = defaultdict(list)
        for cell in self.cells:
            key = getattr(cell.entry.record, field, None)
            if key:
                groups[key].append(cell.run_id)
        return [group for group in groups.values() if len(group) > 1]


def _is_baseline(model: str, batch: StoredBatch, settings: Settings) -> bool:
    key = name_key(model)
    roles = [run.models[model].role for run in reversed(batch.state.runs) if model in run.models]
    roles += [own.role for name, own in settings.models.items() if own.role and name_key(name) == key]
    if all(record.generator in (None, "built-in") for record in batch.state.adopted):
        roles += [each.role for each in BUILT_IN.values() if key in (name_key(each.name), name_key(each.id))]
    return roles[:1] == ["baseline"]


def _only(what: str, found: dict[str, str]) -> str:
    if len(found) > 1:
        listed = "; ".join(f"{batch} has {value}" for value, batch in found.items())
        raise Refusal(f"Different {what} cannot share a chart ({listed}). Report on each by itself.")
    return next(iter(found))


def _surfaces_and_sources(batches: list[StoredBatch]) -> tuple[dict[str, str], dict[str, str]]:
    """Each judge version and each kind of results that occurs, with a file that has it."""
    surfaces: dict[str, str] = {}
    sources: dict[str, str] = {}
    for batch in batches:
        runs = batch.state.runs
        name = batch.paths.records.name
        records = [entry.record for entry in batch.state.cells.values() if entry.record]
        own = sorted({record.surface for record in records if record.surface})
        if not own and runs:
            own = [runs[-1].template.surface]
        surfaces |= dict.fromkeys(own or [UNKNOWN_SURFACE], name)
        sources |= dict.fromkeys(sorted({record.source for record in records} or {runs[-1].source}), name)
    return surfaces, sources


def experiment_of(batches: list[StoredBatch], today: Experiment) -> Experiment:
    """The experiment that a report measures against.

    What the config says today wins over what the batch was run with, but for its purpose.
    """
    stored = {}
    for batch in batches:
        if batch.state.runs:
            stored = batch.state.runs[-1].experiment
            break

    facts = {name: stored[name] for name in Experiment.model_fields if name in stored}
    facts |= today.model_dump(include=today.model_fields_set)
    return Experiment.model_validate(facts | {"purpose": stored.get("purpose") or today.purpose})


class _Terms:
    """What a batch's history says of its models' samples."""

    def __init__(self, batch: StoredBatch, settings: Settings) -> None:
        members = samples.members(batch.state)
        models = {entry.model for entry in members}
        self.history = samples.history(batch.state)
        self.briefs = samples.briefs_of(members)
        self.baselines = samples.baselines_of(batch.state)
        self.baselines |= {name_key(model) for model in models if _is_baseline(model, batch, settings)}
        self.shares = samples.shares_of(self.history, self.briefs, self.baselines)


def _names(rows: list[list[CellView]]) -> list[str]:
    """A name for each row that no other has: the model's, with its batch's if need be, and then with a number."""
    models = Counter(name_key(cells[0].model) for cells in rows)
    names = []
    for cells in rows:
        name = " ".join(cells[0].model.split())
        if models[name_key(name)] > 1:
            name += f" ({cells[0].batch.paths.batch_id})"
        names.append(name)
    times = Counter(names)
    return [f"{name} #{number}" if times[name] > 1 else name for number, name in enumerate(names, 1)]


def _models(batches: list[StoredBatch], settings: Settings) -> list[ModelSummary]:
    terms = {batch.paths: _Terms(batch, settings) for batch in batches}
    rows = pooled(batches)
    baselines = [name_key(cells[0].model) in terms[cells[0].batch.paths].baselines for cells in rows]
    equal_risk = FIRST_RISK / max(1, baselines.count(False))
    models = []
    for name, cells, is_baseline in zip(_names(rows), rows, baselines, strict=True):
        model = name_key(cells[0].model)
        parts = defaultdict(list)
        for cell in cells:
            parts[cell.batch.paths].append(cell.entry)

        first = terms[cells[0].batch.paths]
        share = first.shares.get(model, Share(equal_risk))
        if len(batches) > 1:
            share = share._replace(risk=min(share.risk, equal_risk))
        if len(batches) > 1 and len(parts) > 1:
            share = share._replace(fixed_repeats=None)

        briefs = list(dict.fromkeys(brief for paths in parts for brief in terms[paths].briefs))
        ceiling = samples.ceiling_of(model, first.history)
        sample = samples.sample_of(list(parts.values()), briefs, share, ceiling=ceiling, is_baseline=is_baseline)
        models.append(ModelSummary(name, is_baseline, cells, sample))
    return sorted(models, key=lambda model: model.baseline)


def summarize(batches: list[StoredBatch], settings: Settings) -> Summary:
    surfaces, sources = _surfaces_and_sources(batches)
    surface = _only("judge versions", surfaces)
    source = _only("kinds of results", sources)
    return Summary(batches, _models(batches, settings), surface, source, experiment_of(batches, settings.experiment))
