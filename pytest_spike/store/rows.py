"""The rows of a ledger.

A later release may add a kind of row, a field, a stage, a purpose or a kind of stop without a new format. So rows
ignore fields that they do not know, and the stored stages, purposes and kinds are read as plain text.
"""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter
from pydantic.alias_generators import to_camel

from pytest_spike.core.briefs import Brief
from pytest_spike.core.cells import Cell
from pytest_spike.core.chat import Reply
from pytest_spike.core.config import Role
from pytest_spike.core.contender import IMPORTED, Contender, TemplateFacts, fingerprint
from pytest_spike.core.records import FORMAT, Build, Source
from pytest_spike.core.usage import Tariff, Usage
from pytest_spike.core.verdict import Verdict

Stage = Literal[
    "design", "schema_gate", "dedup_gate", "adversary", "submit", "callback",
    "verify_package", "play", "judge", "fix", "publish", "postcheck",
]  # fmt: skip
StageStatus = Literal["ok", "fail", "infra_fail", "skip"]
Purpose = Literal["design", "build", "runner", "review", "audit", "retest"]
Severity = Literal["P0", "P1", "none"]
StopKind = Literal[
    "interrupted", "maxfail", "deadline", "budget", "infra_ratio", "kill_streak", "not_proven",
    "key", "funds", "model", "unreachable", "browser", "disk", "refused",
]  # fmt: skip


class _Model(BaseModel):
    """Stored with camelCase keys."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True, defer_build=True
    )


class _Row(_Model):
    """What every row has."""

    ts: datetime = Field(default_factory=lambda: datetime.now(UTC))
    batch_id: str = ""  # filled in on appending


class ModelFacts(_Model):
    """How a run asked one model, and at what price."""

    id: str
    role: Role
    api: str
    host: str
    sent: dict[str, Any]  # the thinking settings and other parameters
    tariff: Tariff | None
    max_tokens: int | None = None  # None: the run had one cap for every model
    streams_calls: bool = False  # its tools ask for their arguments as they are written
    typed_as: str | None = None  # in --models, if --prompts has added to its name


class Imported(_Model):
    """Where a game was found in the folder that was imported, and the tags that its place gives it."""

    path: str
    folder: str = ""  # its name alone
    version: str = ""  # the hash of the game's own files
    tags: dict[str, str] = {}


class RunRow(_Row):
    """A run begins. It holds all that is needed to report on the batch, or to tell that it has been changed."""

    type: Literal["run"] = "run"
    format: int = FORMAT
    records: str | None = None  # the name of the records file that this ledger belongs to
    command: str
    source: Source
    template: TemplateFacts
    contenders: dict[str, Contender]  # by model
    briefs: dict[str, str]
    goals: dict[str, str] = {}  # by brief
    tags: dict[str, dict[str, str]] = {}
    starts: dict[str, dict[str, str]] = {}  # by brief: the files of the game to edit, each with its hash
    imported: dict[str, Imported] = {}  # by run_id
    prefix: str
    is_runner_named: bool = True  # else it was a function passed in, whose name is too loose to bind the batch
    settle: bool = False
    is_fixed: bool = True  # the number of its cells was chosen before any result was seen
    origin: str | None = None  # the batch that this one was judged again from
    is_taken_over: bool = False  # it is a copy of one of the origin's runs
    flags: dict[str, Any]
    limits: dict[str, Any]
    experiment: dict[str, Any]
    deviations: list[str]
    models: dict[str, ModelFacts]  # those of the matrix, in run order
    variants: list[str]
    n: int
    new_cells: list[Cell]
    todo: int  # cells that this run sets out to end
    expected_seconds: float
    budget: float | None
    machine: dict[str, str]

    def brief(self, name: str) -> Brief:
        facts = {
            "goal": self.goals.get(name),
            "tags": self.tags.get(name, {}),
            "start_files": self.starts.get(name, {}),
        }
        return Brief.model_validate({"name": name, "text": self.briefs[name], **facts})

    def brief_of(self, cell: Cell) -> Brief:
        """A cell's brief, with any tags of the cell's own."""
        brief = self.brief(cell.variant)
        if cell.run_id not in self.imported:
            return brief
        return brief.model_copy(update={"tags": brief.tags | self.imported[cell.run_id].tags})

    @property
    def is_import(self) -> bool:
        return any(contender.generator == IMPORTED for contender in self.contenders.values())

    def fingerprint(self, model: str, brief: str) -> str:
        return fingerprint(self.contenders[model], self.template.surface, self.prefix, self.brief(brief).as_told)


def brief_fields(briefs: Mapping[str, Brief]) -> dict[str, Any]:
    """The fields of a run row that hold these briefs."""
    return {
        "briefs": {name: brief.text for name, brief in briefs.items()},
        "goals": {name: brief.goal for name, brief in briefs.items() if brief.goal},
        "tags": {name: brief.tags for name, brief in briefs.items() if brief.tags},
        "starts": {name: brief.start_files for name, brief in briefs.items() if brief.start_files},
    }


class StageRow(_Row):
    """One step of a cell has ended."""

    type: Literal["stage"] = "stage"
    run_id: str
    design_id: str
    root_design_id: str
    round: int
    stage: str
    status: StageStatus
    data: dict[str, Any] = {}
    llm_calls: int = 0
    task_id: str | None = None
    version_id: str | None = None
    trace_id: str | None = None


class VerdictRow(_Row):
    """A verdict on a cell's game, and who gave it. One whose decision is "fix" sent the game back to its builder."""

    type: Literal["verdict"] = "verdict"
    run_id: str
    round: int
    by: str  # "judge", "runner" or "dry run"
    version_id: str | None  # the hash of the game
    decision: str | None
    verdict: Verdict
    reason: str = ""
    ended_in: str | None = None  # "design", "build" or "play"
    surface: str | None = None
    revision: int | None = None
    fingerprint: str | None = None
    screenshots: list[str] = []  # relative to the cell's folder


