"""A generator of the user's in place of the built-in agent."""

import asyncio
import builtins
import contextlib
import importlib
import inspect
import io
import os
import re
import sys
import time
import traceback
import uuid
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from pytest_spike.core.errors import InfraFault, Refusal
from pytest_spike.core.text import SECRET_WORDS, nearest, one_line, problems, redact, well_formed
from pytest_spike.core.usage import Usage
from pytest_spike.core.verdict import Verdict
from pytest_spike.engine import evidence
from pytest_spike.engine.journal import Journal
from pytest_spike.ledger.rows import RecordRow, ReplyRow, RequestRow
from pytest_spike.templates.template import DESIGN

RunOne = Callable[..., Awaitable[Mapping[str, Any]]]
SIGNATURE = "async def run_one(*, game_id, brief, model, cfg) -> dict"

_Count = Annotated[int, Field(ge=0)]
_Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_log: ContextVar[Path | None] = ContextVar("log", default=None)


class _Part(BaseModel):
    model_config = ConfigDict(defer_build=True)


class _Tokens(_Part):
    prompt: _Count | None = None
    completion: _Count | None = None
    cached: _Count | None = None


class _Cost(_Part):
    cost_rmb: _Amount | None = None
    tokens_by_model: dict[str, Any] | None = None


class _File(_Part):
    path: str
    content: str


class _Project(_Part):
    files: list[_File] = []


class _Break(_Part):
    kind: str | None = None


class _Counters(_Part):
    model_calls: _Count | None = None


class _Bill(_Part):
    tokens: _Tokens | None = None
    cost: _Cost | None = None


class Result(_Bill):
    last_verdict: Verdict | None = None
    circuit_break: _Break | None = None
    finished: bool | None = None
    repairs: _Count | None = None
    wall_s: _Amount | None = None
    file_tree: list[Any] | dict[str, Any] | str | None = None
    breaker_counters: _Counters | None = None
    source_project: _Project | None = None


def check(run_one: object, name: str) -> None:
    plain = inspect.isfunction(run_one) and run_one.__name__ != "<lambda>"
    if not callable(run_one) or (
        plain and not any(map(inspect.iscoroutinefunction, (run_one, inspect.unwrap(run_one))))
    ):
        raise Refusal(f"The runner {name} is not an async function. Write it as: {SIGNATURE}")
    try:
        inspect.signature(run_one).bind(game_id="", brief="", model="", cfg=None)
    except TypeError as error:
        raise Refusal(f"The runner {name} has the wrong signature ({error}). Write it as: {SIGNATURE}") from None


def load(spec: str) -> RunOne:
    module_name, _, name = spec.partition(":")
    if not name or not re.fullmatch(r"\w+(\.\w+)*", module_name) or module_name.endswith(".py"):
        raise Refusal(f"--runner takes module:function, such as my_agent:run_one, not {spec!r}.")
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        module = importlib.import_module(module_name)
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {one_line(str(error))}"
        raise Refusal(
            f"Cannot import the runner's module {module_name} ({cause}). It must import from the working folder."
        ) from None
    if not hasattr(module, name):
        functions = [key for key, value in vars(module).items() if inspect.iscoroutinefunction(value)]
        raise Refusal(f"The module {module_name} has no {name}; {nearest(name, functions) if functions else SIGNATURE}")
    run_one: RunOne = getattr(module, name)
    check(run_one, spec)
    return run_one


@contextlib.contextmanager
def printing_to_cells() -> Iterator[None]:
    """Send what a runner prints to its cell's log. pytest swaps `sys.stdout` as it goes, so `print` is the place."""
    original = builtins.print

    def routed(*values: object, file: Any = None, **options: Any) -> None:
        if (log := _log.get()) is None or file not in (None, sys.stdout, sys.stderr):
            return original(*values, file=file, **options)
        original(*values, file=(text := io.StringIO()), **options)
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("a", encoding="utf-8") as opened:
            opened.write(_cleaned(text.getvalue(), _keys()))
        return None

    builtins.print = routed
    try:
        yield
    finally:
        builtins.print = original


def _keys() -> list[str]:
    named = (os.environ[name] for name in os.environ if name.upper().endswith(SECRET_WORDS))
    return [value for value in named if len(value) > 11]


def _cleaned(value: Any, keys: list[str]) -> Any:
    """With no key in it, and no text that cannot be stored."""
    if isinstance(value, str):
        return redact(well_formed(value), keys)
    if isinstance(value, Mapping):
        return {_cleaned(name, keys): _cleaned(part, keys) for name, part in value.items()}
    return [_cleaned(part, keys) for part in value] if isinstance(value, list | tuple) else value


