"""A second model's reading of a design. It can send a design back or keep it unpublished, never decide a verdict."""

import json
from dataclasses import dataclass
from typing import Literal

from pytest_spike.core.text import digest, one_line
from pytest_spike.gates.parts import DesignStage
from pytest_spike.generators.agent.conversation import Ask, Conversation, Log, json_in


@dataclass(frozen=True)
class Review:
    """What a reviewer holds against a design."""

    findings: list[str]  # each begins with P0 or P1

    @property
    def severity(self) -> Literal["P0", "P1", "none"]:
        if not self.findings:
            return "none"
        if min(self.findings).startswith("P0"):
            return "P0"
        return "P1"


def _read(answer: str) -> Review | None:
    try:
        findings = json.loads(json_in(answer, "findings"))["findings"]
        graded = [(finding["severity"].strip().upper(), str(finding.get("text", ""))) for finding in findings]
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError):
        return None
    if not isinstance(findings, list) or any(grade not in ("P0", "P1", "P2", "P3") for grade, _ in graded):
        return None
    return Review([f"{grade}: {one_line(text)}" for grade, text in graded if grade in ("P0", "P1")])


async def review(name: str, ask: Ask, log: Log, stage: DesignStage, brief: str, design: str) -> Review:
    """Have a model review a design.

    Asks until the answer can be read, or until `ask` refuses because the cell's allowance is used
    up.
    """
    conversation = Conversation(f"{name}-{digest(design)[:12]}", ask, log, stage.review_prompt())
    request = f"Brief: {brief}\n\n{stage.file}:\n{design}"
    while True:
        conversation.tell(request)
        reply = await conversation.next()
        if reply.finish == "stop":
            found = _read(reply.answer)
            if found:
                return found
        conversation.forget()
