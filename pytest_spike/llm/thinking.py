"""What each style of model is sent for a thinking budget. Few of them can be sent the number itself."""

from typing import Any

from pytest_spike.core.config import Api, Thinking
from pytest_spike.core.errors import Refusal

_SWITCHED_ON: dict[Thinking, dict[str, Any]] = {
    "minimax": {"type": "adaptive"},
    "kimi": {"type": "enabled", "keep": "all"},
    "glm": {"type": "enabled", "clear_thinking": False},
}


def params(style: Thinking, api: Api, budget: int, max_tokens: int) -> dict[str, Any]:
    effort = "low" if budget <= 4000 else "medium" if budget <= 16000 else "high"
    if style == "none":
        return {}
    if style == "adaptive":  # these models cannot stop thinking
        return {"thinking": {"type": "adaptive"}, "output_config": {"effort": effort}} if api == "messages" else {}
    if style == "effort":  # nor can most of these
        return {"reasoning": {"effort": effort}} if api == "responses" else {"reasoning_effort": effort}
    if style == "qwen":
        switched_on = {"enable_thinking": True, "thinking_budget": budget, "preserve_thinking": True}
        return switched_on if budget else {"enable_thinking": False}
    if not budget:
        return {"thinking": {"type": "disabled"}}
    if style in _SWITCHED_ON:
        return {"thinking": _SWITCHED_ON[style]}
    if style == "budget":
        if not 1024 <= budget < max_tokens:
            raise Refusal(f"--thinking-budget {budget} must be 0, or from 1024 to below --max-tokens {max_tokens}.")
        return {"thinking": {"type": "enabled", "budget_tokens": budget}}
    effort = "low" if effort == "low" else "high"
    asked = {"reasoning_effort": effort} if api == "chat" else {"output_config": {"effort": effort}}
    return {"thinking": {"type": "enabled"}, **asked}
