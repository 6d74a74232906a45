import math

import pytest

from benchmarks.settling import FIELDS, measure
from pytest_spike.core.records import RunRecord
from pytest_spike.experiment.field import Field, Standing
from pytest_spike.experiment.people import Group, People
from pytest_spike.experiment.sequential import evidence_above, interval
from pytest_spike.experiment.settling import Mark, Sample, Selection, Share, shares
from pytest_spike.experiment.stats import pass_mark, wilson

SHARE = Share(0.01)
MARKS = dict(zip("+-?~.", Mark, strict=True))
PASS = RunRecord(run_id="x", model="m", stage="play", brief_variant="b", pass_gate=True)


@pytest.mark.parametrize("rates", [(0.5, 0.5), (0.1, 0.9), (0.3, 0.6)])
def test_a_repeat_adds_no_evidence_on_average_when_the_briefs_mean_is_not_above_the_bound(rates):
    first, second = rates
    chances = [(1 - first) * (1 - second), first + second - 2 * first * second, first * second]
    expected = sum(chance * evidence_above(0.5, 7 + passed, 12) for passed, chance in enumerate(chances))
    assert expected <= evidence_above(0.5, 7, 10) * (1 + 1e-9)


def sample(*repeats, share=SHARE, **facts):
    """Each repeat is spelt with + and - for verdicts, ? for a doubtful error, ~ for an outage and . for no result."""
    marks = [[MARKS[sign] for sign in repeat] for repeat in repeats]
    records = [PASS.model_copy(update={"pass_gate": s == "+", **facts}) for s in "".join(repeats) if s in "+-"]
    return Sample(marks, records, share, People(Group(True), Group(False)))


@pytest.mark.parametrize(
    ("repeats", "standing"),
    [
        (["+++++"] * 3, Standing.PROVEN),
        (["+++++"] * 3 + ["~~~~~"] * 3, Standing.PROVEN),
        (["?++++"] + ["+++++"] * 3, Standing.PROVEN),
        (["+++++"] * 3 + ["?????"] * 3, Standing.OPEN),
        (["+++++"] * 3 + ["-----"] * 3, Standing.OPEN),
        (["+...."] * 30, Standing.OPEN),
        (["-...."] * 30, Standing.OPEN),
        (["-~~~~", "-????"] * 3, Standing.OPEN),
        (["-----"] * 2, Standing.OUT),
    ],
)
def test_a_cell_with_no_verdict_neither_proves_a_model_nor_rules_it_out(repeats, standing):
    assert Field({"m": sample(*repeats)}, 0.5, settles=False).standings["m"] is standing


def test_the_pass_mark_is_that_of_the_binomial_distribution():
    tail = sum(math.comb(30, passed) for passed in range(21, 31)) / 2**30
    assert pass_mark(30, 0.5, 0.025) == (21, pytest.approx(tail)) and pass_mark(5, 0.5, 0.025) == (6, 0)


def test_only_the_size_that_was_fixed_beforehand_gets_the_sharper_test():
    repeats = ["++++-"] * 3 + ["+++--"] * 3
    proven = [sample(*repeats, share=Share(0.04, fixed)).is_proven(0.5) for fixed in (6, 2, None)]
    assert proven == [True, False, False]


def test_an_early_stop_has_a_wider_interval_than_a_fixed_size():
    (low, high), fixed = interval(8, 10), wilson(8, 10)
    assert low < fixed[0] and fixed[1] < high


def selection(models, briefs="ab"):
    return Selection(dict.fromkeys(models, 6), frozenset(briefs), is_fixed=True)


def test_adding_models_changes_no_share_and_never_passes_five_percent():
    given = shares([selection("abc"), *(selection([f"m{number}"]) for number in range(500))])
    assert given["a"] == shares([selection("abc")])["a"] and sum(share.risk for share in given.values()) <= 0.05


def test_a_new_brief_is_a_new_question_with_a_share_of_its_own():
    assert shares([selection("m"), selection("m", "abc")]) == {"m": Share(0.005)}


def test_the_policy_finds_the_cheapest_that_works_for_a_part_of_the_bill():
    figures = measure(FIELDS["five, with dear ones"], 5)
    assert figures["right"] == 1 and figures["bill"] < 0.25


@pytest.mark.parametrize("waste", [{"cost_uncertain_yuan": 50}, {"cost_yuan": 51, "cost_unfinished_yuan": 50}])
def test_what_an_outage_or_a_crash_cost_does_not_make_a_model_expensive(waste):
    def standings(repeats):
        samples = {
            "leader": sample(*["+++++"] * 4, cost_yuan=2),
            "unlucky": sample(*["+++++"] * repeats, ".....", **{"cost_yuan": 1} | waste),
            "dear": sample("+++++", ".....", cost_yuan=50),
        }
        return Field(samples, 0.5, settles=True)

    assert list(standings(1).standings.values()) == [Standing.PROVEN, Standing.OPEN, Standing.EXPENSIVE]
    assert standings(4).leader == "unlucky"


def test_replies_whose_usage_never_arrived_do_not_make_a_model_cheap():
    assert sample("+", cost_yuan=1, model_calls=10, replies_without_usage=9).success_cost == 10
