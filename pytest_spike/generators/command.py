"""A shell command, such as a coding agent, as the generator."""

import asyncio
import json
import os
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pytest_spike.core.briefs import Brief
from pytest_spike.core.chat import new_tag, with_tag
from pytest_spike.core.errors import Outage, Paused
from pytest_spike.core.package import Files, without
from pytest_spike.core.text import one_line, printable
from pytest_spike.gates.template import Template
from pytest_spike.gates.wording import task_prompt
from pytest_spike.generators import process_group, runner_result
from pytest_spike.generators.agent.builder import task
from pytest_spike.generators.runner_result import Returned, RunnerResult
from pytest_spike.pipeline import evidence
from pytest_spike.pipeline.context import RunContext
from pytest_spike.pipeline.generator import Submission
from pytest_spike.pipeline.recorder import CellRecorder
from pytest_spike.system.folders import write_folder

DEFAULT_SECONDS = 3600
_SIGNALS_FROM = 128  # a shell adds this to the number of the signal that ended its command
_MOST_OUTPUT = 4 * 2**20  # bytes, the last, that the transcript keeps
# A command's word on its own game is not taken.
_OF_THE_BILL = ("tokens", "cost", "repairs", "breaker_counters", "ended")


def whole_task(template: Template, brief: Brief) -> str:
    """The prompt that a command is given: the rules, the brief, and where to write."""
    where = "Write the game's files into the current folder, with index.html at its top."
    if template.recipe:
        where = "Write the game's source files into the current folder."
    return f"{task_prompt(template)}\n\n{task(template, brief, template.scaffold)}\n\n{where}\n"


class _Exit(NamedTuple):
    """How a command ended. It `was_ended` if it did not stop by itself."""

    error: str | None = None
    was_ended: bool = False


class CommandGenerator:
    """Runs it once for a cell, in a fresh folder outside the project. What it leaves there is the game."""

    def __init__(self, context: RunContext, recorder: CellRecorder) -> None:
        self._stops = context.stops
        self._plan = context.plan
        self._recorder = recorder
        self._cell = recorder.cell
        self._privacy = self._plan.privacy
        self._brief = self._plan.whole_briefs[self._cell.variant]
        self._given = runner_result.given_files(self._plan, self._cell)

    async def generate(self, feedback: list[str]) -> Submission:
        result = await runner_result.bought_once(self._plan, self._recorder, self._call)
        submission = await runner_result.submission_of(result, self._recorder, self._given)
        if not submission.files:
            return replace(submission, failure=["build: the command left no files"])
        return submission

    async def _call(self) -> Returned:
        log = self._recorder.open_transcript()
        with tempfile.TemporaryDirectory(prefix="spike-", ignore_cleanup_errors=True) as temporary:
            place = Path(temporary)
            (place / "game").mkdir()
            write_folder(place / "game", self._given)
            try:
                ending = await self._run(place, log)
            finally:
                output = self._output(place / "output")
                log("output", output)
            bill = self._bill(place / "result.json", log)
            files = self._files(place / "game", log)
        return self._blamed(ending, bill, files, one_line(output[-300:]))

    def _blamed(self, ending: _Exit, bill: RunnerResult, files: Files, last_words: str) -> Returned:
        """Tell the model's work from an outage. Agents' exit codes do not, so what was done and said comes first."""
        has_changed = files != self._given
        quoted = ""
        if last_words:
            quoted = f": {last_words}"

        if ending.was_ended and self._stops.interrupted.is_set():
            return Returned(bill, ending.error, Paused)
        if bill.ended == "outage":
            return Returned(bill, f"the command reported an outage{quoted}", Outage, may_have_spent=has_changed)
        if not (bill.ended or has_changed or bill.has_used_a_model):
            error = ending.error or "the command changed no file and reported no tokens"
            return Returned(bill, f"{error}{quoted}", Outage, may_have_spent=ending.was_ended)

        changes = {"source_project": runner_result.project_of(files, self._given), "finished": not ending.error}
        if ending.error and not bill.ended:
            changes["unexplained_exit"] = f"{ending.error}{quoted}"
        return Returned(bill.model_copy(update=changes))

    async def _run(self, place: Path, log: evidence.Transcript) -> _Exit:
        """Run the command until it exits, reaches its time limit, or is interrupted."""
        prompt = with_tag(whole_task(self._plan.template_for(self._cell.model), self._brief).rstrip(), new_tag())
        (place / "prompt.md").write_text(prompt, "utf-8")
        log("task", prompt)

        environ = {
            **os.environ,
            "SPIKE_PROMPT_FILE": str(place / "prompt.md"),
            "SPIKE_MODEL": self._plan.profiles[self._cell.model].id,
            "SPIKE_RUN_ID": self._cell.run_id,
            "SPIKE_BRIEF": self._cell.variant,
            "SPIKE_REPEAT": str(self._cell.i),
            "SPIKE_RESULT_FILE": str(place / "result.json"),
            "PWD": str(place / "game"),
        }
        seconds = self._plan.limits.request_seconds or DEFAULT_SECONDS
        command = self._plan.config.runner_command
        assert command
        async with process_group.running(command, place / "game", environ, place / "output") as process:
            endings = [asyncio.create_task(process.wait()), asyncio.create_task(self._stops.interrupted.wait())]
            try:
                ended, _ = await asyncio.wait(endings, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for ending in endings:
                    ending.cancel()
            code = process.returncode

        if not ended:
            error = f"the command was ended at its time limit of {seconds:g} s (limits.request_seconds)"
            return _Exit(error, was_ended=True)
        if code is None:
            return _Exit("interrupted, so the command was ended", was_ended=True)
        if code == 0:
            return _Exit()

        error = f"the command exited with {code}"
        if code in (2, 127):
            error += " (it runs in a fresh folder, so name your own files by absolute path)"
        return _Exit(error, was_ended=code < 0 or code > _SIGNALS_FROM)

    def _output(self, path: Path) -> str:
        if not path.exists():
            return ""
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - _MOST_OUTPUT))
            return self._privacy.hide(file.read(_MOST_OUTPUT).decode(errors="replace"))

    def _bill(self, path: Path, log: evidence.Transcript) -> RunnerResult:
        """Read what the command says that it spent.

        A result that cannot be read leaves the cost unknown. The game was paid for, so it is
        judged all the same.
        """
        if not path.exists():
            return RunnerResult()
        try:
            bill, problem, *_ = runner_result.read(json.loads(path.read_bytes()), self._privacy)
        except (OSError, ValueError) as error:
            bill = RunnerResult()
            problem = f"it is not JSON: {error}"
        if problem:
            log("SPIKE_RESULT_FILE", problem)
        return RunnerResult(**{name: getattr(bill, name) for name in _OF_THE_BILL})

    def _files(self, folder: Path, log: evidence.Transcript) -> Files:
        """The files that the command left.

        Hidden files and folders are the agent's own, unless the scaffold brought them.
        """
        template = self._plan.template
        files = {path: content for path, content in template.scaffold.items() if "/." in f"/{path}"}
        if folder.is_dir():
            found = evidence.read_game(folder, template, with_hidden=False)
            files |= found.files
            if found.left_out:
                log("left out", printable(", ".join(found.left_out)))

        for path in without(files, template.scaffold):
            for key in self._privacy.keys:
                files[path] = files[path].replace(os.fsencode(key), b"[key]")
        return files
