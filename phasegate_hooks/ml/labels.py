"""The target: classes or numbers."""

import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phasegate_hooks.contract.layout import ML_FILE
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
        self.name_of = name_of

    @classmethod
    def of(cls, table: Table, name: str) -> "Classes":
        """Where the file names the classes 0, 1, 2..., a name and its number are one class."""
        names = [*map(class_name, table.classes(name))]
        numbers = {} if any(map(str.isdigit, names)) else {it: str(n) for n, it in enumerate(names)}
        return cls(lambda label: numbers.get(class_name(label), class_name(label)))

    def __len__(self) -> int:
        return len(self.codes)

    def code(self, label: str) -> int:
        return self.codes.setdefault(self.name_of(label), len(self.codes))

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
        shown, missing = table.faulty(name, codes < 0)
        if missing.rows:
            cause = f"{table.spelt([name])} is missing in {rows(missing.rows)} of {shown}"
            fix = "put each file in its class's folder" if table.paths else "fill it in"
            raise Finding(cause, fix, missing.where)
        return codes


def numbers(table: Table, name: str) -> NDArray[Any]:
    """A column in which every row must have a finite number."""
    values = table.extract(lambda cells: {"x": cells.number(name)}).numbers("x")
    # Beyond this, squares overflow.
    shown, bad = table.faulty(name, ~(np.abs(values) < 1e150))
    if bad.rows:
        cause = f"{table.spelt([name])} is missing or not a finite number in {rows(bad.rows)}"
        raise Finding(f"{cause} of {shown}", "give every row a number", bad.where)
    return values


def is_unlabelled(table: Table, target: str) -> bool:
    """A competition's test split lacks the target, or leaves it empty, or has -1 throughout."""

    def has_none(only_head: bool) -> bool:
        found = table.extract(lambda cells: {"x": cells.label(target)}, only_head)
        return not found.one("count(*) FILTER (x NOT IN ('-1', '-1.0', '?'))")[0]

    return not table.has(target) or (has_none(only_head=True) and has_none(only_head=False))


def refuse_multi_label(table: Table, target: str, names: list[str]) -> None:
    """Or else each combination of labels would be scored as a class of its own."""
    known = {*names}
    are_lists = all(re.fullmatch(r"(?s)\[.*\]|\{.*\}|\('.*\)", name) for name in names)
    several = [it for name in names if len(it := re.split(r"\s*[|;,]\s*", name)) > 1]
    # NumPy prints a list without commas.
    has_lists = are_lists and any(re.search(r"[,\s]", name) for name in names)
    if has_lists or any(known.issuperset(pieces) for pieces in several):
        cause = f"{table.spelt([target])} of {table.shown} holds lists of labels, "
        fix = "gate one label, as a column of 0 and 1, or give each combination a name of its own"
        raise Finding(f"{cause}and multi-label targets are not supported", fix)


def looks_like_classes(table: Table, name: str) -> bool:
    """Is the column text, or has it just two values?"""
    if table.paths or table.classes(name) or table.form(name) == Form.TEXT:
        return True
    classes = Classes()
    classes.encode(table.extract(lambda cells: {"label": cells.label(name)}), "label")
    return len(classes) == 2


def task_of(job: Job, table: Table, target: str) -> str:
    if job.get("task") is None and looks_like_classes(table, target):
        return "classification"
    return str(job.need("task"))
