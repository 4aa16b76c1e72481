"""Captured tables in which rows have no prediction, or one in each of several folds."""

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, f1_score

from tests.ml.support import check, write, write_marked

CAPTURED = {"predictions": {"test": "predictions.parquet"}, "columns": {"id": "id"}}
FOLDED = {
    "data": {"train": {"path": "train.parquet", "folds": "fold"}},
    "predictions": {"folds": "folds.parquet"},
    "columns": {"id": "id"},
}


def leave_out(count, **marks):
    """Of 300 rows, the first are left out. One in ten of the others is wrong."""
    ids = np.arange(300)
    write("train.csv", {"id": [-1, -2], "y": [0, 1], "s": ["a", "b"]})
    write("test.csv", {"id": ids, "y": ids % 2, "s": np.where(ids < count, "z", ids % 3)})
    kept = ids[count:][::-1]
    predictions = {"id": kept, "prediction": (kept % 2) ^ (kept % 10 == 0)}
    write_marked("predictions.parquet", predictions, **marks)


def test_rows_that_the_script_left_out_fail_with_their_count_and_the_line():
    leave_out(90, leftOutAt="train.py:12")
    result = check("metrics", **CAPTURED)
    result.fails("train.py:12 leaves 90 of 300 rows", "unscored: 0.3", "test.csv rows 1, 2")
    assert (result["unscored"], result["accuracy"]) == (90, 0.9)
    check("metrics", {"unscored": 0.299}, **CAPTURED).fails("leaves 90")
    check("metrics", {"unscored": 0.3}, **CAPTURED).passes("holds on 210 rows")
    check("metrics", {"unscored": 0.3, "minRows": 211}, **CAPTURED).fails("fewer than minRows")
    leave_out(0)
    assert check("metrics", **CAPTURED).sighting.test_set == result.sighting.test_set


def test_without_the_mark_no_share_of_rows_may_be_missing():
    leave_out(90)
    check("metrics", {"unscored": 1}, **CAPTURED).fails("no prediction for 90 rows")


def test_the_other_checks_work_on_the_rows_that_have_a_prediction():
    leave_out(90, leftOutAt="train.py:12")
    check("slices", {"by": ["s"]}, **CAPTURED).passes("none of 3 slices", "leaves 90 of 300")
    assert check("beats-baseline", **CAPTURED).passes()["baseline_accuracy"] == 0.5
    ids = np.arange(300)
    write("rival.csv", {"id": ids, "prediction": (ids % 2) * (ids < 90)})
    assert check("beats-baseline", {"against": "rival.csv"}, **CAPTURED)["baseline_accuracy"] == 0.5
    write("rival.csv", {"prediction": (ids % 2) * (ids < 90)})
    assert check("beats-baseline", {"against": "rival.csv"}, **CAPTURED)["baseline_accuracy"] == 0.5
    write("rival.csv", {"id": ids[:-1], "prediction": ids[:-1] % 2})
    check("beats-baseline", {"against": "rival.csv"}, **CAPTURED).fails("no prediction for 1 row")


def repeats(held_out, is_wrong, keep=slice(None), **marks):
    """`held_out` has the ids of each fold. Gives the labels and predictions of each."""
    ids = np.arange(200)
    folds = [[n for n, held in enumerate(held_out, 1) if id in held] for id in ids]
    train = {"id": ids, "y": ids % 2, "s": ids // 2 % 4, "held": folds, "trained": folds}
    write_marked(
        "train.parquet",
        train | {"fold": [min(it, default=None) for it in folds]},
        folds={"heldOutIn": "held", "trainedIn": "trained"},
        unused=["held", "trained"],
    )
    pairs = [(held % 2, (held % 2) ^ is_wrong(held)) for held in held_out]
    predictions = {
        "id": np.concatenate(held_out),
        "k": np.repeat(np.arange(len(held_out)) + 1, [*map(len, held_out)]),
        "prediction": np.concatenate([predicted for _, predicted in pairs]),
    }
    kept = {name: column[::-1][keep] for name, column in predictions.items()}
    write_marked("folds.parquet", kept, fold="k", **marks)
    return pairs


def random_splits():
    random = np.random.default_rng(0)
    held_out = [random.permutation(180)[:50] for _ in range(12)]
    return held_out, lambda held: random.random(len(held)) < 0.1


def test_the_figure_of_repeats_is_their_mean():
    held_out, is_wrong = random_splits()
    pairs = repeats(held_out, is_wrong)
    ml = FOLDED | {"accept": {"f1": {"min": 0.8}}}
    distinct = len(np.unique(held_out))
    result = check("metrics", **ml).passes("mean over 12 folds", f"holds on {distinct} rows")
    assert result["f1"] == pytest.approx(np.mean([f1_score(*pair) for pair in pairs]))
    assert check("beats-baseline", **ml).passes()["f1"] == result["f1"]
    always = np.mean([f1_score(truth, np.ones(50)) for truth, _ in pairs])
    assert check("baseline", **ml).passes()["baseline_f1"] == pytest.approx(always)
    check("slices", {"by": ["s"]}, **ml).passes("none of 4 slices")
    check("slices", {"by": ["s"], "minRows": 60}, **ml).fails("no slice of")


def test_repeating_the_same_rows_narrows_no_interval():
    def interval(count):
        repeats([np.arange(100)] * count, lambda held: held % 10 == 0)
        found = check("metrics", **FOLDED).find("accuracy")
        return found["low"], found["high"]

    assert interval(20) == pytest.approx(interval(1), abs=0.003)


def test_nor_does_it_make_a_slice_clearly_worse():
    repeats([np.arange(120)] * 20, lambda held: np.isin(held, [0, 1, 8, 9, 2, 4, 6]))
    check("slices", {"by": ["s"], "maxDrop": 0.01}, **FOLDED).passes("Within chance")


def test_each_repeat_of_a_row_needs_exactly_one_prediction():
    repeats(*random_splits(), keep=slice(3, None))
    check("metrics", **FOLDED).fails("no prediction for 3 rows", "record the run again")
    repeats(*random_splits(), keep=slice(50, None), leftOutAt="train.py:9")
    check("metrics", **FOLDED).fails("leaves 50 of 600 rows", "mean over 11 folds")
    repeats(*random_splits(), keep=[0, *range(600)])
    check("metrics", **FOLDED).fails("1 row too many")


def test_a_bar_must_hold_with_the_folds_pooled_too():
    folds = np.repeat(range(5), [1160, 10, 10, 10, 10])
    truth = np.arange(1200) % 2
    predicted = truth ^ (np.arange(1200) < 294)
    write("train.csv", {"k": folds, "y": truth})
    write("oof.csv", {"prediction": predicted})
    ml = {
        "data": {"train": {"path": "train.csv", "folds": "k"}},
        "predictions": {"folds": "oof.csv"},
    }
    result = check("metrics", accept={"accuracy": {"min": 0.9}}, **ml)
    result.fails("accuracy with all folds pooled is 0.7550")
    assert result["pooled_accuracy"] == accuracy_score(truth, predicted)
    assert round(result["accuracy"], 2) == 0.95
    for figure, is_pass in (0.95, True), (0.755, True), (0.85, False):
        options = {"reported": write("figures.json", f'{{"accuracy": {figure}}}')}
        assert check("metrics", options, accept={"accuracy": {"min": 0.7}}, **ml).is_pass == is_pass
