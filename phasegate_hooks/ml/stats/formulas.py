"""Features whose sum, difference, product or ratio is the target.

A product or a ratio is a sum of logarithms, so least squares finds all four.
"""

from bisect import bisect_left
from collections.abc import Collection, Iterator

import numpy as np

from phasegate_hooks.ml.stats.metrics import Array
from phasegate_hooks.ml.stats.neighbours import standardised

_UNEXPLAINED = 1e-4
"""The share of the target's variance that an exact formula may leave, for rounding."""
_FEWEST_ROWS = 20
_MOST_PAIRS = 20


def find(features: Array, target: Array, known: Collection[int]) -> tuple[list[int], str] | None:
    """The columns, and the kind of formula. One of `known` columns alone does not count."""
    with np.errstate(all="ignore"):
        spaces = {
            "a sum or a difference": (features, target),
            "a product or a ratio": (np.log(np.abs(features)), np.log(np.abs(target))),
        }
        for kind, (x, y) in spaces.items():
            x, y = np.where(np.abs(x) < 1e150, x, np.nan)[np.isfinite(y)], y[np.isfinite(y)]
            if len(y) < _FEWEST_ROWS or not np.ptp(y):
                continue
            for columns in _candidates(x, y):
                if len(columns) > 1 and not {*columns} <= {*known} and _is_exact(x[:, columns], y):
                    return columns, kind
    return None


def _candidates(x: Array, y: Array) -> Iterator[list[int]]:
    """Each pair, on the rows that have both, and then the fewest of all that fit together."""
    has = np.isfinite(x).astype(float)
    z, t = standardised(x) * has, standardised(y)[:, np.newaxis]
    rows, totals, of_target = has.T @ has, z.T @ has, (has * t).T @ has
    # At [i, j], over the rows that have both: i with itself, with j and with the target.
    own = (z * z).T @ has - totals**2 / rows
    cross = z.T @ z - totals * totals.T / rows
    along = (z * t).T @ has - totals * of_target / rows
    spread = (has * t * t).T @ has - of_target**2 / rows
    determinant = own * own.T - cross**2
    explained = (along**2 * own.T + along.T**2 * own - 2 * along * along.T * cross) / determinant
    is_alone = np.diag(along**2 / own / spread) > 1 - 1e-9
    fits = (explained / spread > 1 - _UNEXPLAINED) & (determinant > 1e-12 * own * own.T)
    fits &= ~is_alone & ~is_alone[:, np.newaxis] & (rows >= max(_FEWEST_ROWS, len(y) / 10))
    yield from np.argwhere(np.triu(fits, 1))[:_MOST_PAIRS].tolist()
    usable = np.flatnonzero(~is_alone & (np.diag(own) > 0))
    if len(y) > 2 * len(usable) + _FEWEST_ROWS:
        yield usable[_needed(z[:, usable], t[:, 0])].tolist()


def _needed(z: Array, t: Array) -> list[int]:
    """The fewest columns, by their weight in a fit of all, that leave nothing to explain."""
    gram, along = z.T @ z / len(t), z.T @ t / len(t)

    def fit(columns: Array) -> tuple[Array, float]:
        weights = np.linalg.lstsq(gram[np.ix_(columns, columns)], along[columns], 1e-12)[0]
        return weights, 1 - float(weights @ along[columns])

    weights, left = fit(np.arange(len(along)))
    if left > _UNEXPLAINED:
        return []
    order = np.argsort(-np.abs(weights))
    is_enough = max(10 * left, 1e-10)
    count = bisect_left(range(len(order)), True, 1, key=lambda n: fit(order[:n])[1] <= is_enough)
    return sorted(order[:count].tolist())


def _is_exact(x: Array, y: Array) -> bool:
    """Also in most rows, since a few huge values can make any fit look good."""
    is_whole = np.isfinite(x).all(axis=1)
    if is_whole.sum() < _FEWEST_ROWS + x.shape[1] or not np.ptp(y[is_whole]):
        return False
    z, t = standardised(x[is_whole]), standardised(y[is_whole])
    errors = np.abs(t - z @ np.linalg.lstsq(z, t)[0])
    distances = np.abs(t - np.median(t))
    return bool(
        np.mean(errors**2) <= _UNEXPLAINED
        and errors.mean() < 0.02 * np.median(distances[distances > 0])
    )