class RequestRow(_Row):
    """Written before a request is sent. Until its reply row follows, it may have cost `worst_yuan`."""

    type: Literal["request"] = "request"
    id: str
    run_id: str
    model: str
    purpose: str
    worst_yuan: float
    tag: str = ""  # which makes the cell's requests differ from every other cell's


class ReplyRow(_Row):
    """How a request ended, written before anything acts on it."""

    type: Literal["reply"] = "reply"
    id: str
    run_id: str
    model: str
    purpose: str
    key: str  # the step that it answers
    seconds: float
    usage: Usage | None = None
    cost_yuan: float | None = None
    price_source: str | None = None
    uncertain_yuan: float = 0
    reply: Reply | None = None
    set_aside: Reply | None = None  # one that the server spoiled, so that it is asked for again
    is_misnamed: bool = False  # it was set aside because it names another model
    result: dict[str, Any] | None = None  # a runner's
    was_cut_short: bool = False  # a runner's call that may have cost something, and did not say what
    error: str | None = None


class PlayRow(_Row):
    """The verdict of a check or a play, so that a resumed cell sees the same one."""

    type: Literal["play"] = "play"
    run_id: str
    key: str
    seed: int
    seconds: float
    browser_seconds: float | None = None  # without the wait for a browser
    verdict: Verdict
    is_taken_over: bool = False  # other gates gave it. It is kept because the model has answered it
    warnings: list[str] = []
    libraries: list[str] = []  # the addresses of those that it loaded
    screenshots: list[str] = []  # relative to the cell's folder


class BuildRow(_Row):
    """What a cell built and what that cost. No more is bought for a cell that has one."""

    type: Literal["build"] = "build"
    build: Build
    seed: int | None = None  # of its last play, which is used again when it is judged again
    title: str = ""
    design: str | None = None  # the final design, if it was reviewed
    severity: Severity | None = None  # of the worst finding against it


class ShelvedRow(_Row):
    """A cell was left unfinished in this run."""

    type: Literal["shelved"] = "shelved"
    run_id: str
    status: Literal["infra_fail", "paused"]
    reason: str
    is_outage: bool = False  # else the error may be the game's doing
    discards_attempt: bool = False  # the runner's stored result is not used again


class StopRow(_Row):
    """Some models, or the batch, start nothing more in this run."""

    type: Literal["stop"] = "stop"
    kind: str
    reason: str
    models: list[str] = []  # none: the whole batch


class OpinionRow(_Row):
    """A second reading of an accepted design."""

    type: Literal["audit", "retest"]
    run_id: str
    model: str
    severity: Severity
    agrees: bool
    findings: list[str] = []


class FreezeRow(_Row):
    """Publishing is frozen, or the freeze is lifted."""

    type: Literal["freeze", "unfreeze"]
    reason: str


class OverrulingRow(_Row):
    """A person sets a cell's outcome, or with `passed` as None takes that back."""

    type: Literal["overruling"] = "overruling"
    run_id: str
    passed: bool | None
    why: str


class MarkRow(_Row):
    """`end`: the run ended in good order. `torn`: the line before was cut short by a crash."""

    type: Literal["end", "torn"]


Row = (
    RunRow | StageRow | VerdictRow | RequestRow | ReplyRow | PlayRow
    | BuildRow | ShelvedRow | StopRow | OpinionRow | FreezeRow | OverrulingRow | MarkRow
)  # fmt: skip
ROW: TypeAdapter[Row] = TypeAdapter(Annotated[Row, Field(discriminator="type")], config=ConfigDict(defer_build=True))
ROW_TYPES = {name for row in get_args(Row) for name in get_args(row.model_fields["type"].annotation)}
