"""The server behind `spike rate`. Only a page that knows the secret in its address can add a rating."""

import json
import secrets
import threading
import time
from typing import Any

from pydantic import BaseModel, ValidationError

from pytest_spike.analysis.cells import CellView, StoredBatch
from pytest_spike.analysis.rating import blind_name, in_rating_order, worth_rating
from pytest_spike.analysis.summary import Summary, summarize
from pytest_spike.cli.serving import SANDBOX, Handler, Server
from pytest_spike.cli.stored import read_one
from pytest_spike.core.config import Settings
from pytest_spike.core.errors import Refusal
from pytest_spike.core.text import name_key, one_line, problems
from pytest_spike.report import rating
from pytest_spike.store import ratings

_HTML = "text/html; charset=utf-8"
_LONGEST_REQUEST = 100_000  # bytes
_SECONDS_HELD = 900  # for which a game that one person is shown is kept from the others


class _Turn(BaseModel):
    """What the page sends. With a game's `name` it is an answer, which is taken back if `works` is None."""

    by: str
    name: str | None = None
    works: bool | None = None
    stars: int | None = None
    note: str = ""


class RatingServer(Server):
    """Hands out one batch's games, and stores the answers."""

    def __init__(self, port: int, batch: StoredBatch, settings: Settings) -> None:
        super().__init__(port, _Handler)
        self.secret = secrets.token_urlsafe(18)
        self.games: dict[str, CellView] = {}  # by their blind names
        self._batch = batch
        self._settings = settings
        self._ledger_size = 0
        self._held: dict[str, tuple[str, float]] = {}  # by rater: their game, and since when
        self._lock = threading.Lock()

    def _summary(self) -> Summary:
        """The batch as it is now, since it may be running, and another process may be rating it."""
        paths = self._batch.paths
        size = paths.ledger.stat().st_size
        if size != self._ledger_size:
            self._batch = read_one(paths.records)
            self._ledger_size = size
        self._batch.state.take_ratings(ratings.read(paths).ratings)
        summary = summarize([self._batch], self._settings)
        self.games = {blind_name(cell): cell for cell in summary.cells if cell.entry.record}
        return summary

    def _store(self, turn: _Turn) -> None:
        cell = self.games.get(str(turn.name))
        if not cell or not cell.entry.record:
            raise Refusal("That game is not in the batch. Load the page again.")
        answer = turn.model_dump(exclude={"name"})
        version = cell.entry.record.version_id
        ratings.append(self._batch.paths, [ratings.Rating(run_id=cell.run_id, version_id=version, **answer)])

    def _next_game(self, turn: _Turn, summary: Summary) -> CellView | None:
        """The game that the rater has not answered yet, or has taken an answer back on, or else a new one."""
        rater = name_key(turn.by)
        own, _ = self._held.pop(rater, (None, 0))
        cell = self.games.get(turn.name or own or "")
        if not cell or turn.works is not None:
            taken = [name for name, since in self._held.values() if time.monotonic() - since < _SECONDS_HELD]
            cell = next(in_rating_order(summary, taken), None) or next(in_rating_order(summary), None)
        if cell:
            self._held[rater] = blind_name(cell), time.monotonic()
        return cell

    def take_turn(self, turn: _Turn) -> dict[str, Any]:
        with self._lock:
            if turn.name:
                self._store(turn)
            summary = self._summary()
            cell = self._next_game(turn, summary)
            raters = [name_key(each.by) for other in summary.cells for each in other.entry.ratings]
            return {
                "game": cell and rating.shown(cell),
                "rated": raters.count(name_key(turn.by)),
                "worth": sum(worth_rating(summary).values()),
            }


class _Handler(Handler):
    """Serves the page and the games, and takes the page's turns."""

    server: RatingServer

    def do_GET(self) -> None:
        if self.names_another_host:
            return self.answer(403)
        if self.path == "/":
            policy = "frame-ancestors 'none'"
            return self.answer(200, rating.page({}), content_type=_HTML, content_security_policy=policy)
        cell = self.server.games.get(self.path.removeprefix(f"/{rating.GAMES}/").removesuffix(".html"))
        if not cell:
            return self.answer(404)
        return self.answer(200, rating.player(cell), content_type=_HTML, content_security_policy=SANDBOX)

    def do_POST(self) -> None:
        own = f"http://{self.headers.get('host')}"
        knows_secret = secrets.compare_digest(self.headers.get("x-secret", "").encode(), self.server.secret.encode())
        if self.names_another_host or self.headers.get("origin", own) != own or not knows_secret:
            return self.answer(403, b"Open the whole address that `spike rate` printed last.")
        length = self.headers.get("content-length", "")
        if not length.isdecimal() or int(length) > _LONGEST_REQUEST:
            return self.answer(413, b"The answer is too long.")
        try:
            told = self.server.take_turn(_Turn.model_validate_json(self.rfile.read(int(length))))
        except ValidationError as error:
            return self.answer(400, problems(error)[0].encode())
        except (Refusal, OSError) as error:
            return self.answer(500, one_line(str(error)).encode())
        return self.answer(200, json.dumps(told).encode(), content_type="application/json")
