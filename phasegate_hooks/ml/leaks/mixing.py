"""A time or a group that the split mixes, so that a held-out row has a twin in training."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from phasegate_hooks.ml import column_hints, marks
from phasegate_hooks.ml.splits import Splits, hashed
from phasegate_hooks.ml.stats.metrics import Array
from phasegate_hooks.ml.stats.one_feature import FOLDS, Predictability
from phasegate_hooks.ml.tables.cells import Cells
from phasegate_hooks.ml.tables.forms import Form
from phasegate_hooks.ml.tables.part import Part, folded, text_columns
from phasegate_hooks.ml.tables.table import Table

_STEP = re.compile(r"time|day|week|month|period|t|ts|ds|dt")
_FILLED = 0.9
"""An emptier column is more likely a consequence of the target, such as the day of leaving."""
_FEWEST_GROUPS = 10
_AS_NEAR = 3
"""Held-out rows lie among the training rows if they are at most so many times as far from them
as those are from each other."""

_Read = Callable[[Table], Array]


class Mixed(NamedTuple):
    name: str
    role: str
    share: float
    """Of a trivial model's error, which the nearest training rows in this column remove."""
    is_certain: bool
    """False if the table does not say where the held-out rows lie."""


class Mixing:
    """Only train is read, so some of its rows stand in for the held-out ones."""

    def __init__(self, splits: Splits, predictability: Predictability) -> None:
        self._splits, self._train = splits, splits["train"]
        self._predictability = predictability

    def above(self, most: float, excepted: set[str]) -> Iterator[Mixed]:
        """Once a time is named, a group on both sides of the cut is normal."""
        splits, train = self._splits, self._train
        if not marks.knows_source(train) or splits.role("time"):
            return
        for name in splits.unreceived():
            if name in excepted or name == splits.role("group"):
                continue
            is_time = column_hints.is_time(train, name) or _STEP.fullmatch(name)
            if is_time and not train.form(name) & Form.TEXT:
                yield from self._of_time(name, most)
            elif column_hints.is_group(train, name) or column_hints.holds_codes(train, name):
                yield from self._of_group(name, most)

    def _of_time(self, name: str, most: float) -> Iterator[Mixed]:
        def read(table: Table) -> Array:
            return table.extract(lambda cells: {"x": cells.quantity(name)}).numbers("x")

        times, judge = read(self._train), self._predictability
        if np.isfinite(times).mean() < _FILLED or judge.is_monotone_in(times):
            return
        nearest = _nearest_in_other_folds(times, judge.folds)
        share = max(judge.of_rows(nearest), judge.of_categories(times.view(np.uint64)))
        if share <= most:
            return
        if sides := self._sides(name, times, read):
            held_out, trained = (side[np.isfinite(side)] for side in sides)
            if not len(held_out) or not len(trained):
                return
            gaps = np.abs(held_out - trained[_nearest(trained, held_out)])
            if np.median(gaps) > _AS_NEAR * np.nanmedian(np.abs(times - times[nearest])):
                return
        yield Mixed(name, "time", share, is_certain=bool(sides))

    def _of_group(self, name: str, most: float) -> Iterator[Mixed]:
        def select(cells: Cells) -> dict[str, str]:
            return {"x": hashed(cells.identifier(name))}

        def read(table: Table) -> Array:
            return table.extract(select).array("coalesce(x, 0)")

        keys, judge = read(self._train), self._predictability
        # With hardly more values than there are classes, it is the target under other names.
        fewest = max(_FEWEST_GROUPS, 2 * judge.classes)
        if (keys > 0).mean() < _FILLED or len(np.unique(keys)) < fewest:
            return
        if (share := judge.of_categories(keys)) <= most:
            return
        sides = self._sides(name, keys, read)
        if not sides or np.isin(*sides).mean() > 0.5:
            yield Mixed(name, "group", share, is_certain=bool(sides))

    def _sides(self, name: str, values: Array, read: _Read) -> tuple[Array, Array] | None:
        """The column's values in some held-out rows, and in the rows that trained their model."""
        train = self._train
        if marks.has_own_folds(train):
            *_, last = marks.own_folds(train).values()
            return values[last.held_out], values[last.trained]
        if train.folds is not None:
            return values[train.folds == 0], values[train.folds != 0]
        samples = {folded(key): cells for key, cells in train.marks.get("heldOut", {}).items()}
        if not samples.get(name):
            return None
        source = train.engine.stored({"c0": np.array(samples[name], object)})
        part = Part(train.engine, train.parts[0].file, "text", source, text_columns([name]))
        sample = Table(train.shown, [part])
        sample.peers = [*train.peers, part]
        return read(sample), values


def _nearest_in_other_folds(times: Array, folds: Array) -> Array:
    """For each row, the index of another. A row without a time gets -1."""
    nearest, is_known = np.full(len(times), -1), np.isfinite(times)
    for fold in range(FOLDS):
        others, own = np.flatnonzero(is_known & (folds != fold)), is_known & (folds == fold)
        if len(others):
            nearest[own] = others[_nearest(times[others], times[own])]
    return nearest


def _nearest(known: Array, sought: Array) -> Array:
    """For each value that is sought, the index of the nearest that is known."""
    order = np.argsort(known, kind="stable")
    ordered = known[order]
    return np.asarray(order[np.searchsorted((ordered[1:] + ordered[:-1]) / 2, sought)])
