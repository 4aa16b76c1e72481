"""A metric that got the predictions of all folds together."""

from collections.abc import Iterator

import numpy as np

from phasegate_hooks.capture.answers import gathered
from phasegate_hooks.capture.events import Scored, Table
from phasegate_hooks.capture.results import Result
from phasegate_hooks.capture.rows import Rows
from phasegate_hooks.capture.scorings import Scoring, Scorings, change_to, values_of
from phasegate_hooks.capture.trials import Trial
from phasegate_hooks.probe.cells import Array
from phasegate_hooks.probe.locating import positions_in


def pooled(call: Scored, result: Result, rows: Rows, scorings: Scorings) -> list[Scoring]:
    """One for each fold. Empty unless the values were made from the folds' predictions."""
    first, second = filter(None, call.sides)
    is_later = all(trial.made_at < call.at for trial in result.trials)
    if not is_later or len(first) != sum(len(trial.ids) for trial in result.trials):
        return []
    for labels, given in ((first, second), (second, first)):
        values = values_of(given)
        for ids in _orders(result, labels, rows, scorings) if labels.width == 1 else ():
            found = [_of_fold(call, trial, ids, labels.column(), values) for trial in result.trials]
            if all(found):
                return [scoring for scoring in found if scoring]
    return []


def _orders(result: Result, labels: Table, rows: Rows, scorings: Scorings) -> Iterator[Array]:
    """Where each fold's rows may stand among the predictions of all."""
    if (ids := scorings.ids_of(labels)) is not None:
        yield ids
    split = result.trials[0].held.split
    if split and split.length == len(labels):
        yield rows.divided[split]
    joined = np.concatenate([trial.ids for trial in result.trials])
    yield from (joined, np.sort(joined))


def _of_fold(
    call: Scored, trial: Trial, ids: Array, labels: Array, values: Array
) -> Scoring | None:
    if (positions := positions_in(ids, trial.ids)).min() < 0:
        return None
    own, outputs = values[positions], gathered(trial.answers, trial.ids)
    is_changed = change_to(outputs, own)
    # A high threshold may leave a fold with one class.
    if is_changed is None and np.all(own == own[0]) and np.any(values != own[0]):
        is_changed = True
    if is_changed is None:
        return None
    return Scoring(
        call, trial.answers, trial.ids, labels[positions], own, outputs, is_changed, True
    )
