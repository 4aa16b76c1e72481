"""Seeded 95% bootstrap intervals, over rows or whole groups."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from phasegate_hooks.ml.stats import metrics
from phasegate_hooks.ml.stats.metrics import Array, Outcomes

RESAMPLES = 2000
FEWEST_UNITS = 5
_MOST_UNITS = 2048
_LEVELS = 128
_NORMAL = NormalDist()


class Interval(NamedTuple):
    low: float
    high: float


class Bootstrap:
    """One set of resamples, so that two models measured on it are paired."""

    def __init__(self, groups: Array) -> None:
        """`groups` numbers each row's group from 0. A row on its own is a group of one."""
        random = np.random.default_rng(0)
        count = int(groups.max()) + 1
        # Random bundles of independent groups are independent too, and vary just as much in sum.
        self.units = min(count, _MOST_UNITS)
        self._owners = (random.permutation(count) % self.units)[groups]
        draws = random.integers(self.units, size=(RESAMPLES, self.units))
        draws += self.units * np.arange(RESAMPLES)[:, np.newaxis]
        self._weights = np.bincount(draws.ravel(), None, draws.size).reshape(draws.shape) * 1.0
        # A few large groups among many small ones tell little more than those few alone.
        self._effective = max(FEWEST_UNITS, len(groups) ** 2 / (np.bincount(groups) ** 2.0).sum())

    def replicates(self, metric: str, outcomes: Outcomes, value: float) -> Array:
        """The metric in each resample, or NaN. `value` is the metric on the rows as they are."""

        def sums(tally: metrics.Tally) -> Array:
            units = tally.sums(self._owners, self.units)
            return np.vstack([units.sum(axis=0), self._weights @ units])

        found = metrics.values(metrics.tallies(metric, outcomes, _LEVELS), sums)
        # Coarse scores shift a ranking metric a little, and all resamples alike.
        return np.asarray(found[1:] + (value - found[0]))

    def interval(self, replicates: Array) -> Interval | None:
        defined = replicates[np.isfinite(replicates)]
        if self.units < FEWEST_UNITS or len(defined) < RESAMPLES / 4:
            return None
        # Plain percentiles are too narrow for few units. This is Hesterberg's expansion.
        count = self._effective
        tail = _NORMAL.cdf(-((count / (count - 1)) ** 0.5) * _student(count - 1))
        return Interval(*np.quantile(defined, [tail, 1 - tail]).tolist())


def _student(freedom: float) -> float:
    """The 97.5% point of Student's t, by its series in the normal one."""
    z = _NORMAL.inv_cdf(0.975)
    return z + (z**3 + z) / (4 * freedom) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * freedom**2)
