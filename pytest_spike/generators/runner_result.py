"""What a generator of the user's returns, and how it is stored so that it is never asked for twice."""

import asyncio
import base64
import time
import uuid
from collections.abc import Awaitable, Callable, Mapping
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from pytest_spike.core.cells import Cell
from pytest_spike.core.errors import InfraFault, Outage, SpikeError
from pytest_spike.core.layers import LayeredVerdict
from pytest_spike.core.package import Files, without
from pytest_spike.core.text import problems, storable, well_formed
from pytest_spike.core.usage import Usage
from pytest_spike.experiment.plan import Plan
from pytest_spike.gates.briefs_file import start_of
from pytest_spike.pipeline.generator import DesignFacts, OwnAccount, Submission
from pytest_spike.pipeline.recorder import CellRecorder
from pytest_spike.store.rows import ReplyRow, RequestRow
from pytest_spike.system.privacy import Privacy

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
    cache_write: _Count | None = None

    @model_validator(mode="after")
    def _prompt_includes_the_cache(self) -> Self:
        if (self.cached or 0) + (self.cache_write or 0) > (self.prompt or 0):
            raise ValueError("prompt must include the cached and cache_write tokens, but it is less than they are")
        return self


class _Cost(_Part):
    cost_rmb: _Amount | None = None
    cost_usd: _Amount | None = None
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


def _lower_case(given: object) -> object:
    if isinstance(given, str):
        return given.strip().lower()
    return given


class RunnerResult(_Part):
    """The dict of docs/runner.md."""

    tokens: _Tokens | None = None
    cost: _Cost | None = None
    last_verdict: LayeredVerdict | None = None
    circuit_break: _Break | None = None
    finished: bool | None = None
    repairs: _Count | None = None
    wall_s: _Amount | None = None
    file_tree: list[Any] | dict[str, Any] | str | None = None
    breaker_counters: _Counters | None = None
    source_project: _Project | None = None
    ended: Annotated[Literal["done", "capped", "outage"] | None, BeforeValidator(_lower_case)] = None
    unexplained_exit: str | None = None  # how a command ended, if that was not well and it did not say why

    @property
    def usage(self) -> Usage | None:
        counts = self.tokens
        if not counts:
            return None
        return Usage(
            input=counts.prompt or 0,
            output=counts.completion or 0,
            cached=counts.cached or 0,
            cache_write=counts.cache_write or 0,
        )

    def stated_yuan(self, usd_cny: float) -> float | None:
        if not self.cost:
            return None
        if self.cost.cost_rmb is None and self.cost.cost_usd is not None:
            return self.cost.cost_usd * usd_cny
        return self.cost.cost_rmb

    @property
    def has_used_a_model(self) -> bool:
        usage = self.usage or Usage()
        return bool(usage.input or usage.output or self.stated_yuan(1))


class Returned(NamedTuple):
    """How a call ended. With an `error`, the result is only as much of the bill as could be read."""

    result: RunnerResult
    error: str | None = None
    raises: type[SpikeError] = InfraFault
    may_have_spent: bool = True


def read(returned: object, privacy: Privacy) -> Returned:
    """Validate what a runner returned, with keys and local paths hidden."""
    if not isinstance(returned, Mapping):
        return Returned(RunnerResult(), f"the runner returned {type(returned).__name__}, not a dict")

    known = {name: storable(returned[name], privacy.keys) for name in RunnerResult.model_fields if name in returned}
    known |= {name: privacy.hide_in(known[name]) for name in known.keys() - {"source_project"}}
    try:
        result = RunnerResult.model_validate(known)
    except ValidationError as error:
        sound = known.keys() - {found["loc"][0] for found in error.errors()}
        bill = RunnerResult.model_validate({name: known[name] for name in sound})
        return Returned(bill, f"the runner's result is malformed: {problems(error)[0]}")

    if result.ended == "outage":
        return Returned(result, "the runner reported an outage", Outage, may_have_spent=bool(result.source_project))
    return Returned(result)


