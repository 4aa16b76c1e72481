import pytest

from tests.ml.simulations import (
    CHOICES,
    best_of,
    coverage,
    coverage_near_an_end,
    coverage_of_folds,
    false_alarms,
    false_passes,
    given_scores,
)


@pytest.mark.parametrize(("metric", "groups", "size"), [("f1", 200, 1), ("rmse", 40, 10)])
def test_intervals_cover_about_95_percent(metric, groups, size):
    assert 0.92 <= coverage(metric, groups, size, runs=300) <= 0.98


def test_they_do_so_for_a_small_sample_near_an_end():
    assert coverage_near_an_end("f1", 30, 0.95, runs=100) >= 0.93


def test_those_of_cross_validation_do_so_only_when_widened():
    assert coverage_of_folds(0, 10, runs=100) >= 0.92
    assert coverage_of_folds(0, 10, runs=100, has_folds=False) < 0.92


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


@pytest.mark.parametrize("case", CHOICES.values(), ids=CHOICES)
def test_the_corrected_figure_is_within_a_hundredth_of_the_truth(case):
    true, _, corrected = best_of(*case, runs=60)
    assert corrected == pytest.approx(true, abs=0.01)


@pytest.mark.parametrize("by", [None, "accuracy"])
def test_so_is_that_of_a_ranking_whichever_metric_chose(by):
    true, own, corrected = best_of([0.6] * 30, 300, 0, runs=60, metric="roc_auc", by=by)
    assert own > true + 0.04
    assert corrected == pytest.approx(true, abs=0.01)


def test_the_correction_needs_whole_groups():
    case = {"qualities": [0.5] * 30, "rows": 100, "likeness": 0, "runs": 60, "size": 5}
    assert best_of(**case)[2] == pytest.approx(0.5, abs=0.01)
    assert best_of(**case, knows_groups=False)[2] > 0.53
