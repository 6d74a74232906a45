"""The decision stays right through random histories: stops, outages, added and dropped models, and narrowed runs."""

import random
import shlex

import pytest

from pytest_spike.analysis.decision import decide
from pytest_spike.experiment import sequential
from pytest_spike.experiment.field import Standing
from pytest_spike.experiment.stats import wilson
from tests.simulation import TARGET, Model, SimulatedBatch

BRIEFS = "abcde"


def just_under(chance):
    """A model whose mean rate is 49%, though some briefs may be easy for it and its bad games may hide as errors."""
    spread = chance.choice([0, 0.45])
    rates = {brief: 0.49 + spread * step for brief, step in zip(BRIEFS, (1, 0.5, 0, -0.5, -1), strict=True)}
    return Model(rates, chance.uniform(0.5, 2), hidden=chance.choice([0, 0.7]))


def any_model(chance):
    return Model(
        dict.fromkeys(BRIEFS, chance.choice([0.1, 0.5, 0.8, 0.95])), chance.uniform(0.2, 5), chance.choice([0, 0.3])
    )


def history(seed, new_model):
    """The batch and its summary after each of a user's runs."""
    chance = random.Random(seed)
    batch = SimulatedBatch({name: new_model(chance) for name in "ABCD"}, seed)
    for _ in range(5):
        settle = chance.random() < 0.4
        is_narrowed = not settle and chance.random() < 0.4
        batch.run(
            sorted(chance.sample("ABCD", chance.randint(1, 4))),
            BRIEFS[: chance.randint(1, 4)] if is_narrowed else BRIEFS,
            n=chance.randint(1, 8),
            settle=settle,
            stop_after=chance.choice([None, chance.randint(1, 40)]),
            outage=chance.choice([0, 0, 0.3]),
        )
        yield batch, batch.summary()


def test_a_user_who_goes_on_until_there_is_a_go_gets_a_false_one_in_at_most_5_percent():
    def is_misled(seed):
        for batch, summary in history(seed, just_under):
            decision = decide(summary)
            briefs = {cell.variant for cell in summary.cells}
            if decision.verdict == "go" and batch.models[decision.model].rate_on(briefs) <= TARGET:
                return True
        return False

    assert sum(map(is_misled, range(200))) <= 10


@pytest.mark.parametrize("seed", range(40))
def test_every_decision_on_the_way_keeps_the_rules(seed):
    for batch, summary in history(seed, any_model):
        decision, standings = decide(summary), summary.field.standings
        records = [entry.record for entry in batch.state.cells.values() if entry.record]
        for model in summary.models:
            own = [record.pass_gate for record in records if record.model == model.name]
            assert (model.passed, model.cells) == (sum(own), len(own))
            assert model.ci in (wilson(sum(own), len(own)), sequential.interval(sum(own), len(own)))
            assert standings[model.name] is not Standing.OUT or not all(own)
        proven = [model for model in summary.models if standings[model.name] is Standing.PROVEN]
        assert bool(proven) == (decision.verdict == "go")
        if proven:
            best = min(proven, key=lambda model: model.cost / model.passed)
            doubtful = [cell for cell in best.planned if cell.entry.has_error and not cell.entry.shelved.is_outage]
            assert decision.model == best.name and best.passed / (best.cells + len(doubtful)) > TARGET
        elif summary.field.undecided:
            assert decision.verdict == "inconclusive"
        if decision.verdict == "inconclusive" or "Still undecided" in decision.why:
            told, _, command = decision.why.partition("Next, run: ")
            assert "cost" in told and set(shlex.split(command)) >= {*standings, "--settle"}


@pytest.mark.parametrize("seed", range(15))
def test_a_run_that_buys_nothing_changes_no_standing(seed):
    *_, (batch, before) = history(seed, any_model)
    tried = [model for model in before.models if model.cells]
    batch.run([tried[0].name], tried[0].records[0].brief_variant, n=1, stop_after=0)
    after = batch.summary()
    if {cell.variant for cell in after.cells} == {cell.variant for cell in before.cells}:
        assert [after.field.standings[m.name] for m in tried] == [before.field.standings[m.name] for m in tried]
    assert {model.name: model.cells for model in after.models}.items() >= {m.name: m.cells for m in tried}.items()


@pytest.mark.parametrize("seed", range(15))
def test_settling_after_any_history_finds_a_model_that_works(seed):
    *_, (batch, _) = history(seed, lambda _: Model(dict.fromkeys(BRIEFS, 0.9), 1, hidden=0.5))
    batch.run("ABCD", n=20, settle=True)
    assert decide(batch.summary()).verdict == "go"
