"""Models that predict a constant, taken from train."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from phasegate_hooks.ml.bars import Metric
from phasegate_hooks.ml.evaluation import Evaluation
from phasegate_hooks.ml.stats import metrics
from phasegate_hooks.ml.stats.metrics import Array, Outcomes


class Trivial(NamedTuple):
    name: str
    outcomes: Outcomes


def models(evaluation: Evaluation) -> Iterator[Trivial]:
    def constant(value: float) -> Array:
        return np.broadcast_to(value, evaluation.truth.shape)

    train = evaluation.labels_of(evaluation.splits["train"])
    if not evaluation.classes:
        yield Trivial("the mean", Outcomes(evaluation.truth, constant(train.mean())))
        yield Trivial("the median", Outcomes(evaluation.truth, constant(float(np.median(train)))))
        return
    shares = np.bincount(train, minlength=len(evaluation.classes)) / len(train)
    prior = {label: constant(share) for label, share in enumerate(shares)}
    by_frequency = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)].tolist()
    first = evaluation.outcomes(constant(by_frequency[0]), prior)
    yield Trivial("the prior", first)
    # Of the classes that are not positive, the commonest in the split does best by any metric.
    counts = np.bincount(evaluation.truth, minlength=len(shares))
    commonest = max(by_frequency, key=counts.__getitem__)
    rivals = [label for label in by_frequency if label in (commonest, first.positive)]
    for label in by_frequency if len(shares) == 2 else rivals:
        certain = dict.fromkeys(prior, constant(0.0)) | {label: constant(1.0)}
        yield Trivial("one class", evaluation.outcomes(constant(label), certain))


def value(evaluation: Evaluation, metric: Metric, model: Trivial) -> float:
    """What is undefined counts as 0, unless 0 would be perfect."""
    if metric.side == "max":
        return evaluation.value(metric, model.outcomes)
    found = metrics.value(metric.name, model.outcomes)
    return found if math.isfinite(found) else 0.0


def best(evaluation: Evaluation, metric: Metric, rivals: list[Trivial]) -> tuple[Trivial, float]:
    scored = ((model, value(evaluation, metric, model)) for model in rivals)
    return max(scored, key=lambda it: metric.gain(it[1], 0))
