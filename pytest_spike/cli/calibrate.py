"""`spike calibrate`: do a template's gates tell games that are known to be good from those known to be bad?"""

import asyncio
from argparse import Namespace
from dataclasses import dataclass, field
from pathlib import Path

from pytest_spike.cli.judge import to_play
from pytest_spike.cli.stored import read_one
from pytest_spike.core.errors import InfraFault, Refusal
from pytest_spike.core.text import count, printable
from pytest_spike.core.verdict import Judgement, Verdict
from pytest_spike.engine.folders import game_in, judge_folders
from pytest_spike.experiment import settings
from pytest_spike.genres import catalog
from pytest_spike.store.games import GAME
from pytest_spike.store.paths import shown
from pytest_spike.system.importing import project_root


def _told(result: Verdict | InfraFault) -> str:
    if isinstance(result, InfraFault):
        return str(result)
    return "; ".join(result.reasons) or "passed"


def _passed(result: Verdict | InfraFault) -> bool | None:
    if isinstance(result, InfraFault):
        return None
    return result.passed


@dataclass
class _Sample:
    """A game, and its result under each seed."""

    folder: Path
    label: str  # "good" or "bad"
    results: list[Verdict | InfraFault] = field(default_factory=list)

    @property
    def wrong_seeds(self) -> list[int]:
        should_pass = self.label == "good"
        return [seed for seed, result in enumerate(self.results) if _passed(result) != should_pass]

    @property
    def is_unstable(self) -> bool:
        return len(set(map(_passed, self.results))) > 1

    def line(self) -> str:
        game = f"{self.folder} ({self.label})"
        if not self.wrong_seeds:
            return f"ok        {game}: {_told(self.results[0])}"

        result = self.results[self.wrong_seeds[0]]
        status = "wrong"
        if isinstance(result, InfraFault):
            status = "error"
        elif self.is_unstable:
            status = "unstable"
        seeds = ", ".join(map(str, self.wrong_seeds))
        return f"{status:<9} {game}, with --seed {seeds}: {_told(result)}"


def _games_in(folder: Path) -> list[Path]:
    """A game, or a folder of them."""
    game = game_in(folder)
    inner = [each for each in sorted(game.iterdir()) if (each / "index.html").exists() or (each / GAME).is_dir()]
    if (game / "index.html").exists() or not inner:
        return [game]
    return [game_in(each) for each in inner]


def _labelled_by_people(records: Path) -> dict[Path, str]:
    """An overruling comes before ratings, and a game whose raters are evenly split is left out."""
    batch = read_one(records)
    labels = {}
    for run_id, entry in batch.state.cells.items():
        game = batch.paths.cell(run_id) / GAME
        approval = entry.approval
        if entry.record and entry.record.overruled:
            approval = entry.record.pass_gate
        if entry.cell and approval not in (None, 0.5) and game.is_dir():
            labels[Path(shown(game))] = "good" if approval and approval > 0.5 else "bad"
    if not labels:
        raise Refusal(f"No stored game of {records} is rated or overruled. Run `spike rate` first.")
    return labels


def _samples(options: Namespace) -> list[_Sample]:
    good = [game for folder in options.good for game in _games_in(folder)]
    bad = [game for folder in options.bad for game in _games_in(folder)]
    both = {game.resolve() for game in good} & {game.resolve() for game in bad}
    if both:
        raise Refusal(f"{both.pop()} is given as both good and bad. Keep one.")
    labels = dict.fromkeys(good, "good") | dict.fromkeys(bad, "bad")
    if options.input:
        labels = _labelled_by_people(options.input) | labels
    if not labels or options.seeds < 1:
        raise Refusal("Name some games with --good DIR... and --bad DIR... or with --in FILE, and at least one seed.")
    return [_Sample(folder, label) for folder, label in labels.items()]


def calibrate(options: Namespace) -> int:
    samples = _samples(options)
    reference = options.template or (options.input and read_one(options.input).state.runs[-1].template.reference)
    if not reference:
        raise Refusal("Name the template whose gates to try, with --template NAME.")
    template = catalog.load(reference, options.libraries)
    games = [to_play(sample.folder, options, reference, seed) for sample in samples for seed in range(options.seeds)]
    failed_gates: set[str | None] = {"structure", "loads"}  # which are not the user's to prove

    def note(index: int, result: Judgement | InfraFault) -> None:
        sample = samples[index // options.seeds]
        if isinstance(result, InfraFault):
            sample.results.append(result)
        else:
            sample.results.append(result.verdict)
            if sample.label == "bad":
                failed_gates.add(result.verdict.gate)
        if len(sample.results) == options.seeds:
            print(printable(sample.line()))

    asyncio.run(judge_folders(games, settings.load(options.spike_config, project_root()).limits, note))

    wrong = sum(bool(sample.wrong_seeds) for sample in samples)
    unstable = sum(sample.is_unstable for sample in samples)
    tried = f"{count(len(samples), 'game')} under {count(options.seeds, 'seed')}"
    print(f"{tried}: {wrong} wrong, {unstable} of them unstable.")
    idle = [gate for gate in template.checks if gate not in failed_gates]
    if idle:
        print(f"Gates that never failed a bad game, so that nothing shows that they can: {', '.join(idle)}")
    if wrong:
        return 1
    return 0
