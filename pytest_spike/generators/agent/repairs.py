"""Accepts what a model plainly meant. Every repair has a name, under which it is counted.

Nothing here adds a closing quote or bracket, so a file that was cut off never becomes a whole one. That is why no
JSON-repair library is used: they close what is open, and guess at quotes inside source code.
"""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from pytest_spike.core.chat import Call, Reply, Tool
from pytest_spike.llm import markup

_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.S)
_FENCE = re.compile(r"^(?P<mark>`{3,}|~{3,})(?P<info>[^\n`]*)\n(?P<content>.*?)^(?P=mark)[`~]*[ \t\r]*$", re.S | re.M)
_FILE = r"(?P<path>(?a:[\w./-]*\w)\.(?:html?|css|m?js|json|svg|txt))"
_NAMED_IN_INFO = re.compile(rf"(?:^|[\s:=\"']){_FILE}[\"']?\s*$")
_NAMED_IN_COMMENT = re.compile(rf"\A\s*(?://|/\*|<!--)\s*(?:file(?:name)?:\s*)?{_FILE}\s*(?:\*/|-->)?\s*\n", re.I)
_NAMED_BY_HEADING = re.compile(rf"[\W\d]*?(?:(?:file(?:name)?|文件)[\W\d]*?)?{_FILE}(?:\W*\([^)]*\))?\W*", re.I)
_NAMED_IN_PASSING = re.compile(rf"{_FILE}\W*(?:file\W*)?$", re.I | re.A)


class Repaired(NamedTuple):
    """A reply with its calls mended, the calls that were only in its text, and the name of each repair."""

    reply: Reply
    calls_in_text: list[Call]
    repairs: list[str]


def _with_stray_backslashes_kept(text: str) -> str:
    """Where /\\d/ was not escaped, /\\b/ is no backspace either. A quote is meant bare if every one is escaped."""
    quotes_are_bare = text.count("'") == text.count("\\'")

    def mended(escape: re.Match[str]) -> str:
        if len(escape[1]) > 1 or escape[1] in '"\\/nrt':
            return escape[0]
        return "'" if escape[1] == "'" and quotes_are_bare else f"\\{escape[0]}"

    return _ESCAPE.sub(mended, text)


def _values_in(text: str) -> list[Any]:
    """The JSON values that follow one another in `text`. Raises ValueError if anything but spare braces is left."""
    decoder, values, rest = json.JSONDecoder(strict=False), [], text.strip()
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
    """Some servers parse a JSON file's content on the way."""
    content = arguments.get("content")
    if isinstance(content, dict | list) and str(arguments.get("path")).endswith(".json"):
        repairs.append("content arrived parsed")
        return arguments | {"content": json.dumps(content, ensure_ascii=False, indent=2)}
    return arguments


def _mended(call: Call, repairs: list[str]) -> list[Call]:
    """One call, or several that arrived as one. What cannot be mended stays as it is, and the model is told."""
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
    further = [Call(id=f"{call.id[:-2]}{n:02}", name=name, arguments=text) for n, text in enumerate(texts[1:], 51)]
    return [call.model_copy(update={"name": name, "arguments": texts[0]}), *further]


def _fenced_files(text: str, existing: Collection[str]) -> Iterator[tuple[str, str]]:
    """A name in passing, as in "then in game.js:", may introduce a snippet, so it never replaces a file."""
    position = 0
    for fence in _FENCE.finditer(text):
        line_before = text[position : fence.start()].rstrip().rpartition("\n")[2][-200:]
        position = fence.end()
        named = (
            _NAMED_IN_INFO.search(fence["info"])
            or _NAMED_BY_HEADING.fullmatch(line_before)
            or _NAMED_IN_COMMENT.match(fence["content"])
        )
        in_passing = _NAMED_IN_PASSING.search(line_before)
        if named:
            yield named["path"], fence["content"]
        elif in_passing and in_passing["path"] not in existing:
            yield in_passing["path"], fence["content"]


def repair(reply: Reply, tools: tuple[Tool, ...], existing: Collection[str]) -> Repaired:
    """`existing` are the paths of the files that the game has."""
    repairs = list(reply.repairs)
    if reply.calls:
        calls = [mended for call in reply.calls for mended in _mended(call, repairs)]
        return Repaired(reply.model_copy(update={"calls": calls}), [], repairs)
    leaked = markup.calls_in(reply, tools)
    if leaked:
        repairs += ["call left as markup" for _ in leaked]
        return Repaired(reply, [mended for call in leaked for mended in _mended(call, repairs)], repairs)
    files = [{"path": path, "content": content} for path, content in _fenced_files(reply.answer, existing)]
    writes = [Call(id="", name="write_file", arguments=json.dumps(file)) for file in files]
    return Repaired(reply, writes, repairs + ["file in a fence" for _ in writes])
