"""A table as people save it gives the clean file's count, or names its cause."""

import gzip
import io
import os
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from phasegate_hooks.ml.formats import delimited
from tests.ml.support import check, splits, write

TRAIN = "a,b,y\n1.5,x,0\n2.5,w,1\n3.5,z,0\n"
TEST = "a,b,y\n7.5,p,0\n2.5,w,1\n8.5,q,1\n"
LFS = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12\n"


def leakage(test, name="test.csv", train=TRAIN):
    return check("leakage", data={"train": write("train.csv", train), "test": write(name, test)})


SAVED = {
    "clean": TEST,
    "bom and crlf": "\ufeff" + TEST.replace("\n", "\r\n"),
    "cr": TEST.replace("\n", "\r"),
    "mixed line ends": TEST.replace("\n", "\r\n", 2),
    "doubled cr": TEST.replace("\n", "\r\r\n"),
    "no last line end": TEST.strip(),
    "semicolons": TEST.replace(",", ";").replace(".", ","),
    "tabs": TEST.replace(",", "\t"),
    "sep line": "sep=;\n" + TEST.replace(",", ";"),
    "title": "Export of March, final\n\n" + TEST,
    "padded title": "Export,,\n,,\n" + TEST,
    "blank rows": TEST.replace("\n", "\n\n,,\n"),
    "rows of spaces": TEST.replace("\n", "\n  \n"),
    "trailing delimiters": TEST.replace("\n", ",,\n"),
    "padding": TEST.replace(",", " , "),
    "all quoted": '\ufeff"a","b","y"\n"7.5","p","0"\n"2.5","w","1"\n',
    "other order and case": "Y,B,A\n0,p,7.5\n1,w,2.5\n",
    "index": ",Unnamed: 0,__index_level_0__,a,b,y\n0,0,0,7.5,p,0\n1,1,1,2.5,w,1\n",
    "hash sign": "b,a,y\n#p,7.5,0\nw,2.5,1\n",
    "inch marks": 'a,b,y\n7.5,5" p,0\n2.5,w,1\n8.5,6" q,1\n',
    "lines in a cell": 'a,b,y\n7.5,"one, two\nthree, four",0\n2.5,w,1\n',
    "very long cell": TEST.replace("p", "p" * 3_000_000),
    "tabs with an open quote": TEST.replace(",", "\t").replace("p", '"p').replace("w", '"w"'),
    "tabs with two quotes": TEST.replace(",", "\t").replace("p", '"p').replace("q", 'q"'),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_saved_file_gives_the_clean_count(way):
    assert leakage(SAVED[way]).fails("1 row of test.csv", "test.csv row 2")["leaked_rows"] == 1


BROKEN = {
    "an open or stray quote in the row at line 2": TEST.replace("p", '"p'),
    "row 1 has a stray quote that swallows": TEST.replace("p", '"p').replace("q", 'q"'),
    "stray quote that swallows": TEST.replace("p", '"p').replace("w", 'w"'),
    "has a header but no rows": "a,b,y\n,,\n",
    "test.csv is empty": "\n",
    "is a Git LFS pointer": LFS,
    'gives the column name "a" twice': "a,A,y\n1,2,3\n",
    "line 5 has 4 cells, but the header has 3": TEST + "1,2,3,4\n",
    "line 5 has 2 cells": TEST + "1,2",
    "test.csv is not UTF-8": TEST.replace("q", "é").encode("cp1252"),
    "is not UTF-8": TEST.encode("utf-16"),
    "not UTF-8 text": TEST.encode("utf-16-le"),
    "an Excel workbook": b"PK\3\4...",
    "not a whole gzip file": gzip.compress((TEST * 5000).encode())[:-30],
    "has no header": TEST.partition("\n")[2],
    '"a" holds numbers in train.csv, but text in test.csv': "a,b,y\n$2.50,w,1\n$3,v,1\n",
    "no feature in common": "c,y\n1,0\n",
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_file_names_its_cause(cause):
    leakage(BROKEN[cause]).fails(cause, "Fix: ")


def test_late_rows_count_as_much_as_the_first():
    train = "a,y\n" + "".join(f"{n},0\n" for n in range(40_000))
    assert leakage("a,y\n2,0\n-1.5,0\n", train=train + '"-1,5",0\n')["leaked_rows"] == 2
    leakage("a,y\n2,0\n", train=train + "1,2,3\n").fails("train.csv line 40002 has 3 cells")
    assert "test.csv row 40001" in leakage(train + "-7,0\n", train="a,y\n-7,0\n").text


def test_a_last_row_longer_than_the_buffer_is_not_dropped(monkeypatch):
    monkeypatch.setattr(delimited, "_LINE_BYTES", 256)
    for length in (1000, 2100, 5000):
        text = TEST + "".join(f"{n},x,0\n" for n in range(99)) + "9," + "z" * length
        assert leakage(text + ",0", train=text + ",1")["leaked_rows"] == 103
        leakage(text).fails("line 104 has 2 cells")


def test_a_newline_in_a_header_or_cell_is_read_as_it_is():
    text = '\ufeff"a\nb",y\n"one\ntwo",0\n'
    assert leakage(text.replace("\n", "\r\n"), train=text + "x,1\n")["leaked_rows"] == 1


def test_prose_with_commas_is_not_taken_for_rows():
    rows = "".join(f"text {n},{'ham' if n % 2 else 'spam'}\n" for n in range(40))
    leakage("a,y\nb,ham\n", train=f'a,y\n{rows}"Dear all, hello\nbye",ham\n').passes()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"a": 1, "y": 0}\n{"a": 2, "y"\n', "line 2 is not one whole JSON object"),
        ('{"a": 1, "y": 0}\n[1]\n', "line 2 is not one whole JSON object"),
        ('[{"a": 1, "y": 0}]', "line 1 is not one whole JSON object"),
        ('{"a": 1, "a": 2, "y": 0}\n', 'the column name "a" twice'),
        ("\n", "has no rows"),
    ],
)
def test_broken_json_lines(content, cause):
    leakage(content, "test.jsonl").fails(cause)


