"""The peer of `speed.py`'s runner for Inspect AI: N samples that each make one loopback request."""

import sys

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes
from inspect_ai.solver import solver
from runners import fetch


@solver
def one_request():
    async def solve(state, generate):
        state.output.completion = await fetch()
        return state

    return solve


if __name__ == "__main__":
    samples = [Sample(input="brief", target="200") for _ in range(int(sys.argv[1]))]
    task = Task(dataset=samples, solver=one_request(), scorer=includes())
    [log] = eval(task, model="mockllm/model", max_samples=16, display="none", log_dir="logs")
    assert log.status == "success" and log.results.scores[0].metrics["accuracy"].value == 1
