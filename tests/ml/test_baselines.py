import numpy as np
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor

from tests.ml.support import check, splits, write
from tests.ml.test_metrics import OF_CLASSES, loose, reference, sample

SKEWED = {"y": [0] * 90 + [1] * 10}


@pytest.mark.parametrize("classes", [2, 4])
def test_the_baseline_is_the_best_dummy_classifier(classes):
    train, test = (sample(seed, 90, classes)[0] for seed in (3, 4))
    data = splits({"y": train}, {"y": test})
    result = check("baseline", data=data, accept=loose(OF_CLASSES), positive=1)
    dummies = [DummyClassifier(strategy="constant", constant=n) for n in range(classes)]
    fitted = [it.fit(train, train) for it in (*dummies, DummyClassifier())]
    for name in OF_CLASSES:
        scores = [it.predict_proba(test)[:, 1 if classes == 2 else slice(None)] for it in fitted]
        values = [
            reference(name, test, it.predict(test), s) for it, s in zip(fitted, scores, strict=True)
        ]
        best = min if name in ("log_loss", "brier") else max
        assert result[f"baseline_{name}"] == pytest.approx(best(np.nan_to_num(values))), name


def test_the_baseline_is_the_best_dummy_regressor():
    train, test = np.random.default_rng(0).lognormal(size=(2, 200))
    ml = {"data": splits({"y": train}, {"y": test}), "task": "regression"}
    result = check("baseline", accept=loose(["mae", "rmse"]), **ml).fails("predicting the mean")
    for name, strategy in {"mae": "median", "rmse": "mean"}.items():
        predicted = DummyRegressor(strategy=strategy).fit(train, train).predict(test)
        assert result[f"baseline_{name}"] == pytest.approx(reference(name, test, predicted))


def test_one_trivial_model_must_meet_all_bars():
    splits(SKEWED, SKEWED)
    check("baseline").fails("meets every bar on test.csv", "accuracy 0.9000")
    check("baseline", accept={"recall": {"min": 0.99}}).fails("predicting one class")
    check("baseline", accept={"accuracy": {"min": 0.8}, "recall": {"min": 0.8}}).passes()


def test_a_gain_must_be_more_than_chance():
    splits(SKEWED, SKEWED)
    write("predictions.csv", {"prediction": [0] * 98 + [1] * 2})
    result = check("beats-baseline").fails("does not clearly beat", "no validation", "more rows")
    assert result["gain_accuracy"] == pytest.approx(0.02)
    write("predictions.csv", {"prediction": SKEWED["y"]})
    for name in ("accuracy", "mcc"):
        check("beats-baseline", accept=loose([name])).passes("beats predicting the prior")
    data = splits(SKEWED, SKEWED | {"g": [0, 1] * 50})
    check("beats-baseline", data=data, columns={"group": "g"}).fails("too few groups")


def test_one_class_against_the_rest_is_compared_with_its_like():
    splits(*[{"y": [0, 1, 2] * 30}] * 2)
    write("predictions.csv", {"score": [1 / 3] * 90})
    result = check("beats-baseline", accept=loose(["log_loss"]), positive=2)
    assert result.fails("does not clearly beat")["gain_log_loss"] == pytest.approx(0)


def test_a_small_steady_gain_over_a_rival_shows_when_paired():
    truth, errors = np.random.default_rng(0).normal(size=(2, 100))
    ml = {
        "task": "regression",
        "accept": loose(["rmse"]),
        "data": {"validation": write("v.csv", {"y": truth}), "test": "never-read.csv"},
        "predictions": {"validation": write("new.csv", {"prediction": truth + errors})},
    }
    old = write("old.csv", {"prediction": truth + 1.01 * errors})
    check("beats-baseline", {"against": old}, **ml).passes("beats old.csv on validation")
    check("beats-baseline", {"against": "new.csv"}, **ml).fails("a gain of 0.0000")
    del ml["predictions"]
    check("beats-baseline", {"against": old}, **ml).fails("needs predictions.validation")
