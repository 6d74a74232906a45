"""A conversation with a model, in no particular wire format."""

import json
import re
import secrets
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

MALFORMED = "malformed_function_call"  # as `stop_reason`: the server could not read the model's call
_THOUGHTS = re.compile(r"<(mm:)?think>.*?(</(mm:)?think>|$)", re.S)


def new_tag() -> str:
    return secrets.token_hex(6)


def with_tag(task: str, tag: str) -> str:
    """Makes a task differ from every other repeat's, so that no cache can answer it with their reply."""
    return f"{task}\n\n(Request {tag})"


class Call(BaseModel):
    """A model's request to run one tool."""

    model_config = ConfigDict(frozen=True)

    id: str
    name: str
    arguments: str  # as the model wrote them, possibly cut off
    extra_content: dict[str, Any] = {}  # Gemini's signature, to be sent back as it came

    def parsed(self) -> dict[str, Any] | None:
        """The arguments, or None if they are not a JSON object."""
        try:
            value = json.loads(self.arguments or "{}", strict=False)
        except (ValueError, RecursionError):
            return None
        if not isinstance(value, dict):
            return None
        return value


class Reply(BaseModel):
    """One turn of a model, as the ledger stores it."""

    model_config = ConfigDict(frozen=True)

    id: str = ""  # of its request in the ledger
    finish: Literal["stop", "length", "refusal", "overflow"] = "stop"
    stop_reason: str = ""  # the provider's own word for it
    streamed: bool = True
    text: str = ""
    reasoning: str = ""
    reasoning_field: str = "reasoning_content"  # chat: where it came, and so where it goes back
    calls: list[Call] = []
    model: str = ""
    host: str = ""  # that a router sent the request to
    signature: str = ""  # chat: Mistral's, of its thinking
    reasoning_details: list[dict[str, Any]] = []  # chat: to be sent back as they came
    blocks: list[dict[str, Any]] = []  # Messages: likewise, with each tool_use as its type alone
    items: list[dict[str, Any]] = []  # Responses: likewise, with each function_call less its arguments
    extra_content: dict[str, Any] = {}
    repairs: list[str] = []  # what had to be made up in order to read it

    @property
    def answer(self) -> str:
        """The text without inline reasoning."""
        return _THOUGHTS.sub("", self.text).rpartition("</think>")[2].strip()


@dataclass(frozen=True)
class ToolResult:
    """What a call gave, to be sent back to the model."""

    call_id: str
    text: str


Message = str | Reply | ToolResult  # a plain string is the user's


@dataclass(frozen=True)
class Tool:
    """A function that a model may call. `parameters` is its JSON schema."""

    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Prompt:
    """All that one request sends."""

    system: str
    messages: tuple[Message, ...]
    tools: tuple[Tool, ...] = ()
    tag: str = ""  # the same in all of a cell's requests, so a provider can send them to the same cache

    def tagged(self, tag: str) -> "Prompt":
        """The same with a cell's tag at the end of its first message. The system prompt stays cacheable."""
        if not tag:
            return self
        first, *rest = self.messages
        return Prompt(self.system, (with_tag(str(first), tag), *rest), self.tools, tag)

    @property
    def turn(self) -> int:
        """How many replies the conversation has had."""
        return sum(isinstance(message, Reply) for message in self.messages)
