"""The functions among the metrics that a check wants."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from phasegate_hooks.contract.metrics import Metric
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.labels import Classes
from phasegate_hooks.ml.stats.functions import OwnMetric
from phasegate_hooks.ml.stats.metrics import Array


class OwnMetrics:
    """Starts each function's process when it is first wanted."""

    def __init__(self, job: Job, classes: Classes | None = None) -> None:
        self._job = job
        self._labels: Callable[[], Array] | None = None
        if classes is not None:
            self._labels = lambda: _as_labels([*classes.codes])
        self._started: dict[str, OwnMetric] = {}

    def among(self, wanted: list[Metric]) -> dict[str, OwnMetric]:
        for metric in wanted:
            if metric.function and metric.name not in self._started:
                from phasegate_hooks.ml.functions.calling import Caller

                caller = Caller(self._job, metric)
                self._started[metric.name] = OwnMetric(caller, metric.takes_score, self._labels)
        return self._started


def _as_labels(names: list[str]) -> Array:
    """Numbers if all are spelt as numbers are, and otherwise text."""
    for type in (int, float):
        with suppress(ValueError):
            if all(str(type(name)).removesuffix(".0") == name for name in names):
                return np.array([*map(type, names)])
    return np.array(names)
