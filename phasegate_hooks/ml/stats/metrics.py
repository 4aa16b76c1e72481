"""Metrics as functions of sums over rows.

Sums add up, so one matrix product gives a metric for a thousand resamples at once.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_EPSILON = np.finfo(float).eps


@dataclass(frozen=True)
class Outcomes:
    """What was true and what was predicted. Classes are numbers from 0."""

    truth: Array
    predicted: Array | None = None
    scores: dict[int, Array] | None = None
    """Probabilities by class: of the positive one alone, or of all."""
    classes: int = 0
    positive: int | None = None

    def __getitem__(self, rows: Array) -> "Outcomes":
        predicted = None if self.predicted is None else self.predicted[rows]
        scores = self.scores and {label: score[rows] for label, score in self.scores.items()}
        return replace(self, truth=self.truth[rows], predicted=predicted, scores=scores)

    def narrowed_to(self, other: "Outcomes") -> "Outcomes":
        """If the other scores one class against the rest, so must this, or they do not compare."""
        if self.scores and other.scores and len(other.scores) == 1 < len(self.scores):
            return replace(self, scores={label: self.scores[label] for label in other.scores})
        return self


class Tally(NamedTuple):
    """Each row adds to some of `width` sums, from which `finish` gets the metric, or NaN."""

    terms: Sequence[tuple[Array | int, Array | None]]
    """Which sum each row adds to, and how much, if not 1."""
    width: int
    finish: Callable[[Array], Array]

    def sums(self, owners: Array, count: int, rows: Array | slice = slice(None)) -> Array:
        """A line of sums for each owner of rows."""
        sums = np.zeros(count * self.width)
        for column, amount in self.terms:
            cells = owners * self.width + (column if isinstance(column, int) else column[rows])
            sums += np.bincount(cells, None if amount is None else amount[rows], len(sums))
        return sums.reshape(count, self.width)


def value(metric: str, outcomes: Outcomes) -> float:
    owners = np.zeros(len(outcomes.truth), np.int64)
    return float(values(tallies(metric, outcomes), lambda tally: tally.sums(owners, 1))[0])


def values(all_tallies: Iterator[Tally] | list[Tally], sums: Callable[[Tally], Array]) -> Array:
    """The metric for each line of sums. Several tallies are one for each class, and averaged."""
    with np.errstate(all="ignore"):
        return _mean(np.stack([tally.finish(sums(tally)) for tally in all_tallies], axis=1))


def tallies(metric: str, outcomes: Outcomes, levels: int | None = None) -> Iterator[Tally]:
    """`levels` coarsens scores, which keeps the sums of a ranking few."""
    truth, predicted, scores = outcomes.truth, outcomes.predicted, outcomes.scores
    if metric in _RANKINGS:
        assert scores
        for label, score in scores.items():
            yield _ranking(_RANKINGS[metric], truth == label, score, levels)
    elif metric in _LOSSES:
        assert scores
        yield _average(_LOSSES[metric](truth, scores))
    elif metric == "accuracy":
        yield _average(truth == predicted)
    else:
        assert predicted is not None
        is_regression = metric in _ERRORS
        yield (
            _ERRORS[metric](truth, predicted)
            if is_regression
            else _counts(metric, outcomes, predicted)
        )


def why_undefined(metric: str, outcomes: Outcomes) -> str:
    if metric == "mape":
        return "a target is 0"
    if metric == "precision":
        return "no row is predicted to be positive"
    if (outcomes.truth == outcomes.truth[0]).all():
        return "every row has the same " + ("class" if outcomes.classes else "target")
    return "every row has the same prediction" if metric == "mcc" else "no row is positive"


def _mean(table: Array) -> Array:
    """Of each line, over what is defined."""
    is_defined = np.isfinite(table)
    return np.asarray(np.where(is_defined, table, 0).sum(axis=1) / is_defined.sum(axis=1))


def _average(losses: Array, then: Callable[[Array], Array] = np.asarray) -> Tally:
    return Tally([(0, None), (1, losses)], 2, lambda sums: then(sums[:, 1] / sums[:, 0]))


def _mape(truth: Array, predicted: Array) -> Tally:
    return _average(np.abs(truth - predicted) / np.where(truth == 0, np.nan, np.abs(truth)))


def _r2(truth: Array, predicted: Array) -> Tally:
    def finish(sums: Array) -> Array:
        count, total, squares, errors = sums.T
        spread = squares - total**2 / count
        return np.where(spread > squares * 1e-12, 1 - errors / spread, np.nan)

    centred = truth - np.median(truth)
    return Tally(
        [(0, None), (1, centred), (2, centred**2), (3, (truth - predicted) ** 2)], 4, finish
    )


_ERRORS: dict[str, Callable[[Array, Array], Tally]] = {
    "mae": lambda truth, predicted: _average(np.abs(truth - predicted)),
    "rmse": lambda truth, predicted: _average((truth - predicted) ** 2, np.sqrt),
    "mape": _mape,
    "r2": _r2,
}


def _log_loss(truth: Array, scores: dict[int, Array]) -> Array:
    given = 1 - next(iter(scores.values()))
    for label, score in scores.items():
        given = np.where(truth == label, score, given)
    return np.asarray(-np.log(np.clip(given, _EPSILON, 1 - _EPSILON)))


def _brier(truth: Array, scores: dict[int, Array]) -> Array:
    return np.asarray(sum((score - (truth == label)) ** 2 for label, score in scores.items()))


_LOSSES = {"log_loss": _log_loss, "brier": _brier}


class _Counts(NamedTuple):
    """A column for each class."""

    true: Array
    predicted: Array
    right: Array

    @property
    def f1(self) -> Array:
        return np.asarray(2 * self.right / (self.true + self.predicted))


def _mcc(counts: _Counts) -> Array:
    true, predicted, right = counts
    total = true.sum(axis=1)
    spreads = (total**2 - (true**2).sum(axis=1)) * (total**2 - (predicted**2).sum(axis=1))
    agreement = right.sum(axis=1) * total - (true * predicted).sum(axis=1)
    return np.asarray(agreement / np.sqrt(spreads))


_OF_ALL_CLASSES: dict[str, Callable[[_Counts], Array]] = {
    "balanced_accuracy": lambda it: _mean(it.right / it.true),
    "f1_macro": lambda it: _mean(it.f1),
    "f1_weighted": lambda it: np.nansum(it.f1 * it.true, axis=1) / it.true.sum(axis=1),
    "mcc": _mcc,
}
OF_ONE_CLASS: dict[str, Callable[[_Counts], Array]] = {
    "precision": lambda it: it.right / it.predicted,
    "recall": lambda it: it.right / it.true,
    "f1": lambda it: it.f1,
}


def _counts(metric: str, outcomes: Outcomes, predicted: Array) -> Tally:
    def finish(sums: Array) -> Array:
        counts = _Counts(*np.split(sums, 3, axis=1))
        if metric in OF_ONE_CLASS:
            return OF_ONE_CLASS[metric](counts)[:, outcomes.positive]
        return _OF_ALL_CLASSES[metric](counts)

    truth, width = outcomes.truth, outcomes.classes
    terms = [(truth, None), (predicted + width, None), (truth + 2 * width, truth == predicted)]
    return Tally(terms, 3 * width, finish)


def _roc_auc(negatives: Array, positives: Array) -> Array:
    beaten = negatives.cumsum(axis=1) - negatives / 2
    pairs = positives.sum(axis=1) * negatives.sum(axis=1)
    return np.asarray((positives * beaten).sum(axis=1) / pairs)


def _average_precision(negatives: Array, positives: Array) -> Array:
    negatives, positives = negatives[:, ::-1], positives[:, ::-1]
    precisions = positives.cumsum(axis=1) / np.maximum((positives + negatives).cumsum(axis=1), 1)
    average = (positives * precisions).sum(axis=1) / positives.sum(axis=1)
    return np.where(negatives.any(axis=1), average, np.nan)


_RANKINGS = {"roc_auc": _roc_auc, "average_precision": _average_precision}


def _ranking(
    metric: Callable[[Array, Array], Array], is_positive: Array, score: Array, levels: int | None
) -> Tally:
    """Counts rows at and between the scores of the rarer class, which loses nothing of ROC."""
    is_rare = (
        is_positive if metric is _average_precision or is_positive.mean() < 0.5 else ~is_positive
    )
    marks = np.unique(score[is_rare])
    if levels and len(marks) > levels:
        marks = np.unique(np.quantile(score[is_rare], np.linspace(0, 1, levels), method="nearest"))
    below = np.searchsorted(marks, score)
    level = 2 * below + (np.append(marks, np.inf)[below] == score)
    width = 2 * len(marks) + 1
    return Tally([(level + width * is_positive, None)], 2 * width, partial(_halves, metric))


def _halves(metric: Callable[[Array, Array], Array], sums: Array) -> Array:
    return metric(*np.split(sums, 2, axis=1))
