"""How far apart two samples are, and how far chance alone puts them."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from phasegate_hooks.ml.stats.metrics import Array

CRAMERS_V = "Cramér's V"


class Distance(NamedTuple):
    name: str
    value: float
    by_chance: float
    """Two samples of one distribution are further apart only as rarely as was asked for."""


def kolmogorov_smirnov(first: Array, second: Array, level: float) -> Distance:
    """Of two sorted samples."""
    small, large = sorted((first, second), key=len)
    # The widest gap is just before or just after a step of either sample's curve.
    gaps = (
        np.searchsorted(small, small, side) / len(small)
        - np.searchsorted(large, small, side) / len(large)
        for side in ("left", "right")
    )
    value = max(float(np.abs(gap).max()) for gap in gaps)
    return Distance("Kolmogorov-Smirnov", value, _gap_by_chance(len(first), len(second), level))


def missing_share(missing: tuple[int, int], sizes: tuple[int, int], level: float) -> Distance:
    value = abs(missing[0] / sizes[0] - missing[1] / sizes[1])
    return Distance("share missing", value, _gap_by_chance(*sizes, level))


def cramers_v(chi_squared: float, categories: int, rows: int, level: float) -> Distance:
    # The tail of chi-squared, by Wilson and Hilferty's cube root.
    freedom = max(categories - 1, 1)
    spread = 2 / (9 * freedom)
    limit = freedom * (1 - spread - NormalDist().inv_cdf(level) * math.sqrt(spread)) ** 3
    return Distance(CRAMERS_V, math.sqrt(chi_squared / rows), math.sqrt(limit / rows))


def _gap_by_chance(first: int, second: int, level: float) -> float:
    return math.sqrt(-math.log(level / 2) / 2 * (1 / first + 1 / second))
