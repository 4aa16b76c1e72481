import json

import pytest
from jsonschema import Draft202012Validator

from phasegate_hooks.contract.builtins import BUILTINS
from phasegate_hooks.contract.checks import BuiltinCall
from phasegate_hooks.contract.layout import CHECK, MEASUREMENTS
from phasegate_hooks.contract.layout import ML as ML_FORMAT
from phasegate_hooks.parsing import schema
from phasegate_hooks.parsing.reading import Reader
from phasegate_hooks.views.wording import say

FORMATS = {it.name: it for it in (ML_FORMAT, CHECK, MEASUREMENTS)}
ML = {
    "task": "classification",
    "data": {"train": "./train.csv", "validation": "valid.csv", "test": "data\\test/"},
    "columns": {"target": "y", "id": None, "ignore": [], "text": " ", "x-note": "hello"},
    "positive": 0,
    "model": "model.bin",
    "predictions": {"validation": "v.csv", "test": "t.csv"},
    "accept": {"roc_auc": {"min": 0.8, "max": None}, "f1": None, "brier": {"max": 0}},
}


def inputs(uses, options, ml):
    return BuiltinCall.of({"uses": uses} | options, ml).inputs()


def faults(name, text):
    _, problems = Reader(FORMATS[name], "file", text.encode()).read()
    return [say(problem.reason) for problem in problems]


def test_a_check_sees_only_its_own_keys_without_blanks():
    assert BUILTINS["drift"].used_keys(ML) == {
        "data": {"train": "./train.csv", "test": "data\\test/"},
        "columns": {"target": "y"},
    }
    used = BUILTINS["baseline"].used_keys(ML)
    assert list(used["accept"].items()) == [("roc_auc", {"min": 0.8}), ("brier", {"max": 0})]
    assert used["positive"] == 0
    assert BUILTINS["leakage"].used_keys({}) == BUILTINS["review"].used_keys(ML) == {}


@pytest.mark.parametrize(
    ("uses", "options", "required"),
    [
        ("acceptance", {}, ""),
        ("leakage", {}, "train.csv valid.csv data/test"),
        ("target-leakage", {}, "train.csv"),
        ("baseline", {}, "train.csv data/test"),
        ("beats-baseline", {}, "valid.csv train.csv v.csv"),
        ("beats-baseline", {"against": "old.csv"}, "valid.csv old.csv v.csv"),
        ("metrics", {"reported": "r.json"}, "data/test r.json t.csv"),
        ("pinned", {"file": "env/uv.lock"}, "env/uv.lock"),
        ("card", {"file": None}, "data/test valid.csv MODEL_CARD.md t.csv v.csv"),
        ("fresh", {}, "train.csv valid.csv data/test model.bin v.csv t.csv"),
    ],
)
def test_inputs_are_what_the_check_reads(uses, options, required):
    assert inputs(uses, options, ML)[0] == required.split()


def test_a_command_brings_the_model_and_the_script_that_it_names():
    predict = {"command": ["python", "src/predict.py", "{input}"], "inputs": ["lib"]}
    found = inputs("slices", {}, ML | {"predictions": None, "predict": predict})
    assert found == (["data/test", "model.bin", "lib"], ["src/predict.py"])


@pytest.mark.parametrize("uses", BUILTINS)
def test_the_schema_and_the_table_agree_on_options(uses):
    assert faults("check", json.dumps({"uses": uses} | BUILTINS[uses].with_defaults({}))) == []
    known = ", ".join(["uses", "version", *BUILTINS[uses].options])
    assert faults("check", f"{{uses: {uses}, qqq: 1}}") == [
        f'unknown key "qqq"; delete it (known here: {known})'
    ]
    assert inputs(uses, {}, {})[0] in ([], ["MODEL_CARD.md"])


@pytest.mark.parametrize("name", ["ml", "check", "measurements"])
def test_the_schemas_are_schemas(name):
    Draft202012Validator.check_schema(json.loads(schema.schema_text(FORMATS[name])))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("ml", "accept: {rocauc: {min: 1}}", 'did you mean "roc_auc"?'),
        ("ml", "accept: {f1: 0.8}", "accept.f1 must be a bar such as {min: 0.85}"),
        ("ml", "data: {train: /data/train.csv}", "data.train must be a path from the project's"),
        ("ml", "predict: {command: [run, {input}]}", 'put quotes around "{input}"'),
        ("ml", "{predict: {command: [a]}, predictions: {test: b}}", "predict must be left out"),
        ("check", "use: leakage", 'did you mean "uses"?'),
        ("check", "max: 0.1", 'lacks "uses"; add it as one of acceptance'),
        ("check", "{uses: leakage, allow: {rows: 5}}", "allow.rows must be a share from 0 to 1"),
        ("measurements", '[{"name": "a"}]', 'lacks "value"'),
    ],
)
def test_a_fault_says_what_to_type(name, text, message):
    (fault,) = faults(name, text)
    assert message in fault


def test_blanks_are_valid():
    assert faults("ml", json.dumps(ML | {"predict": {"command": None}, "sources": None})) == []
