"""The built-in models, and how the config and the environment turn a name into something to send requests to."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from pytest_spike.core.config import DEFAULT_MAX_TOKENS, Api, ModelSettings, Price, Role, Thinking
from pytest_spike.core.errors import Refusal
from pytest_spike.core.usage import Tariff

GATEWAY_URL, GATEWAY_KEY = "SPIKE_BASE_URL", "SPIKE_API_KEY"
CONFIGURED = "as configured"


def _claude(input_: float, cached: float) -> tuple[Price, str]:
    price = Price(input=input_, cached=cached, cache_write=input_ * 1.25, output=input_ * 5, currency="USD")
    return price, "list price as of 2026-12-01"


_PEAK = "peak list price as of 2026-09-10; the off-peak discount is left out, so that the hour cannot skew a comparison"
_PRICES = {
    "MiniMax-M3": (Price(input=2.1, cached=0.42, output=8.4), "list price as of 2026-12-25"),
    "deepseek-v4-pro": (Price(input=9, cached=0.3, output=27), _PEAK),
    **dict.fromkeys(("deepseek-v4-flash", "deepseek-flash"), (Price(input=2, cached=0.04, output=8), _PEAK)),
    **dict.fromkeys(("claude-opus-4-6", "claude-opus-4-7", "claude-opus-4-8", "claude-opus-5"), _claude(5, 0.5)),
    **dict.fromkeys(("claude-opus-5-5", "claude-opus-5-6"), _claude(4, 0.2)),
    "claude-fable-5": _claude(10, 1),
    "claude-fable-5-1": _claude(10, 0.25),
    "claude-fable-5-2": _claude(8, 0.2),
}


@dataclass(frozen=True)
class Profile:
    """One model: where it is, how it is asked, and what it costs."""

    name: str
    id: str
    role: Role = "cheap"
    api: Api = "chat"
    thinking: Thinking = "none"
    hosts: Mapping[str, str] = field(default_factory=dict)  # the provider's own base for each api
    key_env: str | None = None
    max_tokens_field: str = "max_tokens"
    base_url: str = ""
    key: str = field(default="", repr=False)
    auth: str = ""
    anthropic_version: str = "2023-06-01"
    tariff: Tariff | None = None
    max_tokens: int = DEFAULT_MAX_TOKENS
    params: Mapping[str, Any] = field(default_factory=dict)  # what is sent besides the conversation
    own_params: Mapping[str, Any] = field(default_factory=dict)  # those of them that the config gave

    @property
    def secrets(self) -> list[str]:
        """What must not be stored. A short key is a local server's placeholder, and may be a word of a game."""
        return [self.key] if len(self.key) > 7 else []

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).netloc.rpartition("@")[2]

    @property
    def is_local(self) -> bool:
        return bool(re.fullmatch(r"localhost|127(\.\d+){3}|::1", urlsplit(self.base_url).hostname or ""))


_REASONING_MAX_TOKENS = 64_000
_SET_BY_THE_RUN = {"model", "messages", "tools", "stream", "n", "max_tokens", "max_completion_tokens"}
_MINIMAX = {"chat": "https://api.minimax.io/v1", "messages": "https://api.minimax.io/anthropic"}
_DEEPSEEK = {"chat": "https://api.deepseek.com", "messages": "https://api.deepseek.com/anthropic"}
_ANTHROPIC = {"messages": "https://api.anthropic.com"}
BUILT_IN = {
    profile.name: replace(profile, max_tokens=_REASONING_MAX_TOKENS)
    for profile in (
        Profile("MiniMax-M3", "MiniMax-M3", "prove", "chat", "minimax", _MINIMAX, "MINIMAX_API_KEY"),
        Profile("deepseek-v4-pro", "deepseek-v4-pro", "cheap", "chat", "deepseek", _DEEPSEEK, "DEEPSEEK_API_KEY"),
        Profile("deepseek-v4-flash", "deepseek-v4-flash", "cheap", "chat", "deepseek", _DEEPSEEK, "DEEPSEEK_API_KEY"),
        Profile("Opus", "claude-opus-5-5", "baseline", "messages", "adaptive", _ANTHROPIC, "ANTHROPIC_API_KEY"),
        Profile("Fable", "claude-fable-5-2", "baseline", "messages", "adaptive", _ANTHROPIC, "ANTHROPIC_API_KEY"),
    )
}
ALIASES = {"M3": "MiniMax-M3", "v4-pro": "deepseek-v4-pro", "v4-flash": "deepseek-v4-flash"}


