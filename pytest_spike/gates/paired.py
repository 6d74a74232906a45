"""Paired runs: two plays under one seed that differ in one thing. Animation cannot tell them apart, so input must."""

from collections.abc import AsyncIterator, Callable
from typing import Generic, TypeVar

from pytest_spike.gates.game import Game

Seen = TypeVar("Seen")


class PairedRun(Generic[Seen]):
    """What was seen at some instants of a first play, to be set beside the same instants of a second."""

    def __init__(self, seed: int, first: list[Seen]) -> None:
        self.seed = seed
        self.first = first

    @classmethod
    async def record(cls, game: Game, play: AsyncIterator[Seen]) -> "PairedRun[Seen]":
        """Run the first play to its end."""
        seen = [each async for each in play]
        return cls(game.play.seed, seen)

    async def beside(self, play: Callable[[int], AsyncIterator[Seen]]) -> AsyncIterator[tuple[Seen, Seen]]:
        """Run the second play, which loads the game with the seed that it is given, for as long as it is wanted."""
        earlier = iter(self.first)
        async for seen in play(self.seed):
            yield next(earlier), seen
