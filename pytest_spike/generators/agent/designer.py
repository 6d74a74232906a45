"""The design: one request without tools, and a revision when there is something to correct."""

import asyncio
import re
from dataclasses import dataclass

from pytest_spike.gates.parts import DesignCheck, DesignStage
from pytest_spike.generators.agent.conversation import Ask, Conversation, Log, json_in, why_cut_off

# JSON's escapes, taken whole from left to right, so that only half a surrogate pair is ever in the group.
_LONE_SURROGATE = re.compile(r"\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)|\\.", re.I)


def _replaced(escape: re.Match[str]) -> str:
    if escape[1]:
        return "\ufffd"
    return escape[0]


@dataclass(frozen=True)
class Draft:
    """One try at the design, with what is wrong with it."""

    content: bytes
    check: DesignCheck
    refused: bool = False


def design_request(stage: DesignStage, brief: str) -> str:
    return f"Brief: {brief}\n\nWrite {stage.file}."


class Designer:
    """One conversation about one design."""

    def __init__(self, ask: Ask, log: Log, stage: DesignStage) -> None:
        self._stage = stage
        self._conversation = Conversation("design", ask, log, stage.design_prompt())

    async def draft(self, brief: str) -> Draft:
        return await self._ask(design_request(self._stage, brief))

    async def revise(self, problems: list[str]) -> Draft:
        listed = "".join(f"- {problem}\n" for problem in problems)
        return await self._ask(
            f"That design has problems:\n{listed}\nAnswer with the whole corrected {self._stage.file}."
        )

    async def _ask(self, request: str) -> Draft:
        self._conversation.tell(request)
        reply = await self._conversation.next()
        if reply.finish == "refusal":
            return Draft(b"", DesignCheck(["the model refused"]), refused=True)
        if reply.finish == "overflow":
            return Draft(b"", DesignCheck(["the model's reply overflowed its context"]), refused=True)

        design = json_in(reply.answer, self._stage.telling_key)
        content = _LONE_SURROGATE.sub(_replaced, design).encode()
        check = await asyncio.to_thread(self._stage.check, content)  # its simulation may take seconds
        if reply.finish == "length" and not check.rules_hash:
            check = DesignCheck([f"the reply {why_cut_off(reply)}; think less and keep the design small"])
        return Draft(content, check)
