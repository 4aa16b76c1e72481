"""What the built-in checks read: keys of ml.yml, and the files that those name.

Each function takes a check's options and its keys of ml.yml. An attestation holds a digest of what
it returns, so for the same arguments it must go on returning the same paths in the same order.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from phasegate_hooks.contract.captures import (
    BLIND_FILE,
    STEPS_FILE,
    captured_path,
    capturing_record,
)
from phasegate_hooks.contract.keys import Document
from phasegate_hooks.contract.ml_keys import (
    ML_KEYS,
    SPLITS,
    as_map,
    comparison_split,
    has_scores,
    lag_of,
    own_metrics,
    paths_at,
    predicted_files,
    predicted_splits,
    predictions_key,
)

DATA_KEYS = tuple(f"data.{split}" for split in SPLITS)
COLUMN_KEYS = tuple(f"columns.{role}" for role in ML_KEYS["columns"].members)
LABEL_KEYS = ("task", "positive", "columns.target")
TEST_KEYS = (*LABEL_KEYS, "columns.id", "data.test", "predictions.test", "predict", "model")
VALIDATION_KEYS = ("data.validation", "predictions.validation")
JUDGED_KEYS = (*TEST_KEYS, "columns.group", "accept")
MADE_KEYS = (*DATA_KEYS, "model", "predictions.validation", "predictions.test", "predict")

LOCK_FILES = (
    "uv.lock",
    "poetry.lock",
    "pixi.lock",
    "conda-lock.yml",
    "pylock.toml",
    "pylock.*.toml",
)
REQUIREMENTS = ("requirements*.txt", "requirements/*.txt")
_SAMPLES = r"(?<![^/])(samples_[^/]*|\*[^/]*\.jsonl)$"


class Inputs(NamedTuple):
    """Paths and globs from the project's root."""

    required: Sequence[str | None] = ()
    optional: Sequence[str] = ()
    """Those whose absence is normal."""


def nothing(options: Document, ml: Document) -> Inputs:
    return Inputs()


def splits(options: Document, ml: Document) -> Inputs:
    return Inputs(paths_at(ml, *DATA_KEYS))


def sources(options: Document, ml: Document) -> Inputs:
    """`lineage` adds the files that pin them."""
    return Inputs([source.get("path") for source in ml.get("sources", ())])


def trivial_models(options: Document, ml: Document) -> Inputs:
    return Inputs(paths_at(ml, *DATA_KEYS), _function_files(ml))


def comparison(options: Document, ml: Document) -> Inputs:
    if lag_of(against := options["against"]):
        rival = paths_at(ml, "data.train", "data.validation")
    else:
        rival = [as_map(against).get("path", "")] if against else paths_at(ml, "data.train")
    return _predicted(ml, [comparison_split(ml)], *rival)


def test_predictions(options: Document, ml: Document) -> Inputs:
    return _predicted(ml, ["test"], options.get("reported"))


def made(options: Document, ml: Document) -> Inputs:
    """`lineage` adds all that they were made from."""
    predicted = predicted_files(ml)
    origins = paths_at(ml, "data.train", *(f"data.{split}" for split in predicted), "model")
    return Inputs([*origins, *(path for paths in predicted.values() for path in paths)])


def captured_steps(options: Document, ml: Document) -> Inputs:
    """Those beside the predictions that are judged."""
    judged = paths_at(ml, "predictions.test") or paths_at(ml, "predictions.folds")
    return Inputs(
        [captured_path(name, STEPS_FILE) for it in judged if (name := capturing_record(it))]
    )


def blind_run(options: Document, ml: Document) -> Inputs:
    steps = captured_steps(options, ml).required
    return Inputs(steps, [f"{path}".removesuffix(STEPS_FILE) + BLIND_FILE for path in steps])


def card(options: Document, ml: Document) -> Inputs:
    return _predicted(ml, predicted_splits(ml), options["file"])


def locks(options: Document, ml: Document) -> Inputs:
    if not (file := options["file"]):
        return Inputs(optional=(*LOCK_FILES, *REQUIREMENTS))
    # One requirements file can include another.
    return Inputs([file], REQUIREMENTS if file.endswith(".txt") else ())


def _predicted(ml: Document, splits: list[str], *others: str | None) -> Inputs:
    data = [*paths_at(ml, *(f"data.{split}" for split in splits)), *others]
    if "predict" not in ml:
        files = paths_at(ml, *(predictions_key(ml, it) for it in splits))
        logs = [*files, *filter(None, others)] if has_scores(ml) else []
        # lm-evaluation-harness says in a file beside its samples whether the run was whole.
        beside = [re.sub(_SAMPLES, "results_*.json", it) for it in logs if re.search(_SAMPLES, it)]
        return Inputs([*data, *files], [*beside, *_function_files(ml)])
    # A script that the command names is an input, even where someone forgot to list it.
    words = ml["predict"].get("command", ())
    scripts = [it for it in words if re.fullmatch(r"(\./)?\w[\w/-]*\.(py|sh|R|r|jl|m?js)", it)]
    return Inputs(
        [*data, *paths_at(ml, "model"), *ml["predict"].get("inputs", ())],
        [*scripts, *_function_files(ml)],
    )


def _function_files(ml: Document) -> list[str]:
    """`lineage` adds the modules that they import."""
    return [metric.file for metric in own_metrics(ml) if metric.file]
