"""The client against a loopback endpoint, in both wire formats."""

import contextlib
import json
import time
from dataclasses import replace

import anthropic
import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_spike.core.chat import Call, Prompt, Reply, Tool, ToolResult
from pytest_spike.core.config import Limits, ModelSettings
from pytest_spike.core.errors import Refusal
from pytest_spike.core.usage import Usage
from pytest_spike.demo.endpoint import Answer, Request
from pytest_spike.llm import gateway, profiles
from pytest_spike.llm.client import Client, encode
from pytest_spike.llm.faults import ProviderFault
from pytest_spike.llm.reading import ResponseReader
from pytest_spike.llm.wire import FORMATS
from tests.support import KEY, Provider, reply_with, stream, write

ANSWER = Answer("面包 🍞 " * 90, [write("游戏.js", "a\r\n\u2028b" * 120), ("check", {})], reasoning="想一想")
PROMPT = Prompt("system", ("hello",), (Tool("check", "Check.", {"type": "object", "properties": {}}),))
both = pytest.mark.parametrize("api", ["chat", "messages"])


def profile(name="deepseek-v4-flash", budget=8000, **settings):
    return profiles.resolve(
        profiles.BUILT_IN[name], ModelSettings(**settings), usd_cny=7.3, max_tokens=16000, thinking_budget=budget
    )


def sent(name, *messages, **settings):
    return json.loads(encode(replace(PROMPT, messages=("hello", *messages)), profile(name, **settings)))


@pytest.fixture
def ask(provider):
    provider.script = lambda request: ANSWER

    async def ask(api, mischief=None, **limits):
        provider.mischief = mischief or provider.mischief
        target = replace(profile(api=api), base_url=provider.url, key=KEY)
        async with contextlib.aclosing(Client(Limits(**limits))) as client:
            return await client.send(target, encode(PROMPT, target), "cell-0", lambda: None)

    return ask


async def fault_of(asking):
    with pytest.raises(ProviderFault) as caught:
        await asking
    return caught.value


def chunk(delta, finish=None, **more):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}], **more}


@both
async def test_a_reply_arrives_whole_with_the_endpoints_own_count(ask, provider, api):
    reply, usage = await ask(api)
    assert (reply.text, reply.reasoning, reply.model) == (ANSWER.text, ANSWER.reasoning, "deepseek-v4-flash")
    assert [(call.name, call.parsed()) for call in reply.calls] == ANSWER.calls
    assert (usage.input, usage.cached, usage.output) == provider.bill[0][1:]
    assert KEY in provider.requests[0].headers["authorization" if api == "chat" else "x-api-key"]


def test_the_official_openai_client_reads_the_demo_endpoint(provider):
    provider.script = lambda request: ANSWER
    client = openai.OpenAI(base_url=provider.url, api_key=KEY)
    with client.chat.completions.stream(model="demo-pro", messages=[{"role": "user", "content": "hi"}]) as events:
        completion = events.get_final_completion()
    message = completion.choices[0].message
    assert (message.content, completion.usage.completion_tokens) == (ANSWER.text, provider.bill[0].output)
    assert [(c.function.name, json.loads(c.function.arguments)) for c in message.tool_calls] == ANSWER.calls


def test_the_official_anthropic_client_reads_the_demo_endpoint(provider):
    provider.script = lambda request: ANSWER
    client = anthropic.Anthropic(base_url=provider.url.removesuffix("/v1"), api_key=KEY)
    with client.messages.stream(
        model="demo-flash", max_tokens=9, messages=[{"role": "user", "content": "hi"}]
    ) as events:
        message = events.get_final_message()
    thinking, text, *calls = message.content
    assert (thinking.thinking, text.text, [(c.name, c.input) for c in calls]) == ("想一想", ANSWER.text, ANSWER.calls)
    assert (message.stop_reason, message.usage.output_tokens) == ("tool_use", provider.bill[0].output)


