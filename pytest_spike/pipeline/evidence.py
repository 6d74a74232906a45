"""A cell's folder. Everything in it can be had again from the ledger, except the screenshots."""

import contextlib
import difflib
import json
import shutil
import traceback
from collections.abc import Sequence
from pathlib import Path

from pytest_spike.browser import standalone
from pytest_spike.core.layers import layered
from pytest_spike.core.package import Files
from pytest_spike.core.text import one_line, printable
from pytest_spike.core.verdict import Judgement
from pytest_spike.gates.template import Template
from pytest_spike.store.games import GAME
from pytest_spike.system.folders import Found, read_folder, write_folder
from pytest_spike.system.privacy import Privacy

PLAY_PAGE = "play.html"
TRANSCRIPT = "transcript.txt"
VERDICT = "verdict.json"
FIX = "fix.json"
SITE = "site"
_LONGEST_COMPARED = 5_000  # lines of a file
_LONGEST_DIFF = 200_000  # characters


def keep_traceback(folder: Path, error: BaseException, privacy: Privacy) -> str:
    """Write an error's traceback into a cell's folder, and return a line about it."""
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "traceback.txt").write_text(privacy.hide("".join(traceback.format_exception(error))), "utf-8")
    return one_line(privacy.hide(f"{type(error).__name__}: {error}"), 300) + " (see traceback.txt)"


def save_judgement(folder: Path, judgement: Judgement) -> list[str]:
    """Write a verdict and its screenshots into a folder. Returns the screenshots' file names."""
    folder.mkdir(parents=True, exist_ok=True)
    told = judgement.model_dump(exclude={"screenshots", "browser_seconds", "lacking"}) | {
        "verdict": layered(judgement.verdict)
    }
    told["goal"] = judgement.verdict.goal
    (folder / VERDICT).write_text(json.dumps(told, ensure_ascii=False, indent=1), "utf-8", "replace")
    for name, png in judgement.screenshots.items():
        (folder / f"{name}.png").write_bytes(png)
    return [f"{name}.png" for name in judgement.screenshots]


def last_seed(folder: Path) -> int:
    """The seed of a cell's last play, with which its verdict is seen again."""
    verdicts = sorted(folder.glob(f"round-*/{VERDICT}"))
    with contextlib.suppress(ValueError, LookupError, TypeError):
        return int(json.loads(verdicts[-1].read_bytes())["seed"])
    return 0


def show_design(folder: Path, files: Files, template: Template) -> None:
    if template.design and template.design.file in files:
        (folder / template.design.file).write_bytes(files[template.design.file])


def player_page(files: Files, label: str, template: Template, libraries: Sequence[str] = (), links: str = "") -> bytes:
    """The page that plays a game. It holds the libraries at these addresses, and those that the game names."""
    packed = template.libraries.loaded_by(files, libraries) if template.libraries else {}
    return standalone.page(files, label, template.setup, packed, links)


def show_game(folder: Path, files: Files, label: str, template: Template, libraries: Sequence[str] = ()) -> None:
    """Write the page that plays a game, and with a build step the site itself."""
    if template.recipe:
        shutil.rmtree(folder / SITE, ignore_errors=True)
        write_folder(folder / SITE, files)
    (folder / PLAY_PAGE).unlink(missing_ok=True)
    if "index.html" in files:
        (folder / PLAY_PAGE).write_bytes(player_page(files, label, template, libraries))


def _diff(path: str, before: bytes, after: bytes) -> list[str]:
    old, new = (content.decode(errors="replace").splitlines() for content in (before, after))
    if max(len(old), len(new)) > _LONGEST_COMPARED or b"\0" in before + after:
        return [f"+++ {path}: changed, from {len(before):,} to {len(after):,} bytes"]
    return list(difflib.unified_diff(old, new, path, path, lineterm=""))


def save_fix(folder: Path, asked: list[str], before: Files, after: Files) -> None:
    """Write what the fix round was asked to fix, and what it changed."""
    changed = sorted(path for path in {*before, *after} if before.get(path) != after.get(path))
    lines = [line for path in changed for line in _diff(path, before.get(path, b""), after.get(path, b""))]
    fix = {"asked": asked, "diff": printable("\n".join(lines))[:_LONGEST_DIFF]}
    (folder / FIX).write_text(json.dumps(fix), "utf-8")


def stored_game(folder: Path) -> Files:
    """A cell's game, whatever its template, as far as is worth showing."""
    if not (folder / GAME).is_dir():
        return {}
    return read_folder(folder / GAME, 50 * 2**20, 500).files


def read_game(folder: Path, template: Template, *, with_hidden: bool = True) -> Found:
    """Read a game's folder, no further than the template's limits."""
    scaffold = template.scaffold
    limit = template.limits
    return read_folder(
        folder,
        limit.megabytes * 2**20 + sum(map(len, scaffold.values())),
        limit.files + len(scaffold),
        with_hidden=with_hidden,
    )


class Transcript:
    """Writes each message of a cell once. A resumed cell replays its conversation, and so writes it anew."""

    def __init__(self, folder: Path, heading: str) -> None:
        self._path = folder / TRANSCRIPT
        folder.mkdir(parents=True, exist_ok=True)
        self._path.write_text(f"{heading}\n", "utf-8-sig")  # the mark tells a browser the encoding

    def __call__(self, speaker: str, text: str) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write(f"\n===== {speaker} =====\n{printable(text)}\n")
