"""The few things that adapters tell of a run. Tables and models are named by their keys.

`capture/events.py` reads them, and says what each field means.
"""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import arrays, containers, frames, keeping, log, replay, screening
from .cells import Array
from .tables import HEAD

_BATCHES_TRACED = 12
_batches: Counter[tuple[str, int]] = Counter()
_described: set[str] = set()


class Latest:
    trained_rows = 0
    """How many rows the last call of a network had, if that was a step of its training."""


def note(kind: str, **facts: Any) -> None:
    note_as_of(time.time_ns(), frames.site(), kind, **facts)


def note_as_of(at: int, site: tuple[Any, ...], kind: str, **facts: Any) -> None:
    """For what is understood only later, such as a loop over batches."""
    if kind == "predicted":
        Latest.trained_rows = 0
    log.note_if_room("event", kind, at, site, facts)


def foresee_unsupported(what: str, *, hides_calls: bool = False) -> None:
    """As soon as it is known, since the training may take hours."""
    note("unsupported", what=what, hides_calls=hides_calls)
    log.tell_unsupported(what, *frames.site()[:2])


def is_of_training(labels: Any) -> bool:
    """A metric on each training batch says nothing of held-out rows, and would fill the notes."""
    shape = (len(labels),) if type(labels) is list else getattr(labels, "shape", None)
    return isinstance(shape, tuple) and shape[:1] == (Latest.trained_rows,)


def describe(state: str, description: Any) -> str:
    """`description` is called only for a state that is new."""
    if state not in _described:
        _described.add(state)
        log.note_if_room("model", state, description())
    return state


def read(value: Any, source: str, is_opened: bool = False) -> Any:
    """Gives the table that the script is to get. In a blind run, that has other labels."""
    value = replay.with_hidden_labels(value)
    if key := keeping.keep_source(value):
        note("read", table=key, source=source, is_opened=is_opened)
    return value


def split(
    how: str, keys: Sequence[str | None], length: int, parts: Sequence[Array], name: str = ""
) -> None:
    """Under a `name`, a blind run gets the same parts."""
    parts = [np.asarray(part) for part in parts]
    keeping.expect(length, *parts)
    tables, stored = [key for key in keys if key], [*map(arrays.store, parts)]
    note("split", how=how, tables=tables, length=length, parts=stored, name=name)


def inputs(value: Any, *, is_column: bool = False) -> str | None:
    """Keeps what a model or a metric is given. A loop of small batches is traced afterwards."""
    table = containers.table_of(value)
    if table and len(table) <= HEAD:
        line = frames.line()
        _batches[line] += 1
        if _batches[line] > _BATCHES_TRACED:
            return keeping.keep_output(table)
    return keeping.keep(table, whole_of=None if is_column else value)


def training(rows: Any, labels: Any) -> dict[str, Any]:
    """The facts of a `learned` event about its tables."""
    key = keeping.keep(rows, whole_of=rows)
    own, whole, of_whole = keeping.keep_labels(labels, key)
    if of_whole:
        note("beside", rows=whole, labels=of_whole)
    suspects = None
    is_wide = len(getattr(rows, "shape", ())) == 2 and rows.shape[1] > containers.WIDEST
    if key and own and (is_wide or containers.is_sparse(rows)):
        suspects = keeping.keep_suspects(screening.suspects(rows, labels))
    return {"rows": key, "labels": own, "suspects": suspects}
