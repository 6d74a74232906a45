"""How far a run has got."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from pytest_spike.core.text import duration, yuan
from pytest_spike.report.summary import Batch, cells_of


@dataclass(frozen=True)
class Progress:
    source: str
    cells: int
    done: int
    passed: int
    infra_failed: int
    stages: dict[str, int]  # the cells in flight
    spent_yuan: float | None  # None: all that was bought has no price
    uncertain_yuan: float
    seconds_left: float

    def __str__(self) -> str:
        parts = [
            f"{self.done}/{self.cells} done" + f" ({self.source})" * (self.source != "real"),
            f"{self.passed / self.done:.0%} pass" if self.done else "",
            f"{self.infra_failed} infra_fail" * bool(self.infra_failed),
            ", ".join(f"{stage} {cells}" for stage, cells in self.stages.items()),
            "cost " * (self.spent_yuan is None)
            + yuan(self.spent_yuan)
            + f" (+{yuan(self.uncertain_yuan)} uncertain)" * bool(self.uncertain_yuan),
            f"about {duration(self.seconds_left)} left" * bool(self.seconds_left),
        ]
        return " | ".join(filter(None, parts))


def progress(batch: Batch, now: datetime, *, alive: bool) -> Progress:
    state, cells = batch.state, cells_of(batch)
    results = Counter(cell.result for cell in cells)
    left = 0.0
    if alive and state.runs:
        run = state.runs[-1]
        elapsed = (now - run.ts).total_seconds()
        ended = len(state.ended_at) + sum(bool(c.entry.shelved and c.entry.shelved.ts > run.ts) for c in cells)
        # From the throughput so far; until there is any, from the forecast.
        left = elapsed / ended * max(0, run.todo - ended) if ended else max(run.expected_seconds - elapsed, elapsed / 2)
    return Progress(
        source=state.runs[-1].source if state.runs else "real",
        cells=len(cells),
        done=results["accept"] + results["kill"],
        passed=results["accept"],
        infra_failed=results["shelved"],
        stages=dict(Counter(cell.entry.doing for cell in cells if cell.entry.doing and alive)),
        spent_yuan=state.total.known or (None if state.unpriced else 0),
        uncertain_yuan=state.total.uncertain,
        seconds_left=left,
    )
