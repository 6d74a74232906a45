import pytest

from pytest_spike.core.chat import Reply
from pytest_spike.core.usage import Usage
from pytest_spike.money.budget import Budget, Room
from pytest_spike.store import rows
from pytest_spike.store.state import State
from tests.unit.fakes import A_YUAN_A_TOKEN, budget_of, charge, finish, matrix

CELLS = matrix("m")


@pytest.mark.parametrize(
    ("spent", "reserved", "room"), [(5, 3, Room.NOW), (5, 4, Room.LATER), (8, 0, Room.NOW), (9, 0, Room.NEVER)]
)
def test_a_request_goes_only_if_its_worst_case_fits_beside_all_the_others(spent, reserved, room):
    state = State()
    charge(state, CELLS[0], spent)
    state.apply(rows.RequestRow(id="r", run_id="other", model="m", purpose="build", worst_yuan=reserved))
    assert budget_of(10, state).room_for_request("new", 2) is room


def test_an_unmeasured_model_starts_slowly():
    budget, begun = budget_of(20, State()), 0
    while budget.room_for_cell(CELLS[begun]) is Room.NOW:
        budget.begin(CELLS[begun])
        begun += 1
    assert begun == 4


def test_a_quick_failure_does_not_set_the_price_while_an_older_cell_runs():
    state = State()
    budget = budget_of(20, state)
    for cell in CELLS[:2]:
        budget.begin(cell)
    charge(state, CELLS[1], 0.01)
    finish(state, CELLS[1], passed=False)
    budget.end(CELLS[1])
    assert budget.likely_rest(CELLS[2]) == 1
    charge(state, CELLS[0], 3.99)
    finish(state, CELLS[0])
    budget.end(CELLS[0])
    assert budget.likely_rest(CELLS[2]) == 2


@pytest.mark.parametrize(("last_request", "room"), [(1, Room.NOW), (1.1, Room.NEVER)])
def test_a_cell_begins_only_if_its_last_request_will_fit_too(last_request, room):
    state = State()
    charge(state, CELLS[0], 4)
    finish(state, CELLS[0])
    assert budget_of(9, state, last_request=last_request).room_for_cell(CELLS[1]) is room


def test_when_cells_turn_out_dear_the_oldest_has_the_money():
    state = State()
    budget = budget_of(20, state)
    for cell in CELLS[:4]:
        budget.begin(cell)
        charge(state, cell, 3)
    assert [budget.room_for_request(cell.run_id, 0.5) for cell in CELLS[:4]] == [Room.NOW, Room.LATER] + [
        Room.LATER
    ] * 2


def test_tokens_bought_with_no_price_count_once_there_is_one():
    state = State()
    charge(state, CELLS[0], None, tokens=7)
    assert Budget(9, state, {}, Usage(), {}).is_blind_to("m")
    priced = Budget(9, state, {"m": A_YUAN_A_TOKEN}, Usage(), {})
    assert (priced.spent, priced.is_blind_to("m")) == (7, False)


def test_a_paused_cell_goes_on_where_a_new_one_would_not_begin():
    state = State()
    who = {"id": "r", "run_id": CELLS[0].run_id, "model": "m", "purpose": "build", "key": "k", "seconds": 1}
    state.apply(rows.ReplyRow(**who, cost_yuan=8, reply=Reply()))
    budget = budget_of(9, state, last_request=0.5)
    assert [budget.room_for_cell(cell) for cell in CELLS[:2]] == [Room.NOW, Room.NEVER]
