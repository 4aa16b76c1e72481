import json
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics as sk

from phasegate_hooks.contract.metrics import METRICS
from phasegate_hooks.ml.stats import metrics
from phasegate_hooks.ml.stats.bootstrap import Bootstrap
from phasegate_hooks.ml.stats.classification import ClassOutcomes, needs_scores
from phasegate_hooks.ml.stats.regression import NumberOutcomes
from tests.ml.support import check, write

REFERENCES = {
    "accuracy": sk.accuracy_score,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "precision": lambda y, p: sk.precision_score(y == 1, p == 1, zero_division=np.nan),
    "recall": lambda y, p: sk.recall_score(y == 1, p == 1, zero_division=np.nan),
    "f1": lambda y, p: sk.f1_score(y == 1, p == 1, zero_division=np.nan),
    "f1_macro": lambda y, p: sk.f1_score(y, p, average="macro"),
    "f1_weighted": lambda y, p: sk.f1_score(y, p, average="weighted"),
    "mcc": lambda y, p: sk.matthews_corrcoef(y, p) if np.ptp(p) else np.nan,
    "roc_auc": lambda y, s: sk.roc_auc_score(y, s, multi_class="ovr"),
    "average_precision": sk.average_precision_score,
    "log_loss": sk.log_loss,
    "brier": sk.brier_score_loss,
    "mae": sk.mean_absolute_error,
    "rmse": sk.root_mean_squared_error,
    "mape": sk.mean_absolute_percentage_error,
    "r2": sk.r2_score,
}
OF_CLASSES = [name for name, it in METRICS.items() if it.task == "classification"]


def reference(name, truth, predicted, scores=None):
    with warnings.catch_warnings(action="ignore"):
        return REFERENCES[name](truth, scores if needs_scores(name) else predicted)


def sample(seed, size, classes, coarseness=1000):
    """Imbalanced labels, and scores with ties."""
    rng = np.random.default_rng(seed)
    truth = np.append(range(classes), rng.choice(classes, size, p=rng.dirichlet([3] * classes)))
    votes = (
        rng.integers(0, coarseness, (len(truth), classes))
        + np.eye(classes)[truth] * coarseness // 3
    )
    votes[votes.sum(axis=1) == 0] = 1
    return truth, votes.argmax(axis=1), votes / votes.sum(axis=1, keepdims=True)


def loose(names):
    return {
        name: {METRICS[name].side: -9 if METRICS[name].side == "min" else 1e9} for name in names
    }


@settings(max_examples=30)
@given(st.integers(0, 9999), st.integers(0, 200), st.integers(2, 5), st.sampled_from([2, 5, 999]))
def test_class_metrics_equal_scikit_learn(seed, size, classes, coarseness):
    truth, predicted, scores = sample(seed, size, classes, coarseness)
    by_class = {1: scores[:, 1]} if classes == 2 else dict(enumerate(scores.T))
    outcomes = ClassOutcomes(truth, predicted, by_class, classes, positive=1)
    for name in OF_CLASSES:
        expected = reference(name, truth, predicted, scores[:, 1] if classes == 2 else scores)
        assert metrics.value(name, outcomes) == pytest.approx(expected, nan_ok=True), name


@settings(max_examples=30)
@given(st.integers(0, 9999), st.integers(2, 200), st.sampled_from([0, 1e9]))
def test_regression_metrics_equal_scikit_learn(seed, size, offset):
    truth, predicted = np.random.default_rng(seed).standard_cauchy((2, size)) + offset
    for name in METRICS.keys() - OF_CLASSES:
        expected = reference(name, truth, predicted)
        assert metrics.value(name, NumberOutcomes(truth, predicted)) == pytest.approx(expected), (
            name
        )


@pytest.mark.parametrize(("classes", "format"), [(2, "csv"), (2, "parquet"), (3, "jsonl")])
def test_shuffled_predictions_give_the_same_metrics(classes, format):
    truth, predicted, scores = sample(1, 80, classes)
    ids = np.arange(len(truth)) + 2**62
    columns = {"Id": ids, "prediction": predicted * 1.0}
    columns |= (
        {"score": scores[:, 1]}
        if classes == 2
        else {f"score_{n}.0": scores[:, n] for n in (2, 0, 1)}
    )
    order = np.random.default_rng(0).permutation(len(ids))
    path = write(f"p.{format}", {name: it[order] for name, it in columns.items()})
    write("test.csv", {"id": ids, "y": truth})
    ml = {"columns": {"id": "id"}, "predictions": {"test": path}, "positive": 1}
    result = check("metrics", accept=loose(OF_CLASSES), **ml).passes("every bar holds")
    for name in OF_CLASSES:
        expected = reference(name, truth, predicted, scores[:, 1] if classes == 2 else scores)
        found = result.find(name, split="test")
        assert found["low"] < found["value"] == pytest.approx(expected)
        assert found["value"] <= found["high"]


