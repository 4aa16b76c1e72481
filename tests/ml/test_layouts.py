"""The same data gives the same result in any layout, and a failure points to the user's row."""

import json
import sys

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phasegate_hooks.contract.builtins import BUILTINS
from phasegate_hooks.contract.ml_keys import paths_at, predicted_files
from tests.ml.support import check, splits, write

NUMBERS = ("id", "a", "b")


def rows_of(columns, rows, *names):
    return {name: columns[name][rows] for name in names or columns}


def plain(columns, masks, format):
    return {split: write(f"{split}.{format}", rows_of(columns, it)) for split, it in masks.items()}


def by_value(columns, masks, format):
    path = write(f"all.{format}", columns | {"part": np.where(masks["test"], "te", "tr")})
    return {split: {"path": path, "where": {"part": split[:2]}} for split in masks}


def by_ids(columns, masks, format):
    path = write(f"whole.{format}", columns)
    lists = {split: "\n".join(map(str, columns["id"][it][::-1])) for split, it in masks.items()}
    return {split: {"path": path, "ids": write(f"{split}.txt", it)} for split, it in lists.items()}


def labels_by_id(columns, masks, format):
    labels = write(f"labels.{format}", rows_of(columns, slice(None, None, -1), "id", "y"))
    features = plain({name: columns[name] for name in NUMBERS}, masks, format)
    return {split: {"path": path, "labels": labels} for split, path in features.items()}


def arrays(columns, masks, format):
    return {
        split: {
            "path": write(f"X_{split}.npy", np.stack([columns[n][it] for n in NUMBERS], axis=1)),
            "header": [*NUMBERS],
            "labels": write(f"y_{split}.npy", columns["y"][it]),
        }
        for split, it in masks.items()
    }


def savetxt(columns, masks, format):
    for split, it in masks.items():
        np.savetxt(f"{split}.dat", np.stack([columns[n][it] for n in NUMBERS], axis=1), "%.6f")
        np.savetxt(f"y_{split}.dat", columns["y"][it])
    return {
        it: {"path": f"{it}.dat", "header": [*NUMBERS], "labels": f"y_{it}.dat"} for it in masks
    }


LAYOUTS = by_value, by_ids, labels_by_id, arrays, savetxt


@settings(max_examples=2)
@given(st.integers(1, 99), st.permutations(["jsonl", "parquet", "arrow", "csv", "tsv"]))
def test_any_layout_gives_the_same_measurements(seed, formats):
    random = np.random.default_rng(seed)
    columns = {"id": random.permutation(90) + 500, "a": random.integers(40, size=90) / 4}
    columns |= {"b": random.integers(3, size=90), "y": random.integers(2, size=90)}
    is_test = random.permutation(90) < 35
    masks = {"train": ~is_test, "test": is_test}
    write("predictions.csv", {"id": columns["id"][is_test], "score": random.random(35)})
    ml = {"columns": {"id": "id"}, "accept": {"roc_auc": {"min": 0.5}}}
    checks = ("schema", "leakage", "target-leakage", "beats-baseline", "slices")
    options = {"by": ["b"], "minRows": 5}

    def measured(data):
        return [check(uses, options, data=data, **ml).measurements for uses in checks]

    expected = measured(plain(columns, masks, "csv"))
    assert all(expected)
    for layout, format in zip(LAYOUTS, formats, strict=True):
        assert measured(layout(columns, masks, format)) == expected, layout.__name__


ALL = "id,a,part,y\n11,1.5,train,0\n12,9.5,test,1\n13,2.5,train,1\n14,2.5,test,1\n15,3.5,more,0\n"


def parts(path="all.csv", **more):
    return {it: {"path": path, "where": {"part": it}, **more} for it in ("train", "test")}


def test_a_failure_gives_the_row_in_the_whole_file():
    write("all.csv", ALL)
    result = check("leakage", data=parts(), columns={"id": "id"})
    result.fails("1 row of all.csv (test) (50%)", "Where: all.csv row 4\n")
    write("x.csv", "id,a,part\n1,1,train\n2,2,test\n3,3,train\n")
    write("y.csv", "id,y\n3,\n2,1\n1,1\n")
    result = check("schema", data=parts("x.csv", labels="y.csv"), columns={"id": "id"})
    result.fails("missing in 1 row of y.csv", "Where: y.csv row 1\n")


