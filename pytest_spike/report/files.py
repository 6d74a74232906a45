"""Writing the reports into a folder that is whole by itself."""

import shutil
from pathlib import Path

from pytest_spike.analysis.cells import CellView, StoredBatch
from pytest_spike.analysis.comparison import Comparison
from pytest_spike.analysis.summary import Summary, summarize
from pytest_spike.core.config import Settings
from pytest_spike.report import data, exhibits, markdown, page, rating
from pytest_spike.store.paths import as_file_name, replace_file

PAGE = "report.html"


def _lay_out(cells: list[CellView], folder: Path) -> None:
    for cell in cells:
        if cell.entry.cell and cell.evidence:
            source = cell.batch.paths.cell(cell.run_id)
            if source.is_dir():
                exhibits.lay_out(cell, source, folder / "cells" / as_file_name(cell.run_id))


def _write_one(summary: Summary, folder: Path) -> None:
    [batch] = summary.batches
    _lay_out(summary.cells, folder)
    if folder != batch.paths.folder:
        shutil.rmtree(folder / "feed", ignore_errors=True)
        if batch.paths.feed.is_dir():
            shutil.copytree(batch.paths.feed, folder / "feed")
    rating.write(summary, folder)
    _write_pages(summary, folder, {batch.paths: "."})


def _write_pages(summary: Summary, folder: Path, places: page.Places) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    replace_file(folder / f"{summary.name}.report.md", markdown.markdown(summary).encode(errors="replace"))
    # The mark is what makes Excel read Chinese rightly.
    replace_file(folder / "results.csv", data.results_csv(summary).encode("utf-8-sig", "replace"))
    if any(model.tags for model in summary.models):
        replace_file(folder / "tags.csv", data.tags_csv(summary).encode("utf-8-sig", "replace"))
    replace_file(folder / PAGE, page.of_report(summary, folder, places).encode(errors="replace"))


def _gather(batches: list[StoredBatch], settings: Settings, folder: Path) -> page.Places:
    """Each batch's own report, with its pictures and games, goes in a folder inside this one."""
    places = {batch.paths: f"{number}-{batch.paths.batch_id}" for number, batch in enumerate(batches, 1)}
    for batch in batches:
        _write_one(summarize([batch], settings), folder / places[batch.paths])
    return places


def write(summary: Summary, folder: Path) -> Path:
    """Write every form of the report. Returns the HTML page's path."""
    if len(summary.batches) == 1:
        _write_one(summary, folder)
    else:
        _write_pages(summary, folder, _gather(summary.batches, Settings(experiment=summary.experiment), folder))
    return folder / PAGE


def write_comparison(both: Comparison, settings: Settings) -> Path:
    [old] = both.old.batches
    [new] = both.new.batches
    folder = new.paths.folder.with_name(f"{old.paths.batch_id}~{new.paths.batch_id}")
    places = _gather([old, new], settings, folder)
    replace_file(folder / PAGE, page.of_comparison(both, folder, places).encode(errors="replace"))
    return folder / PAGE
