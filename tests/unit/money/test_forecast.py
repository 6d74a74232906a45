import pytest

from pytest_spike.asking.sizing import sized
from pytest_spike.core.chat import Prompt, Reply, ToolResult
from pytest_spike.core.usage import Tariff, Usage
from pytest_spike.llm.profiles import Profile
from pytest_spike.money.forecast import Capacity, Forecaster, schedule_seconds
from pytest_spike.store.cell_state import Timing
from pytest_spike.store.state import State
from tests.unit.fakes import charge, finish, matrix


@pytest.mark.parametrize(
    ("timing", "cells", "seconds"),
    [(Timing(0, 100, 0), 17, 200), (Timing(10, 100, 0), 16, 160), (Timing(0, 100, 10), 16, 180)],
    ids=["a last wave of one", "three designs at once", "two browsers"],
)
def test_the_schedule_has_its_queues(timing, cells, seconds):
    assert schedule_seconds([timing] * cells, Capacity(16, 3, 0, 2)) == seconds


def test_a_forecast_goes_by_the_records_less_what_is_begun_and_stops_at_the_money():
    state, cells = State(), matrix("m")
    for cell, yuan in zip(cells, (1, 3), strict=False):
        charge(state, cell, yuan)
        finish(state, cell)
    charge(state, cells[2], 0.5)
    forecaster = Forecaster(state, {}, "real", Capacity(16, 3, 0, 2), designs=True)
    assert forecaster.of(cells[2:6]).yuan == 7.5
    assert forecaster.of(cells[2:6], money=4).cells == 2


def test_a_worst_case_counts_by_the_byte_only_what_the_endpoint_has_not_counted():
    profile = Profile("m", "m", max_tokens=1, tariff=Tariff(input=1e6, output=0, cached=0, cache_write=0))
    prompt = Prompt("x" * 400_000, ("hi", Reply(id="r", text="y" * 3000), ToolResult("c", "z" * 1000)))
    unknown = sized(profile, prompt, {})
    assert unknown.worst == pytest.approx(len(unknown.body) + 1024)
    assert 105_024 < sized(profile, prompt, {"r": Usage(input=100_000, output=750)}).worst < 105_500
