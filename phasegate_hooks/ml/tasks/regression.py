"""The target is a number."""

from collections.abc import Iterator

import numpy as np

from phasegate_hooks.contract.metrics import Metric
from phasegate_hooks.ml.functions.metrics import OwnMetrics
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.labels import numbers
from phasegate_hooks.ml.report import Report
from phasegate_hooks.ml.stats.metrics import Array
from phasegate_hooks.ml.stats.regression import NumberOutcomes
from phasegate_hooks.ml.tables.table import Table
from phasegate_hooks.ml.tasks.task import TrivialModel


class Truth:
    is_class = False

    def __init__(self, job: Job, report: Report, table: Table, target: str) -> None:
        self._target, self._own = target, OwnMetrics(job)
        self.values = numbers(table, target)

    def outcomes(self, predictions: Table, order: Array, wanted: list[Metric]) -> NumberOutcomes:
        column = predictions.column("prediction", "the predicted number")
        return self._outcomes(numbers(predictions, column)[order], wanted)

    def of_candidate(
        self, metric: Metric, predicted: Array | None, scores: dict[str, Array]
    ) -> NumberOutcomes | None:
        return None if predicted is None else self._outcomes(predicted, [metric])

    def of_earlier(self, tables: list[Table], picks: Array, wanted: list[Metric]) -> NumberOutcomes:
        earlier = np.concatenate([numbers(table, self._target) for table in tables])
        return self._outcomes(earlier[picks], wanted)

    def trivial_models(self, train: Table, wanted: list[Metric]) -> Iterator[TrivialModel]:
        seen = numbers(train, self._target)
        for name, value in (("the mean", seen.mean()), ("the median", np.median(seen))):
            constant = np.broadcast_to(value, self.values.shape)
            yield TrivialModel(name, self._outcomes(constant, wanted))

    def check_later(self, split: Table) -> None:
        numbers(split, self._target)

    def _outcomes(self, predicted: Array, wanted: list[Metric]) -> NumberOutcomes:
        return NumberOutcomes(self.values, predicted, self._own.among(wanted))
