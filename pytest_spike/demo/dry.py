"""The dry run's generator: deterministic, mixed, synthetic results, with no network and no browser."""

import functools
import random
from typing import Any

from pytest_spike.core.config import BatchConfig
from pytest_spike.core.verdict import Verdict
from pytest_spike.templates.business_sim import gates

_FAULTS = (
    "structure",
    "B_errors",
    "E_live",
    "F_wiring",
    "tripleLink.mergeYields",
    "tripleLink.orderPays",
    "economy.profitPathWin",
)


@functools.cache
def _verdict(gate: str | None) -> Verdict:
    return gates.verdict({"structure"}, gates.Fault(gate, "a synthetic failure") if gate else None)


async def run_one(*, game_id: str, brief: str, model: str, cfg: BatchConfig) -> dict[str, Any]:
    chance = random.Random(game_id)
    # Every model has the same odds, so that a dry run cannot be mistaken for a comparison.
    passed = chance.random() < 0.6
    prompt = chance.randrange(60_000, 180_000)
    return {
        "last_verdict": _verdict(None if passed else chance.choice(_FAULTS)),
        "finished": True,
        "repairs": chance.randrange(4),
        "wall_s": chance.randrange(120, 360),
        "breaker_counters": {"model_calls": chance.randrange(4, 13)},
        "tokens": {"prompt": prompt, "completion": chance.randrange(15_000, 45_000), "cached": prompt * 7 // 10},
    }
