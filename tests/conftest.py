import os

import pytest
from hypothesis import settings
from playwright.async_api import async_playwright

from pytest_spike import BatchConfig
from pytest_spike.browser.discovery import candidates
from pytest_spike.judging.pool import Pool
from pytest_spike.judging.workers import LocalWorker, local_pool
from pytest_spike.listener import Listener
from pytest_spike.planning import plan
from pytest_spike.run.batch import BatchRun
from tests.support import KEY, OUTSIDE, Project, Provider

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_real_provider(monkeypatch):
    for name in OUTSIDE:
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def provider():
    with Provider() as endpoint:
        yield endpoint


@pytest.fixture
def project(tmp_path, provider):
    return Project(tmp_path, provider)


class Heard(Listener):
    def __init__(self):
        self.lines = []

    def say(self, text):
        self.lines.append(text)


DESCRIBED = {}


class Acquainted(LocalWorker):
    """Asks its real browser each of preflight's questions once a session, so a batch with no play starts none."""

    async def run(self, job):
        if job.kind != "describe":
            return await super().run(job)
        question = (job.text, os.environ.get("SPIKE_CHROMIUM"))
        if question not in DESCRIBED or not DESCRIBED[question].facts:
            DESCRIBED[question] = await super().run(job)
        return DESCRIBED[question].model_copy(update={"id": job.id})


def two_browsers():
    pool = Pool()
    for _ in range(2):
        pool.add(Acquainted())
    return pool


@pytest.fixture
def run(project, provider, monkeypatch):
    """Run a batch in this process, against `provider`. The result also has what was said, as `heard`."""
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("SPIKE_BASE_URL", provider.url)
    monkeypatch.setenv("SPIKE_API_KEY", KEY)

    async def run(run_one=None, pool=None, **flags):
        given = {"models": ["v4-flash"], "variants": ["bread"], "n": 1} | flags
        config = BatchConfig(**{name: value for name, value in given.items() if value is not None})
        planned, listener = plan.make(config, run_one and plan.Runner("test:run_one", binds=False)), Heard()
        batch = BatchRun(planned, planned.cells, pool or two_browsers(), listener, run_one)
        result = await batch.run()
        result.heard = "\n".join(listener.lines)
        result.statuses = [result.outcomes[cell.run_id].status for cell in planned.cells]
        return result

    return run


@pytest.fixture
async def pool():
    pool = local_pool(1)
    yield pool
    await pool.close()


@pytest.fixture
async def page():
    """An ordinary browser, as a reader of the report has. It can reach loopback and nothing else."""
    async with async_playwright() as playwright:
        path = candidates(playwright.chromium.executable_path)[0]
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        browser = await playwright.chromium.launch(executable_path=path, args=flags)
        yield await browser.new_page(viewport={"width": 1200, "height": 1000})
        await browser.close()
