import pytest

from pytest_spike.core.records import Outcome, RunRecord
from pytest_spike.engine.messages import Finished
from pytest_spike.plugin.exit_code import Minimum, exit_code


def outcome(mark):
    record = RunRecord(run_id="", model="m", pass_gate=mark == "+")
    return Outcome("", "skipped") if mark == "?" else Outcome("", "accept" if mark == "+" else "kill", "", record)


@pytest.mark.parametrize(
    ("marks", "stops", "minimum", "pytests", "code"),
    [
        ("+-", (), None, 1, 1),
        ("+-", (), 0.5, 0, 0),
        ("+-", (), 0.51, 0, 1),
        ("++", (), 0, 1, 1),
        ("++", (), 0, 6, 6),
        ("+?", (), 0, 0, 1),
        ("+?", ("budget",), 0, 0, 10),
        ("++", ("budget",), None, 0, 0),
        ("-?", ("maxfail",), None, 2, 1),
        ("+?", ("interrupted",), None, 0, 2),
    ],
)
def test_exit_code(marks, stops, minimum, pytests, code):
    assert (
        exit_code(
            Finished(stops=stops), [*map(outcome, marks)], None if minimum is None else Minimum(minimum, 0), pytests
        )
        == code
    )
