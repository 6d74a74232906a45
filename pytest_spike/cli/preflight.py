"""`spike preflight`: everything that a run checks first, and no run."""

import asyncio
from argparse import Namespace

from pytest_spike import flags
from pytest_spike.core.errors import Refusal
from pytest_spike.core.text import printable
from pytest_spike.engine.preparation import prepare
from pytest_spike.experiment import plan
from pytest_spike.generators import function
from pytest_spike.judging.workers import local_pool
from pytest_spike.listener import Printing
from pytest_spike.store.store import busy, holder, read_batch


async def _is_refused(planned: plan.Plan) -> bool:
    pool = local_pool(1)
    try:
        async with prepare(planned, planned.cells, read_batch(planned.paths), pool, Printing()) as prepared:
            for finding in prepared.findings:
                print(f"{finding.level:6} {printable(finding.text)}")
            return bool(prepared.said("refuse"))
    finally:
        await pool.aclose()


def preflight(options: Namespace) -> int:
    values = flags.given(options)
    if not values.keys() & {"models", "dry-run"}:
        print("No --models, so no key or hosted endpoint is checked: this is the demo's plan.")
        values["models"] = ["demo"]

    runner = None
    if "runner" in values:
        runner = plan.Runner(values["runner"])
    planned = plan.make(flags.batch_config(values), runner)
    if "runner" in values:
        function.load(values["runner"])
    if holder(planned.paths):
        raise busy(planned.paths)
    if asyncio.run(_is_refused(planned)):
        raise Refusal("This run would be refused, for the reasons above.")
    return 0
