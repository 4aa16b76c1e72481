import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold, cross_val_predict, cross_validate

from tests.ml.support import check, write

FOLDS = {"train": {"path": "train.csv", "folds": "k"}}
ML = {"data": FOLDS, "predictions": {"folds": "oof.csv"}, "columns": {"id": "id"}}
ACCEPT = {"roc_auc": {"min": 0.7}, "f1": {"min": 0.7}}


def cross_validated(count):
    x, y = make_classification(120, 4, flip_y=0.2, random_state=0)
    splitter, folds = KFold(count, shuffle=True, random_state=0), np.zeros(120, int)
    for n, (_, held) in enumerate(splitter.split(x)):
        folds[held] = n
    scores = cross_val_predict(LogisticRegression(), x, y, cv=splitter, method="predict_proba")
    write(
        "train.csv", {"id": range(120), "a": x[:, 0], "s": np.arange(120) % 2, "k": folds, "y": y}
    )
    write("oof.csv", {"id": range(119, -1, -1), "score": scores[::-1, 1]})
    return x, y, splitter, scores[:, 1]


def test_a_metric_is_the_mean_that_scikit_learn_reports():
    x, y, splitter, _ = cross_validated(5)
    expected = cross_validate(LogisticRegression(), x, y, cv=splitter, scoring=[*ACCEPT])
    result = check("metrics", accept=ACCEPT, **ML).passes("mean over 5 folds", "widened")
    for name in ACCEPT:
        found = result.find(name, split="test")
        assert found["value"] == pytest.approx(expected[f"test_{name}"].mean())
        assert found["low"] < found["value"] < found["high"]
    compared = check("beats-baseline", accept=ACCEPT, **ML).passes()
    assert compared.find("roc_auc", split="validation")["value"] == result["roc_auc"]
    for uses in ("schema", "leakage", "baseline", "slices"):
        check(uses, {"by": ["s"]}, accept=ACCEPT, **ML).passes()


@pytest.mark.parametrize(("uses", "name"), [("metrics", "mae"), ("beats-baseline", "gain_mae")])
def test_folds_widen_an_interval(uses, name):
    y, noise = np.random.default_rng(0).normal(size=(2, 300))
    write("train.csv", {"k": np.arange(300) % 3, "y": y})
    write("oof.csv", {"prediction": y + noise / 3})
    ml = {"task": "regression", "accept": {"mae": {"max": 1}}, "columns": {}}
    plain = {
        "data": {"train": "train.csv", "test": "train.csv"},
        "predictions": {"test": "oof.csv"},
    }
    folded, whole = (check(uses, **layout | ml).find(name) for layout in (ML, plain))
    ratio = (folded["high"] - folded["low"]) / (whole["high"] - whole["low"])
    assert ratio == pytest.approx(2**0.5, rel=0.05)


def test_small_folds_are_pooled():
    _, y, _, scores = cross_validated(30)
    result = check("metrics", accept=ACCEPT, **ML).passes("pooled, since a fold has fewer")
    assert result["f1"] == pytest.approx(f1_score(y, scores > 0.5))


def test_folds_are_pooled_where_one_lacks_a_class():
    write("train.csv", {"id": range(40), "k": np.arange(40) // 20, "y": [0] * 30 + [1] * 10})
    write("oof.csv", {"score": np.arange(40) / 40})
    result = check("metrics", accept={"roc_auc": {"min": 1}}, **ML)
    result.passes("roc_auc is undefined in a fold")


@pytest.mark.parametrize("count", [3, 13])
def test_leaks_between_folds_equal_a_naive_count(count):
    random = np.random.default_rng(count)
    folds, groups = random.integers(-1, count, 80), random.integers(90, size=80)
    write("train.csv", {"k": folds, "g": groups, "a": range(80), "y": [0] * 80})
    expected = sum(
        k >= 0 and (folds[groups == g] != k).any() for k, g in zip(folds, groups, strict=True)
    )
    result = check("leakage", data=FOLDS, columns={"group": "g"}).fails("also in another fold")
    assert result.find("leaked_groups", split="folds")["value"] == expected


def test_with_a_time_a_fold_is_compared_with_the_earlier_ones():
    columns = {"t": [1, 2, 3, 4, 5, 6], "k": [None, None, "b", "b", "a", "a"], "y": [0, 1] * 3}
    write("train.csv", columns)
    check("leakage", data=FOLDS, columns={"time": "t"}).passes()
    write("oof.csv", {"prediction": [0, 1, 0, 1]})
    check("metrics", {"minRows": 4}, **ML | {"columns": {}}).passes("4 rows of the folds of")
    write("train.csv", columns | {"t": [1, 2, 3, 5.5, 5, 6]})
    check("leakage", data=FOLDS, columns={"time": "t"}).fails("an earlier fold", "train.csv row 5")


def test_train_named_as_test_is_pointed_to_folds():
    write("train.csv", "a,k,y\n1,0,0\n2,0,1\n")
    check("leakage", data={"train": "train.csv", "test": "train.csv"}).fails("same rows", "folds")
    check("leakage", data=FOLDS).fails("fewer than two folds")
