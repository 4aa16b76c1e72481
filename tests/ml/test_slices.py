import numpy as np
import pytest

from tests.ml.support import check, write
from tests.ml.test_metrics import loose, reference


def sliced(test, predictions, options=None, **ml):
    write("test.csv", test)
    write("predictions.csv", predictions)
    return check("slices", {"by": ["s"]} | (options or {}), **ml)


def with_errors(**slices):
    """Each slice has so many rows, of which so many are wrong."""
    names = [name for name, (size, _) in slices.items() for _ in range(size)]
    wrong = np.array([n < errors for size, errors in slices.values() for n in range(size)])
    truth = np.arange(len(names)) % 2
    return {"s": names, "y": truth}, {"prediction": truth ^ wrong}


def test_a_slice_must_be_worse_by_both_the_limit_and_chance():
    bad = with_errors(a=(900, 90), b=(100, 40), c=(5, 5))
    result = sliced(*bad).fails('0.6000 for "s=b" (100 rows)', "maxDrop: 0.27", "rows: 1 slice")
    assert result.find("accuracy", slice="s=a")["value"] == 0.9
    sliced(*bad, {"maxDrop": 0.27}).passes("none of 2 slices")
    sliced(*with_errors(a=(900, 270), b=(30, 13))).passes("Within chance")


def test_a_large_bad_slice_among_many_fails():
    many = {f"n{n}": (30, 3) for n in range(150)}
    sliced(*with_errors(big=(3000, 1500), **many)).fails('"s=big"')


def test_the_drop_of_an_error_is_relative():
    truth, errors = np.random.default_rng(0).normal(size=(2, 600)) / 1000
    predicted = truth + errors * np.repeat([1, 2], 300)
    ml = {"task": "regression", "accept": loose(["mae"])}
    result = sliced({"s": [1.0] * 300 + [None] * 300, "y": truth}, {"prediction": predicted}, **ml)
    found = result.fails('"s=(missing)"').find("mae", slice="s=1")["value"]
    assert found == pytest.approx(reference("mae", truth[:300], predicted[:300]))


def test_one_bad_group_is_no_evidence_against_its_slice():
    test, predictions = with_errors(a=(400, 80), b=(80, 40))
    test["g"] = np.arange(480) // 40
    sliced(test, predictions).fails('"s=b"')
    sliced(test, predictions, columns={"group": "g"}).passes("Within chance")
    sliced(test, predictions, {"by": ["g"]}, columns={"group": "g"}).fails('"g=0"')


def test_judging_no_slice_is_a_failure():
    test = {"y": [0, 1] * 40, "s": [f"secret{n}" for n in range(80)]}
    scores, ml = {"score": test["y"]}, {"accept": loose(["roc_auc"])}
    sliced(test, scores, {"by": ["y"]}, **ml).fails("no slice", '"y=0", "y=1"', "target varies")
    assert "secret" not in sliced(test, scores, **ml).fails("no slice", "80 slices", "minRows").text
    sliced(test, scores, {"by": []}).fails("slices needs by")


def test_the_values_of_slices_that_are_too_small_are_not_named():
    values = ["large"] * 60 + [f"person{n}@example.com" for n in range(20)]
    write("test.csv", {"s": values, "y": [0, 1] * 40})
    write("predictions.csv", {"prediction": [0, 1] * 40})
    assert "@" not in check("slices", {"by": ["s"]}).passes("20 slices").text


def best_model(metric, spoilt=False):
    """The column tells much of the target, and the model knows all that can be known."""
    random = np.random.default_rng(0)
    column = np.arange(3000) % 3
    expected = 2.5 * (column - 1) + random.normal(size=3000) * 0.7
    truth = expected + random.logistic(size=3000) * (0.4 if metric == "r2" else 1)
    expected = np.where(spoilt & (column == 1), -2 * expected, expected)
    if metric == "r2":
        ml = {"task": "regression", "accept": loose([metric])}
        return sliced({"s": column, "y": truth}, {"prediction": expected}, **ml)
    return sliced({"s": column, "y": truth > 0}, {"score": expected}, accept=loose([metric]))


@pytest.mark.parametrize("metric", ["roc_auc", "average_precision", "r2"])
def test_like_is_compared_with_like(metric):
    result = best_model(metric).passes("A slice is judged by")
    assert result.find(metric, slice="s=0")["value"] < 0.75
    best_model(metric, spoilt=True).fails('"s=1"')


@pytest.mark.parametrize("metric", ["f1", "precision", "f1_macro"])
def test_a_slice_without_a_positive_row_is_not_judged(metric):
    truth = [0, 1] * 50 + [0] * 100
    test = {"s": ["a"] * 100 + ["b"] * 100, "y": truth}
    result = sliced(test, {"prediction": [*truth[:-3], 1, 1, 1]}, accept=loose([metric]))
    result.passes('lacks a class: "s=b"', "none of 1 slice")


def test_having_nothing_to_slice_by_can_be_put_on_record():
    check("slices").fails("slices needs by", "nothingToSliceBy: REASON")
    check("slices", {"nothingToSliceBy": "only pixels"}).passes("no slice was judged", "pixels")
