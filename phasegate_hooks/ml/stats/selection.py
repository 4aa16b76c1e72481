"""What the best of several candidates gained by luck, on the rows that chose it.

Each resample picks the best candidate on the rows that it drew, and compares that with the judged
one on the others. This adapts Tsamardinos, Greasidou and Borboudakis 2018, Machine Learning 107.

A candidate's figure on some rows is taken to be its figure on all, plus the mean influence of
those rows. That is exact for a mean such as accuracy. It is defined even for a handful of rows, and
makes a resample cost the same however many rows there are.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phasegate_hooks.contract.metrics import Metric
from phasegate_hooks.ml.stats.metrics import Array, Influence, ModelOutcomes

_RESAMPLES = 1000
_ROUNDING = 1e-6
"""Candidates are stored as float32, so a copy of the judged one may seem to beat it by this."""
_MOST_CARRIED = 1.5
"""A gap of over this many times the luck that carries over is none: the candidates do differ."""


class Standings(NamedTuple):
    """Of the candidates on one metric, turned so that more is better. The judged one is first."""

    values: Array
    """NaN for a candidate that has no such figure."""
    influences: Array
    """A line for each candidate, and a column for each unit."""

    @classmethod
    def of(cls, metric: Metric, found: Sequence[Influence]) -> "Standings":
        values, influences = (metric.gain(np.array(it), 0) for it in zip(*found, strict=True))
        return cls(values, influences - influences.mean(axis=1, keepdims=True))

    @property
    def beaten(self) -> Array:
        """Which candidates the judged one beats or equals, itself among them."""
        return np.asarray(self.values <= self.values[0] + _ROUNDING * abs(self.values[0]))

    def is_best_among(self, rivals: Array) -> bool:
        """Of those that have a figure, if any has."""
        rivals = rivals & np.isfinite(self.values)
        return bool(rivals[1:].any() and self.beaten[rivals].all())


class Selection:
    """One set of resamples, of whole groups. Many groups are dealt into fewer units."""

    def __init__(self, groups: Array, most_units: int = 128) -> None:
        random, count = np.random.default_rng(0), int(groups.max()) + 1
        self.units = min(count, most_units)
        self._owners = random.permutation(np.arange(count) % self.units)[groups]
        drawn = random.multinomial(self.units, [1 / self.units] * self.units, _RESAMPLES)
        drawn = drawn[(drawn == 0).any(axis=1)]
        self._drawn = drawn / self.units
        self._others = (drawn == 0) / (drawn == 0).sum(axis=1, keepdims=True)

    def influence(self, metric: str, outcomes: ModelOutcomes | None) -> Influence:
        if outcomes is None:
            return Influence(np.nan, np.zeros(self.units))
        with np.errstate(all="ignore"):
            return outcomes.influence(metric, self._owners, self.units)

    def luck(self, chosen_by: Standings, measured: Standings) -> float:
        """In the `measured` metric, where the choice went by that one or by another."""
        pool = chosen_by.beaten
        on_drawn = _figures(chosen_by, pool, self._drawn)
        best = on_drawn.max(axis=1, keepdims=True)
        is_picked = on_drawn >= best - 1e-12 * abs(best)

        def gap(standings: Standings) -> float:
            on_others = _figures(standings, pool, self._others)
            gaps = (on_others[:, :1] - on_others) * is_picked
            return float(np.mean(gaps.sum(axis=1) / is_picked.sum(axis=1)))

        if measured is chosen_by:
            return max(0.0, gap(measured))
        # Luck in one metric carries over as far as the same rows raise both.
        ours, theirs = chosen_by.influences[0], measured.influences[0]
        carried = gap(chosen_by) * (ours @ theirs) / (ours @ ours) if ours.any() else 0
        if not np.isfinite(measured.values[pool]).all():
            return max(0.0, float(carried))
        return max(0.0, min(gap(measured), _MOST_CARRIED * float(carried)))


def _figures(standings: Standings, pool: Array, weights: Array) -> Array:
    """A line for each resample, and a column for each candidate of the pool."""
    return np.asarray(standings.values[pool] + weights @ standings.influences[pool].T)
