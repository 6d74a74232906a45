"""The builder loop. Given the same replies and check results it takes the same steps, which is how a cell resumes."""

from collections.abc import Awaitable, Callable
from typing import Literal

from pytest_spike.agent.conversation import Ask, Conversation, Log
from pytest_spike.agent.workspace import TOOLS, ToolError, Workspace, arguments_for
from pytest_spike.core.chat import Call, Reply, ToolResult
from pytest_spike.core.config import BatchConfig
from pytest_spike.core.judgement import Judgement
from pytest_spike.core.package import Files
from pytest_spike.templates.template import DESIGN, Template

Check = Callable[[Files], Awaitable[Judgement]]
Ending = Literal["finished", "out of turns", "stuck", "refused", "overflowed"]

_SAME_TURNS = 4  # within the last 8, with the files unchanged: it is going round in circles


def explain(judgement: Judgement) -> str:
    verdict = judgement.verdict
    lines = ["Every gate passed."] if verdict.pass_gate else [f"FAILED {reason}" for reason in verdict.reasons]
    lines += [f"Warning: {warning}" for warning in judgement.warnings[:5]]
    return "\n".join(lines)


class Builder:
    def __init__(
        self, ask: Ask, log: Log, check: Check, template: Template, config: BatchConfig, brief: str, files: Files
    ) -> None:
        self.workspace = Workspace(files)
        self.turns_left = config.max_iters
        self.repairs = 0
        self.restarted = False
        self._check, self._brief = check, brief
        self._last_check = ""
        self._failing = False  # it has been told of a failure, and has changed nothing since
        system = template.prompt("build", max_tokens=config.max_tokens, max_iters=config.max_iters)
        self._conversation = Conversation("build", ask, log, system, TOOLS)
        self._conversation.tell(f"{self._task()}\n\nBuild the game.")

    def _task(self) -> str:
        design = self.workspace.files.get(DESIGN)
        about = (
            f"{DESIGN} is in the folder already:\n{design.decode()}"
            if design
            else f"Design it too: write {DESIGN} first."
        )
        return f"Brief: {self._brief}\n\n{about}"

    def send_back(self, reasons: list[str]) -> None:
        self._failing, self._last_check = True, "\n".join(f"FAILED {reason}" for reason in reasons)
        self._conversation.tell(
            f"The game was not accepted:\n{self._last_check}\n\nThis is the only chance to fix it, and you have "
            f"{self.turns_left} replies left. Mend it, call check() until it passes, then call finish()."
        )

    async def run(self) -> Ending:
        recent: list[object] = []
        while self.turns_left:
            reply = await self._conversation.next()
            if reply.finish == "refusal":
                return "refused"
            if reply.finish == "overflow":
                if self.restarted:
                    return "overflowed"
                self._restart()
                continue
            self.turns_left -= 1
            if await self._act(reply):
                return "finished"
            recent = [*recent[-7:], ([(call.name, call.arguments) for call in reply.calls], self.workspace.files)]
            if recent.count(recent[-1]) >= _SAME_TURNS:
                return "stuck"
        return "out of turns"

    def _restart(self) -> None:
        self.restarted = True
        self._conversation.forget()
        self._conversation.tell(
            f"{self._task()}\n\nYou have begun, but the conversation grew too long and starts afresh. Your files:\n"
            f"{self.workspace.list_files()}\n\nThe last check: {self._last_check or 'none yet'}\n\nGo on from there."
        )

    async def _act(self, reply: Reply) -> bool:
        """Run a turn's calls, and say whether the game is handed in."""
        if not reply.calls:
            cut = "Your reply was cut off at the token limit; think less, and write one short file at a time. "
            self._conversation.tell(
                f"{cut * (reply.finish == 'length')}Only tool calls change the game. "
                "Call write_file to write it, check to test it, or finish to hand it in."
            )
        finishing, was_failing, before = False, self._failing, self.workspace.files
        for call in reply.calls:
            try:
                result = await self._call(call)
                finishing |= call.name == "finish"
            except ToolError as error:
                result = f"Error: {error}."
            if was_failing and self.workspace.files != before:
                self.repairs += 1
                self._failing = was_failing = False
            self._conversation.tell(ToolResult(call.id, result or "(empty)"))
        return finishing

    async def _call(self, call: Call) -> str:
        arguments = arguments_for(call.name, call.parsed())
        if call.name == "finish":
            return "Handed in."
        if call.name != "check":
            return str(getattr(self.workspace, call.name)(**arguments))
        judgement = await self._check(self.workspace.files)
        self._failing, self._last_check = not judgement.verdict.pass_gate, explain(judgement)
        return self._last_check
