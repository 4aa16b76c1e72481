"""Polars: its frames as tables, and its readers."""

from __future__ import annotations

import os
from types import ModuleType
from typing import Any

from .. import chance, containers, events, replay
from ..tables import Live, Table
from ..wrapping import LIBRARIES, Call, Watch, wrap
from .reading import reading, source_of

TESTED = {"polars": ("2.2", "2.2")}
# A scan is read once more to be seen. A larger file may be scanned because it would not fit.
_LARGEST_SCAN = 200_000_000


def patch(module: ModuleType) -> None:
    LIBRARIES.add("polars")
    containers.READERS["polars"] = _table
    replay.SWAPPERS["polars"] = _swapped
    module.set_random_seed(chance.entropy(63))
    for name in ("csv", "parquet", "ipc", "json", "ndjson", "excel"):
        wrap(module, f"read_{name}", reading)
    for name in ("csv", "parquet", "ipc", "ndjson"):
        wrap(module, f"scan_{name}", _scanning)


def _table(value: Any) -> Table | None:
    if type(value).__name__ not in ("DataFrame", "Series") or 0 in value.shape:
        return None
    columns = [value] if len(value.shape) == 1 else [*value]
    blocks = [containers.block_of(column.to_numpy()) for column in columns]
    return Live(blocks, [column.name for column in columns])


def _swapped(frame: Any, columns: list[int], order: Any) -> Any:
    return frame.with_columns([frame.to_series(number).gather(order) for number in columns])


def _scanning(call: Call) -> Watch | None:
    source = source_of(call)
    if not os.path.isfile(source) or os.path.getsize(source) > _LARGEST_SCAN:
        return None

    def finish(lazy: Any) -> Any:
        try:
            frame = lazy.collect()
        except Exception:  # The script may never ask for the column that cannot be parsed.
            return None
        given = events.read(frame, source)
        return None if given is frame else given.lazy()

    return Watch(finish)
