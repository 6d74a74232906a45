"""One batch takes over all that another has paid for, without the other's verdicts. The other is only read."""

import contextlib
import shutil
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from pytest_spike.browser import standalone
from pytest_spike.core.briefs import Brief
from pytest_spike.core.contender import Contender, TemplateFacts
from pytest_spike.core.errors import Refusal
from pytest_spike.core.package import version_id
from pytest_spike.core.records import FORMAT, RunRecord, usage_of
from pytest_spike.core.text import count
from pytest_spike.core.verdict import NO_GAME, REVISION
from pytest_spike.pipeline.evidence import FIX, PLAY_PAGE, TRANSCRIPT, last_seed
from pytest_spike.store import games, ratings, rows
from pytest_spike.store.cell_state import CellState
from pytest_spike.store.paths import BatchPaths
from pytest_spike.store.replay import read_rows
from pytest_spike.store.rows import Row
from pytest_spike.store.state import State
from pytest_spike.store.store import Ledger
from pytest_spike.store.verdicts import counting_verdict, parts_of

_COPIED_AS_THEY_ARE = (
    rows.RequestRow | rows.ReplyRow | rows.ShelvedRow | rows.OpinionRow | rows.FreezeRow | rows.OverrulingRow
)


class NewJudge(NamedTuple):
    """The template of the new batch."""

    facts: TemplateFacts
    prompts: str
    scaffold: str | None
    briefs: Mapping[str, Brief]  # whose goals take the place of the stored ones


def _mark(row: Row) -> tuple[object, ...]:
    """What tells a row from all others, and is the same in its copy."""
    return row.type, row.ts, _cell_of(row)


def _cell_of(row: Row) -> str | None:
    if isinstance(row, rows.BuildRow):
        return row.build.run_id
    return getattr(row, "run_id", None)


