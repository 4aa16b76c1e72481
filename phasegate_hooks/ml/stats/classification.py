"""The metrics of predicted classes and their scores."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from phasegate_hooks.contract.metrics import Metric
from phasegate_hooks.ml.stats import rankings
from phasegate_hooks.ml.stats.functions import Calls, OwnMetric
from phasegate_hooks.ml.stats.metrics import (
    Array,
    Influence,
    Summary,
    Tally,
    average,
    mean_of_defined,
)
from phasegate_hooks.ml.stats.rankings import RANKINGS

DOUBLE_EPSILON, SINGLE_EPSILON = (float(np.finfo(it).eps) for it in (np.float64, np.float32))


@dataclass(frozen=True)
class ClassOutcomes:
    """Classes are numbers from 0."""

    truth: Array
    predicted: Array | None
    scores: dict[int, Array]
    """Probabilities by class: of the positive one alone, of all, or of none."""
    classes: int
    positive: int | None = None
    epsilon: float = DOUBLE_EPSILON
    """How near to 0 a probability counts. As in scikit-learn, it follows the type of the scores."""
    own: Mapping[str, OwnMetric] = field(default_factory=dict)

    def __getitem__(self, rows: Array) -> "ClassOutcomes":
        predicted = None if self.predicted is None else self.predicted[rows]
        scores = {label: score[rows] for label, score in self.scores.items()}
        return replace(self, truth=self.truth[rows], predicted=predicted, scores=scores)

    def tallies(self, metric: str, levels: int | None = None) -> Iterator[Summary]:
        if metric in self.own:
            yield self._calls(self.own[metric])
        elif metric in RANKINGS:
            for label, score in self.scores.items():
                yield rankings.tally(metric, self.truth == label, score, levels)
        elif metric == "log_loss":
            yield average(_log_loss(self.truth, self.scores, self.epsilon))
        elif metric == "brier":
            yield average(_brier(self.truth, self.scores), ends=(0, min(len(self.scores), 2)))
        elif metric == "accuracy":
            yield average(self.truth == self.predicted, ends=(0, 1))
        else:
            yield _counts(metric, self)

    def influence(self, metric: str, owners: Array, count: int) -> Influence:
        if metric not in RANKINGS:
            return next(self.tallies(metric)).influence(owners, count)
        return Influence.mean_of(
            rankings.influence(metric, self.truth == label, score, owners, count)
            for label, score in self.scores.items()
        )

    def why_undefined(self, metric: str) -> str:
        if metric in self.own:
            return self.own[metric].why_undefined()
        if metric == "precision":
            return "no row is predicted to be positive"
        if (self.truth == self.truth[0]).all():
            return "every row has the same class"
        return "every row has the same prediction" if metric == "mcc" else "no row is positive"

    def narrowed_to(self, other: "ClassOutcomes") -> "ClassOutcomes":
        """If the other scores one class against the rest, so must this."""
        if len(other.scores) == 1 < len(self.scores):
            return replace(self, scores={label: self.scores[label] for label in other.scores})
        return self

    def _calls(self, metric: OwnMetric) -> Calls:
        """As in scikit-learn, the scores of several classes are in the order of their labels."""
        assert metric.labels
        labels = metric.labels()
        if not metric.takes_score:
            return Calls(metric.function, labels[self.truth], labels[self.predicted])
        columns = [self.scores[code] for code in sorted(self.scores, key=labels.item)]
        given = np.column_stack(columns) if columns[1:] else columns[0]
        return Calls(metric.function, labels[self.truth], given)


def takes_scores(metric: Metric) -> bool:
    return metric.takes_score or needs_scores(metric.name)


def needs_scores(metric: str) -> bool:
    return metric in RANKINGS or needs_probabilities(metric)


def needs_probabilities(metric: str) -> bool:
    return metric in ("log_loss", "brier")


def _log_loss(truth: Array, scores: dict[int, Array], epsilon: float) -> Array:
    given = 1 - next(iter(scores.values()))
    for label, score in scores.items():
        given = np.where(truth == label, score, given)
    return np.asarray(-np.log(np.clip(given, epsilon, 1 - epsilon)))


def _brier(truth: Array, scores: dict[int, Array]) -> Array:
    return np.asarray(sum((score - (truth == label)) ** 2 for label, score in scores.items()))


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
    "balanced_accuracy": lambda it: mean_of_defined(it.right / it.true),
    "f1_macro": lambda it: mean_of_defined(it.f1),
    "f1_weighted": lambda it: np.nansum(it.f1 * it.true, axis=1) / it.true.sum(axis=1),
    "mcc": _mcc,
}


OF_ONE_CLASS: dict[str, Callable[[_Counts], Array]] = {
    "precision": lambda it: it.right / it.predicted,
    "recall": lambda it: it.right / it.true,
    "f1": lambda it: it.f1,
}


def _counts(metric: str, outcomes: ClassOutcomes) -> Tally:
    def finish(sums: Array) -> Array:
        counts = _Counts(*np.split(sums, 3, axis=1))
        if metric in OF_ONE_CLASS:
            return OF_ONE_CLASS[metric](counts)[:, outcomes.positive]
        return _OF_ALL_CLASSES[metric](counts)

    truth, predicted, width = outcomes.truth, outcomes.predicted, outcomes.classes
    assert predicted is not None
    terms = [(truth, None), (predicted + width, None), (truth + 2 * width, truth == predicted)]
    # A row of the rarest class moves a metric most. It may be right, missed, or falsely claimed.
    sizes = np.bincount(truth, minlength=width)
    rare = int(np.where(sizes, sizes, np.inf).argmin())
    rare = outcomes.positive if metric in OF_ONE_CLASS and outcomes.positive is not None else rare
    other = int(np.where(np.arange(width) == rare, -1, sizes).argmax())
    imagined = np.zeros((3, 3 * width))
    imagined[0, [rare, width + rare, 2 * width + rare]] = max(sizes[rare], 1) / len(truth)
    imagined[1, [rare, width + other]] = imagined[2, [other, width + rare]] = imagined[0, rare]
    return Tally(terms, 3 * width, finish, imagined)