@pytest.mark.parametrize(
    ("test", "cause"),
    [
        ({"where": {"part": ["test", "mor"]}}, 'no row of all.csv has "mor" in "part"'),
        ({"where": {"part": "more", "y": 1}}, "has all the values of data.test.where"),
        ({"where": {"prat": "test"}}, 'no column "prat" (data.test.where)'),
        ({"ids": "ids.txt"}, "ids.txt lists an id that all.csv lacks, in 1 row"),
        ({"ids": "wide.csv"}, 'wide.csv has no column "id"'),
        ({"labels": "y.npy"}, "y.npy has 2 columns that could be the target"),
        ({"labels": "short.npy"}, "short.npy has 2 rows, but all.csv has 5"),
        ({"labels": "all.csv"}, 'has a column "y", though its labels are in'),
        ({"header": ["a", "y"]}, "has 4 columns, but its header"),
        ({"path": None, "ids": "ids.txt"}, "data.test has no path"),
    ],
)
def test_a_wrong_layout_names_its_cause(test, cause):
    write("all.csv", ALL)
    write("ids.txt", "12\n99\n")
    write("wide.csv", "key,other\n12,1\n")
    write("y.npy", np.eye(5, 2))
    write("short.npy", np.ones(2))
    data = parts() | {"test": {"path": "all.csv"} | test}
    check("leakage", data=data, columns={"id": "id"}).fails(cause)


@pytest.mark.parametrize(
    "labels",
    ["1\n0\n1\n", "0\n1\n0\n1\n", "sick\n1\n0\n1\n", ",0\n7,1\n8,0\n9,1\n", "# y\n1\n0\n1\n"],
)
def test_labels_are_read_with_or_without_a_header(labels):
    test = {"path": write("x.csv", "a\n1\n2\n3\n"), "labels": write("y.csv", labels)}
    write("predictions.csv", "prediction\n1\n0\n0\n")
    result = check("metrics", {"minRows": 1}, data={"test": test}, columns={"target": None})
    assert result["accuracy"] == pytest.approx(2 / 3)


@pytest.mark.parametrize("text", ["1.5e+00,2e+00\n3e+00,4e+00\n", "1\t1\tso good\n2\t0\tbad\n"])
def test_a_file_without_a_header_is_refused_until_it_is_declared(text):
    data = splits(text, text)
    check("leakage", data=data).fails("train.csv has no header", "header: false")
    data = {split: {"path": path, "header": False} for split, path in data.items()}
    check("leakage", data=data, columns={"target": "1"}).fails("2 rows", "test.csv rows 1, 2")


@pytest.mark.parametrize("delimiter", [" ", ",", "   "])
def test_the_header_of_savetxt_is_a_comment(delimiter):
    for name, row in {"train": [2.5, 1], "test": [3.5, 1]}.items():
        np.savetxt(name, [[1.5, 0], row], delimiter=delimiter, header=delimiter.join("ay"))
    assert check("drift", data={"train": "train", "test": "test"}).find("drift", slice="a")


@pytest.mark.parametrize("columns", [{"target": "y"}, {"target": None}])
def test_features_and_labels_are_not_stacked(columns):
    for split in ("train", "test"):
        write(f"inputs_{split}.parquet", {"a": [1, 2]})
        write(f"targets_{split}.parquet", {"y": [0, 1]})
    data = {split: f"*_{split}.parquet" for split in ("train", "test")}
    check("leakage", data=data, columns=columns).fails("no parts of one table", "labels: LABELS")


@pytest.mark.parametrize("test", ["a\n5\n", "a,y\n5,-1\n6,-1\n", "a,y\n5,\n"])
def test_a_split_without_labels_is_called_that(test):
    data = splits("a,y\n1,0\n2,1\n", test)
    for uses in ("schema", "metrics"):
        check(uses, data=data).fails("test.csv is unlabelled")


@pytest.mark.parametrize(
    ("labels", "format"),
    [([["a"], ["a", "b"]], "parquet"), ([[0, 1], [1, 1]], "jsonl"), (["a", "b", "a|b"], "csv")],
)
def test_several_labels_in_a_row_are_refused(labels, format):
    data = {"test": write(f"test.{format}", {"y": labels})}
    check("metrics", data=data).fails("multi-label targets are not supported")


def test_ranges_and_names_with_commas_are_classes():
    for labels in (["[0, 10)", "[10, 20]"], ["Paris, Texas", "Paris"]):
        check("schema", data=splits(*[{"a": [1, 2], "y": labels}] * 2)).passes()


def test_the_file_says_what_is_an_index():
    def frame(start, values):
        table = pa.table({"a": values, "y": [0, 1], "when": [start, start + 1]})
        return table.replace_schema_metadata({"pandas": json.dumps({"index_columns": ["when"]})})

    data = splits(frame(0, [1.5, 2.5]), frame(2, [3.5, 2.5]), ("parquet", "parquet"))
    check("leakage", data=data).fails("1 row", "test.parquet row 2")