@pytest.mark.parametrize("end", ["\n\n", "\r\n", "\r", "\n  "])
def test_json_lines_with_keys_in_any_order(end):
    text = f'\ufeff{{"y": 0, "a": 7}}{end}{{"b": "w", "a": 2.50, "y": 1}}{end}'
    assert leakage(text, "test.json").fails("1 row", "test.json row 2")


def test_broken_parquet():
    pq.write_table(pa.table([[1], [2], [0]], ["a", "a", "y"]), twice := io.BytesIO())
    leakage(twice.getvalue(), "test.parquet").fails('the column name "a" twice')
    leakage(twice.getvalue()[:-9], "test.parquet").fails("not a whole Parquet file")
    pq.write_table(pa.table({"a": range(999), "y": range(999)}), whole := io.BytesIO())
    holed = whole.getvalue()[:4] + b"\xff" * 99 + whole.getvalue()[103:]
    leakage(holed, "test.parquet").fails("not a whole Parquet file")
    leakage({"a": [2.5], "b": ["w"], "y": [1]}, "test.parquet.gz").fails("1 row")


MARCH = datetime(2024, 3, 25, 14, 30)
EQUAL = [
    ([1.5, 1, 1234.5, -2], ["1,5", "1,0", "1.234,5", "\N{MINUS SIGN}2"]),
    ([1234, 1234567.5, 1000], ["1,234", "1,234,567.50", "1e3"]),
    ([1234, 0.5], ["1\N{NO-BREAK SPACE}234", " +.5 "]),
    ([0.3, 1e-20, 3.0], ["0.30000000000000004", "1.0000000000000001e-20", "2.9999999999999996"]),
    (pa.array([0.1, 1 / 3, 16777217.0], pa.float32()), ["0.1", "0.33333334", "16777217"]),
    ([0.10000000149011612, 0.699999988079071], ["0.1", "0.7"]),
    ([Decimal("1.10"), Decimal("2.00")], ["1.1", "2"]),
    ([2**62 + 1, 1700000000001], [str(2**62 + 1), "1700000000001.0"]),
    ([True, False], ["TRUE", "false"]),
    ([float("inf"), 0.0], ["Inf", "-0"]),
    ([None, float("nan"), 1.0], ["NA", "", "NaN", "null", "#N/A", "?", "1"]),
    (["", "é", "1"], ["NA", "e\N{COMBINING ACUTE ACCENT} ", "1.0"]),
    (["a b", "c"], ["a\N{NO-BREAK SPACE}b", "c"]),
    ([date(2024, 3, 25), date(2024, 2, 1)], ["25/03/2024", "01.02.2024", "1/2/24"]),
    ([date(2024, 3, 25), date(2024, 2, 1)], ["3/25/2024", "02-01-2024", "2024-02-01 00:00:00"]),
    (
        [date(2024, 3, 1), date(2024, 3, 25)],
        ["2024-03", "25-Mar-24", "March 25, 2024", "2024/3/25"],
    ),
    ([MARCH, None], ["2024-03-25T14:30", "3/25/2024 2:30 PM", "25 Mar 2024 14:30:00"]),
    ([MARCH.replace(tzinfo=UTC), None], ["2024-03-25T16:30+02:00", "2024-03-25 14:30:00 UTC"]),
    (pa.array([0, 10**9], pa.timestamp("ns", "Asia/Tokyo")), ["1970-01-01 09:00:01+09:00"]),
    ([[1, 2], [3]], ["[1,2]", "[3]"]),
]


