"""Each provider, as a scripted endpoint that refuses what the real one is documented to refuse. None is the real one."""

# ruff: noqa: E501  (each service reads best on one line)

import json
from dataclasses import dataclass, field

import pytest
from openai.types.responses import Response

from pytest_spike import SpikeError
from pytest_spike.cli import main
from pytest_spike.llm.providers import PROVIDERS
from tests.support import KEY, QUICK, design_for, reply_with, stream

READ, WRITTEN = 3000, 500
USAGE = {"prompt_tokens": READ, "completion_tokens": WRITTEN, "total_tokens": READ + WRITTEN}
THINKING_APART = USAGE | {"completion_tokens": 100}
SIGNED = {"google": {"thought_signature": "c2ln"}}
SEALED = [{"type": "reasoning.encrypted", "index": 0, "data": data} for data in ("one", "two")]
SUMMARY = {"type": "reasoning.summary", "index": 0}
THOUGHT = {"type": "thinking", "thinking": [{"type": "text", "text": "hm"}], "signature": "c2ln"}
MT, MCT = "max_tokens", "max_completion_tokens"


def usd(input_, output):
    return (READ * input_ + WRITTEN * output) * 7.3 / 1e6


@dataclass
class Service:
    """`says` are the deltas of its thinking, and `wants` what each assistant message must carry back, and no more."""

    model: str
    cap: str
    yuan: float | None  # a reply
    source: str | None
    says: list = field(default_factory=list)
    wants: dict = field(default_factory=dict)
    params: dict = field(default_factory=dict)
    on_call: dict = field(default_factory=dict)
    usage: dict = field(default_factory=USAGE.copy)


RC, REASONING = {"reasoning_content": "hm"}, {"reasoning": "hm"}
SERVICES = {
    "gemini": Service("gemini-2.0-flash", MT, usd(0.1, 0.4), "genai-prices", on_call={"extra_content": SIGNED}, usage=THINKING_APART),
    "deepseek": Service("deepseek-v4-pro", MT, usd(9, 27) / 7.3, "built-in", wants={"reasoning_content": ""}),
    "minimax": Service("MiniMax-M3", MT, usd(2.1, 8.4) / 7.3, "built-in", [{"content": "<think>hm</think>"}], {"content": "<think>hm</think>"}),
    "moonshot": Service("kimi-k2.5", MCT, usd(0.6, 3), "genai-prices", [], {"reasoning_content": ""}, {"thinking": {"type": "enabled", "keep": "all"}}),
    "qwen": Service("qwen3-max", MT, None, None, [RC], RC, {"enable_thinking": True, "thinking_budget": 8000, "preserve_thinking": True}),
    "zhipu": Service("glm-4.6", MT, usd(0.6, 2.2), "genai-prices", [RC], RC, {"thinking": {"type": "enabled", "clear_thinking": False}}),
    "openrouter": Service(
        "qwen/qwen3-coder", MCT, 0.03 * 7.3, "endpoint",
        [{"reasoning_details": [detail]} for detail in (SUMMARY | {"summary": "h"}, SUMMARY | {"summary": "m"}, *SEALED)],
        {"reasoning_details": [SUMMARY | {"summary": "hm"}, *SEALED]},
        usage=USAGE | {"cost": 0.01, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.02}},
    ),
    "mistral": Service("mistral-large-latest", MT, usd(2, 6), "genai-prices", [{"content": [THOUGHT]}], {"content": [THOUGHT]}),
    "groq": Service("llama-3.3-70b-versatile", MCT, usd(0.59, 0.79), "genai-prices", [REASONING], REASONING),
    "vllm": Service("org/model", MCT, None, None, [REASONING], REASONING),
}  # fmt: skip


def next_call(turn):
    return ("write_file", json.dumps({"path": "a.js", "content": str(turn)})) if turn < 2 else ("finish", "{}")


def objections(name, service, body):
    if body["model"] != service.model or body.keys() & {MT, MCT} != {service.cap}:
        yield "wrong model or cap"
    if not body.items() >= service.params.items() or (name == "mistral" and "stream_options" in body):
        yield "wrong parameters"
    if name == "vllm" and body[MCT] + READ + WRITTEN > 33_000:
        yield "the cap does not fit max_model_len"
    for before, message in zip(body["messages"], body["messages"][1:], strict=False):
        if name == "mistral" and (before["role"], message["role"]) == ("tool", "user"):
            yield "Unexpected role 'user' after role 'tool'"
        if (
            "tool_calls" in message
            and message != {"role": "assistant", "content": "", "tool_calls": message["tool_calls"]} | service.wants
        ):
            yield f"the thinking came back as {message}"
        if any(
            call.get("extra_content") != service.on_call.get("extra_content") for call in message.get("tool_calls", [])
        ):
            yield "a call came back unsigned"


