"""What the two wire formats share."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from pytest_spike.core.chat import Call, Reply
from pytest_spike.core.text import well_formed
from pytest_spike.core.usage import Usage
from pytest_spike.llm.faults import ProviderFault

_FINISHES: dict[str, Literal["stop", "length", "refusal", "overflow"]] = {
    **dict.fromkeys(("stop", "tool_calls", "function_call", "eos", "eos_token"), "stop"),
    **dict.fromkeys(("end_turn", "tool_use", "stop_sequence", "pause_turn"), "stop"),
    "length": "length",
    "max_tokens": "length",
    "content_filter": "refusal",
    "refusal": "refusal",
    "model_context_window_exceeded": "overflow",
}


def tokens(usage: Mapping[str, Any], *paths: str) -> int:
    """The first count that is given under one of these dotted names."""
    for path in paths:
        value: Any = usage
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        if isinstance(value, int | float) and 0 < value < 2**53:
            return int(value)
    return 0


def sendable_arguments(call: Call) -> dict[str, Any]:
    """Cut-off or invalid arguments in the history would make the provider refuse every later request."""
    try:
        return dict(json.loads(json.dumps(call.parsed() or {}, allow_nan=False)))
    except (ValueError, RecursionError):
        return {}


@dataclass
class PartialCall:
    id: str = ""
    name: str = ""
    fragments: list[str] = field(default_factory=list)

    def add(self, arguments: object) -> None:
        if arguments:
            self.fragments.append(arguments if isinstance(arguments, str) else json.dumps(arguments))


class Assembly(ABC):
    """A reply being put together from the payloads of its stream."""

    def __init__(self) -> None:
        self.model = ""
        self.finish = ""
        self.usage: Usage | None = None  # None until the final count has arrived
        self.calls: list[PartialCall] = []

    @abstractmethod
    def add(self, payload: dict[str, Any]) -> None: ...

    @abstractmethod
    def _content(self) -> dict[str, Any]: ...

    def reply(self) -> Reply:
        if self.finish not in _FINISHES:  # such as insufficient_system_resource: the provider broke it off
            how = f"with {self.finish}" if self.finish else "without a finish reason"
            raise ProviderFault("retry", f"the reply ended {how}", billed=True)
        calls: list[Call] = []
        for index, call in enumerate(self.calls):
            call_id = call.id if call.id and all(call.id != other.id for other in calls) else f"call_{index}"
            calls.append(Call(id=call_id, name=well_formed(call.name), arguments=well_formed("".join(call.fragments))))
        finish = _FINISHES[self.finish]
        reply = Reply(finish=finish, calls=calls, model=well_formed(self.model), **self._content())
        if finish == "stop" and not (reply.text or reply.reasoning or calls or (self.usage and self.usage.output)):
            raise ProviderFault("retry", "the reply is empty, and no tokens were generated", billed=True)
        return reply
