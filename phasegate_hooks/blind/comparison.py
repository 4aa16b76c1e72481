"""Where a second run first differs from the first, in what reached a model or in what it gave."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from phasegate_hooks.capture import events, figures, likeness
from phasegate_hooks.capture.answers import gathered
from phasegate_hooks.capture.events import Table
from phasegate_hooks.capture.places import Places
from phasegate_hooks.capture.survey import Survey
from phasegate_hooks.capture.trials import Trial
from phasegate_hooks.contract.metrics import METRICS
from phasegate_hooks.ml.report import quoted
from phasegate_hooks.probe.cells import Array
from phasegate_hooks.probe.locating import positions_in

_MILLIONTH = 1e-6


class Side:
    """One run, with names for its rows that the other run has too."""

    def __init__(self, survey: Survey, places: Places) -> None:
        self.survey, self.places = survey, places
        self._names = np.full(survey.rows.count, -1)
        origins = [o for o in survey.rows.origins if isinstance(o.event, events.Read)]
        for number, origin in enumerate(origins):
            ids = survey.rows.ids[origin.table]
            own = np.flatnonzero(ids >= origin.start)
            self._names[ids[own]] = (number << 40) + own
        # A data set may be made of rows that the script listed and split before.
        made = [e.table for e in survey.events if isinstance(e, events.Read) and e.is_data_set]
        for number, table in enumerate(made, start=len(origins)):
            own = np.flatnonzero(self._names[ids := survey.rows.ids[table]] < 0)
            self._names[ids[own]] = (number << 40) + own

    def names(self, ids: Array) -> Array:
        """-1 for a row that is from no source."""
        found: Array = self._names[ids]
        return found

    def trials_on(self, names: Array) -> list[Trial]:
        """The candidates for these rows, in the order in which they were made."""
        wanted = np.sort(names)
        same = (t for t in self.survey.trials if np.array_equal(np.sort(self.names(t.ids)), wanted))
        fair = [t for t in same if not self.survey.rows.share(t.ids, t.training.ids)]
        return sorted(fair, key=lambda t: t.predictor.fit.at if t.predictor else t.made_at)


class Difference(NamedTuple):
    where: str
    """Ends a sentence that begins with "The first difference is"."""
    is_in_inputs: bool


class Comparison:
    """Of the rows that `compared` marks among the judged trial's."""

    def __init__(self, first: Side, second: Side, judged: Trial, compared: Array) -> None:
        self._first, self._second, self._judged = first, second, judged
        names = first.names(judged.ids)
        self._names = names[compared]
        self._ours, self.theirs = first.trials_on(names), second.trials_on(names)
        if judged not in self._ours:  # It learnt from the test rows.
            self._ours = [judged]
            every = (t for t in second.survey.trials if len(t.ids) == len(names))
            self.theirs = [t for t in every if np.isin(second.names(t.ids), names).all()][-1:]
        self._place = self._ours.index(judged)

    @property
    def counterpart(self) -> Trial | None:
        """The judged trial in the second run. A loop may have ended earlier there."""
        if self._place < len(self.theirs):
            return self.theirs[self._place]
        lines = {_line(trial) for trial in self._ours[: len(self.theirs)]}
        return self.theirs[-1] if _line(self._judged) in lines or self._is_again(-1) else None

    def labels(self, trial: Trial) -> Array:
        """Those that the second run had for the judged rows."""
        return trial.scored_truth[
            self._order(self._second, trial, self._first.names(self._judged.ids))
        ]

    def differences(self) -> Iterator[Difference]:
        """Only the winner among the candidates may differ, since that choice is paid for."""
        pairs = zip(self._ours[: self._place + 1], self.theirs, strict=False)
        for number, (ours, theirs) in enumerate(pairs):
            found = [*self._in_inputs(ours, theirs), *self._in_outputs(ours, theirs)]
            if found and not self._is_winner(number):
                yield from found

    def changed(self, trial: Trial) -> int:
        """How many predictions differ."""
        own, other = self._judged, trial
        pairs = [*map(figures.classes_predicted, (own, other))]
        if own.prediction is None and own.scores is not None:
            pairs = [own.scores, other.scores]
        return int(np.count_nonzero(self._unequal(own, other, *pairs)))

    def figures(self, trial: Trial) -> Iterator[tuple[str, tuple[float, float]]]:
        truth = self._judged.scored_truth[
            positions_in(self._first.names(self._judged.ids), self._second.names(trial.ids))
        ]
        calls = self._first.survey.scorings.calls
        positive = next((call.positive for call in calls if call.positive is not None), None)
        for name in METRICS if trial.task == self._judged.task else ():
            pair = (
                figures.figure(self._judged, name, positive),
                figures.figure_for(trial, truth, name, positive),
            )
            if all(map(math.isfinite, pair)):
                yield name, (float(f"{pair[0]:.10g}"), float(f"{pair[1]:.10g}"))

    def _is_winner(self, number: int) -> bool:
        """Is it, in each run, one of the earlier candidates once more?"""
        earlier, again = self._ours[:number], self.theirs[number]
        is_theirs = any(self._is_repeat(one, again, self._second) for one in earlier)
        return is_theirs and self._is_again(number)

    def _is_again(self, number: int) -> bool:
        own = self._judged if number < 0 else self._ours[number]
        earlier = self._ours[: len(self.theirs) if number < 0 else number]
        return any(self._is_repeat(one, own, self._first) for one in earlier)

    def _is_repeat(self, ours: Trial, other: Trial, side: Side) -> bool:
        comparison = (
            self if side is self._second else Comparison(side, side, self._judged, self._all)
        )
        if not any(comparison._in_outputs(ours, other)):
            return True
        # Without a seed, the same model gives other predictions when it is fitted again.
        is_changed = any(one.is_changed and one.values.dtype.kind != "f" for one in other.scorings)
        is_seen = bool(ours.predictor and other.predictor) and not is_changed
        return is_seen and not any(comparison._in_inputs(ours, other))

    @property
    def _all(self) -> Array:
        return np.isin(self._first.names(self._judged.ids), self._names)

    def _in_inputs(self, ours: Trial, theirs: Trial) -> Iterator[Difference]:
        if not ours.predictor or not theirs.predictor:
            return
        (fit, model, _), (other_fit, other_model, _) = ours.predictor, theirs.predictor
        who = f"{model.name} ({self._first.places.text(fit)})"
        if model.name != other_model.name or fit.settings != other_fit.settings:
            names = [n for n, value in fit.settings.items() if other_fit.settings.get(n) != value]
            what = names[0].rpartition(".")[2] if names and model.name == other_model.name else ""
            yield Difference(f"in the {f'setting {what}' if what else 'class'} of {who}", True)
        own, others = self._first.names(ours.training.ids), self._second.names(theirs.training.ids)
        if not np.array_equal(np.sort(own), np.sort(others)):
            yield Difference(f"in which rows {who} was fitted on", True)
            return
        labels = theirs.training.labels[_aligned(others, own)]
        if not _are_close(ours.training.labels, labels).all():
            yield Difference(f"in the labels that {who} was fitted on", True)
        # A step of the user's own may drop a column unseen. Then only the outputs can tell.
        if model.dropped is None and not any(self._in_outputs(ours, theirs)):
            return
        tables = (fit.rows, other_fit.rows), (ours.answers[0].table, theirs.answers[0].table)
        for one, other in tables:
            if one and other and (part := self._in_table(one, other, model.dropped or ())):
                yield Difference(f"in {part}, as {who} received it", True)

    def _in_table(self, one: Table, other: Table, dropped: Sequence[str | int]) -> str | None:
        if one.key == other.key:
            return None
        rows, other_rows = self._first.survey.rows, self._second.survey.rows
        for link in rows.way_to(one):
            if isinstance(link.event, events.Transformed):
                dropped = link.event.model.dropped or ()
        one, other = rows.before_steps(one), other_rows.before_steps(other)
        if one.width != other.width or one.names != other.names:
            lacking = [name for name in one.names or () if name not in (other.names or ())]
            return f"column {quoted(lacking[0])}" if lacking else "the choice of columns"
        own, others = self._first.names(rows.ids[one]), self._second.names(other_rows.ids[other])
        if len(own) != len(others):
            return "the number of rows"
        left_out = np.setdiff1d(self._first.names(self._judged.ids), self._names)
        at = np.flatnonzero(~np.isin(own, left_out))
        other_at = _aligned(others, own)[at]
        if not (one.has_values and other.has_values):
            hashes, other_hashes = one.hashes, other.hashes
            is_known = hashes is not None and other_hashes is not None
            is_same = is_known and np.array_equal(hashes[at], other_hashes[other_at])  # type: ignore[index]
            return None if is_same or one.key == other.key else "the matrix of features"
        for number in range(one.width):
            name = one.names[number] if one.names else number
            is_used = name not in dropped and number not in dropped
            if (
                is_used
                and not _are_close(one.column(number, at), other.column(number, other_at)).all()
            ):
                return f"column {quoted(name) if isinstance(name, str) else name}"
        return None

    def _in_outputs(self, ours: Trial, theirs: Trial) -> Iterator[Difference]:
        place = self._first.places.text
        if ours.predictor and theirs.predictor:
            own, other = gathered(ours.answers, ours.ids), gathered(theirs.answers, theirs.ids)
            if any(self._unequal(ours, theirs, own[k], other[k]).any() for k in own.keys() & other):
                who = f"{ours.name} ({place(ours.predictor.fit)})"
                yield Difference(f"in what {who} predicted ({place(ours.answers[0].call)})", False)
                return
        is_scored_alike = not self._unequal(ours, theirs, ours.scores, theirs.scores).any()
        if not (is_scored_alike and self._has_version(ours, theirs)):
            name = ours.by.name if isinstance(ours.by, events.Scored) else "the script"
            yield Difference(f"in the predictions, as {name} ({place(ours.by)}) got them", False)

    def _has_version(self, ours: Trial, theirs: Trial) -> bool:
        """Are their predictions ours, or those of another threshold that the first run scored?"""
        others = (
            one for one in ours.others if np.array_equal(one.ids, ours.ids) and one.is_changed
        )
        tried = [one.values for one in others if one.values.ndim == 1]
        lines = {one.call.site for one in ours.others}
        is_swept = any(one.call.site in lines for one in ours.scorings)
        versions = [ours.prediction, *(tried if is_swept else ())]
        return any(not self._unequal(ours, theirs, v, theirs.prediction).any() for v in versions)

    def _unequal(self, ours: Trial, theirs: Trial, one: Array | None, other: Array | None) -> Array:
        if one is None or other is None or one.shape != other.shape:
            return np.full(len(self._names), one is not other)
        own = one[self._order(self._first, ours, self._names)]
        is_close = _are_close(own, other[self._order(self._second, theirs, self._names)])
        return np.asarray(~is_close.reshape(len(own), -1).all(axis=1))

    def _order(self, side: Side, trial: Trial, names: Array) -> Array:
        return positions_in(side.names(trial.ids), names)


def _aligned(names: Array, wanted: Array) -> Array:
    """Rows from no source are taken in their order."""
    is_same = np.array_equal(names, wanted)
    return np.arange(len(wanted)) if is_same else positions_in(names, wanted)


def _are_close(one: Array, other: Array) -> Array:
    if likeness.is_numeric(one) and likeness.is_numeric(other):
        finite = np.abs(one[np.isfinite(one)] * 1.0)
        slack = _MILLIONTH * (finite.mean() if len(finite) else 0)
        return np.isclose(one, other, rtol=_MILLIONTH, atol=slack, equal_nan=True)
    return likeness.equal_cells(one, other) | (
        likeness.is_missing(one) & likeness.is_missing(other)
    )


def _line(trial: Trial) -> events.Site:
    return trial.predictor.fit.site if trial.predictor else trial.by.site
