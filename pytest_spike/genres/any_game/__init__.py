"""Any brief, and no contract: can a player get the game going, reach its goal, and start again?"""

import itertools
import re

from pytest_spike.core.package import GameLimits
from pytest_spike.gates.game import Game
from pytest_spike.gates.goals import Goal, likely_goal
from pytest_spike.gates.template import Template
from pytest_spike.genres.any_game import restarting, screens
from pytest_spike.genres.any_game.gestures import Gesture, photograph, trials
from pytest_spike.genres.any_game.twins import begin, differ, first_response

_FIRST_SECONDS = 30
_SMALL_EFFORT = 0.05
_NO_VALUE = re.compile(r"NaN(?![a-z])|(?<![a-z])undefined\b")


def _brief(genre: str, goal: str, text: str) -> dict[str, str]:
    return {"brief": text, "goal": goal, "genre": genre}


any_game = Template(
    "any-game",
    version=2,
    window=(1280, 900),
    gate_seconds=900,
    limits=GameLimits(files=2000, megabytes=50),
    caveat=(
        "With any-game, a pass means that the game runs and responds, and that its goal can be reached. "
        "It does not say that the game matches its brief, or is fair."
    ),
    prompt="prompt.md",
    touch_prompt="touch_prompt.md",
    demo="demo",
    briefs={
        "blocks": _brief("puzzle", "score", "Falling blocks: move and turn them, and clear full rows."),
        "bricks": _brief("ball", "win", "A paddle, a ball and a wall of bricks."),
        "runner": _brief("runner", "score", "An endless runner who jumps over obstacles."),
        "memory": _brief("cards", "win", "A memory game with pairs of cards."),
        "shooter": _brief("shooter", "win", "A ship that shoots at waves of invaders."),
        "maze": _brief("maze", "win", "A maze with a key, a locked door and a guard."),
        "platforms": _brief("platformer", "win", "A short platform level with pits, coins and a flag at its end."),
        "crossing": _brief("arcade", "win", "A hen crosses busy roads and a river to her nest."),
        "towers": _brief("strategy", "win", "Place towers with the mouse to stop three waves of raiders."),
        "moles": _brief("reflex", "score", "Click the moles before they hide again."),
    },
)


def _goal_of(game: Game) -> str:
    return game.brief.goal or likely_goal(game.files)


@any_game.gate
async def draws(game: Game) -> None:
    """It puts something on the screen."""
    for seconds in (0.5, 5):
        await game.advance(seconds)
        if not (await game.screenshot()).getcolors(1):
            return
    await begin(game, trials(game)[0])
    assert not (await game.screenshot()).getcolors(1), "the screen stays one flat colour"


@any_game.touch_gate
async def fits_the_screen(game: Game) -> None:
    """All of it fits the screen, on its title screen and in play."""
    await game.advance(0.5)
    await screens.check_fit(game)
    await begin(game, trials(game)[0][:1])
    await screens.check_fit(game)


async def _opening(game: Game) -> list[Gesture]:
    """The gestures up to the first that changes the screen, or none if none does."""
    for number, trial in enumerate(trials(game)):
        gestures = await first_response(game, [], trial, is_likely=number == 0)
        if gestures:
            return gestures
    return []


async def _responds_after(game: Game, opening: list[Gesture]) -> bool:
    for number, trial in enumerate(trials(game)):
        gestures = sorted(trial, key=lambda gesture: gesture.kind != "wait" and gesture.may_restart)
        if number == 0:  # a game may have one button
            gestures.insert(0, opening[-1])
        if await first_response(game, opening, gestures, is_likely=number == 0):
            return True
    return False


@any_game.gate
async def responds(game: Game) -> None:
    """Past its title screen, the player's input changes what happens."""
    opening = await _opening(game)
    if opening:
        await screens.note_speed(game, opening)
    goal = _goal_of(game)
    if opening and (goal != "respond" or not opening[-1].may_restart):
        return  # it was steered, or else reaching its goal will show that it can be
    if opening and await _responds_after(game, opening):
        return

    # It may be over too soon for fixed gestures, or take only some input that they miss.
    await game.reset()
    if await game.can_reach("score" if goal == "respond" else goal, effort=_SMALL_EFFORT):
        return
    tried = "tap, hold or swipe" if game.is_touch else "key, click or drag"
    assert opening, f"no {tried} changes what is on the screen"
    raise AssertionError(f"it leaves its first screen, but after that no {tried} changes what happens")


async def _shows_no_missing_value(game: Game) -> None:
    for line in [*game.lines_read, *(await game.text()).splitlines()]:
        found = _NO_VALUE.search(line)
        assert not found or found[0] in game.brief.text, f"the screen shows “{line}”"


async def _still_runs(game: Game) -> bool:
    if Goal.of("lose").is_told_by((await game.text()).splitlines()):
        return True  # it has ended, and whether it starts again is another gate's matter
    before = await photograph(game)
    for gesture in itertools.chain(*trials(game)[:3]):
        await gesture.make(game)
        if differ(before, await photograph(game)):
            return True
    return False


@any_game.gate
async def survives_play(game: Game) -> None:
    """No error stops it in its first 30 seconds of play, and it never shows NaN or undefined."""
    await game.stay_alive(_FIRST_SECONDS)
    await game.advance(max(1, _FIRST_SECONDS - game.frame / 60))
    errors = game.script_errors
    await _shows_no_missing_value(game)
    assert not errors or await _still_runs(game), f"it stopped after an error: {errors[-1]}"


@any_game.gate
async def reaches_its_goal(game: Game) -> None:
    """A player can reach its goal."""
    goal = _goal_of(game)
    if goal != "respond":
        await game.reach(goal)
        await _shows_no_missing_value(game)


@any_game.gate
async def starts_again(game: Game) -> None:
    """After an ending, a key or a button starts it again."""
    goal = _goal_of(game)
    endings = {"lose": _SMALL_EFFORT}
    if goal == "win":
        endings[goal] = 1

    for ending, effort in endings.items():
        await game.reset()
        await game.advance(0.5)
        usual = (await game.text()).splitlines()
        await game.reset()
        if await game.can_reach(ending, effort=effort):
            await _shows_no_missing_value(game)
            await restarting.check(game, Goal.of(ending), usual)