def chat(name):
    service = SERVICES[name]

    def answer(handler, request):
        for objection in objections(name, service, request.body):
            return reply_with(handler, 400, {"error": {"message": objection}})
        deltas = [{"content": json.dumps(design_for(request))}]
        if request.has_tools:
            function = dict(zip(("name", "arguments"), next_call(request.turn), strict=True))
            deltas = [
                *service.says,
                {"tool_calls": [{"index": 0, "id": f"call{request.turn:05}", "function": function, **service.on_call}]},
            ]
        last = {"delta": {}, "finish_reason": "stop"}
        ending = (
            {"choices": [last | {"usage": service.usage}]}
            if name == "moonshot"
            else {"choices": [last], "usage": service.usage}
        )
        return stream(handler, [*({"choices": [{"delta": delta}]} for delta in deltas), ending])

    return answer


@pytest.mark.parametrize("name", SERVICES)
async def test_a_chat_provider_goes_through_four_tool_turns_at_the_right_cost(serve, run, provider, name):
    service = SERVICES[name]
    serve(
        name, chat(name), models={"data": [{"id": service.model, "max_model_len": 33_000 if name == "vllm" else None}]}
    )
    result = await run(models=[f"{name}:{service.model}"])
    assert result.statuses == ["kill"], result.outcomes
    [record] = result.new_records
    assert (record.model_calls, record.tokens_out, record.reply_repairs) == (5, 5 * WRITTEN, {})
    assert record.cost_yuan == (service.yuan and pytest.approx(5 * service.yuan))
    assert record.price_sources == ([service.source] if service.source else [])
    assert provider.requests[0].headers.get("authorization") == f"Bearer {KEY}"


async def test_anthropic_gets_its_signed_thinking_back_and_is_asked_to_cache(serve, run, provider):
    def check(handler, request):
        body = request.body
        turns = [message["content"][0] for message in body["messages"] if message["role"] == "assistant"]
        is_sound = all(block.get("signature") for block in turns) and body["thinking"]["type"] == "enabled"
        return not (is_sound and "cache_control" in body) and reply_with(handler, 400, {"error": {"message": "no"}})

    script = provider.script
    provider.script = lambda request: type(answer := script(request))(answer.text, answer.calls, "hm")
    serve("anthropic", check)
    [record] = (await run(models=["anthropic:claude-haiku-4-5"])).new_records
    assert record.cost_yuan == pytest.approx(provider.yuan((7.3, 0.73, 36.5))) and record.model_calls == 4


@pytest.mark.parametrize(("model", "prices"), [("openai:gpt-6-luna", (0.1, 0.01, 0.5)), ("xai:grok-4", (3, 0.75, 15))])
async def test_every_item_goes_back_over_responses(serve, run, provider, model, prices):
    sent = []

    def answer(handler, request):
        body = request.body
        said = [item for item in body["input"] if item.get("type") in ("reasoning", "function_call")]
        answered = [item["call_id"] for item in body["input"] if item.get("type") == "function_call_output"]
        flat = all(tool["strict"] is False and "name" in tool for tool in body.get("tools", []))
        if not (handler.path.endswith("/responses") and said == sent and flat and body["store"] is False):
            return reply_with(handler, 400, {"error": {"message": "no"}})
        assert body["include"] == ["reasoning.encrypted_content"]
        assert answered == [item["call_id"] for item in sent[1::2]]
        text = {"type": "output_text", "text": json.dumps(design_for(request)), "annotations": []}
        items = [{"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": [text]}]
        if request.has_tools:
            turn = len(answered)
            call = dict(zip(("name", "arguments"), next_call(turn), strict=True)) | {"call_id": f"call{turn}"}
            thought = {"type": "reasoning", "id": f"rs{turn}", "summary": [], "encrypted_content": "sealed"}
            items = [thought, {"type": "function_call", "id": f"fc{turn}", **call}]
            sent.extend(items)
        usage = {"input_tokens": READ, "output_tokens": WRITTEN, "total_tokens": READ + WRITTEN}
        usage |= {
            "input_tokens_details": {"cached_tokens": 1000, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 9},
        }
        response = {"id": "r", "object": "response", "created_at": 0, "model": body["model"], "output": items}
        response |= {
            "usage": usage,
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "access_programs": None,
        }
        Response.model_validate(response)  # the official client's own schema
        events = [
            {"type": "response.output_item.added", "output_index": 0, "item": items[0] | {"encrypted_content": "se"}}
        ]
        events += [
            {"type": "response.output_item.done", "output_index": n, "item": item} for n, item in enumerate(items)
        ]
        return stream(handler, [*events, {"type": "response.completed", "response": response}])

    serve(model.partition(":")[0], answer)
    [record] = (await run(models=[model])).new_records
    assert record.cost_yuan == pytest.approx(5 * (2000 * prices[0] + 1000 * prices[1] + 500 * prices[2]) * 7.3 / 1e6)


