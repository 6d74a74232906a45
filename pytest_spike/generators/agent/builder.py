"""The builder loop. Given the same replies and check results it takes the same steps, which is how a cell resumes."""

from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Literal

from pytest_spike.core.briefs import Brief
from pytest_spike.core.chat import MALFORMED, Call, Reply, ToolResult
from pytest_spike.core.package import Files, version_id
from pytest_spike.core.text import one_line
from pytest_spike.core.verdict import Judgement
from pytest_spike.gates.template import Template
from pytest_spike.gates.wording import builder_prompt
from pytest_spike.generators.agent.conversation import Ask, Conversation, Log, why_cut_off
from pytest_spike.generators.agent.repairs import repair
from pytest_spike.generators.agent.workspace import TOOLS, ToolError, Unreadable, Workspace, arguments_for

Check = Callable[[Files], Awaitable[Judgement]]
Ending = Literal["finished", "out of turns", "stuck", "refused", "overflowed"]

MAX_CALLS = 80  # in one reply: enough to write the largest game, check it and finish
MAX_OUTPUT = 200_000  # characters of tool results in one turn
MAX_CHECKS = 40  # of different files, in one cell
_SHORT_RESULT = 2_000  # characters, which are never cut
_WRITE_LESS = "think less, and write one short file at a time"
_REMINDER = "Only tool calls change the game. Call write_file to write it, check to test it, or finish to hand it in."
_UNREADABLE = (
    "Error: your tool call could not be parsed, so it was not run. Its arguments must be one valid JSON object."
)
_SAME_TURNS = 4  # within the last 8, with the files unchanged: it is going round in circles


def explain(judgement: Judgement) -> str:
    """The result of a check, as the model is told it."""
    verdict = judgement.verdict
    if verdict.passed:
        lines = ["Every gate passed."]
    else:
        lines = [f"FAILED {reason}" for reason in verdict.reasons]
    lines += [f"Warning: {warning}" for warning in judgement.warnings[:5]]
    return "\n".join(lines)


def task(template: Template, brief: Brief, files: Files) -> str:
    """The brief, with the design or the request to write one."""
    parts = [f"Brief: {brief.as_told}"]
    if brief.start_files:
        listed = one_line(", ".join(brief.start_files), 2000)
        parts.append(f"The game exists already, in these files: {listed}. Make that change, and break nothing else.")
    stage = template.design
    if stage and files.get(stage.file):
        parts.append(f"{stage.file} is in the folder already:\n{files[stage.file].decode()}")
    elif stage:
        parts.append(f"Design it too: write {stage.file} first.")
    return "\n\n".join(parts)


def opening(template: Template, brief: Brief, files: Files) -> str:
    """The first message of a build."""
    order = "Read the game, and change it." if brief.start_files else "Build the game."
    return f"{task(template, brief, files)}\n\n{order}"


