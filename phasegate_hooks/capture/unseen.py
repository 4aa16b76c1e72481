"""Predictions that no adapter saw being made, as by a blend, a vote or another library.

Their scoring was seen, so their rows are those of the labels. Only a blind run can vouch for them.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from phasegate_hooks.capture import conversions, events, likeness
from phasegate_hooks.capture.events import Scored, Table
from phasegate_hooks.capture.fits import Training
from phasegate_hooks.capture.held_out import HeldOut, Parts
from phasegate_hooks.capture.labels import Labels
from phasegate_hooks.capture.rows import Rows, is_first
from phasegate_hooks.capture.scorings import Scoring, Scorings, values_of
from phasegate_hooks.capture.trials import (
    CLASSIFICATION,
    REGRESSION,
    Trial,
    are_classes,
    of_two_classes,
)
from phasegate_hooks.probe.cells import Array

_LATEST = 20


class Unseen:
    def __init__(
        self, rows: Rows, parts: Parts, labels: Labels, scorings: Scorings, seen: Sequence[Trial]
    ) -> None:
        self._rows, self._parts, self._labels, self._scorings = rows, parts, labels, scorings
        self._seen = [trial for trial in seen if not trial.held.is_training]
        self._templates: dict[Table, Trial | None] = {}

    def trials(self, calls: Sequence[Scored]) -> Iterator[Trial]:
        """Classes and scores that are scored one after the other are taken for one model's."""
        last: dict[Table, Trial] = {}
        for call in calls:
            first, second = filter(None, call.sides)
            for labels, given in ((first, second), (second, first)):
                if labels.width == 1 and (template := self._template(labels, call)):
                    trial = _with_values(template, call, values_of(given), last.get(labels))
                    if trial and trial is not last.get(labels):
                        last[labels] = trial
                        yield trial
                    break

    def _template(self, labels: Table, call: Scored) -> Trial | None:
        """A trial of the rows whose labels these are, still without predictions."""
        if labels not in self._templates:
            self._templates[labels] = self._like_a_seen_one(labels, call) or self._new(labels, call)
        return self._templates[labels]

    def _like_a_seen_one(self, labels: Table, call: Scored) -> Trial | None:
        earlier = [trial for trial in self._seen if trial.made_at < call.at][-_LATEST:]
        for trial in reversed(earlier):
            if likeness.are_equal(trial.scored_truth, labels.column()):
                held = HeldOut(trial.ids, call.site, True, trial.held.split, trial.held.left_out)
                found = Trial(None, held, trial.training, trial.truth, trial.task, call, call.at)
                found.label_name, found.answers = trial.label_name, trial.answers
                return found
        return None

    def _new(self, labels: Table, call: Scored) -> Trial | None:
        ids = self._scorings.ids_of(labels)
        if ids is None or not is_first(ids).all():
            return None
        others = self._training_rows(ids, call)
        if others is None:
            return None
        held = HeldOut(ids, call.site, True)
        if part := self._parts.part_of(ids, self._rows.mask(others), call.at):
            held.split, held.left_out = part.split, part.ids[~self._rows.mask(ids)[part.ids]]
        column = self._column(ids, labels.column(), np.concatenate([held.left_out, others]))
        if column is None:
            return None
        values, name = column
        is_labelled = ~likeness.is_missing(values)
        rest, own = np.split(is_labelled, [len(held.left_out)])
        truth = np.concatenate([labels.column(), values[: len(rest)][rest]])
        training = Training(others[own], values[len(rest) :][own])
        held.left_out = held.left_out[rest]
        return Trial(None, held, training, truth, "", call, call.at, label_name=name)

    def _training_rows(self, ids: Array, call: Scored) -> Array | None:
        """Those beside the held-out ones. None if these are themselves the training rows."""
        rows, own = self._rows, self._rows.mask(ids)
        splits = [split for split in rows.divided if split.at < call.at][-_LATEST:]
        for split in sorted(splits, key=lambda split: (split.how == "sample", -split.at)):
            parts = [rows.divided[split][part] for part in split.parts]
            if split.how == "sample":
                parts.sort(key=len, reverse=True)
            if own[parts[1]].sum() == len(ids):
                return parts[0]
            if own[parts[0]].sum() == len(ids) == len(parts[0]) and len(parts[1]):
                return None
        source = rows.origins_of(ids)[0].table
        every = rows.ids[source]
        if len(ids) <= len(every) / 2:
            return np.asarray(every[~own[every]])
        reads = (origin.table for origin in rows.origins if isinstance(origin.event, events.Read))
        alike = [t for t in reads if (t.names, t.width) == (source.names, source.width)]
        larger = [table for table in alike if len(table) > len(source)]
        return rows.ids[larger[0]] if larger else None

    def _column(self, ids: Array, scored: Array, wanted: Array) -> tuple[Array, str | None] | None:
        """The labels of other rows, from the column that has those which were scored."""
        for held in self._labels.like(Training(ids, scored), wanted, None):
            if held.to_model:
                is_same = held.to_model is conversions.unchanged
                return held.to_model(held.values), held.name if is_same else None
        return None


def _with_values(template: Trial, call: Scored, values: Array, last: Trial | None) -> Trial | None:
    truth = template.scored_truth
    task = template.task or call.task or REGRESSION
    classes = np.unique(np.concatenate([truth, template.training.labels]))
    is_prediction = values.ndim == 1 and (task == REGRESSION or are_classes(values, classes))
    if is_prediction and likeness.is_numeric(values) != likeness.is_numeric(truth):
        return None
    scores = None
    if not is_prediction:
        scores = of_two_classes(values) if values.ndim == 1 else values
        if task != CLASSIFICATION or scores.shape[1] != len(classes):
            return None
    if last and _belongs_to(last, values if is_prediction else None, scores):
        trial = last
    else:
        trial = Trial(None, template.held, template.training, template.truth, task, call, call.at)
        trial.label_name, trial.answers = template.label_name, template.answers
        trial.classes = classes if task == CLASSIFICATION else trial.classes
    trial.prediction = values if is_prediction else trial.prediction
    trial.scores = trial.scores if scores is None else scores
    trial.by, trial.made_at = call, call.at
    trial.scorings = [*trial.scorings, Scoring(call, (), trial.ids, truth, values, {}, True)]
    return trial


def _belongs_to(trial: Trial, prediction: Array | None, scores: Array | None) -> bool:
    """The same values again, or classes that follow from its scores."""
    for known, new in ((trial.prediction, prediction), (trial.scores, scores)):
        if known is not None and new is not None:
            return likeness.are_equal(known.ravel(), new.ravel())
    classes = trial.prediction if prediction is None else prediction
    matrix = trial.scores if scores is None else scores
    assert classes is not None
    assert matrix is not None
    if matrix.shape[1] > 2:
        return likeness.renames(matrix.argmax(axis=1), classes)
    return likeness.keeps_order(matrix[:, 1], likeness.ranks(classes))


def is_constant(trial: Trial) -> bool:
    """Then it is a baseline, and nobody's result."""
    given = (values for values in (trial.prediction, trial.scores) if values is not None)
    return all(np.all(values == values[0]) for values in given)
