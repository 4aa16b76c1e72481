"""Whether two fits made the same model: the same class, settings and columns."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from phasegate_hooks.capture import events, likeness
from phasegate_hooks.capture.events import Learned, Table
from phasegate_hooks.capture.fits import Fits
from phasegate_hooks.capture.rows import Rows
from phasegate_hooks.probe.locating import positions_in

_ROUNDS = ("n_estimators", "iterations", "num_boost_round", "max_iter", "epochs")
_STOPPING = ("early_stopping", "eval_metric", "callbacks", "use_best_model", "od_", "n_iter_no")
# A refit may lack the few rows that a filter on all rows dropped.
_MOST_ROWS = 0.98


class Recipe(NamedTuple):
    settings: tuple[tuple[str, str], ...]
    columns: tuple[object, ...]


class Recipes:
    def __init__(self, rows: Rows, fits: Fits) -> None:
        self._rows, self._fits = rows, fits
        self._stopped = {fit.model.name for fit in fits.all if fit.model and fit.stops_on}

    def of(self, fit: Learned) -> Recipe:
        settings = self._settings(fit, fit.settings)
        return Recipe(tuple(sorted(settings.items())), self._columns(fit))

    def difference(self, refit: Learned, scored: Learned) -> str | None:
        """Why the refit does not stand for the scored model, in words. None if it does."""
        assert refit.model
        assert scored.model
        if refit.model.name != scored.model.name:
            return "it is of another class"
        if scored.is_checkpoint:
            return "it has the weights of another step of the training"
        if self._settings(refit, refit.settings) != self._settings(scored, scored.settings):
            ours, theirs = (self._settings(fit, fit.model.settings) for fit in (refit, scored))  # type: ignore[union-attr]
            names = [name for name in ours | theirs if ours.get(name) != theirs.get(name)]
            if steps := [name for name in names if "." not in name]:
                return f"only one of them has {steps[0]}"
            if names:
                return f"it has another {', '.join(name.partition('.')[2] for name in names[:3])}"
        return self._difference_in_data(refit, scored)

    def _difference_in_data(self, refit: Learned, scored: Learned) -> str | None:
        ours, theirs = self._fits.training(refit), self._fits.training(scored)
        if not (ours and theirs and refit.rows and scored.rows):
            return "its rows are not known"
        one, other = self._as_made(refit.rows), self._as_made(scored.rows)
        if one.width != other.width or (one.names and other.names and one.names != other.names):
            return "it has other columns"
        positions = positions_in(self._rows.ids[one], self._rows.ids[other])
        if np.mean(positions >= 0) < _MOST_ROWS:
            return "it has other or fewer rows"
        their_table, their_rows, our_table, our_rows = likeness.in_both(other, one, positions)
        if len(our_rows):
            signatures = likeness.signatures(our_table, our_rows)
            if signatures != likeness.signatures(their_table, their_rows):
                return "it has other columns"
        shared = positions_in(ours.ids, theirs.ids)
        if not likeness.are_equal(ours.labels[shared[shared >= 0]], theirs.labels[shared >= 0]):
            return "it has other labels"
        return None

    def _settings(self, fit: Learned, own: Mapping[str, str]) -> dict[str, str]:
        """With those of the steps that its rows went through, inside a pipeline or before it."""
        found: dict[str, str] = {}
        for event in self._steps_before(fit.rows):
            is_fitted = isinstance(event, events.Transformed)
            found |= event.model.settings if is_fitted else {event.name: ""}  # type: ignore[union-attr]
        idle: Sequence[str] = ()
        if fit.model and fit.model.name in self._stopped:
            idle = (*_ROUNDS, *_STOPPING)
        return {
            name: value
            for name, value in (found | dict(own)).items()
            if not name.partition(".")[2].startswith(tuple(idle))
            and not name.startswith("Pipeline")
        }

    def _steps_before(self, table: Table | None) -> list[events.Transformed | events.Resampled]:
        return [link.event for link in self._rows.way_to(table) if link.event] if table else []

    def _as_made(self, table: Table) -> Table:
        return self._rows.before_steps(table)

    def _columns(self, fit: Learned) -> tuple[object, ...]:
        """Their names, or else where they were taken from."""
        if fit.rows is None:
            return ()
        table = self._as_made(fit.rows)
        if table.names:
            return tuple(table.names)
        numbers = [*range(table.width)]
        while table.taken and isinstance(table.taken.base, Table):
            numbers = [number if number < 0 else table.taken.columns[number] for number in numbers]
            table = table.taken.base
        return tuple(numbers)
