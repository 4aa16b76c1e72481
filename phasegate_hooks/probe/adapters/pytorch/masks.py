"""A network that is given all rows at once, as a graph's nodes, and is trained on some of them.

Its held-out sets show only in how the script indexes. So indexing is watched in such a run alone.
"""

from __future__ import annotations

import sys
import time
from typing import Any, NamedTuple

import numpy as np

from ... import frames, keeping, log
from ...cells import Array
from .. import network_tasks
from . import predictions, training
from .tensors import array_of, is_tensor, torch

_NODES_BACK = 4


class _Outputs(NamedTuple):
    answers: predictions.Answers
    rows: Array
    values: Array
    task: network_tasks.Task
    noted: set[bytes]


class _Now:
    trained: dict[training.Training, tuple[Array, Array]] = {}  # noqa: RUF012
    """The positions of the rows that each has learnt from, and their labels."""
    outputs: _Outputs | None = None
    keys: dict[tuple[int, bytes], str | None] = {}  # noqa: RUF012
    latest: tuple[Array, Array] = (np.empty(0), np.empty(0))
    length = 0


def positions_behind(given: Any, length: int) -> Array | None:
    """Which rows of the output a loss got, as the graph of its gradient remembers."""
    node = given.grad_fn
    for _ in range(_NODES_BACK):
        if node is None:
            break
        if node.name() == "IndexBackward0" and len(node._saved_indices) == 1:
            _Now.length = length
            return _positions(node._saved_indices[0], length)
        node = node.next_functions[0][0] if node.next_functions else None
    return None


def note_training(own: training.Training, positions: Array, labels: Array) -> None:
    if not _Now.trained:
        torch.Tensor.__getitem__ = _indexing
    _Now.trained[own] = _Now.latest = positions, labels


def holds_back(
    answers: predictions.Answers, rows: Any, values: Array, task: network_tasks.Task
) -> bool:
    """Outputs for all rows are noted only as the script takes some of them."""
    if not _Now.trained or len(values) != _Now.length:
        return False
    _Now.outputs = _Outputs(answers, array_of(rows), values, task, set())
    return True


def forget_outputs() -> None:
    _Now.outputs = None


def _indexing(tensor: Any, index: Any) -> Any:
    if _Now.outputs and tensor.shape[:1] == (_Now.length,) and frames.is_users(sys._getframe(1)):
        log.guarded(_note_indexed, _Now.outputs, tensor, index)
    return torch._C.TensorBase.__getitem__(tensor, index)


def _note_indexed(outputs: _Outputs, tensor: Any, index: Any) -> None:
    positions, (trained, labels) = _positions(index, _Now.length), _Now.latest
    if positions is None or not len(positions) or np.isin(positions, trained).mean() > 0.9:
        return
    answers, key = outputs.answers, (outputs.rows.ctypes.data, positions.tobytes())
    if key not in _Now.keys:
        keeping.keep(outputs.rows)
        keeping.expect(_Now.length, positions)
        _Now.keys[key] = keeping.keep(outputs.rows[positions])
    answers.at = time.time_ns()
    if tensor.numel() == _Now.length and not tensor.requires_grad:
        values = array_of(tensor).reshape(-1)
        is_prediction = np.array_equal(values, outputs.values.argmax(axis=1))
        if np.array_equal(values[trained], labels[:, 0]) and not is_prediction:
            held_out = network_tasks.held_out_labels(values[positions], outputs.task)
            predictions.note_labels(answers, _Now.keys[key], held_out, is_named=False)
    if key[1] not in outputs.noted:
        outputs.noted.add(key[1])
        answers.site = frames.site()
        answers.note(_Now.keys[key], outputs.values[positions], outputs.task)


def _positions(index: Any, length: int) -> Array | None:
    if is_tensor(index):
        index = array_of(index)
    elif type(index) in (list, range):
        index = np.array(index)
    if type(index) is not np.ndarray or index.ndim != 1 or index.dtype.kind not in "bi":
        return None
    found: Array = np.arange(length)[index]
    return found
