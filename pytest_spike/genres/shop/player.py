"""The moves, and the good player who makes them. Pure: the schema gate and the judge share it."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from pytest_spike.genres.shop.design import Design, Order, Recipe

MOVE_SECONDS = 0.5
LIMIT_SECONDS = 180
TRIES = 3

Board = Sequence[str | None]


@dataclass(frozen=True)
class Buy:
    """A click on a supply, by its index in the design."""

    supply: int


@dataclass(frozen=True)
class Drag:
    """A drag from one cell to another."""

    source: int
    target: int | None  # None: dropped beside the board


@dataclass(frozen=True)
class Serve:
    """A click on an order slot."""

    slot: int


@dataclass(frozen=True)
class Tap:
    """A click on a cell, which must do nothing."""

    cell: int


Move = Buy | Drag | Serve | Tap


@dataclass(frozen=True)
class Position:
    """What the good player goes by."""

    time: float
    coins: int
    board: Board
    orders: Sequence[tuple[Order, float] | None]  # with the seconds left
    rents_paid: int


@dataclass
class MovePlan:
    """The purchases and merges that put some items on the board."""

    steps: list[Buy | Recipe] = field(default_factory=list)
    cost: int = 0
    room: int = 0  # empty cells needed on the way


@lru_cache(maxsize=64)
def _cheapest_ways(design: Design) -> dict[str, tuple[int, int, Buy | Recipe]]:
    """For each item that can be had: its cost, its number of moves, and its last step."""
    ways: dict[str, tuple[int, int, Buy | Recipe]] = {}
    for index, supply in sorted(enumerate(design.supplies), key=lambda entry: -entry[1].cost):
        ways[supply.item] = (supply.cost, 1, Buy(index))
    for _ in design.recipes:
        for recipe in design.recipes:
            if all(item in ways for item in recipe.inputs):
                a, b = (ways[item] for item in recipe.inputs)
                way = (a[0] + b[0], a[1] + b[1] + 1, recipe)
                if recipe.output not in ways or way[:2] < ways[recipe.output][:2]:
                    ways[recipe.output] = way
    return ways


def plan(design: Design, board: Board, wanted: Iterable[str]) -> MovePlan | None:
    """How to have all of `wanted` at once, using what is on the board. None if that cannot be done in a game."""
    ways = _cheapest_ways(design)
    stock = Counter(filter(None, board))
    result = MovePlan()
    used = 0

    def obtain(item: str) -> bool:
        nonlocal used
        if stock[item]:
            stock[item] -= 1
            return True
        if item not in ways or len(result.steps) > LIMIT_SECONDS / MOVE_SECONDS:
            return False
        at_hand = (r for r in design.recipes if r.output == item and Counter(r.inputs) <= stock)
        step = next(at_hand, ways[item][2])
        if isinstance(step, Buy):
            result.cost += design.supplies[step.supply].cost
            used += 1
            result.room = max(result.room, used)
        elif all(map(obtain, sorted(step.inputs, key=lambda part: -ways.get(part, (0, 0))[1]))):
            used -= 1
        else:
            return False
        result.steps.append(step)
        return True

    missing = Counter(wanted) - stock
    stock -= Counter(wanted)
    if not all(map(obtain, missing.elements())):
        return None
    return result


def next_step(design: Design, board: Board, wanted: Iterable[str]) -> Buy | Recipe | None:
    """The next step towards `wanted`. None once all of it is on the board, or if it cannot be had."""
    steps = plan(design, board, wanted)
    if steps and steps.steps:
        return steps.steps[0]
    return None


def rent_within(design: Design, at: Position, seconds: float) -> int:
    """The rent that falls due in the next `seconds`."""
    economy = design.economy
    return max(0, int((at.time + seconds) // economy.rent_every) - at.rents_paid) * economy.rent


def can_follow(design: Design, at: Position, steps: MovePlan) -> bool:
    """Whether there is room for the plan, and money for it and for the rent meanwhile."""
    rent = rent_within(design, at, (len(steps.steps) + 1) * MOVE_SECONDS)
    return steps.room <= at.board.count(None) and (not steps.steps or steps.cost + rent <= at.coins)


def choose(design: Design, at: Position, slots: Iterable[int] | None = None) -> tuple[int, MovePlan] | None:
    """The open order with the most profit a move, among those that can be afforded and finished in time."""
    best = None
    best_rate = float("-inf")
    if slots is None:  # with a free choice, only an order that makes a profit will do
        slots = range(design.order_slots)
        best_rate = 0.0

    for slot in slots:
        entry = at.orders[slot]
        if not entry:
            continue
        order, left = entry
        steps = plan(design, at.board, order.requires)
        if not steps:
            continue
        moves = len(steps.steps) + 1
        if moves * MOVE_SECONDS < left and can_follow(design, at, steps):
            rate = (order.reward - steps.cost) / moves
            if rate > best_rate:
                best = (slot, steps)
                best_rate = rate
    return best


def chosen_order(at: Position, choice: tuple[int, MovePlan] | None) -> tuple[Order, float] | None:
    """The order that `choose` chose, if any, with the seconds that it has left."""
    if not choice:
        return None
    return at.orders[choice[0]]


def drags_for(board: Board, inputs: tuple[str, str]) -> list[Drag]:
    """Every way to drag the first of `inputs` onto the second."""
    sources, targets = ([cell for cell, item in enumerate(board) if item == name] for name in inputs)
    return [Drag(source, target) for target in targets for source in sources if source != target]


def idle_seconds(design: Design) -> int:
    """When a player who does nothing loses."""
    return (design.economy.start_coins // design.economy.rent + 1) * design.economy.rent_every


def simulate(design: Design, seed: int) -> tuple[bool, float, int]:
    """The good player on the rules alone, with random orders 2 s apart. Returns: won, when it ended, coins."""
    chance = random.Random(seed)
    economy = design.economy
    board: list[str | None] = [None] * design.cells
    slots: list[tuple[Order | None, float]] = [(None, 2.0)] * design.order_slots
    time = 0.0
    coins = economy.start_coins
    paid = 0
    while time < LIMIT_SECONDS and coins < economy.target_coins:
        time += MOVE_SECONDS
        if time >= (paid + 1) * economy.rent_every:
            if coins < economy.rent:
                break
            coins -= economy.rent
            paid += 1

        for slot, (order, until) in enumerate(slots):
            if time < until:
                continue
            if order:
                slots[slot] = (None, time + 2)
            else:
                order = chance.choice(design.orders)
                slots[slot] = (order, time + order.patience)

        orders = [(order, until - time) if order else None for order, until in slots]
        choice = choose(design, Position(time, coins, board, orders, paid))
        if not choice:
            continue

        slot, steps = choice
        if not steps.steps:
            order = slots[slot][0]
            assert order
            for item in order.requires:
                board[board.index(item)] = None
            coins += order.reward
            slots[slot] = (None, time + 2)
            continue

        step = steps.steps[0]
        if isinstance(step, Buy):
            board[board.index(None)] = design.supplies[step.supply].item
            coins -= design.supplies[step.supply].cost
        else:
            board[board.index(step.inputs[0])] = None
            board[board.index(step.inputs[1])] = step.output
    return coins >= economy.target_coins, time, coins


def imbalances(design: Design) -> list[str]:
    """What the gates would hold against this design, however well it were built."""
    found = [problem for problem in (design.unreachable(), design.cycle()) if problem]
    if found:
        return found

    idle = idle_seconds(design)
    if idle > LIMIT_SECONDS:
        found.append(f"a player who does nothing loses only at {idle} s; raise the rent, so that it is within 180 s")
    losses = [(time, coins) for won, time, coins in (simulate(design, seed) for seed in range(6)) if not won]
    if len(losses) > 2:
        time, coins = max(losses)
        how = f"has only {coins} coins at 180 s"
        if time < LIMIT_SECONDS:
            how = f"is bankrupt at {time:.0f} s"
        found.append(
            f"the good player fails to win {len(losses)} of 6 simulated games and at best {how}; raise rewards, "
            "patience or startCoins, or lower targetCoins, costs or rent"
        )
    return found
