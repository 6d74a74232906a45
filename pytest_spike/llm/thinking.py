"""What each style of model is sent for a thinking budget. Few of them can be sent the number itself."""

from collections.abc import Mapping, Sequence
from typing import Any

from pytest_spike.core.config import Api, Thinking
from pytest_spike.core.errors import Refusal
from pytest_spike.llm import efforts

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


def params(style: Thinking, api: Api, budget: int, max_tokens: int) -> dict[str, Any]:
    """The request parameters that ask a model of this style to think for about `budget` tokens."""
    effort = efforts.level_for(budget)
    if style == "none":
        return {}

    if style == "adaptive":  # these models cannot stop thinking
        if api == "messages":
            # Without a summary, the thinking is a silence that looks like a dead connection.
            return {"thinking": {"type": "adaptive", "display": "summarized"}, "output_config": {"effort": effort}}
        return {}

    if style == "effort":  # nor can most of these
        return efforts.params(effort, "", api) or {"reasoning_effort": effort}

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


def with_effort(
    sent: Mapping[str, Any], style: Thinking, provider: str, api: Api, budget: int, levels: Sequence[str]
) -> dict[str, Any]:
    """A model's parameters with the one of its `levels` that is nearest to the budget."""
    params = dict(sent)
    level = efforts.nearest(budget, levels)
    if style in ("kimi", "glm") and levels and "none" not in levels:  # it would refuse to be switched off
        params["thinking"] = _SWITCHED_ON[style]
    effort = efforts.params(level, provider, api) if level else {}
    if style == "kimi" and effort:  # those that take a level have no switch
        del params["thinking"]
    if not is_switched_off(params):
        params |= effort
    return params
