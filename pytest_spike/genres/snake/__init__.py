"""Snake: a keyboard genre with a short contract."""

from pytest_spike.gates.game import Game
from pytest_spike.gates.template import Template
from pytest_spike.genres.snake import screen
from pytest_spike.genres.snake.pilot import FRAME, KEYS, START, STEP_SECONDS, Pilot, beside, opposite, snapshot, turned

snake = Template(
    "snake",
    version=1,
    gate_seconds=900,
    prompt="prompt.md",
    demo="demo",
    briefs={
        "garden": "A grass snake hunts apples in a sunny garden.",
        "neon": "A line of light collects sparks on a neon grid.",
        "train": "A toy train picks up wagons in a railway yard.",
        "dragon": "A paper dragon chases pearls at a lantern festival.",
        "pocket": "The snake of an old pocket phone, in two shades of green.",
    },
)


async def _started(game: Game) -> Pilot:
    pilot = Pilot(game)
    await pilot.start()
    return pilot


@snake.gate
async def starts(game: Game) -> None:
    """It waits until Space starts it."""
    await game.advance(0.5)
    before = await snapshot(game)
    await game.advance(1)
    assert before.phase == "ready", f"it loads in the phase {before.phase}, not ready"
    assert await snapshot(game) == before, "it moves before Space is pressed"
    await _started(game)
    await game.advance(2)
    cells = (await snapshot(game)).snake[0][0] - START[0][0]
    assert 9 <= cells <= 11, f"in its first 2 s the snake goes {cells} cells to the right, not 10"


@snake.gate
async def steers(game: Game) -> None:
    """Each arrow key turns the snake, and never back into its neck."""
    pilot = await _started(game)
    for _ in KEYS:
        await pilot.step(turned(pilot.heading))
        await pilot.press(opposite(pilot.heading))
        await pilot.step()
    ahead, side, head = pilot.heading, turned(pilot.heading), pilot.state.snake[0]
    await pilot.press(side)
    await pilot.press(opposite(ahead))
    now = await pilot.next_state()
    is_safe = now.phase == "playing" and now.snake[0] in (beside(head, side), beside(head, ahead))
    assert is_safe, f"{side} and {opposite(ahead)} within one step took it back into its neck"


@snake.gate
async def eats_and_keeps_time(game: Game) -> None:
    """Food makes it longer and scores, and it moves a cell every 0.2 s at any length."""
    pilot = await _started(game)
    for foods in (3, 8):
        steps, seconds = pilot.steps, pilot.seconds
        await pilot.eat(foods)
        steps, seconds = pilot.steps - steps, pilot.seconds - seconds
        is_on_time = abs(seconds - steps * STEP_SECONDS) <= steps * FRAME + 0.15
        assert is_on_time, (
            f"up to a score of {foods}, {steps} steps took {seconds:.1f} s, not {steps * STEP_SECONDS:.1f}"
        )
    assert not game.script_errors, f"it threw {game.script_errors[:1]}"

    await game.reset()
    await _started(game)
    await game.advance(2, fps=144)
    cells = (await snapshot(game)).snake[0][0] - START[0][0]
    assert 9 <= cells <= 11, f"at 144 frames a second it goes {cells} cells in 2 s, not 10; go by elapsed time"


@snake.gate
async def ends_at_walls(game: Game) -> None:
    """Each wall ends the game, nothing changes after that, and Space starts a new one."""
    pilot, foods = Pilot(game), set()
    for turns in (["ArrowUp"], ["ArrowDown"], ["ArrowUp", "ArrowLeft"], []):
        await pilot.start()
        foods.add(pilot.state.food)
        for key in turns:
            await pilot.step(key)
        await pilot.crash()
        for key in KEYS:
            await game.press(key, 0.25)
        assert await snapshot(game) == pilot.state, "it changes after the game is over"
    assert len(foods) > 1, f"four games in a row begin with the food at {foods.pop()}"


@snake.gate
async def ends_on_itself(game: Game) -> None:
    """Running into its own body ends the game, and the next game starts afresh."""
    pilot = await _started(game)
    await pilot.eat(4)
    for goal in ((8, 7), (12, 7)):  # room to turn
        for _ in range(40):
            if pilot.state.snake[0] != goal:
                await pilot.step_towards(goal)
    for _ in range(3):
        if (
            pilot.state.phase == "playing"
            and beside(pilot.state.snake[0], turned(pilot.heading)) != pilot.state.snake[-1]
        ):
            await pilot.step(turned(pilot.heading))
    await pilot.crash()
    await pilot.start()
    await pilot.step()


@snake.gate
async def draws(game: Game) -> None:
    """Snake and food are drawn in their cells."""
    pilot, photos = await _started(game), []
    while pilot.state.score < 3 and pilot.steps < 150:
        await pilot.step_towards(pilot.state.food)
        if pilot.steps % 4 == 0:
            await pilot.wait(7 * FRAME)  # it may glide into its cell
            photos.append(screen.Photo(await game.screenshot(), pilot.state))
    screen.check_drawn(photos)


@snake.gate
async def shows_the_score(game: Game) -> None:
    """Score, Best and Game over can be read, and Best survives a worse game and a reload."""
    pilot = await _started(game)
    await pilot.eat(2)
    await pilot.step_towards((10, 7))
    await screen.check_words(game, score=pilot.state.score, best=0, is_over=False)
    best = 0
    for reloads in (False, True):
        await pilot.crash()
        best = max(best, pilot.state.score)
        await game.advance(0.5)
        await screen.check_words(game, score=pilot.state.score, best=best, is_over=True)
        if reloads:
            await game.reload()
        await pilot.start()
        for _ in range(4):
            await pilot.step()
        await screen.check_words(game, score=pilot.state.score, best=best, is_over=False)
    assert not game.script_errors, f"it threw {game.script_errors[:1]}"