def test_every_provider_has_a_test():
    assert {*SERVICES, "anthropic", "openai", "xai", "ollama"} == PROVIDERS.keys() and len(PROVIDERS) == 14


async def test_a_misspelt_model_is_refused_with_the_nearest(serve, run, provider):
    serve(
        "openrouter", models={"data": [{"id": "a/coder", "pricing": {"prompt": "0.000001", "completion": "0.000002"}}]}
    )
    with pytest.raises(SpikeError, match="did you mean a/coder"):
        await run(models=["openrouter:a/codr"])
    assert provider.requests == []
    result = await run(models=["openrouter:a/coder"], budget=9)
    assert result.new_records[0].cost_yuan == pytest.approx(provider.yuan((7.3, 7.3, 14.6)))


def ends(finish, text="so", **usage):
    counts = USAGE | usage
    return [{"choices": [{"delta": {"content": text}, "finish_reason": finish}], "usage": counts}]


@pytest.mark.parametrize(
    ("answer", "fix"),
    [
        (ends("length", completion_tokens=1096), "64,000 tokens or more"),
        (ends("length", prompt_tokens=90_000, completion_tokens=8192), "lower --max-tokens"),
        (ends("stop", "<|action_start|>write_file"), "--tool-call-parser"),
        ({"message": "too big", "type": "exceed_context_size_error", "n_ctx": 8192}, "llama.cpp: -c"),
        ({"message": "tools param requires --jinja flag"}, "llama.cpp: --jinja"),
        ({"message": "Function call is missing a thought_signature"}, "drops the model's thinking"),
    ],
)
async def test_a_servers_set_up_is_an_outage_that_is_found_once(run, provider, answer, fix):
    def spoil(handler, request):
        if request.has_tools:
            return stream(handler, answer) if isinstance(answer, list) else reply_with(handler, 400, {"error": answer})
        return None

    provider.mischief = spoil
    result = await run(n=12)
    assert result.new_records == [] and fix in result.heard
    assert sum(request.has_tools for request in provider.requests) <= 2
    provider.mischief = lambda *_: False
    assert (await run(n=12)).statuses == ["kill"] * 12


async def test_over_chat_ollamas_small_window_stops_it_at_its_first_reply_or_before(serve, run, provider, project):
    project.configure(f'{QUICK}[models."ollama:q"]\napi = "chat"')
    loaded = {"models": []}
    serve("ollama", lambda *_: loaded["models"].append({"name": "q:latest", "context_length": 4096}), ps=loaded)
    assert "OLLAMA_CONTEXT_LENGTH=64000" in (await run(models=["ollama:q"])).heard
    with pytest.raises(SpikeError, match="OLLAMA_CONTEXT_LENGTH"):
        await run(models=["ollama:q"])
    assert len(provider.requests) == 1


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (ends("repetition"), "repeating itself"),
        (ends("length", completion_tokens=64_000), "cut off at the token limit"),
    ],
)
async def test_a_reply_that_the_model_ran_on_is_its_failure_and_both_are_told(run, provider, answer, cause):
    provider.mischief = lambda handler, request: request.has_tools and stream(handler, answer)
    [record] = (await run()).new_records
    assert cause in record.reason and cause in provider.requests[-1].said[-1] and record.replies_cut_off == 4


async def test_repairs_are_counted_in_the_record_and_shown(run, provider, project):
    fence = ends("stop", "**a.js**\n```js\nlet a;\n```")
    provider.mischief = lambda handler, request: request.has_tools and not request.turn and stream(handler, fence)
    [record] = (await run()).new_records
    assert record.reply_repairs == {"file in a fence": 1} and "Wrote a.js" in provider.requests[2].said[-1]
    assert "repaired in its replies: file in a fence (1)" in project.spike("report").out


def test_the_probe_shows_what_works_and_the_cure_for_what_does_not(serve, provider, project, capsys):
    serve("groq", chat("groq"))
    assert main(["probe", "--models", "groq:llama-3.3-70b-versatile"]) == 1
    statuses = dict(line.split()[:2] for line in capsys.readouterr().out.replace("replayed ", "").splitlines()[1:-1])
    working = dict.fromkeys(("key", "streaming", "tools", "thinking", "usage", "price"), "ok")
    assert statuses == working | {"cache": "fail", "window": "unknown"}
    assert len(provider.requests) == 2 and not (project.folder / "results").exists()

    provider.mischief = lambda handler, request: reply_with(handler, 401, {"error": {"message": f"bad {KEY}"}})
    assert main(["probe", "--models", "groq:llama-3.3-70b-versatile"]) == 1
    said = capsys.readouterr().out
    assert "check GROQ_API_KEY" in said and KEY not in said
