"""The promises about many briefs and about people's ratings, on a few of the benchmarks' seeds."""

import pytest

from benchmarks import people, settling
from pytest_spike.analysis.decision import decide
from pytest_spike.analysis.rating import in_rating_order, worth_rating
from pytest_spike.store.ratings import Rating
from tests.simulation import Model, SimulatedBatch


def test_settling_300_briefs_takes_a_small_sample_of_them():
    figures = settling.measure(settling.FIELDS["cheapest is bad"], 5, many=True)
    assert figures["right"] == 1 and figures["cells"] < 0.1


def test_a_paired_interval_is_narrower_and_still_covers():
    covered, width = settling.paired_coverage(50, 1, (0.7, 0.5), 500)
    assert covered > 0.93 and width < 0.95


def test_models_that_only_please_the_judge_get_no_go_and_their_true_rate_is_covered():
    figures = people.measure(people.FIELDS["all just under"], 4, people.has_rated_sixty)
    assert figures["false go"] == 0 and figures["covers"] >= 0.9


@pytest.fixture
def batch():
    """Both models pass every time."""
    models = {"cheap": Model(dict.fromkeys("abcde", 1), 1), "costly": Model(dict.fromkeys("abcde", 1), 9)}
    batch = SimulatedBatch(models, 0)
    batch.run(models)
    return batch


def rate(batch, model, answers):
    cells = [entry for entry in batch.state.cells.values() if entry.model == model]
    for entry, answer in zip(cells, answers, strict=False):
        batch.state.take_ratings([Rating(run_id=entry.record.run_id, version_id=None, by="r", works=answer == "y")])


@pytest.mark.parametrize(
    ("cheap", "costly", "chosen"),
    [
        ("yyy", "", "cheap"),
        ("yn", "", "cheap"),
        ("ynn", "", None),
        ("y" * 14 + "n", "", "cheap"),
        ("", "nn", None),
        ("n" * 12, "", None),
        ("n" * 12, "y" * 12, "costly"),
    ],
)
def test_once_people_contradict_the_judge_a_go_needs_their_word(batch, cheap, costly, chosen):
    rate(batch, "cheap", cheap)
    rate(batch, "costly", costly)
    decision = decide(batch.summary())
    assert decision.model == chosen
    assert chosen or decision.why.endswith("spike rate --in simulated.jsonl")


def test_one_disagreement_each_way_leaves_no_go_on_the_judges_word():
    models = {"m": Model(dict.fromkeys("abcde", 0.9), 1)}
    batch = SimulatedBatch(models, 0)
    batch.run(models, n=10)
    for record in {entry.record.pass_gate: entry.record for entry in batch.state.cells.values()}.values():
        batch.state.take_ratings([Rating(run_id=record.run_id, version_id=None, by="r", works=not record.pass_gate)])
    assert decide(batch.summary()).verdict == "inconclusive"


def test_people_can_prove_a_model_that_the_judge_fails():
    models = {"good": Model(dict.fromkeys("abcde", 0.1), 1)}
    batch = SimulatedBatch(models, 0)
    batch.run(models)
    assert decide(batch.summary()).verdict == "no_go"
    rate(batch, "good", "y" * 20)
    assert decide(batch.summary()).model == "good"


def test_effort_goes_where_it_could_change_the_decision(batch):
    assert worth_rating(batch.summary()) == {"cheap": 10}
    order = [cell.model for cell in in_rating_order(batch.summary())]
    assert order[:10] == ["cheap"] * 10 and len(order) == 60
    rate(batch, "cheap", "y" * 10)
    assert worth_rating(batch.summary()) == {}
