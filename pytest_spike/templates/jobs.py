"""The work of one browser, as plain data in and out, so that it can be done in this process or on another machine."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from pytest_spike import templates
from pytest_spike.browser.discovery import NoBrowser
from pytest_spike.browser.pool import Job, Pool
from pytest_spike.core.errors import InfraFault
from pytest_spike.core.judgement import Judgement
from pytest_spike.core.package import Files
from pytest_spike.templates.template import Template

if TYPE_CHECKING:
    from pytest_spike.browser.chromium import Chromium


class LocalSeat:
    """A browser in this process. Playwright is not even imported until the first job."""

    def __init__(self) -> None:
        self._browser: Chromium | None = None

    async def run(self, job: Job) -> dict[str, Any]:
        from pytest_spike.browser.chromium import Chromium
        from pytest_spike.browser.postcheck import boot_problem

        browser = self._browser = self._browser or Chromium()
        if job["kind"] == "describe":
            return await browser.describe(job["text"])
        if job["kind"] == "boot":
            return {"problem": await boot_problem(browser, job["files"])}
        template = templates.get(job["template"])
        if template.surface != job["surface"]:
            raise NoBrowser(
                f"A worker has the gates {template.surface}, not {job['surface']}. Install the same version."
            )
        return (await template.play(browser, job["files"], job["seed"])).model_dump()

    async def close(self) -> None:
        if self._browser:
            await self._browser.close()


def local_pool(size: int) -> Pool:
    pool = Pool()
    for _ in range(size):
        pool.add(LocalSeat())
    return pool


async def judge(pool: Pool, template: Template, files: Files, seed: int, tries: Iterable[int] = range(1)) -> Judgement:
    """The gates on one game. A harness fault is tried again, and is never the game's."""
    if decided := template.inspect(files, seed):
        return decided
    job = {"kind": "judge", "template": template.name, "surface": template.surface, "files": dict(files), "seed": seed}
    cause = "the cell has used its plays"
    for _ in tries:
        try:
            return Judgement.model_validate(await pool.run(job))
        except NoBrowser:
            raise
        except InfraFault as fault:
            cause = str(fault)
    raise InfraFault(f"{cause}; gave up at limits.plays")
