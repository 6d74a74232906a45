"""A template's build step: from a game's source to the site that is played."""

import asyncio
import re
import tempfile
from pathlib import Path
from typing import NamedTuple

from pytest_spike.core.config import Limits
from pytest_spike.core.errors import Refusal
from pytest_spike.core.package import Files, path_problem, version_id
from pytest_spike.core.text import one_line
from pytest_spike.gates.parts import Recipe
from pytest_spike.gates.template import Template
from pytest_spike.system import sandbox
from pytest_spike.system.folders import read_folder, write_folder

_MODULES = "/kit/node_modules"
_MOST_MEGABYTES, _MOST_FILES = 50, 2000  # of a site
_SITES_KEPT = 32
_MOST_PLACEHOLDERS = 5
_NOT_FOUND = 127  # a shell's exit code
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_NOISE = re.compile(r"\s*(at .*:\d+.*|> .*|npm (notice|warn) .*|Node\.js v.*|[│╭╰─┬ ]*)")
_FILE_NAME = re.compile(r"[\w./-]*\w\.(?:html|css|json|[cm]?[jt]sx?)\b")


class Built(NamedTuple):
    """A site, or else the `problem` that kept the build from making one."""

    site: Files
    problem: str | None = None
    lacks_a_tool: bool = False


def _message_in(output: str) -> str:
    """What a compiler said, from just before its first error."""
    lines = [line for line in _COLOURS.sub("", output).splitlines() if not _NOISE.fullmatch(line)]
    first = next((number for number, line in enumerate(lines) if "error" in line.lower()), len(lines) - 4)
    return one_line(" | ".join(lines[max(0, first - 3) :]).replace(f"{sandbox.FOLDER}/", ""), 800)


def _link_modules(modules: Path, folder: Path) -> None:
    """Tools write caches in node_modules, so it is a folder of the build's own, with a link to each package."""
    (folder / "node_modules").mkdir(exist_ok=True)
    for entry in modules.iterdir():
        link = folder / "node_modules" / entry.name
        if (entry.name == ".bin" or not entry.name.startswith(".")) and not link.exists():
            link.symlink_to(f"{_MODULES}/{entry.name}")


def _site_in(game: Path, site: str) -> Built:
    folder = (game / site).resolve()
    if not folder.is_relative_to(game.resolve()) or not (folder / "index.html").is_file():
        return Built({}, f"the build made no {site}/index.html")
    found = read_folder(folder, _MOST_MEGABYTES * 2**20, _MOST_FILES)
    if found.is_cut:
        return Built({}, f"{site} is over {_MOST_MEGABYTES} MB or {_MOST_FILES:,} files")
    if found.left_out:
        return Built({}, f"{site}/{found.left_out[0]} is a link or a special file; a site holds plain files only")
    return Built(found.files, next(filter(None, map(path_problem, found.files)), None))


class SiteBuilder:
    """Builds a few games at a time, and remembers the latest, since a game is checked and then played."""

    def __init__(self, template: Template, recipe: Recipe, limits: Limits) -> None:
        self._template = template
        self._recipe = recipe
        self._seconds = limits.build_seconds
        self._turns = asyncio.Semaphore(limits.browsers)
        self._built: dict[str, Built] = {}

    async def build(self, files: Files) -> Built:
        version = version_id(files)
        if version not in self._built:
            async with self._turns:
                built = await self._build(files)
            self._built = dict(list(self._built.items())[-_SITES_KEPT:]) | {version: built}
        return self._built[version]

    async def _build(self, files: Files) -> Built:
        command, site, modules = self._recipe
        # A site that came with the source is stale, and must not stand in for one that the build fails to make.
        source = {path: content for path, content in files.items() if not path.startswith(f"{site}/")}
        with tempfile.TemporaryDirectory(prefix="spike-build-", ignore_cleanup_errors=True) as temporary:
            game = Path(temporary) / "game"
            game.mkdir()
            write_folder(game, source)
            for path, content in source.items():
                if content.startswith(b"#!"):
                    (game / path).chmod(0o755)
            read_only = {}
            if modules and modules.is_dir():
                _link_modules(modules, game)
                read_only[_MODULES] = modules

            ending = await sandbox.run(command, Path(temporary), read_only, self._seconds)
            if ending.limit:
                return Built({}, f"`{command}` was stopped at its limit of {ending.limit}")
            if ending.code:
                problem = f"`{command}` exited with {ending.code}: {_message_in(ending.output)}"
                return Built({}, problem, lacks_a_tool=ending.code == _NOT_FOUND)
            return _site_in(game, site)

    async def check(self) -> None:
        """Refuse a build step that no game could pass. A file that the model is to write is laid in empty."""
        template = self._template
        files = dict(template.scaffold)
        try:
            built = await self.build(files)
            for _ in range(_MOST_PLACEHOLDERS):
                wanted = self._file_to_write(built, files)
                if not wanted:
                    break
                files[wanted] = b""
                built = await self.build(files)
        except sandbox.NoSandbox as fault:
            raise Refusal(str(fault)) from None
        if built.lacks_a_tool:
            fix = "Install it, or run `npm install` in the scaffold's folder."
            raise Refusal(f"The build of {template.name} lacks a tool: {built.problem}. {fix}")
        if built.problem and template.scaffold:
            fix = "Make it build as it is, with no network."
            raise Refusal(f"The scaffold of {template.name} does not build: {built.problem}. {fix}")

    def _file_to_write(self, built: Built, files: Files) -> str | None:
        """A missing file that a failed build names, and that the prompt or the scaffold names too."""
        texts = [self._template.prompt, self._recipe.command, *(each.decode("latin-1") for each in files.values())]
        for name in _FILE_NAME.findall(built.problem or ""):
            path = str(name).lstrip("./")
            is_made = path.startswith((f"{self._recipe.site}/", "node_modules/"))
            is_there = any(f"/{other}".endswith(f"/{path}") for other in files)
            if not is_made and not is_there and not path_problem(path) and any(path in text for text in texts):
                return path
        return None
