"""Whose doing it is when a request goes wrong, and what stops because of it. Pure.

The rule: what the model chose is the model's, and what its server or the set-up did to it is an outage.

The model's, and so part of its verdict: a refusal; a reply that uses up the cap; repeating itself until the server
stops it; a conversation that outgrows a window of a usual size; a call that the server cannot read; calls or
files that stay wrong after the repairs.

An outage, and so in no pass rate: all else. One that would meet every cell stops the model at once, with the fix: a
small window or a lower cap than was asked for, no tool parser, a dropped signature, a wrong key or id, no funds.
"""

import re
from collections.abc import Mapping

from pytest_spike.core.chat import MALFORMED, Prompt, Reply
from pytest_spike.core.config import Limits
from pytest_spike.core.usage import Usage
from pytest_spike.llm import markup, served
from pytest_spike.llm.faults import ProviderFault
from pytest_spike.llm.profiles import Profile
from pytest_spike.store.rows import Purpose, StopKind

USUAL_WINDOW = 32_000  # tokens
OLLAMA_WINDOW = 60_000  # it drops the oldest messages, the brief first, and says nothing
_SMALLEST_WINDOW = 2_000  # no server has less, so smaller counts are not believed
_SHORT_WAIT = 60  # seconds that an endpoint may always ask for
_CUT_BY_A_LIMIT = ("length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded")

WINDOW_FIX = (
    "give the server a window of 64,000 tokens or more (llama.cpp: -c; vLLM: --max-model-len; Ollama: "
    "params.options.num_ctx, or over its other formats OLLAMA_CONTEXT_LENGTH=64000), "
    "or lower --max-tokens to what it allows"
)
_SETUP_FIXES = {
    "window": WINDOW_FIX,
    "overflow": WINDOW_FIX,
    "no_tools": "start the server with its tool parser (vLLM: --enable-auto-tool-choice --tool-call-parser; "
    "llama.cpp: --jinja), or choose a model that takes tools",
    "too_large": "the account's tier allows fewer tokens a minute than one request may use, so waiting cannot help; "
    "lower max_tokens for this model, or raise the tier",
    "routing": "no host fits the routing settings; check params.provider (only, max_price, require_parameters) and the "
    "account's privacy settings. Under --budget, max_price is the list price unless you set it",
    "signature": "something on the way drops the model's thinking or its signature; ask the provider directly, or "
    "set thinking and api for this model",
}


def models_own_doing(fault: ProviderFault, purpose: Purpose, prompt: Prompt) -> Reply | None:
    """The reply that stands for a fault which is the model's own doing, or None."""
    if fault.kind == "refusal":
        return Reply(finish="refusal", text=str(fault))
    if fault.kind == "repetition":
        return Reply(finish="length", stop_reason="repetition")
    if fault.kind == "ran_on":
        return Reply(finish="length", stop_reason="length", text=fault.text)
    if fault.kind == "malformed" and prompt.tools:
        return Reply(stop_reason=MALFORMED)
    if fault.kind != "overflow" or purpose != "build" or (fault.window or USUAL_WINDOW) < USUAL_WINDOW:
        return None

    only_our_words = not prompt.turn
    if only_our_words and re.search("completion|max_tokens|output tokens", str(fault)):
        return None
    return Reply(finish="overflow", text=str(fault))


def servers_doing(reply: Reply, usage: Usage | None, prompt: Prompt, max_tokens: int) -> ProviderFault | None:
    """The fault in a reply that came whole but that the server spoiled, or None."""
    if markup.has_unreadable_calls(reply, prompt.tools):
        return ProviderFault("no_tools", "the server leaves tool calls in the text, in markup that is not known here")
    if reply.stop_reason not in _CUT_BY_A_LIMIT or not usage or usage.output >= 0.9 * max_tokens:
        return None

    total = usage.input + usage.output
    is_a_lower_cap = usage.output > 0 and (usage.output % 1024 == 0 or usage.output % 1000 == 0)
    if total < _SMALLEST_WINDOW or (total >= USUAL_WINDOW and not is_a_lower_cap):
        return None
    cut = f"the server cut a reply at {usage.output:,} of {max_tokens:,} tokens, {total:,} with the request"
    return ProviderFault("window", cut)


def another_models_reply(reply: Reply, profile: Profile) -> ProviderFault | None:
    if served.is_another_model(reply.model, profile):
        return ProviderFault("other_model", f"{profile.id} was asked, but {reply.model} answered")
    return None


def silent_truncation(window: int | None, usage: Usage | None) -> ProviderFault | None:
    """The fault of a window that is too small, on a server that drops what does not fit."""
    if window and (window < OLLAMA_WINDOW or (usage and usage.input + usage.output >= 0.9 * window)):
        return ProviderFault("window", f"Ollama's window is {window:,} tokens, and it silently drops what does not fit")
    return None


def asks_too_long_a_wait(fault: ProviderFault, limits: Limits) -> bool:
    return (fault.retry_after or 0) > max(_SHORT_WAIT, limits.outage_minutes * 60)


def fix_for(fault: ProviderFault, profile: Profile) -> str:
    """What the user should do about a fault."""
    if fault.kind == "key":
        return f"check {profile.key_env or 'key_env'}"

    table = profile.table
    others = {
        "funds": "add funds",
        "quota": "run the same command when it is renewed",
        "model": "check the model's id and base_url",
        "other_model": f"turn off the gateway's fallback or, if it is the same model, set served_as under {table}",
        "invalid": f"check api, thinking, params and max_tokens under {table}, or leave the model out",
    }
    return (_SETUP_FIXES | others).get(fault.kind, "check the address and the network, and try again")


def stop_for(
    fault: ProviderFault, profile: Profile, profiles: Mapping[str, Profile], limits: Limits
) -> tuple[StopKind, str, list[str]] | None:
    """The stop that one such fault is enough for: its kind, its reason, and the models."""
    same_key = [name for name, other in profiles.items() if (other.key, other.host) == (profile.key, profile.host)]
    host = profile.host
    told = f"({fault}); {fix_for(fault, profile)}"

    if fault.kind == "key":
        return "key", f"{host} refused the key {told}", same_key
    if fault.kind == "funds":
        return "funds", f"{host} says that the funds or quota are used up {told}", same_key
    if fault.kind == "quota":
        return "funds", f"{host} says that this model's quota is used up {told}", [profile.name]
    if fault.kind == "model":
        return "model", f"{host} does not serve {profile.id} {told}", [profile.name]
    if fault.kind in _SETUP_FIXES:
        return "model", f"{host} is not set up for this task {told}", [profile.name]
    if asks_too_long_a_wait(fault, limits):
        wait = f"{host} asks for a wait of {fault.retry_after:.0f} s ({fault})"
        return "unreachable", f"{wait}; run the same command then, or raise limits.outage_minutes", [profile.name]
    return None
