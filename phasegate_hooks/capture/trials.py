"""A trial: one model on one set of held-out rows, with the predictions that count."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from phasegate_hooks.capture import conversions, likeness
from phasegate_hooks.capture.answers import (
    MARGINS,
    PREDICTION,
    PROBABILITIES,
    Answers,
    Outputs,
    Predictor,
    gathered,
)
from phasegate_hooks.capture.events import Event
from phasegate_hooks.capture.fits import Fits, Training
from phasegate_hooks.capture.held_out import HeldOut
from phasegate_hooks.capture.labels import Labels
from phasegate_hooks.capture.rows import Rows, distinct
from phasegate_hooks.capture.scorings import Scoring, digest_of_values
from phasegate_hooks.capture.terms import Terms, Truths
from phasegate_hooks.probe.cells import Array
from phasegate_hooks.probe.locating import positions_in

CLASSIFICATION, REGRESSION = "classification", "regression"
# A line that scores this many versions of one model's predictions is trying thresholds out.
_SWEEP = 2


@dataclass(eq=False)
class Trial:
    predictor: Predictor | None
    """None for predictions that no adapter saw being made."""
    held: HeldOut
    training: Training
    """With the labels in the terms of `truth`."""
    truth: Array
    """For `held.ids`, and then for `held.left_out`."""
    task: str
    by: Event
    """The last metric that scored it, or else the call that predicted."""
    made_at: int
    """When its predictions were final."""
    prediction: Array | None = None
    scores: Array | None = None
    """A column for each of `classes`."""
    classes: Array = field(default_factory=lambda: np.empty(0))
    label_name: str | None = None
    answers: Sequence[Answers] = ()
    """Those that count come first."""
    scorings: Sequence[Scoring] = ()
    """The metrics that got its true labels, and the predictions that count."""
    others: Sequence[Scoring] = ()
    """Those that got its true labels, and other predictions from the same model."""
    mislabelled: Sequence[Scoring] = ()
    """Those that got its predictions, and other labels."""
    has_traced_labels: bool = True

    @property
    def ids(self) -> Array:
        return self.held.ids

    @property
    def every_id(self) -> Array:
        return np.concatenate([self.held.ids, self.held.left_out])

    @property
    def scored_truth(self) -> Array:
        return self.truth[: len(self.ids)]

    @property
    def is_scored(self) -> bool:
        return bool(self.scorings or self.mislabelled or not self.predictor)

    @property
    def is_of_checkpoint(self) -> bool:
        return bool(self.predictor and self.predictor.fit.is_checkpoint)

    @property
    def scored_at(self) -> int:
        """The best epoch may be loaded again, and asked for what it has predicted before."""
        again = [own.last_at for own in self.answers if self.is_of_checkpoint]
        return max([self.by.at, *again])

    @property
    def name(self) -> str:
        return self.predictor.model.name if self.predictor else "predictions"


class Trials:
    def __init__(self, rows: Rows, fits: Fits, labels: Labels) -> None:
        self._rows, self._fits, self._labels = rows, fits, labels

    def of(
        self, held: HeldOut, answers: Sequence[Answers], scorings: Sequence[Scoring]
    ) -> Trial | None:
        """None if the rows have no labels."""
        predictor, inside = answers[0].predictor, self._rows.mask(held.ids)
        answers = [own for own in answers if inside[own.ids].any()]
        scorings = [_narrowed(one, inside) for one in scorings if inside[one.ids].mean() >= 0.1]
        truths = self._truths(predictor, held, answers)
        if truths.first and (is_missing := likeness.is_missing(truths.first.truth)).any():
            unlabelled = self._rows.mask(np.concatenate([held.ids, held.left_out])[is_missing])
            held.ids, held.left_out = (ids[~unlabelled[ids]] for ids in (held.ids, held.left_out))
            return self.of(held, answers, scorings) if len(held.ids) else None
        labelled = [*_with_terms(scorings, held, truths)]
        if not labelled and not truths.first:
            return None
        valid = [scoring for scoring, terms in labelled if terms]
        answers = sorted(answers, key=lambda own: self._rank(own, valid or scorings))
        best = self._fidelity(answers[0])
        outputs = gathered([own for own in answers if self._fidelity(own) <= best], held.ids)
        outputs = outputs or gathered(answers, held.ids)
        if not outputs:
            return None
        training = self._fits.training(predictor.fit)
        assert training
        return _Settler(predictor, held, answers, outputs, training).settle(labelled, truths.first)

    def _truths(self, predictor: Predictor, held: HeldOut, answers: Sequence[Answers]) -> Truths:
        ids, unsure = np.concatenate([held.ids, held.left_out]), np.zeros(self._rows.count, bool)
        for own in answers:
            if own.table in self._rows.unsure and not own.is_known_by_labels:
                unsure[own.ids[self._rows.unsure[own.table]]] = True
        return Truths(self._labels.of(predictor.fit, ids), unsure[ids])

    def _rank(self, answers: Answers, scorings: Sequence[Scoring]) -> tuple[bool, int, int]:
        """What was scored counts before what was not, and the rows before a noisy copy of them."""
        is_scored = any(answers in scoring.answers for scoring in scorings)
        return not is_scored, self._fidelity(answers), -len(answers.ids)

    def _fidelity(self, answers: Answers) -> int:
        """How often the script changed the rows' values in ways that were not seen."""
        way = [*self._rows.way_to(answers.table)]
        return sum(not link.is_exact for link in way) + 10 * answers.is_known_by_labels


