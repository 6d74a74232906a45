"""The design: one request without tools, and a revision when there is something to correct."""

from dataclasses import dataclass

from pytest_spike.agent.conversation import Ask, Conversation, Log, json_in
from pytest_spike.templates.template import DesignCheck, Template


@dataclass(frozen=True)
class Draft:
    content: bytes
    check: DesignCheck
    refused: bool = False


class Designer:
    def __init__(self, ask: Ask, log: Log, template: Template) -> None:
        self._template = template
        self._conversation = Conversation("design", ask, log, template.prompt("design"))

    async def draft(self, brief: str) -> Draft:
        return await self._ask(f"Brief: {brief}\n\nWrite design.json.")

    async def revise(self, problems: list[str]) -> Draft:
        listed = "".join(f"- {problem}\n" for problem in problems)
        return await self._ask(f"That design has problems:\n{listed}\nAnswer with the whole corrected design.json.")

    async def _ask(self, request: str) -> Draft:
        self._conversation.tell(request)
        reply = await self._conversation.next()
        if reply.finish in ("refusal", "overflow"):
            why = "the model refused" if reply.finish == "refusal" else "the model's reply overflowed its context"
            return Draft(b"", DesignCheck([why]), refused=True)
        content = json_in(reply.answer, "recipes").encode()
        check = self._template.check_design(content)
        if reply.finish == "length" and not check.rules_hash:
            check = DesignCheck(["the reply was cut off at the token limit; think less and keep the design small"])
        return Draft(content, check)
