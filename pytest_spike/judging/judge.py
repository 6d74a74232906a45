"""The one way to a browser, for a running cell and for `spike judge` alike."""

from pytest_spike.browser.discovery import BrowserFacts, NoBrowser
from pytest_spike.core.errors import InfraFault
from pytest_spike.core.judgement import Judgement
from pytest_spike.core.package import Files
from pytest_spike.judging.jobs import BootJob, DescribeJob, JudgeJob
from pytest_spike.judging.pool import Pool
from pytest_spike.templates.base import BaseTemplate


class Judge:
    """A template's gates on a pool's browsers. A harness fault is tried again, and is never the game's."""

    def __init__(self, pool: Pool, template: BaseTemplate, tries: int = 1) -> None:
        self._pool = pool
        self._template = template
        self._tries = tries

    async def judge(self, files: Files, seed: int) -> Judgement:
        template = self._template
        verdict = template.inspect(files)
        if verdict:
            return Judgement(verdict=verdict, seed=seed)
        for _ in range(self._tries):
            job = JudgeJob(template=template.name, surface=template.surface, files=dict(files), seed=seed)
            try:
                result = await self._pool.run(job)
            except NoBrowser:
                raise
            except InfraFault as fault:
                cause = str(fault)
            else:
                assert result.judgement
                return result.judgement
        raise InfraFault(f"{cause}; gave up at limits.plays")

    async def boot_problem(self, page: bytes) -> str | None:
        """Why the game in a standalone page does not start, if it does not."""
        result = await self._pool.run(BootJob(page=page, has_booted=self._template.has_booted))
        return result.boot_problem

    async def describe_browser(self, text: str) -> BrowserFacts:
        result = await self._pool.run(DescribeJob(text=text))
        assert result.facts
        return result.facts
