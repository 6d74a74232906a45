"""A cell's folder. Everything in it can be had again from the ledger, except the screenshots."""

import contextlib
import json
import os
import shutil
import traceback
from pathlib import Path

from pytest_spike.browser import standalone
from pytest_spike.core.judgement import Judgement
from pytest_spike.core.package import MAX_BYTES, MAX_FILES, Files, package_problem
from pytest_spike.core.text import one_line, printable, secrets_in, storable
from pytest_spike.templates.base import BaseTemplate

PLAY_PAGE, TRANSCRIPT, GAME, VERDICT = "play.html", "transcript.txt", "game", "verdict.json"


def keep_traceback(folder: Path, error: BaseException) -> str:
    """Returns a line about the error."""
    secrets = secrets_in(os.environ)
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "traceback.txt").write_text(storable("".join(traceback.format_exception(error)), secrets), "utf-8")
    return one_line(storable(f"{type(error).__name__}: {error}", secrets), 300) + " (see traceback.txt)"


def save_judgement(folder: Path, judgement: Judgement) -> list[str]:
    """Returns the screenshots' file names."""
    folder.mkdir(parents=True, exist_ok=True)
    told = json.dumps(judgement.model_dump(exclude={"screenshots", "browser_seconds"}), ensure_ascii=False, indent=1)
    (folder / VERDICT).write_text(told, "utf-8", "replace")
    for name, png in judgement.screenshots.items():
        (folder / f"{name}.png").write_bytes(png)
    return [f"{name}.png" for name in judgement.screenshots]


def save_game(folder: Path, files: Files, label: str, template: BaseTemplate) -> None:
    if package_problem(files):  # its paths cannot be trusted
        return
    shutil.rmtree(folder / GAME, ignore_errors=True)
    for name, content in files.items():
        (folder / GAME / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / GAME / name).write_bytes(content)
    if template.design and template.design.file in files:
        (folder / template.design.file).write_bytes(files[template.design.file])
    if "index.html" in files:
        (folder / PLAY_PAGE).write_bytes(standalone.page(files, label))


def load_game(folder: Path) -> tuple[dict[str, bytes], str | None]:
    """A folder's files, or the reason why it is no game. Nothing is read through a link, or beyond the limits."""
    files: dict[str, bytes] = {}
    waiting, room = [folder], MAX_BYTES
    while waiting and len(files) <= MAX_FILES and room >= 0:
        for path in sorted(waiting.pop().iterdir()):
            name = path.relative_to(folder).as_posix()
            if path.name in (".git", ".DS_Store"):
                continue
            if path.is_symlink() or not (path.is_dir() or path.is_file()):
                return {}, f"{name!r} is a link or a special file; a game holds plain files only"
            if path.is_dir():
                waiting.append(path)
            elif len(files) <= MAX_FILES and room >= 0:
                with path.open("rb") as file:
                    files[name] = file.read(room + 1)
                room -= len(files[name])
    return files, package_problem(files)


class Transcript:
    """Each message once. A resumed cell replays its conversation, and so writes this anew."""

    def __init__(self, folder: Path, heading: str) -> None:
        self._path = folder / TRANSCRIPT
        folder.mkdir(parents=True, exist_ok=True)
        self._path.write_text(f"{heading}\n", "utf-8-sig")  # the mark tells a browser the encoding

    def __call__(self, speaker: str, text: str) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write(f"\n===== {speaker} =====\n{printable(text)}\n")
