"""A generator of your own. This one only hands in the folder `game`; yours would ask a model to write it."""

import asyncio
from pathlib import Path

from pytest_spike import BatchConfig, run_matrix


async def run_one(*, game_id: str, brief: str, model: str, cfg: BatchConfig) -> dict:
    files = [{"path": path.name, "content": path.read_text("utf-8")} for path in Path("game").iterdir()]
    return {
        "source_project": {"files": files},  # with no last_verdict, the gates judge these
        "tokens": {"prompt": 0, "completion": 0, "cached": 0},
        "cost": {"cost_rmb": 0.0},
        "finished": True,
    }


if __name__ == "__main__":
    config = BatchConfig(out_path=Path("results/mine.jsonl"), models=["my-model"], variants=["fruit"], n=1)
    for record in asyncio.run(run_matrix(config, run_one=run_one)):
        print(record.run_id, record.pass_gate)