class Takeover:
    """Copies one batch's rows and files into another.

    It can be done again after a crash, or after the origin has grown: only what is missing is added.
    """

    def __init__(self, origin: BatchPaths, state: State, judge: NewJudge) -> None:
        self._origin = origin
        self._state = state
        self._judge = judge
        self._rows = read_rows(origin.ledger)
        self._last_reply = {row.run_id: row.ts for row in self._rows if isinstance(row, rows.ReplyRow) and row.reply}
        for record in state.adopted:
            self._add_rows_of(record)
        self.contenders = {name: self._contender(each) for name, each in state.contenders.items()}
        self._refuse_verdicts_without_games()

    def _add_rows_of(self, record: RunRecord) -> None:
        """Stand in for the rows of a record that the origin's ledger has lost: its cost, its build and its verdict."""
        entry = self._state[record.run_id]
        ts = self._state.runs[0].ts
        if entry.spend.known is None:
            cost = rows.ReplyRow(
                ts=ts,
                id=record.run_id,
                run_id=record.run_id,
                model=record.model,
                purpose="build",
                key="record",
                seconds=0,
                usage=usage_of(record),
                cost_yuan=record.cost_yuan,
                uncertain_yuan=record.cost_uncertain_yuan,
            )
            self._rows.append(cost)

        build, verdict = parts_of(record.as_judged, {})
        entry.built = rows.BuildRow(build=build, ts=ts)
        entry.verdicts = [verdict.model_copy(update={"ts": ts})]
        self._rows.append(entry.built)
        if record.overruled and not entry.overruling:
            why = record.overruled.why
            self._rows.append(rows.OverrulingRow(ts=ts, run_id=record.run_id, passed=record.pass_gate, why=why))

    def _refuse_verdicts_without_games(self) -> None:
        entries = self._state.cells.values()
        gameless = sum(any(row.by == "runner" and not row.version_id for row in each.verdicts) for each in entries)
        if gameless:
            raise Refusal(
                f"{count(gameless, 'cell')} of {self._origin.batch_id} got a verdict from a runner and stored no game, "
                "so the batch cannot be judged again. Have the runner return source_project, in a new batch."
            )

    def _contender(self, old: Contender) -> Contender:
        new = old.but(judged_again_from=self._origin.batch_id)
        if self._judge.facts.surface == self._state.runs[-1].template.surface:
            return new
        # The cells that are still to be built will be built for the new template.
        return new.but(prompts=old.prompts and self._judge.prompts, scaffold=self._judge.scaffold)

    def _briefs(self, stored: Mapping[str, Brief]) -> dict[str, Any]:
        briefs = dict(stored)
        for name in stored.keys() & self._judge.briefs.keys():
            today = self._judge.briefs[name]
            briefs[name] = today.model_copy(update={"text": stored[name].text, "start_files": stored[name].start_files})
        return rows.brief_fields(briefs)

    def run_row(self, old: rows.RunRow, paths: BatchPaths) -> rows.RunRow:
        """One of the origin's runs, as the new batch has it."""
        changes = {
            "format": FORMAT,
            "records": paths.records.name,
            "template": self._judge.facts,
            "contenders": {name: self._contender(each) for name, each in old.contenders.items()},
            "flags": old.flags | {"template": self._judge.facts.reference},
            **self._briefs({name: old.brief(name) for name in old.briefs}),
            "origin": self._origin.batch_id,
            "is_taken_over": True,
        }
        return old.model_copy(update=changes)

    def copy_into(self, ledger: Ledger) -> None:
        """Append the origin's rows that the ledger lacks, except for cells that have gone on in the new batch."""
        there = read_rows(ledger.paths.ledger)
        known = set(map(_mark, there))
        originals = set(map(_mark, self._rows))
        gone_on = {row.run_id for row in there if isinstance(row, rows.RequestRow) and _mark(row) not in originals}
        with ledger.in_one_go():
            for old in self._rows:
                if _cell_of(old) in gone_on:
                    continue
                for row in self._copies(old, ledger.paths):
                    if _mark(row) not in known:
                        ledger.append(row)
        self._copy_ratings(ledger)

    def _copy_ratings(self, ledger: Ledger) -> None:
        there = ratings.read(ledger.paths).ratings
        known = {(rating.ts, rating.run_id, rating.by) for rating in there}
        origins = ratings.read(self._origin).ratings
        missing = [rating for rating in origins if (rating.ts, rating.run_id, rating.by) not in known]
        if missing:
            ratings.append(ledger.paths, missing)
            ledger.state.take_ratings(missing)

    def _copies(self, row: Row, paths: BatchPaths) -> Iterator[Row]:
        """What one of the origin's rows becomes in the new batch, which may be nothing."""
        if isinstance(row, rows.RunRow):
            yield self.run_row(row, paths)
        elif isinstance(row, rows.BuildRow):
            yield from self._built(row, paths)
        elif isinstance(row, rows.PlayRow) and self._was_answered(row):
            yield row.model_copy(update={"is_taken_over": True, "screenshots": []})
        elif isinstance(row, _COPIED_AS_THEY_ARE):
            yield row.model_copy()

    def _was_answered(self, play: rows.PlayRow) -> bool:
        """Whether an unfinished cell needs this result of the old gates, to replay its conversation."""
        was_told = play.key.startswith("check:") or not play.verdict.passed
        is_followed = play.run_id in self._last_reply and play.ts < self._last_reply[play.run_id]
        return was_told and is_followed and not self._state[play.run_id].built

    def _built(self, row: rows.BuildRow, paths: BatchPaths) -> Iterator[Row]:
        build = row.build
        entry = self._state[build.run_id]
        contender = self.contenders.get(build.model)
        changes = {"evidence": paths.evidence(build.run_id), "settings_hash": contender and contender.hash}
        yield row.model_copy(update={"build": build.model_copy(update=changes), "seed": self._seed_of(row)})

        verdict = counting_verdict(build, entry.verdicts)
        if verdict and self._has_no_game(entry, verdict):  # so no gate can change its verdict
            run = self._state.runs[-1].model_copy(
                update={
                    "template": self._judge.facts,
                    "contenders": self.contenders,
                    **self._briefs(self._state.briefs),
                }
            )
            changes = {"surface": run.template.surface, "fingerprint": run.fingerprint(entry.model, entry.brief)}
            yield verdict.model_copy(update=changes | {"screenshots": [], "revision": REVISION})

    def _seed_of(self, row: rows.BuildRow) -> int:
        if row.seed is None:
            return last_seed(self._origin.cell(row.build.run_id))
        return row.seed

    def _has_no_game(self, entry: CellState, row: rows.VerdictRow) -> bool:
        if row.verdict.passed:
            return False
        if row.verdict.stage == NO_GAME or not entry.stored_game:
            return True
        was_stored = (self._origin.cell(row.run_id) / games.GAME).is_dir()
        return row.verdict.gate == "structure" and not was_stored  # it was over the limits

    def copy_files(self, paths: BatchPaths, run_id: str) -> None:
        """Copy a cell's game, and the story of its building."""
        paths.cell(run_id).mkdir(parents=True, exist_ok=True)
        for name in (TRANSCRIPT, FIX):
            with contextlib.suppress(FileNotFoundError):
                shutil.copyfile(self._origin.cell(run_id) / name, paths.cell(run_id) / name)
        version = self._state[run_id].stored_game
        files = games.get(self._origin, run_id, version)
        player = self._origin.cell(run_id) / PLAY_PAGE
        if not files and player.is_file():  # someone has edited the game, but its player page has it whole
            files = standalone.unpack(player.read_bytes())
        if files and version_id(files) == version:
            games.put(paths, run_id, files)
