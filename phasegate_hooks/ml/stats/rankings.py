"""The metrics of how scores rank the rows, from how many of each class there are at each score."""

from collections.abc import Callable
from functools import partial

import numpy as np

from phasegate_hooks.ml.stats.metrics import Array, Influence, Tally

_SPARE_BITS = 2**29 - 1
"""Those that are 0 in a float64 that was made from a float32."""


def _roc_auc(negatives: Array, positives: Array) -> Array:
    beaten = negatives.cumsum(axis=1) - negatives / 2
    pairs = positives.sum(axis=1) * negatives.sum(axis=1)
    return np.asarray((positives * beaten).sum(axis=1) / pairs)


def _average_precision(negatives: Array, positives: Array) -> Array:
    negatives, positives = negatives[:, ::-1], positives[:, ::-1]
    precisions = positives.cumsum(axis=1) / np.maximum((positives + negatives).cumsum(axis=1), 1)
    average = (positives * precisions).sum(axis=1) / positives.sum(axis=1)
    return np.where(negatives.any(axis=1), average, np.nan)


RANKINGS = {"roc_auc": _roc_auc, "average_precision": _average_precision}


def tally(metric: str, is_positive: Array, score: Array, levels: int | None) -> Tally:
    """Counts rows at and between the scores of the rarer class, which loses nothing of ROC."""
    is_rare = (
        is_positive if metric == "average_precision" or is_positive.mean() < 0.5 else ~is_positive
    )
    marks = np.unique(score[is_rare])
    if levels and len(marks) > levels:
        marks = np.unique(np.quantile(score[is_rare], np.linspace(0, 1, levels), method="nearest"))
    below = np.searchsorted(marks, score)
    level = 2 * below + (np.append(marks, np.inf)[below] == score)
    width = 2 * len(marks) + 1
    # A row of either class, with the lowest or the highest score.
    imagined, share = np.zeros((4, 2 * width)), is_positive.mean()
    imagined[range(4), [0, width - 1, width, 2 * width - 1]] = np.repeat([1 - share, share], 2)
    terms = [(level + width * is_positive, None)]
    return Tally(terms, 2 * width, partial(_halves, RANKINGS[metric]), imagined)


def influence(
    metric: str, is_positive: Array, score: Array, owners: Array, count: int
) -> Influence:
    """From one sort, with scores as float32. A tally takes five times as long."""
    # Each row's owner and class travel in its score's spare bits, since argsort is much slower.
    packed = (score.astype(np.float32, copy=False) + 0).astype(np.float64)
    bits = packed.view(np.int64)
    bits |= 2 * owners + is_positive
    packed.sort()
    cells = bits & _SPARE_BITS
    bits ^= cells
    is_positive = cells & 1
    edges = np.flatnonzero(np.concatenate([[True], bits[1:] != bits[:-1], [True]]))
    starts, ends, lengths = edges[:-1], edges[1:], np.diff(edges)
    below = np.concatenate([[0], is_positive.cumsum()])
    positives = int(below[-1])
    if positives in (0, len(cells)):
        return Influence(np.nan, np.zeros(count))

    def by_owner(values: Array | None) -> Array:
        """A line of sums for the negative rows, and one for the positive."""
        return np.bincount(cells, values, 2 * count).reshape(count, 2).T

    def spread(values: Array) -> Array:
        """From each run of equal scores to its rows."""
        return np.repeat(values, lengths)

    sizes, negatives = by_owner(None), len(cells) - positives
    if metric == "roc_auc":
        # Twice the number of rows below each, where a tie counts for half.
        lost, among_positives = by_owner(spread(below[starts] + below[ends])) / 2
        won = by_owner(spread(starts + ends))[1] / 2 - among_positives
        value = won.sum() / (positives * negatives)
        slopes = (won - lost + positives * sizes[0]) / (positives * negatives)
        slopes -= value * (sizes[0] / negatives + sizes[1] / positives)
        return Influence(value, count * slopes)
    at_least, hits = len(cells) - starts, np.diff(below[edges])
    precisions = (positives - below[starts]) / at_least
    value = precisions @ hits / positives
    # A row takes part in the precision at each positive row whose score is no higher.
    raised, lowered = (np.cumsum(hits * it / at_least) for it in (1 - precisions, precisions))
    slopes = by_owner(spread(precisions + raised - value))[1] - by_owner(spread(lowered))[0]
    return Influence(value, count * slopes / positives)


def _halves(metric: Callable[[Array, Array], Array], sums: Array) -> Array:
    return metric(*np.split(sums, 2, axis=1))
