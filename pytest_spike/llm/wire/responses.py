"""OpenAI's Responses. Nothing is stored with the provider, so each request carries every earlier item."""

import json
from collections.abc import Iterator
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

Item = dict[str, Any]


def _root(base_url: str) -> str:
    return base_url.rstrip("/").removesuffix("/responses")


def url(base_url: str) -> str:
    return f"{_root(base_url)}/responses"


def models_url(base_url: str) -> str:
    return f"{_root(base_url)}/models"


def headers(profile: Profile) -> dict[str, str]:
    return key_header(profile, "bearer")


def parser() -> ReplyParser:
    return _Parser()


def _function_call(call: Call, stored: Item) -> Item:
    arguments = call.arguments
    if not arguments or call.parsed() != sendable_arguments(call):
        arguments = json.dumps(sendable_arguments(call), ensure_ascii=False)
    return stored | {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments}


def _of_reply(reply: Reply) -> Iterator[Item]:
    items = list(reply.items)
    while items and items[-1]["type"] == "reasoning":  # one that was cut off before what it led to would be refused
        items.pop()
    if not items and (reply.text or not reply.calls):
        yield {"role": "assistant", "content": reply.text or "(no reply)"}

    calls = iter(reply.calls)
    for item in items:
        if item["type"] == "function_call":
            yield _function_call(next(calls), item)
        else:
            yield item
    for call in calls:
        yield _function_call(call, {})


def _items(message: Message) -> list[Item]:
    if isinstance(message, ToolResult):
        return [{"type": "function_call_output", "call_id": message.call_id, "output": message.text}]
    if isinstance(message, Reply):
        return list(_of_reply(message))
    return [{"role": "user", "content": message}]


def body(prompt: Prompt, profile: Profile) -> dict[str, Any]:
    sent = {
        "model": profile.id,
        "instructions": prompt.system,
        "input": [item for message in prompt.messages for item in _items(message)],
        "max_output_tokens": profile.max_tokens,
        "stream": True,
        "store": False,
    }
    params = dict(profile.params)
    if "reasoning_effort" in params:  # as the chat format has it
        params["reasoning"] = {"effort": params.pop("reasoning_effort")}
    if "reasoning" in params or profile.provider.name == "xai":  # some of whose models think unasked
        sent["include"] = ["reasoning.encrypted_content"]
    if prompt.tools:
        sent["tools"] = [{"type": "function", **vars(tool), "strict": False} for tool in prompt.tools]
    return {**sent, **cache_key(prompt, profile), **params}


def _usage(counts: dict[str, Any]) -> Usage:
    read = tokens(counts, "input_tokens")
    with_thinking = tokens(counts, "total_tokens") - read if read else 0  # xAI may count thinking only in the total
    return Usage(
        input=read,
        output=max(tokens(counts, "output_tokens"), with_thinking),
        cached=tokens(counts, "input_tokens_details.cached_tokens"),
        cache_write=tokens(counts, "input_tokens_details.cache_write_tokens"),
        stated_usd=stated_usd(counts),
    )


class _Parser(ReplyParser):
    """Takes each item once it is done. The deltas before that only show that the model is alive."""

    def __init__(self) -> None:
        super().__init__()
        self._items: dict[int, Item] = {}

    def add(self, payload: dict[str, Any]) -> None:
        self.size += text_size(payload.get("delta")) + text_size(payload.get("item"))
        self.written += utf8_size(payload.get("delta"))
        kind = payload.get("type")
        if kind == "response.output_text.delta":
            self.text.append(str(payload.get("delta") or ""))
        elif kind == "response.output_item.done":
            self._items[payload.get("output_index", len(self._items))] = payload["item"]
        elif kind in ("response.completed", "response.incomplete", "response.failed"):
            self._end(payload["response"], kind.removeprefix("response."))
        elif payload.get("object") == "response":  # the whole reply at once
            self._end(payload, payload["status"])

    def _end(self, response: dict[str, Any], status: str) -> None:
        self.ended = True
        self.model = str(response.get("model") or "")
        self.finish = (response.get("incomplete_details") or {}).get("reason") or status

        usage = _usage(response.get("usage") or {})
        self.usage = None
        if usage.input or usage.output:
            self.usage = usage

        # An item that was streamed takes the place of its copy in the final response.
        items = dict(enumerate(response.get("output") or [])) | self._items
        self._items = dict(sorted(items.items()))
        for item in self._items.values():
            if item["type"] == "function_call":
                call = PartialCall(str(item.get("call_id") or ""), item.get("name") or "")
                self.calls.append(call)
                call.add(item.get("arguments"))

    def _parts(self, kind: str, key: str) -> list[Item]:
        parts: list[Item] = []
        for item in self._items.values():
            if item["type"] == kind:
                parts += item.get(key) or []
        return parts

    def content(self) -> dict[str, Any]:
        said = self._parts("message", "content")
        thoughts = self._parts("reasoning", "summary") + self._parts("reasoning", "content")
        content = {
            "text": "".join(part.get("text") or part.get("refusal") or "" for part in said),
            "reasoning": "\n".join(part.get("text") or "" for part in thoughts),
            "items": [{key: item[key] for key in item if key != "arguments"} for item in self._items.values()],
        }
        if any(part.get("type") == "refusal" for part in said):
            content["finish"] = "refusal"
        return content
