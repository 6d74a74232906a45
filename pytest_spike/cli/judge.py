"""`spike judge`: the gates alone, on any game folder."""

import asyncio
import json
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from pytest_spike.core.briefs import Brief
from pytest_spike.core.errors import InfraFault
from pytest_spike.core.layers import layered
from pytest_spike.core.text import printable
from pytest_spike.core.verdict import Judgement
from pytest_spike.engine.folders import FolderGame, game_in, judge_folders
from pytest_spike.experiment import settings
from pytest_spike.genres import catalog
from pytest_spike.pipeline import evidence
from pytest_spike.store.games import GAME
from pytest_spike.store.paths import as_file_name
from pytest_spike.store.replay import read_runs
from pytest_spike.store.rows import RunRow
from pytest_spike.system.importing import project_root


def to_play(folder: Path, options: Namespace, default_template: str, seed: int | None) -> FolderGame:
    """A cell's game is played as its batch played it, unless a flag says otherwise."""
    game = game_in(folder)
    cell = game.resolve().parent
    is_in_a_cell = game.resolve().name == GAME
    runs = []
    if is_in_a_cell:
        runs = read_runs(cell.parent.parent / "ledger.jsonl")

    if seed is None:
        seed = evidence.last_seed(cell) if is_in_a_cell else 0
    brief = _brief_of(cell, runs) or Brief(name=folder.resolve().name)
    if options.goal:
        brief = brief.model_copy(update={"goal": options.goal})
    if not runs:
        return FolderGame(
            game, catalog.load(options.template or default_template, options.libraries), seed, brief=brief
        )
    stored = runs[-1].template
    template = catalog.load(options.template or stored.reference, options.libraries)
    had_libraries = any(each.libraries for each in runs[-1].contenders.values())
    owes_libraries = runs[-1].is_import or (had_libraries and not options.libraries)
    return FolderGame(game, template, seed, template.locale or stored.locale, brief, owes_libraries)


def _brief_of(cell: Path, runs: list[RunRow]) -> Brief | None:
    cells = [each for run in runs for each in run.new_cells if as_file_name(each.run_id) == cell.name]
    for run in reversed(runs):
        if cells and cells[0].variant in run.briefs:
            return run.brief_of(cells[0])
    return None


def _print_error(game: str, seed: int, fault: InfraFault, *, as_json: bool) -> None:
    if not as_json:
        print(printable(f"{game}: error\n  {fault}"))
        return
    verdict = {"decision": "infra_fail", "reasons": [str(fault)], "layerResults": {}}
    nothing_seen = {"warnings": [], "notes": [], "browser": "", "fonts": [], "evidence": ""}
    print(json.dumps({"game": game, **verdict, "seed": seed, **nothing_seen}))


def _print(game: str, judgement: Judgement, place: Path, *, as_json: bool) -> None:
    verdict = judgement.verdict
    if as_json:
        more = judgement.model_dump(include={"seed", "warnings", "notes", "browser", "fonts"})
        print(json.dumps({"game": game, **layered(verdict), **more, "goal": verdict.goal, "evidence": str(place)}))
        return
    result = "passed" if verdict.passed else "failed"
    if verdict.goal:
        result += f" (goal: {verdict.goal})"
    remarks = [*verdict.reasons, *(f"warning: {warning}" for warning in judgement.warnings), *judgement.notes]
    print(printable("\n  ".join([f"{game}: {result}", *remarks, f"evidence: {place}"])))


def judge(options: Namespace) -> int:
    config = settings.load(options.spike_config, project_root())
    default_template = "any-game" if options.goal else config.experiment.template
    games = [to_play(folder, options, default_template, options.seed) for folder in options.folders]
    if not options.template and all(game.template.design and not game.design_size for game in games):
        name = games[0].template.name
        print(f"spike: judging as {name}; for another kind of game, give --template.", file=sys.stderr)

    kept = options.evidence or Path(tempfile.mkdtemp(prefix="spike-judge-"))
    kept.mkdir(parents=True, exist_ok=True)
    passed = []

    def report(index: int, result: Judgement | InfraFault) -> None:
        folder = options.folders[index]
        game = games[index]
        if isinstance(result, InfraFault):
            _print_error(str(folder), game.seed, result, as_json=options.json)
            return
        if result.verdict.passed:
            passed.append(game)
            result.notes += filter(None, [game.template.caveat])
        place = kept / f"{index + 1}-{folder.resolve().name}"
        evidence.save_judgement(place, result)
        _print(str(folder), result, place, as_json=options.json)

    asyncio.run(judge_folders(games, config.limits, report))
    if len(passed) < len(games):
        return 1
    return 0
