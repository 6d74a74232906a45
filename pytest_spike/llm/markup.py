"""Tool calls that a server left in a reply's text, in the markup that the model was trained to write them in."""

import json
import re
from collections.abc import Iterator

from pytest_spike.core.chat import Call, Reply, Tool

_NAME = r"(?:functions\.)?(?P<name>[\w.-]+)"
# A call whose arguments are each in a tag of their own, and the pattern of one such argument.
_TAGGED = (
    (  # DeepSeek, MiniMax, Claude
        rf'<(?P<mark>[^<>\s/]*?)invoke name="{_NAME}"\s*>(?P<body>.*?)</(?P=mark)invoke>',
        r'<(?P<mark>[^<>\s/]*?)parameter name="(?P<key>\w+)"[^>]*>(?P<value>.*?)</(?P=mark)parameter>',
    ),
    (  # Qwen3-Coder
        rf"<function={_NAME}>(?!\s*\{{)(?P<body>.*?)</function>",
        r"<parameter=(?P<key>\w+)>\n?(?P<value>.*?)\n?</parameter>",
    ),
    (  # GLM
        rf"<tool_call>\s*{_NAME}\s*(?P<body>(?:<arg_key>.*?)?)</tool_call>",
        r"<arg_key>(?P<key>\w+)</arg_key>\s*<arg_value>(?P<value>.*?)</arg_value>",
    ),
)
# A call whose arguments are one JSON object.
_WITH_JSON = (
    rf"<function={_NAME}>\s*(?P<body>\{{.*?)</function>",  # Llama
    rf"<\|tool_call_begin\|>\s*{_NAME}(?::\d+)?\s*<\|tool_call_argument_begin\|>(?P<body>.*?)<\|tool_call_end\|>",
    rf"<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>)?{_NAME}(?:<｜tool▁sep｜>|\s*```json)(?P<body>.*?)(?:```\s*)?<｜tool▁call▁end｜>",
    rf"\[TOOL_CALLS\]{_NAME}(?:\[ARGS\])?(?P<body>\{{.*?)(?=\[TOOL_CALLS\]|\Z)",  # Mistral
    rf"to={_NAME}[^{{]{{0,80}}?<\|message\|>(?P<body>.*?)(?:<\|call\|>|\Z)",  # gpt-oss
    rf'<tool_call>\s*\{{\s*"name":\s*"{_NAME}",\s*"(?:arguments|parameters)":(?P<body>.*?)\}}\s*</tool_call>',  # Hermes
)
_OBJECT_WITH_A_NAME = re.compile(r'\{\s*"(name|arguments|parameters|type)"')
_SPECIAL_TOKEN = re.compile(r"<[|｜][^<>|｜]*(tool|call|action|function)[^<>|｜]*[|｜]>", re.I)


def _in_markup(text: str) -> Iterator[tuple[int, int, str, str]]:
    """The start, end, name and arguments of each call that is written in a known markup."""
    for pattern, argument in _TAGGED:
        for call in re.finditer(pattern, text, re.S):
            given = {found["key"]: found["value"] for found in re.finditer(argument, call["body"], re.S)}
            yield *call.span(), call["name"], json.dumps(given, ensure_ascii=False)

    for pattern in _WITH_JSON:
        for call in re.finditer(pattern, text, re.S):
            yield *call.span(), call["name"], call["body"].strip()


def _as_plain_json(text: str, names: set[str]) -> Iterator[tuple[int, int, str, str]]:
    """The same for each call that is a bare JSON object and names one of the tools."""
    decoder = json.JSONDecoder(strict=False)
    for brace in list(_OBJECT_WITH_A_NAME.finditer(text))[:200]:
        try:
            value, end = decoder.raw_decode(text, brace.start())
        except (ValueError, RecursionError):
            continue

        arguments = value.get("arguments", value.get("parameters"))
        if arguments is not None and isinstance(value.get("name"), str) and value["name"] in names:
            yield brace.start(), end, value["name"], json.dumps(arguments, ensure_ascii=False)


def calls_in(reply: Reply, tools: tuple[Tool, ...]) -> list[Call]:
    """The tool calls that are written in a reply's text.

    Only a call whose markup is closed counts, so nothing that was cut off is taken for whole.
    """
    text = reply.answer
    if text:
        found = [*_in_markup(text), *_as_plain_json(text, {tool.name for tool in tools})]
    elif reply.finish == "stop":
        # A server that misses the end of the thinking leaves the calls in there.
        found = list(_in_markup(reply.reasoning))
    else:
        return []

    calls = []
    reached = 0
    for start, end, name, arguments in sorted(found):
        if start >= reached:  # else it is text inside another call's file
            calls.append(Call(id="", name=name, arguments=arguments))
            reached = end
    return calls


def has_unreadable_calls(reply: Reply, tools: tuple[Tool, ...]) -> bool:
    """Whether a whole reply has a model's special tokens for tool calls, in a dialect that is not known here."""
    is_text_only = bool(tools) and reply.finish == "stop" and not reply.calls
    return is_text_only and bool(_SPECIAL_TOKEN.search(reply.answer)) and not calls_in(reply, tools)
