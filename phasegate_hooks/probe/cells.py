"""Hashes of rows that stay the same from a data frame to an array, and from sparse to dense."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    Array = np.typing.NDArray[Any]
else:
    Array = np.ndarray

_MISSING = 0x7FC00000
_CELLS_AT_ONCE = 1 << 16


def bits(values: Array) -> Array:
    """32 bits for each cell, and none set for a zero."""
    if values.dtype.kind in "Mm":
        whole = values.astype(f"{values.dtype.kind}8[us]").view(np.uint64)
        return (whole ^ (whole >> np.uint64(32))) & np.uint64(0xFFFFFFFF)
    # Models often get float32. Adding zero makes -0.0 the same as 0.0.
    with np.errstate(all="ignore"):
        return (values.astype(np.float32) + np.float32(0)).view(np.uint32).astype(np.uint64)


def text_bits(texts: Sequence[str | None]) -> Array:
    encoded = (text if text is None else text.encode(errors="replace") for text in texts)
    return np.array([_MISSING if text is None else zlib.crc32(text) for text in encoded], np.uint64)


@lru_cache(maxsize=32)
def weights(width: int) -> Array:
    """An odd number for each column's position, by SplitMix64."""
    mixed = np.arange(1, width + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    odd: Array = (mixed ^ (mixed >> np.uint64(31))) | np.uint64(1)
    return odd


def dense_hashes(matrix: Array, factors: Array) -> Array:
    step = max(1, _CELLS_AT_ONCE // matrix.shape[1])
    starts = range(0, len(matrix), step)
    return np.concatenate([bits(matrix[start : start + step]) @ factors for start in starts])


def sparse_hashes(matrix: Any) -> Array:
    rows = matrix.tocsr()
    terms = bits(rows.data)
    terms *= weights(rows.shape[1])[rows.indices]
    sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(terms, out=terms)])
    hashes: Array = np.diff(sums[rows.indptr])
    return hashes
