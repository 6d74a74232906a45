"""What each style of model is sent for a thinking budget. Few of them can be sent the number itself."""

from collections.abc import Mapping
from typing import Any

from pytest_spike.core.config import Api, Thinking
from pytest_spike.core.errors import Refusal

_SWITCHED_ON: dict[Thinking, dict[str, Any]] = {
    "minimax": {"type": "adaptive"},
    "kimi": {"type": "enabled", "keep": "all"},
    "glm": {"type": "enabled", "clear_thinking": False},
}


KEYS = ("thinking", "reasoning", "reasoning_effort", "enable_thinking", "thinking_budget", "output_config", "think")
_OFF = (
    {"thinking": {"type": "disabled"}},
    {"reasoning": {"effort": "none"}},
    {"reasoning": {"enabled": False}},
    {"reasoning_effort": "none"},
    {"enable_thinking": False},
    {"think": False},
)


def is_switched_off(given: Mapping[str, Any]) -> bool:
    """Whether a user's own parameters turn thinking off."""
    return any({key: value} in _OFF for key, value in given.items())


def _effort(budget: int) -> str:
    if budget <= 4000:
        return "low"
    if budget <= 16000:
        return "medium"
    return "high"


def params(style: Thinking, api: Api, budget: int, max_tokens: int) -> dict[str, Any]:
    """The request parameters that ask a model of this style to think for about `budget` tokens."""
    effort = _effort(budget)
    if style == "none":
        return {}

    if style == "adaptive":  # these models cannot stop thinking
        if api == "messages":
            return {"thinking": {"type": "adaptive"}, "output_config": {"effort": effort}}
        return {}

    if style == "effort":  # nor can most of these
        if api == "responses":
            return {"reasoning": {"effort": effort}}
        return {"reasoning_effort": effort}

    if style == "qwen":
        if budget:
            return {"enable_thinking": True, "thinking_budget": budget, "preserve_thinking": True}
        return {"enable_thinking": False}

    if not budget:
        return {"thinking": {"type": "disabled"}}
    if style in _SWITCHED_ON:
        return {"thinking": _SWITCHED_ON[style]}

    if style == "budget":
        if not 1024 <= budget < max_tokens:
            raise Refusal(f"--thinking-budget {budget} must be 0, or from 1024 to below --max-tokens {max_tokens}.")
        return {"thinking": {"type": "enabled", "budget_tokens": budget}}

    # What is left is DeepSeek's style, which is sent only "low" or "high".
    if effort == "medium":
        effort = "high"
    if api == "chat":
        return {"thinking": {"type": "enabled"}, "reasoning_effort": effort}
    return {"thinking": {"type": "enabled"}, "output_config": {"effort": effort}}
