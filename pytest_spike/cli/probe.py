"""`spike probe`: a paid smoke test of a few hundred tokens for each model."""

import asyncio
import contextlib
from argparse import Namespace
from dataclasses import replace

from pytest_spike import flags
from pytest_spike.core.errors import Refusal
from pytest_spike.core.text import marked, printable
from pytest_spike.engine.preparation import connect
from pytest_spike.experiment import plan
from pytest_spike.preflight import endpoints, probe
from pytest_spike.report import terminal


async def _probe_all(planned: plan.Plan) -> list[probe.Probe]:
    async with contextlib.AsyncExitStack() as stack:
        planned, client, listings = await connect(planned, planned.config.models, stack)
        profiles = [planned.profiles[name] for name in planned.config.models]
        for profile in profiles:
            for finding in endpoints.spelling(profile, listings[profile.name]):
                if finding.level == "refuse":
                    raise Refusal(finding.text)
        rate = planned.settings.experiment.usd_cny
        probes = [probe.Probe(replace(each, max_tokens=probe.MAX_TOKENS), rate, planned.currency) for each in profiles]
        await asyncio.gather(*(each.run(client) for each in probes))
        return probes


def run(options: Namespace) -> int:
    values = flags.given(options) | {"thinking-budget": probe.THINKING_BUDGET}
    planned = plan.make(flags.batch_config(values))
    failed = False
    for each in asyncio.run(_probe_all(planned)):
        lines = list(each.lines())
        failed |= any(line.status == "fail" for line in lines)
        heading = f"{marked(each.profile.name, planned.source)}: {each.profile.id} at {each.profile.host}"
        print(printable(heading), *terminal.table(("", "", ""), lines)[1:], "", sep="\n")
    return int(failed)
