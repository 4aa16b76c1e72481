"""The keys of ml.yml, and reading their values."""

import math
from collections.abc import Mapping
from typing import Any, Literal

from phasegate_hooks.basics.paths import project_path
from phasegate_hooks.contract.captures import capturing_record
from phasegate_hooks.contract.keys import (
    COLUMN,
    COLUMNS,
    COUNT,
    NAME,
    PATH,
    SOME_COLUMNS,
    TEXT,
    VERSION,
    Document,
    Key,
    Kind,
    as_list,
    closed,
    has_grown,
    is_lowered,
    is_raised,
    map_of,
    never,
    one_or_list,
    optional,
    set_of,
)
from phasegate_hooks.contract.metrics import METRICS, SCORES, TASKS, Metric, given_score

SPLITS = ("train", "validation", "test")

_LIMIT = Kind(optional("number", "a number"))
_BAR = Key(
    map_of("a bar such as {min: 0.85} or {max: 0.4}"),
    members={"min": Key(_LIMIT, is_free=is_raised), "max": Key(_LIMIT, is_free=is_lowered)},
)
_SOURCES = optional(
    "array",
    "a list such as [{path: data/raw, from: CRM export, licence: proprietary}]",
    items=optional("object", "a map with the keys path, from and licence"),
)
_SHA256 = optional(
    "string", "a SHA-256 digest of 64 hexadecimal digits", pattern="^([0-9a-fA-F]{64})?$"
)
_COMMAND = optional(
    "array",
    'a list of words, such as [python, predict.py, "{input}", "{output}"]',
    items={"title": 'text; put quotes around "{input}" and "{output}"', "type": "string"},
)
_VALUE = {
    "title": "a value of that column",
    "type": ["string", "number", "boolean"],
    "pattern": r"\S",
}
_VALUES = _VALUE | {
    "title": "a value of that column, or a list of them",
    "type": [*_VALUE["type"], "array"],
    "items": _VALUE,
    "minItems": 1,
}
_WHERE = optional("object", "a map such as {split: train}", additionalProperties=_VALUES)
_HEADER = {
    "title": "a list of column names, or false to number the columns from 0",
    "type": ["array", "boolean", "null"],
    "items": NAME.schema,
}
_PATH_KEYS = ("path", "ids", "labels", "files")
_TABLE = {
    "path": Key(PATH, "A file, a folder or a glob"),
    "where": Key(Kind(_WHERE), "Only the rows that have these values"),
    "header": Key(Kind(_HEADER), "For a file that does not name its columns"),
}
_SPLIT = _TABLE | {
    "ids": Key(PATH, "Only the rows that this file lists: an id on each line, or a table"),
    "labels": Key(PATH, "The target, where it has a file of its own"),
    "files": Key(PATH, "The folder of the files that columns.file names"),
    "text": Key(SOME_COLUMNS, "For contamination: its texts, in place of columns.text"),
}
_FOLDS = {"folds": Key(COLUMN, "For cross-validation: the column that has each row's fold")}
_PREDICTIONS = _TABLE | {
    "prediction": Key(COLUMN, "The column of predictions, if it has another name"),
    "score": Key(COLUMN, "The column of scores, if it has another name"),
}


def _table(members: Mapping[str, Key], example: str) -> Key:
    """A path, or a map that has one."""

    def normal(value: Any) -> Any:
        found = {k: project_path(it) if k in _PATH_KEYS else it for k, it in as_map(value).items()}
        return found["path"] if [*found] == ["path"] else found

    def is_free(old: Any, new: Any) -> bool:
        """Naming the folder of files only adds to what is compared."""
        return old is None or as_map(old) == {
            k: it for k, it in as_map(new).items() if k != "files"
        }

    title = f"{PATH.schema['title']}, or a map with the key path"
    schema = {**PATH.schema, "title": title, "type": ["string", "object", "null"]}
    return Key(Kind(schema, normal, is_one_bar=True), "", is_free, example=example, members=members)


def lag_of(against: Any) -> int:
    """0 unless the rival repeats an earlier target."""
    return int(as_map(against).get("lag", 0))


def _rival() -> Key:
    key = _table(_PREDICTIONS | {"lag": Key(COUNT, "The target so many rows earlier")}, "PATH")
    one_of = {
        "title": f"{key.kind.schema['title']}, or {{lag: N}}",
        "if": {"type": "object", "required": ["lag"]},
        "then": {"title": "{lag: N} with no other key", "maxProperties": 1},
        "else": {"required": ["path"], "properties": {"path": {"title": "a path"}}},
    }
    return key._replace(
        kind=key.kind._replace(schema={**key.kind.schema, **one_of}),
        about="A rival's predictions in place of that model, or {lag: N} beside it",
        is_free=lambda old, new: old is None and isinstance(new, Mapping) and "lag" in new,
    )