@both
@given(data=st.data(), line_end=st.sampled_from(["\n", "\r\n", "\r"]))
def test_the_reply_is_the_same_however_its_bytes_are_split(api, data, line_end):
    endpoint = Provider(lambda request: ANSWER)
    with endpoint.socket:  # never started: only its events are used
        events = endpoint.events(Request(api, "", {"model": "m", "messages": []}, {}))
    body = "".join(f": keep-alive\n\ndata: {json.dumps(e, ensure_ascii=False)}\n\n" for e in events)
    body = body.replace("\n", line_end).encode()
    cuts = sorted(data.draw(st.lists(st.integers(0, len(body)), max_size=60)))
    reading = ResponseReader(FORMATS[api].parser(), [])
    for start, end in zip([0, *cuts], [*cuts, len(body)], strict=True):
        reading.feed(body[start:end])
    reply = reading.close()
    assert (reply.text, [(call.name, call.parsed()) for call in reply.calls]) == (ANSWER.text, ANSWER.calls)
    assert reading.parser.usage.output == endpoint.bill[0].output


def error(message, **fields):
    return {"error": {"message": message, **fields}}


FAULTS = {
    "base_resp in a 200": (200, {"choices": None, "base_resp": {"status_code": 1002, "status_msg": "slow"}}, "rate"),
    "null choices": (200, {"choices": None}, "retry"),
    "balance as a 500": (500, error("insufficient balance (1008)", type="api_error"), "funds"),
    "plan window": (500, error("usage limit exceeded (2056)", type="api_error"), "funds"),
    "overload as api_error": (400, error("Overloaded", type="api_error"), "overload"),
    "529": (529, error("Overloaded", type="overloaded_error"), "overload"),
    "quota as a 403": (403, error("用户额度不足", code="insufficient_user_quota"), "funds"),
    "unknown model as a 503": (503, error("no channel", code="model_not_found"), "model"),
    "quota as a 429": (429, error("You exceeded your quota", code="insufficient_quota"), "funds"),
    "spend limit as a 429": (429, error("no", details={"error_code": "enforced_spend_limit_reached"}), "funds"),
    "402": (402, error("Pay"), "funds"),
    "rate limit": (429, error("Slow down"), "rate"),
    "bad key": (401, error(f"Incorrect API key: {KEY}"), "key"),
    "MiniMax bad key": (200, {"base_resp": {"status_code": 1004, "status_msg": "login fail"}}, "key"),
    "MiniMax overflow": (400, error("invalid params, context window exceeds limit (2013)"), "overflow"),
    "DeepSeek overflow": (400, error("This model's maximum context length is 9 tokens"), "overflow"),
    "Claude overflow": (400, error("prompt is too long: 9 > 8"), "overflow"),
    "llama.cpp overflow": (400, error("too big", type="exceed_context_size_error", code=400), "overflow"),
    "Qwen overflow": (400, error("Range of input length should be [1, 129024]"), "overflow"),
    "Zhipu overflow": (400, error("Prompt 超长", code="1261"), "overflow"),
    "Kimi overflow": (400, error("Your request exceeded model token limit: 262144"), "overflow"),
    "Gemini overflow": (400, [error("The input token count (9) exceeds the maximum")], "overflow"),
    "xAI overflow": (400, {"error": "This model's maximum prompt length is 131072"}, "overflow"),
    "Qwen's tokens a minute": (429, error("Allocated quota exceeded", code="insufficient_quota"), "rate"),
    "Qwen's free quota": (429, error("Free allocated quota exceeded.", code="insufficient_quota"), "funds"),
    "Qwen in arrears": (400, error("Access denied", code="Arrearage"), "funds"),
    "Kimi's funds": (429, error("no", type="exceeded_current_quota_error"), "funds"),
    "Zhipu's funds": (429, error("no", code="1113"), "funds"),
    "Gemini's bad request": (400, [error("Unknown name", code=400)], "invalid"),
    "Gemini's bad key": (400, [error("API key not valid.")], "key"),
    "Gemini's day": (429, [error("no", details=[{"violations": [{"quotaId": "RequestsPerDayPerModel"}]}])], "quota"),
    "Gemini's signature": (400, [error("Function call is missing a thought_signature")], "signature"),
    "OpenRouter's passing 402": (
        402,
        error("Insufficient credits", metadata={"limit_source": "openrouter_in_flight_budget"}),
        "rate",
    ),
    "OpenRouter's 402 in a 200": (200, error("Pay", code=402), "funds"),
    "OpenRouter's 400 in a 200": (200, error("Bad", code=400), "invalid"),
    "OpenRouter's moderation": (403, error("no", metadata={"reasons": ["x"], "flagged_input": "x"}), "refusal"),
    "vLLM with no parser": (400, error('"auto" tool choice requires --enable-auto-tool-choice'), "no_tools"),
    "moderation": (500, error("output new_sensitive (1027)"), "refusal"),
    "the filter itself is down": (503, error("unavailable", code="content_filter_error"), "overload"),
    "one model that the key may not use": (403, error("该令牌无权使用模型：x"), "model"),
    "bad parameter": (400, error("invalid params (2013)"), "invalid"),
    "HTML 502": (502, "<html><script>x</script><h1>Bad gateway</h1></html>", "retry"),
    "HTML 200": (200, "<html><h1>Log in: insufficient quota</h1></html>", "retry"),
    "HTML 403": (403, "<html><h1>Blocked</h1></html>", "retry"),
    "empty 200": (200, "", "retry"),
}


