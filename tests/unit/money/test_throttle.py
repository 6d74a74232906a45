import math

from pytest_spike.asking.retries import BadRequests, Retries
from pytest_spike.asking.throttle import Throttle
from pytest_spike.core.config import Limits
from pytest_spike.llm.faults import ProviderFault
from pytest_spike.llm.profiles import Profile
from tests.unit.fakes import matrix

A, B = (Profile(name, name, base_url="http://host", key="k") for name in "ab")


def test_a_first_request_goes_alone_but_holds_up_another_model_only_briefly():
    throttle = Throttle(Limits())
    throttle.sent(A, False, now=100)
    assert (throttle.delay(A, False, 101), throttle.delay(B, False, 101)) == (math.inf, 4)
    throttle.answering(A, False)
    assert (throttle.delay(A, False, 101), throttle.delay(B, False, 101)) == (0, 0)


def test_after_a_rate_limit_the_endpoint_rests_and_then_takes_half_as_many():
    throttle = Throttle(Limits())
    for _ in range(4):
        throttle.sent(A, False, 0)
    throttle.answering(A, False)
    throttle.slow_down(A, until=10)
    delays = []
    for _ in range(3):
        throttle.ended(A, False)
        delays.append(throttle.delay(B, False, 7))
    assert delays == [math.inf, math.inf, 3]


def test_only_an_outage_that_costs_nothing_is_waited_out():
    retries = Retries(Limits())
    faults = [ProviderFault(kind, "") for kind in ("rate", "overload", "unreachable", "retry")]
    faults.append(ProviderFault("overload", "", billed=True))
    assert [retries.is_outage(fault, host_has_answered=False) for fault in faults] == [True, True, False, False, False]
    assert (retries.outage_left(50), retries.outage_left(650)) == (900, 300)


def test_refusals_stop_a_model_only_on_two_briefs_and_with_no_answer_as_deep_between_them():
    a0, a1, b0, _, c0, _ = matrix("m", "abc", n=2)
    refusals = BadRequests(briefs=3)
    assert not refusals.refused("m", a0, turn=2) and not refusals.refused("m", a1, turn=2)
    refusals.answered("m", turn=2)
    assert not refusals.refused("m", b0, turn=2)
    refusals.answered("m", turn=1)
    assert refusals.refused("m", c0, turn=2)
