"""A shell command, such as a coding agent, as the generator."""

import asyncio
import json
import os
import tempfile
from dataclasses import replace
from pathlib import Path

from pytest_spike.core.errors import Paused
from pytest_spike.core.folders import write_folder
from pytest_spike.core.package import Files
from pytest_spike.core.text import one_line, printable, redact, secrets_in
from pytest_spike.generators import process_group, runner_result
from pytest_spike.generators.agent.builder import task
from pytest_spike.generators.runner_result import Returned, RunnerResult
from pytest_spike.pipeline import evidence
from pytest_spike.pipeline.generator import Submission
from pytest_spike.pipeline.recorder import CellRecorder
from pytest_spike.spending.stops import StopSignals
from pytest_spike.templates.base import BaseTemplate

DEFAULT_SECONDS = 3600
_MOST_OUTPUT = 4 * 2**20  # bytes, the last, that the transcript keeps
_OF_THE_BILL = ("tokens", "cost", "repairs", "breaker_counters")  # a command's word on its own game is not taken


def whole_task(template: BaseTemplate, brief: str) -> str:
    where = "Write the game's files into the current folder, with index.html at its top."
    return f"{template.task_prompt()}\n\n{task(template, brief, template.scaffold())}\n\n{where}\n"


class CommandGenerator:
    """Runs it once for a cell, in a fresh folder outside the project. What it leaves there is the game."""

    def __init__(self, stops: StopSignals, recorder: CellRecorder) -> None:
        self._stops, self._recorder = stops, recorder
        self._plan, self._cell = recorder.plan, recorder.cell
        self._secrets = secrets_in(os.environ)

    async def generate(self, feedback: list[str]) -> Submission:
        result = await runner_result.bought_once(self._recorder, self._call)
        submission = await runner_result.submission_of(result, self._recorder)
        return submission if submission.files else replace(submission, failure=["build: the command left no files"])

    async def _call(self) -> Returned:
        scaffold = self._plan.template.scaffold()
        log = evidence.Transcript(self._recorder.folder, self._recorder.label)
        with tempfile.TemporaryDirectory(prefix="spike-", ignore_cleanup_errors=True) as temporary:
            place = Path(temporary)
            (place / "game").mkdir()
            write_folder(place / "game", scaffold)
            try:
                error = await self._run(place, log)
            finally:
                output = self._output(place / "output")
                log("output", output)
            bill = self._bill(place / "result.json", log)
            if error and self._stops.interrupted.is_set():
                return Returned(bill, error, Paused)
            if error:
                return Returned(bill, f"{error}: {one_line(output[-300:])}" if output.strip() else error)
            files = self._files(place / "game", log)
        project = runner_result.project_of(files, scaffold)
        return Returned(bill.model_copy(update={"source_project": project, "finished": True}))

    async def _run(self, place: Path, log: evidence.Transcript) -> str | None:
        """What went wrong, if anything."""
        prompt = whole_task(self._plan.template, self._plan.briefs[self._cell.variant])
        (place / "prompt.md").write_text(prompt, "utf-8")
        log("task", prompt)
        environ = {
            **os.environ,
            "SPIKE_PROMPT_FILE": str(place / "prompt.md"),
            "SPIKE_MODEL": self._plan.profiles[self._cell.model].id,
            "SPIKE_RUN_ID": self._cell.run_id,
            "SPIKE_RESULT_FILE": str(place / "result.json"),
            "PWD": str(place / "game"),
        }
        seconds, command = self._plan.limits.request_seconds or DEFAULT_SECONDS, self._plan.config.runner_command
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
            return f"the command was ended at its time limit of {seconds:g} s (limits.request_seconds)"
        if code is None:
            return "interrupted, so the command was ended"
        hint = " (it runs in a fresh folder, so name your own files by absolute path)" if code in (2, 127) else ""
        return f"the command exited with {code}{hint}" if code else None

    def _output(self, path: Path) -> str:
        if not path.exists():
            return ""
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - _MOST_OUTPUT))
            return redact(file.read(_MOST_OUTPUT).decode(errors="replace"), self._secrets)

    def _bill(self, path: Path, log: evidence.Transcript) -> RunnerResult:
        """A result that cannot be read leaves the cost unknown. The game was paid for, so it is judged all the same."""
        if not path.exists():
            return RunnerResult()
        try:
            bill, problem, _ = runner_result.read(json.loads(path.read_bytes()), self._secrets)
        except (OSError, ValueError) as error:
            bill, problem = RunnerResult(), f"it is not JSON: {error}"
        if problem:
            log("SPIKE_RESULT_FILE", problem)
        return RunnerResult(**{name: getattr(bill, name) for name in _OF_THE_BILL})

    def _files(self, folder: Path, log: evidence.Transcript) -> Files:
        if not folder.is_dir():
            return {}
        found = evidence.read_game(folder, self._plan.template)
        if found.left_out:
            log("left out", printable(", ".join(found.left_out)))
        for secret in self._secrets:
            found.files = {path: data.replace(os.fsencode(secret), b"[key]") for path, data in found.files.items()}
        return found.files
