"""A browser's own process. Gates run here, so one that is stuck can be ended without harm to the batch."""

import asyncio
import contextlib
import faulthandler
import gc
import os
import sys
import threading
from multiprocessing.connection import Connection
from pathlib import Path

from pytest_spike.browser.chromium import Chromium
from pytest_spike.browser.discovery import NoBrowser
from pytest_spike.browser.libraries import Libraries
from pytest_spike.browser.postcheck import boot_problem
from pytest_spike.browser.setup import Surroundings
from pytest_spike.core.errors import GateBug, InfraFault, NoVerdict, Refusal
from pytest_spike.gates.template import Template
from pytest_spike.genres import catalog
from pytest_spike.judging.jobs import BootJob, DescribeJob, Job, JobResult, JudgeJob
from pytest_spike.judging.play import play
from pytest_spike.judging.playthrough import Trial
from pytest_spike.system import channel

_GRACE_SECONDS = 2  # in which a gate that merely waits is stopped without ending the process


def _alarm(seconds: float | None) -> None:
    """End the process after so long, and say where it was. This works even inside one long call of C code."""
    if seconds is None:
        faulthandler.cancel_dump_traceback_later()
    else:
        faulthandler.dump_traceback_later(seconds + _GRACE_SECONDS, exit=True, file=int(sys.argv[2]))


def _template_of(job: JudgeJob) -> Template:
    try:
        template = catalog.for_play(job.template)
    except Refusal as refusal:
        raise NoBrowser(f"A worker lacks the template: {refusal} Install it on that machine.") from None
    if template.surface != job.surface:
        raise NoBrowser(f"A worker has the gates {template.surface}, not {job.surface}. Give it the same version.")
    return template


def _libraries_of(job: JudgeJob) -> Libraries | None:
    if not job.libraries:
        return None
    try:
        return Libraries(Path(job.libraries))
    except Refusal:
        raise NoBrowser("A worker lacks the folder of --libraries. Put it at the same path on that machine.") from None


async def _work(browser: Chromium, job: Job) -> JobResult:
    if isinstance(job, DescribeJob):
        return JobResult(id=job.id, facts=await browser.describe(job.text))
    if isinstance(job, BootJob):
        return JobResult(id=job.id, boot_problem=await boot_problem(browser, job.page, job.has_booted))
    template = _template_of(job)
    libraries = _libraries_of(job)
    around = Surroundings(job.locale, template.setup.device, libraries, bool(template.recipe), job.game_seconds)
    trial = Trial(job.files, job.seed, around, job.brief, job.search_frames, job.gate_seconds, _alarm)
    return JobResult(id=job.id, judgement=await play(browser, template, trial))


async def _answer(browser: Chromium, job: Job) -> JobResult:
    """Whatever goes wrong is in the answer."""
    try:
        return await _work(browser, job)
    except InfraFault as fault:
        return JobResult(
            id=job.id,
            fault=str(fault),
            no_browser=isinstance(fault, NoBrowser),
            gate_bug=isinstance(fault, GateBug),
            no_verdict=isinstance(fault, NoVerdict),
        )
    except Exception as error:
        return JobResult(id=job.id, fault=f"harness fault in a browser's process: {error!r}")


async def _serve(parent: Connection) -> None:
    loop = asyncio.get_running_loop()
    serving = asyncio.current_task()
    assert serving
    orders: asyncio.Queue[tuple[Job, str, list[str]]] = asyncio.Queue()

    def listen() -> None:
        for order in channel.received(parent):
            if order is None:
                break
            loop.call_soon_threadsafe(orders.put_nowait, order)
        loop.call_soon_threadsafe(serving.cancel)

    threading.Thread(target=listen, daemon=True).start()
    browser = Chromium()
    with contextlib.suppress(asyncio.CancelledError, OSError):
        while True:
            job, folder, sys.path[:] = await orders.get()
            os.chdir(folder)
            parent.send(await _answer(browser, job))
    await browser.close()
    sys.stdout.flush()
    os._exit(0)  # a gate may have left a task or a thread that never ends


if __name__ == "__main__":
    gc.freeze()  # what has been imported stays, and need not be searched at each collection
    asyncio.run(_serve(channel.to_parent()))
