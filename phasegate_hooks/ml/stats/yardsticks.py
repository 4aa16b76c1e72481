"""How a slice is compared with the whole, so that like is compared with like.

Within the values of a column that predicts the target, even the best model ranks rows less well
than across them, and has less variance to explain.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from phasegate_hooks.contract.metrics import METRICS, Metric
from phasegate_hooks.ml.stats import metrics
from phasegate_hooks.ml.stats.classification import OF_ONE_CLASS, ClassOutcomes
from phasegate_hooks.ml.stats.metrics import Array, Outcomes

_STAND_INS = {"average_precision": "roc_auc", "r2": "rmse"}
"""Both depend on the targets of a slice as much as on the model."""
_OF_CONTRASTS = ("roc_auc", "average_precision", "mcc")


class Standing(NamedTuple):
    value: float
    reference: float


class Yardstick:
    def __init__(self, metric: Metric, outcomes: Outcomes) -> None:
        self._own, self._outcomes = metric, outcomes
        self._kind = "" if metric.is_given else metric.name
        self.tested = METRICS[_STAND_INS[self._kind]] if self._kind in _STAND_INS else metric
        """The metric that the test of chance goes by."""
        self.metric = metric if self._kind == "r2" else self.tested
        """The one in whose units a drop is."""
        self.name = "r2 on the scale of all of test" if self._kind == "r2" else self.metric.name
        """Of a standing's value."""
        self.whole = metrics.value(self.metric.name, outcomes)

    def value(self, rows: Array) -> float:
        """The slice's own metric, or NaN if that says nothing about the model."""
        outcomes, name = self._outcomes[rows], self._own.name
        if isinstance(outcomes, ClassOutcomes):
            if name in OF_ONE_CLASS and not (outcomes.truth == outcomes.positive).any():
                return math.nan
            if name == "f1_macro" and not np.ptp(outcomes.truth):
                return math.nan
        return metrics.value(name, outcomes)

    def standings(self, slices: Sequence[Array]) -> list[Standing]:
        """For the slices of one column."""
        values = [metrics.value(self.tested.name, self._outcomes[rows]) for rows in slices]
        reference = self.whole
        if self._kind == "r2":
            values = [1 - rmse**2 / float(np.var(self._outcomes.truth)) for rmse in values]
        elif self._kind in _OF_CONTRASTS and len(slices) > 1:
            reference = min(reference, float(np.average(values, weights=[*map(len, slices)])))
        return [Standing(value, reference) for value in values]

    def explanation(self) -> str:
        """Of a standing that is not plainly the slice's metric against the whole's."""
        if self._kind == "r2":
            return "A slice is judged by its errors, as a share of the variance of all of test"
        if self._kind in _OF_CONTRASTS:
            return (
                f"A slice is judged by its {self.metric.name}, against the mean over its column's "
                "slices where that is below the whole's"
            )
        return ""
