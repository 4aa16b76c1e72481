"""Every call that learnt from the test rows before they were predicted, and what that means.

The burden of proof is on the run: a search or a selection counts whether or not it is known to
have led to the model, since a person may have copied its choice.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from phasegate_hooks.capture import events, likeness
from phasegate_hooks.capture.events import Event, Learned, Model, Table
from phasegate_hooks.capture.results import Result
from phasegate_hooks.capture.rows import Origin, is_first
from phasegate_hooks.capture.steps import Steps
from phasegate_hooks.capture.survey import Survey
from phasegate_hooks.capture.trials import Trial
from phasegate_hooks.probe.locating import positions_in

# Of the rows that may be equal others, this share shows that the call had the test rows too.
_MOST = 0.9


class Leak(NamedTuple):
    """Or a step that was looked at, and is none."""

    name: str
    role: str
    """One of those of `contract/captures.py`: `CapturedStep`."""
    event: Event
    is_on_test: bool | None
    """None if its rows cannot be traced."""


class Leaks:
    def __init__(self, survey: Survey, result: Result) -> None:
        self._survey, self._rows, self._fits = survey, survey.rows, survey.fits
        self._steps = Steps(survey)
        self._result = result
        self._resamplings = [e for e in survey.events if isinstance(e, events.Resampled)]
        self._lines = Counter((type(e), e.site) for e in (*survey.fits.all, *self._resamplings))
        self._folded = {
            trial.predictor.fit: other
            for other in survey.results
            for trial in other.every_trial
            if other.is_folded and trial.predictor
        }

    def of(self, trial: Trial, *, with_others: bool = True) -> Iterator[Leak]:
        overlap = _Overlap(self._survey, trial)
        linked = [*self._linked(trial, overlap)]
        yield from linked
        if with_others:
            known = {leak.event for leak in linked}
            for fit in self._fits.all:
                if fit.at < trial.made_at and fit not in known:
                    yield from self._other(fit, trial, overlap)
            for event in self._resamplings:
                if event.at < trial.made_at and not self._is_of_another_fold(event, trial):
                    yield from self._resampling(event, trial, overlap)

    def _linked(self, trial: Trial, overlap: "_Overlap") -> Iterator[Leak]:
        if not trial.predictor:
            return
        fit, model, _ = trial.predictor
        makers = (
            event for table in self._steps.tables(trial) for event in self._steps.makers(table)
        )
        for event in dict.fromkeys(makers):
            if isinstance(event, events.Transformed):
                yield from self._of_steps(event.model, event.at, None, overlap)
        yield from self._of_steps(model, trial.made_at, fit, overlap)
        for base in self._steps.bases(trial):
            if base is not fit:
                yield Leak(
                    base.name, "base" if base.labels else "features", base, overlap.of_fit(base)
                )
                yield from self._stopping(base, overlap)
        yield Leak(model.name, "model", fit, overlap.of_model(fit))
        yield from self._stopping(fit, overlap)
        for name in trial.answers[0].call.in_train_mode:
            yield Leak(name, "train-mode", trial.answers[0].call, True)

    def _of_steps(
        self, model: Model, at: int, own: Learned | None, overlap: "_Overlap"
    ) -> Iterator[Leak]:
        fitted_with = (
            {s.state for s in own.model.steps if not s.is_frozen} if own and own.model else ()
        )
        for step in model.steps:
            fit = own if step.state in fitted_with else self._fits.of_state(step.state, at)
            if not fit and len(model.steps) == 1 and not model.predicts:
                fit = self._fits.of(model, at)
            role = "labels" if step.role in ("weighs", "chooses") else step.role
            if fit and role == "labels" and not fit.labels:
                role = "features"
            if fit:
                yield Leak(step.name, role, fit, overlap.of_fit(fit))
            elif step.role != "categories" and model.is_fitted:
                yield Leak(step.name, role, own or Event(at, self._site_of(at)), None)

    def _site_of(self, at: int) -> events.Site:
        return next(event.site for event in self._survey.events if event.at >= at)

    def _resampling(
        self, event: events.Resampled, trial: Trial, overlap: "_Overlap"
    ) -> Iterator[Leak]:
        """One whose output was only looked at has left no trace in the rows."""
        if not event.rows or not event.made or event.made not in self._rows.ids:
            yield Leak(event.name, "resamples", event, None)
        elif (is_on_test := overlap.of(event.rows)) is False:
            return
        elif not overlap.has_training_rows(event.rows):
            # A bootstrap draws test rows too, but takes no notice of their labels.
            if (
                event.labels
                and trial.answers
                and event in self._steps.makers(trial.answers[0].table)
            ):
                yield Leak(event.name, "resamples-test", event, is_on_test)
        elif is_on_test is None or overlap.shows(event.rows, event.made):
            yield Leak(event.name, "resamples", event, is_on_test)
        elif event.labels:
            yield Leak(event.name, "other", event, is_on_test)

    def _stopping(self, fit: Learned, overlap: "_Overlap") -> Iterator[Leak]:
        name = fit.model.name if fit.model else fit.name
        return (Leak(name, "early-stopping", fit, overlap.of(table)) for table in fit.stops_on)

    def _other(self, fit: Learned, trial: Trial, overlap: "_Overlap") -> Iterator[Leak]:
        """A call that is not known to have led to the model."""
        folds = self._folded.get(fit)
        is_rival = folds is not None and bool(folds.sets & self._result.sets)
        if is_rival or self._is_of_another_fold(fit, trial):
            return
        # A fold stops by its own held-out rows, which says nothing that its score does not.
        if not folds or fit.is_in_fold:
            yield from (
                leak for leak in self._stopping(fit, overlap) if leak.is_on_test is not False
            )
        if not fit.labels or fit.role in ("features", "categories", "resamples"):
            return
        if (is_on_test := overlap.of_fit(fit)) is False:
            return
        role = "other"
        if fit.is_in_fold or folds:
            role = "cross-validation"
        elif fit.role == "chooses":
            role = "chooses"
        elif fit.role == "weighs" and self._lacks_columns(trial, fit):
            role = "selects"
        yield Leak(fit.name, role, fit, is_on_test)

    def _is_of_another_fold(self, fit: Learned | events.Resampled, trial: Trial) -> bool:
        """A step that a loop fits anew on each fold's training rows."""
        if not self._result.is_folded or self._lines[type(fit), fit.site] < 2 or not fit.rows:
            return False
        own = self._rows.mask(self._rows.ids[fit.rows])
        later = (other for other in self._result.every_trial if other.made_at > fit.at)
        following = min(later, key=lambda other: other.made_at)
        return following is not trial and not own[following.ids].any()

    def _lacks_columns(self, trial: Trial, fit: Learned) -> bool:
        """Does the judged model go without some of the columns that this call was given?"""
        tables = self._steps.tables(trial)
        if not tables or not fit.rows or not trial.predictor:
            return False
        ours, theirs = self._rows.before_steps(tables[0]), self._rows.before_steps(fit.rows)
        dropped = {*(trial.predictor.model.dropped or ())} - {
            *((fit.model and fit.model.dropped) or ())
        }
        if dropped & {*(theirs.names or range(theirs.width))}:
            return True
        if ours.names and theirs.names:
            # `get_dummies` puts a column's name before each of its values.
            return not all(
                any(_is_same_column(name, own) for own in ours.names) for name in theirs.names
            )
        positions = positions_in(self._rows.ids[theirs], self._rows.ids[ours])
        our_table, our_rows, their_table, their_rows = likeness.in_both(ours, theirs, positions)
        if not len(our_rows) or ours.width < theirs.width:
            return ours.width < theirs.width
        had = {*likeness.signatures(our_table, our_rows)}
        return not had.issuperset(likeness.signatures(their_table, their_rows))


