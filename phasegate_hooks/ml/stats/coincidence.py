"""Whether rows that equal earlier ones are copies, or equal by chance.

Chance makes equal rows only where it makes many that are nearly equal, and it does not copy labels.
Rows are arrays of hashes, with the label last.
"""

import math
from enum import Enum
from typing import NamedTuple

import numpy as np

from phasegate_hooks.ml.stats.metrics import Array

_TOO_RARE = 0.002
"""The expected number of equal rows of one rarity, below which one of them is no coincidence."""
_SIGMAS = 3.0
_FEWEST_MATCHES = 10
_CELLS = 2 * 10**7
_MOST_MATCHES = 400


class Sign(Enum):
    """A sign that equal rows are copies."""

    CONTINUOUS = "continuous features do not coincide"
    CONTENT = "texts and files do not coincide"
    NAMED = "their ids are equal too"
    SURPLUS = "earlier rows equal each other far less often"
    RARE = "some have values too rare to coincide"
    ISOLATED = "few of them have a row that differs in just one feature"
    LABELS = "their labels agree more often than those of the most similar other rows"
    ONE_CLASS = (
        "one class repeats its rows far more than another of its size, as after oversampling"
    )


class Surroundings(NamedTuple):
    """Of one row that has an equal among the earlier ones."""

    expected: float
    """How many equals chance would give it, at a generous estimate."""
    has_neighbour: bool
    equals_agree: float
    nearest_agree: float
    """The shares that have its label."""


def are_few(matched: int, later: int) -> bool:
    """So few that they are no copies if each has another label. Many may have been relabelled."""
    return matched < _FEWEST_MATCHES and matched <= later / 100


def is_surplus(matched: int, later: int, repeated: int, earlier: int) -> bool:
    """After a random split, a later row has an equal as often as an earlier row has one."""
    share = (matched + repeated) / (later + earlier)
    # Earlier rows repeat in pairs, which doubles the variance of their share.
    spread = math.sqrt(share * (1 - share) * (1 / later + 2 / earlier))
    return not repeated or matched / later - repeated / earlier > _SIGMAS * spread


def is_one_class_repeated(sizes: Array, distinct: Array) -> bool:
    """By class: its rows, and how many of them differ. Oversampling evens out only the rows."""
    is_full = sizes >= max(0.8 * sizes.max(), 30)
    shares = distinct[is_full] / sizes[is_full]
    return bool(is_full.sum() > 1 and shares.min() < 0.6 * shares.max())


def sign_of_copies(matches: Array, earlier: Array, later_rows: int) -> Sign | None:
    matches, pool = _distinct(matches)[0], _Pool(earlier)
    count = int(np.clip(_CELLS // pool.features.size, 32, _MOST_MATCHES))
    # A lone copy among coincidences is likely to be the rarest of them.
    for row in matches[np.argsort(pool.commonness(matches))[: count // 4]]:
        if pool.around(row).expected * later_rows < _TOO_RARE:
            return Sign.RARE
    sample = np.random.default_rng(0).permutation(matches)[:count]
    _, has_neighbour, equals, nearest = np.array([*map(pool.around, sample)]).T
    if len(sample) < _FEWEST_MATCHES:
        return None
    if has_neighbour.mean() < 0.5 and pool.is_sparse:
        return Sign.ISOLATED
    gaps = (equals - nearest)[np.isfinite(equals - nearest)]
    is_clear = len(gaps) > 1 and gaps.mean() > _SIGMAS * gaps.std() / math.sqrt(len(gaps) - 1)
    # Where many equal rows have another label, that is itself a sign of chance.
    is_high = is_clear and np.nanmean(equals) > min(0.9, 5 * np.nanmean(nearest))
    return Sign.LABELS if is_high and gaps.mean() > 0.1 else None


class _Pool:
    def __init__(self, rows: Array) -> None:
        rows, self._counts = _distinct(rows)
        self.features, self._labels = np.ascontiguousarray(rows.T[:-1]), rows[:, -1]
        patterns, _ = _distinct(rows[:, :-1])
        self.is_sparse = 5 * len(patterns) > self._counts.sum()
        self._size = len(patterns)
        self._values = [np.unique(column, return_counts=True) for column in patterns.T]
        # Good and Turing: how often a value that was seen just once is to be expected again.
        once, twice = (np.array([(it == n).sum() for _, it in self._values]) for n in (1, 2))
        self._of_single = np.minimum(2 * twice / np.maximum(once, 1), 1) / self._size
        # One category that changes flips two columns of a one-hot encoding.
        self._steps = np.array([0.5 if len(it) <= 2 else 1 for it, _ in self._values], np.float32)

    def commonness(self, rows: Array) -> Array:
        return np.asarray(np.log(self._shares(rows)).sum(axis=1))

    def around(self, row: Array) -> Surroundings:
        differs = (self.features != row[:-1, np.newaxis]).astype(np.float32)
        shares = self._shares(row[np.newaxis])[0]
        # Had another row drawn its differing features again, so likely would it be to equal this.
        odds = np.log(shares / np.maximum(1 - shares, shares)).astype(np.float32)
        distances, logarithms = np.einsum("ij,jk->ik", [self._steps, odds], differs)
        chances = float((np.exp(logarithms.clip(-80)) * self._counts).sum(where=distances > 0))
        least = distances.min(initial=np.inf, where=distances > 0)
        is_lone_feature = len(self._steps) == 1 and not self.is_sparse
        agree = (self._agreement(row, distances == it) for it in (0, least))
        return Surroundings(math.inf if is_lone_feature else chances, least <= 1, *agree)

    def _agreement(self, row: Array, mask: Array) -> float:
        return float((self._labels[mask] == row[-1]).mean()) if mask.any() else math.nan

    def _shares(self, rows: Array) -> Array:
        """How many of the other rows have each of these values."""
        shares = np.empty((len(rows), len(self._values)))
        for n, (values, counts) in enumerate(self._values):
            others = counts[np.searchsorted(values[:-1], rows[:, n])] - 1
            shares[:, n] = np.where(others, others / self._size, self._of_single[n])
        return np.maximum(shares, 1e-30)


def _distinct(rows: Array) -> tuple[Array, Array]:
    """And how often each occurs. Sorting one hash for each row is far quicker than sorting rows."""
    weights = np.random.default_rng(0).integers(2**63, size=rows.shape[1], dtype=np.uint64) | 1
    _, first, counts = np.unique(rows @ weights, return_index=True, return_counts=True)
    return rows[first], counts
