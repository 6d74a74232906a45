"""A batch from games that exist already. It makes no request."""

import contextlib
import shlex
import sys
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pytest_spike.analysis.cells import StoredBatch
from pytest_spike.core.briefs import Brief
from pytest_spike.core.cells import Cell, repeats
from pytest_spike.core.config import BatchConfig, Settings
from pytest_spike.core.contender import IMPORTED, Contender, brief_changes
from pytest_spike.core.errors import Refusal
from pytest_spike.core.package import version_id
from pytest_spike.core.text import count, name_key, one_line, well_formed
from pytest_spike.engine.folders import judge_cells
from pytest_spike.engine.layout import FoundGame
from pytest_spike.engine.run_row import machine
from pytest_spike.gates.briefs_file import as_name
from pytest_spike.gates.template import Template
from pytest_spike.generators.folder import ImportedGenerator
from pytest_spike.judging.judge import Judge
from pytest_spike.judging.pool import Pool
from pytest_spike.listener import Listener
from pytest_spike.store import rows
from pytest_spike.store.paths import BatchPaths, shown
from pytest_spike.store.records_file import RecordsFile
from pytest_spike.store.state import State
from pytest_spike.store.store import Ledger

_PREFIX = BatchConfig().game_id_prefix


def _key(name: str) -> str:
    """A folder called space-invaders is that of the brief Space Invaders."""
    return name_key(name).replace("-", "").replace("_", "")


class _Arrival(NamedTuple):
    """A game in the folder, and what the layout says of it."""

    model: str
    brief: Brief
    source: rows.Imported
    generator: ImportedGenerator


def _overview(arrivals: list[_Arrival]) -> str:
    """So that a wrong layout is seen before its games are judged."""
    models = ", ".join(dict.fromkeys(each.model for each in arrivals))
    briefs = ", ".join(dict.fromkeys(each.brief.name for each in arrivals))
    return f"Models: {one_line(models, 200)}. Briefs: {one_line(briefs, 200)}."


def _known_cells(arrivals: list[_Arrival], state: State, batch: str) -> dict[int, Cell]:
    """The cells that some of the games have already, by their index: as they are in the same place, or have moved."""
    earlier = state.runs[-1].imported if state.runs else {}
    sources = {cell: source for run_id, source in earlier.items() if (cell := state[run_id].cell)}
    by_place = {(source.folder, source.path): cell for cell, source in sources.items()}
    known = {}
    for index, each in enumerate(arrivals):
        cell = by_place.get((each.source.folder, each.source.path))
        if not cell:
            continue
        if (name_key(cell.model), cell.variant) != (name_key(each.model), each.brief.name):
            was = f"{each.source.path} is in {batch} as the model {cell.model} and the brief {cell.variant}"
            raise Refusal(f"{was}. Give the same --layout and --briefs, or use another --out.")
        if state[cell.run_id].built and sources[cell].version != each.source.version:
            fix = "To count both versions, rename the new one. To count only the new one, use another --out."
            raise Refusal(f"{each.source.path} has changed since {batch} judged it. {fix}")
        known[index] = cell
        del sources[cell]

    moved = defaultdict(list)
    for cell, source in sources.items():
        moved[name_key(cell.model), cell.variant, source.version].append(cell)
    for index, each in enumerate(arrivals):
        same = moved[name_key(each.model), each.brief.name, each.source.version]
        if index not in known and same:
            known[index] = same.pop(0)
    return known


def _cells_of(arrivals: list[_Arrival], state: State, batch: str) -> dict[Cell, _Arrival]:
    """A game that an earlier run has seen keeps its cell, and a new one gets its model's next repeat."""
    known = _known_cells(arrivals, state, batch)
    earlier = [entry.cell for entry in state.cells.values() if entry.cell]
    spellings = {name_key(cell.model): cell.model for cell in earlier}
    taken = Counter((cell.model, cell.variant) for cell in earlier)
    cells = {}
    for index, each in enumerate(arrivals):
        model = spellings.setdefault(name_key(each.model), each.model)
        if index not in known:
            taken[model, each.brief.name] += 1
            known[index] = repeats(_PREFIX, model, each.brief.name, taken[model, each.brief.name])[-1]
        cells[known[index]] = each
    return cells


