"""Thinking, caches, limits and errors, against scripted endpoints that act as each service's documents describe."""

# ruff: noqa: E501  (each case reads best on one line)

import json

import pytest

from pytest_spike.analysis.alerts import alerts
from pytest_spike.asking import terms
from pytest_spike.demo.endpoint import Answer
from pytest_spike.llm import efforts
from pytest_spike.llm.faults import classify
from tests.support import CHECK, COUNTER, FINISH, LIGHT, QUICK, reply_with, stream, write

NO_FUNDS = {"error": {"message": "insufficient balance"}}
PRICED = {"prompt": "0.000001", "completion": "0.000002"}


@pytest.fixture
def light(run, task, provider, serve):
    """Run one model of a provider on a page that it builds in two turns."""
    provider.script = lambda request: Answer("", [write("index.html", COUNTER), FINISH if request.turn else CHECK])
    template = task(LIGHT)

    async def light(model, mischief=None, listed=None, **flags):
        name, _, model_id = model.partition(":")
        serve(name, mischief, models={"data": [{"id": model_id, **(listed or {})}]})
        return await run(template=template, models=[model], **flags)

    return light


def refuses(status, body):
    return lambda handler, request: reply_with(handler, status, body)


def ending(finish, **more):
    usage = {"prompt_tokens": 100, "completion_tokens": 10}
    return [{"choices": [{"delta": {}, "finish_reason": finish}], "usage": usage, **more}]


@pytest.mark.parametrize(
    ("model", "listed", "budget", "sent"),
    [
        ("zhipu:glm-5.3", {}, 8000, {"reasoning_effort": "high", "tool_stream": True}),
        ("zhipu:glm-5.3", {}, 0, {"reasoning_effort": "low", "thinking": {"type": "enabled", "clear_thinking": False}}),
        ("zhipu:glm-5.2", {}, 0, {"reasoning_effort": None, "thinking": {"type": "disabled"}}),
        ("moonshot:kimi-k3", {}, 0, {"reasoning_effort": "low", "thinking": None}),
        ("gemini:gemini-2.5-flash", {}, 0, {"reasoning_effort": "none"}),
        ("gemini:gemini-3.5-flash", {}, 8000, {"reasoning_effort": "medium"}),
        ("groq:openai/gpt-oss-20b", {}, 0, {"reasoning_effort": "low"}),
        ("groq:llama-3.3-70b-versatile", {}, 8000, {"reasoning_effort": None}),
        ("xai:grok-4.6", {}, 2000, {"reasoning": {"effort": "low"}}),
        ("xai:grok-4.20", {}, 2000, {"reasoning": None}),
        ("mistral:m", {"reasoning_efforts": ["none", "high"]}, 2000, {"reasoning_effort": "high"}),
        ("mistral:m", {"reasoning_efforts": []}, 2000, {"reasoning_effort": None}),
        ("openrouter:a/b", {"reasoning": {"mandatory": True, "supported_efforts": ["max", "low"]}}, 0, {"reasoning": {"effort": "low"}}),
        ("openrouter:a/b", {"supported_parameters": ["tools"]}, 8000, {"reasoning": None}),
        ("anthropic:claude-opus-5-5", {"max_tokens": 5000}, 8000, {"max_tokens": 5000}),
        ("mistral:m", {"max_context_length": 20_000}, 0, {"max_tokens": pytest.approx(17_000, abs=2000)}),
    ],
)  # fmt: skip
async def test_what_is_sent_follows_the_budget_and_the_list(light, provider, model, listed, budget, sent):
    await light(model, refuses(402, NO_FUNDS), listed, thinking_budget=budget)
    assert {name: provider.requests[0].body.get(name) for name in sent} == sent


@pytest.mark.parametrize(("model", "field"), [("mistral:m", "prompt_cache_key"), ("openrouter:a/b", "session_id")])
async def test_each_cell_has_one_cache_key(light, provider, model, field):
    await light(model, n=2)
    keys = {(request.run_id, request.body[field]) for request in provider.requests}
    assert len(provider.requests) == 4 and len(keys) == len({key for _, key in keys}) == 2


