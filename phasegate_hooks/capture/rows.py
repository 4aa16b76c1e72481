"""Following each row through the tables of a run.

A call such as `transform` says how its tables relate. What happens between calls is not seen, so
a new table is looked for among the earlier ones: by its values, and then by its likeness.
A row that is not found gets an id of its own, and whether it is some other row stays unknown.
"""

import hashlib
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from phasegate_hooks.capture import dropped_rows, events, likeness
from phasegate_hooks.capture.events import Event, Table
from phasegate_hooks.probe import locating
from phasegate_hooks.probe.cells import Array
from phasegate_hooks.probe.locating import positions_in

# A search makes thousands of tables and splits. A new table comes from one of the latest, or from
# one of the first.
_FIRST, _LATEST, _PARTS = 12, 24, 24
# Where more rows than this are equal to others, an equal row may well be another.
_DISTINCT = 0.8
_SAMPLE = 1000


class Link(NamedTuple):
    """The table that another was made from."""

    table: Table
    event: events.Transformed | events.Resampled | None = None
    is_exact: bool = True
    """Nothing unseen changed a value in between."""


class Origin(NamedTuple):
    """Where some ids, from `start` on, were first given out."""

    start: int
    table: Table
    event: Event
    """A reading, a resampling, or else the call that got rows which could not be traced."""
    is_of_copies: bool = False


class _Found(NamedTuple):
    ids: Array
    """With -1 for a row that was not found."""
    link: Link
    is_unsure: Array | None = None


