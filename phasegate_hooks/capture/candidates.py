"""The other predictions that a run made for the test rows: models, seeds, epochs and thresholds."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from phasegate_hooks.capture import likeness
from phasegate_hooks.capture.events import Event
from phasegate_hooks.capture.figures import classes_predicted
from phasegate_hooks.capture.rows import digest_of
from phasegate_hooks.capture.scorings import Scoring
from phasegate_hooks.capture.survey import Survey
from phasegate_hooks.capture.trials import Trial, is_prediction
from phasegate_hooks.probe.cells import Array
from phasegate_hooks.probe.locating import positions_in


class Candidate(NamedTuple):
    """Its values are for the judged rows in their order, fold after fold."""

    name: str
    event: Event
    prediction: Array | None
    scores: Array | None
    trials: Sequence[Trial]

    @property
    def digest(self) -> bytes:
        given = (self.prediction, self.scores)
        texts = (
            b"" if v is None else (v.astype(str) if v.dtype == object else v).tobytes()
            for v in given
        )
        return hashlib.sha1(b"|".join(texts)).digest()


def candidates(survey: Survey, judged: Sequence[Trial]) -> list[Candidate]:
    """In the order in which they were made, the judged one among them."""
    wanted = [digest_of(trial.ids) for trial in judged]
    found: list[Candidate] = []
    for result in survey.results:
        if result.sets.issuperset(wanted):
            by_rows = {digest_of(trial.ids): trial for trial in result.trials}
            rivals = [by_rows[rows] for rows in wanted]
            if rivals == [*judged] or all(map(_is_fair, [survey] * len(judged), rivals, judged)):
                found += _versions(rivals, judged)
    return found


def _is_fair(survey: Survey, rival: Trial, judged: Trial) -> bool:
    """A model that learnt from the test rows is no candidate."""
    fit = rival.predictor and rival.predictor.fit
    stopping = [survey.rows.ids[table] for table in (fit.stops_on if fit else ()) if table]
    test = survey.rows.mask(judged.ids)
    if any(test[ids].any() for ids in (rival.training.ids, *stopping)):
        return False
    truth = rival.scored_truth[positions_in(rival.ids, judged.ids)]
    return rival.task == judged.task and likeness.are_equal(truth, judged.scored_truth)


def _versions(rivals: Sequence[Trial], judged: Sequence[Trial]) -> Iterator[Candidate]:
    """As it would be judged, and with each other threshold that was scored."""
    pairs = [*zip(rivals, judged, strict=True)]
    orders = [positions_in(rival.ids, trial.ids) for rival, trial in pairs]
    is_alike = all(np.array_equal(rival.classes, judged[0].classes) for rival in rivals)
    scores = _joined([rival.scores if is_alike else None for rival in rivals], orders)
    first = rivals[0]
    event = first.predictor.fit if first.predictor else first.by
    prediction = _joined([*map(classes_predicted, rivals)], orders)
    yield Candidate(first.name, event, prediction, scores, rivals)
    by_call = [{scoring.call: scoring for scoring in rival.others} for rival in rivals]
    for call in (call for call in by_call[0] if all(call in own for own in by_call)):
        own = [calls[call] for calls in by_call]
        if all(map(_is_version, own, rivals)):
            orders = [
                positions_in(one.ids, trial.ids) for one, trial in zip(own, judged, strict=True)
            ]
            values = _joined([one.values for one in own], orders)
            yield Candidate(first.name, call, values, scores, rivals)


def _is_version(scoring: Scoring, trial: Trial) -> bool:
    if len(scoring.ids) != len(trial.ids) or not is_prediction(trial, scoring.values):
        return False
    positions = positions_in(scoring.ids, trial.ids)
    is_whole = positions.min() >= 0 and not any(own.is_known_by_labels for own in scoring.answers)
    return bool(is_whole) and likeness.are_equal(scoring.labels[positions], trial.scored_truth)


def _joined(values: Sequence[Array | None], orders: Sequence[Array]) -> Array | None:
    pieces = [own[order] for own, order in zip(values, orders, strict=True) if own is not None]
    return np.concatenate(pieces) if len(pieces) == len(values) else None
