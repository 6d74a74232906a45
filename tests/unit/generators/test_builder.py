"""The builder's limits, with replies from a list."""

import json

from pytest_spike.core.briefs import Brief
from pytest_spike.core.chat import Call, Reply, ToolResult
from pytest_spike.core.verdict import Judgement
from pytest_spike.gates.verdicts import passing
from pytest_spike.generators.agent import builder
from pytest_spike.genres import catalog
from tests.support import CHECK, FINISH, write

TEMPLATE = catalog.load("business-sim")


async def build(*turns):
    """Returns the tool results that the model was sent, and the files that were checked."""
    replies, prompts, checked = [*turns, [FINISH]], [], []

    async def ask(key, prompt):
        prompts.append(prompt)
        calls = [Call(id="c", name=name, arguments=json.dumps(given)) for name, given in replies.pop(0)]
        return Reply(calls=calls)

    async def check(files):
        checked.append(files)
        return Judgement(verdict=passing(TEMPLATE), seed=0)

    await builder.Builder(ask, lambda *_: None, check, TEMPLATE, Brief(name="b"), {}, max_tokens=1, max_iters=9).run()
    return [message.text for message in prompts[-1].messages if isinstance(message, ToolResult)], checked


async def test_calls_beyond_the_limit_are_answered_and_not_run():
    told, _ = await build(
        [write("a.js", str(n)) for n in range(builder.MAX_CALLS + 2)], [("read_file", {"path": "a.js"})]
    )
    assert ["limit is 80 calls" in text for text in told[-4:-1]] == [False, True, True] and told[-1] == "79"


async def test_a_turns_output_is_cut_at_the_limit_and_a_check_after_it_still_gets_through():
    told, _ = await build([write("a.js", "x" * 60_000), *[("read_file", {"path": "a.js"})] * 50, CHECK])
    assert builder.MAX_OUTPUT < sum(map(len, told)) < builder.MAX_OUTPUT + 6000
    assert "200,000 characters" in told[4] and told[-1] == "Every gate passed."


async def test_checks_are_limited():
    turn = [call for n in range(21) for call in (write("a.js", str(n)), CHECK)]
    told, checked = await build(turn, [write("b.js", ""), *turn])
    assert len(checked) == builder.MAX_CHECKS and "limit is 40 checks" in told[-1]
