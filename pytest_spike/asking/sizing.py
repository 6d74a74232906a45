"""How large a request is before it is sent: the most that it can cost, and the reply that there is room for."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from pytest_spike.core.chat import Prompt, Reply
from pytest_spike.core.usage import Usage
from pytest_spike.llm.client import encode
from pytest_spike.llm.profiles import Profile

_FRAMING_TOKENS = 1024  # what a server adds around the messages and tools
_LEAST_REPLY = 1024  # tokens


class Sized(NamedTuple):
    """A request's body, and its worst case in yuan."""

    body: bytes
    worst: float


def _input(profile: Profile, prompt: Prompt, size: int, counted: Mapping[str, Usage | None]) -> tuple[int, int]:
    """The tokens that the endpoint has counted already, and the bytes that it has not."""
    for index in reversed(range(len(prompt.messages))):
        message = prompt.messages[index]
        if not isinstance(message, Reply):
            continue
        usage = counted.get(message.id)
        if usage and usage.input:
            added = len(encode(Prompt("", prompt.messages[index:]), profile))
            return usage.input, max(added, usage.output)  # thinking may go back in a shorter, sealed form
    return 0, size


def sized(profile: Profile, prompt: Prompt, counted: Mapping[str, Usage | None]) -> Sized:
    """Encode a request with a reply cap that fits, and work out its worst case.

    `counted` is the usage of the conversation's earlier replies, by their ids.
    """
    body = encode(prompt, profile)
    tokens, added_bytes = _input(profile, prompt, len(body), counted)

    cap = min(profile.max_tokens, profile.server_max_tokens or profile.max_tokens)
    if profile.window:  # some servers refuse a cap that does not fit beside the request
        room = profile.window - tokens - added_bytes // 2 - _FRAMING_TOKENS
        cap = min(cap, max(_LEAST_REPLY, room))
    if cap < profile.max_tokens:
        profile = replace(profile, max_tokens=cap)
        body = encode(prompt, profile)

    most_input = tokens + added_bytes + _FRAMING_TOKENS  # no tokenizer makes more than one token of a byte
    if not profile.tariff:
        return Sized(body, 0)
    hourly_cache = "1h" in str(profile.params.get("cache_control"))
    worst = profile.tariff.worst_case(most_input, profile.most_output, hourly_cache=hourly_cache)
    return Sized(body, worst)
