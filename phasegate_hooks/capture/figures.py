"""Our own figure for a trial, and why the script's differs where it does."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from phasegate_hooks.basics.text import counted
from phasegate_hooks.capture import likeness
from phasegate_hooks.capture.events import Scored
from phasegate_hooks.capture.rows import distinct
from phasegate_hooks.capture.scorings import Scoring
from phasegate_hooks.capture.trials import REGRESSION, Trial
from phasegate_hooks.contract.metrics import METRICS
from phasegate_hooks.ml.stats import classification, metrics
from phasegate_hooks.ml.stats.classification import ClassOutcomes
from phasegate_hooks.ml.stats.regression import NumberOutcomes
from phasegate_hooks.probe.cells import Array
from phasegate_hooks.probe.locating import positions_in

# Libraries compute in float32, and clip probabilities in their own ways.
_TOLERANCE = 1e-4


class Difference(NamedTuple):
    call: Scored
    ours: float
    cause: str | None
    """None if none is known."""


def figure(trial: Trial, metric: str, positive: object = None) -> float:
    """NaN if it is undefined, or if the trial lacks the scores for it."""
    return figure_for(trial, trial.scored_truth, metric, positive)


def figure_for(trial: Trial, truth: Array, metric: str, positive: object = None) -> float:
    if METRICS[metric].task != trial.task:
        return math.nan
    if trial.task == REGRESSION:
        assert trial.prediction is not None
        return metrics.value(metric, NumberOutcomes(truth * 1.0, trial.prediction * 1.0))
    predicted = classes_predicted(trial)
    if predicted is None or (trial.scores is None and classification.needs_scores(metric)):
        return math.nan
    every = np.concatenate([trial.classes, truth, predicted])
    known, truth, predicted = np.split(likeness.ranks(every), [len(trial.classes), -len(truth)])
    codes = dict(zip(trial.classes.tolist(), known.tolist(), strict=True))
    chosen = codes.get(positive, int(known.max()))
    scores = {} if trial.scores is None else dict(zip(known.tolist(), trial.scores.T, strict=True))
    scores = {chosen: scores[chosen]} if len(scores) == 2 else scores
    count = int(max(known.max(), truth.max(), predicted.max())) + 1
    is_single = trial.scores is not None and trial.scores.dtype == np.float32
    epsilon = classification.SINGLE_EPSILON if is_single else classification.DOUBLE_EPSILON
    return metrics.value(metric, ClassOutcomes(truth, predicted, scores, count, chosen, epsilon))


def classes_predicted(trial: Trial) -> Array | None:
    if trial.prediction is not None or trial.scores is None:
        return trial.prediction
    found: Array = trial.classes[trial.scores.argmax(axis=1)]
    return found


def differences(trial: Trial) -> Iterator[Difference]:
    """A metric on a subset, or against other labels, matters only if none gave our figure."""
    agreeing, found = set(), []
    pieces = [own for own in trial.scorings if len(own.ids) < len(trial.ids)]
    if pieces and distinct(np.concatenate([own.ids for own in pieces])) == len(trial.ids):
        # Each batch or region has its own figure, and none claims to be that of all rows.
        agreeing = {piece.call.metric for piece in pieces}
    for scoring in (*trial.scorings, *trial.mislabelled):
        call = scoring.call
        if not call.metric or call.value is None or scoring.is_pooled:
            continue
        ours = figure(trial, call.metric, call.positive)
        if not math.isfinite(ours) or math.isclose(
            ours, call.value, rel_tol=_TOLERANCE, abs_tol=1e-9
        ):
            agreeing.add(call.metric)
        else:
            found.append((scoring, Difference(call, ours, _cause(trial, scoring))))
    latest = {
        (difference.call.site, difference.call.name): difference
        for scoring, difference in found
        if difference.call.metric not in agreeing or _is_plain(trial, scoring)
    }
    return iter(latest.values())


def _is_plain(trial: Trial, scoring: Scoring) -> bool:
    """Did the metric get each row once, with its label?"""
    is_labelled = any(scoring is own for own in trial.scorings)
    return is_labelled and len(scoring.ids) == distinct(scoring.ids) == len(trial.ids)


def _cause(trial: Trial, scoring: Scoring) -> str | None:
    call, positions = scoring.call, positions_in(trial.ids, scoring.ids)
    if edited := np.count_nonzero(~likeness.equal_cells(trial.truth[positions], scoring.labels)):
        return f"it got other labels for {counted(int(edited), 'row')} than they had when held out"
    count, given = distinct(scoring.ids), max(map(len, filter(None, call.sides)))
    if count < len(trial.ids):
        return f"it got only {count:,} of the {len(trial.ids):,} rows"
    if given > count:
        what = (
            "rows that were not held out" if given > len(scoring.ids) else "some rows twice or more"
        )
        return f"it got {what}, {given:,} in all"
    if call.cause:
        return call.cause
    if call.is_weighted:
        return "it has sample weights, and phasegate weighs all rows alike"
    if classification.needs_scores(call.metric or "") and scoring.values.ndim == 1:
        return _other_scores(trial, scoring.values, positions)
    if call.sides[0] and not likeness.are_equal(call.sides[0].column(), scoring.labels):
        return "it got the predictions in the place of the labels"
    return None


def _other_scores(trial: Trial, values: Array, positions: Array) -> str | None:
    assert trial.scores is not None
    if likeness.are_equal(trial.scores[positions, 0], values):
        return "it got the scores of the other class"
    is_of_classes = len(np.unique(values)) <= len(trial.classes)
    return "it got predicted classes, and not their scores" if is_of_classes else None