@both
@pytest.mark.parametrize(("status", "body", "kind"), FAULTS.values(), ids=FAULTS)
async def test_the_body_decides_before_the_status(ask, api, status, body, kind):
    fault = await fault_of(ask(api, lambda handler, request: reply_with(handler, status, body)))
    assert fault.kind == kind
    assert KEY not in str(fault) and "<" not in str(fault)


@both
async def test_an_error_inside_a_stream_is_retried_and_may_be_billed(ask, provider, api):
    overload = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    fault = await fault_of(ask(api, lambda h, request: stream(h, [*provider.events(request)[:4], overload])))
    assert (fault.kind, fault.billed, fault.usage) == ("overload", True, None)


@both
async def test_a_stream_needs_a_finish_reason_not_a_done_mark(ask, provider, api):
    def cut(handler, request):
        stream(handler, provider.events(request)[:-2])
        return handler.wfile.write(b"data: [DONE]\n\n")

    fault = await fault_of(ask(api, cut))
    assert (fault.kind, fault.billed) == ("retry", True) and "finish reason" in str(fault)


@both
async def test_a_garbled_event_spoils_the_reply_instead_of_the_game(ask, provider, api):
    def garble(handler, request):
        events = provider.events(request)
        stream(handler, events[:5])
        handler.wfile.write(b'data: {"choices": [{"del\n\n')
        return [handler.emit(event) for event in events[6:]]

    assert (await fault_of(ask(api, garble))).kind == "retry"


async def test_an_unknown_finish_reason_is_the_providers_fault(ask):
    events = [chunk({"content": "half a g"}, "insufficient_system_resource")]
    fault = await fault_of(ask("chat", lambda handler, request: stream(handler, events)))
    assert (fault.kind, fault.billed) == ("retry", True)


@pytest.mark.parametrize(
    "events",
    [
        [chunk({"content": "a"}, usage={"prompt_tokens": 9, "completion_tokens": 1}), chunk({"content": "b"}, "stop")],
        [chunk({"content": "ab"}, "stop", usage={"prompt_tokens": 0, "completion_tokens": 0})],
    ],
    ids=["running", "zeros"],
)
async def test_a_count_that_is_not_final_is_no_usage(ask, events):
    reply, usage = await ask("chat", lambda handler, request: stream(handler, events))
    assert (reply.text, usage) == ("ab", None)


async def test_a_numeric_call_id_is_taken_as_text(ask):
    call = {"index": 0, "id": 7, "function": {"name": "check", "arguments": {}}}
    reply, _ = await ask("chat", lambda handler, request: stream(handler, [chunk({"tool_calls": [call]}, "stop")]))
    assert [(call.id, call.parsed()) for call in reply.calls] == [("7", {})]


async def test_a_reply_is_kept_when_only_its_usage_is_lost(ask, provider):
    reply, usage = await ask("chat", lambda handler, request: stream(handler, provider.events(request)[:-1]))
    assert (reply.text, usage) == (ANSWER.text, None)


@both
async def test_keep_alives_do_not_reset_the_deadline(ask, api):
    def queue(handler, request):
        handler.begin(200, "text/event-stream")
        for _ in range(600):
            handler.wfile.write(b": keep-alive\n\n")
            time.sleep(0.05)

    assert "request_seconds" in str(await fault_of(ask(api, queue, request_seconds=0.5)))


@both
async def test_an_oversized_reply_is_dropped(ask, api):
    assert "reply_megabytes" in str(await fault_of(ask(api, reply_megabytes=0.001)))


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [({"retry-after": "7"}, 7), ({"retry-after-ms": "250", "retry-after": "7"}, 0.25), ({"retry-after": "soon"}, None),
     ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0)],
)  # fmt: skip
async def test_retry_after(ask, headers, seconds):
    fault = await fault_of(ask("chat", lambda handler, request: reply_with(handler, 429, error("no"), **headers)))
    assert fault.retry_after == seconds


