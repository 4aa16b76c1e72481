"""Seeded 95% bootstrap intervals, over rows or whole groups."""

from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from phasegate_hooks.contract.metrics import Metric
from phasegate_hooks.ml.stats import metrics
from phasegate_hooks.ml.stats.metrics import Array, Outcomes

RESAMPLES = 2000
FEWEST_UNITS = 5
_MOST_UNITS = 2048
_BATCHES = 50
"""Small arrays stay in the processor's cache."""
_LEVELS = 128
_OVER_CLASSES = ("f1_macro", "f1_weighted")
_NORMAL = NormalDist()
_FOLD_STRETCH = 2**0.5
"""A row is scored in one fold and trains the others' models, which can double the variance."""


class Interval(NamedTuple):
    low: float
    high: float


class Bootstrap:
    """One set of resamples, so that two models measured on it are paired."""

    def __init__(self, groups: Array, *, has_folds: bool = False) -> None:
        """`groups` numbers each row's group from 0. A row on its own is a group of one."""
        count = int(groups.max()) + 1
        self._stretch = _FOLD_STRETCH if has_folds else 1
        owners, self._weights, shares = _drawn(count)
        self.units, self._owners = self._weights.shape[1], owners[groups]
        # A few large groups among many small ones tell little more than those few alone.
        squares = count if count == len(groups) else np.square(np.bincount(groups)).sum()
        self._group_size = len(groups) / count
        effective = max(FEWEST_UNITS, len(groups) ** 2 / float(squares))
        # Plain percentiles are too narrow for few units. This is Hesterberg's expansion.
        spread = (effective / (effective - 1)) ** 0.5 * _student(effective - 1)
        self._tail = _NORMAL.cdf(-spread)
        # Exponential, and scaled so that the expansion leaves their 97.5% point where it is.
        self._imagined_weights = (
            -np.log(shares) * np.log(0.025) / np.log(max(self._tail, 1 / RESAMPLES))
        )

    def replicates(self, metric: str, outcomes: Outcomes, value: float) -> Array:
        """The metric in each resample, or NaN. `value` is the metric on the rows as they are."""
        with np.errstate(all="ignore"):
            tallies = outcomes.tallies(metric, _LEVELS)
            each = [tally.resampled(self._owners, self._weights) for tally in tallies]
            found = metrics.mean_of_defined(np.stack(each, axis=1))
        # Coarse scores shift a ranking metric a little, and all resamples alike. So do classes
        # of a few rows, in a mean over classes: each resample loses some of them.
        is_shifted = metric in _OVER_CLASSES and np.isfinite(found[1:]).any()
        centre = np.nanmedian(found[1:]) if is_shifted else found[0]
        return np.asarray(self._stretch * found[1:] + (value - self._stretch * centre))

    def interval_of(self, metric: Metric, outcomes: Outcomes, value: float) -> Interval | None:
        """Resamples of 30 right out of 30 are all right, though the next row may be wrong.

        So each end allows for one more row or group, of the kind that moves the metric furthest
        that way. For a share of rows, that is close to the exact interval of Clopper and Pearson.
        It counts for less where the sample has many of its kind, and needs no such help.
        """
        replicates = self.replicates(metric.name, outcomes, value)
        if not self.interval(replicates):
            return None
        ends = []
        for side, step in enumerate(self._steps(metric.name, outcomes)):
            seen = np.nanvar(replicates) / step**2 if step else 0
            widened = self.interval(replicates + self._imagined_weights * step / (1 + seen / 5))
            assert widened
            ends.append(widened[side])
        low, high = np.clip(ends, metric.lowest, metric.highest).tolist()
        return Interval(min(low, value), max(high, value))

    def _steps(self, metric: str, outcomes: Outcomes) -> tuple[float, float]:
        """How far down and up one more row or group can move the metric."""
        moves = []
        for tally in outcomes.tallies(metric, _LEVELS):
            if tally.imagined is None:
                return 0, 0
            shares = tally.imagined.max(axis=1, keepdims=True).clip(1e-12, 1)
            added = tally.imagined * np.maximum(self._group_size, 1 / shares)
            whole = tally.sums(np.zeros(len(self._owners), np.int8), 1)
            with np.errstate(all="ignore"):
                moves.append(np.nan_to_num(tally.finish(whole + added) - tally.finish(whole)))
        return min(np.min(moves), 0) / len(moves), max(np.max(moves), 0) / len(moves)

    def interval(self, replicates: Array) -> Interval | None:
        defined = replicates[np.isfinite(replicates)]
        if self.units < FEWEST_UNITS or len(defined) < RESAMPLES / 4:
            return None
        return Interval(*np.quantile(defined, [self._tail, 1 - self._tail]).tolist())


@lru_cache(maxsize=1)
def _drawn(groups: int) -> tuple[Array, Array, Array]:
    """The unit of each group, how often each resample has each unit, and a share for each."""
    random = np.random.default_rng(0)
    # Random bundles of independent groups are independent too, and vary just as much in sum.
    units = min(groups, _MOST_UNITS)
    owners = random.permutation(np.resize(np.arange(units, dtype=np.int16), groups))
    weights = np.empty((RESAMPLES, units), np.float32)
    for lines in np.split(weights, _BATCHES):
        draws = random.integers(units, size=lines.shape)
        draws += units * np.arange(len(lines))[:, np.newaxis]
        lines[:] = np.bincount(draws.ravel(), None, draws.size).reshape(draws.shape)
    return owners, weights, (random.permutation(RESAMPLES) + 0.5) / RESAMPLES


def _student(freedom: float) -> float:
    """The 97.5% point of Student's t, by its series in the normal one."""
    z = _NORMAL.inv_cdf(0.975)
    return z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
