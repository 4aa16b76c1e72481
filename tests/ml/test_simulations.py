import pytest

from tests.ml.simulations import (
    coverage,
    coverage_near_an_end,
    false_alarms,
    false_passes,
    given_scores,
)


@pytest.mark.parametrize(("metric", "groups", "size"), [("f1", 200, 1), ("rmse", 40, 10)])
def test_intervals_cover_about_95_percent(metric, groups, size):
    assert 0.92 <= coverage(metric, groups, size, runs=300) <= 0.98


def test_they_do_so_for_a_small_sample_near_an_end():
    assert coverage_near_an_end("f1", 30, 0.95, runs=100) >= 0.93


def test_given_scores_with_repeats_and_groups_raise_few_false_alarms():
    covered, alarms = given_scores(40, 5, 3, runs=100)
    assert covered >= 0.92
    assert alarms <= 0.05


def test_ignoring_groups_would_not():
    assert coverage("rmse", 40, 10, runs=100, knows_groups=False) < 0.85


def test_no_gain_rarely_passes():
    assert false_passes("mcc", 40, 10, runs=10) <= 0.1
    assert false_passes("rmse", 300, 1, runs=5) <= 0.2


def test_slices_that_are_alike_rarely_fail():
    assert false_alarms("recall", 800, 1, slices=20, runs=10) <= 0.1
