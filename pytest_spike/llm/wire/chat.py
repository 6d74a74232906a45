"""OpenAI-style chat completions, with the fields that other providers have added to them."""

import json
from typing import Any

from pytest_spike.core.chat import Call, Message, Prompt, Reply, ToolResult
from pytest_spike.core.usage import Usage
from pytest_spike.llm.profiles import Profile
from pytest_spike.llm.wire.base import (
    PartialCall,
    ReplyParser,
    cache_key,
    key_header,
    sendable_arguments,
    stated_usd,
    text_size,
    tokens,
    utf8_size,
)

_IN_CONTENT = "content"  # as `reasoning_field`: Mistral's thinking is a part of the content
_WANT_EMPTY_REASONING = ("deepseek", "kimi")


def _root(base_url: str) -> str:
    return base_url.rstrip("/").removesuffix("/chat/completions")


def url(base_url: str) -> str:
    return f"{_root(base_url)}/chat/completions"


def models_url(base_url: str) -> str:
    return f"{_root(base_url)}/models"


def headers(profile: Profile) -> dict[str, str]:
    sent = key_header(profile, "bearer")
    if profile.provider.name == "openrouter":
        sent["x-openrouter-metadata"] = "enabled"  # so that it names the host
    return sent


def parser() -> ReplyParser:
    return _Parser()


def _call(call: Call) -> dict[str, Any]:
    arguments = json.dumps(sendable_arguments(call), ensure_ascii=False)
    function = {"name": call.name or "unnamed", "arguments": arguments}
    sent: dict[str, Any] = {"id": call.id, "type": "function", "function": function}
    if call.extra_content:
        sent["extra_content"] = call.extra_content
    return sent


def _assistant(reply: Reply, profile: Profile) -> dict[str, Any]:
    """An earlier reply as a message. Reasoning and signatures go back where they came from."""
    text = reply.text
    if not text and not reply.calls:
        text = "(no reply)"
    sent: dict[str, Any] = {"role": "assistant", "content": text}

    is_inline = reply.reasoning.strip() in reply.text
    if profile.thinking in _WANT_EMPTY_REASONING:
        sent["reasoning_content"] = reply.reasoning
    elif reply.reasoning_field == _IN_CONTENT:
        thinking = {"type": "thinking", "thinking": [{"type": "text", "text": reply.reasoning}]}
        if reply.signature:
            thinking["signature"] = reply.signature
        sent["content"] = [thinking]
        if text:
            sent["content"].append({"type": "text", "text": text})
    elif reply.reasoning_field and not is_inline:
        sent[reply.reasoning_field] = reply.reasoning

    if reply.reasoning_details:
        sent["reasoning_details"] = reply.reasoning_details
    if reply.extra_content:
        sent["extra_content"] = reply.extra_content
    if reply.calls:
        sent["tool_calls"] = [_call(call) for call in reply.calls]
    return sent


def _message(message: Message, profile: Profile) -> dict[str, Any]:
    if isinstance(message, ToolResult):
        return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}
    if isinstance(message, Reply):
        return _assistant(message, profile)
    return {"role": "user", "content": message}


def body(prompt: Prompt, profile: Profile) -> dict[str, Any]:
    messages: list[dict[str, Any]] = [{"role": "system", "content": prompt.system}]
    for message in prompt.messages:
        is_user_after_tool = isinstance(message, str) and messages[-1]["role"] == "tool"
        if is_user_after_tool and not profile.provider.takes_user_after_tool:
            messages.append({"role": "assistant", "content": "Done."})
        messages.append(_message(message, profile))

    sent = {
        "model": profile.id,
        "messages": messages,
        profile.max_tokens_field: profile.max_tokens,
        "stream": True,
    }
    if profile.provider.takes_stream_options:
        sent["stream_options"] = {"include_usage": True}
    if prompt.tools:
        sent["tools"] = [{"type": "function", "function": vars(tool)} for tool in prompt.tools]
    if prompt.tools and profile.thinking == "glm":  # else a long file is a long silence
        sent["tool_stream"] = True
    return {**sent, **cache_key(prompt, profile), **profile.params}


def _usage(counts: dict[str, Any]) -> Usage:
    details = "prompt_tokens_details"
    read = tokens(counts, "prompt_tokens", "input_tokens")
    with_thinking = 0
    if read:  # Gemini and xAI count thinking only in the total
        with_thinking = tokens(counts, "total_tokens") - read

    return Usage(
        input=read,
        output=max(tokens(counts, "completion_tokens", "output_tokens"), with_thinking),
        cached=tokens(
            counts, f"{details}.cached_tokens", "prompt_cache_hit_tokens", "cached_tokens", "cache_read_input_tokens"
        ),
        cache_write=tokens(
            counts, f"{details}.cache_write_tokens", f"{details}.cached_creation_tokens", "cache_creation_input_tokens"
        ),
        stated_usd=stated_usd(counts),
    )


