"""What an endpoint says of its models, in requests that cost nothing."""

import contextlib
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pytest_spike.core.config import Price
from pytest_spike.llm import efforts, providers
from pytest_spike.llm.client import Client
from pytest_spike.llm.faults import ProviderFault
from pytest_spike.llm.profiles import Profile
from pytest_spike.llm.wire import FORMATS, ollama
from pytest_spike.llm.wire.base import tokens

_SECONDS = 2
_HOSTED_SECONDS = 10  # OpenRouter's list is some megabytes


def _highest(lists: Sequence[dict[str, Any]]) -> Price:
    names = {
        "input": "prompt",
        "output": "completion",
        "cached": "input_cache_read",
        "cache_write": "input_cache_write",
    }
    rates = {}
    for ours, theirs in names.items():
        given = [float(each[theirs]) * 1e6 for each in lists if each.get(theirs) is not None]
        if given:
            rates[ours] = max(given)
    return Price.model_validate(rates | {"currency": "USD"})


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
        fields: tuple[str, ...] = ("max_model_len", "context_length", "context_window", "meta.n_ctx")
        fields += ("max_context_length", "max_input_tokens")
        return tokens(self.entry(model_id), *fields) or None

    def longest_reply(self, model_id: str) -> int | None:
        fields = ("top_provider.max_completion_tokens", "max_completion_tokens", "max_tokens")
        return tokens(self.entry(model_id), *fields) or None

    def efforts(self, model_id: str) -> Sequence[str] | None:
        """The levels of effort that a model takes, if the list tells: Mistral's, xAI's or OpenRouter's."""
        entry = self.entry(model_id)
        capabilities = entry.get("capabilities")
        reasoning = entry.get("reasoning")
        levels = entry.get("reasoning_efforts")
        if isinstance(capabilities, dict):
            levels = capabilities.get("reasoning_effort", levels)
        if isinstance(reasoning, dict):
            levels = reasoning.get("supported_efforts") or efforts.FOUR
            return [level for level in levels if level != "none"] if reasoning.get("mandatory") else [*levels, "none"]
        if isinstance(levels, list):
            return levels
        return None if "reasoning" in (entry.get("supported_parameters") or ["reasoning"]) else ()

    def prices(self, model_id: str) -> dict[int, Price]:
        """The model's listed prices, by the input tokens above which each holds. That of the peak hour is taken.

        OpenRouter lists dollars a token, and a negative price for a router of routers.
        """
        listed = self.entry(model_id).get("pricing") or {}
        with contextlib.suppress(AttributeError, TypeError, ValueError):
            overrides = [(int(each.get("min_prompt_tokens") or 0), each) for each in listed.get("overrides") or []]
            prices = {}
            for start in sorted({0, *(above for above, _ in overrides)}):
                prices[start] = _highest([listed, *(each for above, each in overrides if above <= start)])
            return prices
        return {}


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


async def _ask_server(client: Client, profile: Profile, path: str, question: object = None) -> dict[str, Any]:
    root = profile.base_url.rstrip("/").removesuffix("/v1")
    with contextlib.suppress(ProviderFault):
        _, body = await client.get(profile, root + path, _HOSTED_SECONDS if question else _SECONDS, question)
        if isinstance(body, dict):
            return body
    return {}


def may_truncate(profile: Profile) -> bool:
    """Whether it is Ollama asked in a format that cannot keep it from dropping what does not fit."""
    is_ollama = profile.provider.name == "ollama" or providers.is_ollamas(profile.base_url)
    return is_ollama and profile.api != "ollama"


async def ollama_window(client: Client, profile: Profile) -> int | None:
    """The model's context window in Ollama, which is known only while the model is loaded."""
    running = await _ask_server(client, profile, "/api/ps")
    for loaded in running.get("models") or []:
        if isinstance(loaded, dict) and loaded.get("name") in (profile.id, f"{profile.id}:latest"):
            return tokens(loaded, "context_length") or None
    return None


class Abilities(NamedTuple):
    """A model's context window in tokens, and its levels of effort. Each is None if its server does not tell."""

    window: int | None
    efforts: Sequence[str] | None


async def _in_ollama(client: Client, profile: Profile) -> Abilities:
    shown = await _ask_server(client, profile, "/api/show", {"model": profile.id})
    facts = shown.get("model_info") or {}
    longest = facts.get(f"{facts.get('general.architecture')}.context_length") or math.inf
    wanted = tokens(profile.params, "options.num_ctx") or ollama.WINDOW
    levels = None
    if "capabilities" in shown:
        thinks = "thinking" in shown["capabilities"]
        levels = (efforts.known("ollama", profile.id) or efforts.FOUR) if thinks else ()
    return Abilities(int(min(longest, wanted)), levels)


async def abilities(client: Client, profile: Profile, listing: Listing) -> Abilities:
    if profile.api == "ollama":
        return await _in_ollama(client, profile)
    if may_truncate(profile):
        return Abilities(await ollama_window(client, profile), ())
    if any(entry.get("owned_by") == "llamacpp" for entry in listing.entries.values()):  # it serves any name
        properties = await _ask_server(client, profile, "/props")
        return Abilities(tokens(properties, "default_generation_settings.n_ctx") or None, None)
    return Abilities(listing.window(profile.id), listing.efforts(profile.id))