AGAINST = _rival()
_FUNCTION = {
    "title": "a function such as src/metrics.py:top_decile or sklearn.metrics:cohen_kappa_score",
    "type": "string",
    "pattern": r"^((?!/)[\w./-]+\.py|\w+(\.\w+)*):\w+(\.\w+)*$",
}
_OWN_METRIC = Key(
    Kind(
        {"title": "a map with the key function", "type": "object", "required": ["function"]},
        lambda metric: {"takes": "prediction", **metric},
        is_one_bar=True,
    ),
    members={
        "function": Key(Kind(_FUNCTION), "Called with the labels, and then with what it takes"),
        "takes": Key(Kind({"title": "prediction or score", "enum": ["prediction", "score", None]})),
    },
)
_OWN_NAME = {
    "title": "a name of letters, digits and _ that no built-in metric has",
    "pattern": r"^(\w+|x-.*)$",
    "not": {"enum": [*METRICS]},
}

ML_KEYS = {
    "task": Key(
        Kind({"title": " or ".join(TASKS), "enum": [*TASKS, None, ""]}), example="classification"
    ),
    "data": Key(
        map_of("a map with the keys train, test and perhaps validation"),
        "Each split is a file, a folder or a glob",
        members={
            split: _table(_SPLIT | (_FOLDS if split == "train" else {}), f"data/{split}.csv")
            for split in SPLITS
        },
    ),
    "columns": Key(
        map_of("a map from a role, such as target, to a column's name"),
        members={
            "target": Key(COLUMN, "What the model predicts", example="COLUMN"),
            # An id is no feature, so naming one takes a column out of `target-leakage`.
            "id": Key(SOME_COLUMNS, "Names a row, and joins predictions to it", never),
            "group": Key(COLUMN, "Must not span splits. Intervals resample whole groups"),
            "time": Key(COLUMN, "Each split must come after the one before"),
            "text": Key(SOME_COLUMNS, "Near-duplicates must not span splits"),
            "file": Key(COLUMN, "Names a file, whose content is the feature", example="COLUMN"),
            # One column more escapes `target-leakage`, and one fewer can make equal rows differ.
            "ignore": Key(COLUMNS, "The columns that the model does not see", never),
        },
    ),
    "positive": Key(
        Kind(
            {"title": "one of the target's labels", "type": ["string", "number", "boolean", "null"]}
        ),
        "For two-class metrics, unless the labels are 0/1 or false/true",
        lambda old, new: old is None and new in (1, "1", "true"),
        example="LABEL",
    ),
    "sources": Key(
        Kind(_SOURCES),
        members={
            "path": Key(PATH),
            "from": Key(TEXT, "Where the data came from"),
            "licence": Key(TEXT),
            "license": Key(TEXT, "Another spelling of licence"),
            "sha256": Key(Kind(_SHA256, str.lower), is_free=lambda old, new: new is not None),
        },
    ),
    "model": Key(
        one_or_list(f"{PATH.schema['title']}, or a list of them", PATH),
        "A file, a folder or a glob, or a list of them",
        lambda old, new: has_grown(as_list(old), as_list(new)),
        example="models/model.joblib",
    ),
    "predictions": Key(
        map_of("a map with the keys test and perhaps validation, or folds"),
        "Tables with a prediction column, a score column, or both",
        members={it: _table(_PREDICTIONS, f"outputs/{it}.csv") for it in (*SPLITS[1:], "folds")},
    ),
    "predict": Key(
        map_of("a map with the keys command and inputs"),
        "A command that makes the predictions",
        members={
            "command": Key(Kind(_COMMAND), example='[python, predict.py, "{input}", "{output}"]'),
            "inputs": Key(
                set_of("a list of paths, such as [predict.py, src]", PATH),
                "What the command reads, besides the model",
                has_grown,
            ),
        },
    ),
    "metrics": Key(
        Kind(
            optional(
                "object",
                'a map such as {kappa: {function: "sklearn.metrics:cohen_kappa_score"}}',
                propertyNames=_OWN_NAME,
                patternProperties={"^x-": True},
                additionalProperties=_OWN_METRIC.to_schema(),
            )
        ),
        "The project's own metrics, which accept can then set bars for",
        other=_OWN_METRIC,
    ),
    "accept": Key(
        map_of("a map from a metric to its bar, such as {roc_auc: {min: 0.85}}"),
        "The first is the primary metric",
        example="{METRIC: {min: NUMBER}}",
        members=dict.fromkeys(METRICS, _BAR),
        other=_BAR,
    ),
    "onError": Key(
        Kind({"title": "the word worst", "enum": ["worst", None]}),
        "With task: scores, an item that is missing or ended in an error gets the worst score",
        lambda old, new: new is None,
        example="worst",
    ),
}