def _text_of(parts: Any) -> str:
    if isinstance(parts, str):
        return parts
    return "".join(part.get("text") or "" for part in parts)


def _host_in(payload: dict[str, Any]) -> str:
    """The host that OpenRouter chose."""
    endpoints = (payload.get("openrouter_metadata") or {}).get("endpoints") or {}
    chosen = [each.get("provider") for each in endpoints.get("available") or [] if each.get("selected")]
    return next((name for name in (*chosen, payload.get("provider")) if isinstance(name, str)), "")


class _Parser(ReplyParser):
    """Joins the deltas of `choices[0]`."""

    def __init__(self) -> None:
        super().__init__()
        self._reasoning: list[str] = []
        self._reasoning_field = ""
        self._details: list[dict[str, Any]] = []
        self._extra_content: dict[str, Any] = {}
        self._by_index: dict[object, PartialCall] = {}
        self._streamed = False
        self._signature = ""
        self._host = ""

    def add(self, payload: dict[str, Any]) -> None:
        self.model = str(payload.get("model") or self.model)
        self._host = _host_in(payload) or self._host
        counts = payload.get("usage") or (payload.get("x_groq") or {}).get("usage")
        for choice in (payload.get("choices") or [])[:1]:
            self._add_choice(choice)
            counts = counts or choice.get("usage")  # Kimi's

        # Counts of zero are placeholders, and counts beside a delta are not yet final.
        usage = _usage(counts or {})
        if self.finish:
            is_final = bool(usage.input or usage.output)
        else:
            is_final = bool(usage.output) and not payload.get("choices")
        if is_final:
            self.usage = usage

    def _add_choice(self, choice: dict[str, Any]) -> None:
        # A whole `message` is the reply itself, or a repeat of the deltas before it.
        if choice.get("delta"):
            self._add_delta(choice["delta"])
            self._streamed = True
        elif choice.get("message") and not self._streamed:
            self._add_delta(choice["message"])

        if not self.finish:  # more has come, so any count so far was not the last
            self.usage = None
        self.finish = str(choice.get("finish_reason") or self.finish).lower()

    def _add_delta(self, delta: dict[str, Any]) -> None:
        self.size += text_size(delta) - text_size(delta.get("role"))
        content = delta.get("content") or delta.get("refusal") or ""
        self.text.append(_text_of(content))
        self.written += utf8_size(self.text[-1])

        self._extra_content |= delta.get("extra_content") or {}
        details = delta.get("reasoning_details") or []
        for detail in details:
            self._add_detail(detail)

        parts = []
        if not isinstance(content, str):
            parts = content
        for part in parts:
            if part.get("signature"):
                self._signature = part["signature"]
                self._reasoning_field = _IN_CONTENT
        spellings = {
            "reasoning_content": delta.get("reasoning_content"),
            "reasoning": delta.get("reasoning"),
            _IN_CONTENT: "".join(_text_of(part.get("thinking") or "") for part in parts),
            "": _text_of(details),
        }
        for field, reasoning in spellings.items():
            if reasoning:
                self._reasoning.append(reasoning)
                self.written += utf8_size(reasoning)
                self._reasoning_field = self._reasoning_field or field
                break

        for part in delta.get("tool_calls") or []:
            self._add_to_call(part)

    def _add_detail(self, detail: dict[str, Any]) -> None:
        """Add a piece of `reasoning_details`.

        Text and summaries come in pieces. An encrypted entry comes whole, and may share its index
        with others.
        """
        last = {}
        if self._details:
            last = self._details[-1]
        goes_on = last and "data" not in detail and all(last.get(key) == detail.get(key) for key in ("index", "type"))
        if not goes_on:
            last = {}
            self._details.append(last)

        for key, value in detail.items():
            if value is None:
                continue
            if key in ("text", "summary"):
                last[key] = last.get(key, "") + value
            else:
                last[key] = value

    def _add_to_call(self, part: dict[str, Any]) -> None:
        call = self._by_index.get(part.get("index"))
        function = part.get("function") or {}
        call_id = str(part.get("id") or "")
        name = function.get("name") or ""
        is_another = call and call.name and name and (name != call.name or call_id not in ("", call.id))
        if call is None or is_another:
            call = PartialCall()
            self._by_index[part.get("index")] = call
            self.calls.append(call)

        call.id = call.id or call_id
        call.name = call.name or name
        call.extra_content |= part.get("extra_content") or {}
        call.add(function.get("arguments"))
        self.written += utf8_size(function.get("arguments"))

    def content(self) -> dict[str, Any]:
        return {
            "text": "".join(self.text),
            "reasoning": "".join(self._reasoning),
            "reasoning_field": self._reasoning_field,
            "reasoning_details": self._details,
            "extra_content": self._extra_content,
            "signature": self._signature,
            "host": self._host,
        }
