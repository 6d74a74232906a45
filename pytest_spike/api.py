"""A batch from Python, without pytest."""

import logging

from pytest_spike.core.config import BatchConfig
from pytest_spike.core.errors import SpikeError
from pytest_spike.core.records import RunRecord
from pytest_spike.engine import plan, runner
from pytest_spike.engine.batch import Batch
from pytest_spike.engine.listener import Listener
from pytest_spike.report.files import Reporter
from pytest_spike.templates.jobs import local_pool

__all__ = ["BatchConfig", "RunRecord", "SpikeError", "run_matrix"]

_log = logging.getLogger("pytest_spike")


class _Logging(Listener):
    def say(self, text: str) -> None:
        _log.info(text)

    def warn(self, text: str) -> None:
        _log.warning(text)


async def run_matrix(cfg: BatchConfig, run_one: runner.RunOne | None = None) -> list[RunRecord]:
    """Run the cells that have no record yet, write the reports, and return the new records in plan order.

    `run_one` replaces the built-in agent. Raises `SpikeError` if the run is refused before it spends anything.
    """
    if run_one is not None:
        runner.check(run_one, getattr(run_one, "__name__", repr(run_one)))
    planned, listener = plan.make(cfg, None if run_one is None else ""), _Logging()
    batch = Batch(planned, planned.cells, local_pool(planned.limits.browsers), listener, run_one)
    result = await batch.run(Reporter(planned, listener))
    for outcome in result.outcomes.values():
        if outcome.status == "infra_fail":
            listener.warn(f"{outcome.run_id}: {outcome.message}")
    for stop in result.stops:
        listener.warn(f"stopped: {stop.reason}")
    new = {record.run_id: record for record in result.new_records}
    return [new[cell.run_id] for cell in planned.cells if cell.run_id in new]