@pytest.mark.parametrize(
    "cache",
    [
        {"prompt_cache_hit_tokens": 900},
        {"prompt_tokens_details": {"cached_tokens": 900}, "prompt_cache_hit_tokens": 900},
    ],
)
async def test_usage_is_read_from_any_chunk_and_cache_hits_are_priced_once(ask, cache):
    counts = {
        "prompt_tokens": 1000,
        "completion_tokens": 10,
        "completion_tokens_details": {"reasoning_tokens": 8},
        **cache,
    }
    placeholder = {"prompt_tokens": 0, "completion_tokens": 0}
    events = [
        chunk({"role": "", "content": "hi"}, usage=placeholder),
        chunk({}, "stop"),
        {"choices": [], "usage": counts},
    ]
    _, usage = await ask("chat", lambda handler, request: stream(handler, events))
    assert usage == Usage(input=1000, cached=900, output=10)
    assert profile().tariff.cost(usage) == pytest.approx((100 * 2 + 900 * 0.04 + 10 * 8) / 1e6)


async def test_messages_usage_is_cumulative_and_leaves_out_the_cache(ask):
    start = {"input_tokens": 10, "cache_read_input_tokens": 200, "cache_creation_input_tokens": 50, "output_tokens": 1}
    start["cache_creation"] = {"ephemeral_5m_input_tokens": 30, "ephemeral_1h_input_tokens": 20}
    events = [
        {"type": "message_start", "message": {"usage": start}},
        {"type": "ping"},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "id": "a", "name": "check"}},
        {"type": "message_delta", "delta": {}, "usage": {"output_tokens": 3}},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use"},
            "usage": {"output_tokens": 7, "input_tokens": None},
        },
    ]
    reply, usage = await ask("messages", lambda handler, request: stream(handler, events))
    assert (reply.calls[0].parsed(), usage) == (
        {},
        Usage(input=260, cached=200, cache_write=50, cache_write_1h=20, output=7),
    )
    assert profile("Opus").tariff.cost(usage) == pytest.approx(
        (10 * 4 + 200 * 0.2 + 30 * 5 + 20 * 8 + 7 * 20) * 7.3 / 1e6
    )


async def test_reasoning_under_several_names_is_kept_once(ask):
    detail = {"type": "reasoning.text", "index": 0, "format": "MiniMax-response-v1"}
    events = [
        chunk({"content": "<think>ab", "reasoning_content": "ab", "reasoning_details": [detail | {"text": "ab"}]}),
        chunk({"content": "cd</think>{}", "reasoning": "cd", "reasoning_details": [detail | {"text": "cd"}]}, "stop"),
    ]
    reply, _ = await ask("chat", lambda handler, request: stream(handler, events))
    assert (reply.reasoning, reply.answer) == ("abcd", "{}")
    back = {"role": "assistant", "content": "<think>abcd</think>{}", "reasoning_details": [detail | {"text": "abcd"}]}
    assert sent("MiniMax-M3", reply, "go on")["messages"][2] == back


async def test_tool_calls_with_odd_indices_missing_ids_and_a_split_emoji(ask):
    def part(index, **function):
        return chunk({"tool_calls": [{"index": index, "function": function}]})

    events = [
        part(3, name="a", arguments='{"x": "\ud83c'),
        part(5, name="b"),
        part(3, arguments='\udf5e"}'),
        chunk({}, "stop"),
    ]
    body = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    reply, _ = await ask("chat", lambda handler, request: reply_with(handler, 200, body, "text/event-stream"))
    assert [(c.name, c.parsed()) for c in reply.calls] == [("a", {"x": "🍞"}), ("b", {})]
    assert len({call.id for call in reply.calls}) == 2


@pytest.mark.parametrize(
    ("api", "body"),
    [
        (
            "chat",
            {"choices": [{"message": {"content": "hi"}, "finish_reason": "stop"}], "usage": {"completion_tokens": 2}},
        ),
        (
            "messages",
            {
                "type": "message",
                "content": [{"type": "text", "text": "hi"}],
                "stop_reason": "end_turn",
                "usage": {"output_tokens": 2},
            },
        ),
    ],
)
async def test_a_gateway_that_does_not_stream(ask, api, body):
    reply, usage = await ask(
        api, lambda handler, request: reply_with(handler, 200, "\n\n" + json.dumps(body, indent=1))
    )
    assert (reply.text, usage.output) == ("hi", 2)


