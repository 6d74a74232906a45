from hypothesis import given
from hypothesis import strategies as st

from pytest_spike.core.cells import repeats
from pytest_spike.core.package import path_problem


@given(st.lists(st.tuples(*[st.text("ab-./%2D面\x00 ", min_size=1, max_size=40)] * 2), unique=True, max_size=8))
def test_run_ids_are_safe_folder_names_and_never_shared(pairs):
    pairs = {
        *pairs,
        ("a-b", "c"),
        ("a", "b-c"),
        ("gpt-4.1", "c"),
        ("gpt-41", "c"),
        ("org/name", "c"),
        ("org%2Fname", "c"),
    }
    ids = [repeats("..", model, variant, 1)[0].run_id for model, variant in pairs]
    assert len(set(ids)) == len(pairs)
    assert not [run_id for run_id in ids if "/" in run_id or run_id.startswith(".") or path_problem(run_id)]