def _thinking(style: Thinking, api: Api, budget: int, max_tokens: int) -> dict[str, Any]:
    """What is sent for a thinking budget. Only the "budget" style can send the number itself."""
    effort = "low" if budget <= 4000 else "medium" if budget <= 16000 else "high"
    if style == "adaptive":  # these models cannot stop thinking
        sent = {"thinking": {"type": "adaptive"}, "output_config": {"effort": effort}}
        return {**sent, "cache_control": {"type": "ephemeral"}} if api == "messages" else {}
    if style == "none":
        return {}
    if not budget:
        return {"thinking": {"type": "disabled"}}
    if style == "minimax":
        return {"thinking": {"type": "adaptive"}}
    if style == "budget":
        if not 1024 <= budget < max_tokens:
            raise Refusal(f"--thinking-budget {budget} must be 0, or from 1024 to below --max-tokens {max_tokens}.")
        return {"thinking": {"type": "enabled", "budget_tokens": budget}}
    effort = "low" if effort == "low" else "high"
    asked = {"reasoning_effort": effort} if api == "chat" else {"output_config": {"effort": effort}}
    return {"thinking": {"type": "enabled"}, **asked}


def resolve(name: str, settings: ModelSettings, *, usd_cny: float, max_tokens: int, thinking_budget: int) -> Profile:
    """The built-in profile, if there is one, under the config's settings. It has no address or key yet."""
    base = BUILT_IN.get(name) or Profile(name, name)
    profile = replace(base, **settings.model_dump(exclude_none=True, exclude={"price", "params"}))
    price, note = _PRICES.get(profile.id) or _PRICES.get(base.id) or (None, "")
    if settings.price:
        price, note = settings.price, CONFIGURED
    doubles_above = 512_000 if name == "MiniMax-M3" and not settings.price else None
    tariff = Tariff.of(price, usd_cny, note, doubles_above) if price else None
    fixed = settings.params.keys() & _SET_BY_THE_RUN
    if fixed:
        raise Refusal(f"models.{name}.params may not set {min(fixed)}; the run sets it. Remove it from the config.")
    params = _thinking(profile.thinking, profile.api, thinking_budget, max_tokens) | settings.params
    return replace(profile, tariff=tariff, max_tokens=max_tokens, params=params, own_params=settings.params)


def _checked_url(url: str, origin: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable():
            return url
    except ValueError:
        pass
    raise Refusal(f"{origin} is not an http or https URL. Write it like http://127.0.0.1:8080/v1.")


def connect(profile: Profile, environ: Mapping[str, str]) -> Profile:
    """Give a profile its address and key. A provider's own key is never sent to the gateway."""
    name, key_env = profile.name, profile.key_env
    gateway = environ.get(GATEWAY_URL, "").strip()
    if profile.base_url:
        url = _checked_url(profile.base_url, f"models.{name}.base_url")
    elif gateway:
        url = _checked_url(gateway, GATEWAY_URL).rstrip("/")
        url += "" if urlsplit(url).path else "/v1"
        key_env = GATEWAY_KEY
    elif profile.api in profile.hosts:
        url = profile.hosts[profile.api]
    else:
        raise Refusal(f"{name} has no address for the {profile.api} api. Set models.{name}.base_url, or {GATEWAY_URL}.")
    key = environ.get(key_env, "").strip() if key_env else ""
    if key_env and not key and not re.fullmatch(r"[A-Z_][A-Z0-9_]{0,47}|[A-Za-z_]\w{0,19}", key_env):
        raise Refusal(f"models.{name}.key_env must be the name of an environment variable, not the key itself.")
    if key_env and not key:
        other = (
            "" if key_env == GATEWAY_KEY or profile.base_url else f", or {GATEWAY_URL} and {GATEWAY_KEY} for a gateway"
        )
        raise Refusal(f"No key for {name}: set {key_env}{other}. To try without a key, use --models demo.")
    if not re.fullmatch(r"[!-~]*", key):
        raise Refusal(f"{key_env} holds a space or a non-ASCII character. Copy the key again.")
    return replace(profile, base_url=url, key=key, key_env=key_env)
