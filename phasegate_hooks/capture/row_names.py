"""The `row_id` of each captured row.

A test set is known by these and its labels, so the same script and data must go on giving the same.
"""

from collections.abc import Sequence

import numpy as np

from phasegate_hooks.capture import columns
from phasegate_hooks.capture.columns import Gathering
from phasegate_hooks.capture.survey import Survey
from phasegate_hooks.capture.trials import Trial
from phasegate_hooks.probe.cells import Array


def row_names(
    survey: Survey, trials: Sequence[Trial], ids: Array, labels: Array, *, is_folded: bool
) -> Array:
    """A frame's index, or else the position in the table that was split, or else a count."""
    gathering = _named_by(survey, trials, ids, labels)
    index = gathering.index()
    if index is not None and _is_unique(index):
        return index.astype(object) if index.dtype.kind == "U" else index
    if (positions := gathering.positions()) is not None:
        return positions
    # Counted from the first held-out row, in an order that shows which rows come later.
    is_one_source = len(survey.rows.origins_of(ids)) == 1
    return ids - ids[0] if is_folded and is_one_source else np.arange(len(ids))


def _is_unique(index: Array) -> bool:
    ordered = np.sort(index)
    return bool(np.all(ordered[1:] != ordered[:-1]))


def _named_by(survey: Survey, trials: Sequence[Trial], ids: Array, labels: Array) -> Gathering:
    found = [pair for pair in columns.split_tables(survey, ids, labels) if pair[0].how != "sample"]
    for split, table in found:
        if split.how != "validation":
            return Gathering(survey, [table], ids)
    is_validated = trials[0].predictor and trials[0].predictor.fit.is_in_fold
    if is_validated and (own := trials[0].held.split) and own.tables:
        return Gathering(survey, [survey.rows.before_steps(own.tables[0])], ids)
    return Gathering(survey, columns.own_tables(survey, trials), ids)
