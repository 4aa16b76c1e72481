"""What a data set's attributes tell of its rows. None of its methods is called, but `__len__`."""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

import numpy as np

from ... import containers, states
from ...cells import Array
from .. import named_rows
from ..named_rows import Rows
from .tensors import array_of, is_tensor, torch

_SAMPLE = 64
_unnamed = itertools.count()
_known = states.ByIdentity()


def rows_of(data_set: Any) -> Rows:
    own = getattr(data_set, "__dict__", {})
    if isinstance(data_set, torch.utils.data.Subset):
        positions = data_set.indices
        positions = array_of(positions) if is_tensor(positions) else positions
        return rows_of(data_set.dataset).at(np.asarray(positions, np.int64))
    if isinstance(data_set, torch.utils.data.ConcatDataset):
        return _joined([*map(rows_of, data_set.datasets)])
    length = len(data_set)
    for inner, of_library in itertools.product((data_set, *own.values()), named_rows.OF_LIBRARIES):
        rows: Rows | None = of_library(inner)
        if rows and len(rows.names) == length:
            return rows
    for inner in own.values():
        is_sized = isinstance(inner, torch.utils.data.Dataset) and hasattr(inner, "__len__")
        if is_sized and len(inner) == length:
            return rows_of(inner)
    outline = length, [*map(id, own.values())]
    known = _known.get(data_set)
    if not known or known[0] != outline:
        known = outline, _of_attributes(data_set, own, length)
        _known.set(data_set, known)
    found: Rows = known[1]
    return found


def digests(rows: Iterable[Any]) -> Array:
    arrays = (array_of(row) if is_tensor(row) else row for row in rows)
    return np.array([hashlib.sha1(own.tobytes()).hexdigest()[:16] for own in arrays], object)


def length_of(value: Any) -> int:
    """-1 for what is no list, array or table."""
    is_table = isinstance(value, np.ndarray) or containers.library_of(value) in containers.READERS
    shape = getattr(value, "shape", ()) if is_table else ()
    if shape:
        return int(shape[0])
    return len(value) if type(value) is list else -1


def is_frame(value: Any) -> bool:
    return containers.library_of(value) == "pandas" and value.ndim == 2


def _joined(parts: list[Rows]) -> Rows:
    names = np.concatenate([part.names for part in parts])
    originals = [part.originals for part in parts if part.originals is not None]
    if len(originals) < len(parts):
        return Rows(names)
    return Rows(names, np.concatenate(originals), parts[0].column)


def _of_attributes(data_set: Any, own: dict[str, Any], length: int) -> Rows:
    held: list[Any] = [data_set] if type(data_set) is list else [*own.values()]
    held += own["tensors"] if type(own.get("tensors")) is tuple else ()
    held += [inner for value in held if type(value) is dict for inner in value.values()]
    columns = [value for value in held if length_of(value) == length]
    columns += [column for frame in filter(is_frame, columns) for _, column in frame.items()]
    texts = [found for column in columns if (found := _texts(column))]
    folders = [str(value) for value in held if isinstance(value, (str, PurePath))]
    if files := named_rows.of_files(texts, folders):
        return files
    settings = [*folders, *(value for value in held if type(value) is int)]
    samples = [_sample(value) for value in held if length_of(value) >= length]
    # Two data sets may have the same labels. Only values that vary show them to have the same rows.
    is_known = any(named_rows.varies(sample) for sample in samples)
    mark = own.get("_fingerprint") or (samples if is_known else next(_unnamed))
    rows = named_rows.counted_from(repr((length, settings, mark)), length)
    for column in filter(_are_images, columns):
        images = array_of(column) if is_tensor(column) else column
        return Rows(rows.names, digests(images), "digest")
    return named_rows.with_prose(rows, [*dict.fromkeys(map(tuple, texts))])


def _are_images(values: Any) -> bool:
    if not (is_tensor(values) or type(values) in (list, np.ndarray)) or not len(values):
        return False
    first = values[0]
    if not is_tensor(first) and type(first) is not np.ndarray:
        return False
    return bool(first.ndim == 3 or (first.ndim == 2 and str(first.dtype).endswith("uint8")))


def _texts(column: Any) -> list[str] | None:
    """Of a column of texts or paths, or of pairs that begin with one."""
    if type(column) is not list:
        is_plain = not is_tensor(column) and len(column.shape) == 1 and hasattr(column, "tolist")
        column = column.tolist() if is_plain else []
    items = [item[0] if type(item) in (tuple, list) and item else item for item in column]
    if not items or not all(isinstance(item, (str, PurePath)) for item in items):
        return None
    texts = [*map(str, items)]
    return texts if named_rows.varies(texts) else None


def _sample(value: Any) -> list[str]:
    """A digest of each of some rows."""
    some = getattr(value, "iloc", value)[:: 1 + length_of(value) // _SAMPLE]
    if type(some) is list:
        return [_digest_of_item(item) for item in some]
    table = containers.table_of(np.asarray(some) if isinstance(some, np.ndarray) else some)
    hashes = table.hashes if table else None
    return [] if hashes is None else [*map(str, hashes.tolist())]


def _digest_of_item(item: Any) -> str:
    if type(item) in (list, tuple):
        return " ".join(map(_digest_of_item, item))
    if is_tensor(item) or type(item) is np.ndarray:
        return str(digests([item])[0])
    return str(item) if isinstance(item, (int, float, str, np.number)) else ""
