"""NumPy's arrays. The first axis is the rows."""

import hashlib
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from phasegate_hooks.ml.report import Finding
from phasegate_hooks.ml.tables.engine import Engine
from phasegate_hooks.ml.tables.part import Column, Expected, File, Part, folded
from phasegate_hooks.ml.tables.table import Table

NAME = "NumPy"
SUFFIXES = ("npy",)
MOST_COLUMNS = 1024
"""A longer row, or an image, is one feature: a digest of its values."""
_BYTES_AT_ONCE = 2**25


def recognises(file: File, start: bytes) -> bool:
    return start.startswith(b"\x93NUMPY")


def read(engine: Engine, file: File, expected: Expected) -> Part:
    array, stored = _mapped(file), None
    if not array.ndim or not array.size:
        raise Finding(f"{file.shown} has no rows", "save an array with a row for each example")
    for block in _blocks(file):
        stored = engine.stored({f"c{n}": it for n, it in enumerate(_columns(block))}, stored)
    types = [type for _, type, *_ in engine.all(f"DESCRIBE {stored}")]
    names = array.dtype.names or expected.names(file, len(types))
    named = enumerate(zip(names, types, strict=True))
    columns = [Column(name, f"c{n}", type) for n, (name, type) in named]
    has_header = bool(array.dtype.names)
    return Part(engine, file, NAME, f"(FROM {stored})", columns, "", has_header, is_columnar=True)


def write_without(table: Table, target: str, stem: Path) -> Path:
    arrays = [_mapped(it.file)[slice(None) if it.kept is None else it.kept] for it in table.parts]
    array, names = np.concatenate(arrays), [*table.parts[0].by_name]
    if target in names and array.dtype.names:
        array = array[[it for it in array.dtype.names if folded(it) != target]]
    elif target in names:
        array = np.delete(array.reshape(len(array), -1), names.index(target), axis=1)
    np.save(path := stem.with_suffix(".npy"), array)
    return path


def _mapped(file: File) -> NDArray[Any]:
    try:
        return np.lib.format.open_memmap(file.path, "r")
    except (ValueError, EOFError):
        cause = f"{file.shown} is cut short, or holds Python objects, which are never unpickled"
        fix = "save it again as numbers or text: np.save(PATH, array.astype(float)), or astype(str)"
        raise Finding(cause, fix) from None


def _blocks(file: File) -> Iterator[NDArray[Any]]:
    """Each from a mapping of its own, since pages count as memory for as long as one lasts."""
    whole = _mapped(file)
    step = math.ceil(_BYTES_AT_ONCE * len(whole) / whole.nbytes)
    for start in range(0, len(whole), step):
        yield np.asarray(_mapped(file)[start : start + step])


def _columns(block: NDArray[Any]) -> list[NDArray[Any]]:
    if block.dtype.names:
        return [_readable(block[name]) for name in block.dtype.names]
    flat = block.reshape(len(block), -1)
    is_table = sum(length > 1 for length in block.shape[1:]) < 2 and flat.shape[1] <= MOST_COLUMNS
    return [*map(_readable, flat.T)] if is_table else [_readable(flat)]


def _readable(values: NDArray[Any]) -> NDArray[Any]:
    """The array in a type that DuckDB can read."""
    if values.ndim > 1:
        # As float32, so that a copy is one in any type.
        rows = values.astype(np.float32) if values.dtype.kind in "biuf" else values
        return np.array([f"#{hashlib.sha256(row.tobytes()).hexdigest()}" for row in rows], object)
    if values.dtype.kind in "biuf" and values.dtype.itemsize <= 8:
        return np.ascontiguousarray(values, values.dtype.newbyteorder("="))
    if values.dtype.kind == "S":
        values = np.strings.decode(values, "utf-8", "replace")
    return values.astype(str).astype(object)
