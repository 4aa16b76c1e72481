"""In a blind run: swapping the test labels as they are read, and making the first run's splits."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import containers, keeping, log
from .cells import Array
from .plan import plan
from .tables import Table

SWAPPERS: dict[str, Callable[[Any, list[int], Array], Any]] = {}
"""By library, a function that gives a table with these columns in another order of rows."""


class Swap(NamedTuple):
    columns: list[int]
    order: Array
    """For each row, the position of the one whose values it gets in those columns."""


def swap_of(table: Table) -> Swap | None:
    """A table is known by its content, so it does not matter how often or where it is read."""
    if not plan.get("swaps") or (key := keeping.key_of(table)) not in plan["swaps"]:
        return None
    columns, order = plan["swaps"][key]
    log.note("swapped", key)
    return Swap(columns, np.frombuffer(order, np.int64))


def with_hidden_labels(value: Any) -> Any:
    table = containers.table_of(value) if plan.get("swaps") else None
    swap = swap_of(table) if table else None
    return SWAPPERS[containers.library_of(value)](value, *swap) if swap else value


def parts(name: str, drawn: Sequence[Array]) -> Sequence[Array]:
    earlier = plan.get("parts", {}).get(name)
    return tuple(np.frombuffer(part, np.int64).copy() for part in earlier) if earlier else drawn


def _swapped(values: Array, columns: list[int], order: Array) -> Array:
    values = values.copy()
    if values.dtype.names:
        for name in (values.dtype.names[number] for number in columns):
            values[name] = values[name][order]
    else:
        matrix = values.reshape(len(values), -1)
        matrix[:, columns] = matrix[:, columns][order]
    return values


SWAPPERS["numpy"] = _swapped
