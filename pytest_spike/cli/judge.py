"""`spike judge`: the gates alone, on any game folder."""

import asyncio
import json
import tempfile
from argparse import Namespace
from pathlib import Path

from pytest_spike.browser.discovery import NoBrowser
from pytest_spike.core.errors import InfraFault, Refusal
from pytest_spike.core.importing import project_root
from pytest_spike.core.judgement import Judgement
from pytest_spike.core.text import printable
from pytest_spike.core.verdict import Verdict
from pytest_spike.judging.judge import Judge
from pytest_spike.judging.workers import local_pool
from pytest_spike.pipeline import evidence
from pytest_spike.planning import settings
from pytest_spike.templates import registry
from pytest_spike.templates.base import BaseTemplate


def _game_in(folder: Path) -> Path:
    """The folder itself, or the game in it if it is a cell's evidence."""
    if not folder.is_dir():
        raise Refusal(f"{folder} is not a folder. Name the folder that holds a game's index.html.")
    if (folder / "index.html").exists():
        return folder
    if (folder / evidence.GAME).is_dir():
        return folder / evidence.GAME
    if (folder / evidence.TRANSCRIPT).exists():
        raise Refusal(f"The cell {folder.name} never handed in a game. Its {evidence.TRANSCRIPT} says why.")
    return folder


def _seed_for(folder: Path) -> int:
    """That of a cell's last play, so that its verdict is seen again."""
    verdicts = sorted(folder.glob(f"round-*/{evidence.VERDICT}"))
    return Judgement.model_validate_json(verdicts[-1].read_bytes()).seed if verdicts else 0


async def _judge_folder(judge: Judge, template: BaseTemplate, game: Path, seed: int) -> Judgement:
    files, problem = evidence.load_game(game)
    if problem:
        return Judgement(verdict=template.verdict("structure", problem), seed=seed)
    try:
        return await judge.judge(files, seed)
    except NoBrowser:
        raise
    except InfraFault as fault:
        return Judgement(verdict=Verdict(decision="infra_fail", reasons=[str(fault)]), seed=seed)


async def _judge_all(options: Namespace, games: list[Path]) -> bool:
    template = registry.get(options.template)
    limits = settings.load(options.spike_config, project_root()).limits
    pool = local_pool(limits.browsers)
    judge = Judge(pool, template, limits.plays)
    kept = options.evidence or Path(tempfile.mkdtemp(prefix="spike-judge-"))
    kept.mkdir(parents=True, exist_ok=True)
    seeds = [_seed_for(folder) if options.seed is None else options.seed for folder in options.folders]

    def design_size(index: int) -> int:
        design = games[index] / template.design.file if template.design else None
        return design.stat().st_size if design and design.is_file() else 0

    # The largest designs take longest, so they go first and no browser is left idle at the end.
    by_size = sorted(range(len(games)), key=design_size, reverse=True)
    tasks = {
        index: asyncio.create_task(_judge_folder(judge, template, games[index], seeds[index])) for index in by_size
    }
    try:
        for index, folder in enumerate(options.folders):
            judgement, place = await tasks[index], kept / f"{index + 1}-{folder.resolve().name}"
            evidence.save_judgement(place, judgement)
            _print(str(folder), judgement, place, as_json=options.json)
        return all(task.result().verdict.pass_gate for task in tasks.values())
    finally:
        for task in tasks.values():
            task.cancel()
        await asyncio.gather(*tasks.values(), return_exceptions=True)
        await pool.close()


def _print(game: str, judgement: Judgement, place: Path, *, as_json: bool) -> None:
    verdict = judgement.verdict
    if as_json:
        more = judgement.model_dump(include={"seed", "warnings", "notes"})
        print(json.dumps({"game": game, **verdict.model_dump(), **more, "evidence": str(place)}))
        return
    remarks = [*verdict.reasons, *(f"warning: {warning}" for warning in judgement.warnings), *judgement.notes]
    print(printable("\n  ".join([f"{game}: {verdict.decision}", *remarks, f"evidence: {place}"])))


def judge(options: Namespace) -> int:
    games = [_game_in(folder) for folder in options.folders]
    return 0 if asyncio.run(_judge_all(options, games)) else 1
