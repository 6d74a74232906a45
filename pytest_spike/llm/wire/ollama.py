"""Ollama's own format. Unlike its copy of OpenAI's, it can set the context window and refuse to drop what overflows."""

import uuid
from typing import Any

from pytest_spike.core.chat import Message, Prompt, Reply, ToolResult
from pytest_spike.core.usage import Usage
from pytest_spike.llm.profiles import Profile
from pytest_spike.llm.wire.base import PartialCall, ReplyParser, key_header, sendable_arguments, text_size, tokens

WINDOW = 65_536  # tokens that are asked for, if the model has as many


def root(base_url: str) -> str:
    return base_url.rstrip("/").removesuffix("/chat/completions").removesuffix("/api/chat").removesuffix("/v1")


def url(base_url: str) -> str:
    return f"{root(base_url)}/api/chat"


def models_url(base_url: str) -> str:
    return f"{root(base_url)}/v1/models"


def headers(profile: Profile) -> dict[str, str]:
    return key_header(profile, "bearer")


def parser() -> ReplyParser:
    return _Parser()


def _message(message: Message, tool_names: dict[str, str]) -> dict[str, Any]:
    if isinstance(message, ToolResult):
        name = tool_names.get(message.call_id, "")
        return {"role": "tool", "tool_call_id": message.call_id, "tool_name": name, "content": message.text}
    if not isinstance(message, Reply):
        return {"role": "user", "content": message}

    sent: dict[str, Any] = {"role": "assistant", "content": message.text}
    if message.reasoning:
        sent["thinking"] = message.reasoning
    if message.calls:
        sent["tool_calls"] = [
            {"id": call.id, "function": {"name": call.name or "unnamed", "arguments": sendable_arguments(call)}}
            for call in message.calls
        ]
    elif not message.text:
        sent["content"] = "(no reply)"
    return sent


def _settings(profile: Profile) -> dict[str, Any]:
    """The config's parameters. Those of sampling, which other formats have at the top, go in `options`."""
    params = dict(profile.params)
    options = {"num_ctx": profile.window or WINDOW, "num_predict": profile.max_tokens}
    for name in ("temperature", "top_p", "top_k", "seed", "stop", "frequency_penalty", "presence_penalty"):
        if name in params:
            options[name] = params.pop(name)
    level = params.pop("reasoning_effort", None)
    if level:
        params["think"] = level != "none" and level
    return params | {"options": options | params.get("options", {})}


def body(prompt: Prompt, profile: Profile) -> dict[str, Any]:
    replies = (message for message in prompt.messages if isinstance(message, Reply))
    tool_names = {call.id: call.name for reply in replies for call in reply.calls}
    messages = [{"role": "system", "content": prompt.system}, *(_message(each, tool_names) for each in prompt.messages)]
    sent = {"model": profile.id, "messages": messages, "stream": True, "truncate": False, "shift": False}
    if prompt.tools:
        sent["tools"] = [{"type": "function", "function": vars(tool)} for tool in prompt.tools]
    return sent | _settings(profile)


class _Parser(ReplyParser):
    """Joins the pieces of the message. Each call comes whole."""

    is_json_lines = True

    def __init__(self) -> None:
        super().__init__()
        self._thinking: list[str] = []

    def add(self, payload: dict[str, Any]) -> None:
        self.model = str(payload.get("model") or self.model)
        message = payload.get("message") or {}
        self.size += text_size(message) - text_size(message.get("role"))
        self.text.append(message.get("content") or "")
        self._thinking.append(message.get("thinking") or "")
        for part in message.get("tool_calls") or []:
            call = PartialCall(str(part.get("id") or uuid.uuid4().hex[:9]), part["function"].get("name") or "")
            call.add(part["function"].get("arguments"))
            self.calls.append(call)

        if payload.get("done"):
            self.ended = True
            self.finish = payload.get("done_reason") or "stop"
            usage = Usage(input=tokens(payload, "prompt_eval_count"), output=tokens(payload, "eval_count"))
            if usage.input or usage.output:
                self.usage = usage

    def content(self) -> dict[str, Any]:
        return {"text": "".join(self.text), "reasoning": "".join(self._thinking), "reasoning_field": "reasoning"}
