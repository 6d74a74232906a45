"""Writing the three reports."""

from pathlib import Path

from pytest_spike.ledger.paths import replace_file
from pytest_spike.report import data, markdown, page
from pytest_spike.report.summary import Summary

PAGE = "report.html"


def write(summary: Summary, folder: Path) -> Path:
    """Returns the HTML page's path."""
    folder.mkdir(parents=True, exist_ok=True)
    replace_file(folder / f"{summary.name}.report.md", markdown.markdown(summary).encode(errors="replace"))
    # The mark is what makes Excel read Chinese rightly.
    replace_file(folder / "results.csv", data.results_csv(summary).encode("utf-8-sig", "replace"))
    replace_file(folder / PAGE, page.html(summary, folder).encode(errors="replace"))
    return folder / PAGE
