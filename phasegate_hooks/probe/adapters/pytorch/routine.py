"""A loader that is training a module. After the first epoch, its steps need no closer look."""

from __future__ import annotations

import weakref
from typing import Any, NamedTuple

from ...cells import Array
from . import loaders


class _Routine(NamedTuple):
    module: weakref.ref[Any]
    sweep: loaders.Sweep
    is_trained: Array | None
    """For each row of the data set. None if all are."""


class _Now:
    routine: _Routine | None = None


def begin(module: Any, sweep: loaders.Sweep, is_trained: Array) -> None:
    if not (_Now.routine and _Now.routine.sweep is sweep):
        _Now.routine = _Routine(
            weakref.ref(module), sweep, None if is_trained.all() else is_trained
        )


def end() -> None:
    _Now.routine = None


def is_of(module: Any) -> bool:
    return _Now.routine is not None and _Now.routine.module() is module


def rows_of_step(module: Any, output: Any) -> int:
    """How many it got, if that is the next batch and all have trained it before. Otherwise 0."""
    if not (_Now.routine and is_of(module) and output.requires_grad):
        return 0
    _, sweep, is_trained = _Now.routine
    if len(sweep.waiting) != 1 or not loaders.is_latest(batch := sweep.waiting[0]):
        return 0
    if output.shape[:1] != (batch.count,):
        return 0
    if is_trained is not None and not is_trained[batch.positions].all():
        return 0
    sweep.waiting.clear()
    return batch.count
