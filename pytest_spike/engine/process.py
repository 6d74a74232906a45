"""The engine's own process.

pytest's process belongs to the user's tests, which mock HTTP, ban sockets and freeze clocks. So the batch runs in a
fresh interpreter, which takes orders and gives news over a channel.
"""

import asyncio
import contextlib
import gc
import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from functools import partial

from pytest_spike.analysis.progress import progress
from pytest_spike.core.errors import Paused, Refusal
from pytest_spike.core.records import Outcome
from pytest_spike.core.text import marked
from pytest_spike.engine import messages
from pytest_spike.engine.batch import BatchRun, Caller, Result
from pytest_spike.engine.messages import Finished, Launch, News, Order, Outbox
from pytest_spike.experiment import plan
from pytest_spike.generators import function
from pytest_spike.judging.pool import Pool
from pytest_spike.judging.workers import RemoteWorker, local_pool
from pytest_spike.listener import Listener
from pytest_spike.report import terminal
from pytest_spike.store.paths import shown
from pytest_spike.store.state import State
from pytest_spike.system import channel

_ABORT_SECONDS = 5  # after which a runner that is in a blocking call is left there; the ledger is already on disk


class _Engine(Listener):
    """One run, between the orders that come in and the news that goes out."""

    def __init__(self, launch: Launch, outbox: Outbox) -> None:
        self._outbox = outbox
        self._workers: dict[str, RemoteWorker] = {}
        runner = None
        if launch.runner is not None:
            runner = plan.Runner(launch.runner)
        self._plan = plan.make(launch.config, runner)

        if launch.local_workers is None:
            self._pool = local_pool(self._plan.limits.browsers)
        else:
            self._pool = Pool()  # xdist's workers will join it

        wanted = set(launch.run_ids)
        cells = [cell for cell in self._plan.cells if cell.run_id in wanted]
        run_one = None
        if launch.runner is not None:
            run_one = function.load(launch.runner)
        caller = Caller(launch.command, launch.pid, launch.max_failures, launch.local_workers)
        self._batch = BatchRun(self._plan, cells, self._pool, self, run_one, caller)
        self._task = asyncio.create_task(self._batch.run())

    def say(self, text: str) -> None:
        self._outbox.send(messages.Said(text))

    def started(self) -> None:
        self._outbox.send(messages.Started())

    def ended(self, outcome: Outcome) -> None:
        self._outbox.send(outcome)

    def tick(self, state: State) -> None:
        line = progress(self._plan.paths, state, alive=True).line(self._plan.currency)
        self._outbox.send(messages.Status(line))

    def obey(self, order: Order | News) -> None:
        match order:
            case messages.StopOrder(kind, reason):
                self._batch.stop(kind, reason)
            case messages.Abort():
                self._task.cancel()
            case messages.WorkerJoined(name):
                self._workers[name] = RemoteWorker(lambda job: self._outbox.send(messages.JobFor(name, job)))
                self._pool.add(self._workers[name])
            case messages.WorkerSaid(name, answer):
                self._workers[name].receive(answer)
            case messages.WorkersGone():
                self._pool.shut(Paused("every worker was lost"))

    async def finished(self) -> Finished:
        with contextlib.suppress(asyncio.CancelledError):
            await self._task
        return _finished(self._batch.result)


def _finished(result: Result) -> Finished:
    finished = Finished(stops=tuple(stop.kind for stop in result.stops), publishing_held=bool(result.publishing_held))
    if not result.summary:
        return finished
    lines = terminal.lines(result.summary)
    if result.report:
        lines.append(f"Report: {shown(result.report)} (or run `spike view`)")
    return finished._replace(heading=marked(result.summary.name, result.summary.source), summary=tuple(lines))


def _pass_on(orders: Iterator[Order | News], loop: asyncio.AbstractEventLoop, engine: _Engine) -> None:
    """Hand each order to the event loop. This runs in a thread of its own."""
    for order in orders:
        if isinstance(order, messages.Abort):
            leave = threading.Timer(_ABORT_SECONDS, os._exit, [1])
            leave.daemon = True
            leave.start()
        with contextlib.suppress(RuntimeError):  # the loop is closed
            loop.call_soon_threadsafe(engine.obey, order)
    os._exit(1)  # pytest is gone, and a batch must not go on spending with nobody to stop it


async def _run(launch: Launch, orders: Iterator[Order | News], outbox: Outbox) -> None:
    loop = asyncio.get_running_loop()
    try:
        engine = _Engine(launch, outbox)
        threading.Thread(target=_pass_on, args=[orders, loop, engine], daemon=True).start()
        # A service manager sends its signal to every process, not to pytest alone.
        stop = partial(engine.obey, messages.StopOrder("interrupted", "interrupted; run the same command to go on"))
        for number in messages.stop_signals():
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop))
        finished = await engine.finished()
    except Refusal as refusal:
        finished = Finished(refusal=str(refusal))
    except Exception:
        finished = Finished(crash=traceback.format_exc())
    outbox.send(finished)


def main() -> None:
    connection = channel.to_parent()
    orders = messages.received(connection)
    outbox = Outbox(connection)
    gc.freeze()  # what has been imported stays, and need not be searched at each collection
    launch = next(orders, None)
    if isinstance(launch, Launch):
        os.chdir(launch.cwd)
        os.environ.clear()
        os.environ.update(launch.environ)
        sys.path[:] = launch.import_path
        asyncio.run(_run(launch, orders, outbox))
    outbox.close()


if __name__ == "__main__":
    main()