def test_deepseek_always_gets_its_reasoning_key_and_never_null_content():
    turn = sent("deepseek-v4-pro", Reply(calls=[Call(id="a", name="check", arguments="")]), ToolResult("a", "ok"))[
        "messages"
    ][2]
    assert (turn["reasoning_content"], turn["content"]) == ("", "")


@pytest.mark.parametrize("name", profiles.BUILT_IN)
def test_nothing_is_sent_that_a_thinking_model_refuses(name):
    body = sent(name)
    assert not body.keys() & {"tool_choice", "temperature", "top_p"}
    shown = {"display": "summarized"} if "claude" in body["model"] else {}
    assert body["thinking"] == {"type": "enabled" if "deepseek" in name else "adaptive", **shown}


def test_a_thinking_budget_is_sent_where_a_model_takes_one():
    assert profile("Opus", id="claude-opus-4-6", thinking="budget").params["thinking"]["budget_tokens"] == 8000
    assert profile("MiniMax-M3", budget=0).params == {"thinking": {"type": "disabled"}}


def test_signed_thinking_goes_back_unchanged_and_in_order():
    blocks = [{"type": "thinking", "thinking": "", "signature": "s"}, {"type": "redacted_thinking", "data": "d"}]
    reply = Reply(
        blocks=[*blocks, {"type": "text", "text": ""}, {"type": "tool_use"}],
        calls=[Call(id="a", name="check", arguments="")],
    )
    turn = sent("Opus", reply, ToolResult("a", "ok"))["messages"][1]
    assert turn["content"] == [*blocks, {"type": "tool_use", "id": "a", "name": "check", "input": {}}]


def test_gateway_prices():
    entry = {"model_name": "m", "quota_type": 0, "model_ratio": 0.5, "completion_ratio": 4, "cache_ratio": 0.1}

    def price(**change):
        return gateway.price_of({"data": [entry | change], "group_ratio": {"vip": 0.5}}, "m", "vip")

    assert (price().input, price().output, price().cached, price().currency) == (0.5, 2, 0.05, "USD")
    for change in ({"model_ratio": 37.5}, {"quota_type": 1}, {"billing_mode": "tiered_expr"}, {"model_ratio": None}):
        with pytest.raises(Refusal, match="price in the config"):
            price(**change)


def test_a_providers_own_key_never_goes_to_the_gateway():
    environ = {"SPIKE_BASE_URL": "http://127.0.0.1:1", "DEEPSEEK_API_KEY": "own"}
    with pytest.raises(Refusal, match="SPIKE_API_KEY"):
        profiles.connect(profile(), environ)
    connected = [profiles.connect(profile(api=api), environ | {"SPIKE_API_KEY": "k"}) for api in ("chat", "messages")]
    assert [(p.key, FORMATS[p.api].url(p.base_url)) for p in connected] == [
        ("k", f"http://127.0.0.1:1/v1/{end}") for end in ("chat/completions", "messages")
    ]


@both
async def test_a_slow_stream_is_never_cut_and_a_silent_one_is_whatever_keeps_it_open(ask, provider, api):
    def slowly(handler, request):
        handler.begin(200, "text/event-stream")
        for event in provider.events(request):
            time.sleep(0.15)
            handler.emit(event)
        return True

    def silent(handler, request):
        stream(handler, provider.events(request)[:3])
        for _ in range(200):
            handler.wfile.write(b": keep-alive\n\n")
            handler.emit({"type": "ping"} if api == "messages" else chunk({"role": "assistant", "content": ""}))
            time.sleep(0.05)

    assert (await ask(api, slowly, idle_seconds=1.2))[0].text == ANSWER.text
    assert "idle_seconds" in str(await fault_of(ask(api, silent, idle_seconds=0.3)))


async def test_the_size_limit_is_on_what_the_model_says_and_not_on_the_framing(ask):
    events = [chunk({"content": "a"}, id="x" * 300)] * 500 + [chunk({}, "stop")]
    reply, _ = await ask("chat", lambda handler, request: stream(handler, events), reply_megabytes=0.01)
    assert len(reply.text) == 500