def keep_traceback(folder: Path, error: BaseException) -> str:
    """Returns a line about the error."""
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "traceback.txt").write_text(
            _cleaned("".join(traceback.format_exception(error)), _keys()), "utf-8", "replace"
        )
    return one_line(_cleaned(f"{type(error).__name__}: {error}", _keys()), 300) + " (see traceback.txt)"


async def _call(run_one: RunOne, journal: Journal) -> tuple[_Bill, str | None]:
    """The runner's result; or what went wrong, with as much of its bill as can be read."""
    plan, cell = journal.plan, journal.cell
    folder = plan.paths.cell(cell.run_id)
    _log.set(folder / evidence.TRANSCRIPT)
    try:
        returned = await run_one(
            game_id=cell.run_id, brief=plan.briefs[cell.variant], model=cell.model, cfg=plan.config
        )
    except BaseException as error:  # sys.exit() and pytest.fail() in a runner are its cell's alone, too
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        return _Bill(), f"the runner raised {keep_traceback(folder, error)}"
    finally:
        _log.set(None)
    if not isinstance(returned, Mapping):
        return _Bill(), f"the runner returned {type(returned).__name__}, not a dict"
    keys = [] if plan.source == "synthetic" else _keys()
    known = {name: _cleaned(returned[name], keys) for name in Result.model_fields if name in returned}
    try:
        return Result.model_validate(known), None
    except ValidationError as error:
        sound = known.keys() - {found["loc"][0] for found in error.errors()}
        bill = _Bill.model_validate({name: known[name] for name in sound})
        return bill, f"the runner's result is malformed: {problems(error)[0]}"


async def _buy(run_one: RunOne, journal: Journal) -> Result:
    if stored := journal.progress.replies.get("runner"):
        return Result.model_validate(stored.result)
    cell, ledger, started = journal.cell, journal.shop.ledger, time.monotonic()
    who: dict[str, Any] = {"id": uuid.uuid4().hex, "run_id": cell.run_id, "model": cell.model, "purpose": "runner"}
    ledger.append(RequestRow(**who, worst_yuan=0))
    result, error = await _call(run_one, journal)
    counts, tariff = result.tokens, journal.plan.profiles[cell.model].tariff
    usage = (
        Usage(input=counts.prompt or 0, output=counts.completion or 0, cached=counts.cached or 0) if counts else None
    )
    cost = result.cost.cost_rmb if result.cost else None
    if cost is None and tariff and usage and (usage.input or usage.output):
        cost = tariff.cost(usage)
    # A dry run's results cost nothing to make again.
    kept = (
        None
        if error or journal.plan.source == "synthetic"
        else result.model_dump(mode="json", exclude_none=True, fallback=str)
    )
    seconds = round(time.monotonic() - started, 3)
    ledger.append(ReplyRow(**who, key="runner", seconds=seconds, usage=usage, cost_yuan=cost, result=kept, error=error))
    if not isinstance(result, Result):
        raise InfraFault(error)
    return result


async def run(run_one: RunOne, journal: Journal) -> RecordRow:
    journal.at = "callback"
    result = await _buy(run_one, journal)
    listed = result.source_project.files if result.source_project else []
    files = {file.path.removeprefix("./"): file.content.encode() for file in listed}
    verdict = result.last_verdict
    if files:
        journal.freeze(files, "unfinished" if result.finished is False else "finished")
        verdict = verdict or await journal.play(files)
    reasons = verdict.reasons if verdict else ["the runner returned neither a verdict nor any files"]
    journal.decide("accept" if verdict and verdict.pass_gate else "kill", reasons, verdict)

    tree = result.file_tree.splitlines() if isinstance(result.file_tree, str) else result.file_tree
    facts = {
        "wall_seconds": result.wall_s,
        "file_count": None if files or tree is None else len(tree),
        "tokens_by_model": result.cost and result.cost.tokens_by_model,
        "design_hash": journal.plan.template.check_design(files[DESIGN]).rules_hash if DESIGN in files else None,
    }
    return journal.closing(
        verdict,
        reasons,
        files,
        stuck=bool(result.circuit_break and result.circuit_break.kind == "stuck"),
        finished=bool(result.finished),
        repairs=result.repairs,
        model_calls=result.breaker_counters and result.breaker_counters.model_calls,
        **{name: value for name, value in facts.items() if value is not None},
    )
