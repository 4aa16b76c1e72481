"""What each model predicted, and for which rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from phasegate_hooks.capture.events import Event, Learned, Model, Predicted, Table
from phasegate_hooks.capture.fits import Fits
from phasegate_hooks.capture.rows import Rows
from phasegate_hooks.probe.cells import Array
from phasegate_hooks.probe.locating import positions_in

PREDICTION, PROBABILITIES, MARGINS = "prediction", "probabilities", "margins"
Outputs = Mapping[str, Array]
"""By kind. A prediction has one value for each row, and scores have a row of them."""


class Predictor(NamedTuple):
    """A fitted model, as one way of calling it."""

    fit: Learned
    model: Model
    variant: str


@dataclass(eq=False)
class Answers:
    """One predictor's outputs for one table."""

    predictor: Predictor
    table: Table
    ids: Array
    call: Predicted
    """The first that asked for them."""
    last_at: int = 0
    """When the last call did."""
    outputs: dict[str, Array] = field(default_factory=dict)
    is_known_by_labels: bool = False
    """Its features could not be traced, so its rows are those of the labels it was scored on."""


def answers_in(happened: Sequence[Event], rows: Rows, fits: Fits) -> list[Answers]:
    """Those of models whose fit was seen, with one label for each row."""
    found: list[Answers] = []
    latest: dict[tuple[Predictor, Table], Answers] = {}
    for call in (event for event in happened if isinstance(event, Predicted)):
        fit = fits.of(call.model, call.at)
        if not (fit and fits.training(fit) and call.rows and call.made and call.made.has_values):
            continue
        is_column = call.output == PREDICTION
        if len(call.made) != len(call.rows) or (is_column and call.made.width > 1):
            continue
        values = call.made.column() if is_column else matrix_of(call.made)
        key = Predictor(fit, call.model, call.variant), call.rows
        own = latest.get(key)
        # With dropout left on, a model gives other outputs each time.
        if own is None or not np.array_equal(own.outputs.get(call.output, values), values):
            latest[key] = own = Answers(*key, rows.ids[call.rows], call)
            found.append(own)
        own.outputs[call.output], own.last_at = values, call.at
    return found


def matrix_of(table: Table) -> Array:
    return np.column_stack([table.column(number) for number in range(table.width)])


def gathered(given: Sequence[Answers], ids: Array) -> dict[str, Array]:
    """The kinds of output that there are for all these rows. Earlier answers count first."""
    found = {}
    for kind in (PREDICTION, PROBABILITIES, MARGINS):
        having = [answers for answers in given if kind in answers.outputs]
        if not having:
            continue
        if np.array_equal(having[0].ids, ids):
            found[kind] = having[0].outputs[kind]
            continue
        known, first = np.unique(np.concatenate([own.ids for own in having]), return_index=True)
        if (positions := positions_in(known, ids)).min() >= 0:
            found[kind] = np.concatenate([own.outputs[kind] for own in having])[first[positions]]
    return found
