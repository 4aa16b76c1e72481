"""The target is a number."""

from collections.abc import Iterator

import numpy as np

from phasegate_hooks.contract.metrics import Metric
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
        self._target = target
        self.values = numbers(table, target)

    def outcomes(self, predictions: Table, order: Array, wanted: list[Metric]) -> NumberOutcomes:
        column = predictions.column("prediction", "the predicted number")
        return NumberOutcomes(self.values, numbers(predictions, column)[order])

    def of_candidate(
        self, metric: Metric, predicted: Array | None, scores: dict[str, Array]
    ) -> NumberOutcomes | None:
        return None if predicted is None else NumberOutcomes(self.values, predicted)

    def trivial_models(self, train: Table, wanted: list[Metric]) -> Iterator[TrivialModel]:
        seen = numbers(train, self._target)
        for name, value in (("the mean", seen.mean()), ("the median", np.median(seen))):
            constant = np.broadcast_to(value, self.values.shape)
            yield TrivialModel(name, NumberOutcomes(self.values, constant))

    def check_later(self, split: Table) -> None:
        numbers(split, self._target)
