"""What a capture leaves under work/captured/NAME, beside its tables."""

import re
from typing import Any, NamedTuple

CAPTURED_FOLDER = "work/captured"
STEPS_FILE = "steps.json"
STEPS_VERSION = 2
BLIND_FILE = "blind.json"
MARKS = "phasegate"
"""The key, in a table's Parquet metadata, that says which columns the model received."""


class CapturedStep(NamedTuple):
    name: str
    role: str
    """`model`, `early-stopping`, or what it learns from: `labels`, `features` or `categories`.
    A resampler has `resamples` or `resamples-test`, a model that the judged one builds on has
    `base`, and a layer that was left so has `train-mode`. A call with no known link to the model
    has `chooses`, `selects`, `cross-validation` or `other`."""
    file: str
    cell: int
    """Among a notebook's code cells, from 1. In a script, 0."""
    line: int
    is_on_test: bool | None
    """None if the rows that it was fitted on could not be traced."""

    @property
    def place(self) -> str:
        return spelled_place(self.file, self.cell, self.line)


_STEP_KEYS = ("class", "role", "file", "cell", "line", "onTest")


class Remark(NamedTuple):
    """Something that a reviewer should know of a capture."""

    kind: str
    """`differs`: the script's figure is not ours. `unscored`: no scoring was seen.
    `other`: another scoring of the test labels. `unexplained`: something is not accounted for.
    `read-labels`: another fit read test labels. `unseen-model`: no adapter saw the model.
    `batches`: a mean of the figures of batches would not be ours."""
    text: str


class Capture(NamedTuple):
    ml: dict[str, Any]
    """The keys of ml.yml that describe the tables."""
    steps: tuple[CapturedStep, ...]
    test_rows: str = ""
    """A digest of the test split's labels, under which its looks are counted."""
    looks: tuple[str, ...] = ()
    """A digest for each set of predictions that was scored on those rows."""
    remarks: tuple[Remark, ...] = ()
    digest: str = ""
    """Of the labels and the predictions. A blind run counts only for the same one."""

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> "Capture":
        steps = (CapturedStep(*(step[key] for key in _STEP_KEYS)) for step in value["steps"])
        remarks = tuple(Remark(**remark) for remark in value.get("remarks", ()))
        looks, digest = tuple(value["looks"]), value.get("digest", "")
        return cls(value["ml"], tuple(steps), value["testRows"], looks, remarks, digest)

    def to_json(self) -> dict[str, Any]:
        steps = [dict(zip(_STEP_KEYS, step, strict=True)) for step in self.steps]
        return {
            "version": STEPS_VERSION,
            "ml": self.ml,
            "steps": steps,
            "testRows": self.test_rows,
            "looks": [*self.looks],
            "remarks": [remark._asdict() for remark in self.remarks],
            "digest": self.digest,
        }


def captured_path(name: str, file: str = "") -> str:
    return f"{CAPTURED_FOLDER}/{name}/{file}".removesuffix("/")


def capturing_record(path: str) -> str | None:
    """The name of the record that writes this table."""
    return match[1] if (match := re.match(f"{CAPTURED_FOLDER}/([^/]+)/", path)) else None


def spelled_place(file: str, cell: int, line: int) -> str:
    if not file:
        return f"line {line} of code that has no file" if line else "in a library"
    return f"{file}, code cell {cell}, line {line}" if cell else f"{file}:{line}"
