"""Hashes of rows that stay the same from a data frame to an array, and from sparse to dense."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_MISSING = 0x7FC00000
_CELLS_AT_ONCE = 1 << 18


def bits(values: Array, texts: Sequence[str | None] | None = None) -> Array:
    """32 bits for each cell, and none set for a zero. With `texts`, the values are their codes."""
    if texts is not None:
        encoded = (it if it is None else it.encode(errors="replace") for it in texts)
        table = [_MISSING if it is None else zlib.crc32(it) for it in encoded]
        return np.array(table, np.uint64)[values]
    if values.dtype.kind in "Mm":
        whole = values.astype(f"{values.dtype.kind}8[us]").view(np.uint64)
        return (whole ^ (whole >> np.uint64(32))) & np.uint64(0xFFFFFFFF)
    # Models often get float32. Adding zero makes -0.0 the same as 0.0.
    with np.errstate(all="ignore"):
        return (values.astype(np.float32) + np.float32(0)).view(np.uint32).astype(np.uint64)


def weights(columns: Array) -> Array:
    """An odd number for each column's position, by SplitMix64."""
    mixed = (columns.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    odd: Array = (mixed ^ (mixed >> np.uint64(31))) | np.uint64(1)
    return odd


def dense_hashes(matrix: Array) -> Array:
    factors = weights(np.arange(matrix.shape[1]))
    step = max(1, _CELLS_AT_ONCE // matrix.shape[1])
    return np.concatenate(
        [bits(matrix[n : n + step]) @ factors for n in range(0, len(matrix), step)]
    )


def sparse_hashes(matrix: Any) -> Array:
    rows = matrix.tocsr()
    terms = bits(rows.data)
    terms *= weights(np.arange(rows.shape[1]))[rows.indices]
    sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(terms, out=terms)])
    hashes: Array = np.diff(sums[rows.indptr])
    return hashes
