"""The record of one accepted or killed cell, and how a run left each cell."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from pytest_spike.core.usage import Usage
from pytest_spike.core.verdict import NO_GAME

FORMAT = 2

Source = Literal["real", "scripted", "synthetic"]
Status = Literal["accept", "kill", "infra_fail", "skipped"]
_Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
_Text = Annotated[str, BeforeValidator(lambda text: "" if text is None else text)]
_Count = Annotated[int, Field(ge=0)]


class Build(BaseModel):
    """What a cell built and what that cost. No verdict changes it."""

    model_config = ConfigDict(frozen=True)

    run_id: str
    model: str
    brief_variant: _Text = ""
    repeat: _Count | None = None
    tags: dict[str, str] = {}  # its brief's, and those of the place that it was imported from
    passed_at_first: bool | None = None  # the built-in builder's first version, before any check had told it anything
    repairs: _Count | None = None
    cost_yuan: _Amount | None = None
    tokens_in: _Count | None = None
    tokens_out: _Count | None = None
    tokens_cached: _Count | None = None
    tokens_by_model: dict[str, Any] | None = None
    wall_seconds: _Amount | None = None
    file_count: _Count | None = None
    total_loc: _Count | None = None
    ctx_compressed: bool | None = None
    checkpoint_recovered: bool | None = None
    idempotency_clean: bool | None = None
    finished: bool | None = None
    timestamp: float | str | None = None

    format: int | None = None
    source: Source = "real"
    settled: bool = False  # bought under --settle, so that its batch may have been stopped early
    generator: str | None = None  # "built-in", or the runner's name
    settings_hash: str | None = None  # its contender's
    evidence: str | None = None  # relative to the records file's folder
    model_calls: _Count | None = None
    cost_uncertain_yuan: _Amount = 0.0
    cost_unfinished_yuan: _Amount = 0.0  # of `cost_yuan`: calls that ended in an error
    replies_without_usage: _Count = 0
    failed_attempts: _Count = 0  # a runner's earlier calls that ended in an error and left a game that fails
    budget_yuan: _Amount | None = None  # the batch's, when the cell ended
    price_sources: list[str] = []  # of `cost_yuan`: config, endpoint, gateway, built-in, genai-prices or runner
    reply_repairs: dict[str, int] = {}  # how often each quirk of a reply was repaired
    replies_cut_off: _Count | None = None
    review_cost_yuan: _Amount | None = None
    served_models: list[str] = []  # as the replies named themselves
    served_hosts: list[str] = []  # that a router sent its requests to
    design_hash: str | None = None
    version_id: str | None = None  # the hash of the game's files


class Overruled(BaseModel):
    """Why a person set a cell's outcome. `judged` has the record's fields as the judge had them."""

    model_config = ConfigDict(frozen=True)

    why: str
    judged: dict[str, Any]


class RunRecord(Build):
    """One line of the records file: a build with the verdict that counts. One with no `format` is another tool's."""

    pass_gate: bool
    decision: str | None = None
    reason: _Text = ""
    stage: str | None = None
    fail_stage: str | None = None
    fail_system: str | None = None
    fail_gate: str | None = None
    goal: str | None = None  # that the game had to reach
    revision: int | None = None  # of the judge and the builder's tools; None is 1
    surface: str | None = None  # the template and its gate version
    fingerprint: str | None = None
    overruled: Overruled | None = None

    @property
    def has_no_game(self) -> bool:
        """Whether its model handed in nothing that anyone could play."""
        judged = self.as_judged
        return not judged.pass_gate and (judged.fail_stage == NO_GAME or judged.stage == "design")

    @property
    def as_judged(self) -> "RunRecord":
        """The record without any overruling."""
        if not self.overruled:
            return self
        return self.model_copy(update={**self.overruled.judged, "overruled": None})

    def __repr__(self) -> str:
        """Short, since pytest builds it for each failed assertion. `str` gives every field."""
        return f"<RunRecord {self.run_id}>"


def finished_cost(record: RunRecord) -> float | None:
    """What the calls that made a cell's game cost, without any that a crash or an outage wasted.

    A reply whose usage never arrived is taken to have cost as much as the others.
    """
    if record.cost_yuan is None:
        return None
    cost = max(0, record.cost_yuan - record.cost_unfinished_yuan)
    if not record.replies_without_usage:
        return cost
    calls = record.model_calls or 0
    counted = calls - record.replies_without_usage
    if counted <= 0:
        return None
    return cost * calls / counted


def usage_of(record: RunRecord) -> Usage:
    return Usage(input=record.tokens_in or 0, output=record.tokens_out or 0, cached=record.tokens_cached or 0)


@dataclass(frozen=True)
class Outcome:
    """How a run left one cell. Only an accept or a kill has a record."""

    run_id: str
    status: Status
    message: str = ""
    record: RunRecord | None = None
    evidence: str = ""  # a path that can be opened from where the run was started
    is_needed: bool = True  # else --settle found that the decision does not depend on it
