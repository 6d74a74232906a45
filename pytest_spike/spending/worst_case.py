"""The most that a request can cost, known before it is sent."""

from collections.abc import Mapping

from pytest_spike.core.chat import Prompt, Reply
from pytest_spike.core.usage import Usage
from pytest_spike.llm.client import encode
from pytest_spike.llm.profiles import Profile

_FRAMING_TOKENS = 1024  # what a server adds around the messages and tools


def _most_input(profile: Profile, prompt: Prompt, size: int, counted: Mapping[str, Usage | None]) -> int:
    """No tokenizer makes more than one token of a byte, and what was sent before has been counted already."""
    for index in reversed(range(len(prompt.messages))):
        message = prompt.messages[index]
        usage = counted.get(message.id) if isinstance(message, Reply) else None
        if usage and usage.input:
            added = len(encode(Prompt("", prompt.messages[index:]), profile))
            return min(size, usage.input + max(added, usage.output))  # thinking may go back in a shorter, sealed form
    return size


def worst_case(profile: Profile, prompt: Prompt, size: int, counted: Mapping[str, Usage | None]) -> float:
    """`size` is the request's in bytes, and `counted` the usage of the conversation's earlier replies, by their ids."""
    if not profile.tariff:
        return 0
    return profile.tariff.worst_case(_most_input(profile, prompt, size, counted) + _FRAMING_TOKENS, profile.max_tokens)
