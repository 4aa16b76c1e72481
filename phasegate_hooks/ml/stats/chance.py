"""Whether a slice is worse than random slices of its size are."""

from collections.abc import Callable
from statistics import NormalDist

import numpy as np

from phasegate_hooks.ml.stats import metrics
from phasegate_hooks.ml.stats.bootstrap import Bootstrap
from phasegate_hooks.ml.stats.metrics import Array, Outcomes

FALSE_ALARMS = 0.05
"""The chance that any of the slices fails, if in truth all are alike."""
_LEVELS = 64
_TOLERATED = 10
"""With enough draws for this many to fall in the tail, the tail is known well enough."""
_FEWEST_DRAWS = 200
_MOST_WORK = 3 * 10**7
_WORK_AT_ONCE = 2**19


def spread_by_chance(metric: str, outcomes: Outcomes, level: float) -> float:
    """How far below its true value the metric of so few rows falls, as rarely as `level`."""
    replicates = Bootstrap(np.arange(len(outcomes.truth))).replicates(metric, outcomes, 0)
    return float(-NormalDist().inv_cdf(level) * np.nanstd(replicates))


class Shuffler:
    """A permutation test. `gain` tells by how much its first value is better than its second."""

    def __init__(
        self, metric: str, outcomes: Outcomes, gain: Callable[[Array, float], Array]
    ) -> None:
        self._tallies = list(outcomes.tallies(metric, _LEVELS))
        self._size = len(outcomes.truth)
        self._gain = gain
        self._random = np.random.default_rng(0)

    def is_beyond_chance(self, rows: Array, level: float, groups: Array | None) -> bool:
        """With `groups`, random slices are made of whole groups."""
        (own,) = self._values(rows[np.newaxis])
        work = len(rows) + max(tally.width for tally in self._tallies)
        needed = int(_TOLERATED / level)
        draws = min(needed, max(_FEWEST_DRAWS, _MOST_WORK // work))
        gains = np.empty(0)
        for _ in range(0, draws, at_once := min(draws, 1 + _WORK_AT_ONCE // work)):
            values = self._values(self._slices(len(rows), at_once, groups))
            gains = np.append(gains, self._gain(values[np.isfinite(values)], own))
            if (as_bad := int((gains <= 1e-12).sum())) > _TOLERATED:
                break
        if as_bad or draws == needed:
            return (as_bad + 1) / (len(gains) + 1) <= level
        # The tail is too far out to be drawn, and no draw came near.
        return len(gains) > 1 and bool(gains.mean() > -NormalDist().inv_cdf(level) * gains.std())

    def _values(self, slices: Array) -> Array:
        count, size = slices.shape
        owners = np.repeat(np.arange(count), size)
        return metrics.values(self._tallies, lambda it: it.sums(owners, count, slices.ravel()))

    def _slices(self, size: int, count: int, groups: Array | None) -> Array:
        """Each shuffle is cut into as many slices as it holds."""
        each = self._size // size
        orders = [self._shuffled(groups)[: each * size] for _ in range(0, count, each)]
        return np.concatenate(orders).reshape(-1, size)[:count]

    def _shuffled(self, groups: Array | None) -> Array:
        order = self._random.permutation(self._size)
        if groups is None:
            return order
        return order[np.argsort(self._random.permutation(groups.max() + 1)[groups[order]])]