async def test_a_half_done_batch_keeps_the_thinking_that_it_began_with(light, provider, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(efforts, "known", lambda *_: ())
        await light("gemini:gemini-3.5-flash", lambda h, request: request.turn and reply_with(h, 402, NO_FUNDS))
    assert (await light("gemini:gemini-3.5-flash", lambda *_: False, n=2)).statuses == ["accept"] * 2
    assert len(provider.bill) == 4 and not any("reasoning_effort" in each.body for each in provider.requests)


async def test_claude_streams_all_that_it_writes_and_keeps_its_cache_after_a_slow_reply(
    run, task, provider, monkeypatch
):
    monkeypatch.setattr(terms, "_CACHE_SECONDS", 0.2)
    provider.latency = 0.3
    await run(template=task(LIGHT), models=["Opus"], do_design=False, max_iters=2)
    first, second, *_ = (request.body for request in provider.requests)
    assert first["thinking"]["display"] == "summarized" and all(t["eager_input_streaming"] for t in first["tools"])
    assert ("ttl" in first["cache_control"], second["cache_control"]["ttl"]) == (False, "1h")


async def test_openrouter_is_held_to_the_price_that_is_reserved_and_names_its_hosts(light, provider, project):
    def route(handler, request):
        assert request.headers["x-openrouter-metadata"] == "enabled"
        hosts = [{"provider": name, "selected": request.turn == turn} for turn, name in enumerate(("One", "Two"))]
        events = provider.events(request)
        events[-1]["openrouter_metadata"] = {"endpoints": {"available": hosts}}
        return stream(handler, events)

    project.configure(f'{QUICK}[models."openrouter:a/b".params]\nprovider = {{ require_parameters = true }}')
    longer = {"min_prompt_tokens": 200_000, "prompt": "0.000003"}
    result = await light("openrouter:a/b", route, {"pricing": PRICED | {"overrides": [longer]}}, budget=9)
    body = provider.requests[0].body
    assert body["provider"] == {"require_parameters": True, "max_price": {"prompt": 3, "completion": 2}}
    assert project.ledger("request")[0]["worstYuan"] > (body["max_tokens"] * 2 + 1000 * 3) * 7.3 / 1e6
    assert result.new_records[0].served_hosts == ["One", "Two"] and "One, Two" in alerts(result.summary)[0]


async def test_an_endless_reply_from_xai_is_ended_within_its_reserve_and_counts_as_cut_off(light, provider, project):
    def run_on(handler, request):
        handler.begin(200, "text/event-stream")
        while True:  # until the client hangs up
            handler.emit({"type": "response.function_call_arguments.delta", "delta": "x" * 400})

    [record] = (await light("xai:grok-4", run_on, max_tokens=1000, max_iters=2, budget=9)).new_records
    assert not record.pass_gate and record.replies_cut_off == len(provider.requests) == 2
    assert record.cost_uncertain_yuan > 2 * 1500 * 15 * 7.3 / 1e6


async def test_the_page_in_a_reply_that_xai_ran_on_with_is_judged(light):
    pieces = [f"```html\n{COUNTER}\n```\n", *["and so on " * 50] * 100]
    events = [{"type": "response.output_text.delta", "delta": piece} for piece in pieces]
    result = await light("xai:grok-4", lambda handler, _: stream(handler, events), max_tokens=1000, one_shot=True)
    assert result.statuses == ["accept"]


async def test_an_alias_is_priced_as_the_model_that_answered(light, provider):
    def answer(handler, request):
        return stream(handler, [event | {"model": "mistral-large-2512"} for event in provider.events(request)])

    [as_listed] = (await light("mistral:mistral-large-latest")).new_records
    [as_answered] = (await light("mistral:mistral-large-latest", answer, n=2)).new_records
    assert 0 < as_answered.cost_yuan < as_listed.cost_yuan / 3


@pytest.mark.parametrize(
    "mischief",
    [
        refuses(400, {"error": {"code": "tool_use_failed", "failed_generation": "insufficient balance"}}),
        refuses(500, {"error": {"message": "error parsing tool call: raw='rate limit', err=invalid character"}}),
        lambda handler, request: stream(handler, ending("function_call_filter: MALFORMED_FUNCTION_CALL")),
    ],
)
async def test_a_malformed_call_is_told_to_the_model_and_counted_on_any_server(light, provider, mischief):
    assert (await light("groq:m", mischief, max_iters=3)).statuses == ["kill"]
    assert len(provider.requests) == 3 and "could not be parsed" in provider.requests[-1].said[-1]


@pytest.mark.parametrize(
    "mischief",
    [
        lambda handler, request: stream(handler, ending("content_filter: RECITATION")),
        refuses(400, {"error": {"code": "invalid_prompt", "message": "Your prompt was flagged."}}),
    ],
)
async def test_a_filter_is_a_refusal_that_is_bought_once(light, provider, mischief):
    assert (await light("gemini:m", mischief)).statuses == ["kill"] and len(provider.requests) == 1


@pytest.mark.parametrize(
    ("status", "message", "cure"),
    [
        (413, "Request too large for model `m` on tokens per minute (TPM): Limit 6000", "lower max_tokens"),
        (429, "Request too large for m in organization o on tokens per min (TPM): Limit 30000", "raise the tier"),
        (429, "Your team has either used all available credits or reached its monthly spending limit.", "add funds"),
        (403, "Your newly created team doesn't have any credits yet.", "add funds"),
        (404, "No endpoints found that satisfy the max price for this request", "params.provider"),
    ],
)
async def test_an_error_that_waiting_cannot_cure_stops_at_once(light, provider, status, message, cure):
    result = await light("groq:m", refuses(status, {"error": {"message": message, "code": "rate_limit_exceeded"}}))
    assert cure in result.heard and len(provider.requests) == 1 and result.new_records == []


@pytest.mark.parametrize(
    ("name", "status", "error", "kind"),
    [
        ("ollama", 500, "XML syntax error on line 3", "malformed"),
        ("groq", 500, "XML syntax error on line 3", "retry"),
        ("ollama", 200, "invalid character '<' after object key", "malformed"),
        ("ollama", 500, "unmarshal: invalid character 'I' looking for beginning of value", "retry"),
        ("openrouter", 400, {"code": "invalid_prompt", "message": "Invalid Responses API request"}, "invalid"),
    ],
)
def test_a_servers_own_fault_is_not_taken_for_the_models(name, status, error, kind):
    assert classify(status, json.dumps({"error": error}), {}, name).kind == kind


def ollama(context_length, turns):
    """`turns` has the lines of each reply, or its error."""

    def answer(handler, request):
        if handler.path == "/api/show":
            facts = {"general.architecture": "q", "q.context_length": context_length}
            return reply_with(handler, 200, {"capabilities": ["tools", "thinking"], "model_info": facts})
        assert handler.path == "/api/chat"
        lines = turns[request.turn]
        if isinstance(lines, str):
            return reply_with(handler, 400, {"error": lines})
        return reply_with(handler, 200, "".join(f"{json.dumps(line)}\n" for line in lines), "application/x-ndjson")

    return answer


def calling(name, arguments):
    call = {"function": {"name": name, "arguments": arguments}}
    done = {"done": True, "done_reason": "stop", "prompt_eval_count": 900, "eval_count": 50}
    return [{"message": {"thinking": "hm"}}, {"message": {"tool_calls": [call]}}, done]


async def test_ollama_is_given_a_window_and_may_drop_nothing(light, provider):
    spoilt = [{"message": {"thinking": "hm"}}, {"error": "failed to parse JSON: unexpected end of JSON input"}]
    turns = [calling(*write("index.html", COUNTER)), spoilt, calling(*FINISH)]
    [record] = (await light("ollama:q", ollama(262_144, turns))).new_records
    body = provider.requests[-1].body
    assert record.pass_gate and record.tokens_out == 100
    assert (body["truncate"], body["shift"], body["think"], body["options"]["num_ctx"]) == (
        False,
        False,
        "medium",
        65_536,
    )
    _, _, call, result, _, told = body["messages"]
    assert (call["thinking"], result["tool_name"]) == ("hm", "write_file") and "could not be parsed" in told["content"]


async def test_a_window_that_is_too_small_in_ollama_is_not_the_models_failure(light):
    turns = [calling(*CHECK), "the input length exceeds the context length"]
    result = await light("ollama:q", ollama(8192, turns))
    assert result.new_records == [] and "num_ctx" in result.heard
