"""What a user can set: the flags (`BatchConfig`) and the config file (`Settings`)."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from pytest_spike.core.briefs import MANY, WrittenBrief
from pytest_spike.core.money import YUAN, Currency, dollar, in_yuan
from pytest_spike.core.text import nearest

Count = Annotated[int, Field(ge=1, strict=True)]
CountOrOff = Annotated[int, Field(ge=0, strict=True)]
Amount = Annotated[float, Field(ge=0, strict=True, allow_inf_nan=False)]
Positive = Annotated[float, Field(gt=0, strict=True, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, le=1, strict=True)]
Api = Literal["chat", "messages", "responses", "ollama"]
Role = Literal["prove", "cheap", "baseline"]
Thinking = Literal["none", "budget", "adaptive", "minimax", "deepseek", "effort", "kimi", "qwen", "glm"]

SETTLE_CEILING = 20
_CELLS_TO_SETTLE = 200
SEARCH_FRAMES = 3_000_000
DEFAULT_MAX_TOKENS = 16_000
DEFAULT_TEMPLATE = "business-sim"


def settle_ceiling(briefs: int) -> int:
    """The most repeats that --settle buys under a budget, unless --n says otherwise."""
    if briefs < MANY:
        return SETTLE_CEILING
    return math.ceil(_CELLS_TO_SETTLE / briefs)


class _Strict(BaseModel):
    """Refuses a key that it does not know, and names the nearest that it does."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        for key in data:
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}; {nearest(key, cls.model_fields)}")
        return data


class Price(_Strict):
    """Per million tokens. Cached and cache-write tokens cost the same as input unless they have their own price."""

    input: Amount
    output: Amount
    cached: Amount | None = None
    cache_write: Amount | None = None
    currency: Literal["CNY", "USD"] = "CNY"


class ModelSettings(_Strict):
    """`[models.NAME]`. What is left out comes from the built-in profile."""

    base: str | None = None  # the model that this one is, apart from the settings here
    thinking_budget: CountOrOff | None = None
    id: str | None = None
    base_url: str | None = None
    api: Api | None = None
    key_env: str | None = None
    role: Role | None = None
    price: Price | None = None
    thinking: Thinking | None = None
    max_tokens: Count | None = None
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] | None = None
    params: dict[str, Any] = {}
    auth: Literal["bearer", "x-api-key"] | None = None
    anthropic_version: str | None = None
    served_as: list[str] | str = []  # names under which this model may answer


class Experiment(_Strict):
    """`[experiment]`: what the batch is for, and what it is measured against."""

    purpose: str = ""
    status: Literal["exploratory", "formal"] = "exploratory"
    target_pass_rate: Share = 0.5
    usd_cny: Positive = 7.3
    currency: Literal["CNY", "USD"] = "CNY"  # of all that is shown
    template: str = DEFAULT_TEMPLATE  # of a new batch, when --template is not given
    gateway_group: str | None = None  # when set, prices come from the gateway's /api/pricing for this group

    @property
    def shown_in(self) -> Currency:
        if self.currency == "USD":
            return dollar(self.usd_cny)
        return YUAN


class Limits(_Strict):
    """`[limits]`. Only `search_frames` shapes a verdict. The others may change between the runs of a batch."""

    design_calls: Count = 8
    plays: Count = 3
    gate_seconds: Positive = 120
    game_seconds: Positive = 600
    build_seconds: Positive = 120
    search_frames: Annotated[int, Field(ge=10_000, strict=True)] = SEARCH_FRAMES
    request_attempts: Count = 6
    request_seconds: Positive | None = None
    idle_seconds: Positive = 600
    outage_minutes: Amount = 15
    retry_seconds: Amount = 1
    batch_minutes: Positive = 300
    max_cells: Count = 100_000
    reply_megabytes: Positive = 16
    browsers: Count = 2
    design_concurrency: Count = 3
    design_interval: Amount = 0.3
    canary: CountOrOff = 10
    audit_ratio: Share = 0.2
    audit_divergence: Share = 0.1
    retests: CountOrOff = 3
    infra_ratio: Share = 0.3
    kill_streak: CountOrOff = 5
    publish_failures: Count = 2


class Settings(_Strict):
    """The whole config file."""

    experiment: Experiment = Experiment()
    limits: Limits = Limits()
    models: dict[str, ModelSettings] = {}
    variants: dict[str, WrittenBrief] = {}


class BatchConfig(_Strict):
    """One run of a batch. Each field is a flag of the pytest plugin."""

    out_path: Path | None = None
    models: list[str] = []
    variants: list[str] = []
    n: Count = 6
    game_id_prefix: str = "feie"
    template: str = DEFAULT_TEMPLATE
    max_tokens: Count = DEFAULT_MAX_TOKENS  # unless it is given, a model's own cap comes first
    thinking_budget: CountOrOff = 8_000
    max_iters: Count = 40
    do_design: bool = True
    dry_run: bool = False
    concurrency: Count = 16
    budget: float | str | None = None  # yuan, or with its currency, as in "7usd"
    reviewer: str | None = None
    auditor: str | None = None
    publish: bool = False
    unfreeze: bool = False
    config_file: Path | None = None
    libraries: Path | None = None
    briefs: Path | None = None
    prompts: list[Path] = []
    one_shot: bool = False
    settle: bool = False  # `n` is then the ceiling. With a budget and no `n`, that is SETTLE_CEILING
    runner_command: Annotated[str, Field(pattern=r"\S")] | None = None

    @field_validator("budget", mode="before")
    @classmethod
    def _a_sum(cls, given: object) -> object:
        amount = given
        if isinstance(given, str):
            amount = in_yuan(given, 1)
        if given is not None and (isinstance(amount, bool) or not isinstance(amount, int | float)):
            raise ValueError("Input should be a sum such as 50 (yuan), 50cny or 7usd")
        if isinstance(amount, int | float) and not 0 <= amount < math.inf:
            raise ValueError("Input should be a finite number, greater than or equal to 0")
        return given
