"""Rows that were made from other rows: by noise, by scaling, or on the line between two."""

from typing import NamedTuple

import numpy as np

from phasegate_hooks.ml.stats.metrics import Array

FEWEST_FEATURES = 3
_MOST_FEATURES = 10
_NEIGHBOURS = 10
_ROWS_AT_ONCE, _PROBES_AT_ONCE = 2**13, 2**7
_ROWS_IN_GROUP = 16
_DEPENDENT = 0.02
"""A feature adds nothing if the others leave less than this share of its variance."""
_STRAIGHT = 3e-4
"""The sine of an angle that is none."""
_SAME = 1e-6
_SLOPES = 2**17


class Trace(NamedTuple):
    """What a way of making rows leaves behind."""

    made_by: str
    by_chance: float
    """The share of the rows of a clean split that may show it."""


NOISE = Trace("noise", 0.25)
FAINT_NOISE = Trace("noise", 0.05)
LINE = Trace("interpolation, as SMOTE does", 0.02)
SCALING = Trace("scaling", 0.02)


def independent(values: Array) -> list[int]:
    """Some columns, none of which follows from the others. Such a one puts all rows on a line."""
    ranks = np.array([np.searchsorted(np.sort(it), it) for it in values.T]).T
    rests = [standardised(values), standardised(ranks)]
    chosen: list[int] = []
    for n in range(values.shape[1]):
        if (
            len(chosen) < _MOST_FEATURES
            and min(np.mean(it[:, n] ** 2) for it in rests) > _DEPENDENT
        ):
            chosen.append(n)
            for rest in rests:
                unit = rest[:, n] / np.linalg.norm(rest[:, n])
                rest -= np.outer(unit, unit @ rest)
    return chosen


def standardised(values: Array) -> Array:
    """A missing value stands at the mean."""
    means = np.nansum(values, axis=0) / np.maximum(np.isfinite(values).sum(axis=0), 1)
    centred = np.nan_to_num(values - means)
    return np.asarray(centred / np.maximum(centred.std(axis=0), 1e-300))


class Grid(NamedTuple):
    """Rows of whole or rounded numbers lie on one line or ray by chance.

    A row that was made by interpolation or scaling has values that no other row has.
    """

    values: list[Array]
    """Of each feature, the standardised values that repeat."""

    @classmethod
    def of(cls, rows: Array) -> "Grid":
        counted = (np.unique(column, return_counts=True) for column in rows.astype(np.float32).T)
        return cls([values[counts > 1] for values, counts in counted])

    def holds(self, rows: Array) -> Array:
        repeats = [np.isin(rows[..., n], values) for n, values in enumerate(self.values)]
        return np.asarray(np.all(repeats, axis=0))


class Nearest:
    """For each probe, the nearest of all the rows that it has been shown."""

    def __init__(self, probes: Array, count: int) -> None:
        self.probes, self._count = probes, count
        self.rows = np.zeros((len(probes), count, probes.shape[1]), np.float32)
        self._distances = np.full((len(probes), count), np.inf, np.float32)
        self._factors = np.column_stack([-2 * probes, np.ones(len(probes))]).astype(np.float32)

    def show(self, rows: Array) -> None:
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = rows[start : start + _ROWS_AT_ONCE]
            terms = np.vstack([some.T, np.einsum("ij,ij->j", some.T, some.T)])
            for first in range(0, len(self.probes), _PROBES_AT_ONCE):
                probes = slice(first, first + _PROBES_AT_ONCE)
                # Squared distances, less each probe's own squared length.
                distances = self._factors[probes] @ terms
                is_nearer = distances.min(axis=1) < self._distances[probes].max(axis=1)
                if is_nearer.any():
                    self._take(first + np.flatnonzero(is_nearer), some, distances[is_nearer])

    def _take(self, probes: Array, rows: Array, distances: Array) -> None:
        best = _smallest(distances, self._count)
        merged = np.hstack([self._distances[probes], np.take_along_axis(distances, best, 1)])
        kept = np.argsort(merged, axis=1)[:, : self._count]
        self._distances[probes] = np.take_along_axis(merged, kept, 1)
        candidates = np.hstack([self.rows[probes], rows[best]])
        self.rows[probes] = np.take_along_axis(candidates, kept[..., np.newaxis], 1)

    def offsets(self) -> Array:
        """From each probe to its neighbours. NaN where there were too few rows."""
        offsets = self.rows.astype(float) - self.probes[:, np.newaxis]
        return np.where(np.isfinite(self._distances)[..., np.newaxis], offsets, np.nan)


