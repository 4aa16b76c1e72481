"""Keeping an array, a data frame or a list as it is at the time of a call."""

from __future__ import annotations

import hashlib
from typing import Any, NamedTuple

import numpy as np

from . import cells, log
from .cells import Array

WIDEST = 1000
"""A table with more columns is kept as one hash for each row."""
_NULLS = ("NoneType", "NAType", "NaTType")
_PRINTABLE = ("builtins", "numpy", "pandas", "datetime", "decimal", "uuid")
_kept: set[str] = set()


class _Column(NamedTuple):
    values: Array
    texts: list[str | None] | None = None
    """If it has them, the values are positions in this list."""


def keep(value: Any) -> str | None:
    """The table's key. None for what is no table, and for a single row, which loops pass."""
    library = type(value).__module__.partition(".")[0]
    if library == "scipy" and hasattr(value, "tocsr") and value.ndim == 2:
        return _note(cells.sparse_hashes(value), value.shape[1]) if value.shape[0] > 1 else None
    is_frame = library in ("pandas", "polars") and hasattr(value, "shape")
    if type(value) in (list, tuple):
        value = np.array(value, object)
    if not (is_frame or isinstance(value, np.ndarray)) or not value.shape:
        return None
    if value.shape[0] < 2 or 0 in value.shape:
        return None
    if is_frame:
        return _keep_frame(value, library)
    matrix = np.asarray(value).reshape(len(value), -1)
    if matrix.dtype.kind not in "biuf":
        return _keep_columns([*map(_column, matrix.T)], None, None)
    return _note(cells.dense_hashes(matrix), matrix.shape[1], [_Column(matrix)])


def stored(values: Array) -> tuple[str, int, str, tuple[int, ...]]:
    flat = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
    return (*log.keep(flat.data), values.dtype.str, values.shape)


def _keep_frame(frame: Any, library: str) -> str:
    if len(frame.shape) == 1:
        named = [(getattr(frame, "name", None), frame)]
    else:
        named = [*frame.items()] if library == "pandas" else [(it.name, it) for it in frame]
    names = [str(name) for name, _ in named] if named[0][0] is not None else None
    labels = getattr(frame, "index", None) if library == "pandas" else None
    index = _column(labels.to_numpy()) if labels is not None and labels.nlevels == 1 else None
    return _keep_columns([_column(series.to_numpy()) for _, series in named], names, index)


def _keep_columns(columns: list[_Column], names: list[str] | None, index: _Column | None) -> str:
    hashes = np.zeros(len(columns[0].values), np.uint64)
    for column, weight in zip(columns, cells.weights(np.arange(len(columns)))):
        hashes += cells.bits(*column) * weight
    return _note(hashes, len(columns), columns, names, index)


def _column(values: Array) -> _Column:
    if values.dtype.kind in "biufMm":
        return _Column(values)
    items = values.tolist()
    kinds = set(map(type, items))
    if kinds == {str}:
        return _coded(items)
    nulls = {kind for kind in kinds if kind.__name__ in _NULLS}
    if all(issubclass(kind, (int, float, np.number, np.bool_)) for kind in kinds - nulls):
        numbers = np.array([np.nan if type(it) in nulls else it for it in items])
        return _Column(numbers if numbers.dtype.kind in "biuf" else numbers.astype(float))
    printable = {kind for kind in kinds if kind.__module__.partition(".")[0] in _PRINTABLE}

    def text(item: Any) -> str | None:
        if type(item) in nulls or (isinstance(item, float) and item != item):
            return None
        return str(item) if type(item) in printable else type(item).__name__

    return _coded([*map(text, items)])


def _coded(items: list[str | None]) -> _Column:
    codes = {text: code for code, text in enumerate(dict.fromkeys(items))}
    return _Column(np.fromiter(map(codes.__getitem__, items), np.int32, len(items)), [*codes])


def _note(
    hashes: Array,
    width: int,
    blocks: list[_Column] | None = None,
    names: list[str] | None = None,
    index: _Column | None = None,
) -> str:
    """A block is one column, or a matrix."""
    blocks = blocks if blocks and width <= WIDEST else []
    digest = hashlib.sha256(hashes.data)
    digest.update(repr((width, names, [it.values.dtype.str for it in blocks])).encode())
    # Labels and predictions must not be taken for others that differ only beyond float32.
    for exact in filter(None, (index, *(blocks if width == 1 else ()))):
        digest.update(exact.values.tobytes() + repr(exact.texts).encode(errors="replace"))
    if (key := digest.hexdigest()[:32]) not in _kept:
        facts = {
            "hashes": stored(hashes),
            "width": width,
            "blocks": [(stored(it.values), it.texts) for it in blocks],
            "names": names,
            "index": index and (stored(index.values), index.texts),
        }
        log.note("table", key, facts)
        _kept.add(key)
    return key
