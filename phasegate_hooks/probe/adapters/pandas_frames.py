"""pandas: its frames as tables, its readers, and `sample` as a split."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any

import numpy as np

from .. import chance, containers, events, keeping, replay
from ..tables import Block, Live, Table, as_index
from ..wrapping import Call, Watch, thread, wrap
from .reading import reading

TESTED = {"pandas": ("1.5", "3.1")}
_READERS = "csv table fwf excel parquet feather orc json pickle stata spss hdf sql sql_query"


def patch(module: ModuleType) -> None:
    containers.READERS["pandas"] = _table
    replay.SWAPPERS["pandas"] = _swapped
    for name in _READERS.split():
        wrap(module, f"read_{name}", reading)
    wrap(sys.modules["pandas.core.generic"].NDFrame, "sample", _sampling)
    if "pandas.core.sample" in sys.modules:
        wrap(sys.modules["pandas.core.sample"], "sample", _drawing)


def _table(value: Any) -> Table | None:
    shape = getattr(value, "shape", None)
    if not isinstance(shape, tuple) or 0 in shape:
        return None
    if len(shape) == 1:
        name = getattr(value, "name", None)
        blocks, names = [_block(value)], None if name is None else [str(name)]
    else:
        blocks, names = _blocks(value), [*map(str, value.columns)]
    index = getattr(value, "index", None)
    is_plain = getattr(index, "nlevels", 0) == 1
    return Live(blocks, names, as_index(_block(index)) if is_plain else None)


def _blocks(frame: Any) -> list[Block]:
    kind, *others = {*frame.dtypes}
    if not others and isinstance(kind, np.dtype) and kind.kind in "biuf":
        return [Block(frame.to_numpy())]
    return [_block(column) for _, column in frame.items()]


def _block(column: Any) -> Block:
    if str(column.dtype) in ("str", "string"):
        codes, texts = column.factorize()
        return Block(np.where(codes < 0, len(texts), codes).astype(np.int32), [*texts, None])
    return containers.block_of(column.to_numpy())


def _swapped(value: Any, columns: list[int], order: Any) -> Any:
    if value.ndim == 1:
        return value.iloc[order].set_axis(value.index)
    value = value.copy()
    for number in columns:
        value.isetitem(number, value.iloc[order, number].set_axis(value.index))
    return value


def _sampling(call: Call) -> Watch | None:
    is_of_columns = call.keywords.get("axis") in (1, "columns")
    if is_of_columns or call.keywords.get("replace"):
        return None
    return Watch(opens={"sampled": call.arguments[0]})


def _drawing(call: Call) -> Watch | None:
    sampled = thread.context.get("sampled")
    if sampled is None:
        return None
    chance.checkpoint("sample")
    key = keeping.keep(sampled)

    def finish(drawn: Any) -> None:
        rest = np.ones(len(sampled), bool)
        rest[drawn] = False
        events.split("sample", [key], len(sampled), [drawn, np.flatnonzero(rest)])

    return Watch(finish)