def ml_schema() -> dict[str, Any]:
    is_given = {"type": "object", "not": {"additionalProperties": {"enum": [None, "", []]}}}
    both = ("predictions", "predict")
    no_command = {"title": "left out where predictions names files", "type": "null"}
    keys = {name: key.to_schema() for name, key in ML_KEYS.items()}
    # A given score may have any name, and so may a metric of the project's own.
    has_other_names = [
        {"required": ["task"], "properties": {"task": {"const": SCORES}}},
        {"required": ["metrics"], "properties": {"metrics": is_given}},
    ]
    of_metrics = {
        "if": {"anyOf": has_other_names},
        "else": {"properties": {"accept": closed(dict.fromkeys(METRICS, True))}},
    }
    keys["accept"]["additionalProperties"] = _BAR.to_schema()
    return {
        **optional("object", "a map that describes the project"),
        "allOf": [of_metrics],
        "description": "phasegate: what the built-in checks know of the project (ml.yml).",
        **closed({"version": VERSION} | keys),
        "if": {"required": [*both], "properties": dict.fromkeys(both, is_given)},
        "then": {"properties": {"predict": no_command}},
    }


def paths_at(ml: Document, *keys: str) -> list[str]:
    """The files, folders and globs that these keys name, such as `data.train` or `model`.

    `data.folds`, and a split that the folds stand in for, have the paths of `data.train`.
    """
    filled, paths = without_blanks(ml), []
    for key in keys:
        section, _, split = key.partition(".")
        is_folds = section == "data" and is_served_by_folds(filled, split)
        for value in as_list(value_at(filled, "data.train" if is_folds else key)):
            paths += [it for name, it in as_map(value).items() if name in _PATH_KEYS]
    return [project_path(path) for path in paths if not _is_blank(path)]


def as_map(table: Any) -> Document:
    """A split or a table of predictions, in its long form."""
    return table if isinstance(table, Mapping) else {"path": table}


def has_scores(ml: Document) -> bool:
    return bool(ml.get("task") == SCORES)


def accepted(ml: Document) -> list[Metric]:
    """The metrics under `accept`. The first is the primary one."""
    bars = without_blanks(ml).get("accept", {})
    if has_scores(ml):
        return [given_score(name, _side(bar)) for name, bar in bars.items()]
    known = METRICS | {metric.name: metric for metric in own_metrics(ml)}
    return [known[name] for name in bars if name in known]


def own_metrics(ml: Document) -> list[Metric]:
    """The functions under `metrics` that have a bar, whose side gives their direction."""
    if not ml.get("metrics"):
        return []
    filled = without_blanks(ml)
    bars, task = filled.get("accept", {}), filled.get("task", "")
    return [
        Metric(name, _side(bars[name]), -math.inf, math.inf)._replace(
            function=given["function"],
            takes_score=given.get("takes") == "score",
            function_task=task,
        )
        for name, given in filled.get("metrics", {}).items()
        if name in bars
    ]


def _side(bar: Document) -> Literal["min", "max"]:
    return "min" if "min" in bar else "max"


def has_folds(ml: Document) -> bool:
    return bool(as_map(value_at(ml, "data.train")).get("folds"))


def is_served_by_folds(ml: Document, split: str) -> bool:
    return has_folds(ml) and not value_at(ml, f"data.{split}")


def predictions_key(ml: Document, split: str) -> str:
    return f"predictions.{'folds' if is_served_by_folds(ml, split) else split}"


def predicted_files(ml: Document) -> dict[str, list[str]]:
    """By split, where its predictions are. Empty if a command makes them."""
    filled = without_blanks(ml)
    splits = () if "predict" in filled else filled.get("predictions", ())
    return {split: paths_at(filled, f"predictions.{split}") for split in splits}


def value_at(ml: Document, key: str) -> Any:
    section, _, name = key.rpartition(".")
    return (ml.get(section) or {} if section else ml).get(name)


def without_blanks(value: Any) -> Any:
    if isinstance(value, str):
        return value  # Most values are text, and the test for a Mapping is slow.
    if isinstance(value, Mapping):
        members = ((key, without_blanks(it)) for key, it in value.items() if key[:2] != "x-")
        return {key: item for key, item in members if not _is_blank(item)}
    if isinstance(value, list):
        # An empty word in a command is an argument like any other.
        return [item for item in map(without_blanks, value) if item not in (None, {})]
    return value


def comparison_split(ml: Document) -> str:
    """Where models are compared: choosing by the test split would use it up."""
    # A command cannot predict folds, each of which had a model of its own.
    by_folds = has_folds(ml) and "predict" not in ml
    validation = value_at(ml, "data.validation")
    # A capture has only the predictions that the script happened to make.
    is_captured = isinstance(validation, str) and capturing_record(validation)
    if is_captured and not value_at(ml, "predictions.validation"):
        return "test"
    return "validation" if validation or by_folds else "test"


def predicted_splits(ml: Document) -> list[str]:
    """Test, and validation if the model can be measured there too."""
    can_predict = "predict" in ml or value_at(ml, predictions_key(ml, "validation"))
    has_both = can_predict and comparison_split(ml) == "validation"
    return ["test", "validation"] if has_both else ["test"]


def _is_blank(value: Any) -> bool:
    return not value.strip() if isinstance(value, str) else value in (None, [], {})
