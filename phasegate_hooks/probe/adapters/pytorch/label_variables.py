"""A script that counts its hits by hand may show its labels to no library.

If exactly one of its variables could hold them, that is noted. Capture takes it as a last resort.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from ... import containers, nearby
from ...cells import Array
from .. import network_tasks
from . import predictions

# A few numbers may be classes by chance.
_FEWEST_ROWS = 20
_looked_for: set[str | None] = set()
_predicted: deque[bytes] = deque(maxlen=8)
"""The classes of the latest calls, which a variable may still hold."""


def note(
    answers: predictions.Answers, rows: str | None, values: Array, task: network_tasks.Task
) -> None:
    if task.classes is None or len(values) < _FEWEST_ROWS:
        return
    if rows not in _looked_for:
        _looked_for.add(rows)
        names = dict(_with_classes(len(values), task.classes))
        if len(names) == 1:
            content, name = names.popitem()
            labels = np.frombuffer(content, np.int64)
            predictions.note_labels(answers, rows, labels, is_named=False, variable=name)
    threshold = 0 if task.loss == network_tasks.OF_MARGINS else 0.5
    classes = values.argmax(axis=1) if values.shape[1] > 1 else values[:, 0] > threshold
    _predicted.append(classes.astype(np.int64).tobytes())


def _with_classes(length: int, classes: Array) -> Iterator[tuple[bytes, str]]:
    """The content of each such variable, and its name."""
    for name, value in nearby.columns_at_hand(length).items():
        table = containers.table_of(value) if _has_numbers(value) else None
        labels = table.column() if table else np.empty(0)
        if len(np.unique(labels)) > 1 and np.isin(labels, classes).all():
            content = labels.astype(np.int64).tobytes()
            if content not in _predicted:
                yield content, name


def _has_numbers(value: Any) -> bool:
    if type(value) is list:
        return all(isinstance(item, (int, float, np.number)) for item in value)
    kind = str(getattr(value, "dtype", "")).lower().rpartition(".")[2]
    return kind.startswith(("bool", "int", "uint", "float"))
