"""Following each row through the events of a run.

A call such as `transform` says how its tables relate. What happens between calls is not seen, so
a new table is looked for among the earlier ones. A row that is not found gets an id of its own,
and whether it is some other row stays unknown.
"""

from collections.abc import Sequence

import numpy as np

from phasegate_hooks.capture import events
from phasegate_hooks.capture.events import Event, Table
from phasegate_hooks.capture.finding import Finder, Found, Sought
from phasegate_hooks.capture.rows import Link, Rows, is_first
from phasegate_hooks.probe.cells import Array
from phasegate_hooks.probe.locating import positions_in


class Tracer:
    """Fills in `rows`."""

    def __init__(self, happened: Sequence[Event], rows: Rows) -> None:
        self._rows, self._finder = rows, Finder(rows)
        self._trained: dict[events.Model, Table] = {}
        self._named: dict[int, int] = {}
        for event in happened:
            self._add(event)

    def of_labels(self, labels: Table) -> Array | None:
        self._place_base(labels)
        return self._finder.of_labels(labels)

    def _add(self, event: Event) -> None:
        match event:
            case events.Read():
                self._add_read(event)
            case events.Split():
                self._add_split(event)
            case events.Beside():
                self._place(event.rows, event, labels=event.labels)
                self._align(event.labels, event.rows, event)
            case events.Labelled():
                self._add_labelled(event)
            case events.Learned(rows=Table() as rows):
                self._place(rows, event, labels=event.labels)
                self._align(event.labels, rows, event)
                for table in filter(None, event.stops_on):
                    self._place(table, event, apart_from=rows)
                self._trained |= {event.model: rows} if event.model else {}
            case events.Transformed():
                self._place(event.rows, event, apart_from=self._trained.get(event.model))
                if event.made not in self._rows.ids and len(event.made) == len(event.rows):
                    found = self._rows.ids[event.rows], Link(event.rows, event)
                    self._keep(event.made, Found(*found, self._rows.unsure.get(event.rows)), event)
            case events.Resampled(rows=Table() as rows, made=Table() as made):
                self._add_resampled(event, rows, made)
            case events.Predicted(rows=Table() as rows):
                self._place(rows, event, apart_from=self._trained.get(event.model))

    def _add_read(self, read: events.Read) -> None:
        self._place(read.table, read)
        if read.is_named:
            self._go_by_names(read.table, self._rows.ids[read.table])

    def _add_split(self, split: events.Split) -> None:
        tables = sorted(split.tables, key=lambda table: table.width == 1)
        if tables:
            first = tables[0]
            self._place(first, split, labels=next(iter(tables[1:]), None))
            # Copies that were made before a split go their own ways, so each is a row of its own.
            if (is_copy := ~is_first(self._rows.ids[first])).any() and split.how != "sample":
                self._rows.ids[first] = self._rows.with_new(
                    np.where(is_copy, -1, self._rows.ids[first]), first, split
                )
                self._rows.origins[-1] = self._rows.origins[-1]._replace(is_of_copies=True)
                self._rows.unsure.pop(first, None)
            for table in tables[1:]:
                self._align(table, first, split)
            self._rows.divided[split] = self._rows.ids[first]
        self._finder.expect(split)

    def _add_labelled(self, event: events.Labelled) -> None:
        """A name outlasts any change to a row's values, as by an augmentation."""
        table, trained = event.rows, next(reversed(self._trained.values()), None)
        is_new = table not in self._rows.ids
        self._place(table, event, labels=event.labels, apart_from=trained)
        if event.is_named and is_new and table.index is not None:
            ids = self._rows.ids[table]
            if table in self._rows.unsure:
                # Of two rows that were taken for one, the second is a row of its own.
                is_taken = np.isin(ids, [*self._named.values()]) | ~is_first(ids)
                is_taken &= self._rows.unsure[table] & ~np.isin(table.index, [*self._named])
                ids = self._rows.with_new(np.where(is_taken, -1, ids), table, event)
            self._go_by_names(table, ids)
        if event.is_named and event.labels:
            self._rows.data_sets[table] = None

    def _go_by_names(self, table: Table, ids: Array) -> None:
        assert table.index is not None
        pairs = zip(table.index.tolist(), ids.tolist(), strict=True)
        self._rows.ids[table] = np.array([self._named.setdefault(*pair) for pair in pairs])

    def _add_resampled(self, event: events.Resampled, rows: Table, made: Table) -> None:
        self._place(rows, event, labels=event.labels)
        ours, theirs = made.hashes, rows.hashes
        if made not in self._rows.ids and ours is not None and theirs is not None:
            positions = positions_in(theirs, ours)
            ids = np.where(positions >= 0, self._rows.ids[rows][positions], -1)
            self._keep(made, Found(ids, Link(rows, event)), event)
        if made in self._rows.ids:
            self._align(event.made_labels, made, event)

    def _align(self, table: Table | None, rows: Table, event: Event) -> None:
        """It has the same rows as another table."""
        if table and table not in self._rows.ids and len(table) == len(rows):
            self._rows.ids[table], self._rows.first_seen[table] = self._rows.ids[rows], event.at
            if isinstance(event, events.Split | events.Beside):
                self._finder.bases.append(table)

    def _place(
        self,
        table: Table,
        event: Event,
        labels: Table | None = None,
        apart_from: Table | None = None,
    ) -> None:
        if table in self._rows.ids:
            return
        for own in filter(None, (table, labels)):
            self._place_base(own)
        is_source = isinstance(event, events.Read) and not event.is_made
        if found := self._finder.find(Sought(table, labels, apart_from, is_source)):
            self._keep(table, found, event)
        else:
            self._rows.ids[table] = self._rows.with_new(np.full(len(table), -1), table, event)
            self._rows.first_seen[table] = event.at
            self._finder.bases.append(table)

    def _place_base(self, table: Table) -> None:
        """The probe may have found it among the script's variables, where no call was given it."""
        if table.taken and isinstance(base := table.taken.base, Table) and base.width > 1:
            self._place(base, Event(0, events.Site()))

    def _keep(self, table: Table, found: Found, event: Event) -> None:
        self._rows.ids[table] = self._rows.with_new(found.ids, table, event)
        self._rows.links[table], self._rows.first_seen[table] = found.link, event.at
        if found.is_unsure is not None and found.is_unsure.any():
            self._rows.unsure[table] = found.is_unsure
        self._finder.bases.append(table)