def _narrowed(scoring: Scoring, inside: Array) -> Scoring:
    """To the rows of the set."""
    if (own := inside[scoring.ids]).all():
        return scoring
    outputs = {kind: values[own] for kind, values in scoring.outputs.items()}
    ids, labels, values = scoring.ids[own], scoring.labels[own], scoring.values[own]
    return scoring._replace(ids=ids, labels=labels, values=values, outputs=outputs)


def _with_terms(
    scorings: Sequence[Scoring], held: HeldOut, truths: Truths
) -> Iterator[tuple[Scoring, Terms | None]]:
    """Where no column has the labels, those of the first metric on all the rows stand for it."""
    first: Terms | None = None
    for scoring in scorings:
        is_whole = np.array_equal(held.ids, scoring.ids)
        positions = np.arange(len(held.ids)) if is_whole else positions_in(held.ids, scoring.ids)
        if truths.first:
            yield scoring, truths.of(scoring, positions)
        elif first:
            yield (
                scoring,
                first if likeness.are_equal(first.truth[positions], scoring.labels) else None,
            )
        elif distinct(positions) == len(held.ids):
            held.left_out = held.left_out[:0]
            first = Terms(scoring.labels[positions_in(scoring.ids, held.ids)])
            yield scoring, first


class _Settler:
    """Of all that the script did with one model's outputs, settles what is judged."""

    def __init__(
        self,
        predictor: Predictor,
        held: HeldOut,
        answers: Sequence[Answers],
        outputs: Outputs,
        training: Training,
    ) -> None:
        self._predictor, self._held, self._answers = predictor, held, answers
        self._outputs, self._training = outputs, training

    def settle(
        self, labelled: Sequence[tuple[Scoring, Terms | None]], first: Terms | None
    ) -> Trial:
        valid = [(scoring, terms) for scoring, terms in labelled if terms]
        calls = {scoring.call for scoring, _ in valid}
        mislabelled = [scoring for scoring, _ in labelled if scoring.call not in calls]
        own = [(scoring, terms) for scoring, terms in valid if self._is_of_these_outputs(scoring)]
        task = self._task([scoring for scoring, _ in own])
        own = [pair for pair in own if pair[0].call.task in ("", task) or task == CLASSIFICATION]
        terms = self._terms(task, own) or first or valid[0][1]
        same = [scoring for scoring, its in own if likeness.are_equal(its.truth, terms.truth)]
        training = self._training._replace(labels=terms.from_model(self._training.labels))
        call = self._answers[0].call
        trial = Trial(self._predictor, self._held, training, terms.truth, task, call, call.at)
        trial.answers, trial.mislabelled = self._answers, mislabelled
        trial.label_name, trial.has_traced_labels = terms.name, first is not None
        self._fill(trial, terms, _unswept(same))
        trial.scorings = [scoring for scoring in same if self._is_judged(trial, scoring)]
        judged = {scoring.call for scoring in trial.scorings}
        trial.others = [scoring for scoring, _ in valid if scoring.call not in judged]
        scored_by = [scoring.call for scoring in trial.scorings or trial.others or mislabelled]
        trial.by = scored_by[-1] if scored_by else call
        return trial

    def _is_of_these_outputs(self, scoring: Scoring) -> bool:
        positions = positions_in(self._held.ids, scoring.ids)
        shared = scoring.outputs.keys() & self._outputs.keys()
        return bool(shared) and all(
            likeness.are_equal(
                self._outputs[kind][positions].ravel(), scoring.outputs[kind].ravel()
            )
            for kind in shared
        )

    def _task(self, scorings: Sequence[Scoring]) -> str:
        """A regression on 0 and 1 that is only ever scored as classes is a classifier."""
        model, tasks = self._predictor.model, [s.call.task for s in scorings if s.call.task]
        if model.task == CLASSIFICATION or model.classes:
            return CLASSIFICATION
        if tasks and REGRESSION not in tasks:
            return CLASSIFICATION
        labels = self._training.labels
        is_class = not tasks and labels.dtype.kind != "f" and conversions.has_few_values(labels)
        return model.task or (CLASSIFICATION if is_class else REGRESSION)

    def _terms(self, task: str, own: Sequence[tuple[Scoring, Terms]]) -> Terms | None:
        """Bars are set on prices, and not on their logarithms."""
        undone = [terms for _, terms in own if terms.from_model is not conversions.unchanged]
        if task == REGRESSION and undone:
            return undone[-1]
        return own[-1][1] if own else None

    def _fill(self, trial: Trial, terms: Terms, scorings: Sequence[Scoring]) -> None:
        """With the model's own outputs, and then with what the script made of them."""
        outputs, model = self._outputs, self._predictor.model
        if trial.task == CLASSIFICATION:
            known = model.classes.column() if model.classes else np.unique(self._training.labels)
            trial.classes = terms.from_model(known)
            trial.scores = _by_class(outputs, len(known))
        own = outputs.get(PREDICTION)
        if own is not None and (
            trial.task == REGRESSION or are_classes(own, self._training.labels)
        ):
            trial.prediction = terms.from_model(own)
        elif own is not None and len(trial.classes) == 2 and trial.scores is None:
            trial.scores = of_two_classes(own)
        elif MARGINS in outputs and PROBABILITIES not in outputs and trial.scores is not None:
            trial.prediction = trial.classes[trial.scores.argmax(axis=1)]
        as_classes = [one for one in scorings if is_prediction(trial, one.values)]
        if found := self._joined(as_classes):
            trial.prediction, last = found
            trial.made_at = max(trial.made_at, last.call.at if last.is_changed else 0)
        as_scores = [one for one in scorings if not is_prediction(trial, one.values)]
        if len(trial.classes) == 2 and (found := self._joined(as_scores)) and found[1].is_changed:
            trial.scores, trial.made_at = (
                of_two_classes(found[0]),
                max(trial.made_at, found[1].call.at),
            )

    def _joined(self, scorings: Sequence[Scoring]) -> tuple[Array, Scoring] | None:
        """The last that has all the rows, or else those of batches or regions that do together."""
        ids = self._held.ids
        whole = [one for one in scorings if distinct(one.ids) == len(ids)]
        pieces = whole[-1:] or [one for one in scorings if one.values.ndim == 1][::-1]
        if not pieces:
            return None
        known, first = np.unique(np.concatenate([one.ids for one in pieces]), return_index=True)
        if (positions := positions_in(known, ids)).min() < 0:
            return None
        return np.concatenate([one.values for one in pieces])[first[positions]], pieces[0]

    def _is_judged(self, trial: Trial, scoring: Scoring) -> bool:
        positions = positions_in(trial.ids, scoring.ids)
        if is_prediction(trial, scoring.values):
            counted = trial.prediction
            return counted is not None and likeness.are_equal(counted[positions], scoring.values)
        if trial.scores is None:
            return False
        if scoring.values.ndim == 2:
            return trial.scores.shape[1] == scoring.values.shape[1] and not scoring.is_changed
        return any(likeness.are_equal(own[positions], scoring.values) for own in trial.scores.T)


