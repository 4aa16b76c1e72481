"""Arrays on their way from the user's Python to ours."""

from __future__ import annotations

import hashlib
import marshal
import mmap
import os
from collections.abc import Iterator
from typing import Any, Union

import numpy as np

from . import log
from .cells import Array

Stored = tuple[Union[bytes, str], str, tuple[int, ...], str]
"""The bytes or the name of their file, their type, their shape, and the type that they had."""
_MOST_INLINE = 2048
_CELLS_AT_ONCE = 1 << 18
# A map holds a descriptor, of which a process has few.
_LEAST_MAPPED = 4_000_000


def store(values: Array, name: str = "") -> Stored:
    """Without a `name` for the content, its digest is taken."""
    kind = values.dtype.str
    if values.nbytes <= _MOST_INLINE:
        return values.tobytes(), kind, values.shape, kind
    values = _narrowed(values)
    name = name or hashlib.sha1(values.tobytes()).hexdigest()
    log.keep(name, values.nbytes, _pieces(values))
    return name, values.dtype.str, values.shape, kind


def store_texts(texts: list[str | None], name: str) -> Stored:
    return store(np.frombuffer(marshal.dumps(texts, log.MARSHAL_VERSION), np.uint8), name)


def load(folder: str, stored: Stored) -> Array:
    """In the type in which it was stored. `typed` gives the one that it had."""
    where, kind, shape, _ = stored
    if isinstance(where, bytes):
        return np.ndarray(shape, kind, where)
    with open(os.path.join(folder, log.VALUES, where), "rb") as file:
        if size_of(stored) < _LEAST_MAPPED:
            return np.ndarray(shape, kind, file.read())
        return np.ndarray(shape, kind, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def load_texts(folder: str, stored: Stored) -> Any:
    return marshal.loads(load(folder, stored).tobytes())


def typed(values: Array, stored: Stored) -> Array:
    return values.astype(stored[3], copy=False)


def is_there(folder: str, stored: Stored) -> bool:
    where = stored[0]
    return isinstance(where, bytes) or os.path.exists(os.path.join(folder, log.VALUES, where))


def size_of(stored: Stored) -> int:
    """Of its file, if it has one."""
    where, kind, shape, _ = stored
    return 0 if isinstance(where, bytes) else int(np.prod(shape)) * np.dtype(kind).itemsize


def _narrowed(values: Array) -> Array:
    """Classes and positions seldom need their eight bytes."""
    if values.dtype.kind not in "iu" or values.ndim > 1:
        return values
    ends = (np.min_scalar_type(int(end)) for end in (values.min(), values.max()))
    narrow = np.result_type(*ends)
    return values.astype(narrow) if narrow.itemsize < values.itemsize else values


def _pieces(values: Array) -> Iterator[memoryview]:
    """A large matrix is never copied whole."""
    step = max(1, _CELLS_AT_ONCE * len(values) // values.size)
    for start in range(0, len(values), step):
        yield np.ascontiguousarray(values[start : start + step]).reshape(-1).view(np.uint8).data
