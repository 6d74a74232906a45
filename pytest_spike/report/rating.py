"""The page on which a person rates games blind: served by `spike rate`, or as a file in the report's folder."""

import itertools
import json
from pathlib import Path
from typing import Any

from pytest_spike.analysis.cells import CellView
from pytest_spike.analysis.rating import blind_name, in_rating_order, worth_rating
from pytest_spike.analysis.summary import Summary
from pytest_spike.browser import standalone
from pytest_spike.core.text import digest, printable
from pytest_spike.pipeline.evidence import PLAY_PAGE
from pytest_spike.store.paths import replace_file

PAGE = "rate.html"
GAMES = "rate"  # the folder of the games that it shows
_MOST_GAMES = 40
_ASSETS = Path(__file__).with_name("assets")
_NO_PAGE = {"index.html": b"<p>This game has no page that can be opened."}


def page(data: dict[str, Any]) -> bytes:
    """With `games` in the data it keeps the answers itself, and without them it asks the server."""
    html, style, script = ((_ASSETS / f"rate.{kind}").read_text("utf-8") for kind in ("html", "css", "js"))
    embedded = json.dumps(data).replace("<", "\\u003c")
    return html.replace("/*STYLE*/", style).replace("/*SCRIPT*/", script).replace("/*DATA*/", embedded).encode()


def _stored_player(cell: CellView) -> Path | None:
    """Never at a path that only a records file names."""
    path = cell.batch.paths.cell(cell.run_id) / PLAY_PAGE
    return path if cell.entry.cell and path.is_file() else None


def has_games(summary: Summary) -> bool:
    return any(cell.entry.stored_game and _stored_player(cell) for cell in summary.cells)


def player(cell: CellView) -> bytes:
    """A cell's player page, without the cell's name."""
    stored = _stored_player(cell)
    if not stored:
        return standalone.page(_NO_PAGE, "Game")
    return standalone.renewed(stored.read_bytes(), label="Game")


def shown(cell: CellView) -> dict[str, str]:
    """All that a rater is told of a game."""
    return {"name": blind_name(cell), "brief": printable(cell.brief.text or cell.variant)}


def write(summary: Summary, folder: Path) -> None:
    """Write the page for someone who has only the folder, with the games that are most worth rating."""
    if not has_games(summary):
        return
    cells = list(itertools.islice(in_rating_order(summary), _MOST_GAMES))
    wanted = {f"{blind_name(cell)}.html": cell for cell in cells}
    (folder / GAMES).mkdir(parents=True, exist_ok=True)
    for path in (folder / GAMES).glob("g*.html"):
        if path.name not in wanted:
            path.unlink(missing_ok=True)
    for name, cell in wanted.items():
        replace_file(folder / GAMES / name, player(cell))
    games = list(map(shown, cells))
    data = {"games": games, "worth": sum(worth_rating(summary).values()), "id": digest(summary.name)[:16]}
    replace_file(folder / PAGE, page(data))
