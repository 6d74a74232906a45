"""An append-only conversation. Each reply is asked for under a key, so that a resumed cell gets the one it paid for."""

import contextlib
import itertools
import json
import re
from collections.abc import Awaitable, Callable
from typing import Any

from pytest_spike.core.chat import Message, Prompt, Reply, Tool, ToolResult

Ask = Callable[[str, Prompt], Awaitable[Reply]]
Log = Callable[[str, str], None]  # who, and what they said


class Conversation:
    """The messages between us and one model.

    `name` begins the key of each of its replies in the ledger.
    """

    def __init__(self, name: str, ask: Ask, log: Log, system: str, tools: tuple[Tool, ...] = ()) -> None:
        self.name = name
        self._ask = ask
        self._log = log
        self._system = system
        self._tools = tools
        self._messages: list[Message] = []
        self._last_id = "start"

    def tell(self, message: str | ToolResult) -> None:
        self._messages.append(message)
        if isinstance(message, str):
            self._log("user", message)
        else:
            self._log("tool", message.text)

    def amend(self, reply: Reply) -> None:
        """Replace the last reply with its repaired form, which is what goes back to the model."""
        self._messages[-1] = reply

    def forget(self) -> None:
        self._messages.clear()

    async def next(self) -> Reply:
        """Ask for the model's next reply, and add it to the conversation and the log."""
        prompt = Prompt(self._system, tuple(self._messages), self._tools)
        reply = await self._ask(f"{self.name}:{self._last_id}", prompt)
        self._last_id = reply.id
        self._messages.append(reply)

        said = []
        if reply.reasoning:
            said.append(f"(thinking) {reply.reasoning}")
        if reply.text:
            said.append(reply.text)
        for call in reply.calls:
            arguments = _readable(call.parsed()) or call.arguments
            said.append(f"{call.name}({arguments})")
        self._log(f"{self.name} model ({reply.finish})", "\n".join(said))
        return reply


def why_cut_off(reply: Reply) -> str:
    if reply.stop_reason == "repetition":
        return "was stopped by the server for repeating itself"
    return "was cut off at the token limit"


def _readable(arguments: dict[str, Any] | None) -> str:
    return "".join(f"\n  {name}: {value}" for name, value in (arguments or {}).items())


def json_in(text: str, key: str) -> str:
    """The last JSON object in `text` that has `key`; failing that, what looks most like one, to be refused."""
    decoder = json.JSONDecoder()
    found = ""
    end = 0
    for brace in itertools.islice(re.finditer(r"\{", text), 2000):
        if brace.start() >= end:
            with contextlib.suppress(ValueError, RecursionError):
                value, stop = decoder.raw_decode(text, brace.start())
                if key in value:
                    found = text[brace.start() : stop]
                    end = stop
    if found:
        return found

    start = max(0, text.find("{"))
    if "}" in text:
        return text[start : text.rfind("}") + 1]
    return text[start:]
