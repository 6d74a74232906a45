"""The work of one browser, as data that can be sent to another process or machine."""

import uuid
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from pytest_spike.browser.discovery import BrowserFacts, NoBrowser
from pytest_spike.core.briefs import Brief
from pytest_spike.core.errors import GateBug, InfraFault, NoVerdict
from pytest_spike.core.verdict import Judgement


class _Message(BaseModel):
    """Travels as JSON, since a game's files and screenshots are bytes."""

    model_config = ConfigDict(defer_build=True, ser_json_bytes="base64", val_json_bytes="base64")

    id: str = Field(default_factory=lambda: uuid.uuid4().hex)


class JudgeJob(_Message):
    """Play a game through a template's gates. `surface` is what the sender's copy of the template measures."""

    kind: Literal["judge"] = "judge"
    template: str
    surface: str
    files: dict[str, bytes]
    seed: int
    locale: str
    libraries: str | None
    gate_seconds: float
    game_seconds: float
    brief: Brief
    search_frames: int


class BootJob(_Message):
    """See whether a game starts in its standalone page."""

    kind: Literal["boot"] = "boot"
    page: bytes
    has_booted: str


class DescribeJob(_Message):
    """Start the browser, and say what it is and whether it can draw `text`."""

    kind: Literal["describe"] = "describe"
    text: str


class JobResult(_Message):
    """The answer to the job of the same id: one of the first three fields, or the worker's own fault."""

    judgement: Judgement | None = None
    boot_problem: str | None = None
    facts: BrowserFacts | None = None
    fault: str | None = None
    no_browser: bool = False  # the fault is one that no other job would escape
    gate_bug: bool = False
    no_verdict: bool = False

    def or_its_fault(self) -> "JobResult":
        if self.gate_bug:
            raise GateBug(self.fault)
        if self.no_verdict:
            raise NoVerdict(self.fault)
        if self.no_browser:
            raise NoBrowser(self.fault)
        if self.fault is not None:
            raise InfraFault(self.fault)
        return self


Job = JudgeJob | BootJob | DescribeJob
JOB: TypeAdapter[Job] = TypeAdapter(Annotated[Job, Field(discriminator="kind")], config=ConfigDict(defer_build=True))
