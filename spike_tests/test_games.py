"""One test for each (model, variant, repeat). Try it with: pytest spike_tests --models demo --n 1"""


def test_game(spike_run):
    assert spike_run.pass_gate, spike_run.reason
