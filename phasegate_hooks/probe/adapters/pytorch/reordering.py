"""Whether a script reorders the rows of batches that it has also changed beyond recognition.

Its outputs would then be paired with the labels of other rows.
"""

from __future__ import annotations

from enum import Enum, auto

import numpy as np

from ... import nearby
from ...cells import Array
from . import loaders


class _Held(Enum):
    IN_ORDER = auto()
    REORDERED = auto()
    NOT_AT_ALL = auto()


class _Script:
    reorders = False
    """A loss has got a batch's labels in another order than was assumed."""


class Signs:
    """How the script's variables held each batch's labels and row numbers at the network's call."""

    def __init__(self) -> None:
        self._labels: set[_Held] = set()
        self._row_numbers: set[_Held] = set()

    def look(self, given: loaders.Given) -> None:
        store, count = given.batch.sweep.store, len(given.positions)
        labels = store.labels(given.positions) if store else None
        labels = np.empty(0) if labels is None else labels.ravel()
        vectors = [*nearby.numbers_at_hand(count).values()]
        self._labels.add(_how_held(labels, vectors))
        # With one row of each class, the labels would look like row numbers.
        others = [own for own in vectors if not np.array_equal(own, labels)]
        self._row_numbers.add(_how_held(np.arange(count), others))

    @property
    def show_reordering(self) -> bool:
        if not self._labels:  # No batch's order was assumed.
            return False
        return _Script.reorders or _is_reordered(self._labels) or _is_reordered(self._row_numbers)


def note_reordered_loss() -> None:
    _Script.reorders = True


def _is_reordered(held: set[_Held]) -> bool:
    """A variable that is left from the batch before may fit by chance, but hardly for all."""
    return _Held.REORDERED in held and _Held.NOT_AT_ALL not in held


def _how_held(wanted: Array, vectors: list[Array]) -> _Held:
    if any(np.array_equal(own, wanted) for own in vectors):
        return _Held.IN_ORDER
    if any(np.array_equal(np.sort(own), np.sort(wanted)) for own in vectors):
        return _Held.REORDERED
    return _Held.NOT_AT_ALL
