"""What the checks on data make of the marks that a capture writes into its tables."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.ml.support import check

SPLITS = {"train": "train.parquet", "test": "test.parquet"}
FOLDS = {"train": {"path": "train.parquet", "folds": "fold"}}


def save(split, columns, **marks):
    unused = [*marks.get("source", ()), *marks.get("made", ()), *marks.get("folds", {}).values()]
    notes = {"phasegate": json.dumps({"unused": unused} | marks)}
    pq.write_table(pa.table(columns).replace_schema_metadata(notes), f"{split}.parquet")


def capture(columns, is_test, source, made=None, **marks):
    columns = {"row_id": np.arange(len(is_test))} | {k: np.asarray(v) for k, v in columns.items()}
    train, test = ({k: v[rows] for k, v in columns.items()} for rows in (~is_test, is_test))
    sample = {name: [*map(str, test[name][:100])] for name in source}
    save("test", test, source=source)
    made = {name: values[~is_test] for name, values in (made or {}).items()}
    save("train", train | made, source=source, made=[*made], **{"heldOut": sample} | marks)


def capture_folds(columns, folds, source=()):
    """`folds` has the held-out rows and the training rows of each."""
    rows = range(len(columns["y"]))
    held, trained = (
        [[n for n, fold in enumerate(folds, 1) if row in fold[side]] for row in rows]
        for side in (0, 1)
    )
    lists = {"held": held, "trained": trained, "fold": [min(it, default=None) for it in held]}
    names = {"heldOutIn": "held", "trainedIn": "trained"}
    save("train", {"row_id": rows} | columns | lists, source=[*source], folds=names)


def run(uses, options=None, data=SPLITS, task="regression", **columns):
    return check(uses, options, data=data, task=task, columns={"id": "row_id"} | columns)


def every_fifth(size):
    return np.arange(size) % 5 == 2


def sales(size=400):
    random = np.random.default_rng(0)
    columns = {name: random.normal(size=size) for name in ("a", "b", "c", "y")}
    columns |= {name: random.integers(1000, size=size) for name in ("lot", "built", "zip")}
    return columns | {"sale_id": random.permutation(size) * 77}


DETAILS = ["lot", "built", "zip", "sale_id"]


def copy(columns, names, to=2, of=0):
    for name in names:
        columns[name][to] = columns[name][of]


@pytest.mark.parametrize(
    ("copied", "is_copy"),
    [
        ([], False),
        (["lot", "built"], False),
        (["y"], False),
        (["y", "lot"], True),
        (["y", "lot", "built", "zip"], True),
        (["lot", "built", "zip"], True),
        (["sale_id"], True),
    ],
)
def test_details_tell_a_copy_from_a_like_house(copied, is_copy):
    copy(columns := sales(), ["a", "b", "c", *copied])
    capture(columns, every_fifth(400), DETAILS)
    result = run("leakage")
    assert (result["leaked_rows"], result.is_pass) == (1, not is_copy), result.text


def test_where_features_often_coincide_only_a_whole_row_is_a_copy():
    columns = sales()
    for row in range(7, 50, 5):
        copy(columns, "abc", to=row, of=row - 1)
    copy(columns, ["a", "b", "c", "y", "lot", "built"])
    capture(columns, every_fifth(400), DETAILS)
    assert run("leakage").passes("Equal by chance")["leaked_rows"] == 10
    copy(columns, ["zip"])
    capture(columns, every_fifth(400), DETAILS)
    assert run("leakage").fails("the same features")["leaked_rows"] == 1


def test_ids_and_marks_of_the_split_hide_no_copy():
    copy(columns := sales(), ["a", "b", "c", "y"])
    others = {
        "url": [f"https://example.org/{n}" for n in range(400)],
        "seller_id": np.arange(400) % 7,
        "n": np.arange(400),
        "part": every_fifth(400),
    }
    copy(columns, ["zip"])
    capture(columns | others, every_fifth(400), [*others, "lot", "built", "sale_id"])
    run("leakage").fails("1 row of test.parquet")


def test_a_capture_of_0_2_0_is_judged_without_its_details():
    copy(columns := sales(), "abc")
    for split, rows in (("train", ~every_fifth(400)), ("test", every_fifth(400))):
        save(split, {k: v[rows] for k, v in columns.items()}, unused=DETAILS)
    check("leakage", data=SPLITS).fails("the same features")


@pytest.mark.parametrize("is_feature", [True, False])
def test_equal_texts_are_copies_whatever_else_differs(is_feature):
    words = np.random.default_rng(0).choice([a + b for a in "bcdfgh" for b in "aeiou"], (400, 9))
    columns = sales() | {"review": [" ".join(row) for row in words]}
    copy(columns, ["a", "b", "c", "review"])
    capture(columns, every_fifth(400), DETAILS if is_feature else [*DETAILS, "review"])
    assert run("leakage", {"allow": {"near_duplicates": 1}}).fails("the same")["leaked_rows"] == 1


@pytest.mark.parametrize("details", [["a", "b", "c"], ["lot", "built", "zip"]])
def test_details_show_a_copy_that_a_few_categories_cannot(details):
    random, columns = np.random.default_rng(1), {k: sales()[k] for k in details}
    columns |= {name: random.choice([*"xyz"], 400) for name in ("k", "l", "m", "y")}
    capture(columns, every_fifth(400), details)
    run("leakage").passes("since their other columns differ")
    copy(columns, [*columns])
    capture(columns, every_fifth(400), details)
    assert run("leakage").fails("the same features")["leaked_rows"] == 1


def test_a_column_of_the_source_can_be_named_and_is_no_feature():
    columns = sales() | {"shop": np.arange(400) // 4, "day": np.arange(400)}
    capture(columns, np.arange(400) >= 320, [*DETAILS, "shop", "day"], {"a_2": columns["y"] * 0})
    run("leakage", group="shop", time="day").passes("groups, time")
    run("schema", group="shop").passes("agree on 3 features")
    run("drift", {"max": 0.3}).passes("none of 3 features")
    capture(columns, every_fifth(400), [*DETAILS, "shop", "day"])
    result = run("leakage", group="shop", time="day").fails("a group that is also in")
    assert (result["leaked_groups"], result["leaked_time"]) == (80, 80)


def backtest(training):
    return [(range(at, at + 10), training(at)) for at in range(40, 100, 10)]


DAYS = np.datetime64("2024-01-01") + np.arange(100)


@pytest.mark.parametrize("time", ["declared", "evident", "absent"])
def test_each_step_of_a_backtest_is_compared_with_its_own_training_rows(time):
    columns = {name: sales(100)[name] for name in "abcy"}
    source = {} if time == "absent" else {"date": DAYS}
    roles = {"time": "date"} if time == "declared" else {}
    for honest in (range, lambda at: range(at - 30, at)):
        capture_folds(columns | source, backtest(honest), source)
        run("leakage", data=FOLDS, **roles).passes("time)")
        run("schema", data=FOLDS, **roles).passes("agree on 3 features")
    capture_folds(columns | source, backtest(lambda at: [*range(at), *range(at + 10, 100)]), source)
    result = run("leakage", data=FOLDS, **roles).fails("not after all of its fold's training rows")
    assert (result["leaked_time"], result["leaked_ids"]) == (50, 0)
    run("leakage", {"allow": {"time": 1}}, data=FOLDS, **roles).passes()


@pytest.mark.parametrize("id", ["row_id", None])
def test_a_fold_that_trains_on_its_own_rows_fails(id):
    capture_folds({"a": [0, 1] * 50, "y": [0, 0, 1, 1] * 25}, backtest(lambda at: range(at + 1)))
    result = run("leakage", data=FOLDS, id=id, ignore=[] if id else ["row_id"])
    assert result.fails("an id that is also in its fold's training rows")["leaked_ids"] == 6


def test_repeated_splits_are_no_backtest_and_no_leak():
    random, columns = np.random.default_rng(0), sales(100)
    orders = [random.permutation(100).tolist() for _ in range(12)]
    folds = [(order[:20], order[20:]) for order in orders]
    capture_folds(columns | {"date": DAYS}, folds, [*DETAILS, "date"])
    run("leakage", data=FOLDS).passes("Looks like a time")
    groups = random.integers(400, size=100)
    capture_folds(columns | {"g": groups}, folds, [*DETAILS, "g"])
    leaked = {row for held, trained in folds for row in held if groups[row] in groups[trained]}
    assert run("leakage", data=FOLDS, group="g")["leaked_groups"] == len(leaked)


def test_unshuffled_folds_that_keep_rows_for_validation_are_no_backtest():
    held = [range(at, at + 20) for at in range(0, 100, 20)]
    folds = [(rows, [n for n in range(100) if n not in rows and n % 9]) for rows in held]
    capture_folds({name: sales(100)[name] for name in "abcy"}, folds)
    run("leakage", data=FOLDS).passes("time (no columns.time)")


def test_made_columns_are_tried_and_those_of_the_source_are_not():
    columns = sales() | {"alive": sales()["y"]}
    capture(columns, every_fifth(400), [*DETAILS, "alive"], {"x7": columns["a"] * 2})
    run("target-leakage").passes("none of 4 features")
    for known in (np.ones(400), np.where(np.arange(400) < 280, 1, np.nan)):
        capture(columns, every_fifth(400), [*DETAILS, "alive"], {"x7": columns["y"] * known})
        run("target-leakage").fails('"x7" alone removes', "record the run again")
    run("target-leakage", {"except": ["x7", "x8"]}).passes("none of 3 features")
    run("target-leakage", ignore=["x7"]).fails("the captured model received it")


def test_a_digest_is_no_look():
    y = sales()["y"]
    columns = {"row_digest": [f"{n:016x}" for n in range(400)], "y": y}
    capture(columns, every_fifth(400), [], {"x900": y}, digest="row_digest")
    assert "row_digest" not in str(run("target-leakage").fails('"x900" alone').measurements)
    capture(columns, every_fifth(400), [], digest="row_digest")
    run("target-leakage").fails("only a digest of each row", "unseen: REASON")
    save("train", {"row_id": range(400)} | columns, digest="row_digest")
    old = run("target-leakage").passes("no feature was looked at", "Record the run again")
    assert old.find("error_removed", slice="row_digest")["value"] < 0.05


def test_unseen_inputs_fail_until_a_reason_is_given():
    capture(sales(), every_fifth(400), DETAILS, unseen="they are tensors on a GPU")
    run("target-leakage").fails("could not be looked at: they are tensors on a GPU")
    run("target-leakage", {"unseen": "they are pixels"}).passes("Accepted, since they are pixels")


def walk(size=400):
    return np.cumsum(np.random.default_rng(0).normal(size=size))


@pytest.mark.parametrize("spell", [lambda day: day, lambda day: day.item().strftime("%m/%d/%Y")])
def test_shuffled_days_give_the_target_away(spell):
    days = np.array([spell(day) for day in np.datetime64("2024-01-01") + np.arange(400)])
    columns = sales() | {"y": walk(), "date": days}
    capture(columns, every_fifth(400), [*DETAILS, "date"])
    run("target-leakage").fails('the split mixes the time "date"', "columns.time")
    run("target-leakage", {"except": ["date"]}).passes()
    capture(columns, every_fifth(400), [*DETAILS, "date"], heldOut={})
    run("target-leakage").passes("If the split mixes this time")
    for unmixed in (np.arange(400) >= 320, np.arange(400) // 80 == 2):
        capture(columns, unmixed, [*DETAILS, "date"])
        assert "mixes" not in run("target-leakage").passes().text
    capture(columns | {"y": sales()["y"]}, every_fifth(400), [*DETAILS, "date"])
    run("target-leakage").passes()


def test_folds_say_themselves_whether_they_mix_days():
    columns = {"a": sales(100)["a"], "y": np.sin(np.arange(100) / 9), "date": DAYS}
    capture_folds(columns, backtest(range), ["date"])
    run("target-leakage", data=FOLDS).passes()
    save("train", columns | {"row_id": range(100), "fold": np.arange(100) % 5}, source=["date"])
    run("target-leakage", data=FOLDS).fails("mixes the time")


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_a_patient_on_both_sides_gives_the_target_away(task):
    patients = np.arange(400) // 10
    columns = sales() | {"y": patients * 7 % 3, "patient": patients, "class_id": patients * 7 % 3}
    source = [*DETAILS, "patient", "class_id"]
    capture(columns, every_fifth(400), source)
    assert "class_id" not in run("target-leakage", task=task).fails('the group "patient"').text
    capture(columns, patients % 5 == 2, source)
    run("target-leakage", task=task).passes()


def test_a_time_that_the_target_was_computed_from_is_not_mixed():
    capture(sales() | {"time": np.exp(sales()["y"])}, every_fifth(400), [*DETAILS, "time"])
    run("target-leakage").passes()
