# ruff: noqa: E501  (each dialect reads best on one line)
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_spike.core.chat import Call, Reply
from pytest_spike.generators.agent.repairs import repair
from pytest_spike.generators.agent.workspace import TOOLS, ToolError, arguments_for

CODE = 'if (a < b) { say("</div>", \'{"name": "finish"}\'); }'
FILE = {"path": "game.js", "content": CODE}
JSON = json.dumps(FILE)
DSML = '<｜DSML｜parameter name="{}" string="true">{}</｜DSML｜parameter>'
MARKUP = {
    "DeepSeek": f'<｜DSML｜invoke name="write_file">{DSML.format("path", "game.js")}{DSML.format("content", CODE)}</｜DSML｜invoke>',
    "MiniMax": f'<invoke name="write_file"><parameter name="path">game.js</parameter><parameter name="content">{CODE}</parameter></invoke>',
    "Qwen": f"<function=write_file>\n<parameter=path>\ngame.js\n</parameter>\n<parameter=content>\n{CODE}\n</parameter>\n</function>",
    "GLM": f"<tool_call>write_file\n<arg_key>path</arg_key><arg_value>game.js</arg_value><arg_key>content</arg_key><arg_value>{CODE}</arg_value></tool_call>",
    "Hermes": f'<tool_call>\n{{"name": "write_file", "arguments": {JSON}}}\n</tool_call>',
    "Kimi": f"<|tool_call_begin|>functions.write_file:0<|tool_call_argument_begin|>{JSON}<|tool_call_end|>",
    "DeepSeek V3": f"<｜tool▁call▁begin｜>function<｜tool▁sep｜>write_file\n```json\n{JSON}\n```<｜tool▁call▁end｜>",
    "Mistral": f"[TOOL_CALLS]write_file[ARGS]{JSON}",
    "gpt-oss": f"<|channel|>commentary to=functions.write_file <|constrain|>json<|message|>{JSON}<|call|>",
    "Llama": f"<function=write_file>{JSON}</function>",
    "plain": f'```json\n{{"name": "write_file", "parameters": {JSON}}}\n```',
}
FENCED = [
    f"**game.js**\n```js\n{CODE}\n```",
    f"### 2. File: `game.js` (the logic)\n\n```javascript\n{CODE}\n```",
    f'```js title="game.js"\n{CODE}\n```',
    f"Here is game.js:\n```\n{CODE}\n```",
    f"下面是game.js：\n```js\n{CODE}\n```",
]


def repaired(*arguments, text="", existing=()):
    calls = [Call(id="c1", name="write_file", arguments=each) for each in arguments]
    found = repair(Reply(text=text, calls=calls), TOOLS, existing)
    return [call.parsed() for call in found.reply.calls or found.calls_in_text], found.repairs


@pytest.mark.parametrize(
    ("arguments", "content", "repairs"),
    [
        (JSON, CODE, []),
        (json.dumps(JSON), CODE, ["arguments encoded twice"]),
        (JSON + "}", CODE, ["spare closing brace"]),
        (r'{"path": "a.js", "content": "/\b\d+\\w/\n"}', "/\\b\\d+\\w/\n", ["stray backslash"]),
        (r'{"path": "a.js", "content": "f(\'x\')"}', "f('x')", ["stray backslash"]),
        (r"""{"path": "a.js", "content": "'it\'s'"}""", r"'it\'s'", ["stray backslash"]),
        ('{"path": "a.json", "content": {"店": 1}}', '{\n  "店": 1\n}', ["content arrived parsed"]),
    ],
)
def test_arguments_are_taken_as_they_were_meant(arguments, content, repairs):
    [given], counted = repaired(arguments)
    assert (given["content"], counted) == (content, repairs)


def test_calls_that_arrive_as_one_are_run_apart():
    assert repaired(JSON + JSON) == ([FILE, FILE], ["calls under one index"])


@pytest.mark.parametrize("text", MARKUP.values(), ids=MARKUP)
def test_calls_in_markup_are_found_once(text):
    assert repaired(text=f"I will write it.\n{text}") == ([FILE], ["call left as markup"])


@pytest.mark.parametrize("text", FENCED)
def test_a_named_fence_is_a_file(text):
    assert repaired(text=text) == ([FILE | {"content": f"{CODE}\n"}], ["file in a fence"])


def test_a_snippet_or_a_thought_is_no_file():
    assert repaired(text=FENCED[3], existing=["game.js"]) == ([], [])
    assert repaired(text=f"```js\n{CODE}\n```") == repaired(text=f"<think>{FENCED[0]}</think>No.") == ([], [])


@given(whole=st.sampled_from([JSON, json.dumps(JSON), *MARKUP.values(), *FENCED]), data=st.data())
def test_a_file_that_is_cut_off_anywhere_is_never_written_short(whole, data):
    cut = whole[: data.draw(st.integers(1, len(whole) - 1))]
    for written in (*repaired(cut)[0], *repaired(text=cut)[0]):
        assert (written or {}).get("content", CODE).strip() == CODE


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (JSON[:40], "cut off after 40 characters"),
        ('{"path": "a", "content": "<a href="x">"}', "at character 35.*href="),
    ],
)
def test_the_model_is_told_where_its_json_broke(arguments, told):
    with pytest.raises(ToolError, match=told):
        arguments_for(Call(id="", name="write_file", arguments=arguments))
