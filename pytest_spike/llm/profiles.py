"""The built-in models, and how the config and the environment turn a name into something to send requests to."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from pytest_spike.core.config import DEFAULT_MAX_TOKENS, Api, ModelSettings, Role, Thinking
from pytest_spike.core.errors import Refusal
from pytest_spike.core.usage import Tariff
from pytest_spike.llm import efforts, price_lists, providers, thinking
from pytest_spike.llm.providers import ANY_OTHER, PROVIDERS, Provider
from pytest_spike.system.privacy import keys_in_data, keys_in_text

GATEWAY_URL = "SPIKE_BASE_URL"
GATEWAY_KEY = "SPIKE_API_KEY"

_BUILT_IN_MAX_TOKENS = 64_000
_PROVIDER_MAX_TOKENS = 32_000
_UNCAPPED_RESERVE = 1.5  # times the cap
_STYLES_PROVIDER = {"kimi": "moonshot", "glm": "zhipu"}
_SET_BY_THE_RUN = {
    "model", "messages", "input", "tools", "stream", "n", "max_tokens", "max_completion_tokens", "max_output_tokens",
}  # fmt: skip
_MESSAGES_URLS = {"minimax": "https://api.minimax.io/anthropic", "deepseek": "https://api.deepseek.com/anthropic"}


@dataclass(frozen=True)
class Profile:
    """One model: where it is, how it is asked, and what it costs."""

    name: str
    id: str
    role: Role = "cheap"
    api: Api = "chat"
    thinking: Thinking = "none"
    provider: Provider = ANY_OTHER
    named_by_provider: bool = False  # as provider:model
    key_env: str | None = None
    max_tokens_field: str = "max_tokens"
    base_url: str = ""
    key: str = field(default="", repr=False)
    auth: str = ""
    anthropic_version: str = "2023-06-01"
    tariff: Tariff | None = None
    max_tokens: int = DEFAULT_MAX_TOKENS
    server_max_tokens: int | None = None  # the longest reply, and
    window: int | None = None  # the most tokens in all, where the endpoint says so
    params: Mapping[str, Any] = field(default_factory=dict)  # what is sent besides the conversation
    own_params: Mapping[str, Any] = field(default_factory=dict)  # those of them that the config gave

    thinking_budget: int | None = None  # None: the config has its own way of setting the thinking
    kept_thinking: Mapping[str, Any] | None = None  # what it was sent when its batch began
    streams_calls: bool = False  # its tools ask for their arguments as they are written

    served_as: tuple[str, ...] = ()  # other names of this model
    rivals: frozenset[str] = frozenset()  # the ids of the batch's models
    listed_beside: frozenset[str] = frozenset()  # those that its endpoint lists

    typed_as: str | None = None  # in --models, if --prompts has added to its name

    @property
    def table(self) -> str:
        """The heading of its settings in the config."""
        name = self.typed_as or self.name
        if re.search(r"[^\w-]", name):
            return f'[models."{name}"]'
        return f"[models.{name}]"

    @property
    def secrets(self) -> list[str]:
        """What must not be stored. A short key is a local server's placeholder, and may be a word of a game."""
        keys = [self.key, *keys_in_text(self.base_url), *keys_in_data(self.own_params)]
        return [key for key in keys if len(key) > 7]

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).netloc.rpartition("@")[2]

    @property
    def is_local(self) -> bool:
        return bool(re.fullmatch(r"localhost|127(\.\d+){3}|::1", urlsplit(self.base_url).hostname or ""))

    @property
    def is_claude(self) -> bool:
        return "claude" in self.id.lower()

    @property
    def most_output(self) -> int:
        """The most tokens that one reply can have.

        Qwen's cap leaves thinking out, which has a cap of its own. A reply that no cap bounds is ended by the client.
        """
        if not self.provider.caps_whole_reply:
            return int(self.max_tokens * _UNCAPPED_RESERVE)
        thinking_budget = self.params.get("thinking_budget")
        if isinstance(thinking_budget, int):
            return self.max_tokens + thinking_budget
        return self.max_tokens


