"""Batches as the reports see them: every planned cell, and each model's figures."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Literal

from pytest_spike.core import sequential
from pytest_spike.core.config import Experiment, Settings
from pytest_spike.core.errors import Refusal
from pytest_spike.core.money import Currency
from pytest_spike.core.records import RunRecord, cost_at_most
from pytest_spike.core.settling import Field, Sample, risks
from pytest_spike.core.stats import wilson
from pytest_spike.core.text import count
from pytest_spike.llm.profiles import BUILT_IN
from pytest_spike.report.cells import CellView, StoredBatch, sample_of
from pytest_spike.report.pooling import pooled
from pytest_spike.report.words import Words
from pytest_spike.templates import registry

UNKNOWN_SURFACE = "unknown"


@dataclass
class ModelSummary:
    """One row of a report. Only cells that have ended are in its figures."""

    name: str
    baseline: bool
    planned: list[CellView]
    risk: float | None = None  # its share of the chance of a false go, if it may have been stopped early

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
        return self.passed / self.cells if self.cells else None

    @cached_property
    def sample(self) -> Sample:
        return sample_of(self.planned, self.risk or 1, is_baseline=self.baseline)

    @cached_property
    def ci(self) -> tuple[float, float]:
        return sequential.interval(self.sample.looks) if self.risk else wilson(self.passed, self.cells)

    @cached_property
    def cost(self) -> float | None:
        """Of the cells that ended, failed ones included. Unknown if that of any of them is."""
        costs = [record.cost_yuan for record in self.records]
        return None if None in costs or not costs else sum(filter(None, costs))

    @cached_property
    def cost_at_most(self) -> float | None:
        return cost_at_most(self.records)

    def per_success(self, cost: float | None) -> float | None:
        return cost / self.passed if self.passed and cost is not None else None

    @property
    def cost_per_success(self) -> float | None:
        return self.per_success(self.cost)

    @cached_property
    def median_repairs(self) -> float | None:
        repairs = [record.repairs for record in self.records if record.pass_gate and record.repairs is not None]
        return median(repairs) if repairs else None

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
        return sum(record.tokens_cached or 0 for record in self.records) / read if read else None

    @cached_property
    def by_variant(self) -> dict[str, list[CellView]]:
        grouped = defaultdict(list)
        for cell in self.planned:
            grouped[cell.variant].append(cell)
        return dict(grouped)

    @property
    def has_one_brief_only(self) -> bool:
        """Its figures so far are about one brief, though others are planned."""
        return len({record.brief_variant for record in self.records}) == 1 < len(self.by_variant)

    @property
    def by_system(self) -> Counter[str]:
        return Counter(record.fail_system or "other" for record in self.failures)

    @cached_property
    def cut_short(self) -> bool:
        """Stopped by a run of kills, so its rate is more likely too low than too high."""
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
    def words(self) -> Words:
        stored = [run.config["gates"] for batch in self.batches for run in batch.state.runs if "gates" in run.config]
        return Words(stored[-1] if stored else registry.meanings(self.surface.partition("/")[0]))

    @property
    def name(self) -> str:
        return "+".join(batch.paths.batch_id for batch in self.batches)

    @cached_property
    def field(self) -> Field | None:
        """Where each model stands, if any was bought under --settle."""
        is_settled = any(model.risk for model in self.models)
        return Field({model.name: model.sample for model in self.models}, self.target) if is_settled else None

    @property
    def caveat(self) -> str:
        """What a pass means under this template, where that is less than a reader would think."""
        return registry.caveat(self.surface.partition("/")[0])

    @cached_property
    def cells(self) -> list[CellView]:
        return [cell for model in self.models for cell in model.planned]

    @cached_property
    def statuses(self) -> Counter[str]:
        return Counter(cell.status for cell in self.cells)

    @property
    def partial(self) -> bool:
        return self.statuses["done"] + self.statuses["not needed"] < len(self.cells)

    @property
    def accounting(self) -> str:
        statuses = ["done", "partial", "shelved", "untouched", *(["not needed"] if self.field else [])]
        parts = ", ".join(f"{self.statuses[status]:,} {status}" for status in statuses)
        return f"{count(len(self.cells), 'planned cell')}: {parts}"

    def duplicates(self, field: Literal["design_hash", "version_id"]) -> list[list[str]]:
        groups = defaultdict(list)
        for cell in self.cells:
            key = getattr(cell.entry.record, field, None)
            if key:
                groups[key].append(cell.run_id)
        return [group for group in groups.values() if len(group) > 1]


def _is_baseline(model: str, batch: StoredBatch, settings: Settings) -> bool:
    roles = [run.models[model].role for run in reversed(batch.state.runs) if model in run.models]
    roles += [own.role for name, own in settings.models.items() if own.role and name.casefold() == model.casefold()]
    roles += [p.role for p in BUILT_IN.values() if model.casefold() in (p.name.casefold(), p.id.casefold())]
    return roles[:1] == ["baseline"]


def _only(what: str, found: dict[str, str]) -> str:
    if len(found) > 1:
        listed = "; ".join(f"{batch} has {value}" for value, batch in found.items())
        raise Refusal(f"Different {what} cannot share a chart ({listed}). Report on each by itself.")
    return next(iter(found))


def _surfaces_and_sources(batches: list[StoredBatch]) -> tuple[dict[str, str], dict[str, str]]:
    """Each that occurs, with a file that has it."""
    surfaces: dict[str, str] = {}
    sources: dict[str, str] = {}
    for batch in batches:
        runs, name = batch.state.runs, batch.paths.records.name
        records = [entry.record for entry in batch.state.cells.values() if entry.record]
        own = sorted({record.surface for record in records if record.surface})
        surfaces |= dict.fromkeys(own or [runs[-1].surface if runs else UNKNOWN_SURFACE], name)
        sources |= dict.fromkeys(sorted({record.source for record in records} or {runs[-1].source}), name)
    return surfaces, sources


def experiment_of(batches: list[StoredBatch], today: Experiment) -> Experiment:
    """What the config says today wins over what the batch was run with, but for its purpose."""
    run = next((batch.state.runs[-1] for batch in batches if batch.state.runs), None)
    stored = run.config | run.experiment if run else {}
    facts = {name: stored[name] for name in Experiment.model_fields if name in stored}
    facts |= today.model_dump(include=today.model_fields_set)
    return Experiment.model_validate(facts | {"purpose": stored.get("purpose") or today.purpose})


def _share_the_risk(models: list[ModelSummary], batches: list[StoredBatch]) -> None:
    was_asked_for = any(run.config.get("settle") for batch in batches for run in batch.state.runs)
    if was_asked_for or any(record.settled for model in models for record in model.records):
        earlier = batches[0].state.contenders() if len(batches) == 1 else []
        shares = risks([*earlier, [model.name for model in models if not model.baseline]])
        for model in models:
            model.risk = shares.get(model.name, 1)


def summarize(batches: list[StoredBatch], settings: Settings) -> Summary:
    surfaces, sources = _surfaces_and_sources(batches)
    surface, source = _only("measuring surfaces", surfaces), _only("kinds of results", sources)
    rows = pooled(batches)
    times = Counter(cells[0].model for cells in rows)
    models = []
    for cells in rows:
        model, batch = cells[0].model, cells[0].batch
        name = f"{model} ({batch.paths.batch_id})" if times[model] > 1 else model
        models.append(ModelSummary(name, _is_baseline(model, batch, settings), cells))
    models.sort(key=lambda model: model.baseline)
    _share_the_risk(models, batches)
    return Summary(batches, models, surface, source, experiment_of(batches, settings.experiment))
