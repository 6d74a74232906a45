"""Models that take a level of effort in place of a thinking budget: which levels, and how one is sent."""

import re
from collections.abc import Sequence
from typing import Any

from pytest_spike.core.config import Api

_DEFAULT = "default"  # a level that cannot be chosen: the model thinks as it likes
_IN_ORDER = ("none", "minimal", "low", "medium", _DEFAULT, "high", "xhigh", "max")
THREE = ("low", "medium", "high")
FOUR = ("none", *THREE)
_NO_MIDDLE = ("low", "high", "max")

# For each provider, the levels of the first pattern that is found in a model's id. Its own list comes before this.
_KNOWN: dict[str, tuple[tuple[str, Sequence[str]], ...]] = {
    "gemini": ((r"gemini-2\.5-flash", FOUR), (r"gemini-3-pro", ("low", "high")), (r"gemini-(?!1\.|2\.0)", THREE)),
    "moonshot": ((r"kimi-k[3-9]", _NO_MIDDLE), (r"kimi-k2\.7-code|thinking", (_DEFAULT,))),
    "zhipu": ((r"glm-5\.2", FOUR), (r"glm-(5\.[3-9]|[6-9])", _NO_MIDDLE)),
    "xai": ((r"grok-4\.3", FOUR), (r"grok-(4\.[4-9]|[5-9])", THREE), (r"grok-3-mini", ("low", "high"))),
    "groq": ((r"gpt-oss", THREE), (r"qwen3\.[89]", FOUR), (r"qwen3", ("none", _DEFAULT))),
    "ollama": ((r"gpt-oss", THREE), (r"qwen3(?!-coder)|deepseek-r1", FOUR)),
    "openrouter": (("", FOUR),),  # it leaves out what a model does not take
}


def known(provider: str, model_id: str) -> Sequence[str]:
    for pattern, levels in _KNOWN.get(provider, ()):
        if re.search(pattern, model_id, re.I):
            return levels
    return ()


def level_for(budget: int) -> str:
    if budget <= 4000:
        return "low"
    if budget <= 16000:
        return "medium"
    return "high"


def nearest(budget: int, levels: Sequence[str]) -> str | None:
    """The least of these levels that gives the budget, or else the most. None leaves it to the model."""
    usable = [level for level in _IN_ORDER if level in levels]
    wanted = _IN_ORDER.index(level_for(budget) if budget else "none")
    enough = [level for level in usable if _IN_ORDER.index(level) >= wanted]
    chosen = enough[:1] or usable[-1:]
    if chosen in ([], [_DEFAULT]) or (budget and chosen == ["none"]):
        return None
    return chosen[0]


def params(level: str, provider: str, api: Api) -> dict[str, Any]:
    if api == "ollama":
        return {"think": level != "none" and level}
    if api == "responses" or (api, provider) == ("chat", "openrouter"):
        return {"reasoning": {"effort": level}}
    if api == "chat":
        return {"reasoning_effort": level}
    return {}
