"""Folds that step through time, though nobody named the time."""

import numpy as np

from phasegate_hooks.ml import column_hints, marks
from phasegate_hooks.ml.splits import Splits
from phasegate_hooks.ml.stats.metrics import Array
from phasegate_hooks.ml.tables import forms
from phasegate_hooks.ml.tables.table import Table


def order_of(splits: Splits) -> str | None:
    """The column that a backtest steps along: one that looks like a time, or else the id."""
    train = splits["train"]
    if not marks.has_own_folds(train):
        return None
    made = marks.columns(train, "made")
    times = [name for name in train.names if name not in made and column_hints.is_time(train, name)]
    held_out = [fold.held_out for fold in marks.own_folds(train).values()]
    for name in (*times, *splits.roles("id")[:1]):
        is_ordered = train.form(name) and not train.form(name) & forms.Form.TEXT
        if is_ordered and name != splits.target and _are_steps(held_out, _values(train, name)):
            return name
    return None


def _values(table: Table, name: str) -> Array:
    return table.extract(lambda cells: {"x": cells.quantity(name)}).numbers("x")


def _are_steps(held_out: list[Array], times: Array) -> bool:
    """Each fold holds out one span. Unlike in cross-validation, none has the earliest rows."""
    if np.isnan(times).any():
        return False
    for mask in held_out:
        first, last = times[mask].min(), times[mask].max()
        if first == times.min() or (~mask & (times > first) & (times < last)).any():
            return False
    return len({times[mask].min() for mask in held_out}) > 1
