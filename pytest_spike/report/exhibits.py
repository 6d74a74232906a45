"""The files that the page loads for a cell. A page on disk can load a script but not data, so details are a script."""

import contextlib
import functools
import json
import shutil
from pathlib import Path
from typing import Any

from pytest_spike.analysis.cells import CellView
from pytest_spike.browser import standalone
from pytest_spike.core.package import Files, path_problem
from pytest_spike.core.text import digest, printable
from pytest_spike.pipeline import evidence
from pytest_spike.store.paths import replace_file

DETAILS = "details.js"
_LONGEST_SOURCE = 200_000  # bytes
_MOST_SOURCE = 2_000_000


@functools.cache
def _maker() -> str:
    """It changes with this file and with the player, so that what an earlier release made is made again."""
    return digest(Path(__file__).read_text("utf-8"), standalone.page({}, "").decode())


def screenshots(cell: CellView) -> list[str]:
    row = cell.entry.ended
    return [name for name in row.screenshots if not path_problem(name)] if row else []


def _sources(files: Files) -> list[dict[str, Any]]:
    """The smallest have their text, so that a library does not crowd out the game."""
    texts, room = {}, _MOST_SOURCE
    for path in sorted(files, key=lambda path: len(files[path])):
        room -= len(files[path])
        if room >= 0 and len(files[path]) <= _LONGEST_SOURCE and b"\0" not in files[path]:
            texts[path] = printable(files[path].decode(errors="replace").replace("\r\n", "\n"))
    return [{"path": path, "bytes": len(files[path]), "text": texts.get(path)} for path in files]


def _json_in(path: Path) -> Any:
    with contextlib.suppress(OSError, ValueError):
        return json.loads(path.read_bytes())
    return None


def _details(cell: CellView, source: Path, files: Files) -> dict[str, Any]:
    shots = screenshots(cell)
    last_play = Path(shots[0]).parent if shots else f"round-{cell.entry.round}"
    play = _json_in(source / last_play / evidence.VERDICT) or {}
    return {
        **{name: play.get(name, []) for name in ("moves", "warnings", "notes")},
        "sources": _sources(files),
        "fix": _json_in(source / evidence.FIX),
        "hadFix": cell.entry.round > 0,
    }


def _is_current(details: Path, stamp: bytes) -> bool:
    with contextlib.suppress(OSError), details.open("rb") as file:
        return file.readline() == stamp
    return False


def lay_out(cell: CellView, source: Path, folder: Path) -> None:
    """From the cell's own folder into `folder`, which is another one in a report on several batches."""
    record = cell.entry.record
    stamp = f"// {digest(_maker(), record and record.timestamp, screenshots(cell))}\n".encode()
    if record and _is_current(folder / DETAILS, stamp):
        return
    folder.mkdir(parents=True, exist_ok=True)
    for name in (evidence.TRANSCRIPT, *screenshots(cell)) if folder != source else ():
        if (source / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / name, folder / name)
    if not record:  # a run may be at work on it
        return
    player = source / evidence.PLAY_PAGE
    if player.is_file():
        replace_file(folder / evidence.PLAY_PAGE, standalone.renewed(player.read_bytes()))
    files = evidence.stored_game(source)
    replace_file(folder / DETAILS, stamp + f"gotDetails({json.dumps(_details(cell, source, files))});".encode())