def of_provider(name: str, provider: Provider, model_id: str) -> Profile:
    """The default profile of a model that is named as `provider:model`."""
    style = provider.thinking_of(model_id)
    cannot_think = bool(provider.thinking) and style == "none"
    max_tokens = _PROVIDER_MAX_TOKENS
    if cannot_think:
        max_tokens = DEFAULT_MAX_TOKENS

    return Profile(
        name,
        model_id,
        api=provider.api,
        thinking=style,
        provider=provider,
        named_by_provider=True,
        max_tokens_field=provider.max_tokens_field,
        max_tokens=max_tokens,
    )


def _built_in(name: str, provider: str, model_id: str, role: Role) -> Profile:
    profile = of_provider(name, PROVIDERS[provider], model_id)
    key_env = PROVIDERS[provider].key_envs[0]
    return replace(profile, role=role, key_env=key_env, named_by_provider=False, max_tokens=_BUILT_IN_MAX_TOKENS)


BUILT_IN = {
    profile.name: profile
    for profile in (
        _built_in("MiniMax-M3", "minimax", "MiniMax-M3", "prove"),
        _built_in("deepseek-v4-pro", "deepseek", "deepseek-v4-pro", "cheap"),
        _built_in("deepseek-v4-flash", "deepseek", "deepseek-v4-flash", "cheap"),
        _built_in("Opus", "anthropic", "claude-opus-5-5", "baseline"),
        _built_in("Fable", "anthropic", "claude-fable-5-2", "baseline"),
    )
}
ALIASES = {"M3": "MiniMax-M3", "v4-pro": "deepseek-v4-pro", "v4-flash": "deepseek-v4-flash"}


def resolve(
    base: Profile, settings: ModelSettings, *, usd_cny: float, max_tokens: int, thinking_budget: int
) -> Profile:
    """`base` under the config's settings. It has no key yet, and only a price that needs no list."""
    overrides = settings.model_dump(
        exclude_none=True, exclude={"price", "params", "served_as", "base", "thinking_budget"}
    )
    profile = replace(base, **overrides)
    served_as = settings.served_as
    if isinstance(served_as, str):
        served_as = [served_as]

    fixed = settings.params.keys() & _SET_BY_THE_RUN
    if fixed:
        raise Refusal(
            f"models.{base.name}.params may not set {min(fixed)}; the run sets it. Remove it from the config."
        )

    if settings.price:
        tariff: Tariff | None = Tariff.of(settings.price, usd_cny, "config", "as configured")
    elif base.named_by_provider:
        tariff = price_lists.built_in(profile.id, profile.provider, usd_cny)
    else:
        tariff = price_lists.built_in(profile.id, ANY_OTHER, usd_cny)

    if settings.thinking_budget is not None:
        thinking_budget = settings.thinking_budget
    params = {}
    if not thinking.is_switched_off(settings.params):
        params = thinking.params(profile.thinking, profile.api, thinking_budget, max_tokens)
    if profile.is_claude or (profile.thinking, profile.api) == ("adaptive", "messages"):
        params["cache_control"] = {"type": "ephemeral"}  # Claude caches nothing unless it is asked to
    params |= settings.params

    has_own_thinking = settings.thinking == "none" or settings.params.keys() & set(thinking.KEYS)
    routing = settings.params.get("provider")
    if isinstance(routing, dict) and routing.get("require_parameters") and not settings.max_tokens_field:
        profile = replace(profile, max_tokens_field="max_tokens")  # the name that OpenRouter's hosts declare
    if not settings.api and providers.is_ollamas(profile.base_url):
        profile = replace(profile, api="ollama")

    return replace(
        profile,
        thinking_budget=None if has_own_thinking else thinking_budget,
        streams_calls=profile.is_claude and profile.api == "messages",
        tariff=tariff,
        max_tokens=max_tokens,
        params=params,
        own_params=settings.params,
        served_as=tuple(served_as),
    )