@pytest.mark.parametrize(
    ("name", "format"), [("part-0000{}.json", "jsonl"), ("00000{}_0", "parquet")]
)
def test_parts_are_tables_under_any_name(name, format, project):
    for n, value in enumerate((7.5, 2.5)):
        (project / write(f"test/x.{format}", {"a": [value], "y": [0]})).rename(
            f"test/{name.format(n)}"
        )
    write("test/part-00009.json", "")
    data = {"train": write("train.csv", "a,y\n2.5,0\n1.5,1\n"), "test": "test"}
    check("leakage", data=data).fails("1 row", f"test/{name.format(1)} row 1")


def saved_to_disk(folder, texts, names):
    notes = {"info": {"features": {"y": {"names": names, "_type": "ClassLabel"}}}}
    table = pa.table({"a": texts, "y": [0, 1]})
    write(f"{folder}/data.arrow", table.replace_schema_metadata({"huggingface": json.dumps(notes)}))
    write(f"{folder}/cache-1f.arrow", {"other": [1]})
    write(f"{folder}/state.json", json.dumps({"_data_files": [{"filename": "data.arrow"}]}))
    write(f"{folder}/dataset_info.json", "{}")
    return folder


def test_a_folder_from_save_to_disk():
    data = {"train": saved_to_disk("d/train", ["p", "q"], ["neg", "pos"])}
    data["test"] = saved_to_disk("d/test", ["r", "q"], ["neg", "pos"])
    check("leakage", data=data).fails("1 row", "d/test/data.arrow row 2")
    write("predictions.csv", "prediction\nneg\n1\n")
    ml = {"positive": "pos", "accept": {"f1": {"min": 1}}}
    check("metrics", {"minRows": 1}, data=data, **ml).passes()
    saved_to_disk("d/test", ["r", "s"], ["pos", "neg"])
    check("schema", data=data).fails("numbers its classes otherwise")
    write("d/dataset_dict.json", "{}")
    check("schema", data=data | {"test": "d"}).fails("holds several splits", "d/train")


@pytest.mark.parametrize(
    ("files", "path", "cause"),
    [
        ({"t/_delta_log/0.json": "{}", "t/a.parquet": {"y": [1]}}, "t", "t is a Delta Lake table"),
        ({"t/_delta_log/0.json": "{}", "t/k=1/a.parquet": {"y": [1]}}, "t/k=1/*", "Delta Lake"),
        ({"t.npz": b"PK\3\4"}, "t.npz", "is a NumPy archive"),
        ({"t/0.pkl": b"\x80\x04", "t/1.pkl": b"\x80\x04"}, "t", "t/0.pkl is a pickle"),
        ({"t.npy": np.array([{}], object)}, "t.npy", "never unpickled"),
        ({"t.npy": np.array(1.0)}, "t.npy", "has no rows"),
        ({"t.arrow": b"\xff\xff\xff\xff\x08\0\0\0cut"}, "t.arrow", "t.arrow is cut short"),
    ],
)
def test_a_format_that_is_not_read_is_named(files, path, cause):
    for name, content in files.items():
        write(name, content)
    check("metrics", data={"test": path}).fails(cause)


def test_an_array_of_images_is_compared_row_by_row():
    images = np.random.default_rng(0).integers(256, size=(6, 4, 4))
    labels = write("y.npy", np.array([b"cat", b"dog", b"cat"]))
    paths = (
        write("a.npy", images[:3].astype(np.uint8)),
        write("b.npy", images[[4, 1, 5]].astype(">f4")),
    )
    data = {
        it: {"path": path, "labels": labels}
        for it, path in zip(("train", "test"), paths, strict=True)
    }
    check("leakage", data=data).fails("1 row", "b.npy row 2")


def test_files_that_a_table_names_are_compared_by_content(project):
    for n, content in enumerate("abcb"):
        write(f"images/{n}.png", content)
    data = splits("f,size,y\n0.png,1,0\n1.png,2,1\n", "f,size,y\n/old/images/2.png,3,0\n3,4,1\n")
    check("leakage", data=data).fails('"f" holds names of files', "columns.file")
    check("leakage", data=data, columns={"file": "f"}).fails("where the files of", "files: FOLDER")
    data = {split: {"path": path, "files": "images"} for split, path in data.items()}
    check("leakage", data=data, columns={"file": "f"}).fails("1 row", "test.csv row 2")
    (project / "images/2.png").unlink()
    result = check("schema", data=data, columns={"file": "f"})
    result.fails(
        "images lacks the file of 1 row", 'test.csv row 1, the first of which names "2.png"'
    )


