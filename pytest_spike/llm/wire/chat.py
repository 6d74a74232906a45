"""OpenAI-style chat completions."""

import json
from typing import Any

from pytest_spike.core.chat import Message, Prompt, Reply, ToolResult
from pytest_spike.core.usage import Usage
from pytest_spike.llm.profiles import Profile
from pytest_spike.llm.wire.base import PartialCall, ReplyParser, key_header, sendable_arguments, text_size, tokens


def _root(base_url: str) -> str:
    return base_url.rstrip("/").removesuffix("/chat/completions")


def url(base_url: str) -> str:
    return f"{_root(base_url)}/chat/completions"


def models_url(base_url: str) -> str:
    return f"{_root(base_url)}/models"


def headers(profile: Profile) -> dict[str, str]:
    return key_header(profile, "bearer")


def parser() -> ReplyParser:
    return _Parser()


def _message(message: Message, profile: Profile) -> dict[str, Any]:
    if isinstance(message, ToolResult):
        return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
    if not isinstance(message, Reply):
        return {"role": "user", "content": message}
    sent: dict[str, Any] = {"role": "assistant", "content": message.text or ("" if message.calls else "(no reply)")}
    # DeepSeek wants the key on every turn, even empty. Reasoning that is inline already is not sent twice.
    if profile.thinking == "deepseek" or (message.reasoning and message.reasoning.strip() not in message.text):
        sent["reasoning_content"] = message.reasoning
    if message.reasoning_details:
        sent["reasoning_details"] = message.reasoning_details
    if message.calls:
        sent["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {
                    "name": call.name or "unnamed",
                    "arguments": json.dumps(sendable_arguments(call), ensure_ascii=False),
                },
            }
            for call in message.calls
        ]
    return sent


def body(prompt: Prompt, profile: Profile) -> dict[str, Any]:
    tools = [{"type": "function", "function": vars(tool)} for tool in prompt.tools]
    return {
        "model": profile.id,
        "messages": [{"role": "system", "content": prompt.system}, *(_message(m, profile) for m in prompt.messages)],
        profile.max_tokens_field: profile.max_tokens,
        "stream": True,
        "stream_options": {"include_usage": True},
        **({"tools": tools} if tools else {}),
        **profile.params,
    }


def _usage(counts: dict[str, Any]) -> Usage:
    details = "prompt_tokens_details"
    return Usage(
        input=tokens(counts, "prompt_tokens", "input_tokens"),
        output=tokens(counts, "completion_tokens", "output_tokens"),
        cached=tokens(
            counts, f"{details}.cached_tokens", "prompt_cache_hit_tokens", "cached_tokens", "cache_read_input_tokens"
        ),
        cache_write=tokens(
            counts, f"{details}.cache_write_tokens", f"{details}.cached_creation_tokens", "cache_creation_input_tokens"
        ),
    )


class _Parser(ReplyParser):
    """Joins the deltas of `choices[0]`."""

    def __init__(self) -> None:
        super().__init__()
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._details: dict[object, dict[str, Any]] = {}
        self._by_index: dict[object, PartialCall] = {}
        self._streamed = False

    def add(self, payload: dict[str, Any]) -> None:
        self.model = str(payload.get("model") or self.model)
        for choice in (payload.get("choices") or [])[:1]:
            # A whole `message` is the reply itself, or a repeat of the deltas before it.
            self._add_delta(choice.get("delta") or (not self._streamed and choice.get("message")) or {})
            self._streamed |= bool(choice.get("delta"))
            self.usage = self.usage if self.finish else None  # more has come, so any count so far was not the last
            self.finish = str(choice.get("finish_reason") or self.finish).lower()
        usage = _usage(payload.get("usage") or {})
        # Counts of zero are placeholders, and counts beside a delta are not yet final.
        if (usage.input or usage.output) if self.finish else (usage.output and not payload.get("choices")):
            self.usage = usage

    def _add_delta(self, delta: dict[str, Any]) -> None:
        self.size += text_size(delta) - text_size(delta.get("role"))
        content = delta.get("content") or delta.get("refusal") or ""
        self._text.append(content if isinstance(content, str) else "".join(p.get("text") or "" for p in content))
        details = delta.get("reasoning_details") or []
        for detail in details:
            known = self._details.setdefault((detail.get("index"), detail.get("type")), {})
            text = {"text": known.get("text", "") + detail["text"]} if detail.get("text") else {}
            known |= {key: value for key, value in detail.items() if value is not None and key != "text"} | text
        detailed = "".join(detail.get("text") or "" for detail in details)
        self._reasoning.append(delta.get("reasoning_content") or delta.get("reasoning") or detailed)
        for part in delta.get("tool_calls") or []:
            call = self._by_index.get(part.get("index"))
            function = part.get("function") or {}
            if call is None or (function.get("name") and call.name and str(part.get("id") or call.id) != call.id):
                call = PartialCall()
                self.calls.append(call)
                self._by_index[part.get("index")] = call
            call.id = call.id or str(part.get("id") or "")
            call.name = call.name or function.get("name") or ""
            call.add(function.get("arguments"))

    def content(self) -> dict[str, Any]:
        return {
            "text": "".join(self._text),
            "reasoning": "".join(self._reasoning),
            "reasoning_details": list(self._details.values()),
        }
