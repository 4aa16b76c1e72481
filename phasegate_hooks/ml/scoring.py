"""A split's targets, and how well models predict them."""

import math
from functools import cached_property

import numpy as np

from phasegate_hooks.contract.keys import as_list
from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.contract.metrics import Metric
from phasegate_hooks.contract.ml_keys import has_scores, predictions_key
from phasegate_hooks.ml import predicting
from phasegate_hooks.ml.formats import folder, opening
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.joining import Join
from phasegate_hooks.ml.layouts import items
from phasegate_hooks.ml.layouts.reading import Layout
from phasegate_hooks.ml.predictions import is_expected
from phasegate_hooks.ml.report import Finding, Report
from phasegate_hooks.ml.splits import Splits
from phasegate_hooks.ml.stats import metrics
from phasegate_hooks.ml.stats.folds import FoldOutcomes
from phasegate_hooks.ml.stats.metrics import Array, Outcomes
from phasegate_hooks.ml.tables.part import Expected, folded
from phasegate_hooks.ml.tables.table import Table
from phasegate_hooks.ml.tasks.task import TrivialModel, read_truth

_FEWEST_IN_FOLD = 10


class Scoring:
    """Reads all that the `wanted` metrics need. They are for one task."""

    def __init__(
        self, job: Job, report: Report, splits: Splits, split: str, wanted: list[Metric]
    ) -> None:
        self.splits, self.split, self.table = splits, split, splits[split]
        self._job, self._report, self._wanted = job, report, wanted
        self._truth = read_truth(wanted[0].task, job, report, self.table, splits.target)
        self.predictions: Table | None = None
        """Those that were read last."""
        self._folds = self.table.folds
        if self._folds is not None and np.bincount(self._folds).min() < _FEWEST_IN_FOLD:
            self.pool(f"a fold has fewer than {_FEWEST_IN_FOLD} rows")

    def pool(self, why: str) -> None:
        """From here on, a metric is of all folds' rows together, and no mean over the folds."""
        if self._folds is not None:
            self._report.note(f"The rows of all folds are pooled, since {why}")
        self._folds = None

    def note_on_interval(self) -> None:
        if self.table.folds is not None:
            self._report.note(
                "An interval from cross-validation is too narrow, as folds share training rows"
            )

    @cached_property
    def groups(self) -> Array:
        """Each row's group, numbered from 0."""
        if (keys := self.splits.groups(self.table)) is None:
            return np.arange(self.table.size, dtype=np.int32)
        return np.unique(keys, return_inverse=True)[1]

    def of_model(self) -> Outcomes:
        outcomes = self._of_model()
        if self._folds is None:
            return outcomes
        folded = FoldOutcomes(outcomes, self._folds)
        if undefined := [it.name for it in self._wanted if not folded.is_defined(it.name)]:
            self.pool(f"{undefined[0]} is undefined in a fold")
            return outcomes
        self._report.note(f"Each metric is the mean over {self._folds.max() + 1} folds")
        return folded

    def of_rival(self, path: str) -> Outcomes:
        return self._by_fold(self._of_file(Layout.of("against", path)))

    def trivial_models(self) -> list[TrivialModel]:
        """Those that predict a constant, taken from train."""
        models = self._truth.trivial_models(self.splits["train"], self._wanted)
        return [TrivialModel(name, self._by_fold(outcomes)) for name, outcomes in models]

    def value(self, metric: Metric, outcomes: Outcomes) -> float:
        if math.isfinite(value := metrics.value(metric.name, outcomes)):
            return value
        cause = f"{metric.name} is undefined on {self.table.shown}"
        fix = f"mend that, or choose another metric in {ML_FILE}"
        raise Finding(f"{cause}: {outcomes.why_undefined(metric.name)}", fix)

    def trivial_value(self, metric: Metric, model: TrivialModel) -> float:
        """What is undefined counts as 0, unless 0 would be perfect."""
        if metric.side == "max":
            return self.value(metric, model.outcomes)
        found = metrics.value(metric.name, model.outcomes)
        return found if math.isfinite(found) else 0.0

    def best(self, metric: Metric, models: list[TrivialModel]) -> tuple[TrivialModel, float]:
        scored = ((model, self.trivial_value(metric, model)) for model in models)
        return max(scored, key=lambda it: metric.gain(it[1], 0))

    def _of_model(self) -> Outcomes:
        job, key = self._job, predictions_key(self._job.ml, self.split)
        if not job.get("predict") or self.table.folds is not None:
            return self._of_file(Layout.of(key, job.need(key)))
        file = predicting.output(job, self.split, self.table, self.splits.target)
        table = opening.single(self.splits.engine, file, Expected(also=is_expected))
        self.predictions = table
        return self._truth.outcomes(table, self._order(table, is_blind=True), self._wanted)

    def _of_file(self, layout: Layout) -> Outcomes:
        reader = self.splits.reader
        self.predictions = table = (
            reader.scores(layout, [it.name for it in self._wanted])
            if has_scores(self._job.ml)
            else reader.predictions(layout, is_expected)
        )
        return self._truth.outcomes(table, self._order(table, is_blind=False), self._wanted)

    def _order(self, predictions: Table, *, is_blind: bool) -> Array:
        """For each row of the split, the index of its prediction."""
        split, ids = self.table, self.splits.roles("id", self.table)
        if has_scores(self._job.ml):
            texts = [*map(folded, as_list(self._job.get("columns.text")))]
            owners = items.owners(split, predictions, ids, texts)
            if not items.is_log(predictions):
                aside = [*(self._job.get("accept") or ()), *(self._job.get("columns.ignore") or ())]
                items.refuse_false_repeats(predictions, owners, {*map(folded, aside)})
            return owners
        join = Join(split, predictions, "prediction")
        if (order := join.by_id(ids)) is not None:
            return order
        if lacking := [name for name in ids if not predictions.has(name)]:
            self._report.note(
                f"Joined by order, since {predictions.shown} has no {split.spelt(lacking)}"
            )
        if split.paths and is_blind and split.size == predictions.size:
            return np.argsort(np.argsort([folder.blind_name(path) for path in split.paths]))
        return join.by_order(ids, [*filter(is_expected, predictions.names)], self.splits.target)

    def _by_fold(self, outcomes: Outcomes) -> Outcomes:
        return outcomes if self._folds is None else FoldOutcomes(outcomes, self._folds)
