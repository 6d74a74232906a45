"""From a batch's cells to each model's sample. The reports and --settle both decide from these."""

import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from pytest_spike.core.cells import Cell
from pytest_spike.core.text import digest, name_key
from pytest_spike.experiment.field import Field
from pytest_spike.experiment.people import Group, People
from pytest_spike.experiment.settling import FEW_BRIEFS, FIRST_RISK, Mark, Sample, Selection, Share, shares
from pytest_spike.store.cell_state import CellState
from pytest_spike.store.state import State


def tried_cells(state: State, also: Collection[str] = ()) -> list[CellState]:
    """The cells that have cost something or met an error.

    A model that never got an answer is left out, as a mistyped one should be, unless it is in `also`.
    """
    known = (entry for entry in state.cells.values() if entry.cell or entry.record)
    tried = [entry for entry in known if entry.record or entry.has_spent or entry.has_error]
    models = {entry.model for entry in tried if entry.record or entry.has_spent}.union(also)
    return [entry for entry in tried if entry.model in models]


def members(state: State) -> list[CellState]:
    """The cells of a batch: all that were tried, and those that its last run still plans."""
    tried = set(map(id, tried_cells(state)))
    return [entry for entry in state.cells.values() if id(entry) in tried or _is_planned(entry, state)]


def _is_planned(entry: CellState, state: State) -> bool:
    if not entry.cell or not state.runs:
        return False
    last = state.runs[-1]
    cell = entry.cell
    return cell.model in last.models and cell.variant in last.variants and cell.i < last.n


def _repeats_of_every_brief(cells: Sequence[Cell]) -> dict[str, int]:
    """Imported models differ in how many games they have."""
    counts = Counter((name_key(cell.model), cell.variant) for cell in cells)
    return {model: times for (model, _), times in counts.most_common()}


def history(state: State) -> list[Selection]:
    """What each run set out to buy. Records that came with no ledger stand for a run before all the others."""
    runs = []
    if state.adopted:
        counts = Counter((name_key(record.model), name_key(record.brief_variant)) for record in state.adopted)
        repeats = {model: times for (model, _), times in reversed(counts.most_common())}
        is_another_tools = all(record.format is None for record in state.adopted)
        runs.append(Selection(repeats, frozenset(brief for _, brief in counts), is_fixed=is_another_tools))
    for run in state.runs:
        briefs = frozenset(name_key(cell.variant) for cell in run.new_cells)
        repeats = dict.fromkeys(map(name_key, run.models), run.n)
        if run.is_import:
            repeats = _repeats_of_every_brief(run.new_cells)
        runs.append(Selection(repeats, briefs, run.is_fixed))
    return runs


def briefs_of(cells: Iterable[CellState]) -> list[str]:
    return list(dict.fromkeys(map(name_key, dict.fromkeys(entry.brief for entry in cells))))


def in_drawn_order(briefs: Sequence[str]) -> list[str]:
    """Many briefs are bought in a random order that follows from their names, so it is the same for every model."""
    if len(briefs) <= FEW_BRIEFS:
        return list(briefs)
    return sorted(briefs, key=_lot_of)


@functools.lru_cache(maxsize=50_000)
def _lot_of(brief: str) -> str:
    return digest("drawn", name_key(brief))


def in_buying_order(cells: Sequence[Cell]) -> list[Cell]:
    """Repeat by repeat, so that any first few of a model's cells are a fair sample of its briefs."""
    briefs = in_drawn_order(list(dict.fromkeys(cell.variant for cell in cells)))
    places = {brief: place for place, brief in enumerate(briefs)}
    return sorted(cells, key=lambda cell: (cell.i, places[cell.variant]))


def shares_of(runs: Sequence[Selection], briefs: Collection[str], baselines: Collection[str]) -> dict[str, Share]:
    """Each contender's share of the risk. A brief that was dropped before it was tried asks no new question."""
    contests = []
    for run in runs:
        repeats = {model: times for model, times in run.repeats.items() if model not in baselines}
        contests.append(Selection(repeats, run.briefs.intersection(briefs), run.is_fixed))
    return shares(contests)


