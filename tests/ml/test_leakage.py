import random
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phasegate_hooks.ml.leaks import near_duplicates
from tests.ml.support import FORMATS, check, splits, write

ROLES = {"id": "id", "group": "g", "time": "t", "text": "body"}
ROW = st.fixed_dictionaries(
    {
        "id": st.integers(2**62, 2**62 + 30),
        "g": st.sampled_from(["1e5432", "7e9981", "007", "7"]),
        "t": st.integers(1, 2).map(lambda day: f"2024-03-0{day}"),
        "body": st.sampled_from(["a b c d", "A, b c d é!", 'x "y"\nz', "да нет", "ДА нет"]),
        "x": st.sampled_from([None, 0.1, 2.0]),
        "y": st.integers(0, 1),
    }
)


def is_similar(first, second, similarity):
    a, b = (set(re.findall(r"\w+", text.lower())) for text in (first, second))
    return bool(a | b) and len(a & b) / len(a | b) >= similarity


OFFENDS = {
    "ids": lambda row, old: row["id"] == old["id"],
    "rows": lambda row, old: all(row[it] == old[it] for it in ("g", "t", "body", "x")),
    "groups": lambda row, old: row["g"] == old["g"],
    "time": lambda row, old: row["t"] <= old["t"],
    "near_duplicates": lambda row, old: is_similar(row["body"], old["body"], 0.8),
}


@settings(max_examples=12)
@given(
    st.lists(st.tuples(st.lists(ROW, min_size=4), st.sampled_from(FORMATS)), min_size=3, max_size=3)
)
def test_counts_equal_a_naive_count_in_any_format(drawn):
    data, tables = {}, {}
    for split, (rows, format) in zip(("train", "validation", "test"), drawn, strict=True):
        # This row keeps any column from being constant.
        tables[split] = [
            *rows,
            {"id": 1, "g": "g", "t": "2024-02-01", "body": "q", "x": 9.0, "y": 0},
        ]
        columns = {name: [row[name] for row in tables[split]] for name in rows[0]}
        data[split] = write(f"{split}.{format}", columns)
    result = check("leakage", data=data, columns=ROLES)
    earlier = tables["train"]
    for split in ("validation", "test"):
        for kind, offends in OFFENDS.items():
            expected = sum(any(offends(row, old) for old in earlier) for row in tables[split])
            assert result.find(f"leaked_{kind}", split=split)["value"] == expected, kind
        earlier = earlier + tables[split]


@pytest.mark.parametrize(("similarity", "vocabulary"), [(0.8, 12), (0.5, 40), (0.1, 900), (1, 6)])
def test_near_duplicates_equal_a_naive_count(similarity, vocabulary, monkeypatch):
    monkeypatch.setattr(near_duplicates, "_BLOCK_BYTES", 1500)
    rng = random.Random(0)
    words = [f"слово{n}" for n in range(vocabulary)]
    old, new = (
        ["!", *(" ".join(rng.choices(words, k=rng.randint(1, 16))) for _ in range(size))]
        for size in (120, 60)
    )
    data = splits(*({"body": texts, "y": [0] * len(texts)} for texts in (old, new)))
    result = check("leakage", {"similarity": similarity}, data=data, columns={"text": "body"})
    expected = sum(any(is_similar(a, b, similarity) for b in old) for a in new)
    assert 0 < expected == result["leaked_near_duplicates"] < 60


def test_a_failure_gives_count_place_and_an_allowance_that_works():
    data = splits("a,y\nsecret,0\nb,1\n", "a,y\nc,0\nsecret,1\nd,0\n")
    assert check("leakage", data=data).text.splitlines() == [
        "Copies, and not equal by chance: earlier rows equal each other far less often",
        "Where: test.csv row 2",
        "Fix: remove them from one split, as by dropping duplicates before you split, "
        "or accept it on record in "
        "work/checks/010-leakage.check.yml with allow: {rows: 0.34}",
        "1 row of test.csv (33.3%) has the same features as a row of train.csv",
    ]
    check("leakage", {"allow": {"rows": 0.34}}, data=data).passes("Allowed: 1 row")
    check("leakage", {"allow": {"rows": 0.33, "ids": 1}}, data=data).fails("1 row")


def test_a_column_that_marks_the_split_hides_nothing():
    data = splits("a,split,at,n,y\n1,train,1,1,0\n2,train,2,1,1\n", "a,split,at,y\n2,test,3,0\n")
    result = check("leakage", data=data, columns={"ignore": ["AT"]})
    result.fails("1 row", 'each split, so not compared: "split"', 'split, so not compared: "n"')
    check("leakage", data=data, columns={"ignore": ["gone", "att"]}).fails('"att"', 'mean "at"?')


def test_an_index_with_a_name_hides_nothing():
    data = splits("Index,row,a,y\n0,1,5,0\n1,1,6,1\n", "index,row,a,y\n2,1,6,0\n3,2,5,0\n")
    check("leakage", data=data).fails("1 row", 'Only names the rows, so not compared: "Index"\n')
    check("leakage", data=splits("id,y\n1,0\n2,0\n", "id,y\n2,0\n3,0\n")).fails("1 row")


