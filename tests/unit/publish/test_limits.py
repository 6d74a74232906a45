from pytest_spike.publish import limits


def test_the_limits_at_their_boundaries():
    assert [limits.audit_size(accepts, 0.2) for accepts in (0, 1, 5, 6, 15, 16)] == [0, 1, 1, 2, 3, 4]
    assert [limits.diverges(*case, 0.1) for case in ((0, 0), (1, 10), (3, 30), (1, 9))] == [False, False, False, True]
