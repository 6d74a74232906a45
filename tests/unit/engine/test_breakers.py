import pytest

from pytest_spike.core.records import Outcome, RunRecord
from pytest_spike.engine import breakers


def outcomes(marks, briefs="12345" * 2):
    for mark, brief in zip(marks, briefs, strict=False):
        record = RunRecord(run_id="", model="", pass_gate=False, fail_gate=mark, brief_variant=brief)
        others = {"?": None, "!": Outcome("", "infra_fail"), "+": Outcome("", "accept")}
        yield others.get(mark, Outcome("", "kill", "", record))


@pytest.mark.parametrize(
    ("marks", "gate"),
    [
        ("aaaaa", "a"),
        ("aaaa", None),
        ("aabaaa", None),
        ("baaaaa", "a"),
        ("aa!aaa", "a"),
        ("aa?aaaaa", None),
        ("+aaaaa", None),
    ],
)
def test_a_kill_streak_is_counted_in_the_order_in_which_cells_began(marks, gate):
    assert breakers.kill_streak(outcomes(marks), 5, briefs=5) == gate
    assert breakers.kill_streak(outcomes(marks), 0, briefs=5) is None


def test_a_streak_on_one_brief_stops_a_model_only_if_it_has_no_other():
    assert [breakers.kill_streak(outcomes("aaaaa", "11111"), 5, briefs) for briefs in (1, 2)] == ["a", None]


def test_too_much_infra_at_its_boundaries():
    cases = ((9, 9), (3, 10), (4, 10), (9, 30), (10, 30))
    assert [breakers.too_much_infra(*case, 0.3) for case in cases] == [False, False, True, False, True]
