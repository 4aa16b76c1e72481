"""The columns that are most tied to the labels, of a table that is too large to keep or try."""

from __future__ import annotations

from typing import Any

import numpy as np

from . import containers
from .cells import Array
from .tables import Block, Live, Table

MOST, _FEWEST = 50, 3
_CELLS_KEPT, _CELLS_SAMPLED = 200_000, 2_000_000
_MOST_CLASSES = 100


def suspects(rows: Any, labels: Any) -> Table | None:
    target = containers.table_of(labels)
    if containers.is_sparse(rows):
        matrix = rows.tocsr()
    else:
        matrix = np.asarray(rows)
        matrix = matrix.reshape(len(matrix), -1)
    if target is None or target.width > 1 or len(target) != matrix.shape[0]:
        return None
    cells = matrix.nnz if containers.is_sparse(matrix) else matrix.size
    step = 1 + cells // _CELLS_SAMPLED
    try:
        sample = matrix[::step].astype(float)
    except (TypeError, ValueError):
        return None
    count = min(max(_CELLS_KEPT // len(target), _FEWEST), MOST)
    chosen = np.sort(np.argsort(-ties(sample, target.column()[::step]), kind="stable")[:count])
    values = matrix[:, chosen].toarray() if containers.is_sparse(matrix) else matrix[:, chosen]
    names = [str(name) for name in getattr(rows, "columns", ())]
    named = [names[number] if names else f"x{number}" for number in chosen.tolist()]
    return Live([Block(values.astype(np.float32))], named)


def ties(matrix: Any, labels: Array) -> Array:
    """For each column, the share of its variance that the labels explain."""
    is_sparse = containers.is_sparse(matrix)
    matrix = matrix if is_sparse else np.nan_to_num(matrix)
    comparable = labels.astype(str) if labels.dtype == object else labels
    classes, codes = np.unique(comparable, return_inverse=True)
    if len(classes) > _MOST_CLASSES:
        codes = codes * _MOST_CLASSES // len(classes)
    # With few rows to each, classes would seem to explain any column.
    if len(classes) > len(labels) // 10 and labels.dtype != object:
        codes = codes * max(2, min(len(labels) // 10, _MOST_CLASSES)) // (codes.max() + 1)
    with np.errstate(all="ignore"):
        mean = np.asarray(matrix.mean(axis=0)).ravel()
        squares = matrix.multiply(matrix) if is_sparse else matrix**2
        variance = np.asarray(squares.mean(axis=0)).ravel() - mean**2
        between = np.zeros(len(mean))
        for code in np.unique(codes):
            members = np.flatnonzero(codes == code)
            own = np.asarray(matrix[members].mean(axis=0)).ravel()
            between += len(members) / len(codes) * (own - mean) ** 2
        return np.where(variance > 1e-12 * mean**2, between / variance, 0.0)
