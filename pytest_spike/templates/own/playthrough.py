"""One game through a template's own gates, after its base's."""

import contextlib
from collections.abc import Mapping, Sequence

from pytest_spike.browser.controls import Controls
from pytest_spike.browser.faults import PageFault, StalePicture
from pytest_spike.browser.marking import marked
from pytest_spike.browser.setup import Setup
from pytest_spike.browser.tab import Tab
from pytest_spike.core.judgement import Judgement
from pytest_spike.templates.base import Play, Trial
from pytest_spike.templates.own import verdicts
from pytest_spike.templates.own.declaration import Gate
from pytest_spike.templates.own.game import Game
from pytest_spike.templates.own.gate_thread import GateThread
from pytest_spike.templates.own.link import Link

_BUILT_IN_SECONDS = 900  # our own gates always end, so only a starved machine meets this
_MOST_MOVES = 400  # the last, in the evidence


class OwnPlay:
    """Stops at the first failure. Each gate gets the game afresh."""

    def __init__(self, tab: Tab, trial: Trial, setup: Setup, gates: Mapping[str, Gate], base: Play | None) -> None:
        self._tab, self._trial, self._setup, self._gates, self._base = tab, trial, setup, gates, base
        self._controls = Controls(tab, trial.seed)
        self._of_base: Judgement | None = None
        self._current = verdicts.LOADS
        self._screenshots: dict[str, bytes] = {}

    async def run(self) -> Judgement:
        if self._base:
            self._of_base = await self._base.run()
            if not self._of_base.verdict.pass_gate:
                return self._with_untried_gates(self._of_base)
        await self._tab.use(self._setup)
        if not self._base:
            await self._controls.reset()
            await self._controls.advance(0.1)
        for name, gate in self._gates.items():
            self._current = name
            failure = await self._try_quickly(gate)
            if failure is not None:
                await self._keep("failure", self._controls.box_just_read)
                return self._judgement(failure)
        if not self._base:
            await self._keep("middle")
        return self._judgement(None)

    async def _try_quickly(self, gate: Gate) -> str | None:
        """Frames that nobody sees are not painted, but no game fails until it has failed with every frame painted."""
        tab, moves = self._tab, len(self._controls.moves)
        tab.skip_paint, tab.has_skipped_paint = True, False
        with contextlib.suppress(StalePicture):
            failure = await self._try(gate)
            if failure is None or not tab.has_skipped_paint:
                return failure
        del self._controls.moves[moves:]
        tab.skip_paint = False
        return await self._try(gate)

    async def _try(self, gate: Gate) -> str | None:
        self._controls.moves.append(f"the gate {self._current}")
        await self._controls.reset()
        link = Link()
        game = Game(self._controls, link, self._trial.files)
        is_built_in = gate.__module__.startswith("pytest_spike.")
        seconds = _BUILT_IN_SECONDS if is_built_in else self._trial.gate_seconds
        failure = await GateThread(gate, game, link).failure(self._tab, seconds)
        self._screenshots |= {f"{self._current}-{number}": png for number, png in enumerate(game._screenshots, 1)}
        return failure

    async def _keep(self, name: str, box: Sequence[float] | None = None) -> None:
        with contextlib.suppress(StalePicture, PageFault):
            self._screenshots[name] = marked(await self._controls.screenshot(), box)

    def broken(self, problem: str) -> Judgement:
        if self._base and not self._of_base:
            return self._with_untried_gates(self._base.broken(problem))
        return self._judgement(problem)

    def _with_untried_gates(self, judgement: Judgement) -> Judgement:
        return judgement.model_copy(update={"verdict": verdicts.with_untried(judgement.verdict, self._gates)})

    def _judgement(self, failure: str | None) -> Judgement:
        before = self._of_base or Judgement(verdict=verdicts.loaded(), seed=self._trial.seed)
        errors = list(dict.fromkeys(self._tab.errors))
        if failure is not None and errors and errors[0] not in failure:
            failure += f"; the page threw {errors[0]}"
        verdict = verdicts.after(before.verdict, self._gates, None if failure is None else self._current, failure or "")
        return Judgement(
            verdict=verdict,
            seed=self._trial.seed,
            moves=[*before.moves, *self._controls.moves[-_MOST_MOVES:]],
            warnings=[*(f"uncaught {error}" for error in errors[:3]), *self._tab.warnings],
            notes=before.notes,
            screenshots=before.screenshots | self._screenshots,
        )