class Search:
    """Rows are standardised, and `origin` is where a row of zeros lies among them."""

    def __init__(self, probes: Array, origin: Array, grid: Grid) -> None:
        self._grid = grid
        self._origin = origin.astype(np.float32)
        self._by_place = Nearest(probes, _NEIGHBOURS)
        self._by_direction = Nearest(self._directions(probes), 3)
        self._by_direction_off_grid = Nearest(self._directions(probes), 3)
        self._is_sought = np.zeros(_SLOPES + 2, bool)
        self._is_sought[self._slopes(probes)[:, np.newaxis] + [-1, 0, 1]] = True

    def show(self, rows: Array) -> None:
        self._by_place.show(rows)
        aligned = rows[self._is_sought[self._slopes(rows)]]
        directions = self._directions(aligned)
        self._by_direction.show(directions)
        self._by_direction_off_grid.show(directions[~self._grid.holds(aligned)])

    def traces(self, *, is_on_grid: bool) -> dict[Trace, Array]:
        """Which probes show each. On a grid, as of whole numbers, rows are equal by chance."""
        offsets = self._by_place.offsets()
        distances = np.sort(np.linalg.norm(offsets, axis=2), axis=1)
        is_new = distances[:, 0] > _SAME
        # Noise moves every feature. Two passengers of one age may well have nearly one fare.
        nearest = np.nan_to_num(np.linalg.norm(offsets, axis=2), nan=np.inf).argmin(axis=1)
        moved = (np.abs(offsets[np.arange(len(offsets)), nearest]) > _SAME / 10).sum(axis=1)
        is_noisy = np.where(is_new, moved >= FEWEST_FEATURES, not is_on_grid)
        is_plain = self._grid.holds(self._by_place.probes)
        may_be_made = ~(is_plain[:, np.newaxis] & self._grid.holds(self._by_place.rows))
        with np.errstate(all="ignore"):
            steps = distances[:, 1:] / np.maximum(distances[:, :-1], _SAME)
            jump = np.nan_to_num(steps).max(axis=1) * is_noisy
            return {
                LINE: is_new & _on_a_line(offsets, may_be_made),
                SCALING: is_new & self._on_a_ray(distances[:, 0], is_plain),
                NOISE: jump > 4,
                FAINT_NOISE: jump > 12,
            }

    def leads(self) -> Array:
        """Of each probe: see `leads`."""
        return leads(self._by_place.offsets())

    def _on_a_ray(self, nearest: Array, is_plain: Array) -> Array:
        """A row that is all but equal points the same way too, and does not count."""
        angles = np.linalg.norm(self._by_direction.offsets(), axis=2)
        angles[is_plain] = np.linalg.norm(self._by_direction_off_grid.offsets()[is_plain], axis=2)
        # Rows with many zeros point the same way by chance.
        is_spread = (np.abs(self._by_direction.probes) > 1e-4).sum(axis=1) >= FEWEST_FEATURES
        return np.asarray(
            is_spread & (np.fmin.reduce(angles, axis=1) < np.minimum(10 * _SAME, nearest / 1000))
        )

    def _slopes(self, rows: Array) -> Array:
        """Rows that point the same way do so in their first two features, which rules out most."""
        angles = np.arctan2(rows[:, 0] - self._origin[0], rows[:, 1] - self._origin[1])
        return np.asarray((angles + np.pi) * (_SLOPES / 7), np.int32)

    def _directions(self, rows: Array) -> Array:
        rays = rows - self._origin
        lengths = np.sqrt(np.einsum("ij,ij->i", rays, rays))[:, np.newaxis]
        return np.asarray(rays / np.maximum(lengths, np.float32(_SAME)))


def leads(offsets: Array) -> Array:
    """How many times nearer each probe's nearest row is than the next, if noise may have made it.

    A probe that is among the rows does not count as its own neighbour.
    """
    distances = np.nan_to_num(np.linalg.norm(offsets, axis=2), nan=np.inf)
    distances[distances <= _SAME] = np.inf
    probes, (first, second, *_) = np.arange(len(offsets)), np.argsort(distances, axis=1).T
    moved = (np.abs(offsets[probes, first]) > _SAME / 10).sum(axis=1)
    with np.errstate(all="ignore"):
        ratios = distances[probes, second] / distances[probes, first]
    return np.where(np.isfinite(ratios) & (moved >= FEWEST_FEATURES), ratios, 1)


def _smallest(table: Array, count: int) -> Array:
    """Where each line has its smallest values, in no order."""
    lines, width = table.shape
    groups = width // _ROWS_IN_GROUP
    if groups <= count:
        return np.argsort(table, axis=1)[:, :count]
    # They lie in the groups with the least minima, and a minimum is far quicker than a partition.
    grouped = groups * _ROWS_IN_GROUP
    minima = table[:, :grouped].reshape(lines, _ROWS_IN_GROUP, groups).min(axis=1)
    best = np.argpartition(minima, count, axis=1)[:, :count, np.newaxis]
    members = (best + np.arange(0, grouped, groups)).reshape(lines, -1)
    places = np.hstack([members, np.tile(np.arange(grouped, width), (lines, 1))])
    chosen = np.argpartition(np.take_along_axis(table, places, 1), count, axis=1)[:, :count]
    return np.take_along_axis(places, chosen, 1)


def _on_a_line(offsets: Array, may_be_made: Array) -> Array:
    """With two of its neighbours, and in a direction that is no accident of a few features.

    `may_be_made` tells for each neighbour whether it or the probe lies off the grid.
    """
    units = offsets / np.linalg.norm(offsets, axis=2, keepdims=True)
    is_oblique = (np.abs(units) > 0.01).sum(axis=2) >= FEWEST_FEATURES
    cosines = units @ units.transpose(0, 2, 1)
    apart = np.linalg.norm(offsets[:, :, np.newaxis] - offsets[:, np.newaxis], axis=3)
    lengths = np.linalg.norm(offsets, axis=2, keepdims=True)
    are_straight = (1 - cosines**2 < _STRAIGHT**2) & (apart > 0.02 * lengths)
    return np.asarray((are_straight & (is_oblique & may_be_made)[..., np.newaxis]).any(axis=(1, 2)))