class Rows:
    def __init__(self, happened: Sequence[Event]) -> None:
        self.ids: dict[Table, Array] = {}
        """A number for each row, which it keeps from table to table."""
        self.links: dict[Table, Link] = {}
        self.first_seen: dict[Table, int] = {}
        self.unsure: dict[Table, Array] = {}
        """Marks the rows that have an equal in their source, and may be that one."""
        self.origins: list[Origin] = []
        self.divided: dict[events.Split, Array] = {}
        """The ids of the rows that each split divided."""
        self.count = 0
        self._bases: list[Table] = []
        self._parts: dict[tuple[int, int], deque[tuple[events.Split, Array]]] = defaultdict(
            lambda: deque(maxlen=_PARTS)
        )
        self._bits: dict[Table, list[Array]] = {}
        self._trained: dict[events.Model, Table] = {}
        self._named: dict[int, int] = {}
        for event in happened:
            self._add(event)

    def way_to(self, table: Table) -> Iterator[Link]:
        """Backwards, to its source."""
        while link := self.links.get(table):
            yield link
            table = link.table

    def before_steps(self, table: Table) -> Table:
        """The table as the script made it, before the steps that a library took from there."""
        while (link := self.links.get(table)) and link.is_exact:
            above = link.table if link.event else self.before_steps(link.table)
            if not link.event and above is link.table:
                break
            table = above
        return table

    def mask(self, ids: Array) -> Array:
        """For each id there is, whether it is among these."""
        found = np.zeros(self.count, bool)
        found[ids] = True
        return found

    def share(self, some: Array, among: Array) -> float:
        return float(self.mask(among)[some].mean()) if len(some) else 0.0

    def origins_of(self, ids: Array) -> list[Origin]:
        starts = [origin.start for origin in self.origins]
        counts = np.bincount(np.searchsorted(starts, ids, "right") - 1)
        return [self.origins[number] for number in np.flatnonzero(counts)]

    def is_untraced(self, ids: Array) -> bool:
        """Did they first appear in a call of a model or a step, and in no source or split?"""
        calls = (events.Learned, events.Predicted, events.Transformed, events.Labelled)
        return all(isinstance(origin.event, calls) for origin in self.origins_of(ids))

    def of_labels(self, table: Table) -> Array | None:
        """The ids of a column that was taken from a source or a split, unchanged or encoded."""
        if table not in self.ids and (found := self._find(table, None)) and found.ids.min() >= 0:
            return found.ids
        return self.ids.get(table)

    def _add(self, event: Event) -> None:
        match event:
            case events.Read():
                self._place(event.table, event)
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
                if event.made not in self.ids and len(event.made) == len(event.rows):
                    found = self.ids[event.rows], Link(event.rows, event)
                    self._keep(event.made, _Found(*found, self.unsure.get(event.rows)), event)
            case events.Resampled(rows=Table() as rows, made=Table() as made):
                self._add_resampled(event, rows, made)
            case events.Predicted(rows=Table() as rows):
                self._place(rows, event, apart_from=self._trained.get(event.model))

    def _add_split(self, split: events.Split) -> None:
        tables = sorted(split.tables, key=lambda table: table.width == 1)
        if tables:
            first = tables[0]
            self._place(first, split, labels=next(iter(tables[1:]), None))
            # Copies that were made before a split go their own ways, so each is a row of its own.
            if (is_copy := ~is_first(self.ids[first])).any() and split.how != "sample":
                self.ids[first] = self._with_new(
                    np.where(is_copy, -1, self.ids[first]), first, split
                )
                self.origins[-1] = self.origins[-1]._replace(is_of_copies=True)
                self.unsure.pop(first, None)
            for table in tables[1:]:
                self._align(table, first, split)
            self.divided[split] = self.ids[first]
        for part in split.parts:
            self._parts[len(part), split.length].append((split, part))

    def _add_labelled(self, event: events.Labelled) -> None:
        """A name outlasts any change to a row's values, as by an augmentation."""
        table, trained = event.rows, next(reversed(self._trained.values()), None)
        is_new = table not in self.ids
        self._place(table, event, labels=event.labels, apart_from=trained)
        if event.is_named and is_new and table.index is not None:
            ids = self.ids[table]
            if table in self.unsure:
                # Of two rows that were taken for one, the second is a row of its own.
                is_taken = np.isin(ids, [*self._named.values()]) | ~is_first(ids)
                is_taken &= self.unsure[table] & ~np.isin(table.index, [*self._named])
                ids = self._with_new(np.where(is_taken, -1, ids), table, event)
            pairs = zip(table.index.tolist(), ids.tolist(), strict=True)
            self.ids[table] = np.array([self._named.setdefault(*pair) for pair in pairs])

    def _add_resampled(self, event: events.Resampled, rows: Table, made: Table) -> None:
        self._place(rows, event, labels=event.labels)
        ours, theirs = made.hashes, rows.hashes
        if made not in self.ids and ours is not None and theirs is not None:
            positions = positions_in(theirs, ours)
            ids = np.where(positions >= 0, self.ids[rows][positions], -1)
            self._keep(made, _Found(ids, Link(rows, event)), event)
        if made in self.ids:
            self._align(event.made_labels, made, event)

    def _align(self, table: Table | None, rows: Table, event: Event) -> None:
        """It has the same rows as another table."""
        if table and table not in self.ids and len(table) == len(rows):
            self.ids[table], self.first_seen[table] = self.ids[rows], event.at
            if isinstance(event, events.Split | events.Beside):
                self._bases.append(table)

    def _place(
        self,
        table: Table,
        event: Event,
        labels: Table | None = None,
        apart_from: Table | None = None,
    ) -> None:
        if table in self.ids:
            return
        found = self._find(table, apart_from) or self._by_some_values(table, apart_from)
        found = found or self._by_stacking(table) or self._by_a_key(table)
        is_lost = not found or self._is_of_a_stray_column(table, found)
        if is_lost and not isinstance(event, events.Read):
            found = self._as_long_as_a_source(table) or self._after_dropping_rows(table) or found
        is_loose = not found or all(type(o.event) is Event for o in self._origins_of(found))
        if is_loose and labels and len(labels) == len(table):
            # A table among the script's variables says nothing of where it came from.
            found = self._by_labels(labels) or found
        if found:
            self._keep(table, found, event)
        else:
            self.ids[table] = self._with_new(np.full(len(table), -1), table, event)
            self.first_seen[table] = event.at
            self._bases.append(table)

    def _origins_of(self, found: _Found) -> list[Origin]:
        return self.origins_of(found.ids[found.ids >= 0])

    def _keep(self, table: Table, found: _Found, event: Event) -> None:
        self.ids[table] = self._with_new(found.ids, table, event)
        self.links[table], self.first_seen[table] = found.link, event.at
        if found.is_unsure is not None and found.is_unsure.any():
            self.unsure[table] = found.is_unsure
        self._bases.append(table)

    def _with_new(self, ids: Array, table: Table, event: Event) -> Array:
        if not (missing := int(np.count_nonzero(ids < 0))):
            return ids
        self.origins.append(Origin(self.count, table, event))
        ids = ids.copy()
        ids[ids < 0] = np.arange(self.count, self.count + missing)
        self.count += missing
        return ids

    def _find(self, table: Table, apart_from: Table | None) -> _Found | None:
        taken, earlier = table.taken, self._earlier()
        if taken and isinstance(taken.base, Table) and taken.base not in self.ids:
            # The probe found it among the script's variables, and no call was given it.
            if taken.base.width > 1:
                self._place(taken.base, Event(self.first_seen.get(table, 0), events.Site()))
            else:
                taken = None
        if not taken or taken.is_by_value:
            # Where many rows are equal, the training rows too may have one of each.
            bases = sorted(earlier, key=lambda base: base is apart_from)
            taken = locating.locate(table, bases, self._orders) or taken
        if taken and isinstance(base := taken.base, Table):
            link = Link(base, is_exact=taken.is_whole)
            if taken.is_by_value:
                return self._among_equals(table, base, taken.columns, apart_from)
            if table.width > 1 or likeness.is_telling(likeness.signature(table.column()[:256])):
                return self._at(base, taken.positions, link)
        for base in earlier:
            for positions in locating.likely_positions(table, base, self._orders):
                # Two tables that were stacked may both number their rows from 0.
                if is_first(positions).all() and likeness.is_taken_from(table, base, positions):
                    return self._at(base, positions, Link(base, is_exact=False))
        return None

    def _at(self, base: Table, positions: Array, link: Link) -> _Found:
        # People also split the labels alone, or row numbers, and take the rows themselves.
        for split, part in self._parts.get((len(positions), len(base)), ()):
            is_bare = all(table.width == 1 for table in split.tables) and base.width > 1
            if is_bare and np.array_equal(part, positions):
                self.divided[split] = self.ids[base]
        unsure = self.unsure.get(base)
        return _Found(
            self.ids[base][positions], link, None if unsure is None else unsure[positions]
        )

    def _among_equals(
        self, table: Table, base: Table, columns: Sequence[int], apart_from: Table | None
    ) -> _Found | None:
        """Of equal rows, those that the model was not fitted on are handed out first."""
        ours, theirs = table.hashes, base.hashes_of(columns)
        if ours is None or theirs is None:
            return None
        if (start := theirs.tobytes().find(ours.tobytes())) % ours.itemsize == 0:
            positions = start // ours.itemsize + np.arange(len(ours))
            return self._at(base, positions, Link(base))
        order = self._unused_first(base, apart_from)
        positions = order[positions_in(theirs[order], ours)]
        _, which, counts = np.unique(theirs, return_inverse=True, return_counts=True)
        # A shuffle of the whole table has each of the equal rows, so it matters not which is which.
        is_unsure = (counts[which[positions]] > 1) & (len(table) < len(base))
        return _Found(self.ids[base][positions], Link(base), is_unsure)

    def _unused_first(self, base: Table, apart_from: Table | None) -> Array:
        if apart_from is None:
            return np.arange(len(base))
        return np.argsort(self.mask(self.ids[apart_from])[self.ids[base]], kind="stable")

    def _by_some_values(self, table: Table, apart_from: Table | None) -> _Found | None:
        """As after joining the parts of a split again, or adding made-up rows."""
        ids, links = np.full(len(table), -1), list[Link]()
        for base in self._earlier() if table.width > 1 else ():
            if not (hashes := _common_hashes(table, base)):
                continue
            ours, theirs = hashes
            order = self._unused_first(base, apart_from)
            found = positions_in(theirs[order], ours)
            is_new = (ids < 0) & (found >= 0)
            matched = distinct(found[is_new])
            is_most = matched >= 0.5 * min(len(table), len(base))
            if is_most and likeness.ranks(theirs).max() + 1 >= _DISTINCT * len(base):
                ids[is_new] = self.ids[base][order[found[is_new]]]
                links.append(Link(base, is_exact=False))
            if ids.min() >= 0:
                break
        return _Found(ids, links[0]) if links else None

    def _by_stacking(self, table: Table) -> _Found | None:
        """As where training and test rows are joined, so that both get the same columns."""
        earlier: dict[int, list[Table]] = defaultdict(list)
        for base in self._earlier():
            earlier[len(base)].append(base)
        for first in self._earlier():
            upper = np.where(np.arange(len(table)) < len(first), np.arange(len(table)), -1)
            lower = np.maximum(np.arange(len(table)) - len(first), -1)
            for second in earlier.get(len(table) - len(first), ()):
                halves = ((first, upper), (second, lower))
                if all(likeness.shared(table, base, positions) for base, positions in halves):
                    ids = np.concatenate([self.ids[first], self.ids[second]])
                    return _Found(ids, Link(first, is_exact=False))
        return None

    def _as_long_as_a_source(self, table: Table) -> _Found | None:
        """The script may have recoded nearly every column, and left the rows where they were."""
        every = np.arange(len(table))
        alike = [source for source in self._sources() if len(source) == len(table)]
        shared = {source: len(likeness.shared(table, source, every)) for source in alike}
        best = max(alike, key=shared.__getitem__, default=None)
        return _Found(self.ids[best], Link(best, is_exact=False)) if best and shared[best] else None

    def _after_dropping_rows(self, table: Table) -> _Found | None:
        """Another source may have been stacked below the rows that were kept."""
        sources = [source for source in self._sources() if len(source)]
        endings = [np.empty(0, int)]
        for below in (source for source in sources if len(source) < len(table)):
            lower = np.maximum(np.arange(len(table)) - (len(table) - len(below)), -1)
            endings += [self.ids[below]] if likeness.shared(table, below, lower) else []
        for ending, source in product(endings, sources):
            if found := dropped_rows.positions_in_source(table, len(table) - len(ending), source):
                ids = np.concatenate([self.ids[source][found[0]], ending])
                return _Found(ids, Link(source, None, False), np.pad(found[1], (0, len(ending))))
        return None

    def _is_of_a_stray_column(self, table: Table, found: _Found) -> bool:
        """As one that an encoder got on its own, and that was too plain to trace."""
        is_column = found.link.table.width == 1 < table.width
        return is_column and self.is_untraced(found.ids[found.ids >= 0])

    def _sources(self) -> list[Table]:
        return [o.table for o in self.origins[:_FIRST] if isinstance(o.event, events.Read)]

    def _by_a_key(self, table: Table) -> _Found | None:
        """By a column that came through unchanged, and in which hardly any two rows are equal."""
        if not table.has_values:
            return None
        sources = [origin.table for origin in self.origins[:_FIRST] if origin.table.has_values]
        sample = np.arange(0, len(table), 1 + len(table) // _SAMPLE)
        for number in range(min(table.width, _FIRST)) if sources else ():
            some = table.bits(number, sample)
            if len({*some.tolist()}) < _DISTINCT * len(some) or _is_counter(table.column(number)):
                continue
            for base, theirs in self._keys(sources):
                has_ends = some[0] in theirs and some[-1] in theirs
                if has_ends and (found := _by_key(table.bits(number, slice(None)), theirs)):
                    positions, is_unsure = found
                    return _Found(self.ids[base][positions], Link(base, None, False), is_unsure)
        return None

    def _keys(self, sources: Sequence[Table]) -> Iterator[tuple[Table, Array]]:
        """The bits of each of their first columns."""
        for base in sources:
            if base not in self._bits:
                numbers = range(min(base.width, _LATEST))
                self._bits[base] = [base.bits(n, slice(None)).astype(np.uint32) for n in numbers]
            yield from ((base, bits) for bits in self._bits[base])

    def _by_labels(self, labels: Table) -> _Found | None:
        is_telling = labels.has_values and likeness.telling(labels, np.arange(len(labels)))
        ids = self.of_labels(labels) if is_telling else None
        if ids is None or type(self.origins_of(ids)[0].event) is Event:
            return None
        return _Found(ids, Link(self.origins_of(ids)[0].table, is_exact=False))

    def _orders(self, count: int, length: int) -> Iterator[Array]:
        return (part for _, part in reversed(self._parts.get((count, length), ())))

    def _earlier(self) -> list[Table]:
        """The latest first."""
        return [*dict.fromkeys(reversed([*self._bases[:_FIRST], *self._bases[-_LATEST:]]))]


def is_first(ids: Array) -> Array:
    """Marks the first place of each id."""
    first = np.full(int(ids.max(initial=0)) + 1, -1)
    first[ids[::-1]] = np.arange(len(ids))[::-1]
    return np.asarray(first[ids] == np.arange(len(ids)))


def distinct(ids: Array) -> int:
    return int(np.count_nonzero(np.bincount(ids)))


def digest_of(ids: Array) -> bytes:
    """The same for the same rows in any order."""
    return hashlib.sha1(np.sort(ids).astype(np.int64).tobytes()).digest()


def _common_hashes(table: Table, base: Table) -> tuple[Array, Array] | None:
    """Of both tables' rows, over the columns that both have."""
    columns = locating.shared_columns(table, base) or []
    own = [number for number, theirs in enumerate(columns) if theirs >= 0]
    if len(own) < max(2, 0.5 * table.width):
        return None
    ours, theirs = table.hashes_of(own), base.hashes_of([columns[number] for number in own])
    return None if ours is None or theirs is None else (ours, theirs)


def _by_key(ours: Array, theirs: Array) -> tuple[Array, Array] | None:
    """The positions, and which of them are unsure."""
    values, which, counts = np.unique(theirs, return_inverse=True, return_counts=True)
    positions = positions_in(theirs, ours)
    if len(values) < _DISTINCT * len(theirs) or positions.min() < 0:
        return None
    return positions, counts[which[positions]] > 1


def _is_counter(values: Array) -> bool:
    """Two files may both number their rows."""
    if not likeness.is_numeric(values):
        return False
    return bool(np.all(values % 1 == 0) and np.ptp(values.astype(float)) < 10 * len(values))
