"""`spike calibrate`: do a template's gates tell games that are known to be good from those known to be bad?"""

import asyncio
from argparse import Namespace
from pathlib import Path
from typing import NamedTuple

from pytest_spike.cli.games import game_in, judge_folder, local_judge
from pytest_spike.core.errors import Refusal
from pytest_spike.core.text import count, printable
from pytest_spike.core.verdict import Verdict
from pytest_spike.pipeline import evidence
from pytest_spike.templates import registry
from pytest_spike.templates.base import BaseTemplate


class _Sample(NamedTuple):
    """A game, and its verdict under each seed."""

    folder: Path
    is_good: bool
    verdicts: list[Verdict]

    @property
    def wrong_seeds(self) -> list[int]:
        right = "accept" if self.is_good else "fix"
        return [seed for seed, verdict in enumerate(self.verdicts) if verdict.decision != right]

    @property
    def is_unstable(self) -> bool:
        return len({verdict.decision for verdict in self.verdicts}) > 1

    def line(self) -> str:
        label = f"{self.folder} ({'good' if self.is_good else 'bad'})"
        if not self.wrong_seeds:
            return f"ok        {label}: {'; '.join(self.verdicts[0].reasons) or 'accepted'}"
        verdict, seeds = self.verdicts[self.wrong_seeds[0]], ", ".join(map(str, self.wrong_seeds))
        status = "error" if verdict.decision == "infra_fail" else "unstable" if self.is_unstable else "wrong"
        return f"{status:<9} {label}, with --seed {seeds}: {'; '.join(verdict.reasons) or 'accepted'}"


def _games_in(folder: Path) -> list[Path]:
    """A game, or a folder of them."""
    game = game_in(folder)
    inner = [
        each for each in sorted(game.iterdir()) if (each / "index.html").exists() or (each / evidence.GAME).is_dir()
    ]
    return [game] if (game / "index.html").exists() or not inner else [game_in(each) for each in inner]


async def _judge_all(options: Namespace, template: BaseTemplate, labels: dict[Path, bool]) -> list[_Sample]:
    async with local_judge(options, template) as judge:

        async def sample(game: Path) -> _Sample:
            plays = (judge_folder(judge, template, game, seed) for seed in range(options.seeds))
            done = _Sample(game, labels[game], [judgement.verdict for judgement in await asyncio.gather(*plays)])
            print(printable(done.line()))
            return done

        return await asyncio.gather(*map(sample, labels))


def calibrate(options: Namespace) -> int:
    good, bad = ([game for folder in given for game in _games_in(folder)] for given in (options.good, options.bad))
    both = {game.resolve() for game in good} & {game.resolve() for game in bad}
    if both:
        raise Refusal(f"{both.pop()} is given as both good and bad. Keep one.")
    if not (good or bad) or options.seeds < 1:
        raise Refusal("Name some games with --good DIR... and --bad DIR..., and at least one seed.")
    template = registry.get(options.template)
    samples = asyncio.run(_judge_all(options, template, dict.fromkeys(good, True) | dict.fromkeys(bad, False)))
    wrong, unstable = sum(bool(sample.wrong_seeds) for sample in samples), sum(sample.is_unstable for sample in samples)
    failed = {verdict.failed_gate for sample in samples if not sample.is_good for verdict in sample.verdicts}
    idle = [gate for gate in template.gates() if gate not in failed | {"structure", "loads"}]
    tried = f"{count(len(samples), 'game')} under {count(options.seeds, 'seed')}"
    print(f"{tried}: {wrong} wrong, {unstable} of them unstable.")
    if idle:
        print(f"Gates that never failed, so that nothing shows that they can: {', '.join(idle)}")
    return 1 if wrong else 0
