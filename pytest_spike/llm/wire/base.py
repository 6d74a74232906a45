"""What every wire format has."""

import json
import math
import uuid
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from pytest_spike.core.chat import MALFORMED, Call, Prompt, Reply
from pytest_spike.core.text import storable
from pytest_spike.core.usage import Usage
from pytest_spike.llm.faults import ProviderFault
from pytest_spike.llm.profiles import Profile

_FINISHES: dict[str, Literal["stop", "length", "refusal", "overflow"]] = {
    **dict.fromkeys(("stop", "tool_calls", "function_call", "eos", "eos_token"), "stop"),
    **dict.fromkeys(("end_turn", "tool_use", "stop_sequence", "pause_turn"), "stop"),
    **dict.fromkeys(("completed", MALFORMED), "stop"),
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens", "model_length", "repetition"), "length"),
    **dict.fromkeys(("content_filter", "refusal", "sensitive", "safety", "prohibited_content"), "refusal"),
    **dict.fromkeys(("recitation", "blocklist", "spii"), "refusal"),
    "model_context_window_exceeded": "overflow",
}


def _at(value: Any, path: str) -> Any:
    for key in path.split("."):
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def tokens(usage: Mapping[str, Any], *paths: str) -> int:
    """The first count that is given under one of these dotted names."""
    for path in paths:
        value = _at(usage, path)
        if isinstance(value, int | float) and 0 < value < 2**53:
            return int(value)
    return 0


def _amount(value: object) -> float | None:
    if isinstance(value, int | float) and 0 <= value < math.inf:
        return value
    return None


def stated_usd(usage: Mapping[str, Any]) -> float | None:
    """The cost in dollars that a reply states, if it does.

    That is xAI's ticks, or OpenRouter's `cost`, which is only its fee when the key is the user's
    own.
    """
    cost = _amount(usage.get("cost"))
    ticks = _amount(usage.get("cost_in_usd_ticks"))
    if cost is not None and usage.get("is_byok"):
        details = usage.get("cost_details") or {}
        return cost + (_amount(details.get("upstream_inference_cost")) or 0)
    if cost is None and ticks is not None:
        return ticks / 1e10
    return cost


def sendable_arguments(call: Call) -> dict[str, Any]:
    """A call's arguments as valid JSON, or none at all.

    Cut-off or invalid arguments in the history would make the provider refuse every later request.
    """
    try:
        return dict(json.loads(json.dumps(call.parsed() or {}, allow_nan=False)))
    except (ValueError, RecursionError):
        return {}


def text_size(value: object) -> int:
    """The length of all the text in a piece of JSON."""
    if isinstance(value, dict):
        return sum(map(text_size, value.values()))
    if isinstance(value, list):
        return sum(map(text_size, value))
    if isinstance(value, str):
        return len(value)
    return 0


def utf8_size(*texts: object) -> int:
    return sum(len(text.encode(errors="replace")) for text in texts if isinstance(text, str))


@dataclass
class PartialCall:
    """A tool call whose arguments are still arriving."""

    id: str = ""
    name: str = ""
    fragments: list[str] = field(default_factory=list)
    extra_content: dict[str, Any] = field(default_factory=dict)

    def add(self, arguments: object) -> None:
        if not arguments:
            return
        if isinstance(arguments, str):
            self.fragments.append(arguments)
        else:
            self.fragments.append(json.dumps(arguments))


class ReplyParser(ABC):
    """Puts one reply together from the payloads of its stream."""

    is_json_lines = False  # else its stream is server-sent events

    def __init__(self) -> None:
        self.model = ""
        self.text: list[str] = []  # the pieces that have streamed in
        self.written = 0  # bytes of text, thinking and calls that have streamed in
        self.finish = ""
        self.ended = False  # the format's own mark of the end has come
        self.size = 0  # of what the model has said, without the framing around it
        self.usage: Usage | None = None  # None until the final count has arrived
        self.calls: list[PartialCall] = []

    @abstractmethod
    def add(self, payload: dict[str, Any]) -> None: ...

    @abstractmethod
    def content(self) -> dict[str, Any]:
        """The fields of the reply that depend on the format."""

    def reply(self, secrets: list[str]) -> Reply:
        """The finished reply. Raises `ProviderFault` if it was broken off or is empty."""
        stop_reason = self.finish.partition(":")[0].replace("function_call_filter", MALFORMED)  # Gemini adds a detail
        if stop_reason not in _FINISHES:  # such as insufficient_system_resource: the provider broke it off
            how = "without a finish reason"
            if self.finish:
                how = f"with {self.finish}"
            raise ProviderFault("retry", f"the reply ended {how}", billed=True)

        calls: list[dict[str, Any]] = []
        repairs = []
        for call in self.calls:
            if not call.id or any(call.id == other["id"] for other in calls):
                call.id = uuid.uuid4().hex[:9]  # the one form that Mistral takes
                repairs.append("call with no id of its own")
            arguments = "".join(call.fragments)
            calls.append(
                {"id": call.id, "name": call.name, "arguments": arguments, "extra_content": call.extra_content}
            )

        fields = {
            "finish": _FINISHES[stop_reason],
            "stop_reason": stop_reason,
            "model": self.model,
            "calls": calls,
            "repairs": repairs,
            **self.content(),
        }
        reply = Reply.model_validate(storable(fields, secrets))

        said_something = reply.text or reply.reasoning or calls or (self.usage and self.usage.output)
        if reply.finish == "stop" and not said_something and stop_reason != MALFORMED:
            raise ProviderFault("retry", "the reply is empty, and no tokens were generated", billed=True)
        if stop_reason in ("tool_calls", "tool_use") and not calls and not reply.answer:
            raise ProviderFault("retry", "the reply ended in tool calls, but the server sent none", billed=True)
        return reply


class WireFormat(Protocol):
    """One way of talking to a model. Each is a module of this package, and is named in `FORMATS`."""

    def url(self, base_url: str) -> str: ...

    def models_url(self, base_url: str) -> str: ...

    def headers(self, profile: Profile) -> dict[str, str]: ...

    def body(self, prompt: Prompt, profile: Profile) -> dict[str, Any]: ...

    def parser(self) -> ReplyParser: ...


def cache_key(prompt: Prompt, profile: Profile) -> dict[str, str]:
    field = profile.provider.cache_key_field
    if not field or not prompt.tag:
        return {}
    return {field: prompt.tag}


def key_header(profile: Profile, usual: str) -> dict[str, str]:
    """The header that carries the key.

    `usual` is how the format sends a key, unless the config says otherwise.
    """
    if not profile.key:
        return {}
    if (profile.auth or usual) == "bearer":
        return {"authorization": f"Bearer {profile.key}"}
    return {"x-api-key": profile.key}
