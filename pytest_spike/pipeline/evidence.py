"""A cell's folder. Everything in it can be had again from the ledger, except the screenshots."""

import contextlib
import difflib
import json
import shutil
import traceback
from pathlib import Path

from pytest_spike.browser import standalone
from pytest_spike.core.folders import Found, read_folder, write_folder
from pytest_spike.core.judgement import Judgement
from pytest_spike.core.package import Files
from pytest_spike.core.privacy import Privacy
from pytest_spike.core.text import one_line, printable
from pytest_spike.templates.base import BaseTemplate

PLAY_PAGE, TRANSCRIPT, GAME, VERDICT, FIX = "play.html", "transcript.txt", "game", "verdict.json", "fix.json"
_LONGEST_COMPARED = 5_000  # lines of a file
_LONGEST_DIFF = 200_000  # characters


def keep_traceback(folder: Path, error: BaseException, privacy: Privacy) -> str:
    """Write an error's traceback into a cell's folder, and return a line about it."""
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "traceback.txt").write_text(privacy.hide("".join(traceback.format_exception(error))), "utf-8")
    return one_line(privacy.hide(f"{type(error).__name__}: {error}"), 300) + " (see traceback.txt)"


def save_judgement(folder: Path, judgement: Judgement) -> list[str]:
    """Returns the screenshots' file names."""
    folder.mkdir(parents=True, exist_ok=True)
    told = json.dumps(judgement.model_dump(exclude={"screenshots", "browser_seconds"}), ensure_ascii=False, indent=1)
    (folder / VERDICT).write_text(told, "utf-8", "replace")
    for name, png in judgement.screenshots.items():
        (folder / f"{name}.png").write_bytes(png)
    return [f"{name}.png" for name in judgement.screenshots]


def last_seed(folder: Path) -> int:
    """That of a cell's last play, so that its verdict is seen again."""
    verdicts = sorted(folder.glob(f"round-*/{VERDICT}"))
    return Judgement.model_validate_json(verdicts[-1].read_bytes()).seed if verdicts else 0


def save_game(folder: Path, files: Files, label: str, template: BaseTemplate) -> None:
    if template.package_problem(files):  # its paths cannot be trusted
        return
    shutil.rmtree(folder / GAME, ignore_errors=True)
    write_folder(folder / GAME, files)
    if template.design and template.design.file in files:
        (folder / template.design.file).write_bytes(files[template.design.file])
    if "index.html" in files:
        (folder / PLAY_PAGE).write_bytes(standalone.page(files, label, template.setup.window))


def _diff(path: str, before: bytes, after: bytes) -> list[str]:
    old, new = (content.decode(errors="replace").splitlines() for content in (before, after))
    if max(len(old), len(new)) > _LONGEST_COMPARED or b"\0" in before + after:
        return [f"+++ {path}: changed, from {len(before):,} to {len(after):,} bytes"]
    return list(difflib.unified_diff(old, new, path, path, lineterm=""))


def save_fix(folder: Path, asked: list[str], before: Files, after: Files) -> None:
    """What the fix round was asked to mend, and what it changed."""
    changed = sorted(path for path in {*before, *after} if before.get(path) != after.get(path))
    lines = [line for path in changed for line in _diff(path, before.get(path, b""), after.get(path, b""))]
    fix = {"asked": asked, "diff": printable("\n".join(lines))[:_LONGEST_DIFF]}
    (folder / FIX).write_text(json.dumps(fix), "utf-8")


def stored_game(folder: Path) -> Files:
    """That of a cell, whatever its template, as far as is worth showing."""
    return read_folder(folder / GAME, 50 * 2**20, 500).files if (folder / GAME).is_dir() else {}


def read_game(folder: Path, template: BaseTemplate, *, with_hidden: bool = True) -> Found:
    """Nothing is read beyond the limits."""
    scaffold, limit = template.scaffold(), template.size_limit
    return read_folder(
        folder,
        limit.megabytes * 2**20 + sum(map(len, scaffold.values())),
        limit.files + len(scaffold),
        with_hidden=with_hidden,
    )


def load_game(folder: Path, template: BaseTemplate) -> tuple[dict[str, bytes], str | None]:
    """A folder's files, laid over the scaffold, or the reason why it is no game."""
    found = read_game(folder, template)
    if found.left_out:
        return {}, f"{found.left_out[0]!r} is a link to elsewhere or a special file; a game holds plain files only"
    files = {**template.scaffold(), **found.files}
    return files, template.package_problem(files)


class Transcript:
    """Each message once. A resumed cell replays its conversation, and so writes this anew."""

    def __init__(self, folder: Path, heading: str) -> None:
        self._path = folder / TRANSCRIPT
        folder.mkdir(parents=True, exist_ok=True)
        self._path.write_text(f"{heading}\n", "utf-8-sig")  # the mark tells a browser the encoding

    def __call__(self, speaker: str, text: str) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write(f"\n===== {speaker} =====\n{printable(text)}\n")
