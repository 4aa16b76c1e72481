"""The library `datasets`: what it loads is a source, whose rows are followed to each loader."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from .. import chance, containers, events, file_events, frames, keeping, replay, states
from ..cells import Array
from ..locating import positions_in
from ..tables import Live
from ..wrapping import Call, Watch, wrap, wrapper
from . import named_rows
from .named_rows import Rows

TESTED = {"datasets": ("5.2", "5.2")}
_READERS = ("from_csv", "from_json", "from_parquet", "from_text", "load_from_disk")
# Every other way to take some rows goes through the first three.
_DERIVING = (
    "_select_contiguous _new_dataset_with_indices filter map flatten flatten_indices cast "
    "cast_column class_encode_column add_column remove_columns rename_column rename_columns "
    "select_columns with_format with_transform"
)
# A data set is mapped from the disk, and may be far larger than the memory.
_MOST_BYTES = 500_000_000


class _Descent(NamedTuple):
    """Of the rows of an Arrow table."""

    source: str
    """The key of the table in which they were first seen."""
    positions: Array
    rows: Rows

    def at(self, positions: Array) -> _Descent:
        return _Descent(self.source, self.positions[positions], self.rows.at(positions))


_descents = states.ByIdentity()
"""By the Arrow table, which a deep copy of a data set shares."""


def patch(module: ModuleType) -> None:
    # Many projects have a `datasets` of their own.
    if not frames.is_installed(module.__file__ or ""):
        return
    if module.__name__ == "datasets.load":
        wrap(module, "load_dataset", _reading)
        return
    kind = module.Dataset
    named_rows.OF_LIBRARIES.append(_rows_of)
    for name in _READERS:
        setattr(kind, name, staticmethod(wrapper(getattr(kind, name), _reading)))
    for name in vars(kind).keys() & _DERIVING.split():
        wrap(kind, name, _deriving)
    wrap(kind, "train_test_split", _splitting)


def _rows_of(value: Any) -> Rows | None:
    descent = _descent_of(value) if _is_data_set(value) else None
    return descent.rows if descent else None


def _reading(call: Call) -> Watch:
    files = call.keywords.get("data_files") or call.argument(0, "path_or_paths")

    def read(data_set: Any, split: object = None) -> Any:
        if not _is_data_set(data_set) or not (table := _named_table(data_set)):
            return data_set
        if swap := replay.swap_of(table):
            data_set = _swapped(data_set, table, swap)
        file = files.get(split) if isinstance(files, dict) else files
        is_file = call.name != "load_dataset" or "data_files" in call.keywords
        _note_first(data_set, (is_file and file_events.absolute(file)) or call.name)
        return data_set

    def finish(result: Any) -> Any:
        if isinstance(result, dict):
            return type(result)({split: read(own, split) for split, own in result.items()})
        return [*map(read, result)] if type(result) is list else read(result)

    return Watch(finish)


def _deriving(call: Call) -> Watch:
    before = call.arguments[0]

    def finish(result: Any) -> None:
        if not _is_data_set(result) or not (descent := _descent_of(before)):
            return
        if result._indices is not None:
            descent = _descents.get(before._data.table)
        elif call.name == "_select_contiguous":
            descent = descent.at(call.argument(1, "start") + np.arange(len(result)))
        # A `map` over batches may give another number of rows, which are then new ones.
        if len(descent.positions) == result._data.num_rows:
            if call.name == "map":
                descent = descent._replace(rows=_with_originals(descent.rows, result))
            _descents.set(result._data.table, descent)

    # The function that is mapped may ask a model.
    return Watch(finish, {})


def _splitting(call: Call) -> Watch | None:
    whole = call.arguments[0]
    if not (descent := _descent_of(whole)):
        return None
    chance.checkpoint("split")
    name = chance.name_for("stratified") if call.keywords.get("stratify_by_column") else ""

    def finish(result: Any) -> Any:
        taken = (_descent_of(part) for part in result.values())
        drawn = [positions_in(descent.positions, own.positions) for own in taken if own]
        parts = replay.parts(name, drawn)
        for split, part in zip([*result], parts) if parts is not drawn else ():
            result[split] = whole.select(part)
            _descents.set(result[split]._data.table, _descents.get(whole._data.table))
        table = keeping.keep_taken(descent.source, descent.positions)
        events.split("holdout", [table], len(whole), parts, name)

    return Watch(finish, {})


def _descent_of(data_set: Any) -> _Descent | None:
    if not _descents.get(data_set._data.table):
        _note_first(data_set)
    descent: _Descent | None = _descents.get(data_set._data.table)
    if descent is None or data_set._indices is None:
        return descent
    return descent.at(data_set._indices.column(0).to_numpy().astype(np.int64))


def _note_first(data_set: Any, source: str = "") -> None:
    """Without a source, the script made it, as from a data frame."""
    table = _named_table(data_set)
    if not table or table.index is None or not (key := keeping.keep_source(table)):
        return
    if source:
        events.note("read", table=key, source=source, is_named=True)
    else:
        events.note("labelled", rows=key, labels=None, is_named=True)
    rows = _with_originals(Rows(table.index), data_set)
    _descents.set(data_set._data.table, _Descent(key, np.arange(len(table)), rows))


def _named_table(data_set: Any) -> Live | None:
    if not (columns := _plain_columns(data_set)):
        return None
    table = Live([*map(containers.block_of, columns.values())], [*columns])
    table.index = named_rows.counted_from(keeping.key_of(table), len(table)).names
    return table


def _with_originals(rows: Rows, data_set: Any) -> Rows:
    """Its texts as they were last, since the `Trainer` drops them before it makes its loaders."""
    columns = (values.tolist() for values in _plain_columns(data_set).values())
    texts = [own for own in columns if {*map(type, own)} == {str} and named_rows.varies(own)]
    if files := named_rows.of_files(texts):
        return files._replace(names=rows.names)
    return named_rows.with_prose(rows, texts)


def _plain_columns(data_set: Any) -> dict[str, Array]:
    """Those with a number or a text in each row. An image counts by its path."""
    types, table = sys.modules["pyarrow"].types, data_set._data.table.flatten()
    tests = types.is_primitive, types.is_string, types.is_large_string
    columns = zip(table.column_names, table.columns)
    plain = {name: own for name, own in columns if any(test(own.type) for test in tests)}
    if not table.num_rows or sum(column.nbytes for column in plain.values()) > _MOST_BYTES:
        return {}
    return {name: column.to_numpy() for name, column in plain.items()}


def _swapped(data_set: Any, named: Live, swap: replay.Swap) -> Any:
    """In memory and under another fingerprint, so that it gets no result of `map` from a cache."""
    table = data_set._data.table
    for name in {(named.names or [])[number] for number in swap.columns} & {*table.column_names}:
        number = table.column_names.index(name)
        table = table.set_column(number, table.field(number), table[name].take(swap.order))
    return type(data_set)(table, data_set.info, data_set.split, data_set._indices)


def _is_data_set(value: Any) -> bool:
    return isinstance(value, sys.modules["datasets.arrow_dataset"].Dataset)
