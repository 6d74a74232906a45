"""Accepts what a model plainly meant. Every repair has a name, under which it is counted.

Nothing here adds a closing quote or bracket, so a file that was cut off never becomes a whole one. That is why no
JSON-repair library is used: they close what is open, and guess at quotes inside source code.
"""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from pytest_spike.core.chat import Call, Reply, Tool
from pytest_spike.generators.fences import fences_in
from pytest_spike.llm import markup

_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.S)


class Repaired(NamedTuple):
    """A reply with its calls repaired, the calls that were only in its text, and each repair's name."""

    reply: Reply
    calls_in_text: list[Call]
    repairs: list[str]


def _with_stray_backslashes_kept(text: str) -> str:
    """Escape the backslashes that JSON does not allow.

    Where /\\d/ was not escaped, /\\b/ is no backspace either. A quote is meant bare if every one
    is escaped.
    """
    quotes_are_bare = text.count("'") == text.count("\\'")

    def fixed(escape: re.Match[str]) -> str:
        if len(escape[1]) > 1 or escape[1] in '"\\/nrt':
            return escape[0]
        if escape[1] == "'" and quotes_are_bare:
            return "'"
        return f"\\{escape[0]}"

    return _ESCAPE.sub(fixed, text)


def _values_in(text: str) -> list[Any]:
    """The JSON values that follow one another in `text`. Raises ValueError if anything but spare braces is left."""
    decoder = json.JSONDecoder(strict=False)
    values = []
    rest = text.strip()
    while rest:
        value, end = decoder.raw_decode(rest)
        values.append(value)
        rest = rest[end:].lstrip("} \t\r\n,")
    return values


def _objects_in(text: str, repairs: list[str]) -> list[Any]:
    try:
        values = _values_in(text)
    except ValueError:
        values = _values_in(_with_stray_backslashes_kept(text))
        repairs.append("stray backslash")

    if len(values) == 1 and isinstance(values[0], str):
        repairs.append("arguments encoded twice")
        return _objects_in(values[0], repairs)
    if len(values) > 1:
        repairs.append("calls under one index")
    return values


def _as_text(arguments: dict[str, Any], repairs: list[str]) -> dict[str, Any]:
    """Turn a file's content back into text. Some servers parse a JSON file's content on the way."""
    content = arguments.get("content")
    if isinstance(content, dict | list) and str(arguments.get("path")).endswith(".json"):
        repairs.append("content arrived parsed")
        return arguments | {"content": json.dumps(content, ensure_ascii=False, indent=2)}
    return arguments


def _fixed(call: Call, repairs: list[str]) -> list[Call]:
    """Repair one call, or split several that arrived as one.

    What cannot be repaired stays as it is, and the model is told.
    """
    own: list[str] = []
    try:
        objects = _objects_in(call.arguments, own) or [{}]
    except (ValueError, RecursionError):
        return [call]
    if not all(isinstance(each, dict) for each in objects):
        return [call]

    objects = [_as_text(each, own) for each in objects]
    if not own and call.parsed() is None:
        own.append("spare closing brace")
    name = call.name.strip().removeprefix("functions.")
    if name != call.name:
        own.append("decorated tool name")
    if not own:
        return [call]

    repairs += own
    texts = [json.dumps(each, ensure_ascii=False) for each in objects]
    calls = [call.model_copy(update={"name": name, "arguments": texts[0]})]
    for number, text in enumerate(texts[1:], 51):
        calls.append(Call(id=f"{call.id[:-2]}{number:02}", name=name, arguments=text))
    return calls


def _all_fixed(calls: list[Call], repairs: list[str]) -> list[Call]:
    fixed = []
    for call in calls:
        fixed += _fixed(call, repairs)
    return fixed


def _fenced_files(text: str, existing: Collection[str]) -> Iterator[tuple[str, str]]:
    """The path and content of each whole code fence that is named as a file.

    A name in passing, as in "then in game.js:", may introduce a snippet, so it never replaces a file.
    """
    for fence in fences_in(text):
        if fence.is_closed and fence.path and not (fence.is_named_in_passing and fence.path in existing):
            yield fence.path, fence.content


def repair(reply: Reply, tools: tuple[Tool, ...], existing: Collection[str]) -> Repaired:
    """Find the calls that a reply meant to make.

    `existing` are the paths of the files that the game has.
    """
    repairs = list(reply.repairs)
    if reply.calls:
        calls = _all_fixed(reply.calls, repairs)
        return Repaired(reply.model_copy(update={"calls": calls}), [], repairs)

    leaked = markup.calls_in(reply, tools)
    if leaked:
        repairs += ["call left as markup"] * len(leaked)
        calls = _all_fixed(leaked, repairs)
        return Repaired(reply, calls, repairs)

    writes = []
    for path, content in _fenced_files(reply.answer, existing):
        arguments = json.dumps({"path": path, "content": content})
        writes.append(Call(id="", name="write_file", arguments=arguments))
        repairs.append("file in a fence")
    return Repaired(reply, writes, repairs)
