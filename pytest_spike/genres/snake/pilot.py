"""Steers a snake by the keys, and holds each of its steps to the rules."""

import json
from collections import deque
from dataclasses import dataclass
from typing import Any

from pytest_spike.gates.game import Game

Cell = tuple[int, int]

COLUMNS, ROWS = 20, 15
STEP_SECONDS = 0.2
FRAME = 1 / 60
START = ((5, 7), (4, 7), (3, 7))
KEYS = {"ArrowRight": (1, 0), "ArrowDown": (0, 1), "ArrowLeft": (-1, 0), "ArrowUp": (0, -1)}


@dataclass(frozen=True)
class State:
    """A snapshot."""

    phase: str
    score: int
    snake: tuple[Cell, ...]
    food: Cell
    board: tuple[float, ...]


def _is_numbers(value: Any, length: int) -> bool:
    return isinstance(value, list) and len(value) == length and all(isinstance(part, int | float) for part in value)


async def snapshot(game: Game) -> State:
    seen = json.loads(await game.evaluate("JSON.stringify(window.spike.snapshot() ?? null)"))
    assert isinstance(seen, dict), f"the snapshot is {seen!r}, not an object"
    phase, score, snake, food, board = (seen.get(key) for key in ("phase", "score", "snake", "food", "board"))
    assert phase in ("ready", "playing", "over"), f"the phase is {phase!r}, not ready, playing or over"
    if phase == "ready":
        score, snake, food, board = score or 0, snake or [], food or [0, 0], board or [0, 0, 0, 0]
    assert isinstance(score, int), f"the score is {score!r}, not a whole number"
    assert isinstance(snake, list) and all(_is_numbers(cell, 2) for cell in snake), f"snake is {snake!r}, not cells"
    assert food and _is_numbers(food, 2), f"food is {food!r}, not [column, row]"
    assert board and _is_numbers(board, 4), f"board is {board!r}, not [x, y, width, height]"
    return State(phase, score, tuple((x, y) for x, y in snake), (food[0], food[1]), tuple(board))


def beside(cell: Cell, key: str) -> Cell:
    return cell[0] + KEYS[key][0], cell[1] + KEYS[key][1]


def is_on_board(cell: Cell) -> bool:
    return cell[0] in range(COLUMNS) and cell[1] in range(ROWS)


def opposite(key: str) -> str:
    return turned(turned(key))


def turned(key: str) -> str:
    """A quarter turn clockwise."""
    names = list(KEYS)
    return names[(names.index(key) + 1) % 4]


def _way_to(goal: Cell, snake: tuple[Cell, ...]) -> str | None:
    """The first key of a shortest way that keeps off the snake."""
    waiting = deque((beside(snake[0], key), key) for key in KEYS)
    seen = set(snake)
    while waiting:
        cell, first = waiting.popleft()
        if is_on_board(cell) and cell not in seen:
            if cell == goal:
                return first
            seen.add(cell)
            waiting += [(beside(cell, key), first) for key in KEYS]
    return None


class Pilot:
    """`state` is as it was just after the latest step, and `seconds` have passed since the start."""

    state: State

    def __init__(self, game: Game) -> None:
        self.game = game
        self.heading = "ArrowRight"
        self.seconds = 0.0
        self.steps = 0
        self._stepped_at = 0.0

    async def start(self) -> None:
        await self.game.advance(0.5)
        await self.game.press("Space", 3 * FRAME)
        self.state = await snapshot(self.game)
        self.heading = "ArrowRight"
        self.seconds = 0
        self.steps = 0
        self._stepped_at = -3 * FRAME
        found = (self.state.phase, self.state.score, self.state.snake)
        assert found == ("playing", 0, START), f"just after Space the phase, score and snake are {found}"
        self._check_food()

    async def wait(self, seconds: float) -> None:
        await self.game.advance(seconds)
        self.seconds += seconds

    async def press(self, key: str) -> None:
        await self.game.press(key, FRAME)
        self.seconds += FRAME

    async def next_state(self) -> State:
        for _ in range(10):
            await self.wait(max(2 * FRAME, self._stepped_at + 10 * FRAME - self.seconds))
            now = await snapshot(self.game)
            if (now.phase, now.snake) != (self.state.phase, self.state.snake):
                self._stepped_at = self.seconds
                return now
        raise AssertionError(f"the snake stands still at {self.state.snake[0]} for half a second")

    async def step(self, key: str | None = None) -> State:
        """Turn, if a key is given, and see the next step through."""
        if key and key != self.heading:
            await self.press(key)
            self.heading = key
        before = self.state
        head = beside(self.state.snake[0], self.heading)
        self.state = now = await self.next_state()
        self.steps += 1
        move = f"after a step {self.heading.removeprefix('Arrow').lower()} from {before.snake[0]}"
        if not is_on_board(head) or head in before.snake:
            obstacle = "itself" if is_on_board(head) else "the wall"
            assert now.phase == "over", f"{move}, into {obstacle}, it plays on"
            assert now.snake == before.snake, f"{move} the game is over, but the snake has changed to {now.snake}"
            return now
        eats = head == before.food
        expected = (head, *before.snake)
        if not eats:
            expected = expected[:-1]
        assert now.phase == "playing", f"{move}, onto a free cell, the phase is {now.phase}"
        assert now.snake == expected, f"{move} the snake is {now.snake}, not {expected}"
        assert now.score == before.score + eats, f"{move} the score is {now.score}, not {before.score + eats}"
        assert eats or now.food == before.food, f"{move} the food has moved, though it was not eaten"
        self._check_food()
        return now

    def _check_food(self) -> None:
        food = self.state.food
        assert is_on_board(food), f"the food is at {food}, which is no cell of the board"
        assert food not in self.state.snake, f"the food is at {food}, on the snake"

    async def step_towards(self, goal: Cell | None) -> None:
        snake = self.state.snake
        free = [key for key in KEYS if is_on_board(beside(snake[0], key)) and beside(snake[0], key) not in snake]
        await self.step((goal and _way_to(goal, snake)) or next(iter(free), self.heading))

    async def eat(self, foods: int) -> None:
        """Eat until the score is `foods`, or until the snake is cornered."""
        for _ in range(60 * foods):
            if self.state.score < foods and self.state.phase == "playing" and not self._is_cornered():
                await self.step_towards(self.state.food)

    def _is_cornered(self) -> bool:
        around = (beside(self.state.snake[0], key) for key in KEYS)
        return not any(is_on_board(cell) and cell not in self.state.snake for cell in around)

    async def crash(self) -> None:
        """Go straight on, but not onto the cell that the tail is leaving: the contract leaves that open."""
        while self.state.phase == "playing":
            if beside(self.state.snake[0], self.heading) == self.state.snake[-1]:
                await self.step_towards(None)
            else:
                await self.step()
