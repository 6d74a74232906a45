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
        """Whether the model is listed.

        An alias of a dated id counts, and so does an id with one of OpenRouter's routing suffixes.
        """
        bare = re.sub(r":(nitro|floor|online|exacto)$|-latest$", "", model_id)
        pattern = re.escape(bare) + r"(:latest|-latest|-[\d-]{4,10})?"
        return any(re.fullmatch(pattern, listed, re.I) for listed in self.entries)

    def aliases(self, model_id: str) -> list[str]:
        """The other names that the list gives a model. llama.cpp answers to any name with its one model."""
        names = []
        for listed, entry in self.entries.items():
            aliases = entry.get("aliases")
            own = [listed, entry.get("canonical_slug")]
            if isinstance(aliases, list):
                own += aliases
            answers_to_any = entry.get("owned_by") == "llamacpp" and len(self.entries) == 1
            if model_id in own or answers_to_any:
                names += [name for name in own if isinstance(name, str)]
        return names

    def window(self, model_id: str) -> int | None:
        """The model's context window in tokens, if it is listed."""
        fields = ("max_model_len", "context_length", "context_window", "meta.n_ctx")
        return tokens(self.entry(model_id), *fields) or None

    def longest_reply(self, model_id: str) -> int | None:
        fields = ("top_provider.max_completion_tokens", "max_completion_tokens")
        return tokens(self.entry(model_id), *fields) or None

    def price(self, model_id: str) -> Price | None:
        """The model's listed price.

        OpenRouter lists dollars a token, and a negative price for a router of routers.
        """
        listed = self.entry(model_id).get("pricing") or {}
        names = {
            "input": "prompt",
            "output": "completion",
            "cached": "input_cache_read",
            "cache_write": "input_cache_write",
        }
        with contextlib.suppress(AttributeError, TypeError, ValueError):
            rates = {}
            for ours, theirs in names.items():
                if listed.get(theirs) is not None:
                    rates[ours] = float(listed[theirs]) * 1e6
            return Price.model_validate(rates | {"currency": "USD"})
        return None


async def fetch(client: Client, profile: Profile) -> Listing:
    """Ask the model's endpoint for its list of models."""
    url = FORMATS[profile.api].models_url(profile.base_url)
    seconds = _SECONDS
    if profile.named_by_provider:
        seconds = _HOSTED_SECONDS

    try:
        status, body = await client.get(profile, url, seconds)
    except ProviderFault as fault:
        return Listing(trouble=str(fault))

    entries = {}
    if isinstance(body, dict) and isinstance(body.get("data"), list):
        for entry in body["data"]:
            if isinstance(entry, dict):
                model_id = str(entry.get("id")).removeprefix("models/")
                entries[model_id] = entry
    return Listing(status, entries=entries)


async def _ask_server(client: Client, profile: Profile, path: str) -> dict[str, Any]:
    root = profile.base_url.rstrip("/").removesuffix("/v1")
    with contextlib.suppress(ProviderFault):
        _, body = await client.get(profile, root + path, _SECONDS)
        if isinstance(body, dict):
            return body
    return {}


def is_ollama(profile: Profile) -> bool:
    return profile.provider.name == "ollama" or profile.host.endswith(":11434")


async def ollama_window(client: Client, profile: Profile) -> int | None:
    """The model's context window in Ollama, which is known only while the model is loaded."""
    running = await _ask_server(client, profile, "/api/ps")
    for loaded in running.get("models") or []:
        if isinstance(loaded, dict) and loaded.get("name") in (profile.id, f"{profile.id}:latest"):
            return tokens(loaded, "context_length") or None
    return None


async def window(client: Client, profile: Profile, listing: Listing) -> int | None:
    """The model's context window in tokens, if its server tells it."""
    if is_ollama(profile):
        return await ollama_window(client, profile)
    if any(entry.get("owned_by") == "llamacpp" for entry in listing.entries.values()):  # it serves any name
        properties = await _ask_server(client, profile, "/props")
        return tokens(properties, "default_generation_settings.n_ctx") or None
    return listing.window(profile.id)
