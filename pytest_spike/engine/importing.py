"""A batch from games that exist already. It makes no request."""

import shlex
import sys
from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from pytest_spike.analysis.cells import StoredBatch
from pytest_spike.core.briefs import Brief
from pytest_spike.core.cells import Cell, repeats
from pytest_spike.core.config import BatchConfig, Settings
from pytest_spike.core.contender import IMPORTED, Contender, brief_changes
from pytest_spike.core.errors import Refusal
from pytest_spike.core.text import count, name_key, well_formed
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
        self._settings = settings
        self._listener = listener
        self._facts = template.facts(settings.limits.search_frames)

    async def run(self, games: list[FoundGame], pool: Pool) -> StoredBatch:
        with Ledger.open(self._paths) as ledger:
            state = ledger.state
            records = RecordsFile.read(self._paths.records)
            run = self._run_row(games, state, command=ledger.privacy.hide(shlex.join(["spike", *sys.argv[1:]])))
            self._refuse_another_batch(run, state, records)
            judge = Judge(pool, self._template, self._settings.limits, owes_libraries=True)
            ledger.append(run)

            present = {self._place_of(game): game.path for game in games}
            todo = {}
            for run_id, source in run.imported.items():
                cell = state[run_id].cell
                if cell and source.path in present and not state[run_id].record:
                    todo[cell] = ImportedGenerator(present[source.path], self._template)
            self._listener.say(f"{count(len(games), 'game')}, of which {len(todo):,} are still to be judged")
            await judge_cells(todo, ledger, judge, records, self._listener)
        return StoredBatch(self._paths, state)

    def _place_of(self, game: FoundGame) -> str:
        return well_formed(game.path.relative_to(self._folder).as_posix())

    def _brief(self, word: str) -> Brief:
        brief = self._known.setdefault(_key(word), Brief(name=as_name(word)))
        return brief.model_copy(update={"goal": brief.goal or self.goal})

    def _run_row(self, games: list[FoundGame], state: State, command: str) -> rows.RunRow:
        """A game that an earlier run has seen keeps its cell, and a new one gets its model's next repeat."""
        cells = [entry.cell for entry in state.cells.values() if entry.cell]
        imported = dict(state.runs[-1].imported) if state.runs else {}
        seen = {each.path for each in imported.values()}
        spellings = {name_key(cell.model): cell.model for cell in cells}
        taken = Counter((cell.model, cell.variant) for cell in cells)
        briefs = state.briefs
        new_cells: list[Cell] = []
        for game in games:
            tags = {name: well_formed(word) for name, word in game.words.items()}
            model = tags.pop("model", self._folder.resolve().name)
            model = spellings.setdefault(name_key(model), model)
            brief = self._brief(tags.pop("brief", "game"))
            briefs[brief.name] = brief
            if self._place_of(game) not in seen:
                taken[model, brief.name] += 1
                new_cells.append(repeats(_PREFIX, model, brief.name, taken[model, brief.name])[-1])
                imported[new_cells[-1].run_id] = rows.Imported(path=self._place_of(game), tags=tags)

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
