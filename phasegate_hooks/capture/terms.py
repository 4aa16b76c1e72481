"""The true labels of held-out rows, in the terms in which the script scored them."""

from collections.abc import Iterator
from itertools import tee
from typing import NamedTuple

import numpy as np

from phasegate_hooks.capture import conversions, likeness
from phasegate_hooks.capture.answers import PREDICTION
from phasegate_hooks.capture.conversions import Conversion, unchanged
from phasegate_hooks.capture.labels import Held
from phasegate_hooks.capture.scorings import Scoring
from phasegate_hooks.probe.cells import Array


class Terms(NamedTuple):
    """Such as the names of the classes, or prices where the model learnt their logarithm."""

    truth: Array
    from_model: Conversion = unchanged
    name: str | None = None
    """Of the column that has the labels."""


class Truths:
    """Of one set of rows, in each of the terms that the script had for them."""

    def __init__(self, held: Iterator[Held], is_unsure: Array) -> None:
        self._options = _options(held)
        self._is_unsure = is_unsure
        self.first = next(self._each(), None)

    def of(self, scoring: Scoring, positions: Array) -> Terms | None:
        """None if the metric did not get the rows' labels. `positions` are those of its rows."""
        for terms in self._each():
            # Of rows with equal features, only the script knows which is which.
            is_equal = likeness.equal_cells(terms.truth[positions], scoring.labels)
            if is_equal.all():
                return terms
            if (is_equal | self._is_unsure[positions]).all() and _is_alike(terms, scoring):
                truth = terms.truth.copy()
                truth[positions] = scoring.labels
                return terms._replace(truth=truth)
        return self._converted(scoring, positions)

    def _each(self) -> Iterator[Terms]:
        """Most scripts need only the first, and finding the others takes a look at each column."""
        self._options, copy = tee(self._options)
        return copy

    def _converted(self, scoring: Scoring, positions: Array) -> Terms | None:
        """The script converted the labels after the split, and the predictions alike."""
        first, own = self.first, scoring.outputs.get(PREDICTION)
        if first is None or own is None or not scoring.is_changed:
            return None
        convert = conversions.between(first.truth[positions], scoring.labels)
        if convert is None or not _is_mostly(convert(own), scoring.values):
            return None
        return Terms(convert(first.truth), lambda values: convert(first.from_model(values)))


def _options(held: Iterator[Held]) -> Iterator[Terms]:
    for column in held:
        if column.to_model:
            name = column.name if column.to_model is unchanged else None
            yield Terms(column.to_model(column.values), unchanged, name)
        if column.to_model is not unchanged and not column.is_binned:
            back = conversions.between(column.fitted, column.known) or _interpolation(column)
            yield Terms(column.values, back, column.name)


def _interpolation(column: Held) -> Conversion:
    """For a function that is not known. It is exact for the training labels."""
    order = np.argsort(column.fitted)
    return lambda values: np.interp(values, column.fitted[order], column.known[order])


def _is_alike(terms: Terms, scoring: Scoring) -> bool:
    return likeness.is_numeric(terms.truth) == likeness.is_numeric(scoring.labels)


def _is_mostly(expected: Array, values: Array) -> bool:
    """Predictions may also be rounded or clipped."""
    if not (likeness.is_numeric(expected) and likeness.is_numeric(values)):
        return likeness.are_equal(expected, values)
    slack = 0.5 if np.array_equal(values, values.astype(float).round()) else 1e-9
    return bool(np.isclose(expected, values, rtol=1e-3, atol=slack).mean() > 0.5)
