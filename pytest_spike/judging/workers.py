"""The two kinds of browser worker: in this process, and at the far end of a channel."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING

from pytest_spike.browser.discovery import NoBrowser
from pytest_spike.core.errors import GateBug, InfraFault, Refusal
from pytest_spike.judging.jobs import JOB, BootJob, DescribeJob, Job, JobResult, JudgeJob
from pytest_spike.judging.pool import BROWSER_GONE, Pool, WorkerLost
from pytest_spike.templates import registry
from pytest_spike.templates.base import BaseTemplate, Trial

if TYPE_CHECKING:
    from pytest_spike.browser.chromium import Chromium

_SILENT_SECONDS = 1800  # far longer than a worker's own watchdog lets a game take


def _template_of(job: JudgeJob) -> BaseTemplate:
    try:
        template = registry.for_play(job.template)
    except Refusal as refusal:
        raise NoBrowser(f"A worker lacks the template: {refusal} Send it there with --rsyncdir.") from None
    if template.surface != job.surface:
        raise NoBrowser(f"A worker has the gates {template.surface}, not {job.surface}. Give it the same version.")
    return template


class LocalWorker:
    """A browser in this process. Playwright is not even imported until the first job."""

    def __init__(self) -> None:
        self._browser: Chromium | None = None

    async def run(self, job: Job) -> JobResult:
        from pytest_spike.browser.chromium import Chromium
        from pytest_spike.browser.postcheck import boot_problem
        from pytest_spike.judging.play import play

        self._browser = self._browser or Chromium()
        if isinstance(job, DescribeJob):
            return JobResult(id=job.id, facts=await self._browser.describe(job.text))
        if isinstance(job, BootJob):
            return JobResult(id=job.id, boot_problem=await boot_problem(self._browser, job.page, job.has_booted))
        trial = Trial(job.files, job.seed, job.gate_seconds)
        return JobResult(id=job.id, judgement=await play(self._browser, _template_of(job), trial))

    async def serve(self, message: str) -> str:
        """Run a job that a `RemoteWorker` sent. Whatever goes wrong is in the answer."""
        job = JOB.validate_json(message)
        try:
            return (await self.run(job)).model_dump_json()
        except Exception as error:
            fault = str(error) if isinstance(error, InfraFault) else f"harness fault on a worker: {error!r}"
            no_browser, gate_bug = isinstance(error, NoBrowser), isinstance(error, GateBug)
            return JobResult(id=job.id, fault=fault, no_browser=no_browser, gate_bug=gate_bug).model_dump_json()

    async def close(self) -> None:
        if self._browser:
            await self._browser.close()


class RemoteWorker:
    """A `LocalWorker` in another process. Jobs go out through `send`, and its answers are given to `receive`."""

    def __init__(self, send: Callable[[str], None]) -> None:
        self._send = send
        self._answers: asyncio.Queue[str | None] = asyncio.Queue()

    def receive(self, answer: str | None) -> None:
        """None: the process is gone."""
        self._answers.put_nowait(answer)

    async def run(self, job: Job) -> JobResult:
        self._send(job.model_dump_json())
        result = await self._next_result()
        while result.id != job.id:  # the answer to a job that was cancelled
            result = await self._next_result()
        if result.gate_bug:
            raise GateBug(result.fault)
        if result.fault is not None:
            raise NoBrowser(result.fault) if result.no_browser else InfraFault(result.fault)
        return result

    async def _next_result(self) -> JobResult:
        try:
            answer = await asyncio.wait_for(self._answers.get(), _SILENT_SECONDS)
        except TimeoutError:
            raise WorkerLost from None
        if answer is None:
            raise WorkerLost
        if answer == BROWSER_GONE:
            raise NoBrowser("a worker's browser process died; run the same command to go on")
        return JobResult.model_validate_json(answer)

    async def close(self) -> None:
        """The other process closes its own browser."""


def local_pool(size: int) -> Pool:
    pool = Pool()
    for _ in range(size):
        pool.add(LocalWorker())
    return pool
