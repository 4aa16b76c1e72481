"""Finding the labels of rows for which no call gave them."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from phasegate_hooks.capture.likeness import SAMPLE, are_equal, positions_in
from phasegate_hooks.capture.rows import Rows
from phasegate_hooks.capture.trace import Call
from phasegate_hooks.probe.cells import Array

Conversion = Callable[[Array], Array]
_Column = Callable[[Array], Array]
"""Gives its values at some positions."""
_MOST_FOLDS = 20
_UNDOINGS: tuple[Conversion, ...] = (
    np.positive,
    np.expm1,
    np.exp,
    np.square,
    partial(np.power, 10.0),
)


class Labels:
    def __init__(self, calls: Sequence[Call], rows: Rows) -> None:
        self._rows = rows
        self._fits = [call for call in calls if call.kind == "fit"]
        self._of_predicted: dict[Call, Array | None] = {}

    def of_predicted(self, predicted: Call) -> Array | None:
        """From the column that gave the model its own labels."""
        if predicted not in self._of_predicted:
            fit, ids, found = predicted.fit, self._rows.ids, None
            if fit and fit.rows and fit.labels and fit.labels.width == 1 and predicted.rows:
                found = self.counterpart(
                    ids[fit.rows], fit.labels.column(), ids[predicted.rows], fit
                )
            self._of_predicted[predicted] = found
        return self._of_predicted[predicted]

    def counterpart(self, known: Array, values: Array, wanted: Array, fit: Call) -> Array | None:
        """The `wanted` rows' values in a column that has these `values` for the `known` rows."""
        for ids, columns in self._sources(fit):
            if not np.isin(wanted[[0, -1]], ids).all():
                continue
            here, there = positions_in(ids, known), positions_in(ids, wanted)
            # Rows that a resampler made up stand in no earlier table.
            here, said = here[here >= 0], values[here >= 0]
            for column in columns if len(here) and there.min() >= 0 else ():
                starts_alike = are_equal(column(here[:SAMPLE]), said[:SAMPLE])
                if starts_alike and are_equal(column(here), said):
                    return column(there)
        return None

    def _sources(self, fit: Call) -> Iterator[tuple[Array, list[_Column]]]:
        ids = self._rows.ids
        tables = dict.fromkeys(it for split in reversed(self._rows.splits) for it in split.tables)
        for table in sorted((it for it in tables if it.has_values), key=lambda it: it.width):
            yield ids[table], [partial(table.column, number) for number in range(table.width)]
        # In a loop over folds, each fold's labels went to the other folds' models.
        fits = [it for it in self._fits if it.site == fit.site][-_MOST_FOLDS:]
        pairs = [
            (ids[it.rows], it.labels.column())
            for it in fits
            if it.rows and it.labels and it.labels.width == 1
        ]
        if len(pairs) > 1:
            all_ids, labels = map(np.concatenate, zip(*pairs, strict=True))
            yield all_ids, [labels.__getitem__]


def undoing(returned: Array, scored: Array) -> Conversion | None:
    """What turned a regression's output into what was scored, apart from rounding and clipping."""
    returned, scored = returned.astype(float), scored.astype(float)
    slack = 0.5 if np.array_equal(scored, scored.round()) else 1e-9
    lines: list[Conversion] = (
        [np.poly1d(np.polyfit(returned, scored, 1))] if np.ptp(returned) else []
    )
    for function in (*_UNDOINGS, *lines):
        with np.errstate(all="ignore"):
            if np.isclose(function(returned), scored, rtol=1e-4, atol=slack).mean() > 0.5:
                return function
    return None
