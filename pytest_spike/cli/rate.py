"""`spike rate`: people play games and rate them blind, or add the ratings that they made elsewhere."""

import re
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path

from pytest_spike.analysis.cells import CellView
from pytest_spike.analysis.rating import blind_name, worth_rating
from pytest_spike.analysis.summary import Summary, summarize
from pytest_spike.cli import stored
from pytest_spike.cli.rating_server import RatingServer
from pytest_spike.core.errors import Refusal
from pytest_spike.core.text import count, digest, name_key, one_line
from pytest_spike.experiment import settings
from pytest_spike.report import rating
from pytest_spike.store import ratings
from pytest_spike.store.paths import shown
from pytest_spike.store.ratings import LONGEST_NAME, LONGEST_NOTE, Rating
from pytest_spike.system.importing import project_root
from pytest_spike.system.tables import Row, read_table

_YES = ("yes", "y", "true", "1", "是")
_NO = ("no", "n", "false", "0", "否")
_DEFUSED = re.compile(r"^'(?=\s*[=+\-@])")  # the page keeps a spreadsheet from running text as a formula


def _rating_of(row: Row, cells: Mapping[str, CellView], table: str) -> Rating:
    values = row.values
    cell = cells.get(values["run_id"])
    if not cell or not cell.entry.record:
        what = (
            "has no verdict yet" if cell else f"is not in the batch {next(iter(cells.values())).batch.paths.batch_id}"
        )
        raise Refusal(f"{row.place}: {one_line(values['run_id'], 100)} {what}. Correct the row, or check --in.")
    works = values["works"].casefold()
    if works not in (*_YES, *_NO):
        raise Refusal(f"{row.place}: works is “{one_line(works, 40)}”. Write yes or no.")
    if works in _YES and cell.entry.record.has_no_game:
        raise Refusal(f"{row.place}: {cell.run_id} handed in no game, so it cannot work. Correct the row.")
    stars = values.get("stars", "").removesuffix(".0")
    if stars not in ("", *"12345"):
        raise Refusal(f"{row.place}: stars is “{one_line(stars, 40)}”. Write 1 to 5, or leave it empty.")
    by, note = (_DEFUSED.sub("", values.get(column, "")) for column in ("by", "note"))
    if len(by) > LONGEST_NAME or len(note) > LONGEST_NOTE:
        raise Refusal(f"{row.place} is too long. A name has up to {LONGEST_NAME} characters, a note {LONGEST_NOTE}.")
    return Rating(
        run_id=cell.run_id,
        version_id=cell.entry.record.version_id,
        by=by,
        works=works in _YES,
        stars=int(stars) if stars else None,
        note=note,
        table=table,
    )


def _add(path: Path, summary: Summary) -> None:
    """Add all of a table's ratings that are new, or with any fault in it none."""
    [batch] = summary.batches
    cells = {cell.run_id: cell for cell in summary.cells}
    cells |= {blind_name(cell): cell for cell in summary.cells if cell.entry.record}
    rows = read_table(path, ["run_id", "works", "by"])
    table = digest([row.values for row in rows])[:16]
    given: dict[tuple[str, str], Rating] = {}
    for row in rows:
        each = _rating_of(row, cells, table)
        if given.setdefault((each.run_id, name_key(each.by)), each).works != each.works:
            raise Refusal(f"{row.place}: {one_line(each.by)} has given this game the other answer above. Keep one.")

    def is_new(each: Rating) -> bool:
        known = batch.state[each.run_id].answers.get(name_key(each.by))
        return not known or (known.works, known.stars, known.note) != (each.works, each.stars, each.note)

    was_added = any(each.table == table for each in ratings.read(batch.paths).ratings)
    new = [] if was_added else list(filter(is_new, given.values()))
    if new:
        ratings.append(batch.paths, new)
    print(f"Added {count(len(new), 'rating')}; {len(given) - len(new)} had been added before.")


def rate(options: Namespace) -> int:
    batch = stored.one(options.input)
    today = settings.load(options.spike_config, project_root())
    summary = summarize([batch], today)
    if options.add:
        for path in options.add:
            _add(path, summarize([stored.read_one(batch.paths.records)], today))
    elif not rating.has_games(summary):
        fix = "Run the batch first, or add ratings that were made elsewhere with --add."
        raise Refusal(f"{shown(batch.paths.records)} has no stored game to play. {fix}")
    else:
        server = RatingServer(options.port, batch, today)
        worth = f"Worth rating: {count(sum(worth_rating(summary).values()), 'game')}"
        server.serve_until_stopped(f"Rate {summary.name} at {server.address}/#{server.secret} until Ctrl-C. {worth}.")
    stored.report_again(batch, today)
    return 0
