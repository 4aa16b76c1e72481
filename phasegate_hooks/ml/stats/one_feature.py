"""How well one feature predicts the target, on rows that the predictor has not seen.

A class is a vector with a single 1, so the Brier score is a squared error, and both tasks are one.
A predictor sorts rows into cells, and gives each the mean of its cell in the other folds.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from phasegate_hooks.ml.stats.metrics import Array

FOLDS = 10
_CELLS = 512
_COARSER = (1, 4, 8, 16, 32, 128)
_ROWS_AT_ONCE = 2**19
_SPARSE = 16
"""Keys that span so many times their number are sorted, and denser ones counted."""
_ROWS_IN_CACHE = 2**13


class Sums(NamedTuple):
    """For each cell, fold and class that occur together: its rows, and the sum of their targets."""

    cell: Array
    fold: Array
    label: Array
    rows: Array
    total: Array


class Predictability:
    """Shares of the trivial model's squared error that a feature removes."""

    def __init__(self, target: Array, is_class: bool, folds: Array) -> None:
        self.folds, self._is_class = folds, is_class
        self.classes = len(np.unique(target)) if is_class else 0
        if is_class:
            self._target = target
            self._mean = np.bincount(target) / len(target)
            self.error = len(target) * (1 - float(self._mean @ self._mean))
        else:
            self._target = target - target.mean()
            self._mean = np.zeros(1)
            self.error = float(self._target @ self._target) if np.ptp(target) else 0.0
        self._places = folds.astype(np.int32) * len(self._mean) + (target if is_class else 0)
        """Of each row among the sums of its cell: by fold, and then by class."""

    def of_categories(self, keys: Array) -> float:
        # Cells add up, so a share of them at a time bounds the memory.
        shares = min(1 + len(keys) // _ROWS_AT_ONCE, 255)
        share = (keys % shares).astype(np.uint8)
        gain = 0.0
        for n in range(shares):
            rows = np.flatnonzero(share == n)
            distinct = np.unique(keys[rows])
            pieces = (rows[it] for it in _pieces(len(rows)))
            sums = [self._sums(np.searchsorted(distinct, keys[it]), it) for it in pieces]
            gain += float(self._gains(sums)[1].sum()) if sums else 0
        return gain / self.error

    def of_numbers(self, values: Array) -> float:
        """The best of steps of several widths, one threshold and a line. NaN has its own cell."""
        edges = self._edges(values)
        first, *rest = (self._sums(_cells(edges, values[it]), it) for it in _pieces(len(values)))
        sums = self._joined([first, *rest]) if rest else first
        # All widths in one pass, each with cells of its own, since a short column has few sums.
        maps = self._coarsenings(sums, len(edges) + 2)
        counts = maps.max(axis=1) + 1
        starts = np.cumsum(counts) - counts
        cells = (maps + starts[:, np.newaxis])[:, sums.cell]
        cell, gains = self._gains([Sums(own, *sums[1:]) for own in cells])
        totals = np.bincount(np.searchsorted(starts, cell, "right") - 1, gains, len(maps))
        line = 0.0 if self._is_class else self._line(values)
        return max(line, float(totals.max())) / self.error

    def of_rows(self, others: Array) -> float:
        """Each row is given the target of another, or with -1 that of the trivial model."""
        own, theirs = self._target, self._target[others]
        errors = 2.0 * (own != theirs) if self._is_class else (own - theirs) ** 2
        return 1 - float(np.where(others < 0, self._losses(slice(None)), errors).sum()) / self.error

    def is_monotone_in(self, values: Array) -> bool:
        """Then the target is a quantity that was computed from them, such as their logarithm."""
        known = np.flatnonzero(np.isfinite(values))
        steps = np.diff(self._target[known[np.argsort(values[known])]])
        return not self._is_class and bool((steps >= 0).all() or (steps <= 0).all())

    def within(self, mask: Array) -> "Predictability":
        return Predictability(self._target[mask], self._is_class, self.folds[mask])

    def residuals(self, cells: Array) -> Array:
        """What the mean of each row's cell leaves of its target. Of a class, of its own 1."""
        _, cells = np.unique(cells, return_inverse=True)
        ones = np.ones(len(cells))
        if self._is_class:
            hits = _total_by(cells * len(self._mean) + self._target, ones)
            return 1 - hits / _total_by(cells, ones)
        return np.asarray(self._target - _total_by(cells, self._target) / _total_by(cells, ones))

    def _losses(self, rows: slice) -> Array:
        target = self._target[rows]
        return 1 - 2 * self._mean[target] + self._mean @ self._mean if self._is_class else target**2

    def _edges(self, values: Array) -> Array:
        """Cells are narrow where the trivial model errs, as it does on a rare class."""
        some = slice(None, None, 1 + len(values) // (_ROWS_AT_ONCE // 2))
        order = np.argsort(values[some])[: np.count_nonzero(~np.isnan(values[some]))]
        ordered = values[some][order]
        if len(distinct := _distinct(ordered)) <= 2 * _CELLS:
            return distinct
        weights = np.cumsum(self._losses(some)[order] + self.error / len(values) / 4)
        return _distinct(
            ordered[np.searchsorted(weights, np.arange(_CELLS) * weights[-1] / _CELLS)]
        )

    def _coarsenings(self, sums: Sums, cells: int) -> Array:
        """Maps from cells to themselves, to steps of several widths, and to one threshold."""
        own = np.arange(cells)
        is_present = own > 0
        occupied = np.bincount(sums.cell, minlength=cells) * is_present > 0
        position = np.maximum(np.cumsum(occupied) - 1, 0) / max(occupied.sum(), 1)
        steps = 1 + np.outer(_COARSER, position).astype(int)
        width = len(self._mean)
        rows = np.cumsum(np.bincount(sums.cell, sums.rows, cells) * is_present)
        totals = np.bincount(sums.cell * width + sums.label, sums.total, cells * width)
        below = np.cumsum(totals.reshape(cells, width) * is_present[:, np.newaxis], axis=0)
        fit = (below**2).sum(axis=1) / np.maximum(rows, 1)
        fit += ((below[-1] - below) ** 2).sum(axis=1) / np.maximum(rows[-1] - rows, 1)
        return np.asarray(np.vstack([own, steps, 1 + (own > fit.argmax())]) * is_present)

    def _sums(self, cells: Array, rows: Array | slice) -> Sums:
        target, width = self._target[rows], len(self._mean)
        keys = cells * (FOLDS * width) + self._places[rows]
        distinct = None
        if keys.max() > 4 * len(keys):
            distinct, keys = np.unique(keys, return_inverse=True)
        counts = np.bincount(keys)
        totals = counts * 1.0 if self._is_class else np.bincount(keys, target)
        used = np.flatnonzero(counts)
        found = used if distinct is None else distinct
        cell, fold = np.divmod(found // width, FOLDS)
        return Sums(cell, fold, found % width, counts[used] * 1.0, totals[used])

    def _joined(self, several: list[Sums]) -> Sums:
        cell, fold, label, rows, total = map(np.concatenate, zip(*several, strict=True))
        width = len(self._mean)
        keys, index = _numbered((cell * FOLDS + fold) * width + label)
        cell, fold = np.divmod(keys // width, FOLDS)
        return Sums(cell, fold, keys % width, np.bincount(index, rows), np.bincount(index, total))

    def _gains(self, sums: list[Sums]) -> tuple[Array, Array]:
        """Cells, and by how much the squared error there is below that of the overall mean."""
        cell, fold, label, rows, held = self._joined(sums)
        mean, part = self._mean[label], cell * FOLDS + fold
        whole = _total_by(cell * len(self._mean) + label, held)
        seen, part_rows = whole - held, _total_by(part, rows)
        seen_rows = _total_by(cell, rows) - part_rows
        # The squared length of the prediction, also over classes that this fold lacks.
        length = _total_by(cell, whole * held) - _total_by(part, whole**2 - seen**2)
        count = np.maximum(seen_rows, 1)
        ours = 2 * held * seen / count - rows * length / count**2
        trivial = 2 * held * mean - rows * (self._mean @ self._mean)
        return cell, np.where(seen_rows > 0, ours - trivial, 0)

    def _line(self, values: Array) -> float:
        """Steps cannot follow a copy of a target that has a long tail."""
        moments, centre = np.zeros((5, FOLDS)), None
        for piece in _pieces(len(values)):
            is_known = np.abs(values[piece]) < 1e150
            x, y, folds = (it[piece][is_known] for it in (values, self._target, self.folds))
            if len(x):
                centre = x[0] if centre is None else centre
                x = x - centre
                moments += [np.bincount(folds, it, FOLDS) for it in (None, x, y, x * x, x * y)]
        n, x, y, xx, xy = moments.sum(axis=1, keepdims=True) - moments
        with np.errstate(all="ignore"):
            slope = (n * xy - x * y) / (n * xx - x * x)
            offset = (y - slope * x) / n
            n, x, y, xx, xy = moments
            squares = slope**2 * xx + 2 * slope * offset * x + offset**2 * n
            gains = 2 * (slope * xy + offset * y) - squares
        return float(gains[np.isfinite(gains)].sum())


def _cells(edges: Array, values: Array) -> Array:
    """0 for NaN, and otherwise 1 more than the number of edges at or below the value."""
    if len(values) < _ROWS_IN_CACHE:
        return np.where(np.isnan(values), 0, 1 + np.searchsorted(edges, values, "right"))
    # A binary search of all values in step, since searchsorted mispredicts every other branch.
    levels = len(edges).bit_length()
    padded = np.concatenate([[np.nan], edges, np.full(2**levels, np.nan)])
    found = np.zeros(len(values), np.intp)
    for start in range(0, len(values), _ROWS_IN_CACHE):
        some, cells = values[start : start + _ROWS_IN_CACHE], found[start : start + _ROWS_IN_CACHE]
        for step in (2**level for level in reversed(range(levels))):
            cells += step * (padded[step:].take(cells) <= some)
    return np.asarray(found + ~np.isnan(values))


def _distinct(ordered: Array) -> Array:
    """As `np.unique`, which would sort them again."""
    is_new = np.ones(len(ordered), bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    return np.asarray(ordered[is_new])


def _pieces(size: int) -> Iterator[slice]:
    return (slice(start, start + _ROWS_AT_ONCE) for start in range(0, size, _ROWS_AT_ONCE))


def _numbered(keys: Array) -> tuple[Array, Array]:
    """The distinct keys, and each key's place among them."""
    if keys.max() > _SPARSE * len(keys):
        return np.unique(keys, return_inverse=True)
    places = np.bincount(keys)
    distinct = np.flatnonzero(places > 0)
    places[distinct] = np.arange(len(distinct))
    return distinct, places[keys]


def _total_by(keys: Array, amounts: Array) -> Array:
    """For each item, the sum over all items with its key."""
    index = keys if keys.max() <= _SPARSE * len(keys) else _numbered(keys)[1]
    return np.bincount(index, amounts)[index]