def _is_same_column(one: str, other: str) -> bool:
    return one == other or one.startswith(f"{other}_") or other.startswith(f"{one}_")


class _Overlap:
    """Whether some rows include test rows: yes, no, or None if that is not known."""

    def __init__(self, survey: Survey, trial: Trial) -> None:
        self._rows, self._fits = survey.rows, survey.fits
        self._test_ids = trial.ids
        self._test = survey.rows.mask(trial.every_id)
        self._trained = survey.rows.mask(trial.training.ids)
        self._known: dict[Table, bool | None] = {}
        self._own_origins = {*map(id, survey.rows.origins_of(trial.ids))}
        self._is_test_traced = not survey.rows.is_untraced(trial.ids)

    def of_fit(self, fit: Learned) -> bool | None:
        verdicts = {self.of(batch.rows) for batch in self._fits.batches(fit)}
        return next(verdict for verdict in (True, None, False) if verdict in verdicts)

    def of_model(self, fit: Learned) -> bool | None:
        """Its own rows are the training split, whose values `leakage` compares with the test's."""
        if self.of_fit(fit):
            return True
        is_lost = fit.rows and self._rows.is_untraced(self._rows.ids[fit.rows])
        is_part = self._is_test_traced and any(
            len(origin.table) >= 2 * len(self._test_ids)
            for origin in self._rows.origins_of(self._test_ids)
        )
        return None if is_lost and is_part else False

    def of(self, table: Table | None) -> bool | None:
        if table is None:
            return None
        if table not in self._known:
            self._known[table] = self._of(table)
        return self._known[table]

    def has_training_rows(self, table: Table) -> bool:
        return bool(self._trained[self._rows.ids[table]].any())

    def shows(self, given: Table, made: Table) -> bool:
        """Do the training and the test rows bear the marks of a resampling from `given`?"""
        rows, used = self._rows, np.flatnonzero(self._test | self._trained)
        if rows.share(rows.ids[given], rows.ids[made]) < 1 == rows.share(used, rows.ids[made]):
            return True
        has_copies = not is_first(rows.ids[made]).all()
        is_copy = [
            origin.table is made or (has_copies and origin.is_of_copies)
            for origin in rows.origins_of(used)
        ]
        return any(is_copy) or (has_copies and bool((self._test & self._trained).any()))

    def _of(self, table: Table) -> bool | None:
        ids = self._rows.ids[table]
        is_test, is_unsure = self._test[ids], self._rows.unsure.get(table)
        sure = is_test if is_unsure is None else is_test & ~is_unsure
        if sure.any() or is_test.sum() >= _MOST * len(self._test_ids):
            return True
        rest = ids[~self._trained[ids] & ~is_test]
        verdicts = {self._of_origin(origin) for origin in self._rows.origins_of(rest)}
        return next((verdict for verdict in (True, None) if verdict in verdicts), False)

    def _of_origin(self, origin: Origin) -> bool | None:
        """For rows that are neither test rows nor training rows."""
        if id(origin) in self._own_origins:
            return False
        if isinstance(origin.event, events.Resampled):
            return self.of(origin.event.rows)
        if isinstance(origin.event, events.Read | events.Split) and self._is_test_traced:
            return False
        return self._by_values(origin.table)

    def _by_values(self, table: Table) -> bool | None:
        """Rows that only stopped a model, or that were scored apart, are a set of their own."""
        is_stopping_set = any(table in fit.stops_on for fit in self._fits.all)
        return False if is_stopping_set and not self._is_test_traced else None
