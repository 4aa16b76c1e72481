"""Reading the user's arrays, lists and frames as tables, with no call to the user's code."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from . import cells
from .cells import Array
from .tables import Block, Hashed, Live, Table

WIDEST = 1000
"""A table with more columns is kept as one hash for each row."""
READERS: dict[str, Callable[[Any], Table | None]] = {}
"""By the library of a value's type. Its adapter adds the entry."""
_NULLS = ("NoneType", "NAType", "NaTType")
_PRINTABLE = ("builtins", "numpy", "pandas", "datetime", "decimal", "uuid", "pathlib")


def table_of(value: Any) -> Table | None:
    """None for what is no table."""
    if isinstance(value, Table):
        return value
    if type(value) in (list, tuple, range):
        value = _array_of(value)
    if isinstance(value, np.ndarray):
        return _of_array(np.asarray(value))
    if is_sparse(value):
        return Hashed(cells.sparse_hashes(value), value.shape[1]) if value.shape[0] else None
    reader = READERS.get(library_of(value))
    return reader(value) if reader else None


def library_of(value: Any) -> str:
    return str(type(value).__module__).partition(".")[0]


def is_sparse(value: Any) -> bool:
    return library_of(value) == "scipy" and hasattr(value, "tocsr") and value.ndim == 2


def block_of(values: Array) -> Block:
    """Of one column."""
    if values.dtype.kind in "biufMm":
        return Block(values)
    items = values.tolist()
    kinds = set(map(type, items))
    if kinds == {str}:
        return _coded(items)
    nulls = {kind for kind in kinds if kind.__name__ in _NULLS}
    if all(issubclass(kind, (int, float, np.number, np.bool_)) for kind in kinds - nulls):
        numbers = np.array([np.nan if type(item) in nulls else item for item in items])
        return Block(numbers if numbers.dtype.kind in "biuf" else numbers.astype(float))
    printable = {kind for kind in kinds if kind.__module__.partition(".")[0] in _PRINTABLE}

    def text(item: Any) -> str | None:
        if type(item) in nulls or (isinstance(item, float) and item != item):
            return None
        return str(item) if type(item) in printable else type(item).__name__

    return _coded([*map(text, items)])


def _array_of(items: Any) -> Array:
    """NumPy would turn numbers into text beside a text, and would ask other objects for arrays."""
    kinds = set(map(type, items))
    if kinds and kinds <= {list, tuple, np.ndarray} and len({*map(_shape, items)}) == 1:
        is_numeric = kinds == {np.ndarray} and all(row.dtype.kind in "biuf" for row in items)
        return np.array(items, None if is_numeric else object)
    found = np.empty(len(items), object)
    for position, item in enumerate(items):
        found[position] = item
    return found


def _shape(row: Any) -> tuple[int, ...]:
    return row.shape if isinstance(row, np.ndarray) else (len(row),)


def _of_array(values: Array) -> Table | None:
    if not values.shape or not values.size:
        return None
    if values.dtype.names:
        names = [*values.dtype.names]
        return Live([block_of(values[name]) for name in names], names)
    matrix = values.reshape(len(values), -1)
    if matrix.dtype.kind in "biuf":
        return Live([Block(matrix)])
    return Live([block_of(column) for column in matrix.T])


def _coded(items: list[str | None]) -> Block:
    codes = {text: code for code, text in enumerate(dict.fromkeys(items))}
    return Block(np.fromiter(map(codes.__getitem__, items), np.int32, len(items)), [*codes])