class Builder:
    """A model at work on a game's files, with tools, until it finishes or its turns run out."""

    def __init__(
        self,
        ask: Ask,
        log: Log,
        check: Check,
        template: Template,
        brief: Brief,
        files: Files,
        *,
        max_tokens: int,
        max_iters: int,
    ) -> None:
        self.workspace = Workspace(files, template.scaffold, template.limits)
        self.turns_left = max_iters
        self.repairs = 0
        self.restarted = False
        self.reply_repairs: Counter[str] = Counter()
        self.troubles: dict[str, str] = {}  # the latest of each kind
        self._check = check
        self._template = template
        self._brief = brief
        self._checked: set[str] = set()
        self._last_check = ""
        self._failing = False  # it has been told of a failure, and has changed nothing since
        system = builder_prompt(template, max_tokens=max_tokens, max_iters=max_iters)
        self._conversation = Conversation("build", ask, log, system, TOOLS)
        self._conversation.tell(opening(template, brief, self.workspace.files))

    def _task(self) -> str:
        return task(self._template, self._brief, self.workspace.files)

    def send_back(self, reasons: list[str]) -> None:
        """Tell the model why its game was not accepted, which begins the fix round."""
        self._failing = True
        self._last_check = "\n".join(f"FAILED {reason}" for reason in reasons)
        self._conversation.tell(
            f"The game was not accepted:\n{self._last_check}\n\nThis is the only chance to fix it, and you have "
            f"{self.turns_left} replies left. Mend it, call check() until it passes, then call finish()."
        )

    async def run(self) -> Ending:
        """Take turns until the build ends, and return how it ended."""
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
            repaired = repair(reply, TOOLS, self.workspace.files)
            self._conversation.amend(repaired.reply)
            self.reply_repairs.update(repaired.repairs)
            calls = repaired.reply.calls or repaired.calls_in_text
            if await self._act(repaired.reply, calls):
                return "finished"

            made = [(call.name, call.arguments) for call in calls]
            turn = (made, self.workspace.files)
            recent = [*recent[-7:], turn]
            if recent.count(turn) >= _SAME_TURNS:
                return "stuck"
        return "out of turns"

    def _restart(self) -> None:
        self.restarted = True
        self._conversation.forget()
        self._conversation.tell(
            f"{self._task()}\n\nYou have begun, but the conversation grew too long and starts afresh. Your files:\n"
            f"{self.workspace.list_files()}\n\nThe last check: {self._last_check or 'none yet'}\n\nGo on from there."
        )

    async def _act(self, reply: Reply, calls: list[Call]) -> bool:
        """Run a turn's calls, and say whether the game is handed in."""
        finishing = False
        was_failing = self._failing
        before = self.workspace.files
        room = MAX_OUTPUT
        results = []
        for number, call in enumerate(calls, 1):
            try:
                if number > MAX_CALLS:
                    raise ToolError(f"not run, since the limit is {MAX_CALLS} calls in a reply")
                result = _within(await self._call(call), room)
                finishing |= call.name == "finish"
            except ToolError as error:
                result = f"Error: {error}."
                if isinstance(error, Unreadable):
                    self.troubles["arguments"] = str(error)
            room -= len(result)
            results.append(result or "(empty)")
            if was_failing and self.workspace.files != before:
                self.repairs += 1
                self._failing = was_failing = False

        self._answer(reply, calls, results)
        return finishing

    def _answer(self, reply: Reply, calls: list[Call], results: list[str]) -> None:
        """Tell the model the results of its calls, and whether its reply was cut off."""
        cut = []
        if reply.finish == "length":
            self.troubles["cut"] = f"a reply {why_cut_off(reply)}"
            advice = _WRITE_LESS
            if reply.stop_reason == "repetition":
                advice = "say each thing once"
            cut = [f"Your reply {why_cut_off(reply)}; {advice}."]

        if reply.stop_reason == MALFORMED:
            self.troubles["arguments"] = "the server could not read a tool call"
            cut = [_UNREADABLE]

        if reply.calls:
            results[-1] = "\n".join([results[-1], *cut])
            for call, result in zip(calls, results, strict=True):
                self._conversation.tell(ToolResult(call.id, result))
        elif calls:  # they were in its text, so there is no call for a result to answer
            told = [f"{call.name}: {result}" for call, result in zip(calls, results, strict=True)]
            self._conversation.tell("\n".join([*told, *cut, "Go on, and call finish() when the game is done."]))
        else:
            self._conversation.tell(" ".join([*cut, _REMINDER]))

    async def _call(self, call: Call) -> str:
        arguments = arguments_for(call)
        if call.name == "finish":
            return "Handed in."
        if call.name == "check":
            return await self._run_check()
        return str(getattr(self.workspace, call.name)(**arguments))

    async def _run_check(self) -> str:
        version = version_id(self.workspace.files)
        if version not in self._checked and len(self._checked) >= MAX_CHECKS:
            raise ToolError(f"not checked, since the limit is {MAX_CHECKS} checks for a game; call finish()")

        self._checked.add(version)
        judgement = await self._check(self.workspace.files)
        self._failing = not judgement.verdict.passed
        self._last_check = explain(judgement)
        return self._last_check


def _within(result: str, room: int) -> str:
    """A tool's result, cut to the room that is left in this turn."""
    if len(result) <= max(room, _SHORT_RESULT):
        return result
    notice = f"[Cut: the limit is {MAX_OUTPUT:,} characters of tool output in a turn. Ask for less at once.]"
    if room > 0:
        return f"{result[:room]}\n{notice}"
    return notice