def _mark(entry: CellState) -> Mark:
    if entry.record and not entry.record.pass_gate:
        return Mark.FAILED
    if entry.failed_attempts or (entry.record and entry.record.failed_attempts):
        return Mark.DOUBTFUL
    if entry.record:
        return Mark.PASSED
    if not entry.shelved or not entry.has_error:
        return Mark.WAITING
    if entry.shelved.is_outage:
        return Mark.OUTAGE
    return Mark.DOUBTFUL


def _columns(cells: Iterable[CellState]) -> dict[str, list[Mark]]:
    """One model's marks in one batch, brief by brief, up to the last cell that was tried."""
    columns: dict[str, list[Mark]] = defaultdict(list)
    for entry in cells:
        mark = _mark(entry)
        if mark is Mark.WAITING and not entry.has_spent:
            continue
        column = columns[name_key(entry.brief)]
        if entry.repeat is None or column[entry.repeat : entry.repeat + 1] not in ([], [Mark.WAITING]):
            column.append(mark)
        else:
            column += [Mark.WAITING] * (entry.repeat + 1 - len(column))
            column[entry.repeat] = mark
    return columns


def judge_passed(entry: CellState) -> bool:
    assert entry.record
    return entry.record.as_judged.pass_gate


def agrees_with_the_judge(entry: CellState) -> bool:
    """Whether most of a game's raters do."""
    assert entry.approval is not None
    return entry.approval > 0.5 if judge_passed(entry) else entry.approval < 0.5


def awaits_a_rating(entry: CellState) -> bool:
    record = entry.record
    return bool(record and not record.overruled and not record.has_no_game and not entry.ratings)


def _group(ended: Iterable[CellState], *, passed: bool) -> Group:
    cells = [entry for entry in ended if judge_passed(entry) == passed]
    rated = [entry for entry in cells if entry.ratings]
    certain = [entry.record for entry in cells if entry.record and not entry.ratings and not awaits_a_rating(entry)]
    return Group(
        passed,
        rated=len(rated),
        approved=sum(entry.approval or 0 for entry in rated),
        agreed=sum(map(agrees_with_the_judge, rated)),
        unrated=len(cells) - len(rated) - len(certain),
        certain=len(certain),
        certain_passes=sum(record.pass_gate for record in certain),
    )


def sample_of(
    parts: Sequence[Sequence[CellState]], briefs: Sequence[str], share: Share, *, ceiling: int, is_baseline: bool
) -> Sample:
    """A model's sample from its cells in each of some batches. It has at least `ceiling` repeats."""
    columns: dict[str, list[Mark]] = {brief: [] for brief in in_drawn_order(briefs)}
    for part in parts:
        for brief, column in _columns(part).items():
            columns[brief] += column
    repeats = list(itertools.zip_longest(*columns.values(), fillvalue=Mark.WAITING))
    repeats += [(Mark.WAITING,) * len(briefs)] * (max(1, ceiling, share.fixed_repeats or 0) - len(repeats))
    records = [entry.record for part in parts for entry in part if entry.record]
    ended = [entry for part in parts for entry in part if entry.record]
    people = People(_group(ended, passed=True), _group(ended, passed=False), any(each.settled for each in records))
    return Sample(repeats, records, share, people, is_baseline)


def ceiling_of(model: str, runs: Iterable[Selection]) -> int:
    """The most repeats that any run planned for a model."""
    return max((run.repeats.get(name_key(model), 0) for run in runs), default=0)


def baselines_of(state: State) -> set[str]:
    roles = {name_key(name): facts.role for run in state.runs for name, facts in run.models.items()}
    return {name for name, role in roles.items() if role == "baseline"}


def settled_field(
    cells: Sequence[CellState], runs: Sequence[Selection], baselines: Collection[str], target: float
) -> Field:
    """Where each model of one batch stands under --settle. The keys are the models' `name_key`s."""
    by_model = defaultdict(list)
    for entry in cells:
        by_model[name_key(entry.model)].append(entry)
    briefs = briefs_of(cells)
    given = shares_of(runs, briefs, baselines)
    samples = {}
    for model, own in by_model.items():
        share = given.get(model, Share(FIRST_RISK / len(by_model)))
        ceiling = ceiling_of(model, runs)
        samples[model] = sample_of([own], briefs, share, ceiling=ceiling, is_baseline=model in baselines)
    return Field(samples, target, settles=True)
