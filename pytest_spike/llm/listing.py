"""What an endpoint says of its models, in requests that cost nothing."""

import contextlib
import re
from dataclasses import dataclass, field
from typing import Any

from pytest_spike.core.config import Price
from pytest_spike.llm.client import Client
from pytest_spike.llm.faults import ProviderFault
from pytest_spike.llm.profiles import Profile
from pytest_spike.llm.wire import FORMATS
from pytest_spike.llm.wire.base import tokens

_SECONDS = 2
_HOSTED_SECONDS = 10  # OpenRouter's list is some megabytes


@dataclass(frozen=True)
class Listing:
    """An endpoint's answer to GET /models. `trouble` is why there was none."""

    status: int = 0
    trouble: str = ""
    entries: dict[str, dict[str, Any]] = field(default_factory=dict)

    def entry(self, model_id: str) -> dict[str, Any]:
        return self.entries.get(model_id) or self.entries.get(f"{model_id}:latest") or {}

    def may_serve(self, model_id: str) -> bool:
        """Also under an alias of a dated id, or with one of OpenRouter's suffixes for routing."""
        bare = re.sub(r":(nitro|floor|online|exacto)$|-latest$", "", model_id)
        pattern = re.escape(bare) + r"(:latest|-latest|-[\d-]{4,10})?"
        return any(re.fullmatch(pattern, listed, re.I) for listed in self.entries)

    def aliases(self, model_id: str) -> list[str]:
        """The other names that the list gives a model. llama.cpp answers to any name with its one model."""
        names = []
        for listed, entry in self.entries.items():
            aliases = entry.get("aliases")
            own = [listed, entry.get("canonical_slug"), *(aliases if isinstance(aliases, list) else [])]
            if model_id in own or (entry.get("owned_by") == "llamacpp" and len(self.entries) == 1):
                names += [name for name in own if isinstance(name, str)]
        return names

    def window(self, model_id: str) -> int | None:
        return tokens(self.entry(model_id), "max_model_len", "context_length", "context_window", "meta.n_ctx") or None

    def longest_reply(self, model_id: str) -> int | None:
        return tokens(self.entry(model_id), "top_provider.max_completion_tokens", "max_completion_tokens") or None

    def price(self, model_id: str) -> Price | None:
        """OpenRouter's, in dollars a token. A router of routers has a negative one."""
        listed = self.entry(model_id).get("pricing") or {}
        names = {
            "input": "prompt",
            "output": "completion",
            "cached": "input_cache_read",
            "cache_write": "input_cache_write",
        }
        with contextlib.suppress(AttributeError, TypeError, ValueError):
            rates = {
                ours: float(listed[theirs]) * 1e6 for ours, theirs in names.items() if listed.get(theirs) is not None
            }
            return Price.model_validate(rates | {"currency": "USD"})
        return None


async def fetch(client: Client, profile: Profile) -> Listing:
    url = FORMATS[profile.api].models_url(profile.base_url)
    try:
        status, body = await client.get(profile, url, _HOSTED_SECONDS if profile.named_by_provider else _SECONDS)
    except ProviderFault as fault:
        return Listing(trouble=str(fault))
    data = body.get("data") if isinstance(body, dict) else None
    entries = [entry for entry in data if isinstance(entry, dict)] if isinstance(data, list) else []
    return Listing(status, entries={str(entry.get("id")).removeprefix("models/"): entry for entry in entries})


async def _ask_server(client: Client, profile: Profile, path: str) -> dict[str, Any]:
    with contextlib.suppress(ProviderFault):
        _, body = await client.get(profile, profile.base_url.rstrip("/").removesuffix("/v1") + path, _SECONDS)
        if isinstance(body, dict):
            return body
    return {}


def is_ollama(profile: Profile) -> bool:
    return profile.provider.name == "ollama" or profile.host.endswith(":11434")


async def ollama_window(client: Client, profile: Profile) -> int | None:
    """Known only while the model is loaded."""
    for loaded in (await _ask_server(client, profile, "/api/ps")).get("models") or []:
        if isinstance(loaded, dict) and loaded.get("name") in (profile.id, f"{profile.id}:latest"):
            return tokens(loaded, "context_length") or None
    return None


async def window(client: Client, profile: Profile, listing: Listing) -> int | None:
    if is_ollama(profile):
        return await ollama_window(client, profile)
    if any(entry.get("owned_by") == "llamacpp" for entry in listing.entries.values()):  # it serves any name
        return tokens(await _ask_server(client, profile, "/props"), "default_generation_settings.n_ctx") or None
    return listing.window(profile.id)
