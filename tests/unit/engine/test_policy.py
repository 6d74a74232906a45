import random
from collections import Counter

import pytest

from pytest_spike.engine.policy import Policy, Start, Stop, Wait
from pytest_spike.money.budget import Room
from pytest_spike.store.state import State
from tests.unit.fakes import budget_of, charge, finish, matrix


def policy_for(cells, state, concurrency=16, **roles):
    return Policy(cells, state, {cell.model: roles.get(cell.model, "cheap") for cell in cells}, concurrency)


def step(policy, budget):
    found = policy.next(budget, lambda model: False, lambda model: 99)
    if isinstance(found, Start):
        budget.begin(found.cell)
    return found


def started(policy, budget):
    return [f"{s.cell.model}{s.cell.variant}{s.cell.i}" for s in iter(lambda: step(policy, budget), Wait())]


def test_contenders_take_turns_repeat_by_repeat_and_a_baseline_comes_last():
    state, cells = State(), matrix("ZXY", "ab", n=2)
    policy = policy_for(cells, state, Z="baseline")
    expected = [f"{cell.model}{cell.variant}{cell.i}" for cell in policy.expected_order()]
    assert started(policy, budget_of(None, state)) == expected
    assert " ".join(expected) == "Xa0 Ya0 Xb0 Yb0 Xa1 Ya1 Xb1 Yb1 Za0 Zb0 Za1 Zb1"


def test_a_cell_that_is_paid_for_in_part_goes_first():
    state, cells = State(), matrix("XY", "ab", n=2)
    charge(state, cells[-1], 1)
    assert started(policy_for(cells, state, concurrency=2), budget_of(None, state)) == ["Yb1", "Xa0"]


@pytest.mark.parametrize("passed", [True, False])
def test_the_others_wait_for_an_accept_of_the_prove_model(passed):
    state, cells = State(), matrix("PX", "a", n=1)
    policy, budget = policy_for(cells, state, P="prove"), budget_of(None, state)
    assert started(policy, budget) == ["Pa0"]
    finish(state, cells[0], passed)
    policy.ended(cells[0])
    assert step(policy, budget)[0] == (cells[1] if passed else "not_proven")


def spend(cap, cost_of, models="m"):
    """Drive cells of twelve requests each until the policy stops. Returns the state."""
    state, cells = State(), matrix(models, n=20)
    policy, budget, running = policy_for(cells, state), budget_of(cap, state, models), {}
    closed = set()
    while True:
        found = policy.next(budget, closed.__contains__, lambda model: 99)
        if isinstance(found, Start):
            budget.begin(found.cell)
            running[found.cell] = 12
            continue
        if isinstance(found, Stop) or not running:
            return state
        for cell in list(running):
            room = budget.room_for_request(cell.run_id, cost_of(cell) / 12)
            if room is Room.NOW:
                charge(state, cell, cost_of(cell) / 12)
                running[cell] -= 1
            if not running[cell]:
                finish(state, cell)
            if room is Room.NEVER:
                closed.add(cell.model)
            if room is Room.NEVER or not running[cell]:
                del running[cell]
                budget.end(cell)
                policy.ended(cell)


@pytest.mark.parametrize("times_the_guess", [0.1, 1, 3, 10])
@pytest.mark.parametrize("cells_covered", [4, 11, 40])
@pytest.mark.parametrize("spread", [0, 0.8])
def test_two_thirds_of_a_budget_end_in_finished_cells(times_the_guess, cells_covered, spread):
    cap = times_the_guess * cells_covered
    state = spend(cap, lambda cell: times_the_guess * random.Random(cell.run_id).uniform(1 - spread, 1 + spread))
    finished = sum(entry.record.cost_yuan for entry in state.cells.values() if entry.record)
    assert finished >= 2 / 3 * cap and state.total.known <= cap + 1e-9


def test_a_cheap_model_does_not_spend_a_dear_ones_turns():
    state = spend(50, lambda cell: {"c": 1, "d": 4}[cell.model], models="cd")
    done = Counter(entry.record.model for entry in state.cells.values() if entry.record)
    assert done["d"] >= 9 and done["c"] >= done["d"]
