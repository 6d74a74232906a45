"""Whose doing a failed request is, and what stops because of it. Pure."""

import re
from collections.abc import Mapping
from typing import Literal

from pytest_spike.core.chat import Prompt
from pytest_spike.core.config import Limits
from pytest_spike.ledger.rows import Purpose, StopKind
from pytest_spike.llm.faults import ProviderFault
from pytest_spike.llm.profiles import Profile

_SHORT_WAIT = 60  # seconds that an endpoint may always ask for


def models_own_doing(fault: ProviderFault, purpose: Purpose, prompt: Prompt) -> Literal["refusal", "overflow"] | None:
    """A fault that is kept as the model's reply. An overflow is not, while the request holds only our own words."""
    if fault.kind == "refusal":
        return "refusal"
    if fault.kind != "overflow" or purpose != "build":
        return None
    no_room_for_the_reply = not prompt.turn and re.search("completion|max_tokens", str(fault))
    return None if no_room_for_the_reply else "overflow"


def asks_too_long_a_wait(fault: ProviderFault, limits: Limits) -> bool:
    return (fault.retry_after or 0) > max(_SHORT_WAIT, limits.outage_minutes * 60)


def cure_for(fault: ProviderFault, profile: Profile) -> str:
    if fault.kind == "overflow":
        return "give the model a larger context, or lower --max-tokens"
    return f"check api, thinking, params and max_tokens under [models.{profile.name}], or leave the model out"


def stop_for(
    fault: ProviderFault, profile: Profile, profiles: Mapping[str, Profile], limits: Limits
) -> tuple[StopKind, str, list[str]] | None:
    """The stop that one such fault is enough for: its kind, its reason, and the models."""
    same_key = [name for name, other in profiles.items() if (other.key, other.host) == (profile.key, profile.host)]
    if fault.kind == "key":
        return "key", f"{profile.host} refused the key ({fault}); check {profile.key_env or 'key_env'}", same_key
    if fault.kind == "funds":
        return "funds", f"{profile.host} says that the funds or quota are used up ({fault}); add funds", same_key
    if fault.kind == "model":
        reason = f"{profile.host} does not serve {profile.id} ({fault}); check the model's id and base_url"
        return "model", reason, [profile.name]
    if asks_too_long_a_wait(fault, limits):
        wait = f"{profile.host} asks for a wait of {fault.retry_after:.0f} s ({fault})"
        return "unreachable", f"{wait}; run the same command then, or raise limits.outage_minutes", [profile.name]
    return None