def _unswept(scorings: Sequence[Scoring]) -> list[Scoring]:
    """The last threshold of a loop is nobody's choice."""
    versions: dict[object, set[bytes]] = defaultdict(set)
    for one in scorings:
        versions[one.call.site, one.ids.tobytes()].add(digest_of_values(one.values))
    return [one for one in scorings if len(versions[one.call.site, one.ids.tobytes()]) < _SWEEP]


def is_prediction(trial: Trial, values: Array) -> bool:
    return values.ndim == 1 and (trial.task == REGRESSION or are_classes(values, trial.classes))


def are_classes(values: Array, classes: Array) -> bool:
    return values.dtype.kind != "f" or (
        likeness.is_numeric(classes) and bool(np.isin(values, classes).all())
    )


def _by_class(outputs: Outputs, count: int) -> Array | None:
    scores = outputs.get(PROBABILITIES, outputs.get(MARGINS))
    if scores is not None and scores.shape[1] == 1 and count == 2:
        return of_two_classes(scores[:, 0], is_margin=PROBABILITIES not in outputs)
    return scores if scores is not None and scores.shape[1] == count else None


def of_two_classes(scores: Array, is_margin: bool = False) -> Array:
    """Also for the first class, so that they hold whichever ml.yml calls positive."""
    is_probability = not is_margin and scores.min() >= 0 and scores.max() <= 1
    return np.column_stack([1 - scores if is_probability else -scores, scores])
