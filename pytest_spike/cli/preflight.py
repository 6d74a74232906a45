"""`spike preflight`: everything that a run checks first, and no run."""

import asyncio
from argparse import Namespace

from pytest_spike import flags
from pytest_spike.core.errors import Refusal
from pytest_spike.core.text import printable
from pytest_spike.engine import plan, runner
from pytest_spike.engine.batch import Batch
from pytest_spike.engine.listener import Listener
from pytest_spike.ledger.store import holder, read_batch
from pytest_spike.templates.jobs import local_pool


class _Printing(Listener):
    def say(self, text: str) -> None:
        print(printable(text))


async def _check(planned: plan.Plan) -> list[str]:
    pool = local_pool(1)
    try:
        async with Batch(planned, planned.cells, pool, _Printing()).preflight(read_batch(planned.paths)) as findings:
            for finding in findings:
                print(f"{finding.level:6} {printable(finding.text)}")
            return [finding.text for finding in findings if finding.level == "refuse"]
    finally:
        await pool.close()


def preflight(options: Namespace) -> int:
    values = flags.given(options)
    if not values.keys() & {"models", "dry-run"}:
        print("No --models, so no key or hosted endpoint is checked: this is the demo's plan.")
        values["models"] = ["demo"]
    planned = plan.make(flags.batch_config(values), values.get("runner"))
    if "runner" in values:
        runner.load(values["runner"])
    if who := holder(planned.paths):
        raise Refusal(f"Batch {planned.paths.batch_id} is being run by {who}. Wait for it, or use another --out.")
    if asyncio.run(_check(planned)):
        raise Refusal("This run would be refused, for the reasons above.")
    return 0
