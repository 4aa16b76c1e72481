"""A data set as a source: one of files, or one that loads its images or texts itself.

Its labels, such as `targets` or the names of folders, can then be swapped in a blind run. A data
set of numbers is none, since the script may have made those from the labels before.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from ... import containers, events, keeping, replay
from ...cells import Array
from ...tables import Live
from ...wrapping import Call, OwnMethod, Watch
from .. import named_rows
from . import data_sets
from .tensors import is_tensor, torch


class _Column(NamedTuple):
    """One that may hold the labels."""

    values: list[Any]
    reorder: Callable[[Array], None]
    """In place, since the script may hold the same list."""


def patch() -> None:
    base = torch.utils.data.Dataset

    def __init_subclass__(kind: Any, /, **keywords: Any) -> None:  # noqa: N807
        super(base, kind).__init_subclass__(**keywords)
        method = vars(kind).get("__init__")
        is_stream = issubclass(kind, torch.utils.data.IterableDataset)
        if isinstance(method, FunctionType) and not is_stream:
            kind.__init__ = OwnMethod(method, _building)

    base.__init_subclass__ = classmethod(__init_subclass__)


def _building(call: Call) -> Watch:
    data_set, *given = *call.arguments, *call.keywords.values()
    if getattr(type(data_set).__init__, "__wrapped__", None) is not call.function:
        return Watch(opens={})  # It is that of a base class.
    return Watch(lambda _: _note(data_set, given), {})


def _note(data_set: Any, given: list[Any]) -> None:
    length = 0
    # It may not be able to tell yet.
    with suppress(Exception):
        length = len(data_set)
    holders = {id(own): own for own in getattr(data_set, "__dict__", {}).values()}.values()
    holders_of_rows = [own for own in holders if length and data_sets.length_of(own) == length]
    if not (columns := _columns_in(holders_of_rows)):
        return
    rows = data_sets.rows_of(data_set)
    was_given_rows = any(data_sets.length_of(value) >= length for value in given)
    if rows.originals is None or (was_given_rows and rows.column != named_rows.FILE):
        return
    if swap := replay.swap_of(_table(rows, columns)):
        for number in swap.columns:
            for column in columns[number - 1]:
                column.reorder(swap.order)
        columns = _columns_in(holders_of_rows)
    if key := keeping.keep_source(_table(rows, columns)):
        facts = {"source": type(data_set).__name__, "is_named": True, "is_data_set": True}
        events.note("read", table=key, is_swapped=bool(swap), **facts)


def _table(rows: named_rows.Rows, columns: list[list[_Column]]) -> Live:
    assert rows.originals is not None
    values = [rows.originals, *(np.array(alike[0].values, object) for alike in columns)]
    names = [rows.column, "target", *(f"target_{n}" for n in range(2, len(values)))]
    return Live([*map(containers.block_of, values)], names, rows.names)


def _columns_in(holders: list[Any]) -> list[list[_Column]]:
    """Those with equal values stand together, as in `samples` and `targets`."""
    alike: dict[tuple[Any, ...], list[_Column]] = {}
    for column in (column for holder in holders for column in _columns_of(holder)):
        kinds = {*map(type, column.values)}
        are_numbers = all(issubclass(kind, (int, float, np.number)) for kind in kinds)
        if are_numbers or (kinds == {str} and not named_rows.varies(column.values)):
            alike.setdefault(tuple(column.values), []).append(column)
    return [*alike.values()]


def _columns_of(holder: Any) -> Iterator[_Column]:
    if data_sets.is_frame(holder):
        for number, (_, column) in enumerate(holder.items()):
            yield _Column(column.tolist(), partial(_reorder_in_frame, holder, number))
    elif type(holder) is not list:
        if (is_tensor(holder) or type(holder) is np.ndarray) and holder.shape[1:] in ((), (1,)):
            yield _Column(holder.reshape(-1).tolist(), partial(_reorder_array, holder))
    elif all(type(item) in (tuple, list) and len(item) == 2 for item in holder):
        yield _Column([label for _, label in holder], partial(_reorder_in_pairs, holder))
    else:
        yield _Column(holder, partial(_reorder_list, holder))


def _reorder_in_frame(frame: Any, number: int, order: Array) -> None:
    frame.isetitem(number, frame.iloc[order, number].set_axis(frame.index))


def _reorder_array(values: Any, order: Array) -> None:
    values[:] = values[order.tolist()]


def _reorder_in_pairs(pairs: list[Any], order: Array) -> None:
    pairs[:] = [type(pair)((pair[0], pairs[donor][1])) for pair, donor in zip(pairs, order)]


def _reorder_list(values: list[Any], order: Array) -> None:
    values[:] = [values[donor] for donor in order]
