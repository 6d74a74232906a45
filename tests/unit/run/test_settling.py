import pytest

from benchmarks.settling import FIELDS, measure
from pytest_spike.core.records import RunRecord
from pytest_spike.core.sequential import evidence_above, interval
from pytest_spike.core.settling import Field, Sample, Standing, risks
from pytest_spike.core.stats import wilson

PASS = RunRecord(run_id="x", model="m", stage="play", brief_variant="b", pass_gate=True)


@pytest.mark.parametrize("rates", [(0.5, 0.5), (0.1, 0.9), (0.3, 0.6)])
def test_a_repeat_adds_no_evidence_on_average_when_the_briefs_mean_is_not_above_the_bound(rates):
    first, second = rates
    chances = [(1 - first) * (1 - second), first + second - 2 * first * second, first * second]
    expected = sum(chance * evidence_above(0.5, 7 + passed, 12) for passed, chance in enumerate(chances))
    assert expected <= evidence_above(0.5, 7, 10) * (1 + 1e-9)


def test_nothing_after_a_cell_that_has_not_ended_counts():
    assert Sample([[PASS] * 5] * 4, 0.01).verdict(0.5) is Standing.PROVEN
    assert Sample([[PASS] * 4 + [None], *[[PASS] * 5] * 4], 0.01).verdict(0.5) is Standing.OPEN


def test_an_early_stop_has_a_wider_interval_than_a_fixed_size():
    (low, high), fixed = interval([(5, 5), (8, 10)]), wilson(8, 10)
    assert low < fixed[0] and fixed[1] < high


def test_adding_models_changes_no_share_and_never_passes_five_percent():
    shares = risks([list("abc"), *([f"m{number}"] for number in range(500))])
    assert shares["a"] == risks([list("abc")])["a"] and sum(shares.values()) <= 0.05


def test_the_policy_finds_the_cheapest_that_works_for_a_part_of_the_bill():
    figures = measure(FIELDS["five, with dear ones"], 5)
    assert figures["right"] == 1 and figures["bill"] < 0.25


def test_what_an_outage_may_have_cost_does_not_make_a_model_too_dear():
    def sample(cells, cost, uncertain=0):
        record = PASS.model_copy(update={"cost_yuan": cost, "cost_uncertain_yuan": uncertain})
        return Sample([[record] * 5] * cells + [[None] * 5], 0.01)

    field = Field({"leader": sample(4, 2), "unlucky": sample(1, 1, uncertain=50), "dear": sample(1, 50)}, 0.5)
    assert list(field.standings.values()) == [Standing.PROVEN, Standing.OPEN, Standing.DEAR]
