"""The rows of a data set, by names that they keep in each subset and under any augmentation."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from .. import frames
from ..cells import Array

FILE, TEXT, TOKENS = "file", "text", "tokens"
_SAMPLE = 64
# Labels are texts too, but few of them differ.
_DISTINCT = 0.5


class Rows(NamedTuple):
    names: Array
    """A number for each row. It is the same in every data set that wraps that row."""
    originals: Array | None = None
    """Each row's file, text or digest, before any augmentation."""
    column: str = ""

    def at(self, positions: Array) -> Rows:
        originals = None if self.originals is None else self.originals[positions]
        return Rows(self.names[positions], originals, self.column)


OF_LIBRARIES: list[Callable[[Any], Rows | None]] = []
"""An adapter adds a function that gives the rows of its own data sets, and None for any other."""


def varies(texts: Sequence[str]) -> bool:
    return len({*texts}) > _DISTINCT * len(texts)


def of_files(columns: Sequence[Sequence[str]], folders: Sequence[str] = ()) -> Rows | None:
    """The names may start from one of the `folders`."""
    for folder, texts in product(("", *folders), columns):
        if os.path.isfile(os.path.join(folder, texts[0])):
            start = os.path.abspath(folder)
            whole = (os.path.normpath(os.path.join(start, file)) for file in texts)
            paths = [file.removeprefix(frames.TOP) for file in whole]
            return Rows(np.array([*map(_number, paths)], np.int64), np.array(paths, object), FILE)
    return None


def with_prose(rows: Rows, columns: Sequence[Sequence[str]]) -> Rows:
    """A row with two texts, such as a question and an answer, gets both."""
    prose = [texts for texts in columns if any(" " in text for text in texts[:_SAMPLE])]
    if not prose:
        return rows
    return Rows(rows.names, np.array([*map(" ".join, zip(*prose))], object), TEXT)


def counted_from(mark: str, length: int) -> Rows:
    return Rows(_number(mark) + np.arange(length))


def _number(text: str) -> int:
    """With room to count on from it."""
    return int.from_bytes(hashlib.sha1(os.fsencode(text)).digest()[:8], "little") >> 2
