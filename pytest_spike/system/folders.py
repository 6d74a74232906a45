"""A game's files, from a folder and into one."""

import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pytest_spike.core.package import Files

_LIBRARIES = "node_modules"
LITTER = (".DS_Store", "Thumbs.db")  # what a file manager leaves behind
_NEVER_A_GAMES = (".git", _LIBRARIES, "__pycache__", *LITTER)
_QUOTED_PATH = re.compile(rb"""["'(=]\s*((?:[\w@.-]+/){0,20}[\w@.-]+\.\w+)""")
_MAY_LOAD_FILES = (".html", ".htm", ".js", ".mjs", ".css")


@dataclass
class Found:
    """What a folder holds."""

    files: dict[str, bytes] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)  # special files, and links that lead elsewhere
    is_cut: bool = False  # there is more, beyond the limits


def _libraries_loaded_by(name: str, content: bytes, folder: Path) -> Iterator[Path]:
    """The files in node_modules that a file names. The rest of that folder is tools, and no part of a game."""
    if not name.endswith(_MAY_LOAD_FILES):
        return
    if _LIBRARIES not in name and _LIBRARIES.encode() not in content:
        return

    for quoted in dict.fromkeys(_QUOTED_PATH.findall(content)):
        for base in (posixpath.dirname(name), ""):
            named = posixpath.normpath(posixpath.join(base, quoted.decode()))
            is_library = _LIBRARIES in named.split("/") and not named.startswith("..")
            if is_library and os.path.isfile(folder / named):  # noqa: PTH113
                yield folder / named


def read_folder(folder: Path, most_bytes: int, most_files: int, *, with_hidden: bool = True) -> Found:
    """Read a game that someone left in a folder. Reading ends one byte or one file beyond the limits."""

    def listed(parent: Path) -> list[Path]:
        paths = [path for path in sorted(parent.iterdir()) if path.name not in _NEVER_A_GAMES]
        return [path for path in paths if with_hidden or not path.name.startswith(".")]

    found = Found()
    root = folder.resolve()
    waiting = listed(folder)
    for path in waiting:  # which grows
        name = path.relative_to(folder).as_posix()
        if path.is_dir() and not path.is_symlink():
            waiting += listed(path)
        elif not path.is_file() or not path.resolve().is_relative_to(root):
            found.left_out.append(name)
        elif name not in found.files:
            with path.open("rb") as file:
                found.files[name] = file.read(most_bytes + 1)
            most_bytes -= len(found.files[name])
            waiting += _libraries_loaded_by(name, found.files[name], folder)
        if most_bytes < 0 or len(found.files) > most_files:
            found.is_cut = True
            break
    return found


def read_page(page: Path, most_bytes: int) -> Files:
    """Read one page as a game's index.html, with the files beside or below it that it names, and that they name."""
    folder = page.parent.resolve()
    files = {}
    waiting = {"index.html": page}
    while waiting and most_bytes >= 0:
        name, path = waiting.popitem()
        with path.open("rb") as file:
            files[name] = file.read(most_bytes + 1)
        most_bytes -= len(files[name])
        for quoted in _QUOTED_PATH.findall(files[name]) if name.endswith(_MAY_LOAD_FILES) else ():
            for base in (posixpath.dirname(name), ""):
                named = posixpath.normpath(posixpath.join(base, quoted.decode()))
                is_new = named not in files and not named.endswith((".html", ".htm")) and "/." not in f"/{named}"
                if is_new and os.path.isfile(folder / named) and (folder / named).resolve().is_relative_to(folder):  # noqa: PTH113
                    waiting[named] = folder / named
    return files


def read_whole(folder: Path) -> Files:
    """Read a game that we stored, with nothing left out."""
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file() and not path.is_symlink())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def write_folder(folder: Path, files: Files) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
