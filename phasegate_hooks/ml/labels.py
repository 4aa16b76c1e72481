"""The target: classes or numbers."""

import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phasegate_hooks.contract.builtins import ML_FILE
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.report import Finding, rows
from phasegate_hooks.ml.tables.forms import Form
from phasegate_hooks.ml.tables.table import Extract, Table

MOST_CLASSES = 100_000
_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]{0,39})([.,][0-9]{1,40})?([eE][-+]?[0-9]{1,2})?")


def value_name(text: str) -> str:
    """One spelling for each value: 1 for 1.0, true for TRUE."""
    if _NUMBER.fullmatch(text):
        digits = format(Decimal(text.replace(",", ".")), "f")
        digits = digits.rstrip("0").rstrip(".") if "." in digits else digits
        return "0" if digits == "-0" else digits
    return text.lower() if text.lower() in ("true", "false") else unicodedata.normalize("NFC", text)


def class_name(label: object) -> str:
    name = value_name(str(label).strip())
    return {"true": "1", "false": "0"}.get(name, name)


class Classes:
    """Numbers each name as it is first met, so that several tables share the numbers."""

    def __init__(self, name_of: Callable[[str], str] = class_name) -> None:
        self.codes: dict[str, int] = {}
        self._name_of = name_of

    def __len__(self) -> int:
        return len(self.codes)

    def code(self, label: str) -> int:
        return self.codes.setdefault(self._name_of(label), len(self.codes))

    def encode(self, extract: Extract, column: str) -> NDArray[Any] | None:
        """Each row's code, and -1 for a missing value. None if there are too many values."""
        distinct = f"SELECT DISTINCT {column} FROM {extract.name} LIMIT {MOST_CLASSES + 1}"
        found = extract.table.engine.all(f"SELECT hash({column}), * FROM ({distinct}) ORDER BY 2")
        if len(found) > MOST_CLASSES:
            return None
        pairs = sorted((key, -1 if label is None else self.code(label)) for key, label in found)
        keys = np.array([key for key, _ in pairs], np.uint64)
        codes = np.array([code for _, code in pairs], np.int32)
        return codes[np.searchsorted(keys, extract.array(f"hash({column})"))]

    def read(self, table: Table, name: str) -> NDArray[Any]:
        """A column in which every row must have a class."""
        codes = self.encode(table.extract(lambda cells: {"label": cells.label(name)}), "label")
        if codes is None:
            cause = f"{table.spelt([name])} of {table.shown} has over {MOST_CLASSES:,} classes"
            raise Finding(cause, f"if it is a quantity, write task: regression in {ML_FILE}")
        if (missing := table.marked(codes < 0)).rows:
            cause = f"{table.spelt([name])} is missing in {rows(missing.rows)} of {table.shown}"
            fix = "put each file in its class's folder" if table.paths else "fill it in"
            raise Finding(cause, fix, missing.where)
        return codes


def numbers(table: Table, name: str) -> NDArray[Any]:
    """A column in which every row must have a finite number."""
    values = table.extract(lambda cells: {"x": cells.number(name)}).numbers("x")
    # Beyond this, squares overflow.
    if (bad := table.marked(~(np.abs(values) < 1e150))).rows:
        cause = f"{table.spelt([name])} is missing or not a finite number in {rows(bad.rows)}"
        raise Finding(f"{cause} of {table.shown}", "give every row a number", bad.where)
    return values


def looks_like_classes(table: Table, name: str) -> bool:
    """Is the column text, or has it just two values?"""
    if table.paths or table.form(name) == Form.TEXT:
        return True
    classes = Classes()
    classes.encode(table.extract(lambda cells: {"label": cells.label(name)}), "label")
    return len(classes) == 2


def is_classification(job: Job, table: Table, target: str) -> bool:
    if job.get("task") is None and looks_like_classes(table, target):
        return True
    return bool(job.need("task") == "classification")
