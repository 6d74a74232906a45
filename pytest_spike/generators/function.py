"""An async function of the user's as the generator."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from pytest_spike.core.errors import Refusal
from pytest_spike.core.text import nearest
from pytest_spike.generators import runner_result
from pytest_spike.generators.printing import printing_to
from pytest_spike.generators.runner_result import Returned, RunnerResult
from pytest_spike.pipeline import evidence
from pytest_spike.pipeline.context import RunContext
from pytest_spike.pipeline.generator import Submission
from pytest_spike.pipeline.recorder import CellRecorder
from pytest_spike.system.importing import import_users_module, split_reference

RunOne = Callable[..., Awaitable[Mapping[str, Any]]]
SIGNATURE = "async def run_one(*, game_id, brief, model, cfg) -> dict"


def name_of(run_one: object) -> str:
    """The function's name, as --runner would give it."""
    named = getattr(run_one, "func", run_one)  # a partial has no name of its own
    module = getattr(named, "__module__", "")
    name = getattr(named, "__name__", type(named).__name__)
    return f"{module}:{name}"


def _is_synchronous(run_one: object) -> bool:
    """Whether it is surely not async. A lambda or a callable object may return an awaitable."""
    if not inspect.isfunction(run_one) or run_one.__name__ == "<lambda>":
        return False
    return not any(map(inspect.iscoroutinefunction, (run_one, inspect.unwrap(run_one))))


def check(run_one: object, name: str) -> None:
    """Refuse a runner that is not an async function with the right signature."""
    if not callable(run_one) or _is_synchronous(run_one):
        raise Refusal(f"The runner {name} is not an async function. Write it as: {SIGNATURE}")
    try:
        inspect.signature(run_one).bind(game_id="", brief="", model="", cfg=None)
    except TypeError as error:
        raise Refusal(f"The runner {name} has the wrong signature ({error}). Write it as: {SIGNATURE}") from None


def load(reference: str) -> RunOne:
    """Import and check the runner that `module:function` names."""
    module_name, name = split_reference(reference, "--runner takes module:function, such as my_agent:run_one")
    module = import_users_module(module_name, "runner")
    if not hasattr(module, name):
        functions = [key for key, value in vars(module).items() if inspect.iscoroutinefunction(value)]
        hint = SIGNATURE
        if functions:
            hint = nearest(name, functions)
        raise Refusal(f"The module {module_name} has no {name}; {hint}")

    run_one: RunOne = getattr(module, name)
    check(run_one, reference)
    return run_one


class FunctionGenerator:
    """Calls it once for a cell. It has no fix round, and its cost is known only afterwards."""

    def __init__(self, run_one: RunOne, context: RunContext, recorder: CellRecorder) -> None:
        self._plan = context.plan
        self._run_one = run_one
        self._recorder = recorder

    async def generate(self, feedback: list[str]) -> Submission:
        given = runner_result.given_files(self._plan, self._recorder.cell)
        result = await runner_result.bought_once(self._plan, self._recorder, self._call)
        return await runner_result.submission_of(result, self._recorder, given)

    async def _call(self) -> Returned:
        plan = self._plan
        cell = self._recorder.cell
        folder = self._recorder.folder
        config = plan.config.model_copy(update={"max_tokens": plan.profiles[cell.model].max_tokens})
        try:
            with printing_to(folder / evidence.TRANSCRIPT, plan.privacy):
                brief = plan.briefs[cell.variant]
                start = plan.whole_briefs[cell.variant].start
                if start:
                    brief += f"\nThe game to change is in the folder {start}"
                returned = await self._run_one(game_id=cell.run_id, brief=brief, model=cell.model, cfg=config)
        except BaseException as error:  # sys.exit() and pytest.fail() in a runner are its cell's alone, too
            task = asyncio.current_task()
            if task and task.cancelling():
                raise
            raised = evidence.keep_traceback(folder, error, plan.privacy)
            return Returned(RunnerResult(), f"the runner raised {raised}")
        return runner_result.read(returned, plan.privacy)