async def bought_once(plan: Plan, recorder: CellRecorder, call: Callable[[], Awaitable[Returned]]) -> RunnerResult:
    """The cell's stored result, or else that of `call`, which is stored with its cost before anything acts on it."""
    recorder.enter("callback")
    if _KEY in recorder.progress.replies:
        return RunnerResult.model_validate(recorder.progress.replies[_KEY].result)

    cell = recorder.cell
    ledger = recorder.ledger
    started = time.monotonic()
    request = RequestRow(id=uuid.uuid4().hex, run_id=cell.run_id, model=cell.model, purpose="runner", worst_yuan=0)
    ledger.append(request)

    result, error, raises, may_have_spent = await call()
    usage = result.usage
    tariff = plan.profiles[cell.model].tariff
    cost = result.stated_yuan(plan.settings.experiment.usd_cny)
    source = None
    if cost is not None:
        source = "runner"
    elif tariff and usage and (usage.input or usage.output):
        cost = tariff.cost_of_cell(usage)
        source = tariff.source

    stored = None
    if not error:
        stored = result.model_dump(mode="json", exclude_none=True, fallback=str)
    ended_badly = bool(error or result.unexplained_exit)
    has_no_bill = cost is None and not usage

    reply = ReplyRow(
        **request.model_dump(include={"id", "run_id", "model", "purpose"}),
        key=_KEY,
        seconds=round(time.monotonic() - started, 3),
        usage=usage,
        cost_yuan=cost,
        price_source=source,
        result=stored,
        was_cut_short=ended_badly and may_have_spent and has_no_bill,
        error=error,
    )
    ledger.append(reply)
    if error:
        raise raises(error)
    return result


def given_files(plan: Plan, cell: Cell) -> Files:
    """What a runner's files are laid over: the scaffold, and the game that the brief asks to edit."""
    return {**plan.template.scaffold, **start_of(plan.whole_briefs[cell.variant])}


def project_of(files: Files, scaffold: Files) -> _Project:
    """A folder as it is stored: only what differs from the scaffold."""
    listed = []
    for path, data in without(files, scaffold).items():
        content = base64.b64encode(data).decode()
        listed.append(_File(path=well_formed(path), content=content, is_base64=True))
    return _Project(files=listed, removed=sorted(scaffold.keys() - files.keys()))


def _files_of(project: _Project, scaffold: Files) -> Files:
    files = {path: content for path, content in scaffold.items() if path not in project.removed}
    for file in project.files:
        path = file.path.removeprefix("./")
        if file.is_base64:
            files[path] = base64.b64decode(file.content)
        else:
            files[path] = file.content.encode()
    return files


def _account_of(result: RunnerResult) -> OwnAccount:
    model_calls = None
    if result.breaker_counters:
        model_calls = result.breaker_counters.model_calls

    file_count = None
    if isinstance(result.file_tree, str):
        file_count = len(result.file_tree.splitlines())
    elif result.file_tree is not None:
        file_count = len(result.file_tree)

    tokens_by_model = None
    if result.cost:
        tokens_by_model = result.cost.tokens_by_model

    return OwnAccount(
        model_calls=model_calls,
        wall_seconds=result.wall_s,
        file_count=file_count,
        tokens_by_model=tokens_by_model,
    )


def _ending_of(result: RunnerResult, files: Files) -> str | None:
    if not files:
        return None
    if result.finished is False:
        return "unfinished"
    return "finished"


async def submission_of(result: RunnerResult, recorder: CellRecorder, given: Files) -> Submission:
    """Turn a runner's result into what the pipeline judges."""
    files: Files = {}
    if result.source_project:
        files = _files_of(result.source_project, given)

    stage = recorder.template.design
    design = DesignFacts()
    if stage and stage.file in files:
        check = await asyncio.to_thread(stage.check, files[stage.file])
        design = DesignFacts(check.rules_hash, check.title)

    verdict = None
    verdict_by = "judge"
    failure = []
    if result.last_verdict:
        verdict = result.last_verdict.flat()
        verdict_by = "runner"
    elif not files:
        failure = ["the runner returned neither a verdict nor any files"]

    return Submission(
        files=files,
        verdict=verdict,
        verdict_by=verdict_by,
        failure=failure,
        ending=_ending_of(result, files),
        finished=bool(result.finished) and result.ended != "capped",
        unexplained_exit=result.unexplained_exit,
        stuck=bool(result.circuit_break and result.circuit_break.kind == "stuck"),
        repairs=result.repairs,
        design=design,
        account=_account_of(result),
    )
