"""A split's labels, and what models predict for it."""

import math
from functools import cached_property

import numpy as np

from phasegate_hooks.contract.builtins import ML_FILE
from phasegate_hooks.ml import joining, labels, predictions
from phasegate_hooks.ml.bars import Metric
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.report import Finding, Report
from phasegate_hooks.ml.splits import Splits
from phasegate_hooks.ml.stats import metrics
from phasegate_hooks.ml.stats.metrics import Array, Outcomes
from phasegate_hooks.ml.tables import folder, opening
from phasegate_hooks.ml.tables.table import Table

_ONE_CLASS_FIX = "use f1_macro, f1_weighted or balanced_accuracy, or name one class as positive"


class Evaluation:
    """Reads all that the `wanted` metrics need. They are for one task."""

    def __init__(
        self, job: Job, report: Report, splits: Splits, split: str, wanted: list[Metric]
    ) -> None:
        self.splits, self.split, self.table = splits, split, splits[split]
        self._job, self._report, self._wanted = job, report, wanted
        self.classes = labels.Classes()
        self.truth = self.labels_of(self.table)
        self._known = len(self.classes)

    def labels_of(self, table: Table) -> Array:
        if self._wanted[0].task == "regression":
            return labels.numbers(table, self.splits.target)
        return self.classes.read(table, self.splits.target)

    @cached_property
    def groups(self) -> Array:
        """Each row's group, numbered from 0."""
        if (keys := self.splits.groups(self.table)) is None:
            return np.arange(self.table.size)
        return np.unique(keys, return_inverse=True)[1]

    def of_model(self) -> Outcomes:
        if not self._job.get("predict"):
            return self.of_file(self._job.need(f"predictions.{self.split}"))
        from phasegate_hooks.ml import predicting

        file = predicting.output(self._job, self.split, self.table, self.splits.target)
        return self._of(opening.single(self.splits.engine, file, predictions.is_expected), True)

    def of_file(self, path: str) -> Outcomes:
        engine = self.splits.engine
        return self._of(opening.table(engine, path, predictions.is_expected, folder.Names()), False)

    def outcomes(self, predicted: Array | None, scores: dict[int, Array]) -> Outcomes:
        """`scores` has every class, or the positive one alone."""
        needs_positive = any(it.name in metrics.OF_ONE_CLASS for it in self._wanted)
        if len(scores) == 2:
            needs_positive |= any(it.name == "average_precision" for it in self._wanted)
            # For the other metrics, either class gives the same.
            label = self.positive() if needs_positive else max(scores)
            scores = {label: scores[label]}
        positive = self.positive() if needs_positive else None
        return Outcomes(self.truth, predicted, scores, len(self.classes), positive)

    def positive(self) -> int:
        names = list(self.classes.codes)[: self._known]
        given = self._job.get("positive")
        if given is None and not {*names} <= {"0", "1"}:
            if len(names) <= 2:
                raise self._job.lacks("positive")
            cause = (
                f"a metric for two classes is asked for, but {self.table.shown} has {len(names)}"
            )
            raise Finding(cause, f"in {ML_FILE}, {_ONE_CLASS_FIX}")
        name = labels.class_name(1 if given is None else given)
        if name not in names and len(names) > 1:
            cause = f"no row of {self.table.shown} has the label that positive names"
            raise Finding(cause, f"in {ML_FILE}, spell positive as the target does")
        return self.classes.code(name)

    def value(self, metric: Metric, outcomes: Outcomes) -> float:
        if math.isfinite(value := metrics.value(metric.name, outcomes)):
            return value
        why = metrics.why_undefined(metric.name, outcomes)
        fix = f"mend that, or choose another metric in {ML_FILE}"
        raise Finding(f"{metric.name} is undefined on {self.table.shown}: {why}", fix)

    def _of(self, table: Table, is_blind: bool) -> Outcomes:
        id_column = self.splits.role("id", self.table)
        order = joining.order(self._report, self.table, table, id_column, is_blind)
        if self._wanted[0].task == "regression":
            return Outcomes(self.truth, predictions.numbers(table)[order])
        predicted = predictions.predicted_classes(self._report, table, self.classes, self._known)
        scores = self._scores(table)
        if predicted is None:
            predicted = self._likeliest(scores)
        for metric in self._wanted:
            needs_scores = metric.needs == "score"
            if (not scores) if needs_scores else predicted is None:
                raise predictions.lacks(table, metric.name, needs_scores, self._known <= 2)
        ordered = {label: score[order] for label, score in scores.items()}
        return self.outcomes(None if predicted is None else predicted[order], ordered)

    def _scores(self, table: Table) -> dict[int, Array]:
        is_needed = "prediction" not in table.names or any(
            it.needs == "score" for it in self._wanted
        )
        if "score" not in table.names:
            return (
                predictions.scores_by_class(table, self.classes, self._known) if is_needed else {}
            )
        if not is_needed:
            # A NaN here means that the model broke on that row, whatever it predicts.
            labels.numbers(table, "score")
            return {}
        if self._known > 2 and self._job.get("positive") is None:
            return predictions.scores_by_class(table, self.classes, self._known)
        return {self.positive(): predictions.probabilities(table, "score")}

    def _likeliest(self, scores: dict[int, Array]) -> Array | None:
        if len(scores) > 1:
            return np.asarray(np.take(list(scores), np.argmax(list(scores.values()), axis=0)))
        if not scores or self._known > 2:
            return None
        ((positive, score),) = scores.items()
        if len(self.classes) == 1:
            # Only positive rows are here, so the other class has no name.
            self.classes.code("")
        return np.where(score > 0.5, positive, 0 if positive else 1)
