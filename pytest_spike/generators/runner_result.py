"""What a generator of the user's returns, and how it is stored so that it is never asked for twice."""

import asyncio
import base64
import time
import uuid
from collections.abc import Awaitable, Callable, Mapping
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from pytest_spike.core.errors import InfraFault, SpikeError
from pytest_spike.core.package import Files, without
from pytest_spike.core.text import problems, storable, well_formed
from pytest_spike.core.usage import Usage
from pytest_spike.core.verdict import Verdict
from pytest_spike.ledger.rows import ReplyRow, RequestRow
from pytest_spike.pipeline.generator import DesignFacts, OwnAccount, Submission
from pytest_spike.pipeline.recorder import CellRecorder

_KEY = "runner"  # of its one reply in the ledger
_Count = Annotated[int, Field(ge=0)]
_Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class _Part(BaseModel):
    """Every key is optional, and others are ignored."""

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
    is_base64: bool = False


class _Project(_Part):
    files: list[_File] = []
    removed: list[str] = []  # of the scaffold


class _Break(_Part):
    kind: str | None = None


class _Counters(_Part):
    model_calls: _Count | None = None


class RunnerResult(_Part):
    """The dict of docs/runner.md."""

    tokens: _Tokens | None = None
    cost: _Cost | None = None
    last_verdict: Verdict | None = None
    circuit_break: _Break | None = None
    finished: bool | None = None
    repairs: _Count | None = None
    wall_s: _Amount | None = None
    file_tree: list[Any] | dict[str, Any] | str | None = None
    breaker_counters: _Counters | None = None
    source_project: _Project | None = None


class Returned(NamedTuple):
    """How a call ended. With an `error`, the result is only as much of the bill as could be read."""

    result: RunnerResult
    error: str | None = None
    raises: type[SpikeError] = InfraFault


def read(returned: object, secrets: list[str]) -> Returned:
    if not isinstance(returned, Mapping):
        return Returned(RunnerResult(), f"the runner returned {type(returned).__name__}, not a dict")
    known = {name: storable(returned[name], secrets) for name in RunnerResult.model_fields if name in returned}
    try:
        return Returned(RunnerResult.model_validate(known))
    except ValidationError as error:
        sound = known.keys() - {found["loc"][0] for found in error.errors()}
        bill = RunnerResult.model_validate({name: known[name] for name in sound})
        return Returned(bill, f"the runner's result is malformed: {problems(error)[0]}")


async def bought_once(recorder: CellRecorder, call: Callable[[], Awaitable[Returned]]) -> RunnerResult:
    """The cell's stored result, or else that of `call`, which is stored with its cost before anything acts on it."""
    recorder.at = "callback"
    if _KEY in recorder.progress.replies:
        return RunnerResult.model_validate(recorder.progress.replies[_KEY].result)
    cell, ledger, started = recorder.cell, recorder.context.ledger, time.monotonic()
    request = RequestRow(id=uuid.uuid4().hex, run_id=cell.run_id, model=cell.model, purpose="runner", worst_yuan=0)
    ledger.append(request)
    result, error, raises = await call()
    counts, tariff = result.tokens, recorder.plan.profiles[cell.model].tariff
    usage = None
    if counts:
        usage = Usage(input=counts.prompt or 0, output=counts.completion or 0, cached=counts.cached or 0)
    cost = result.cost.cost_rmb if result.cost else None
    source = None if cost is None else "runner"
    if cost is None and tariff and usage and (usage.input or usage.output):
        cost, source = tariff.cost_of_cell(usage), tariff.source
    reply = ReplyRow(
        **request.model_dump(include={"id", "run_id", "model", "purpose"}),
        key=_KEY,
        seconds=round(time.monotonic() - started, 3),
        usage=usage,
        cost_yuan=cost,
        price_source=source,
        result=None if error else result.model_dump(mode="json", exclude_none=True, fallback=str),
        error=error,
    )
    ledger.append(reply)
    if error:
        raise raises(error)
    return result


def project_of(files: Files, scaffold: Files) -> _Project:
    """A folder as it is stored: only what differs from the scaffold."""
    own = without(files, scaffold).items()
    listed = [
        _File(path=well_formed(path), content=base64.b64encode(data).decode(), is_base64=True) for path, data in own
    ]
    return _Project(files=listed, removed=sorted(scaffold.keys() - files.keys()))


def _files_of(project: _Project, scaffold: Files) -> Files:
    files = {path: content for path, content in scaffold.items() if path not in project.removed}
    for file in project.files:
        files[file.path.removeprefix("./")] = (
            base64.b64decode(file.content) if file.is_base64 else file.content.encode()
        )
    return files


async def submission_of(result: RunnerResult, recorder: CellRecorder) -> Submission:
    files = _files_of(result.source_project, recorder.plan.template.scaffold()) if result.source_project else {}
    tree = result.file_tree.splitlines() if isinstance(result.file_tree, str) else result.file_tree
    stage, design = recorder.plan.template.design, DesignFacts()
    if stage and stage.file in files:
        check = await asyncio.to_thread(stage.check, files[stage.file])
        design = DesignFacts(check.rules_hash, check.title)
    ending = "unfinished" if result.finished is False else "finished"
    return Submission(
        files=files,
        verdict=result.last_verdict,
        failure=[] if files or result.last_verdict else ["the runner returned neither a verdict nor any files"],
        ending=ending if files else None,
        finished=bool(result.finished),
        stuck=bool(result.circuit_break and result.circuit_break.kind == "stuck"),
        repairs=result.repairs,
        design=design,
        account=OwnAccount(
            model_calls=result.breaker_counters.model_calls if result.breaker_counters else None,
            wall_seconds=result.wall_s,
            file_count=None if tree is None else len(tree),
            tokens_by_model=result.cost.tokens_by_model if result.cost else None,
        ),
    )