@pytest.mark.parametrize("name", ["roc_auc", "average_precision"])
def test_the_interval_is_that_of_a_plain_bootstrap(name):
    rng = np.random.default_rng(0)
    truth = (rng.random(5000) < 0.3).astype(int)
    outcomes = ClassOutcomes(truth, None, {1: rng.normal(truth, 1)}, 2)
    bootstrap = Bootstrap(np.arange(5000))
    low, high = bootstrap.interval(
        bootstrap.replicates(name, outcomes, metrics.value(name, outcomes))
    )
    plain = [metrics.value(name, outcomes[rng.integers(5000, size=5000)]) for _ in range(500)]
    assert [low, high] == pytest.approx(np.quantile(plain, [0.025, 0.975]), abs=(high - low) / 10)


TRUTH = [0, 1] * 50
RIGHT = [*TRUTH[:93], *(1 - it for it in TRUTH[93:])]


def judged(table=None, options=None, test=None, **ml):
    write("test.csv", test or {"id": range(100), "y": TRUTH})
    write("predictions.csv", table or {"id": range(100), "prediction": RIGHT})
    return check("metrics", options, **ml)


def test_the_bar_and_the_bound():
    judged(accept={"accuracy": {"min": 0.93}}).passes("accuracy 0.9300")
    failed = judged(accept={"accuracy": {"min": 0.931}}).fails("0.9300 (95% interval 0.8")
    assert failed.measurements == judged().measurements
    bound = {"bound": "interval"}
    judged(None, bound, accept={"accuracy": {"min": 0.9}}).fails("whole interval", "bound: value")
    judged(None, bound).passes()
    judged(None, {"minRows": 101}).fails("fewer than minRows", "minRows: 100")


@pytest.mark.parametrize(("right", "size"), [(30, 30), (0, 30), (29, 30), (198, 200), (1, 50)])
def test_near_the_ends_an_interval_is_close_to_the_exact_one(right, size):
    test, predictions = {"y": [1] * size}, {"prediction": [1] * right + [0] * (size - right)}
    test["y"][-1], predictions["prediction"][-1] = 0, 1 - predictions["prediction"][-1]
    result = judged(predictions, {"bound": "interval"}, test, accept={"accuracy": {"min": 0.99}})
    found, exact = result.fails("must be at least").find("accuracy"), binomtest(right, size)
    assert [found["low"], found["high"]] == pytest.approx([*exact.proportion_ci()], abs=1 / size)


@pytest.mark.parametrize("name", [it for it in OF_CLASSES if it != "log_loss"])
def test_a_perfect_small_sample_leaves_room_for_errors(name):
    truth = [0, 1] * 15
    found = judged({"score": truth}, None, {"y": truth}, accept=loose([name])).find(name)
    assert 0.03 < found["high"] - found["low"] < 0.3


def test_an_interval_over_many_classes_holds_its_value():
    random = np.random.default_rng(0)
    truth = random.integers(500, size=1000)
    predicted = np.where(random.random(1000) < 0.7, truth, random.permutation(truth))
    names = ["f1_macro", "f1_weighted", "balanced_accuracy"]
    result = judged({"prediction": predicted}, None, {"y": truth}, accept=loose(names))
    for found in map(result.find, names):
        assert found["low"] + 0.01 < found["value"] < found["high"] - 0.01


def test_a_ranking_takes_margins():
    margins = np.random.default_rng(0).normal(TRUTH, 2)
    found = judged({"score": margins}, accept=loose(["roc_auc"]))["roc_auc"]
    assert found == pytest.approx(sk.roc_auc_score(TRUTH, margins))


def test_a_class_that_test_or_the_scores_lack_is_mentioned():
    scores = {"score_0": [0.8, 0.1, 0.5], "score_1": [0.1, 0.7, 0.1], "score_2": [0.1, 0.2, 0.4]}
    few = {"minRows": 1}
    result = judged(scores, few, {"y": [0, 1, 0]}, accept=loose(["roc_auc"]))
    result.passes("no row of 1 of the 3 classes")
    result = judged(scores, few, {"y": [0, 1, 3]}, accept=loose(["accuracy"]))
    assert result.passes("Never predicted: 1 class")["accuracy"] == pytest.approx(2 / 3)


def test_log_loss_clips_float32_as_scikit_learn_does():
    scores = np.array([0, *RIGHT[1:]], np.float32)
    write("test.csv", {"y": TRUTH})
    predictions = {"test": write("p.parquet", {"score": scores})}
    found = check("metrics", predictions=predictions, accept=loose(["log_loss"]))["log_loss"]
    assert found == pytest.approx(sk.log_loss(TRUTH, scores), rel=1e-5)


