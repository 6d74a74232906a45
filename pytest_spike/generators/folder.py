"""Games that exist already as the generator: a folder that a user names, or a game that a batch has stored."""

import asyncio
from pathlib import Path

from pytest_spike.core.errors import InfraFault
from pytest_spike.core.package import Files, path_problem
from pytest_spike.gates import verdicts
from pytest_spike.gates.parts import Failure
from pytest_spike.gates.template import STRUCTURE, Template
from pytest_spike.pipeline import evidence
from pytest_spike.pipeline.generator import OwnAccount, Submission
from pytest_spike.store import games
from pytest_spike.store.paths import BatchPaths
from pytest_spike.store.rows import BuildRow
from pytest_spike.system.folders import read_page


class FolderGenerator:
    """Hands in a folder's files, laid over the template's scaffold. It costs nothing, and fixes nothing."""

    def __init__(self, folder: Path, template: Template, seed: int) -> None:
        self._folder = folder
        self._template = template
        self._seed = seed

    async def generate(self, feedback: list[str]) -> Submission:
        found = evidence.read_game(self._folder, self._template)
        if found.left_out:
            problem = f"{found.left_out[0]!r} is a link to elsewhere or a special file; a game holds plain files only"
            return Submission(verdict=verdicts.failing(self._template, Failure(STRUCTURE.name, problem)))
        files: Files = {**self._template.scaffold, **found.files}
        return Submission(files=files, seed=self._seed)


class StoredGenerator:
    """Hands in a cell's stored game again, just as it was built and with the seed that it was played with."""

    def __init__(self, paths: BatchPaths, built: BuildRow) -> None:
        self._paths = paths
        self._built = built

    async def generate(self, feedback: list[str]) -> Submission:
        build = self._built.build
        files = games.get(self._paths, build.run_id, build.version_id)
        if not files:
            raise InfraFault("its game is missing, or has changed since it was built; restore it and judge it again")
        return Submission(files=files, seed=self._built.seed, ending="finished")


class ImportedGenerator:
    """Hands in a game that was made elsewhere: a folder, or one page with the files beside it that it loads."""

    def __init__(self, path: Path, template: Template) -> None:
        self._path = path
        self._template = template

    async def generate(self, feedback: list[str]) -> Submission:
        try:
            own = await asyncio.to_thread(self.own_files)
        except OSError as error:
            raise InfraFault(f"{self._path.name} cannot be read: {error.strerror}") from None
        files = {**self._template.scaffold, **own}
        problem = self._template.package_problem(files)
        if problem:  # its author was never told the limits
            raise InfraFault(f"it is not judged, since {problem}; move what it does not need out of its folder")
        return Submission(files=files, seed=0, ending="finished", finished=True, account=OwnAccount())

    def own_files(self) -> Files:
        if self._path.is_dir():
            found = evidence.read_game(self._path, self._template, with_hidden=False).files
            return {path: content for path, content in found.items() if not path_problem(path)}
        return read_page(self._path, self._template.limits.megabytes * 2**20)
