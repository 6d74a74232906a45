"""`spike judge`: the gates alone, on any game folder."""

import asyncio
import json
import tempfile
from argparse import Namespace
from pathlib import Path

from pytest_spike import templates
from pytest_spike.browser.discovery import NoBrowser
from pytest_spike.core.errors import InfraFault, Refusal
from pytest_spike.core.judgement import Judgement
from pytest_spike.core.text import printable
from pytest_spike.core.verdict import Verdict
from pytest_spike.engine import evidence, settings
from pytest_spike.templates import jobs
from pytest_spike.templates.template import DESIGN


async def _judge_all(options: Namespace) -> bool:
    template = templates.get(options.template)
    limits = settings.load(options.spike_config, settings.project_root(Path.cwd())).limits
    pool, games = jobs.local_pool(limits.browsers), [evidence.load_game(folder) for folder in options.folders]
    kept = options.evidence or Path(tempfile.mkdtemp(prefix="spike-judge-"))
    kept.mkdir(parents=True, exist_ok=True)

    async def one(files: dict[str, bytes], problem: str | None) -> Judgement:
        if problem:
            return template.refuse_package(problem, options.seed)
        try:
            return await jobs.judge(pool, template, files, options.seed, range(limits.plays))
        except NoBrowser:
            raise
        except InfraFault as fault:
            return Judgement(verdict=Verdict(decision="infra_fail", reasons=[str(fault)]), seed=options.seed)

    # The largest designs take longest, so they go first and no browser is left idle at the end.
    by_size = sorted(range(len(games)), key=lambda index: -len(games[index][0].get(DESIGN, b"")))
    tasks = {index: asyncio.create_task(one(*games[index])) for index in by_size}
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
    for folder in options.folders:
        if not folder.is_dir():
            raise Refusal(f"{folder} is not a folder. Name the folder that holds a game's index.html and design.json.")
    return 0 if asyncio.run(_judge_all(options)) else 1
