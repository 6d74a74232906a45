"""A generator of your own. This one only hands in the folder `game` beside it; yours would ask a model to write it."""

import asyncio
from pathlib import Path

from pytest_spike import BatchConfig, run_matrix

GAME = Path(__file__).with_name("game")


async def run_one(*, game_id: str, brief: str, model: str, cfg: BatchConfig) -> dict:
    paths = [path for path in GAME.rglob("*") if path.is_file()]
    files = [{"path": path.relative_to(GAME).as_posix(), "content": path.read_text("utf-8")} for path in paths]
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
