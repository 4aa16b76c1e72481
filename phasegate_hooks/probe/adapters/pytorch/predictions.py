"""A network's outputs for rows on which no step follows. A loader's batches are noted as one."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import events, frames, keeping
from ...cells import Array
from .. import network_tasks
from . import loaders, reordering, stores, training
from .tensors import torch


class _Latest:
    question: tuple[Any, ...] = ()
    """Of the last call that was noted: the count of steps, the rows, and the outputs' shape."""
    state = ""


class Answers:
    def __init__(self, modules: Sequence[Any], used_dropout: bool) -> None:
        self.at, self.site = time.time_ns(), frames.site()
        self.weights = training.weights_of(modules)
        self.in_train_mode = _in_train_mode(modules) or (["dropout"] if used_dropout else [])
        self.positions: list[Array] = []
        self.outputs: list[Array] = []
        self.latest: loaders.Batch | None = None
        self.trouble = ""
        self.signs = reordering.Signs()
        self._steps = training.steps()

    def note(self, rows: str | None, values: Array, task: network_tasks.Task, **facts: Any) -> None:
        trouble, state = task.trouble or self.trouble, self.weights.state
        outputs = None if trouble else network_tasks.outputs_of(values, task)
        if outputs is None:
            self.refuse(trouble or network_tasks.OTHER_OUTPUTS)
        facts |= {"model": state, "rows": rows, "in_train_mode": self.in_train_mode}
        question = self._steps, rows, values.shape
        facts["is_one_of_several"] = _Latest.question == question and _Latest.state != state
        _Latest.question, _Latest.state = question, state
        for number, (output, made) in enumerate((outputs or {}).items()):
            facts |= {"output": output, "made": keeping.keep_output(made)}
            events.note_as_of(self.at + 2 + number, self.site, "predicted", **facts)
        if rows and not self.weights.trainings and values.shape[1] > 1:
            # A network that is not trained here may make the features for another model.
            step = {"model": state, "rows": rows, "made": keeping.keep_outline(values)}
            events.note_as_of(self.at + 1, self.site, "transformed", **step)

    def refuse(self, what: str) -> None:
        if (state := self.weights.state) not in _refused:
            _refused.add(state)
            events.note_as_of(self.at + 1, self.site, "unsupported", what=what, model=state)


_gathered: dict[tuple[loaders.Sweep, tuple[int, ...]], Answers] = {}
_tables: dict[tuple[Any, ...], str | None] = {}
_refused: set[str] = set()
_labelled: set[tuple[str | None, str | None, bool]] = set()


def gather(
    modules: Sequence[Any], given: loaders.Given, values: Array | str, used_dropout: bool
) -> None:
    """In place of the values, it may get why they are no predictions."""
    batch = given.batch
    key = batch.sweep, tuple(map(id, modules))
    if key not in _gathered:
        if any(sweep is not batch.sweep for sweep, _ in _gathered):
            flush()
        _gathered[key] = Answers(modules, used_dropout)
    answers = _gathered[key]
    if isinstance(values, str):
        answers.trouble = values
    elif answers.outputs and values.shape[1] != answers.outputs[0].shape[1]:
        answers.trouble = network_tasks.OTHER_OUTPUTS
    elif batch is answers.latest:
        if not np.array_equal(values, answers.outputs[-1]):
            answers.trouble = "calling a network several times for one batch of held-out rows"
    else:
        answers.latest = batch
        answers.positions.append(given.positions)
        answers.outputs.append(values)
    if given.is_order_assumed:
        answers.signs.look(given)
    if not given.is_sure:
        answers.trouble = "changing batches that were read ahead of the network"
    if batch.has_other_labels:
        answers.trouble = "a loader whose rows have other labels from one pass to the next"


def drop(sweep: loaders.Sweep, modules: Sequence[Any]) -> None:
    """They turned out to be for training."""
    _gathered.pop((sweep, tuple(map(id, modules))), None)


def flush() -> None:
    while _gathered:
        key = next(iter(_gathered))
        _note_sweep(key[0], _gathered.pop(key))


def note_labels(answers: Answers, rows: str | None, labels: Array | None, **naming: Any) -> None:
    facts = {"rows": rows, "labels": keeping.keep_output(labels)}
    if rows and (pair := (rows, facts["labels"], "variable" in naming)) not in _labelled:
        _labelled.add(pair)
        events.note_as_of(answers.at + 1, answers.site, "labelled", **naming, **facts)


def _note_sweep(sweep: loaders.Sweep, answers: Answers) -> None:
    task, store = training.note(answers.weights, answers.at), sweep.store
    if not (answers.outputs and store and store.layout):
        answers.refuse(answers.trouble or network_tasks.UNKNOWN_ROWS)
        return
    if answers.signs.show_reordering:
        answers.trouble = "both changing and reordering the rows of a batch after its loader"
    positions, values = np.concatenate(answers.positions), np.concatenate(answers.outputs)
    # In the data set's order, so that a shuffling loader gives the same table each time.
    ordered, order = np.unique(positions, return_inverse=True)
    # They are the same in each epoch.
    if (key := (store, store.label_slot, task.name, ordered.tobytes())) not in _tables:
        _tables[key] = stores.keep([(store, ordered)])
        labels = network_tasks.held_out_labels(store.labels(ordered), task)
        note_labels(answers, _tables[key], labels, **stores.naming([(store, ordered)]))
    rows = _tables[key]
    if rows and not np.array_equal(positions, ordered):
        rows = keeping.keep_taken(rows, order)
    answers.note(rows, values, task, out_of=sweep.count, is_share=sweep.is_shared)


def _in_train_mode(modules: Sequence[Any]) -> list[str]:
    layers = (own for module in modules for own in module.modules() if own.training)
    return sorted({type(layer).__name__ for layer in layers if _minds_mode(layer)})


def _minds_mode(layer: Any) -> bool:
    kinds = torch.nn.modules
    if isinstance(layer, kinds.batchnorm._BatchNorm):
        return bool(layer.track_running_stats)
    if isinstance(layer, kinds.RNNBase):
        return bool(layer.dropout and layer.num_layers > 1)
    if isinstance(layer, kinds.MultiheadAttention):
        return bool(layer.dropout)
    return isinstance(layer, kinds.dropout._DropoutNd) and layer.p > 0
