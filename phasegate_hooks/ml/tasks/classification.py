"""The target is a class. Predictions give a class, scores, or both."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from phasegate_hooks.contract.layout import ML_FILE
from phasegate_hooks.contract.metrics import Metric
from phasegate_hooks.ml import labels
from phasegate_hooks.ml import predictions as columns
from phasegate_hooks.ml.functions.metrics import OwnMetrics
from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.report import Finding, Report, rows
from phasegate_hooks.ml.stats.classification import (
    OF_ONE_CLASS,
    SINGLE_EPSILON,
    ClassOutcomes,
    needs_probabilities,
    takes_scores,
)
from phasegate_hooks.ml.stats.metrics import Array
from phasegate_hooks.ml.stats.rankings import RANKINGS
from phasegate_hooks.ml.tables.table import Table
from phasegate_hooks.ml.tasks.task import TrivialModel

_ONE_CLASS_FIX = "use f1_macro, f1_weighted or balanced_accuracy, or name one class as positive"


class Truth:
    is_class = True

    def __init__(self, job: Job, report: Report, table: Table, target: str) -> None:
        self._job, self._report, self._table, self._target = job, report, table, target
        self._classes = labels.Classes.of(table, target)
        self.values = self._classes.read(table, target)
        labels.refuse_multi_label(table, target, [*self._classes.codes])
        self._known = len(self._classes)
        """How many classes this split has. Those met later get higher numbers."""
        self._own = OwnMetrics(job, self._classes)

    def outcomes(self, predictions: Table, order: Array, wanted: list[Metric]) -> ClassOutcomes:
        predicted = columns.predicted_classes(self._report, predictions, self._classes, self._known)
        scores = self._scores(predictions, wanted)
        if predicted is None and not all(takes_scores(it) for it in wanted):
            if len(scores) == 1 and "score" in predictions.names:
                fix = "add a prediction column, since only a probability has a known threshold"
                columns.require_probabilities(
                    predictions, "score", next(iter(scores.values())), fix
                )
            predicted = self._likeliest(scores)
        for metric in wanted:
            if metric.takes_score and (not scores or 1 < len(scores) < self._known):
                cause = f"{metric.name} takes a score, which {predictions.shown} lacks"
                raise Finding(cause, "give it a score column, or a score_LABEL for each class")
            if (not scores) if takes_scores(metric) else predicted is None:
                raise columns.lacks(predictions, metric.name, self._known <= 2)
        ordered = {label: score[order] for label, score in scores.items()}
        self._note_absent_classes(scores, wanted)
        found = self._outcomes(None if predicted is None else predicted[order], ordered, wanted)
        return replace(found, epsilon=SINGLE_EPSILON) if columns.are_single(predictions) else found

    def code(self, label: str) -> int:
        return self._classes.code(label)

    def of_candidate(
        self, metric: Metric, predicted: Array | None, scores: dict[str, Array]
    ) -> ClassOutcomes | None:
        by_code = {self.code(label): score for label, score in scores.items()}
        lowest = min((score.min() for score in scores.values()), default=0)
        highest = max((score.max() for score in scores.values()), default=1)
        are_margins = lowest < 0 or highest > 1 + SINGLE_EPSILON * 8
        if not np.isfinite(lowest + highest) or (are_margins and needs_probabilities(metric.name)):
            return None
        if predicted is None and not takes_scores(metric):
            predicted = self._likeliest(by_code, 0 if are_margins else 0.5)
        if (not scores) if takes_scores(metric) else predicted is None:
            return None
        try:
            if _is_of_positive_score(metric) and len(scores) == 1:
                ((label, score),) = by_code.items()
                if label != self._positive():
                    by_code = {self._positive(): -score if are_margins else 1 - score.astype(float)}
            return replace(self._outcomes(predicted, by_code, [metric]), epsilon=SINGLE_EPSILON)
        except Finding:  # The script computed a metric of one class, and ml.yml names none.
            return None

    def of_earlier(self, tables: list[Table], picks: Array, wanted: list[Metric]) -> ClassOutcomes:
        earlier = np.concatenate([self._classes.read(it, self._target) for it in tables])[picks]
        scored = range(len(self._classes)) if any(map(takes_scores, wanted)) else ()
        return self._outcomes(earlier, {code: (earlier == code) * 1.0 for code in scored}, wanted)

    def trivial_models(self, train: Table, wanted: list[Metric]) -> Iterator[TrivialModel]:
        def constant(value: float) -> Array:
            return np.broadcast_to(value, self.values.shape)

        seen = self._classes.read(train, self._target)
        shares = np.bincount(seen, minlength=len(self._classes)) / len(seen)
        prior = {label: constant(share) for label, share in enumerate(shares)}
        by_frequency = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)].tolist()
        first = self._outcomes(constant(by_frequency[0]), prior, wanted)
        yield TrivialModel("the prior", first)
        # Of the classes that are not positive, the split's commonest does best by any metric.
        counts = np.bincount(self.values, minlength=len(shares))
        commonest = max(by_frequency, key=counts.__getitem__)
        rivals = [label for label in by_frequency if label in (commonest, first.positive)]
        for label in by_frequency if len(shares) == 2 else rivals:
            certain = dict.fromkeys(prior, constant(0.0)) | {label: constant(1.0)}
            yield TrivialModel("one class", self._outcomes(constant(label), certain, wanted))

    def check_later(self, split: Table) -> None:
        ours, theirs = (it.classes(self._target) for it in (self._table, split))
        if ours and theirs and ours[: len(theirs)] != theirs[: len(ours)]:
            cause = f"{split.shown} numbers its classes otherwise than {self._table.shown} does"
            self._report.fail(cause, "save all splits with the same class names, in one order")
        codes = self._classes.read(split, self._target)
        shown, new = split.faulty(self._target, codes >= self._known)
        if new.rows:
            cause = f"{shown} has a class that {self._table.shown} lacks, in {rows(new.rows)}"
            fix = "spell the labels alike in all splits, or split again by class"
            self._report.fail(cause, fix, new.where)

    def _note_absent_classes(self, scores: dict[int, Array], wanted: list[Metric]) -> None:
        ranked = [it.name for it in wanted if it.name in RANKINGS]
        if ranked and len(scores) > max(self._known, 2):
            lacks = f"{self._table.shown} has no row of {len(scores) - self._known:,} of the"
            self._report.note(
                f"{lacks} {len(scores):,} classes, so {ranked[0]} is the mean over the rest"
            )

    def _outcomes(
        self, predicted: Array | None, scores: dict[int, Array], wanted: list[Metric]
    ) -> ClassOutcomes:
        """`scores` has every class, or the positive one alone."""
        needs_positive = any(it.name in OF_ONE_CLASS for it in wanted)
        if len(scores) == 2:
            needs_positive |= any(map(_is_of_positive_score, wanted))
            # For the other metrics, either class gives the same.
            label = self._positive() if needs_positive else max(scores)
            scores = {label: scores[label]}
        positive = self._positive() if needs_positive else None
        return ClassOutcomes(
            self.values,
            predicted,
            scores,
            len(self._classes),
            positive,
            own=self._own.among(wanted),
        )

    def _scores(self, table: Table, wanted: list[Metric]) -> dict[int, Array]:
        if "prediction" in table.names and not any(takes_scores(it) for it in wanted):
            if "score" in table.names:
                # A NaN here means that the model broke on that row, whatever it predicts.
                labels.numbers(table, "score")
            return {}
        if "score" not in table.names or (self._known > 2 and self._job.get("positive") is None):
            return columns.scores_by_class(self._report, table, self._classes, self._known, wanted)
        return {self._positive(): columns.score(table, "score", wanted)}

    def _positive(self) -> int:
        names = list(self._classes.codes)[: self._known]
        given = self._job.get("positive")
        if given is None and not {*names} <= {"0", "1"}:
            if len(names) <= 2:
                raise self._job.lacks("positive")
            cause = (
                f"a metric for two classes is asked for, but {self._table.shown} has {len(names)}"
            )
            raise Finding(cause, f"in {ML_FILE}, {_ONE_CLASS_FIX}")
        name = self._classes.name_of(str(1 if given is None else given))
        if name not in names and len(names) > 1:
            cause = f"no row of {self._table.shown} has the label that positive names"
            raise Finding(cause, f"in {ML_FILE}, spell positive as the target does")
        return self._classes.code(name)

    def _likeliest(self, scores: dict[int, Array], threshold: float = 0.5) -> Array | None:
        if len(scores) > 1:
            return np.asarray(np.take(list(scores), np.argmax(list(scores.values()), axis=0)))
        if not scores or self._known > 2:
            return None
        ((positive, score),) = scores.items()
        if len(self._classes) == 1:
            # Only positive rows are here, so the other class has no name.
            self._classes.code("")
        return np.where(score > threshold, positive, 0 if positive else 1)


def _is_of_positive_score(metric: Metric) -> bool:
    return metric.takes_score or metric.name == "average_precision"
