import pytest

from pytest_spike import flags
from pytest_spike.core.errors import Refusal
from pytest_spike.core.money import YUAN, dollar, in_yuan


@pytest.mark.parametrize(
    ("typed", "yuan"), [("50", 50), ("50cny", 50), ("¥50", 50), ("7usd", 49), (" 7 USD", 49), ("$0.5", 3.5)]
)
def test_a_sum_is_read_in_its_currency(typed, yuan):
    assert in_yuan(typed, 7) == yuan


@pytest.mark.parametrize("typed", ["7eur", "$7cny", "usd", "1,5usd", "-1usd", "", -1.0, float("nan"), float("inf")])
def test_what_is_no_sum_is_refused(typed):
    with pytest.raises(Refusal, match=r"^--budget should be"):
        flags.batch_config({"budget": typed})


def test_sums_are_shown_and_advised_in_the_currency():
    assert (YUAN.text(14), dollar(7).text(14), dollar(7).text(0.7)) == ("¥14.00", "$2.00", "$0.1000")
    assert (YUAN.typed(14.2), dollar(7).typed(14), dollar(7).typed(14.2)) == ("14.2", "2usd", "2.0286usd")
    assert dollar(7).restated("¥1,400.00 of ¥0.7000") == "$200.00 of $0.1000"