def test_a_folder_with_metadata(project):
    for split, contents in {"train": "ab", "test": "cb"}.items():
        for n, content in enumerate(contents):
            write(f"{split}/{n}.png", content)
        write(f"{split}/metadata.csv", "file_name,y\n0.png,cat\n1.png,dog\n")
    data = {"train": "train", "test": "test"}
    check("leakage", data=data).fails("1 row", "test/1.png")
    write("predictions.csv", "file_name,prediction\n1.png,dog\n0.png,cat\n")
    check("metrics", {"minRows": 1}, data=data).passes()
    (project / "test/0.png").unlink()
    check("leakage", data=data).fails("lacks the file of 1 row", '"0.png"')


def test_predictions_are_joined_by_all_columns_of_the_id():
    write("test.csv", "store,day,y\na,2024-03-25,10\na,2024-03-26,20\nb,2024-03-25,90\n")
    write("predictions.csv", "store,day,f\nb,25/03/2024,91\na,25/03/2024,11\na,26/03/2024,21\n")
    ml = {"task": "regression", "accept": {"mae": {"max": 2}}}
    ml["predictions"] = {"test": {"path": "predictions.csv", "prediction": "f"}}
    assert check("metrics", {"minRows": 1}, columns={"id": ["store", "day"]}, **ml)["mae"] == 1
    check("metrics", {"minRows": 1}, **ml).fails('not in the order of test.csv: "store" differs')


def test_predictions_without_ids_do_not_follow_a_list_in_another_order():
    data = {"test": {"path": write("all.csv", ALL), "ids": write("ids.csv", "id\n14\n11\n")}}
    predictions = {"test": write("p.npy", np.array([0, 1]))}
    ml = {"data": data, "columns": {"id": "id"}, "predictions": predictions}
    check("metrics", {"minRows": 1}, **ml).fails("listed in another order")
    write("ids.csv", "id\n11\n14\n")
    check("metrics", {"minRows": 1}, **ml).passes()


def test_ids_that_start_again_are_row_numbers():
    train = {"id": range(20), "a": np.arange(20) + 0.5, "y": [0] * 20}
    test = {"id": [1, 0, 2], "a": [30.5, 31.5, 32.5], "y": [0] * 3}
    check("leakage", data=splits(train, test), columns={"id": "id"}).passes("Numbers the rows")
    data = splits(train, test | {"id": [1, 20, 21]})
    check("leakage", data=data, columns={"id": "id"}).fails("an id that is also in")


@pytest.mark.parametrize(
    ("test", "reads", "seen"),
    [
        ({"path": "all.jsonl", "where": {"a": 2}}, "open(p).read().strip()", '{"a": 2}'),
        ({"path": "x.csv", "header": ["a", "y"]}, "open(p).read().strip()", "2"),
        ({"path": "x.npy", "labels": "y.npy"}, "str(numpy.load(p))", "[[2 3]]"),
        ({"path": "both.npy", "header": ["y", "a"]}, "str(numpy.load(p))", "[[2]]"),
    ],
)
def test_a_command_gets_just_the_features_of_its_split(test, reads, seen, project):
    write("all.jsonl", {"a": [1, 2], "y": [0, 1]})
    write("x.csv", "2,1\n")
    for name, values in {"x": [[2, 3]], "y": [1], "both": [[1, 2]]}.items():
        write(f"{name}.npy", np.array(values))
    code = f"import sys{', numpy' if 'numpy' in reads else ''}; p = sys.argv[1]; "
    code += f"open('seen', 'w').write({reads}); open(sys.argv[2], 'w').write('prediction\\n1')"
    predict = {"command": [sys.executable, "-c", code, "{input}", "{output}"], "inputs": ["x"]}
    check("metrics", {"minRows": 1}, data={"test": test}, predict=predict).passes()
    assert (project / "seen").read_text() == seen


def test_every_file_of_a_layout_is_an_input():
    train = {"path": "./t.csv", "ids": "i.txt", "labels": "y.npy", "files": "img", "folds": "k"}
    ml = {"data": {"train": train}, "model": ["a", "b"], "predictions": {"folds": {"path": "p"}}}
    assert paths_at(ml, "model", "data.folds") == ["a", "b", "t.csv", "i.txt", "y.npy", "img"]
    assert predicted_files(ml) == {"folds": ["p"]}
    metrics = BUILTINS["metrics"]
    required = metrics.inputs({}, metrics.used_keys(ml)).required
    assert {*required} - {None} == {"t.csv", "i.txt", "y.npy", "img", "p"}
