"""The labels that rows had when they were held out.

They stand in the column that gave the model its own labels, as a split or a source had it.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from phasegate_hooks.capture import conversions, events, likeness
from phasegate_hooks.capture.conversions import Conversion
from phasegate_hooks.capture.events import Event, Learned, Table
from phasegate_hooks.capture.fits import Fits, Training
from phasegate_hooks.capture.rows import Rows
from phasegate_hooks.probe.cells import Array
from phasegate_hooks.probe.locating import positions_in
from phasegate_hooks.probe.tables import HEAD

_FEWEST_ROWS = 4
# Rows that are equal in all features may have been taken for each other.
_FEWEST_SURE = 20
_MOST_HOLDERS = 40


class Column(NamedTuple):
    """A column that may hold the labels."""

    table: Table
    number: int

    @property
    def name(self) -> str | None:
        return self.table.names[self.number] if self.table.names else None


class Held(NamedTuple):
    """One column's values, for some held-out rows and for the training rows."""

    values: Array
    known: Array
    """At the training rows that the column has."""
    fitted: Array
    """What the model was given for those."""
    to_model: Conversion | None
    """None if it is only known to keep their order."""
    is_binned: bool
    name: str | None


class _Holder(NamedTuple):
    table: Table
    ids: Array


class Labels:
    def __init__(self, happened: Sequence[Event], rows: Rows, fits: Fits) -> None:
        self._rows, self._fits = rows, fits
        self.sources = [event.table for event in happened if isinstance(event, events.Read)]
        holders: dict[Table, _Holder] = {}
        for event in happened:
            for table, ids in self._held_by(event):
                holders.setdefault(table, _Holder(table, ids))
        self._all = [holder for holder in holders.values() if holder.table.has_values]
        given = [e for e in happened if isinstance(e, events.Labelled) and e.labels]
        self._given = [event for event in given if not event.variable]
        self._are_swapped = any(isinstance(e, events.Read) and e.is_swapped for e in happened)
        self._guesses = [event for event in given if event.variable]
        self.places = lru_cache(_MOST_HOLDERS)(self._places)

    def of(self, fit: Learned, ids: Array) -> Iterator[Held]:
        """From each column that agrees with the model's labels. The likeliest comes first."""
        seen, training = self._seen(fit, ids), self._fits.training(fit)
        if first := next(seen, None):
            yield from chain([first], seen)
        elif training and (guessed := self._in_events(self._guesses, ids)[0]) is not None:
            yield Held(
                guessed, training.labels, training.labels, conversions.unchanged, False, None
            )

    def guessed(self, fit: Learned, ids: Array) -> events.Labelled | None:
        """Where a variable of the script is all that has these rows' labels."""
        own = self._rows.mask(ids)
        having = [event for event in self._guesses if own[self._rows.ids[event.rows]].any()]
        return having[-1] if having and not next(self._seen(fit, ids), None) else None

    def _seen(self, fit: Learned, ids: Array) -> Iterator[Held]:
        training = self._fits.training(fit)
        if training is None:
            return
        known, fitted = training
        if fit.rows in self._rows.unsure:
            unsure = self._rows.mask(self._rows.ids[fit.rows][self._rows.unsure[fit.rows]])[known]
            if np.count_nonzero(~unsure) >= _FEWEST_SURE:
                known, fitted = known[~unsure], fitted[~unsure]
        name = fit.labels.names[0] if fit.labels and fit.labels.names else None
        traced = self.like(Training(known, fitted), ids, name)
        first, (given, is_unsure) = next(traced, None), self._in_events(self._given, ids)
        if given is not None and (first is None or is_unsure or self._are_swapped):
            yield Held(given, fitted, fitted, conversions.unchanged, False, None)
        yield from chain([first] if first else [], traced)

    def _in_events(self, given: Sequence[events.Labelled], ids: Array) -> tuple[Array | None, bool]:
        """Their labels, and whether some of the rows may have been taken for equal ones."""
        own = self._rows.mask(ids)
        having = [event for event in given if own[self._rows.ids[event.rows]].any()][::-1]
        if not having:
            return None, False
        every = np.concatenate([self._rows.ids[event.rows] for event in having])
        known, first = np.unique(every, return_index=True)
        if (positions := positions_in(known, ids)).min() < 0:
            return None, False
        labels = np.concatenate([event.labels.column() for event in having if event.labels])
        return labels[first[positions]], any(event.rows in self._rows.unsure for event in having)

    def like(self, given: Training, ids: Array, name: str | None) -> Iterator[Held]:
        """From each column that agrees with the labels that are given for some other rows."""
        known, fitted = given
        later = []
        for ours, theirs, here, there in self._pairs(known, ids, name):
            has = here >= 0
            said, positions = fitted[has], here[has]
            head = ours.table.column(ours.number, positions[:HEAD])
            if likeness.are_equal(head, said[:HEAD]):
                values = ours.table.column(ours.number, positions)
                if likeness.are_equal(values, said):
                    wanted = theirs.table.column(theirs.number, there)
                    yield Held(wanted, values, said, conversions.unchanged, False, ours.name)
                    continue
            later.append((ours, theirs, positions, there, said, head))
        for is_binned in (False, True):
            for ours, theirs, positions, there, said, head in later:
                relate = conversions.binning if is_binned else conversions.between
                is_ordered = not is_binned and conversions.is_strictly_monotone(head, said[:HEAD])
                if not (is_ordered or _may_relate(head, said[:HEAD])):
                    continue
                values = ours.table.column(ours.number, positions)
                to_model = relate(values, said)
                if to_model or (is_ordered and conversions.is_strictly_monotone(values, said)):
                    wanted = theirs.table.column(theirs.number, there)
                    yield Held(wanted, values, said, to_model, is_binned, ours.name)

    def columns_for(self, ids: Array) -> Iterator[tuple[Column, Array]]:
        """Every column that has these rows, with their positions in it."""
        for holder in self._candidates():
            if (positions := self._in(holder, ids)).min() >= 0:
                for number in range(holder.table.width):
                    yield Column(holder.table, number), positions

    def _pairs(
        self, known: Array, wanted: Array, name: str | None
    ) -> Iterator[tuple[Column, Column, Array, Array]]:
        """A column with the training rows and one with the wanted rows, and the positions in each.

        They are the same column, or else those of the same name in two files.
        """
        having = []
        for holder in self._candidates():
            here = self._in(holder, known)
            if np.count_nonzero(here >= 0) < max(_FEWEST_ROWS, 0.1 * len(known)):
                continue
            having.append((holder, here))
            if (there := self._in(holder, wanted)).min() >= 0:
                for number in _numbers(holder.table, name):
                    column = Column(holder.table, number)
                    yield column, column, here, there
        for other in (holder for holder in self._candidates() if holder.table in self.sources):
            if (there := self._in(other, wanted)).min() < 0:
                continue
            for holder, here in (pair for pair in having if pair[0].table in self.sources):
                for number in _numbers(holder.table, name) if holder is not other else ():
                    if (theirs := _counterpart(Column(holder.table, number), other.table)) >= 0:
                        yield Column(holder.table, number), Column(other.table, theirs), here, there

    def _candidates(self) -> list[_Holder]:
        """Labels that were split on their own come first, and sources after the splits."""
        half = _MOST_HOLDERS // 2
        some = (
            self._all if len(self._all) <= _MOST_HOLDERS else self._all[:half] + self._all[-half:]
        )
        return sorted(some, key=lambda it: (it.table in self.sources, it.table.width > 1))

    def _in(self, holder: _Holder, ids: Array) -> Array:
        found: Array = self.places(holder.table)[ids]
        return found

    def _places(self, table: Table) -> Array:
        """For each id there is, its position in the table, or -1."""
        ids = next(holder.ids for holder in self._all if holder.table is table)
        places = np.full(self._rows.count, -1, np.int32)
        places[ids[::-1]] = np.arange(len(ids))[::-1]
        return places

    def _held_by(self, event: Event) -> Iterator[tuple[Table, Array]]:
        ids = self._rows.ids
        match event:
            case events.Read(table=table):
                yield table, ids[self._features_beside(table)]
            case events.Split() if event in self._rows.divided:
                yield from ((table, self._rows.divided[event]) for table in event.tables)
            case events.Beside():
                yield event.labels, ids[event.rows]
            case events.Resampled(made=Table() as made, made_labels=Table() as labels):
                yield from [(labels, ids[made])] if made in ids else []

    def _features_beside(self, source: Table) -> Table:
        """Labels in a file of their own belong to the nearest source with as many rows."""
        if source.width > 1 or source in self._rows.links:
            return source
        place = self.sources.index(source)
        alike = [other for other in self.sources if len(other) == len(source) and other.width > 1]
        return min(
            alike, key=lambda other: abs(self.sources.index(other) - place + 0.1), default=source
        )


def _numbers(table: Table, name: str | None) -> list[int]:
    """The column that is named like the labels first, and then from the last."""
    numbers = [*range(table.width)][::-1]
    return sorted(numbers, key=lambda number: not (table.names and table.names[number] == name))


def _counterpart(column: Column, table: Table) -> int:
    if column.name is not None and table.names:
        return table.names.index(column.name) if column.name in table.names else -1
    return column.number if table.width == column.table.width else -1


def _may_relate(values: Array, labels: Array) -> bool:
    """A quick look at the first rows, which rules out most columns."""
    if likeness.is_numeric(values) and not conversions.has_few_values(values):
        changes = np.count_nonzero(np.diff(likeness.ranks(labels)[np.argsort(values)]))
        return bool(changes <= likeness.ranks(labels).max())
    own, codes = likeness.ranks(values), likeness.ranks(labels)
    return bool(len(np.unique(own * (codes.max() + 1) + codes)) == own.max() + 1)
