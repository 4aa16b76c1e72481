"""The fitted steps and models that some predictions are known to rest on."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from phasegate_hooks.capture import events, likeness
from phasegate_hooks.capture.events import Learned, Table
from phasegate_hooks.capture.survey import Survey
from phasegate_hooks.capture.trials import Trial
from phasegate_hooks.probe.cells import Array
from phasegate_hooks.probe.locating import positions_in

_Maker = events.Transformed | events.Resampled
# A loop applies its steps anew each time, so only the latest can have fed a table.
_LATEST = 40


class Steps:
    def __init__(self, survey: Survey) -> None:
        self._rows, self._fits = survey.rows, survey.fits
        self._transforms = [e for e in survey.events if isinstance(e, events.Transformed)]
        self._predictions = [e for e in survey.events if isinstance(e, events.Predicted)]
        self.makers = cache(self._makers)
        self._feeding = cache(self._models_feeding)

    def tables(self, trial: Trial) -> list[Table]:
        """Those that its model was fitted and scored on."""
        if not trial.predictor:
            return []
        fitted = [batch.rows for batch in self._fits.batches(trial.predictor.fit)[-1:]]
        return [*filter(None, fitted), trial.answers[0].table]

    def states(self, trial: Trial) -> set[str]:
        """Of the steps in its pipeline, and of those that the script applied itself."""
        own = trial.predictor.model.steps if trial.predictor else ()
        return {step.state for step in own}.union(*map(self._states_of, self.tables(trial)))

    def states_before(self, fit: Learned) -> set[str]:
        return self._states_of(fit.rows) if fit.rows else set()

    def bases(self, trial: Trial) -> list[Learned]:
        """The fits of the models that this one builds on."""
        if not trial.predictor:
            return []
        held = self._fits.bases(trial.predictor.fit, trial.predictor.model)
        return [*held, *self._feeding(self.tables(trial)[-1])]

    def _states_of(self, table: Table) -> set[str]:
        models = [e.model for e in self.makers(table) if isinstance(e, events.Transformed)]
        return {state for m in models for state in (m.state, *(step.state for step in m.steps))}

    def _makers(self, table: Table) -> list[_Maker]:
        """The calls whose output went into the table, also by way of the script's own code."""
        found: dict[_Maker, None] = {}
        pending, seen = [table], {table}
        for own in pending:
            link = self._rows.links.get(own)
            makers = [link.event] if link and link.event else []
            if not (link and link.is_exact):
                makers += [event for event in self._before(own) if self._feeds(event, own)]
            found |= dict.fromkeys(makers)
            for earlier in (link and link.table, *(event.rows for event in makers)):
                if earlier and earlier not in seen:
                    seen.add(earlier)
                    pending.append(earlier)
        return [*found]

    def _before(self, table: Table) -> list[events.Transformed]:
        at = self._rows.first_seen[table]
        return [event for event in self._transforms if event.at < at][-_LATEST:]

    def _feeds(self, event: events.Transformed, table: Table) -> bool:
        """Is there a sign that the call's output went into the table?"""
        made, given = event.made, event.rows
        if made not in self._rows.ids or made is table:
            return False
        positions = positions_in(self._rows.ids[made], self._rows.ids[table])
        if not table.head or not made.head:
            # Sparse outputs are joined to others unseen, so having the rows must do.
            return bool(not table.head and table.width > made.width and np.all(positions >= 0))
        of_output, of_input = _shared_with_each(table, made, given, positions)
        # The columns that a selector kept are also in the table that it was only tried on.
        return bool(of_output) and not (made.width < given.width and of_input > of_output)

    def _models_feeding(self, table: Table) -> list[Learned]:
        """The other models whose predictions are a column of the table."""
        found: dict[Learned, None] = {}
        for own in self._hand_made(table):
            at = self._rows.first_seen[own]
            for call in [call for call in self._predictions if call.at < at][-_LATEST:]:
                fit = self._fits.of(call.model, call.at)
                if not (fit and fit.labels and call.rows and call.made and call.rows is not own):
                    continue
                positions = positions_in(self._rows.ids[call.rows], self._rows.ids[own])
                # A model of one feature ranks the rows as that feature does.
                of_output, of_input = _shared_with_each(own, call.made, call.rows, positions)
                found |= {fit: None} if of_output - of_input else {}
        return [*found]

    def _hand_made(self, table: Table) -> Iterator[Table]:
        for link in self._rows.way_to(table):
            yield from () if link.is_exact else [table]
            table = link.table
        yield table


def _shared_with_each(
    table: Table, output: Table, given: Table, positions: Array
) -> tuple[frozenset[bytes], frozenset[bytes]]:
    """The telling columns that it has of a call's output and of its input, on the same rows."""
    kept = min(len(own.head or own) for own in (output, given))
    positions = np.where(positions < kept, positions, -1)
    return likeness.shared(table, output, positions), likeness.shared(table, given, positions)
