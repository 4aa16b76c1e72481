"""The checks that look at one feature at a time: target-leakage and drift."""

import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import load_iris

from phasegate_hooks.ml import features
from phasegate_hooks.ml.stats import one_feature
from tests.ml.support import check, splits, write


def shares(result, name):
    return {it["slice"]: it["value"] for it in result.measurements if it["name"] == name}


@pytest.mark.parametrize("is_class", [True, False])
def test_the_share_is_that_of_plain_cross_validation(is_class, monkeypatch):
    monkeypatch.setattr(one_feature, "_ROWS_AT_ONCE", 64)
    rng = np.random.default_rng(0)
    keys, folds = rng.geometric(0.1, 300), rng.integers(10, size=300)
    target = (keys + rng.integers(2, size=300)) % 4
    vectors = np.eye(4)[target] if is_class else target[:, np.newaxis]
    seen = [vectors[(keys == key) & (folds != fold)] for key, fold in zip(keys, folds, strict=True)]
    predicted = np.array([(it if len(it) else vectors).mean(axis=0) for it in seen])
    expected = (
        1 - ((vectors - predicted) ** 2).sum() / ((vectors - vectors.mean(axis=0)) ** 2).sum()
    )
    found = one_feature.Predictability(target, is_class, folds).of_categories(keys)
    assert found == pytest.approx(expected)


def test_leaks_of_a_rare_class_are_found():
    rng = np.random.default_rng(0)
    y = (rng.random(3000) < 0.01).astype(int)
    leaks = {
        "threshold": y + rng.random(3000),
        "band": np.where(y, 0.5, rng.choice([0, 1], 3000)) + rng.random(3000) / 3,
        "category": np.where(y, "gone", rng.choice(["a", "b"], 3000)),
        "gap": [rng.random() if it else None for it in y],
        "note": [f"reason {n}" if it else None for n, it in enumerate(y)],
    }
    honest = {"signal": rng.normal(y), "name": [f"n{n}" for n in range(3000)], "same": [1] * 3000}
    write("train.csv", leaks | honest | {"y": y})
    result = check("target-leakage").fails("is it known at prediction time?", 'except: ["gap"]')
    assert {it for it, share in shares(result, "error_removed").items() if share > 0.8} == {*leaks}
    check("target-leakage", {"except": list(leaks)}).passes("none of 3 features")


def test_copies_of_a_long_tailed_target_are_found():
    rng = np.random.default_rng(0)
    y = rng.lognormal(0, 1, 500)
    wild = y**4
    for target, copy in ((y, np.log(y)), (wild, 1e9 - 3 * wild)):
        write("train.csv", {"copy": copy, "noise": rng.random(500), "y": target})
        result = check("target-leakage", task="regression").fails('"copy" alone removes')
        assert shares(result, "error_removed")["noise"] < 0.05


def test_what_identifies_a_group_is_no_leak():
    groups = np.arange(600) // 10
    write("train.csv", {"g": [f"g{it}" for it in groups], "y": groups * 7 % 3})
    check("target-leakage").fails('"g" alone')
    check("target-leakage", columns={"group": "g"}).passes()


@pytest.mark.parametrize(
    ("train", "cause"),
    [
        ({"y": [0, 1] * 9}, "no feature to look at"),
        ({"a": range(20), "y": [1] * 20}, "the same target"),
        ({"a": [1, 2], "y": [0, 1]}, "too few rows"),
    ],
)
def test_looking_at_nothing_fails(train, cause):
    write("train.csv", train)
    check("target-leakage").fails(cause)


@pytest.mark.parametrize("formats", [("csv", "parquet"), ("parquet", "jsonl")])
def test_distances_equal_scipy(formats):
    rng = np.random.default_rng(0)
    train, test = (
        {
            "x": rng.normal(shift, 1, size),
            "tied": rng.integers(3, size=size) / 10,
            "c": rng.choice(["a", "b", "c"], size, p=[0.2 + shift / 2, 0.7 - shift / 2, 0.1]),
            "y": [shift] * size,
        }
        for size, shift in ((500, 0), (300, 0.8))
    )
    data = splits(train, test | {"tied": test["tied"].astype(np.float32)}, formats)
    result = check("drift", data=data).fails('"x" differs', '"c" differs', 'except: ["x"]')
    counts = [np.unique(it["c"], return_counts=True)[1] for it in (train, test)]
    expected = {it: stats.ks_2samp(train[it], test[it]).statistic for it in ("x", "tied")}
    assert shares(result, "drift") == pytest.approx(
        expected | {"c": stats.contingency.association(counts)}
    )
    check("drift", {"except": ["C"]}, data=data, columns={"time": "x"}).passes("none of 1 feature")
    check("drift", {"max": 0.6}, data=data).passes()


