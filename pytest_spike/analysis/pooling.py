"""Which batches' cells of a model are one experiment, and so may share a row."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from pytest_spike.analysis.cells import CellView, StoredBatch, cells_of
from pytest_spike.core.briefs import Brief
from pytest_spike.core.contender import Contender, brief_changes
from pytest_spike.core.records import RunRecord
from pytest_spike.core.text import name_key


@dataclass(frozen=True)
class _Share:
    """One batch's cells of one model. `contender` is None if no ledger tells how they were made."""

    model: str
    cells: list[CellView]
    contender: Contender | None
    briefs: dict[str, Brief]
    search_frames: set[int]

    @property
    def records(self) -> list[RunRecord]:
        return [cell.entry.record for cell in self.cells if cell.entry.record]


def _shares(batch: StoredBatch, seen: set[object]) -> Iterator[_Share]:
    by_model = defaultdict(list)
    for cell in cells_of(batch):
        record = cell.entry.record
        if record and record.format:
            if (record.run_id, record.timestamp) in seen:  # a copy of a batch is no further evidence
                continue
            seen.add((record.run_id, record.timestamp))
        by_model[name_key(cell.model)].append(cell)
    contenders = {name_key(name): contender for name, contender in batch.state.contenders.items()}
    search_frames = {run.template.search_frames for run in batch.state.runs[-1:] if run.template.search_frames}
    briefs = {name_key(name): brief for name, brief in batch.state.briefs.items()}
    for key, cells in by_model.items():
        yield _Share(key, cells, contenders.get(key), briefs, search_frames)


def _is_a_copy(share: _Share, of: _Share) -> bool:
    """Whether another tool's records are all in another file too."""
    theirs = {record.run_id: record for record in of.records}
    return bool(share.records) and all(theirs.get(record.run_id) == record for record in share.records)


def _differ(a: list[RunRecord], b: list[RunRecord], field: str) -> bool:
    ours, theirs = ({getattr(record, field) for record in records} - {None} for records in (a, b))
    return bool(ours and theirs and ours != theirs)


def _records_agree(a: list[RunRecord], b: list[RunRecord]) -> bool:
    """Without both ledgers, only the records can show that the settings were the same."""
    if _differ(a, b, "settings_hash"):
        return False
    if not any(record.fingerprint for record in (*a, *b)):  # another tool's, which say nothing
        return True
    ours, theirs = ({record.brief_variant: record.fingerprint for record in records} for records in (a, b))
    common = ours.keys() & theirs.keys()
    if common:
        return all(ours[variant] == theirs[variant] for variant in common)
    return all(record.settings_hash for record in (*a, *b))


def _same_experiment(a: _Share, b: _Share) -> bool:
    if a.model != b.model or _differ(a.records, b.records, "generator"):
        return False
    if len(a.search_frames | b.search_frames) > 1:
        return False
    if a.contender and b.contender:
        return a.contender.hash == b.contender.hash and not brief_changes(a.briefs, b.briefs)
    return _records_agree(a.records, b.records)


def pooled(batches: list[StoredBatch]) -> list[list[CellView]]:
    """The cells of each row of a report."""
    rows: list[list[_Share]] = []
    seen: set[object] = set()
    for batch in batches:
        for share in _shares(batch, seen):
            row = next((row for row in rows if all(_same_experiment(share, other) for other in row)), None)
            if row is None:
                rows.append([share])
            elif not any(_is_a_copy(share, other) for other in row):
                row[:] = [*(other for other in row if not _is_a_copy(other, share)), share]
    return [[cell for share in row for cell in share.cells] for row in rows]
