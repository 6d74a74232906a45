"""A batch from Python, without pytest."""

import logging

from pytest_spike.core.config import BatchConfig
from pytest_spike.core.errors import SpikeError
from pytest_spike.core.records import RunRecord
from pytest_spike.engine.batch import BatchRun
from pytest_spike.experiment import plan
from pytest_spike.generators import function
from pytest_spike.judging.workers import local_pool
from pytest_spike.listener import Listener

__all__ = ["BatchConfig", "RunRecord", "SpikeError", "run_matrix"]

_log = logging.getLogger("pytest_spike")


class _Logging(Listener):
    """Writes a run's messages to the `pytest_spike` logger."""

    def say(self, text: str) -> None:
        _log.info(text)

    def warn(self, text: str) -> None:
        _log.warning(text)


async def run_matrix(cfg: BatchConfig, run_one: function.RunOne | None = None) -> list[RunRecord]:
    """Run the cells that have no record yet, write the reports, and return the new records in plan order.

    `run_one` replaces the built-in agent. Raises `SpikeError` if the run is refused before it spends anything.
    """
    runner = None
    if run_one is not None:
        runner = plan.Runner(function.name_of(run_one), binds=False)
        function.check(run_one, runner.name)

    planned = plan.make(cfg, runner)
    listener = _Logging()
    pool = local_pool(planned.limits.browsers)
    result = await BatchRun(planned, planned.cells, pool, listener, run_one).run()

    for outcome in result.outcomes.values():
        if outcome.status == "infra_fail":
            listener.warn(f"{outcome.run_id}: {outcome.message}")
    for stop in result.stops:
        listener.warn(f"stopped: {stop.reason}")

    new = {record.run_id: record for record in result.new_records}
    return [new[cell.run_id] for cell in planned.cells if cell.run_id in new]