class Importing:
    """Judges the games of a folder into a batch. Run again, it judges only those that have no verdict."""

    def __init__(
        self,
        folder: Path,
        paths: BatchPaths,
        template: Template,
        briefs: Mapping[str, Brief],
        settings: Settings,
        listener: Listener,
    ) -> None:
        self.goal: str | None = None  # of the briefs that have none
        self._folder = folder
        self._paths = paths
        self._template = template
        self._known = {_key(name): brief for name, brief in briefs.items()}
        self._goals = {key: brief.goal for key, brief in self._known.items()}
        self._settings = settings
        self._listener = listener
        self._facts = template.facts(settings.limits.search_frames)

    async def run(self, games: list[FoundGame], pool: Pool) -> StoredBatch:
        with Ledger.open(self._paths) as ledger:
            state = ledger.state
            records = RecordsFile.read(self._paths.records)
            self._known = {_key(name): brief for name, brief in state.briefs.items()} | self._known
            arrivals = [self._arrival(game) for game in games]
            self._listener.say(_overview(arrivals))
            cells = _cells_of(arrivals, state, shown(self._paths.records))
            run = self._run_row(cells, state, command=ledger.privacy.hide(shlex.join(["spike", *sys.argv[1:]])))
            self._refuse_another_batch(run, state, records)
            judge = Judge(pool, self._template, self._settings.limits, owes_libraries=True)
            ledger.append(run)

            todo = {cell: each.generator for cell, each in cells.items() if not state[cell.run_id].record}
            self._listener.say(f"{count(len(games), 'game')}, {len(todo):,} still to be judged")
            await judge_cells(todo, ledger, judge, records, self._listener)
        return StoredBatch(self._paths, state)

    def _arrival(self, game: FoundGame) -> _Arrival:
        tags = {name: well_formed(word) for name, word in game.words.items()}
        folder = well_formed(self._folder.resolve().name)
        model = tags.pop("model", folder)
        brief = self._brief(tags.pop("brief", "game"))
        generator = ImportedGenerator(game.path, self._template)
        version = ""
        with contextlib.suppress(OSError):  # it is told when the game is judged
            version = version_id(generator.own_files())
        path = well_formed(game.path.relative_to(self._folder).as_posix())
        return _Arrival(model, brief, rows.Imported(path=path, folder=folder, version=version, tags=tags), generator)

    def _brief(self, word: str) -> Brief:
        brief = self._known.setdefault(_key(word), Brief(name=as_name(word)))
        return brief.model_copy(update={"goal": self._goals.get(_key(word)) or self.goal or brief.goal})

    def _run_row(self, arrivals: Mapping[Cell, _Arrival], state: State, command: str) -> rows.RunRow:
        cells = [entry.cell for entry in state.cells.values() if entry.cell]
        new_cells = [cell for cell in arrivals if not state[cell.run_id].cell]
        imported = dict(state.runs[-1].imported) if state.runs else {}
        imported |= {cell.run_id: each.source for cell, each in arrivals.items()}
        briefs = state.briefs | {each.brief.name: each.brief for each in arrivals.values()}
        taken = Counter((cell.model, cell.variant) for cell in (*cells, *new_cells))
        models = list(dict.fromkeys(model for model, _ in taken))
        limits = self._settings.limits
        unasked = partial(rows.ModelFacts, role="cheap", api="", host="", sent={}, tariff=None)
        return rows.RunRow(
            records=self._paths.records.name,
            command=command,
            source="real",
            template=self._facts,
            contenders={
                model: Contender(source="real", generator=IMPORTED, runner=IMPORTED, id=model) for model in models
            },
            **rows.brief_fields(briefs),
            imported=imported,
            prefix=_PREFIX,
            flags={"concurrency": limits.browsers, "template": self._template.reference},
            limits=limits.model_dump(),
            experiment=self._settings.experiment.model_dump(exclude={"template"}),
            deviations=[],
            models={model: unasked(id=model) for model in models},
            variants=list(briefs),
            n=max(taken.values()),
            new_cells=new_cells,
            todo=len(new_cells) + sum(not state[cell.run_id].record for cell in cells),
            expected_seconds=0,
            budget=None,
            machine=machine(),
        )

    def _refuse_another_batch(self, run: rows.RunRow, state: State, records: RecordsFile) -> None:
        name = shown(self._paths.records)
        holds_another = bool(records.records or records.damage)
        if state.runs:
            holds_another = not state.runs[-1].is_import or bool(state.runs[-1].origin)
        if holds_another:
            raise Refusal(f"{name} holds a batch that was not imported. Use another --out.")
        if not state.runs:
            return

        judged = {entry.brief for entry in state.cells.values() if entry.record}
        old = {name: brief for name, brief in state.briefs.items() if name in judged}
        changes = [each for each in brief_changes(old, {name: run.brief(name) for name in old}) if each.field == "goal"]
        changes += state.runs[-1].template.changes(self._facts) if judged else []
        if changes:
            raise Refusal(f"{name} was judged otherwise: {changes[0]}. Restore that, or use another --out.")
