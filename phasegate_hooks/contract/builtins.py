"""The built-in checks. Each is declared here, and only here."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from phasegate_hooks.contract import check_inputs as reads
from phasegate_hooks.contract.keys import (
    COLUMNS,
    COUNT,
    PATH,
    SHARE,
    TEXT,
    VERSION,
    Document,
    Key,
    Kind,
    closed,
    has_grown,
    has_shrunk,
    is_lowered,
    is_raised,
    map_of,
    never,
    number,
    set_of,
)
from phasegate_hooks.contract.ml_keys import (
    AGAINST,
    SPLITS,
    has_folds,
    has_scores,
    lag_of,
    value_at,
    without_blanks,
)


class Builtin(NamedTuple):
    """The module of its name in `ml/checks` runs it, or in `lineage` if it `reads_records`."""

    about: str
    """What a pass shows."""
    phase: str | None = None
    """The phase in which `adopt` lists it."""
    keys: tuple[str, ...] = ()
    """The dotted keys of ml.yml that it uses."""
    inputs: Callable[[Document, Document], reads.Inputs] = reads.nothing
    options: Mapping[str, Key] = {}
    reads_records: bool = False
    """It reads no table, and so runs in phasegate's own process."""
    is_review: bool = False
    is_reviewed: bool = True
    """An approval stops counting when what this check reads changes."""
    needs_target: bool = False
    """It does not apply where the scores are given."""
    awaits_training: bool = False
    """Code is committed before it is trained, so hooks are not expected to run it."""
    reads_capture: bool = False
    """Only a project whose splits are captured gets it from `adopt`."""
    measures: Literal["bars", "comparison", "slices"] | None = None
    """Where the report shows its measurements."""

    def with_defaults(self, check_file: Document) -> dict[str, Any]:
        given = without_blanks(check_file)
        return {name: given.get(name, option.default) for name, option in self.options.items()}

    def keys_in(self, ml: Document) -> tuple[str, ...]:
        """`keys`, and those that the layout of the splits brings with it."""
        keys = [*self.keys]
        if "data.test" in keys and has_folds(ml):
            keys += ["data.train", *(["predictions.folds"] if "predictions.test" in keys else [])]
        if has_scores(ml) and "predictions.test" in keys:
            of_scores = ["onError", "columns.text", "columns.ignore", "accept"]
            keys += ["task"] if self.reads_records else of_scores
        if ml.get("metrics") and {"accept", "metrics"} & {*keys}:
            keys += ["accept", "metrics"]
        layouts = (value_at(ml, f"data.{split}") for split in SPLITS if f"data.{split}" in keys)
        if any(isinstance(layout, Mapping) for layout in layouts):
            keys.append("columns.id")
        return tuple(dict.fromkeys(keys))

    def attested_keys(self, options: Document, used: Document) -> Document:
        """`used`, without what only words a hint. Older attestations do not cover that."""
        if self.measures != "comparison" or lag_of(options["against"]) or "columns" not in used:
            return used
        columns = {role: name for role, name in used["columns"].items() if role != "time"}
        return {key: it for key, it in {**used, "columns": columns}.items() if it != {}}

    def used_keys(self, ml: Document) -> dict[str, Any]:
        """The part of ml.yml that it gets to see, without blanks."""
        filled = without_blanks(ml)
        used: dict[str, Any] = {}
        for key in self.keys_in(filled):
            section, _, name = key.rpartition(".")
            if (value := value_at(filled, key)) is not None:
                (used.setdefault(section, {}) if section else used)[name] = value
        return used


class Builtins(NamedTuple):
    """What a project says to its built-in checks, as far as that can be read."""

    ml: Document
    files: Mapping[str, Document]
    """The content of each check file, by prefix."""


_ALLOWED = Key(
    Kind(SHARE.schema, lambda share: share or None),
    is_free=lambda old, new: (new or 0) <= (old or 0),
)
_DROP = {
    "title": "a number, 0 or more, or the word interval",
    "type": ["number", "string", "null"],
    "minimum": 0,
    "pattern": "^interval$",
}
_HEADING = Kind({"title": "a heading's text", "type": "string", "pattern": r"\w"})

