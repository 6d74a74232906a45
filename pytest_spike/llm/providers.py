"""The services that `provider:model` can name, as one table of data."""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from pytest_spike.core.config import Api, Thinking


@dataclass(frozen=True)
class Provider:
    """One service, and where it departs from the plain form of its wire format."""

    name: str
    base_url: str
    key_envs: tuple[str, ...] = ()  # the first that is set is used
    key_is_optional: bool = False
    api: Api = "chat"
    max_tokens_field: str = "max_tokens"
    thinking: tuple[tuple[str, Thinking], ...] = ()  # the style of the first pattern that is found in a model's id
    price_list: str | None = None  # its id in genai-prices
    lists_every_model: bool = False  # so that a model which it does not list is misspelt
    takes_stream_options: bool = True
    takes_user_after_tool: bool = True
    cache_key_field: str = ""  # which sends a conversation's requests to the same cache
    caps_whole_reply: bool = True  # else its cap leaves out thinking and tool calls

    def thinking_of(self, model_id: str) -> Thinking:
        """The style in which one of its models is asked to think."""
        for pattern, style in self.thinking:
            if re.search(pattern, model_id, re.I):
                return style
        return "none"

    @property
    def url_env(self) -> str:
        return f"{self.name.upper()}_BASE_URL"


_MCT = "max_completion_tokens"
_PCK = "prompt_cache_key"
_TABLE = (
    Provider(
        "openai", "https://api.openai.com/v1", ("OPENAI_API_KEY",), api="responses", price_list="openai",
        thinking=((r"^gpt-[34]|chat", "none"), ("", "effort")), lists_every_model=True, cache_key_field=_PCK,
    ),
    Provider(
        "anthropic", "https://api.anthropic.com", ("ANTHROPIC_API_KEY",), api="messages", price_list="anthropic",
        thinking=((r"^claude-3-(?!7)", "none"), (r"-3-7|-4(-[015])?(-\d{8})?$", "budget"), ("", "adaptive")),
    ),
    Provider(
        "gemini", "https://generativelanguage.googleapis.com/v1beta/openai", ("GEMINI_API_KEY",), price_list="google",
    ),
    Provider(
        "deepseek", "https://api.deepseek.com", ("DEEPSEEK_API_KEY",), price_list="deepseek",
        thinking=(("", "deepseek"),),
    ),
    Provider(
        "minimax", "https://api.minimax.io/v1", ("MINIMAX_API_KEY",), price_list="minimax", thinking=(("", "minimax"),),
    ),
    Provider(
        "moonshot", "https://api.moonshot.ai/v1", ("MOONSHOT_API_KEY", "KIMI_API_KEY"), max_tokens_field=_MCT,
        price_list="moonshotai", thinking=((r"^moonshot-v1|^kimi-k2-(0|turbo)", "none"), ("", "kimi")),
    ),
    Provider(
        "qwen", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", ("DASHSCOPE_API_KEY",),
        thinking=((r"coder|instruct", "none"), ("", "qwen")),
    ),
    Provider("zhipu", "https://api.z.ai/api/paas/v4", ("ZAI_API_KEY",), price_list="zai", thinking=(("", "glm"),)),
    Provider(
        "openrouter", "https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY",), max_tokens_field=_MCT,
        price_list="openrouter", lists_every_model=True, cache_key_field="session_id",
    ),
    Provider(
        "xai", "https://api.x.ai/v1", ("XAI_API_KEY",), api="responses", max_tokens_field=_MCT, price_list="x-ai",
        cache_key_field=_PCK, caps_whole_reply=False,
    ),
    Provider(
        "mistral", "https://api.mistral.ai/v1", ("MISTRAL_API_KEY",), price_list="mistral",
        takes_stream_options=False, takes_user_after_tool=False, cache_key_field=_PCK,
    ),
    Provider(
        "groq", "https://api.groq.com/openai/v1", ("GROQ_API_KEY",), max_tokens_field=_MCT, price_list="groq",
        lists_every_model=True,
    ),
    Provider("ollama", "http://localhost:11434/v1", api="ollama", lists_every_model=True),
    Provider(
        "vllm", "http://localhost:8000/v1", ("VLLM_API_KEY",), key_is_optional=True, max_tokens_field=_MCT,
        lists_every_model=True,
    ),
)  # fmt: skip
PROVIDERS = {provider.name: provider for provider in _TABLE}
ANY_OTHER = Provider("", "")


def is_ollamas(base_url: str) -> bool:
    """Ollama is known by its port."""
    return bool(re.search(r":11434(/|$)", base_url))


def at(base_url: str) -> Provider:
    """The provider that an address belongs to."""
    if is_ollamas(base_url):
        return PROVIDERS["ollama"]
    host = urlsplit(base_url).hostname
    for provider in _TABLE:
        is_hosted = provider.base_url.startswith("https")
        if is_hosted and urlsplit(provider.base_url).hostname == host:
            return provider
    return ANY_OTHER
