import pytest

from tests.ml.simulations import coverage, false_alarms, false_passes


@pytest.mark.parametrize(("metric", "groups", "size"), [("f1", 200, 1), ("rmse", 40, 10)])
def test_intervals_cover_about_95_percent(metric, groups, size):
    assert 0.92 <= coverage(metric, groups, size, runs=300) <= 0.98


def test_ignoring_groups_would_not():
    assert coverage("rmse", 40, 10, runs=100, knows_groups=False) < 0.85


def test_no_gain_rarely_passes():
    assert false_passes("mcc", 40, 10, runs=10) <= 0.1


def test_slices_that_are_alike_rarely_fail():
    assert false_alarms("recall", 800, 1, slices=20, runs=10) <= 0.1
