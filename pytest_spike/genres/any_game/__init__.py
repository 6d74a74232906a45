"""Any brief, and no contract: does the game run and respond?"""

from pytest_spike.core.package import GameLimits
from pytest_spike.gates.game import Game
from pytest_spike.gates.template import Template
from pytest_spike.genres.any_game.gestures import COMMON, TRIALS, Gesture, photograph
from pytest_spike.genres.any_game.twins import begin, differ, first_response

any_game = Template(
    "any-game",
    version=1,
    gate_seconds=900,
    limits=GameLimits(files=2000, megabytes=50),
    caveat=(
        "With any-game, a pass means only that the game runs and responds. It says nothing of its rules or its brief."
    ),
    prompt="prompt.md",
    demo="../snake/demo",
    briefs={
        "blocks": "Falling blocks: move and turn them, and clear full rows.",
        "bricks": "A paddle, a ball and a wall of bricks.",
        "runner": "An endless runner who jumps over obstacles.",
        "memory": "A memory game with pairs of cards.",
        "shooter": "A ship that shoots at waves of invaders.",
    },
)


@any_game.gate
async def draws(game: Game) -> None:
    """It puts something on the screen."""
    for seconds in (0.5, 5):
        await game.advance(seconds)
        if not (await game.screenshot()).getcolors(1):
            return
    await begin(game, COMMON)
    assert not (await game.screenshot()).getcolors(1), "the screen stays one flat colour"


async def _opening(game: Game) -> list[Gesture]:
    for trial in TRIALS:
        gestures = await first_response(game, [], trial, is_likely=trial is COMMON)
        if gestures:
            return gestures
    raise AssertionError("no key, click or drag changes what is on the screen")


@any_game.gate
async def responds(game: Game) -> None:
    """Past its title screen, keys or the mouse change what happens."""
    opening = await _opening(game)
    for trial in TRIALS:
        steering_first = sorted(trial, key=lambda gesture: gesture.kind != "wait" and gesture.may_restart)
        again = [] if trial is not COMMON else opening[-1:]  # a game may have one button
        if await first_response(game, opening, [*again, *steering_first], is_likely=trial is COMMON):
            return
    raise AssertionError("it leaves its first screen, but after that no key, click or drag changes what happens")


@any_game.gate
async def survives_play(game: Game) -> None:
    """Some seconds of play do not hang it, and no error stops it."""
    await begin(game, [*COMMON, *TRIALS[1][:4], *COMMON[2:]])
    await game.advance(3)
    if not game.errors:
        return
    before = await photograph(game)
    for gesture in [*COMMON, *TRIALS[1], *TRIALS[2]]:
        await gesture.make(game)
        if differ(before, await photograph(game)):
            return
    raise AssertionError(f"it stopped after an error: {game.errors[-1]}")
