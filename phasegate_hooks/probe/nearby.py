"""What the script's variables tell of a split that it made by hand, as in `X[order[:300]]`.

They only suggest where a table's rows came from. The values must then agree.
"""

from __future__ import annotations

import dis
import inspect
import sys
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, FrameType
from typing import Any

import numpy as np

from . import containers, frames
from .cells import Array

_MOST_WHOLES, _MOST_ORDERS = 5, 12
_WHOLE = ("bool", "int", "uint")
_SEES_ITS_LOCALS = {"locals", "vars", "eval", "exec"}


def positions(count: int, length: int) -> Iterator[Array]:
    """Ways to take `count` rows from `length`: masks, row numbers, and the ends of a shuffle."""
    vectors = [value for value in _variables() if _shape(value) in ((count,), (length,))]
    numbered = (vector for vector in vectors if _is_whole(vector))
    found = 0
    for vector in map(np.asarray, numbered):
        for rows in _ways(vector, count, length):
            yield rows
            found += 1
        if found >= _MOST_ORDERS:
            return


def wholes(part: Any) -> list[Any]:
    """The tables that could have all of this one. The smallest come first."""
    if len(shape := _shape(part)) < 2:
        return []
    shaped = ((_shape(value), value) for value in _variables())
    found = [
        (own[::-1], value)
        for own, value in shaped
        if len(own) == len(shape) and own != shape and min(np.subtract(own, shape)) >= 0
    ]
    return [value for _, value in sorted(found, key=lambda pair: pair[0])][:_MOST_WHOLES]


def vectors(length: int) -> list[Any]:
    return [value for value in _variables() if _shape(value) in _vector(length)]


def numbers_at_hand(length: int) -> dict[str, Array]:
    columns = _columns_at_hand(length).items()
    tables = {name: containers.table_of(own) for name, own in columns if _has_numbers(own)}
    return {name: table.column() for name, table in tables.items() if table}


def _columns_at_hand(length: int) -> dict[str, Any]:
    """By name, the lists and vectors of this length in the innermost of the user's frames."""
    for frame in filter(frames.is_users, frames.callers()):
        names = _locals(frame) if frame.f_code.co_flags & inspect.CO_OPTIMIZED else frame.f_globals
        found = {
            name: value
            for name, value in [*names.items()]
            if (len(value) == length if type(value) is list else _shape(value) in _vector(length))
        }
        if found:
            return found
    return {}


def _has_numbers(value: Any) -> bool:
    if type(value) is list:
        return all(isinstance(item, (int, float, np.number)) for item in value)
    return _dtype_name(value).startswith((*_WHOLE, "float"))


def _dtype_name(value: Any) -> str:
    """A tensor's begins with its library, which is left out."""
    return str(getattr(value, "dtype", "")).lower().rpartition(".")[2]


def _vector(length: int) -> tuple[tuple[int, ...], ...]:
    return (length,), (length, 1)


def _is_whole(vector: Any) -> bool:
    """A tensor on a GPU is no array."""
    is_at_hand = getattr(type(vector), "is_cpu", None) is None or vector.is_cpu
    return is_at_hand and _dtype_name(vector).startswith(_WHOLE)


def _ways(vector: Array, count: int, length: int) -> Iterator[Array]:
    if vector.dtype.kind == "b" and len(vector) == length:
        chosen = int(vector.sum())
        if chosen == count:
            yield np.flatnonzero(vector)
        if length - chosen == count:
            yield np.flatnonzero(~vector)
    elif vector.dtype.kind in "iu" and vector.min() >= 0 and count // 2 <= vector.max() < length:
        yield vector[:count]
        if len(vector) > count:
            yield vector[-count:]


def _shape(value: Any) -> tuple[int, ...]:
    """Only of a library's containers, since the user's objects may compute theirs."""
    is_known = containers.library_of(value) in containers.READERS or containers.is_sparse(value)
    if isinstance(value, type) or not (is_known or type(value) is np.ndarray):
        return ()
    shape = getattr(value, "shape", ()) if hasattr(type(value), "shape") else ()
    return tuple(shape) if isinstance(shape, tuple) else ()


def _variables() -> list[Any]:
    found: dict[int, Any] = {}
    modules: dict[int, dict[str, Any]] = {}
    for frame in filter(frames.is_users, frames.callers()):
        modules[id(frame.f_globals)] = frame.f_globals
        found.update((id(value), value) for value in _locals(frame).values())
    for names in modules.values():
        found.update((id(value), value) for value in [*names.values()])
    return [*found.values()]


@lru_cache(256)
def _sees_its_locals(code: CodeType) -> bool:
    """`model.eval()` is not the built-in function."""
    used = (own.argval for own in dis.get_instructions(code) if own.opname == "LOAD_GLOBAL")
    return not _SEES_ITS_LOCALS.isdisjoint(used)


def _locals(frame: FrameType) -> dict[str, Any]:
    if not frame.f_code.co_flags & inspect.CO_OPTIMIZED:
        return {}
    if sys.version_info >= (3, 13):
        return {**frame.f_locals}
    # Before 3.13, looking fills a dictionary that the function and a debugger can see, and that
    # would keep a deleted table alive.
    if sys.gettrace() or _sees_its_locals(frame.f_code):
        return {}
    names = frame.f_locals
    values = {**names}
    names.clear()
    return values
