"""A split's targets, and how well models predict them."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from phasegate_hooks.contract.keys import as_list
from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.contract.metrics import Metric
from phasegate_hooks.contract.ml_keys import has_scores, predictions_key
from phasegate_hooks.ml import predicting
from phasegate_hooks.ml.formats import folder, opening
from phasegate_hooks.ml.held_out import HeldOut
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.joining import Join
from phasegate_hooks.ml.layouts import items
from phasegate_hooks.ml.layouts.reading import Layout
from phasegate_hooks.ml.predictions import is_expected
from phasegate_hooks.ml.report import Finding, Report, rows
from phasegate_hooks.ml.splits import Splits
from phasegate_hooks.ml.stats import metrics
from phasegate_hooks.ml.stats.bootstrap import Bootstrap
from phasegate_hooks.ml.stats.folds import FoldOutcomes
from phasegate_hooks.ml.stats.metrics import Array, ModelOutcomes, Outcomes
from phasegate_hooks.ml.tables.part import Expected, folded
from phasegate_hooks.ml.tables.table import Offence, Table
from phasegate_hooks.ml.tasks.task import PredictedTruth, TrivialModel, read_truth

_FEWEST_IN_FOLD = 10


class LeftOut(NamedTuple):
    """The held-out rows for which a captured script made no prediction."""

    rows: int
    total: int
    place: str
    where: str

    def __str__(self) -> str:
        return f"{self.place} leaves {self.rows:,} of {rows(self.total)} without a prediction"


class Scoring:
    """Reads all that the `wanted` metrics need. They are for one task.

    Outcomes have an entry for each of `held_out`. Ask for the model's first, since the rows that
    it has no prediction for are left out of all that follows.
    """

    def __init__(
        self, job: Job, report: Report, splits: Splits, split: str, wanted: list[Metric]
    ) -> None:
        self.splits, self.split, self.table = splits, split, splits[split]
        self._job, self._report, self._wanted = job, report, wanted
        self.task = wanted[0].task
        self.truth = read_truth(self.task, job, report, self.table, splits.target)
        self.predictions: Table | None = None
        """Those that were read last."""
        self.captured: Table | None = None
        """The model's predictions with those of the other candidates, if there are any."""
        self.left_out: LeftOut | None = None
        self._is_narrowed = False
        self._folds: Array | None = None
        self._targets, self._is_pooled = self.truth.values, False
        self._score(HeldOut.of(self.table))

    def pool(self, why: str) -> None:
        """From here on, a metric is of all folds' rows together, and no mean over the folds."""
        if self._folds is not None:
            self._report.note(f"The rows of all folds are pooled, since {why}")
        self._folds, self._is_pooled = None, True

    def narrow(self, entries: Array) -> None:
        """From here on, only those that the mask marks are scored."""
        self._is_narrowed = True
        self._score(self.held_out.only(entries))

    def bootstrap(self) -> Bootstrap:
        has_folds = self.table.folds is not None
        if has_folds:
            self._report.note("Intervals are widened, since the folds share training rows")
        return Bootstrap(self.groups, has_folds=has_folds)

    @property
    def is_on_test(self) -> bool:
        """Folds may stand for both test and validation."""
        return predictions_key(self._job.ml, self.split) == predictions_key(self._job.ml, "test")

    @cached_property
    def size(self) -> int:
        """How many distinct rows are scored."""
        return int(np.count_nonzero(np.bincount(self.held_out.rows)))

    @cached_property
    def groups(self) -> Array:
        """Each entry's group, numbered from 0. Without groups, a row and its repeats are one."""
        if (keys := self.splits.groups(self.table)) is None:
            return _numbered(self.held_out.rows)
        return np.unique(keys[self.held_out.rows], return_inverse=True)[1]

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

    def of_candidate(
        self, metric: Metric, predicted: Array | None, scores: dict[str, Array]
    ) -> ModelOutcomes | None:
        """From columns of `captured`."""
        order = self._captured_order
        outcomes = cast(PredictedTruth, self.truth).of_candidate(
            metric,
            None if predicted is None else predicted[order],
            {label: score[order] for label, score in scores.items()},
        )
        return (
            outcomes
            if outcomes is None or self._folds is None
            else FoldOutcomes(outcomes, self._folds)
        )

    def of_earlier(self, tables: list[Table], picks: Array) -> Outcomes:
        truth = cast(PredictedTruth, self.truth)
        return self._by_fold(truth.of_earlier(tables, picks, self._wanted))

    def of_rival(self, layout: Layout) -> Outcomes:
        table = self._read(layout)
        order = self._order(table)
        self._require_all(
            table, order, "give it a prediction for each row that the model has one for"
        )
        return self._by_fold(self.truth.outcomes(table, order, self._wanted))

    def trivial_models(self) -> list[TrivialModel]:
        """Those that predict a constant, taken from train."""
        models = self.truth.trivial_models(self.splits["train"], self._wanted)
        return [TrivialModel(name, self._by_fold(outcomes)) for name, outcomes in models]

    def value(self, metric: Metric, outcomes: Outcomes) -> float:
        if math.isfinite(value := metrics.value(metric.name, outcomes)):
            return value
        cause = f"{metric.name} is undefined on {self.table.shown}"
        fix = f"mend that, or choose another metric in {ML_FILE}"
        raise Finding(f"{cause}: {outcomes.why_undefined(metric.name)}", fix)

    def reportable(self, metric: Metric, outcomes: Outcomes) -> list[float]:
        """The metric, and with folds also that of all their rows together."""
        pooled = [outcomes.pooled] if isinstance(outcomes, FoldOutcomes) else []
        return [self.value(metric, it) for it in (outcomes, *pooled)]

    def trivial_value(self, metric: Metric, model: TrivialModel) -> float:
        """What is undefined counts as 0, unless 0 would be perfect."""
        if metric.side == "max":
            return self.value(metric, model.outcomes)
        if math.isfinite(found := metrics.value(metric.name, model.outcomes)):
            return found
        if metric.function and "raised" in (why := model.outcomes.why_undefined(metric.name)):
            cause = f"{metric.name} of predicting {model.name} is unknown: {why}"
            raise Finding(cause, "mend it, or make it return nan where all predictions are equal")
        return 0.0

    def best(self, metric: Metric, models: list[TrivialModel]) -> tuple[TrivialModel, float]:
        scored = ((model, self.trivial_value(metric, model)) for model in models)
        return max(scored, key=lambda it: metric.gain(it[1], 0))

    def _of_model(self) -> Outcomes:
        job, key = self._job, predictions_key(self._job.ml, self.split)
        if is_blind := bool(job.get("predict")) and self.table.folds is None:
            file = predicting.output(job, self.split, self.table, self.splits.target)
            table = opening.single(self.splits.engine, file, Expected(also=is_expected))
        else:
            table = self._read(Layout.of(key, job.need(key)))
        if table.marks.get("candidates"):
            self.captured, table = table, _without_candidates(table)
        self.predictions, order = table, self._order(table, is_blind=is_blind)
        if (place := table.marks.get("leftOutAt")) and (order < 0).any():
            self._leave_out(order < 0, place)
            order = order[order >= 0]
        self._require_all(table, order, "record the run again")
        is_in_order = np.array_equal(order, np.arange(table.size))
        self._captured_order = slice(None) if is_in_order else order
        return self.truth.outcomes(table, order, self._wanted)

    def _score(self, held_out: HeldOut) -> None:
        self.held_out, self.truth.values = held_out, self._targets[held_out.rows]
        is_folded = held_out.folds is not None and not self._is_pooled
        self._folds = _numbered(held_out.folds) if is_folded else None
        if self._folds is not None and np.bincount(self._folds).min() < _FEWEST_IN_FOLD:
            self.pool(f"a fold has fewer than {_FEWEST_IN_FOLD} rows")

    def _leave_out(self, is_lacking: Array, place: str) -> None:
        where = self._marked(is_lacking).where
        self.left_out = LeftOut(int(is_lacking.sum()), len(is_lacking), place, where)
        self._report.note(f"Only the rows that have a prediction count: {self.left_out}")
        self.narrow(~is_lacking)

    def _require_all(self, predictions: Table, order: Array, fix: str) -> None:
        if (order < 0).any():
            lacking = self._marked(order < 0)
            cause = f"{predictions.shown} has no prediction for {rows(lacking.rows)}"
            raise Finding(f"{cause} of {self.table.shown}", fix, lacking.where)

    def _marked(self, entries: Array) -> Offence:
        counts = np.bincount(self.held_out.rows[entries], minlength=self.table.size)
        return self.table.marked(counts > 0)

    def _read(self, layout: Layout) -> Table:
        if has_scores(self._job.ml):
            return self.splits.reader.scores(layout, [it.name for it in self._wanted])
        return self.splits.reader.predictions(layout, is_expected)

    def _order(self, predictions: Table, *, is_blind: bool = False) -> Array:
        """For each entry, the index of its prediction, or -1 where a capture has none."""
        split, ids = self.table, self.splits.roles("id", self.table)
        if has_scores(self._job.ml):
            texts = [*map(folded, as_list(self._job.get("columns.text")))]
            owners = items.owners(split, predictions, ids, texts)
            if not items.is_log(predictions):
                aside = [*(self._job.get("accept") or ()), *(self._job.get("columns.ignore") or ())]
                items.refuse_false_repeats(predictions, owners, {*map(folded, aside)})
            return owners
        # A rival need not predict the rows that the model was spared.
        is_partial = self.left_out and ids and all(map(predictions.has, ids))
        if is_partial or predictions.marks.keys() & {"fold", "leftOutAt"}:
            if not ids:
                raise self._job.lacks("columns.id")
            return self.held_out.matched(split, predictions, ids, may_have_more=self._is_narrowed)
        return self._joined(predictions, ids, is_blind)[self.held_out.rows]

    def _joined(self, predictions: Table, ids: list[str], is_blind: bool) -> Array:
        """For each row of the split, the index of its one prediction."""
        split = self.table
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


def _without_candidates(table: Table) -> Table:
    """Read once, since each query on a file of a thousand columns is slow to plan."""
    part = table.parts[0]
    own = [it for it in part.columns if not it.name.startswith("candidate_")]
    stored = table.extract(lambda cells: {it.sql: it.sql for it in own})
    return table.with_parts([replace(part, source=stored.name, columns=own, is_columnar=False)])


def _numbered(values: Any) -> Array:
    """Whole numbers from 0, in the same order and without gaps."""
    return np.asarray((np.cumsum(np.bincount(values) > 0, dtype=np.int32) - 1)[values])