def test_groups_widen_the_interval():
    test = {"y": TRUTH, "g": [n // 10 for n in range(100)], "few": [n // 50 for n in range(100)]}
    lows = [judged(test=test, columns={"group": it}).find("accuracy")["low"] for it in (None, "g")]
    assert lows[1] < lows[0] - 0.05
    judged(test=test, columns={"group": "few"}).passes("no interval")
    judged(None, {"bound": "interval"}, test, columns={"group": "few"}).fails("too few groups")


AUC = {"accept": {"roc_auc": {"min": 0.5}}}
WORDS = {"y": ["NA", "None"] * 50}
THREE = {"y": [0, 1, 2, 2] * 25}


@pytest.mark.parametrize(
    ("predictions", "more", "cause"),
    [
        ({"id": range(93), "prediction": RIGHT[:93]}, {}, "no prediction for 7 rows"),
        ({"prediction": RIGHT[:93]}, {}, "has 93 rows, but test.csv has 100"),
        ({"id": [*range(100), 5], "prediction": [*RIGHT, 1]}, {}, "share their id"),
        ({"id": range(101), "prediction": [*RIGHT, 1]}, {}, "1 row whose id is not in"),
        ({"id": [None, *range(99)], "prediction": RIGHT}, {}, "the id is missing in 1 row"),
        ({"key": range(99, -1, -1), "prediction": RIGHT[::-1]}, {}, "in another order"),
        ({"score": [float("nan"), *RIGHT[1:]]}, AUC, "not a finite number in 1 row"),
        ({"score": ["NaN", *RIGHT[1:]], "prediction": RIGHT}, {}, "not a finite number"),
        ({"score": [7, *RIGHT[1:]]}, {"accept": loose(["brier"])}, "not from 0 to 1"),
        ({"score": [7, *RIGHT[1:]]}, {}, "not from 0 to 1"),
        ({"score_1": RIGHT}, {}, 'no column "score_0"'),
        ({"score": RIGHT}, AUC | {"test": {"y": [1] * 100}}, "every row has the same class"),
        ({"score": RIGHT}, AUC | {"test": {"y": [0] * 100}}, "every row has the same class"),
        ({"prediction": RIGHT}, AUC, "roc_auc needs a score column"),
        ({"guess": RIGHT}, {}, "accuracy needs a prediction column"),
        ({"prediction": [0.25, *RIGHT[1:]]}, {}, "predicts a class that no row has"),
        ({"prediction": RIGHT}, {"test": WORDS}, "a class that no row has, in 100 rows"),
        ({"score": RIGHT}, {"test": WORDS}, "needs positive"),
        ({"score": RIGHT}, {"test": WORDS, "positive": "na"}, "the label that positive names"),
        ({"score": RIGHT}, AUC | {"test": THREE}, "a score_LABEL column for each class"),
        ({"score_0": RIGHT, "score_1": RIGHT}, AUC | {"test": THREE}, 'no column "score_2"'),
        (
            {"score_0": RIGHT, "score_1": RIGHT},
            {"accept": loose(["log_loss"])},
            "do not add up to 1",
        ),
        (None, {"test": THREE, "accept": loose(["f1"])}, "for two classes"),
        ({"prediction": [0] * 100}, {"accept": loose(["precision"])}, "predicted to be positive"),
        ({"prediction": [0] * 100}, {"accept": loose(["mcc"])}, "the same prediction"),
        (
            None,
            {"accept": loose(["mape"]), "task": None},
            "mape is undefined on test.csv: a target",
        ),
        (None, {"predictions": None}, "needs predictions.test"),
    ],
)
def test_bad_predictions_fail(predictions, more, cause):
    judged(predictions, **more).fails(cause)


def test_predictions_as_people_write_them():
    assert judged({"score": RIGHT}, test=WORDS, positive="None")["accuracy"] == 0.93
    assert judged({"score": RIGHT}, test={"y": [1] * 100})["accuracy"] == sum(RIGHT) / 100
    assert judged("score\n" + "".join(f"0,{it * 9}\n" for it in RIGHT))["accuracy"] == 0.93
    result = judged({"prediction": [bool(it) for it in RIGHT]}, columns={"id": "id"})
    assert result.passes("Joined by order")["accuracy"] == 0.93
    assert judged({"key": range(100), "y": TRUTH, "prediction": RIGHT})["accuracy"] == 0.93
    both = {"score_none": RIGHT, "score_NA": [1 - it for it in RIGHT]}
    assert judged(both, test=WORDS, accept=loose(["accuracy", "brier"]))["brier"] == 0.07
    assert judged({"prediction": [7, *RIGHT[1:]]}).passes("Counted as wrong")["accuracy"] == 0.92


@pytest.mark.parametrize(
    ("reported", "cause"),
    [
        ('{\n\t"accuracy": 0.93, "train": {"accuracy": 1}, "loss": 3}', None),
        ("test:\n  Accuracy: 93%\n  F1-score: {value: 0.9}\n", None),
        (
            json.dumps([{"name": "acc", "value": 93.0}, {"name": "f1", "value": 0, "slice": "a"}]),
            None,
        ),
        ('{"accuracy": 0.999}', "gives accuracy as 0.999, but on test it is 0.93"),
        ("test_accuracy: 0.9310", "as 0.9310"),
        ("accuracy: 1", "as 1,"),
        ("metrics: {recall: 0.99}", "gives recall as 0.99"),
        ('{"accuracy": NaN}', "is not a number"),
        ("bleu: 3", "holds no metric"),
        ("rmse: 3", "a metric for regression"),
        ('{"accuracy": ', "r.json line"),
    ],
)
def test_reported_figures_agree_to_their_digits(reported, cause):
    result = judged(None, {"reported": write("r.json", reported)})
    assert result.fails(cause) if cause else result.passes()