@pytest.mark.parametrize(("typed", "spelt"), EQUAL, ids=lambda it: str(it[0]))
def test_equal_values_are_equal(typed, spelt):
    train, test = ({"a": it, "y": [0] * len(it)} for it in (typed, spelt))
    result = check("leakage", data=splits(train, test, ("parquet", "csv")))
    assert result["leaked_rows"] == len(spelt)


def test_unequal_values_differ():
    first = ["1234567890123456789", "1700000000001", "12e45678", "1.0000001", "1_23", "x", "1e300"]
    second = ["1234567890123456788", "1700000000002", "98e76543", "1.0000002", "12_3", "X", "2e300"]
    train, test = ({"a": it, "y": [0] * len(it)} for it in (first, second))
    check("leakage", data=splits(train, test)).passes()


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["2024-01-01", "01/02/2024"], "day first or month first"),
        (["25/03/2024", "03/25/2024"], "day first or month first"),
        (["12", "1,234"], "a comma may mark decimals or thousands"),
    ],
)
def test_what_can_be_read_two_ways_fails(cells, cause):
    data = splits(*[{"a": cells, "y": [0, 1]}] * 2)
    for uses in ("leakage", "schema"):
        check(uses, data=data).fails(cause, "train.csv row 2")


def test_other_cells_settle_how_to_read_one():
    assert leakage("a,y\n01/02/2024,0\n", train="a,y\n1/2/24,0\n25/3/24,0\n")["leaked_rows"] == 1
    assert leakage("a;b;y\n1.234;2,5;0\n", train="a,b,y\n1234,2.5,0\n1,1,1\n")["leaked_rows"] == 1
    assert leakage("a;y\n1,234;0\n", train="a,y\n1.234,0\n1,1\n")["leaked_rows"] == 1
    assert (
        leakage('a,y\n"1,234",0\n1/2/24,0\n', train='a,y\n"1,234",0\n1/2/24,0\nx,0\n')[
            "leaked_rows"
        ]
        == 2
    )


def test_parts_are_matched_by_name():
    write("data/_SUCCESS", "")
    write("data/README.md", "About")
    write("data/.hidden.csv", "not, a table")
    write("data/0.parquet", {"y": [0], "a": [9.0]})
    write("data/b=w/1.parquet", {"a": [7.5, 2.5], "y": [1, 1]})
    for path in ("data", "./data/", "data/**/*.parquet"):
        result = check("leakage", data={"train": write("train.csv", TRAIN), "test": path})
        result.fails("1 row", "data/b=w/1.parquet row 2")


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "data does not exist"),
        ({"data/.keep": ""}, "data holds no files"),
        ({"data/1.csv": TEST, "data/2.csv": "a,c,y\n1,v,0\n"}, "have different headers"),
        ({"data/1.csv": TEST, "data/2.png": "x"}, "both tables and other files"),
        ({"data/cat/1.png": LFS}, "data/cat/1.png is a Git LFS pointer"),
    ],
)
def test_a_broken_folder(files, cause):
    for path, content in files.items():
        write(path, content)
    check("leakage", data={"train": write("train.csv", TRAIN), "test": "data"}).fails(cause)


def test_names_stay_text(project):
    name = "a\"'); DROP TABLE t1; --/~"
    columns = {name: [1, 2], "rowid": [5, 5], "y": [0, 1]}
    write("it's 1.csv", {"other": [1]})
    data = {"train": write("train.jsonl", columns), "test": "it's ?1?.csv"}
    write("it's [1].csv", columns)
    assert check("leakage", data=data, columns={"group": name})["leaked_groups"] == 2
    assert len(os.listdir(project)) == 3
