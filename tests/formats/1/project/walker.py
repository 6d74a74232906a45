"""Your own task. Edit the prompt, the briefs and the gates."""

from pytest_spike import Game, Template

walker = Template(
    "walker",
    prompt="walker_files/prompt.md",
    demo="walker_files/good",  # what the scripted models of `--models demo` hand in
    briefs={"plain": "A walker in a park.", "moon": "An astronaut on the moon."},
)


async def metres(game: Game) -> float:
    x = await game.evaluate("x")
    assert isinstance(x, int | float), f"x is {x!r}, not a number"
    return x


@walker.gate
async def walks_while_held(game: Game) -> None:
    """The walker moves only while the right arrow is held."""
    await game.press("ArrowRight", seconds=1)
    there = await metres(game)
    await game.advance(2)
    assert there > 0, "it does not walk while the key is held"
    assert await metres(game) == there, "it walks on after the key is released"
    assert f"Metres {there}" in await game.text(), f"x is {there}, but the screen does not say so"
