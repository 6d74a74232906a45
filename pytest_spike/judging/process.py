"""An xdist worker's browser process: a job on each line of its standard input, and the answer on its output.

Its arguments are the import path. It ends when its input does.
"""

import asyncio
import os
import sys
from typing import TextIO

from pytest_spike.judging.workers import LocalWorker


async def _answer(worker: LocalWorker, jobs: asyncio.Queue[str], answers: TextIO) -> None:
    while True:
        print(await worker.serve(await jobs.get()), file=answers, flush=True)


async def _serve(answers: TextIO) -> None:
    worker = LocalWorker()
    jobs: asyncio.Queue[str] = asyncio.Queue()
    answering = asyncio.create_task(_answer(worker, jobs, answers))
    while line := await asyncio.to_thread(sys.stdin.buffer.readline):
        jobs.put_nowait(line.decode())
    answering.cancel()
    await asyncio.gather(answering, return_exceptions=True)
    await worker.close()


def main() -> None:
    sys.path[:] = sys.argv[1:]
    with os.fdopen(os.dup(1), "w", encoding="utf-8") as answers:
        os.dup2(2, 1)  # what a gate prints is no answer
        asyncio.run(_serve(answers))


if __name__ == "__main__":
    main()