def test_a_column_that_one_split_leaves_empty_hides_nothing():
    train = {"a": range(20), "b": range(20), "y": [0] * 20}
    data = splits(train, train | {"a": range(17, 37), "b": [None] * 20})
    check("leakage", data=data).fails("3 rows", 'Empty in test.csv, so not compared: "b"')


def test_a_column_that_only_starts_constant_is_compared():
    train = {"a": range(1500), "b": [0] * 1499 + [1], "y": [0] * 1500}
    check("leakage", data=splits(train, "a,b,y\n5,1,0\n")).passes()


def test_ids_are_not_floats():
    data = splits(
        "id,y\n12e45678,0\n1234567890123456789,1\n", "id,y\n98e76543,0\n1234567890123456788,1\n"
    )
    check("leakage", data=data, columns={"id": "id"}).passes("rows are not compared")
    check("leakage", data=data, columns={"ignore": ["id"]}).fails("nothing to compare")
    data = splits(
        {"id": [7.0, 1e16, None], "y": [0] * 3},
        f"id,y\n7.0,0\n{10**16},0\n,0\n",
        ("parquet", "csv"),
    )
    result = check("leakage", data=data, columns={"id": "id"})
    assert result.fails("2 rows", "No id to compare in 1 row")["leaked_ids"] == 2
    data = splits("id,y\n1000,0\n2,0\n", 'id,y\n"1,000",0\n"2,000",0\n')
    check("leakage", data=data, columns={"id": "id"}).fails("1 row", "row 1")


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        (("2024-03-25T23:00-02:00", "2024-03-26 00:30"), "a time that is not after"),
        (("9", "9.0"), "a time that is not after"),
        (("2024-01-01", "2024-02-31"), "neither a date nor a number"),
        (("2024-01-01", "NA"), "columns.time is empty in every row"),
        (("2024-01-01", "1800000000000000"), "holds dates in train.csv, but numbers in test.csv"),
    ],
)
def test_time_must_run_forward(times, cause):
    data = splits(*({"t": [it, it], "a": [n, 5 + n], "y": [0, 1]} for n, it in enumerate(times)))
    check("leakage", data=data, columns={"time": "t"}).fails(cause)


def test_folders_are_compared_by_content():
    for path, content in {
        "a/cat/1": "one",
        "a/dog/2": "x y",
        "b/cat/1": "Y x",
        "b/.git/3": "one",
    }.items():
        write(f"{path}.png", content)
    ml = {"data": {"train": "a", "test": "b"}, "columns": {"target": None}}
    check("leakage", **ml).passes("3 rows")
    check("leakage", **ml | {"columns": {"text": "body"}}).fails("near-duplicate", "b/cat/1.png")
    write("b/dog/copy.png", "one")
    check("leakage", **ml).fails("1 row of b", "Where: b/dog/copy.png")


def test_a_blank_key_is_named():
    check("leakage", data={"train": "a"}).fails("needs data.test, which .dsh-ml-phase/ml.yml")
    data = splits("a,y\n1,0\n", "a,y\n2,0\n")
    check("leakage", data=data, columns={"target": ""}).fails("columns.target", "{target: COLUMN}")
    check("leakage", data=data, columns={"group": "aa"}).fails('"aa" (columns.group)', 'mean "a"?')


@pytest.mark.parametrize("formats", [("csv", "parquet"), ("parquet", "jsonl"), ("csv", "csv")])
@pytest.mark.parametrize("values", [2, 10**6])
def test_a_wide_table_is_compared_in_every_column(formats, values):
    random = np.random.default_rng(0)
    kinds = (lambda it: it / 4, lambda it: it, lambda it: np.char.add("k", it.astype(str)))
    table = {f"f{n}": kinds[n % 3](random.integers(values, size=150)) for n in range(150)}
    for n, column in enumerate(table.values()):
        column[100:107] = column[:7]
        # Each of these differs from an earlier row in just one column.
        column[107:110] = column[7:10]
        if n in (0, 76, 149):
            row = 107 + n % 3
            column[row] = next(it for it in column if it != column[row])
    table |= {"y": np.arange(150) % 2, "part": np.where(np.arange(150) < 100, "a", "b")}
    train = {name: it[:100] for name, it in table.items()}
    test = {name: it[100:] for name, it in reversed(table.items())}
    result = check("leakage", {"allow": {"near_copies": 1}}, data=splits(train, test, formats))
    result.fails("7 rows of test", 'Constant in each split, so not compared: "part"')


@pytest.mark.parametrize(("label", "is_copy"), [(None, True), (0.125, False)])
def test_a_rare_twin_with_another_label_is_no_copy(label, is_copy):
    random = np.random.default_rng(0)
    table = {
        "age": random.integers(18, 65, 1300),
        "bmi": random.normal(30, 6, 1300).round(3),
        "region": random.integers(4, size=1300),
        "y": random.random(1300),
    }
    for column in table.values():
        column[-1] = column[0]
    table["y"][-1] = label or table["y"][-1]
    train, test = ({name: it[rows] for name, it in table.items()} for rows in np.s_[:1000, 1000:])
    result = check("leakage", data=splits(train, test))
    assert (result["leaked_rows"], result.is_pass) == (1, not is_copy)
