"""`spike judge`: the gates alone, on any game folder."""

import asyncio
import json
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from pytest_spike.cli.games import game_in, judge_folder, local_judge
from pytest_spike.core.judgement import Judgement
from pytest_spike.core.text import printable
from pytest_spike.judging.judge import Judge
from pytest_spike.pipeline import evidence
from pytest_spike.planning import template_choice
from pytest_spike.templates import registry
from pytest_spike.templates.base import BaseTemplate


async def _judge_all(options: Namespace, games: list[Path], template: BaseTemplate, judge: Judge) -> bool:
    kept = options.evidence or Path(tempfile.mkdtemp(prefix="spike-judge-"))
    kept.mkdir(parents=True, exist_ok=True)
    seeds = [evidence.last_seed(folder) if options.seed is None else options.seed for folder in options.folders]

    def design_size(index: int) -> int:
        design = games[index] / template.design.file if template.design else None
        return design.stat().st_size if design and design.is_file() else 0

    # The largest designs take longest, so they go first and no browser is left idle at the end.
    by_size = sorted(range(len(games)), key=design_size, reverse=True)
    tasks = {index: asyncio.create_task(judge_folder(judge, template, games[index], seeds[index])) for index in by_size}
    try:
        for index, folder in enumerate(options.folders):
            judgement, place = await tasks[index], kept / f"{index + 1}-{folder.resolve().name}"
            if judgement.verdict.pass_gate and registry.caveat(template.name):
                judgement.notes.append(registry.caveat(template.name))
            evidence.save_judgement(place, judgement)
            _print(str(folder), judgement, place, as_json=options.json)
        return all(task.result().verdict.pass_gate for task in tasks.values())
    finally:
        for task in tasks.values():
            task.cancel()
        await asyncio.gather(*tasks.values(), return_exceptions=True)


def _print(game: str, judgement: Judgement, place: Path, *, as_json: bool) -> None:
    verdict = judgement.verdict
    if as_json:
        more = judgement.model_dump(include={"seed", "warnings", "notes", "browser", "fonts"})
        print(json.dumps({"game": game, **verdict.model_dump(), **more, "evidence": str(place)}))
        return
    remarks = [*verdict.reasons, *(f"warning: {warning}" for warning in judgement.warnings), *judgement.notes]
    print(printable("\n  ".join([f"{game}: {verdict.decision}", *remarks, f"evidence: {place}"])))


async def _judge(options: Namespace) -> bool:
    games = [game_in(folder) for folder in options.folders]
    ledger = options.folders[0].resolve().parent.parent / "ledger.jsonl"  # if it is a cell's folder
    template = registry.get(
        options.template or template_choice.of_runs(template_choice.runs_of(ledger)) or "business-sim"
    )
    if not options.template and template.design and not any((game / template.design.file).exists() for game in games):
        print(f"spike: judging as {template.name}; for another kind of game, give --template.", file=sys.stderr)
    async with local_judge(options, template) as judge:
        return await _judge_all(options, games, template, judge)


def judge(options: Namespace) -> int:
    return 0 if asyncio.run(_judge(options)) else 1