def with_thinking(profile: Profile, listed_levels: Sequence[str] | None) -> Profile:
    """The profile with what it is sent about thinking, once its endpoint has had its say."""
    if profile.kept_thinking is not None:
        others = {name: value for name, value in profile.params.items() if name not in thinking.KEYS}
        return replace(profile, params={**others, **profile.kept_thinking})
    if profile.thinking_budget is None or profile.thinking not in ("none", *_STYLES_PROVIDER):
        return profile

    provider = _STYLES_PROVIDER.get(profile.thinking, profile.provider.name)
    levels = efforts.known(provider, profile.id) if listed_levels is None else listed_levels
    sent = thinking.with_effort(
        profile.params, profile.thinking, provider, profile.api, profile.thinking_budget, levels
    )
    return replace(profile, params=sent)


def _checked_url(url: str, origin: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable():
            return url
    except ValueError:
        pass
    raise Refusal(f"{origin} is not an http or https URL. Write it like http://127.0.0.1:8080/v1.")


def _with_path(url: str) -> str:
    """Add the usual /v1 to an address that has no path."""
    if urlsplit(url).path.strip("/"):
        return url.rstrip("/")
    return f"{url.rstrip('/')}/v1"


def _own_key_env(profile: Profile, environ: Mapping[str, str]) -> str | None:
    """The variable that holds the provider's key, or should. None if no key is needed."""
    if profile.key_env:
        return profile.key_env

    provider = profile.provider
    for name in provider.key_envs:
        if environ.get(name, "").strip():
            return name
    if provider.key_envs and not provider.key_is_optional:
        return provider.key_envs[0]
    return None


def _own_url(profile: Profile, environ: Mapping[str, str]) -> str:
    """The provider's address for the profile's api. It is empty if there is none."""
    provider = profile.provider
    elsewhere = environ.get(provider.url_env, "").strip()
    if elsewhere and profile.named_by_provider:
        return _with_path(_checked_url(elsewhere, provider.url_env))

    if profile.api == "messages" and provider.api != "messages":
        return _MESSAGES_URLS.get(provider.name, "")
    if profile.api != "messages" and provider.api == "messages":
        return ""
    return provider.base_url


def _route(profile: Profile, environ: Mapping[str, str]) -> tuple[str, str | None]:
    """The address to ask, and the variable that holds its key.

    A model that is named by its provider goes to the gateway only if that provider's key is
    missing.
    """
    if profile.base_url:
        return _checked_url(profile.base_url, f"models.{profile.name}.base_url"), profile.key_env

    url = _own_url(profile, environ)
    key_env = _own_key_env(profile, environ)
    has_own_key = not key_env or environ.get(key_env, "").strip()
    gateway = environ.get(GATEWAY_URL, "").strip()

    if gateway and not (profile.named_by_provider and has_own_key):
        return _with_path(_checked_url(gateway, GATEWAY_URL)), GATEWAY_KEY
    if not url:
        fix = f"Set models.{profile.name}.base_url, or {GATEWAY_URL}."
        raise Refusal(f"{profile.name} has no address for the {profile.api} api. {fix}")
    return url, key_env


def connect(profile: Profile, environ: Mapping[str, str]) -> Profile:
    """Give a profile its address and key. A provider's own key is never sent to the gateway."""
    name = profile.name
    url, key_env = _route(profile, environ)
    key = ""
    if key_env:
        key = environ.get(key_env, "").strip()

    if key_env and not key and not re.fullmatch(r"[A-Z_][A-Z0-9_]{0,47}|[A-Za-z_]\w{0,19}", key_env):
        raise Refusal(f"models.{name}.key_env must be the name of an environment variable, not the key itself.")
    if key_env and not key:
        other = ""
        if key_env != GATEWAY_KEY and not profile.base_url:
            other = f", or {GATEWAY_URL} and {GATEWAY_KEY} for a gateway"
        raise Refusal(f"No key for {name}: set {key_env}{other}. To try without a key, use --models demo.")
    if not re.fullmatch(r"[!-~]*", key):
        raise Refusal(f"{key_env} holds a space or a non-ASCII character. Copy the key again.")

    provider = profile.provider
    if profile.base_url:
        provider = providers.at(url)
    if profile.api == "ollama" and key_env == GATEWAY_KEY:
        profile = replace(profile, api="chat")
    return replace(profile, base_url=url, key=key, key_env=key_env, provider=provider)
