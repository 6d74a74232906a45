"""Two short tool turns with a model, to see that each thing which a batch needs of its endpoint works."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from pytest_spike.asking import blame, prices
from pytest_spike.core.chat import Message, Prompt, Reply, Tool, ToolResult
from pytest_spike.core.money import YUAN, Currency
from pytest_spike.core.usage import Usage
from pytest_spike.llm import listing, markup
from pytest_spike.llm.client import Client, encode
from pytest_spike.llm.faults import ProviderFault
from pytest_spike.llm.profiles import Profile

THINKING_BUDGET = 1024
MAX_TOKENS = 2048  # room for a short thought before the call

_NUMBER = {"type": "object", "properties": {"number": {"type": "integer"}}, "required": ["number"]}
_TOOLS = (Tool("note", "Write a number down.", _NUMBER),)
_SYSTEM = "This is a connection test. Answer only with a tool call."
_LEAST_CACHED = 1024  # tokens, below which most providers cache nothing


class Line(NamedTuple):
    """One thing that was tried. `unknown`: two short turns cannot show it."""

    name: str
    status: Literal["ok", "fail", "unknown"]
    text: str


@dataclass
class Probe:
    """The turns with one model, and what they showed."""

    profile: Profile
    usd_cny: float
    currency: Currency = YUAN
    replies: list[Reply] = field(default_factory=list)
    usages: list[Usage | None] = field(default_factory=list)
    fault: ProviderFault | None = None

    async def run(self, client: Client) -> None:
        """Take the two turns. A fault ends them, and is kept in `fault`."""
        messages: list[Message] = ["Call note with the number 1."]
        for _ in range(2):
            body = encode(Prompt(_SYSTEM, tuple(messages), _TOOLS), self.profile)
            try:
                reply, usage = await client.send(self.profile, body, "probe", lambda: None)
            except ProviderFault as fault:
                self.fault = fault
                return
            self.replies.append(reply)
            self.usages.append(usage)

            messages.append(reply)
            for call in reply.calls:
                messages.append(ToolResult(call.id, "Noted. Now call note with the number 2."))
            if not reply.calls:
                messages.append("Call the tool note with the number 2.")

        if listing.may_truncate(self.profile):
            window = await listing.ollama_window(client, self.profile)
            self.profile = replace(self.profile, window=window)

    def _failure(self, name: str) -> Line:
        assert self.fault
        return Line(name, "fail", f"{self.fault}; {blame.fix_for(self.fault, self.profile)}")

    def lines(self) -> Iterator[Line]:
        """What the turns showed, a line for each thing that was tried."""
        if not self.replies:
            assert self.fault
            names = {"key": "key", "funds": "key", "no_tools": "tools", "invalid": "tools", "overflow": "window"}
            yield self._failure(names.get(self.fault.kind, "endpoint"))
            return

        if self.profile.key:
            yield Line("key", "ok", f"{self.profile.key_env} is accepted")
        else:
            yield Line("key", "ok", "none is needed")
        yield self._streaming()
        yield self._tools()
        yield self._thinking()
        yield self._usage()
        yield self._cache()
        yield self._window()
        yield self._price()

    def _streaming(self) -> Line:
        if self.replies[0].streamed:
            return Line("streaming", "ok", "replies come as a stream")
        fix = "turn streaming on at the gateway, or raise limits.idle_seconds to the longest reply"
        return Line("streaming", "fail", f"replies come all at once, so a long one looks silent; {fix}")

    def _tools(self) -> Line:
        called = sum(bool(reply.calls) for reply in self.replies)
        fix = blame.fix_for(ProviderFault("no_tools", ""), self.profile)
        if called:
            return Line("tools", "ok", f"called in {called} of {len(self.replies)} turns")
        if any(markup.calls_in(reply, _TOOLS) for reply in self.replies):
            return Line("tools", "fail", f"calls are left as markup in the text, which a batch must repair; {fix}")
        if any(reply.finish == "length" for reply in self.replies):
            return Line("tools", "unknown", "the replies were cut off before any call")
        return Line("tools", "fail", f"no call came; {fix}")

    def _thinking(self) -> Line:
        if self.fault:
            return self._failure("replayed thinking")

        first = self.replies[0]
        is_signed = first.extra_content or any(call.extra_content for call in first.calls)
        is_sealed = any(part["type"] in ("reasoning", "thinking") for part in (*first.items, *first.blocks))
        is_inline = first.answer != first.text.strip()
        if first.reasoning or first.reasoning_details or is_signed or is_sealed or is_inline:
            return Line("replayed thinking", "ok", "it was sent back, and accepted")
        return Line("replayed thinking", "unknown", "the model showed none; the second turn was accepted")

    def _usage(self) -> Line:
        counted = [usage for usage in self.usages if usage]
        if len(counted) < len(self.usages):
            fix = "have the server or gateway honour stream_options.include_usage"
            return Line("usage", "fail", f"no token count came, so each reply counts at its worst case; {fix}")
        total = sum(counted, Usage())
        return Line("usage", "ok", f"{total.input:,} tokens in, {total.output:,} out")

    def _cache(self) -> Line:
        first = self.usages[0]
        last = self.usages[-1]
        if last and (last.cached or last.cache_write):
            return Line("cache", "ok", f"{last.cached:,} tokens were read from it")
        if first and first.input >= _LEAST_CACHED and not self.fault:
            fix = 'through a gateway, use api = "messages" for Claude; for vLLM, --enable-prompt-tokens-details'
            return Line("cache", "fail", f"the second turn read nothing from it; {fix}")
        return Line("cache", "unknown", "too short a prompt to be cached; a batch's report gives the cached share")

    def _window(self) -> Line:
        window = self.profile.window
        if not window:
            return Line("window", "unknown", "the endpoint does not say")

        smallest = blame.USUAL_WINDOW
        if listing.may_truncate(self.profile):
            smallest = blame.OLLAMA_WINDOW
        if window < smallest:
            return Line("window", "fail", f"only {window:,} tokens; {blame.WINDOW_FIX}")
        return Line("window", "ok", f"{window:,} tokens")

    def _price(self) -> Line:
        tariff = self.profile.tariff
        charges = [prices.charge(tariff, usage, self.usd_cny) for usage in self.usages]
        cost = f"this probe cost {self.currency.text(sum(each.yuan or 0 for each in charges))}"
        fix = f'set price under [models."{self.profile.name}"]'

        if charges[0].source == prices.STATED:
            text = f"{cost}, as the endpoint states"
            if not tariff:
                text += f"; for --budget, {fix}"
            return Line("price", "ok", text)
        if tariff and charges[0].source:
            return Line("price", "ok", f"{cost}: {tariff.note}")
        if tariff:
            return Line("price", "ok", tariff.note)
        if self.profile.is_local:
            return Line("price", "unknown", f"no list has one; {fix}")
        return Line("price", "fail", f"no list has one; {fix}")
