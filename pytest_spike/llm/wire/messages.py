"""Anthropic Messages."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pytest_spike.core.chat import Message, Prompt, Reply, ToolResult
from pytest_spike.core.usage import Usage
from pytest_spike.llm.profiles import Profile
from pytest_spike.llm.wire.base import (
    PartialCall,
    ReplyParser,
    key_header,
    sendable_arguments,
    stated_usd,
    text_size,
    tokens,
)

Block = dict[str, Any]


def _root(base_url: str) -> str:
    return base_url.rstrip("/").removesuffix("/messages").removesuffix("/v1")


def url(base_url: str) -> str:
    return f"{_root(base_url)}/v1/messages"


def models_url(base_url: str) -> str:
    return f"{_root(base_url)}/v1/models?limit=1000"


def headers(profile: Profile) -> dict[str, str]:
    return {"anthropic-version": profile.anthropic_version, **key_header(profile, "x-api-key")}


def parser() -> ReplyParser:
    return _Parser()


def _blocks(message: Message) -> list[Block]:
    if isinstance(message, ToolResult):
        return [{"type": "tool_result", "tool_use_id": message.call_id, "content": message.text}]
    if not isinstance(message, Reply):
        return [{"type": "text", "text": message}]

    uses: Iterator[Block] = (
        {"type": "tool_use", "id": call.id, "name": call.name or "unnamed", "input": sendable_arguments(call)}
        for call in message.calls
    )
    stored = message.blocks or [{"type": "text", "text": message.text}]
    blocks = []
    for block in stored:
        if block["type"] == "tool_use":  # only its place is stored
            blocks.append(next(uses))
        elif block["type"] != "text" or block["text"].strip():
            blocks.append(block)
    blocks.extend(uses)

    if not any(block["type"] in ("text", "tool_use") for block in blocks):  # such a turn would be refused
        blocks.append({"type": "text", "text": "(no reply)"})
    return blocks


def body(prompt: Prompt, profile: Profile) -> dict[str, Any]:
    turns: list[dict[str, Any]] = []
    for message in prompt.messages:
        role = "assistant" if isinstance(message, Reply) else "user"
        if not turns or turns[-1]["role"] != role:
            turns.append({"role": role, "content": []})
        turns[-1]["content"] += _blocks(message)

    tools: list[Block] = [
        {"name": t.name, "description": t.description, "input_schema": t.parameters} for t in prompt.tools
    ]
    if profile.streams_calls:  # else a long file is a long silence
        tools = [tool | {"eager_input_streaming": True} for tool in tools]

    sent: dict[str, Any] = {
        "model": profile.id,
        "system": prompt.system,
        "messages": turns,
        "max_tokens": profile.max_tokens,
        "stream": True,
    }
    if tools:
        sent["tools"] = tools
    return {**sent, **profile.params}


def _usage(counts: dict[str, Any]) -> Usage:
    cached = tokens(counts, "cache_read_input_tokens")
    hourly = tokens(counts, "cache_creation.ephemeral_1h_input_tokens")
    brief = tokens(counts, "cache_creation.ephemeral_5m_input_tokens")
    written = tokens(counts, "cache_creation_input_tokens") or hourly + brief
    return Usage(
        input=tokens(counts, "input_tokens") + cached + written,
        output=tokens(counts, "output_tokens"),
        cached=cached,
        cache_write=written,
        cache_write_1h=hourly,
        stated_usd=stated_usd(counts),
    )


class _Parser(ReplyParser):
    """Joins the content blocks, each from its start and its deltas."""

    def __init__(self) -> None:
        super().__init__()
        self._blocks: dict[int, Block] = {}
        self._fragments: dict[int, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        self._calls: dict[int, PartialCall] = {}
        self._counts: dict[str, Any] = {}

    def add(self, payload: dict[str, Any]) -> None:
        match payload.get("type"):
            case "message_start":
                self.model = str(payload["message"].get("model") or "")
                self._counts = dict(payload["message"].get("usage") or {})
            case "content_block_start":
                self._start(payload["index"], payload["content_block"])
            case "content_block_delta":
                self._extend(payload["index"], payload["delta"])
            case "message_delta":
                self._end(payload.get("delta") or {}, payload.get("usage") or {})
            case "message_stop":
                self.ended = True
            case "message":  # the whole reply at once
                self.model = str(payload.get("model") or "")
                for index, block in enumerate(payload.get("content") or []):
                    self._start(index, block)
                self._end(payload, payload.get("usage") or {})

    def _start(self, index: int, block: Block) -> None:
        self.size += text_size(block)
        if block["type"] != "tool_use":
            self._blocks[index] = block
            return

        self._blocks[index] = {"type": "tool_use"}
        call = PartialCall(str(block.get("id") or ""), block.get("name") or "")
        self.calls.append(call)
        self._calls[index] = call
        call.add(block.get("input"))

    def _extend(self, index: int, delta: Block) -> None:
        self.size += text_size(delta) - text_size(delta.get("type"))
        if "partial_json" in delta:
            self._calls[index].add(delta["partial_json"])
        for key, kind in (("text", "text"), ("thinking", "thinking"), ("signature", "thinking")):
            if key in delta:
                self._blocks.setdefault(index, {"type": kind})
                self._fragments[index][key].append(delta[key] or "")

    def _end(self, delta: Block, counts: dict[str, Any]) -> None:
        self.finish = delta.get("stop_reason") or self.finish
        # The counts are cumulative. Gateways send zeros or nulls for those that they leave as they were.
        self._counts |= {name: value for name, value in counts.items() if value}
        usage = _usage(self._counts)
        if counts.get("output_tokens") is not None and (usage.input or usage.output):
            self.usage = usage

    def content(self) -> dict[str, Any]:
        blocks = []
        for index, block in self._blocks.items():
            whole: Block = {}
            if block["type"] == "text":
                whole["text"] = ""
            whole |= block
            for key, parts in self._fragments[index].items():
                whole[key] = (block.get(key) or "") + "".join(parts)
            blocks.append(whole)

        reasoning = "".join(block.get("thinking") or "" for block in blocks)
        if self.finish == "max_tokens":  # thinking that was cut off has no signature, and cannot be sent back
            blocks = [block for block in blocks if block["type"] != "thinking" or block.get("signature")]
        text = "".join(block["text"] for block in blocks if block["type"] == "text")
        return {"text": text, "reasoning": reasoning, "blocks": blocks}
