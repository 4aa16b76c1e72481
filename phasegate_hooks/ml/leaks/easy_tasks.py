"""Strong features that are no leak, because the task is easy.

A leak stands alone, or beside other forms of itself, which err on the same rows. In iris, the
length and the width of a petal each tell the species nearly as well, and err on different ones.
"""

from collections.abc import Mapping
from functools import cache

import numpy as np

from phasegate_hooks.ml.features import Stored
from phasegate_hooks.ml.stats.metrics import Array
from phasegate_hooks.ml.stats.one_feature import Predictability

_STRONG = 0.8
"""Whoever sets `max` below this wants to hear of every strong feature."""
_PERFECT = 0.97
_NEARLY = 0.08
"""By how much a peer's share may be lower, beyond what chance does to a share in so few rows."""
_SAME_ERRORS = 0.9
"""The correlation from which two features say the same thing."""
_COMMONEST = 1 / 3
"""The largest share of rows that one value of a measurement has. In iris it is a fifth."""
_STEPS = 16
_MOST_PEERS = 50


def peers(
    stored: Stored, predictability: Predictability, shares: Mapping[str, float], most: float
) -> dict[str, str]:
    """For each feature above `most` that has one, a different feature that is about as strong."""

    @cache
    def residuals(name: str) -> Array:
        return predictability.residuals(_cells(stored, name))

    @cache
    def is_measured(name: str) -> bool:
        """Unlike a flag, a status, or an amount that is 0 or missing until the outcome is known."""
        if name in stored.named:
            return False
        _, counts = np.unique(stored.numbers(name), return_counts=True)
        return bool(counts.max() <= _COMMONEST * stored.table.size)

    if most < _STRONG:
        return {}
    ranked = sorted(shares, key=shares.__getitem__, reverse=True)
    imperfect = [name for name in ranked if shares[name] < _PERFECT]
    found, slack = {}, _NEARLY + stored.table.size**-0.5
    for name in (name for name in imperfect if shares[name] > most):
        if not is_measured(name):
            continue
        for other in imperfect[:_MOST_PEERS]:
            is_strong = shares[other] >= shares[name] - slack
            if not is_strong or not is_measured(other):
                continue
            if _likeness(residuals(name), residuals(other)) < _SAME_ERRORS:
                found[name] = other
                break
    return found


def _cells(stored: Stored, name: str) -> Array:
    """Steps of the feature. Rare categories are one cell, or else each would fit its rows."""
    if name in stored.named:
        keys = stored.extract.array(f"hash({stored.named[name]})")
        _, cells, counts = np.unique(keys, return_inverse=True, return_counts=True)
        return np.where(counts[cells] > 2, cells, -1)
    values = stored.numbers(name)
    edges = np.nanquantile(values, np.linspace(0, 1, _STEPS + 1), method="nearest")
    # A value that fills a step has a cell of its own, whichever way the feature points.
    cells = np.searchsorted(edges, values, "left") + np.searchsorted(edges, values, "right")
    return np.where(np.isnan(values), -1, cells)


def _likeness(first: Array, second: Array) -> float:
    lengths = np.linalg.norm(first) * np.linalg.norm(second)
    return float(first @ second / lengths) if lengths else 1.0