def test_files_and_texts_are_compared_by_length():
    for n in range(30):
        for split, length in {"a": n, "b": n + 1, "c": n + 99}.items():
            write(f"{split}/cat/{n}.png", split * length)
    check("drift", data={"train": "a", "test": "b"}).passes("compared by its length")
    check("drift", data={"train": "a", "test": "c"}).fails("Kolmogorov-Smirnov 1.0000")
    data = splits(*({"body": [it] * 20, "y": [0] * 20} for it in ("one", "two")))
    check("drift", data=data, columns={"text": "body"}).passes("compared by its length")


def test_what_chance_explains_is_no_drift():
    train, test = ({"name": [*"a" * n, *"b" * (20 - n)], "y": [0] * 20} for n in (7, 13))
    check("drift", data=splits(train, test)).passes("Within chance")
    check("drift", data=splits("a,y\n1,0\n2,0\n", "a,y\n8,0\n9,0\n")).fails('"a" differs')


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        ({"a": [None] * 99}, "share missing 1.0000"),
        ({"a": [*range(0, 99, 3), *["unknown"] * 66]}, "share missing 0.6667"),
        ({"a": ["one"] * 99}, "holds numbers in train.csv, but text"),
        ({"b": range(99)}, 'test.csv has no column "a"'),
    ],
)
def test_a_feature_that_breaks_in_test_fails(column, cause):
    labels = {"y": [0] * 99}
    check("drift", data=splits({"a": range(99)} | labels, column | labels)).fails(cause)
    check("drift", {"except": ["a"]}).fails("no feature whose distribution")


def test_a_text_that_repeats_is_no_leak_of_the_target_if_it_is_the_only_feature():
    rows = np.arange(600) % 60
    texts = {"text": [f"this is the story of item{n} and its end" for n in rows], "y": rows % 2}
    write("train.csv", texts)
    check("target-leakage").passes("the only feature is a text")
    write("train.csv", texts | {"length": np.arange(600) % 7})
    check("target-leakage").fails('"text" alone')


def test_several_strong_features_pass_and_are_named():
    x, y = load_iris(return_X_y=True)
    rows = np.random.default_rng(0).permutation(150)[:112]
    iris = dict(zip(("sl", "sw", "length", "width"), x[rows].T, strict=True)) | {"y": y[rows]}
    write("train.csv", iris)
    check("target-leakage").passes("none is perfect", '"length"', '"width"')
    check("target-leakage", {"max": 0.7}).fails("alone removes")
    write("train.csv", iris | {"code": y[rows] * 10})
    result = check("target-leakage").fails('"code" alone removes 100.0%')
    assert '"width" alone' not in result.text


@pytest.mark.parametrize(
    "spelt",
    [
        lambda flags: flags,
        lambda flags: np.where(flags, "closed", "open"),
        lambda flags: flags * np.arange(1, 1001),
        lambda flags: [n if flag else None for n, flag in enumerate(flags)],
    ],
    ids=["flags", "statuses", "amounts", "gaps"],
)
def test_two_traces_of_the_outcome_do_not_excuse_each_other(spelt):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1000)
    traces = {name: spelt(y ^ (rng.random(1000) < 0.03)) for name in ("recovered", "collected")}
    write("train.csv", traces | {"y": y})
    check("target-leakage").fails("2 problems", '"recovered" alone', '"collected" alone')


def test_other_forms_of_an_imperfect_leak_do_not_excuse_it():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=1000)
    has_boat = y ^ (rng.random(1000) < 0.02)
    number = has_boat * rng.integers(1, 20, 1000)
    forms = {"has": has_boat, "minus": -number, "boat": [f"b{n}" if n else None for n in number]}
    write("train.csv", forms | {"honest": rng.normal(2 * y), "y": y})
    check("target-leakage").fails("3 problems")


@pytest.mark.parametrize("uses", ["target-leakage", "drift"])
def test_a_wide_table_is_measured_as_column_by_column(uses, monkeypatch):
    rng = np.random.default_rng(0)
    train, test = (
        {f"x{n}": rng.normal(size=size).round(2) for n in range(104)}
        | {"gaps": [None, 1, "many", 2] * (size // 4), "y": rng.integers(2, size=size)}
        for size in (40, 60)
    )
    data = splits(train, test)
    monkeypatch.setattr(features, "_CELLS_AT_ONCE", 40 * 101)
    in_lists = shares(
        check(uses, data=data), name := "drift" if uses == "drift" else "error_removed"
    )
    monkeypatch.setattr(features, "_CELLS_AT_ONCE", 0)
    assert in_lists == shares(check(uses, data=data), name)
    assert len(in_lists) == 50


def test_a_long_column_is_cut_into_the_same_cells(monkeypatch):
    edges, values = np.arange(5.0), np.array([np.nan, -np.inf, 0, 0.5, 3, 4, np.inf])
    monkeypatch.setattr(one_feature, "_ROWS_IN_CACHE", 4)
    assert one_feature._cells(edges, values).tolist() == [0, 1, 2, 2, 5, 6, 6]
