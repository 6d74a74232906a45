"""The one way to a browser, for a running cell and for `spike judge` alike."""

from pytest_spike.browser.discovery import BrowserFacts, NoBrowser
from pytest_spike.browser.setup import DEFAULT_LOCALE
from pytest_spike.core.briefs import Brief
from pytest_spike.core.config import Limits
from pytest_spike.core.errors import GateBug, InfraFault
from pytest_spike.core.package import Files
from pytest_spike.core.verdict import Judgement
from pytest_spike.gates import verdicts
from pytest_spike.gates.template import Template
from pytest_spike.judging.jobs import BootJob, DescribeJob, JudgeJob
from pytest_spike.judging.pool import Pool


class Judge:
    """A template's gates on a pool's browsers. A harness fault is tried again, and is never the game's."""

    def __init__(self, pool: Pool, template: Template, limits: Limits | None = None, locale: str | None = None) -> None:
        self._pool = pool
        self.template = template
        self._locale = locale or template.locale or DEFAULT_LOCALE
        self._limits = limits or Limits(plays=1)

    async def judge(self, files: Files, seed: int, brief: Brief | None = None) -> Judgement:
        template = self.template
        verdict = verdicts.from_files_alone(template, files)
        if verdict:
            return Judgement(verdict=verdict, seed=seed)
        for _ in range(self._limits.plays):
            job = JudgeJob(
                template=template.reference,
                surface=template.surface,
                files=dict(files),
                seed=seed,
                locale=self._locale,
                gate_seconds=self._limits.gate_seconds,
                brief=brief or Brief(),
                search_frames=self._limits.search_frames,
            )
            try:
                result = await self._pool.run(job)
            except (NoBrowser, GateBug):
                raise
            except InfraFault as fault:
                cause = str(fault)
            else:
                assert result.judgement
                return result.judgement
        raise InfraFault(f"{cause}; gave up at limits.plays")

    async def boot_problem(self, page: bytes) -> str | None:
        """Why the game in a standalone page does not start, if it does not."""
        result = await self._pool.run(BootJob(page=page, has_booted=self.template.booted))
        return result.boot_problem

    async def describe_browser(self, text: str) -> BrowserFacts:
        result = await self._pool.run(DescribeJob(text=text))
        assert result.facts
        return result.facts
