"""Writing the three reports."""

from pathlib import Path

from pytest_spike.core.errors import Refusal
from pytest_spike.engine.listener import Listener
from pytest_spike.engine.plan import Plan
from pytest_spike.ledger.paths import replace_file
from pytest_spike.ledger.state import State
from pytest_spike.report import page, plain
from pytest_spike.report.summary import Batch, Summary, summarize

PAGE = "report.html"


def write(summary: Summary, folder: Path) -> Path:
    """Returns the HTML page's path."""
    folder.mkdir(parents=True, exist_ok=True)
    replace_file(folder / f"{summary.name}.report.md", plain.markdown(summary).encode(errors="replace"))
    # The mark is what makes Excel read Chinese rightly.
    replace_file(folder / "results.csv", plain.results_csv(summary).encode("utf-8-sig", "replace"))
    replace_file(folder / PAGE, page.html(summary, folder).encode(errors="replace"))
    return folder / PAGE


class Reporter:
    """Writes a run's reports when it ends. That it cannot must never hide how the run ended."""

    def __init__(self, plan: Plan, listener: Listener) -> None:
        self.summary: Summary | None = None
        self.page: Path | None = None
        self._plan, self._listener = plan, listener

    def __call__(self, state: State) -> None:
        try:
            self.summary = summarize([Batch(self._plan.paths, state)], self._plan.settings)
            self.page = write(self.summary, self._plan.paths.folder)
        except (OSError, Refusal) as error:
            self._listener.warn(f"the reports were not written ({error}); `spike report` rebuilds them")
