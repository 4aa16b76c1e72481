"""Files as other programs and people write them give the right value, or a cause."""

import numpy as np
import pyarrow as pa
import pytest

from tests.ml.support import check, splits, write


def with_copies(count=10, size=200):
    """The first rows of test are copies of those of train."""
    random = np.random.default_rng(0)
    train, test = (random.normal(size=(size, 4)).round(3) for _ in range(2))
    test[:count] = train[:count]
    return [
        dict(zip("abcd", it.T, strict=True)) | {"y": np.arange(size) % 2} for it in (train, test)
    ]


@pytest.mark.parametrize("uses", ["leakage", "target-leakage", "drift", "schema"])
@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_nan_is_an_empty_cell(uses, format):
    def measured(missing):
        train, test = with_copies()
        for split in (train, test):
            split["a"] = [missing, *split["a"][1:].tolist()]
        return check(uses, data=splits(train, test, [format] * 2)).measurements

    assert measured(np.nan) == measured(None)


@pytest.mark.parametrize("format", ["arrow", "parquet"])
def test_float16_is_read(format):
    def halved(split):
        columns = {name: split[name].astype(np.float16) for name in "abcd"}
        columns["a"] = pa.array(columns["a"], mask=np.arange(200) == 3)
        pairs = pa.FixedSizeListArray.from_arrays(np.repeat(columns["b"], 2), 2)
        return split | columns | {"pair": pairs, "list": [[it] for it in columns["c"]]}

    data = splits(*map(halved, with_copies()), [format] * 2)
    assert check("leakage", data=data)["leaked_rows"] == 10
    values = np.array([0.5, -1.25, 1000], np.float16)
    write("test.csv", {"y": values.tolist()})
    ml = {"task": "regression", "accept": {"mae": {"max": 1}}}
    given = {"test": write(f"p.{format}", {"prediction": values})}
    assert check("metrics", {"minRows": 1}, predictions=given, **ml)["mae"] == 0


def test_float16_in_numpy_is_read():
    write("test.csv", {"y": [0.5, -1.25]})
    given = {"test": write("p.npy", np.array([0.5, -1.25], np.float16))}
    ml = {"task": "regression", "accept": {"mae": {"max": 1}}}
    assert check("metrics", {"minRows": 1}, predictions=given, **ml)["mae"] == 0


@pytest.mark.parametrize(
    "other",
    [
        "_temporary/0/_temporary/attempt_1/part-00000.parquet",
        "k=1/_temporary/part-00000.csv",
        "_old/part-00000.parquet",
        "_backup.parquet",
    ],
)
def test_what_spark_and_pandas_leave_out_of_a_folder_is_left_out(other):
    write("train/part-00000.parquet", {"a": range(60), "y": [0, 1] * 30})
    write(f"train/{other}", {"a": range(25), "y": [0] * 25})
    write("train/k=1/_committed_123", "{}")
    write("test.csv", {"a": [1], "y": [0]})
    assert check("schema", data={"train": "train", "test": "test.csv"}).passes()["rows"] == 60


@pytest.mark.parametrize("labels", [(1, 2, 3), (1, 2), (-1, 1)])
def test_scores_and_predictions_that_count_from_0_for_other_labels(labels):
    places = np.arange(60) % len(labels)
    write("test.csv", {"y": np.take(labels, places)})
    scores = write("p.npy", np.eye(len(labels))[places])
    check("metrics", predictions={"test": scores}).fails("count from 0", "header: [score_LABEL")
    named = {"path": scores, "header": [f"score_{label}" for label in labels]}
    assert check("metrics", predictions={"test": named})["accuracy"] == 1
    check("metrics", predictions={"test": write("q.npy", places)}).fails("count from 0")


@pytest.mark.parametrize("spelling", ["Test ", "TEST", "test\N{ZERO WIDTH SPACE}", "'test'"])
def test_rows_whose_split_is_spelt_otherwise_are_named(spelling):
    write("all.csv", {"split": ["test"] * 35 + [spelling] * 65, "y": [0, 1] * 50})
    write("predictions.csv", {"prediction": [0, 1] * 50})
    data = {"test": {"path": "all.csv", "where": {"split": "test"}}}
    check("metrics", data=data).fails("in another way, in 65 rows", "all.csv rows 36, 37")
    data["test"]["where"]["split"] = ["test", spelling]
    check("metrics", data=data).passes("100 rows")


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("pattern", ["({})", "{}-", "-${}"])
def test_numbers_that_one_split_alone_decorates_are_refused(side, pattern):
    both = with_copies()
    both[side]["a"] = [pattern.format(-it) if it < 0 else str(it) for it in both[side]["a"]]
    check("leakage", data=splits(*both)).fails('"a" holds numbers in', "the same way in both")


def test_a_rare_word_among_numbers_hides_no_copy():
    train, test = with_copies()
    train["a"] = [*train["a"][:150], *["5+"] * 49, "3 or so"]
    assert check("leakage", data=splits(train, test))["leaked_rows"] == 10


@pytest.mark.parametrize(("width", "noise"), [(4, 0.05), (8, 0.1), (8, 0.2), (20, 0.3)])
def test_jittered_copies_of_a_fifth_of_the_test_rows_are_found(width, noise):
    def table(rows):
        return {f"x{n}": it for n, it in enumerate(rows.T)} | {"y": np.arange(len(rows)) % 2}

    random = np.random.default_rng(0)
    train, test = random.normal(size=(900, width)), random.normal(size=(300, width))
    check("leakage", data=splits(table(train), table(test))).passes()
    copies = test[:66] + noise * random.normal(size=(66, width))
    data = splits(table(np.vstack([train, copies])), table(test))
    assert 25 < check("leakage", data=data).fails("seem made from")["leaked_near_copies"] < 110
