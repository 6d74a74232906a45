import asyncio

from pytest_spike.judging.jobs import JOB, BootJob, JobResult
from pytest_spike.judging.pool import Pool
from pytest_spike.judging.workers import RemoteWorker


def answer(sent):
    job = JOB.validate_json(sent)
    return JobResult(id=job.id, boot_problem=job.page.decode()).model_dump_json()


async def test_the_answer_to_a_cancelled_job_goes_to_no_other():
    sent, pool = asyncio.Queue(), Pool()
    worker = RemoteWorker(sent.put_nowait)
    pool.add(worker)
    first = asyncio.create_task(pool.run(BootJob(page=b"first", has_booted="")))
    late = answer(await sent.get())
    first.cancel()
    second = asyncio.create_task(pool.run(BootJob(page=b"second", has_booted="")))
    own = answer(await sent.get())
    worker.receive(late)
    worker.receive(own)
    assert (await second).boot_problem == "second"


async def test_a_lost_workers_job_goes_to_another():
    pool = Pool()
    sound = RemoteWorker(lambda job: sound.receive(answer(job)))
    lost = RemoteWorker(lambda job: lost.receive(None))
    pool.add(sound)
    pool.add(lost)
    assert (await pool.run(BootJob(page=b"game", has_booted=""))).boot_problem == "game"
