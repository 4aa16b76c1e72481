"""A script that counts its hits by hand may show its labels to no library.

If exactly one of its variables could hold them, that is noted. Capture takes it as a last resort.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator

import numpy as np

from ... import nearby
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
    for name, labels in nearby.numbers_at_hand(length).items():
        if len(np.unique(labels)) > 1 and np.isin(labels, classes).all():
            content = labels.astype(np.int64).tobytes()
            if content not in _predicted:
                yield content, name
