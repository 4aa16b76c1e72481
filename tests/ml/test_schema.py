import pytest

from phasegate_hooks.ml.survey import Survey
from tests.ml.support import check, splits, write

TRAIN = "id,a,b,y\n1,1.5,x,yes\n2,2,7,NA\n"


def schema(test, train=TRAIN, **ml):
    return check("schema", data=splits(train, test), columns={"id": "id"}, **ml)


def test_splits_that_agree_pass():
    result = schema("Y,b,A,id\nNA,8,NA,1\nyes,9,3,2\nyes,,4,3\n").passes("2 features")
    assert result.find("rows", split="test")["value"] == 3
    schema("id,y\n1,1.0\n2,FALSE\n", "id,y\n1,1\n2,0\n", task=None).passes()


@pytest.mark.parametrize(
    ("test", "cause", "place"),
    [
        ("id,a,b,y\n1,1,x,yes\n2,1,x,yes.\n", "a class that train.csv lacks, in 1 row", "row 2"),
        ("id,a,b,y\n1,1,x,yes\n2,1,x, \n", '"y" is missing in 1 row', "row 2"),
        ("id,a,b,y\n1,1,x,yes\n1.0,1,x,yes\n", "ids are not unique", "rows 1, 2"),
        ("id,a,b,y\n,1,x,yes\n", "the id is missing", "row 1"),
        ("id,a,y\n1,1,yes\n", 'test.csv lacks "b"', "columns.ignore"),
        ("id,a,b,c,y\n1,1,x,1,yes\n", 'train.csv lacks "c"', "columns.ignore"),
        ("id,a,b,y\n1,1,x,yes\n2,many,x,yes\n", "but numbers and text in test.csv", "row 2"),
        ("id,a,b,y\n1,2024-01-01,x,yes\n", "numbers in train.csv, but dates", ""),
    ],
)
def test_a_fault_is_named_with_its_place(test, cause, place):
    assert "yes" not in schema(test).fails(cause, place).text


def test_a_regression_target_is_a_number():
    train = "id,y\n1,1\n2,2\n3,3\n"
    schema("id,y\n1,4.5\n", train, task="regression").passes()
    schema("id,y\n1,4.5\n2,NA\n", train, task="regression").fails("not a finite number", "row 2")
    schema("id,y\n1,4.5\n", train, task=None).fails("schema needs task")


def test_a_file_outside_any_class_has_no_target():
    for path in ("a/cat/1", "a/dog/2", "b/cat/3", "b/4"):
        write(f"{path}.png", path)
    write("a/metadata.csv", "a,b\n")
    check("schema", data={"train": "a", "test": "b"}).fails("missing in 1 row of b", "b/4.png")


def test_a_survey_of_a_table(tmp_path):
    path = write("t.csv", "Title\n,Name,two,many\n0,a,0,1\n1,b,1.0,2\n2,c,1,3\n")
    survey = Survey(tmp_path, None)
    assert survey.outline(path)[:3] == (["Name", "two", "many"], 3, False)
    found = [survey.has_classes(path, it, {}) for it in ("name", "two", "many", "absent")]
    assert found == [True, True, False, False]
