"""What the pipeline needs from anything that makes games."""

from dataclasses import dataclass, field
from typing import Any, Protocol

from pytest_spike.core.package import Files
from pytest_spike.core.verdict import Verdict
from pytest_spike.store.rows import Severity


@dataclass(frozen=True)
class DesignFacts:
    """What is known of a game's design. `text` and `severity` are set once a reviewer has read it."""

    rules_hash: str | None = None
    title: str = ""
    text: str | None = None
    severity: Severity | None = None


@dataclass(frozen=True)
class OwnAccount:
    """What a generator says of its own work, where the ledger cannot watch it."""

    model_calls: int | None = None
    wall_seconds: float | None = None
    file_count: int | None = None
    tokens_by_model: dict[str, Any] | None = None


@dataclass(frozen=True)
class Submission:
    """What a generator hands in: files to be judged, a verdict of its own, or the reasons why it has neither."""

    files: Files = field(default_factory=dict)
    verdict: Verdict | None = None
    verdict_by: str = "judge"
    seed: int | None = None  # to play it with; None: a fresh one
    failure: list[str] = field(default_factory=list)
    ending: str | None = None  # how the build ended, such as "finished" or "stuck"; None if there was none
    finished: bool = False
    unexplained_exit: str | None = None  # if the game then fails, that may not be the model's doing
    stuck: bool = False
    failed_at_design: bool = False
    can_fix: bool = False  # whether it would take feedback and try once more
    findings: list[str] = field(default_factory=list)  # a reviewer's, which can ask for a fix but never decide
    repairs: int | None = None
    reply_repairs: dict[str, int] = field(default_factory=dict)
    troubles: list[str] = field(default_factory=list)  # what went wrong with its replies, which may explain a kill
    restarted: bool = False  # it overflowed its context, and began afresh
    design: DesignFacts = field(default_factory=DesignFacts)
    account: OwnAccount | None = None


class Generator(Protocol):
    """Makes one cell's game. Whatever it pays for goes through the ledger, so that nothing is bought twice."""

    async def generate(self, feedback: list[str]) -> Submission:
        """`feedback` is empty at first. It is called again, with what was wrong, only if it said that it can fix."""
