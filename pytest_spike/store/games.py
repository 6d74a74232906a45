"""A batch's games, each stored once under the hash of its files."""

import os
import shutil
import uuid
from pathlib import Path

from pytest_spike.core.package import Files, version_id
from pytest_spike.store.paths import BatchPaths
from pytest_spike.system.folders import LITTER, read_whole, write_folder

GAME = "game"  # the folder in a cell's own that shows its game


def put(paths: BatchPaths, run_id: str, files: Files) -> None:
    """Store a game, and make it the one that the cell's folder shows."""
    version = version_id(files)
    stored = paths.games / version
    if _game_in(stored, version) is None:
        scratch = paths.games / f".{uuid.uuid4().hex}"
        scratch.mkdir(parents=True)
        write_folder(scratch, files)
        shutil.rmtree(stored, ignore_errors=True)
        scratch.rename(stored)

    shown = paths.cell(run_id) / GAME
    shutil.rmtree(shown, ignore_errors=True)
    shutil.copytree(stored, shown, copy_function=_link)


def _link(stored: str, shown: str) -> None:
    try:
        os.link(stored, shown)
    except OSError:  # a file system without hard links
        shutil.copyfile(stored, shown)


def get(paths: BatchPaths, run_id: str, version: str | None) -> Files | None:
    """A cell's game just as it was judged, or None if it is missing or has been changed."""
    if not version:
        return None
    files = _game_in(paths.games / version, version)
    if files is None:
        files = _game_in(paths.cell(run_id) / GAME, version)
    return files


def _game_in(folder: Path, version: str) -> Files | None:
    if not folder.is_dir():
        return None
    files = read_whole(folder)
    if version_id(files) != version:
        files = {path: content for path, content in files.items() if Path(path).name not in LITTER}
    if version_id(files) != version:
        return None
    return files
