"""The one way to a browser, for a running cell and for `spike judge` alike."""

from pytest_spike.browser.discovery import BrowserFacts, NoBrowser
from pytest_spike.browser.setup import DEFAULT_LOCALE
from pytest_spike.core.briefs import Brief
from pytest_spike.core.config import Limits
from pytest_spike.core.errors import GateBug, InfraFault, NoVerdict
from pytest_spike.core.package import Files
from pytest_spike.core.text import one_line
from pytest_spike.core.verdict import Judgement
from pytest_spike.gates import verdicts
from pytest_spike.gates.parts import Failure
from pytest_spike.gates.template import BUILDS, STRUCTURE, Template
from pytest_spike.judging.jobs import BootJob, DescribeJob, JudgeJob
from pytest_spike.judging.pool import Pool
from pytest_spike.judging.sites import SiteBuilder


class Judge:
    """A template's gates on a pool's browsers. A harness fault is tried again, and is never the game's."""

    def __init__(
        self,
        pool: Pool,
        template: Template,
        limits: Limits | None = None,
        locale: str | None = None,
        *,
        owes_libraries: bool = False,
    ) -> None:
        """It `owes_libraries` to games whose authors were not told which to use. A lacking one is no failure."""
        self._pool = pool
        self.template = template
        self._locale = locale or template.locale or DEFAULT_LOCALE
        self._limits = limits or Limits(plays=1)
        self._owes_libraries = owes_libraries
        self.sites = template.recipe and SiteBuilder(template, template.recipe, self._limits)

    async def judge(self, files: Files, seed: int, brief: Brief | None = None) -> Judgement:
        template = self.template
        brief = brief or Brief()
        verdict = verdicts.over_the_limits(template, files) or verdicts.unchanged(template, files, brief)
        if verdict:
            return Judgement(verdict=verdict, seed=seed)
        if self.sites:
            files, problem, _ = await self.sites.build(files)
            if problem:
                await self.sites.check()  # the machine may be at fault
                verdict = verdicts.failing(template, Failure(BUILDS.name, problem), [STRUCTURE.name])
        verdict = verdict or verdicts.before_play(template, files)
        if verdict:
            return Judgement(verdict=verdict, seed=seed)

        judgement = await self._play(files, seed, brief)
        if judgement.lacking and not judgement.verdict.passed and self._owes_libraries:
            raise NoVerdict(self._lack_in_words(judgement.lacking))
        return judgement

    def _lack_in_words(self, lacking: list[str]) -> str:
        install = f"npm install {' '.join(lacking)}"
        if self.template.libraries:
            fix = f"run `{install}` in the folder that holds the node_modules of --libraries"
        else:
            fix = f"run `{install}`, and give --libraries node_modules"
        return one_line(f"it loads {', '.join(lacking)} from a CDN, and cannot be judged without; {fix}")

    async def _play(self, files: Files, seed: int, brief: Brief) -> Judgement:
        template = self.template
        limits = self._limits
        for _ in range(limits.plays):
            job = JudgeJob(
                template=template.reference,
                surface=template.surface,
                files=dict(files),
                seed=seed,
                locale=self._locale,
                libraries=str(template.libraries.folder) if template.libraries else None,
                gate_seconds=limits.gate_seconds,
                game_seconds=max(limits.game_seconds, limits.gate_seconds),
                brief=brief,
                search_frames=limits.search_frames,
            )
            try:
                result = await self._pool.run(job)
            except (NoBrowser, GateBug, NoVerdict):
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