BUILTINS = {
    "acceptance": Builtin(
        "The bars under `accept` in ml.yml suit the task, and each can be both met and missed",
        "M0",
        ("task", "accept"),
    ),
    "provenance": Builtin(
        "Each of the `sources` in ml.yml exists, is pinned, and has its origin and its licence",
        "M1",
        ("sources",),
        reads.sources,
        reads_records=True,
    ),
    "schema": Builtin(
        "No split is empty, features and types agree, no target is missing, and ids are unique",
        "M2",
        ("task", *reads.DATA_KEYS, *reads.COLUMN_KEYS),
        reads.splits,
        needs_target=True,
    ),
    "leakage": Builtin(
        "No split shares ids, rows, near copies, groups or near-duplicates with an earlier one",
        "M2",
        (*reads.DATA_KEYS, *reads.COLUMN_KEYS),
        reads.splits,
        {
            "allow": Key(
                map_of("a map such as {rows: 0.001}"),
                "The share of the later split that may offend",
                default={},
                example="{rows: 0.001}",
                members=dict.fromkeys(
                    ("ids", "rows", "near_copies", "groups", "time", "near_duplicates"), _ALLOWED
                ),
            ),
            "similarity": Key(
                number("a number above 0 and at most 1", exclusiveMinimum=0, maximum=1),
                "The Jaccard similarity from which two texts are near-duplicates",
                is_lowered,
                0.8,
            ),
        },
        needs_target=True,
    ),
    "target-leakage": Builtin(
        "No feature all but gives the target away, and no formula of a few gives it exactly",
        "M2",
        ("task", "data.train", *reads.COLUMN_KEYS),
        reads.splits,
        {
            "max": Key(
                SHARE, "How much of a trivial model's error one may remove", is_lowered, 0.8
            ),
            "except": Key(COLUMNS, "Those known at prediction time", has_shrunk, [], "[COLUMN]"),
            "unseen": Key(
                TEXT,
                "Why it may pass where the model's inputs were not captured",
                lambda old, new: new is None,
                example="REASON",
            ),
        },
        needs_target=True,
    ),
    "fit-leakage": Builtin(
        "No step that reads labels or resamples was fitted on the test rows",
        "M2",
        ("predictions.test", "predictions.folds"),
        reads.captured_steps,
        {
            "strict": Key(
                Kind({"title": "true or false", "type": "boolean"}),
                "Also fail for a scaler, an imputer or another step that reads only features",
                lambda old, new: bool(new),
                False,
                "true",
            ),
            "except": Key(
                set_of("a list such as [SelectKBest, XGBClassifier:early-stopping]", TEXT),
                "The steps that may see the test rows",
                has_shrunk,
                [],
                "[CLASS]",
            ),
        },
        reads_capture=True,
    ),
    "baseline": Builtin(
        "No trivial model already meets every bar",
        "M3",
        (*reads.LABEL_KEYS, "data.train", "data.test", "accept"),
        reads.trivial_models,
        needs_target=True,
    ),
    "beats-baseline": Builtin(
        "The model's gain over the best trivial model is more than chance",
        "M4",
        (*reads.JUDGED_KEYS, "data.train", *reads.VALIDATION_KEYS, "columns.time"),
        reads.comparison,
        {"against": AGAINST},
        measures="comparison",
    ),
    "metrics": Builtin(
        "Every bar holds, for metrics that phasegate computes from the test predictions and labels",
        "M5",
        reads.JUDGED_KEYS,
        reads.test_predictions,
        {
            "bound": Key(
                Kind({"title": "value or interval", "enum": ["value", "interval"]}),
                "With interval, the worse end of the 95% interval must meet the bar",
                lambda old, new: bool(new == "interval"),
                "value",
            ),
            "reported": Key(
                PATH, "Your figures, in JSON or YAML, which must agree", example="PATH"
            ),
            "minRows": Key(COUNT, "A smaller test split fails", is_raised, 30),
            "unscored": Key(
                SHARE,
                "The share of held-out rows that a captured run may leave out",
                is_lowered,
                0,
                "0.01",
            ),
            "maxDrop": Key(
                Kind(_DROP),
                "How much worse than its best attested value a metric may be, without a reason",
                lambda old, new: (
                    old is None or ("interval" not in (old, new) and is_lowered(old, new))
                ),
                example="0.01",
            ),
        },
        measures="bars",
    ),
    "fresh": Builtin(
        "The model and its predictions were made from today's inputs, by DVC or `phasegate record`",
        "M5",
        reads.MADE_KEYS,
        reads.made,
        reads_records=True,
        awaits_training=True,
    ),
    "blind": Builtin(
        "The predictions stay the same when the command is run again with the test labels hidden",
        "M5",
        ("predictions.test", "predictions.folds", "task", "accept"),
        reads.blind_run,
        {
            "allow": Key(
                number("a number, 0 or more", minimum=0),
                "How much a difference may cost the primary metric",
                is_lowered,
                0,
                "0.005",
            ),
            "undecided": Key(
                TEXT,
                "Why the project may go without a verdict",
                lambda old, new: new is None,
                example="REASON",
            ),
        },
        awaits_training=True,
        reads_capture=True,
    ),
    "slices": Builtin(
        "For no value of these columns is the primary metric clearly worse than for the whole",
        "M6",
        reads.JUDGED_KEYS,
        reads.test_predictions,
        {
            "by": Key(COLUMNS, "Each value of each column is a slice", has_grown, [], "[COLUMN]"),
            "maxDrop": Key(
                number("a number, 0 or more", minimum=0),
                "How much worse a slice may be; a share for unbounded metrics",
                is_lowered,
                0.1,
            ),
            "minRows": Key(COUNT, "A smaller slice is not judged", is_lowered, 30),
            "nothingToSliceBy": Key(
                TEXT,
                "In place of by: why no column can serve",
                lambda old, new: new is None,
                example="REASON",
            ),
        },
        measures="slices",
    ),
    "contamination": Builtin(
        "No test item lies inside a training document",
        "M6",
        ("data.train", "data.test", "columns.id", "columns.text"),
        reads.splits,
        {
            "coverage": Key(
                number("a share from 0, and below 1", minimum=0, exclusiveMaximum=1),
                "An item counts if one document has more than this share of its words",
                is_lowered,
                0.5,
            ),
            "allow": Key(
                SHARE, "The share of the test items that may do so", is_lowered, 0, "0.01"
            ),
        },
    ),
    "drift": Builtin(
        "No feature's distribution differs between train and test",
        keys=("data.train", "data.test", *reads.COLUMN_KEYS),
        inputs=reads.splits,
        options={
            "max": Key(SHARE, "The largest Kolmogorov-Smirnov or Cramér's V", is_lowered, 0.2),
            "except": Key(COLUMNS, "The features that may drift", has_shrunk, [], "[COLUMN]"),
        },
    ),
    "pinned": Builtin(
        "A lock file or fully pinned requirements exist",
        "M7",
        inputs=reads.locks,
        options={"file": Key(PATH, "If it has none of the usual names", never, example="PATH")},
        reads_records=True,
        # A lock file changes all the time, and says nothing about the model that was judged.
        is_reviewed=False,
    ),
    "card": Builtin(
        "The model card is filled in, and the figures in its front matter are the computed ones",
        "M8",
        (*reads.TEST_KEYS, *reads.VALIDATION_KEYS, "metrics"),
        reads.card,
        {
            "file": Key(PATH, "The model card", never, default="MODEL_CARD.md"),
            "sections": Key(
                set_of("a list of headings, such as [Intended use, Limitations]", _HEADING),
                "The headings that must be filled in, in place of all that it has",
                lambda old, new: old is not None and has_grown(old, new),
                [],
                "[Intended use, Limitations]",
            ),
        },
    ),
    "review": Builtin(
        "A second person approved this evidence, with `phasegate approve`",
        "M8",
        options={"approvals": Key(COUNT, "How many people must approve", is_raised, 1)},
        reads_records=True,
        is_review=True,
    ),
}


def check_schema() -> dict[str, Any]:
    def allowing(options: Document) -> dict[str, Any]:
        return closed({"uses": True, "version": True, **options})

    branches: list[Document] = [
        {
            "if": {"required": ["uses"], "properties": {"uses": {"const": uses}}},
            "then": allowing({name: key.to_schema() for name, key in builtin.options.items()}),
        }
        for uses, builtin in BUILTINS.items()
    ]
    # Without this, a misspelt `uses` would be reported as missing.
    any_option = {name: True for builtin in BUILTINS.values() for name in builtin.options}
    branches.append({"if": {"not": {"required": ["uses"]}}, "then": allowing(any_option)})
    *others, last = BUILTINS
    uses = {"title": f"one of {', '.join(others)} or {last}", "enum": [*BUILTINS]}
    return {
        "title": "a map such as {uses: leakage}",
        "description": "phasegate: a built-in check (work/checks/NNN-name.check.yml).",
        "type": "object",
        "required": ["uses"],
        "properties": {"uses": uses, "version": VERSION},
        "allOf": branches,
    }
