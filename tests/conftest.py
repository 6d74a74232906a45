import asyncio
import contextlib
import os

import pytest
from hypothesis import settings
from playwright.async_api import async_playwright

from pytest_spike import BatchConfig
from pytest_spike.browser.discovery import candidates
from pytest_spike.engine.batch import BatchRun
from pytest_spike.experiment import plan
from pytest_spike.judging.pool import Pool
from pytest_spike.judging.workers import BrowserProcess, LocalWorker
from pytest_spike.listener import Listener
from pytest_spike.llm.providers import PROVIDERS
from tests.support import KEY, OUTSIDE, Project, Provider, reply_with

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


SHARED = [BrowserProcess(), BrowserProcess()]


def pytest_sessionfinish():
    for process in SHARED:
        process.close()


class SharedWorker(LocalWorker):
    """Uses a browser that outlives the test, unless the job needs a process that has imported nothing yet."""

    def __init__(self, number=0):
        super().__init__()
        self._shared = SHARED[number]

    async def run(self, job):
        template = getattr(job, "template", "")
        may_be_stale = ":" in template and not template.startswith("task_")
        if may_be_stale or os.environ.get("SPIKE_CHROMIUM"):
            return await super().run(job)
        return (await asyncio.wrap_future(self._shared.submit(job))).or_its_fault()


def shared_pool(size):
    pool = Pool()
    for number in range(size):
        pool.add(SharedWorker(number))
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
        batch = BatchRun(planned, planned.cells, pool or shared_pool(2), listener, run_one)
        result = await batch.run()
        result.heard = "\n".join(listener.lines)
        result.statuses = [result.outcomes[cell.run_id].status for cell in planned.cells]
        return result

    return run


@pytest.fixture
async def pool():
    async with contextlib.aclosing(shared_pool(1)) as pool:
        yield pool


@pytest.fixture
def task(project, monkeypatch, request):
    """Write a module of a name that no other test has, and return the reference to its `t`."""
    monkeypatch.chdir(project.folder)
    monkeypatch.syspath_prepend(project.folder)

    def task(text):
        name = f"task_{abs(hash((request.node.nodeid, text)))}"
        project.write(f"{name}.py", "import asyncio, time\nfrom pytest_spike import Template\n" + text)
        return f"{name}:t"

    return task


@pytest.fixture
async def page():
    """An ordinary browser, as a reader of the report has. It can reach loopback and nothing else."""
    async with async_playwright() as playwright:
        path = candidates(playwright.chromium.executable_path)[0]
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
        browser = await playwright.chromium.launch(executable_path=path, args=flags)
        yield await browser.new_page(viewport={"width": 1200, "height": 1000})
        await browser.close()


@pytest.fixture
def serve(run, provider, monkeypatch):
    """Point a provider at the loopback endpoint, which answers these GETs."""
    monkeypatch.delenv("SPIKE_BASE_URL")

    def serve(name, mischief=None, **gets):
        monkeypatch.setenv(PROVIDERS[name].url_env, provider.url)
        for variable in PROVIDERS[name].key_envs[:1]:
            monkeypatch.setenv(variable, KEY)
        provider.mischief = mischief or provider.mischief
        monkeypatch.setattr(
            provider.RequestHandlerClass,
            "do_GET",
            lambda h: reply_with(h, 200, gets.get(h.path.partition("?")[0].rpartition("/")[2], {})),
        )

    return serve
