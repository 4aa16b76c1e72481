"""Looking for a new table's rows among the earlier tables, by their values or their likeness."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from phasegate_hooks.capture import dropped_rows, events, likeness
from phasegate_hooks.capture.conversions import has_few_values
from phasegate_hooks.capture.events import Event, Table
from phasegate_hooks.capture.rows import Link, Rows, distinct, is_first
from phasegate_hooks.capture.windows import Windows, are_windows
from phasegate_hooks.probe import locating
from phasegate_hooks.probe.cells import Array
from phasegate_hooks.probe.locating import positions_in

# A search makes thousands of tables and splits. A new table comes from one of the latest, or from
# one of the first.
_FIRST, _LATEST, _PARTS = 12, 24, 24
# Where more rows than this are equal to others, an equal row may well be another.
_DISTINCT = 0.8
_SAMPLE = 1000


class Sought(NamedTuple):
    table: Table
    labels: Table | None = None
    apart_from: Table | None = None
    """Of equal rows, those that are not in this table are taken first."""
    is_source: bool = False


class Found(NamedTuple):
    ids: Array
    """With -1 for a row that was not found."""
    link: Link
    is_unsure: Array | None = None


class Finder:
    def __init__(self, rows: Rows) -> None:
        self.bases: list[Table] = []
        """The tables so far in which rows may be found."""
        self._rows = rows
        self._parts: dict[tuple[int, int], deque[tuple[events.Split, Array]]] = defaultdict(
            lambda: deque(maxlen=_PARTS)
        )
        self._bits: dict[Table, list[Array]] = {}
        self._windows = Windows()

    def expect(self, split: events.Split) -> None:
        for part in split.parts:
            self._parts[len(part), split.length].append((split, part))

    def find(self, sought: Sought) -> Found | None:
        """By the surest way first. A match that leads nowhere counts only if there is no other."""
        ways = [self.by_position, self._by_some_values, self._by_stacking, self._by_a_key]
        # Two files may be alike in length and in a column, and still have other rows.
        if not sought.is_source:
            ways += [self._as_long_as_a_source, self._after_dropping_rows]
        ways += [self._by_labels, self._as_windows]
        # A window's first column is the series itself, but the window is not that row.
        if are_windows(sought.table):
            ways.insert(0, ways.pop())
        first = None
        for found in filter(None, (way(sought) for way in ways)):
            if sought.is_source and _share_only_sorted_labels(sought.table, found.link.table):
                continue
            if not self._leads_nowhere(sought.table, found):
                return found
            first = first or found
        return first

    def of_labels(self, labels: Table) -> Array | None:
        """The ids of a column that was taken from a source or a split, unchanged or encoded."""
        if labels in self._rows.ids:
            return self._rows.ids[labels]
        found = self.by_position(Sought(labels))
        return found.ids if found and found.ids.min() >= 0 else None

    def by_position(self, sought: Sought) -> Found | None:
        """As a part of a split, by its index, or with all its values in one earlier table."""
        table, apart_from = sought.table, sought.apart_from
        taken, earlier = table.taken, self._earlier()
        if taken and taken.base not in self._rows.ids:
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

    def _by_some_values(self, sought: Sought) -> Found | None:
        """As after joining the parts of a split again, or adding made-up rows."""
        table, apart_from = sought.table, sought.apart_from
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
                ids[is_new] = self._rows.ids[base][order[found[is_new]]]
                links.append(Link(base, is_exact=False))
            if ids.min() >= 0:
                break
        return Found(ids, links[0]) if links else None

    def _by_stacking(self, sought: Sought) -> Found | None:
        """As where training and test rows are joined, so that both get the same columns."""
        table = sought.table
        earlier: dict[int, list[Table]] = defaultdict(list)
        for base in self._earlier():
            earlier[len(base)].append(base)
        for first in self._earlier():
            upper = np.where(np.arange(len(table)) < len(first), np.arange(len(table)), -1)
            lower = np.maximum(np.arange(len(table)) - len(first), -1)
            for second in earlier.get(len(table) - len(first), ()):
                halves = ((first, upper), (second, lower))
                if all(likeness.shared(table, base, positions) for base, positions in halves):
                    ids = np.concatenate([self._rows.ids[first], self._rows.ids[second]])
                    return Found(ids, Link(first, is_exact=False))
        return None

    def _by_a_key(self, sought: Sought) -> Found | None:
        """By a column that came through unchanged, and in which hardly any two rows are equal."""
        table = sought.table
        if not table.has_values:
            return None
        sources = [
            origin.table for origin in self._rows.origins[:_FIRST] if origin.table.has_values
        ]
        sample = np.arange(0, len(table), 1 + len(table) // _SAMPLE)
        for number in range(min(table.width, _FIRST)) if sources else ():
            some = table.bits(number, sample)
            if len({*some.tolist()}) < _DISTINCT * len(some) or _is_counter(table.column(number)):
                continue
            matches = []
            for base, theirs in self._keys(sources):
                has_ends = some[0] in theirs and some[-1] in theirs
                found = has_ends and _by_key(table.bits(number, slice(None)), theirs)
                if found and not (sought.is_source and _are_peers(table, base, found[0])):
                    matches.append((base, *found))
            if matches:
                # The files of several sites may all have the same timestamps.
                base, positions, is_unsure = max(
                    matches, key=lambda match: len(likeness.shared(table, *match[:2]))
                )
                return Found(self._rows.ids[base][positions], Link(base, None, False), is_unsure)
        return None

    def _as_long_as_a_source(self, sought: Sought) -> Found | None:
        """The script may have recoded nearly every column, and left the rows where they were."""
        table = sought.table
        every = np.arange(len(table))
        alike = [source for source in self._sources() if len(source) == len(table)]
        shared = {source: len(likeness.shared(table, source, every)) for source in alike}
        best = max(alike, key=shared.__getitem__, default=None)
        return (
            Found(self._rows.ids[best], Link(best, is_exact=False))
            if best and shared[best]
            else None
        )

    def _after_dropping_rows(self, sought: Sought) -> Found | None:
        """Another source may have been stacked below the rows that were kept."""
        table = sought.table
        sources = [source for source in self._sources() if len(source)]
        endings = [np.empty(0, int)]
        for below in (source for source in sources if len(source) < len(table)):
            lower = np.maximum(np.arange(len(table)) - (len(table) - len(below)), -1)
            endings += [self._rows.ids[below]] if likeness.shared(table, below, lower) else []
        for ending, source in product(endings, sources):
            if found := dropped_rows.positions_in_source(table, len(table) - len(ending), source):
                ids = np.concatenate([self._rows.ids[source][found[0]], ending])
                return Found(ids, Link(source, None, False), np.pad(found[1], (0, len(ending))))
        return None

    def _by_labels(self, sought: Sought) -> Found | None:
        table, labels = sought.table, sought.labels
        if not (labels and labels.has_values and len(labels) == len(table)):
            return None
        ids = self.of_labels(labels) if likeness.telling(labels, np.arange(len(labels))) else None
        if ids is None or type(self._rows.origins_of(ids)[0].event) is Event:
            return None
        return Found(ids, Link(self._rows.origins_of(ids)[0].table, is_exact=False))

    def _as_windows(self, sought: Sought) -> Found | None:
        table, labels = sought.table, sought.labels
        for base in self._earlier():
            ids, link = self._rows.ids[base], self._rows.links.get(base)
            if not (self._rows.is_untraced(ids) or self._are_of_variables(ids)):
                start = self._windows.start_in(base, link, table, labels)
                if start is not None:
                    return Found(ids[start : start + len(table)], Link(base, is_exact=False))
        return None

    def _leads_nowhere(self, table: Table, found: Found) -> bool:
        """To a variable of the script, or to a column that an encoder got on its own."""
        ids = found.ids[found.ids >= 0]
        is_column = found.link.table.width == 1 < table.width
        return self._are_of_variables(ids) or (is_column and self._rows.is_untraced(ids))

    def _are_of_variables(self, ids: Array) -> bool:
        return all(type(origin.event) is Event for origin in self._rows.origins_of(ids))

    def _at(self, base: Table, positions: Array, link: Link) -> Found:
        # People also split the labels alone, or row numbers, and take the rows themselves.
        for split, part in self._parts.get((len(positions), len(base)), ()):
            is_bare = all(table.width == 1 for table in split.tables) and base.width > 1
            if is_bare and np.array_equal(part, positions):
                self._rows.divided[split] = self._rows.ids[base]
        unsure = self._rows.unsure.get(base)
        return Found(
            self._rows.ids[base][positions], link, None if unsure is None else unsure[positions]
        )

    def _among_equals(
        self, table: Table, base: Table, columns: Sequence[int], apart_from: Table | None
    ) -> Found | None:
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
        return Found(self._rows.ids[base][positions], Link(base), is_unsure)

    def _unused_first(self, base: Table, apart_from: Table | None) -> Array:
        if apart_from is None:
            return np.arange(len(base))
        return np.argsort(
            self._rows.mask(self._rows.ids[apart_from])[self._rows.ids[base]], kind="stable"
        )

    def _sources(self) -> list[Table]:
        return [o.table for o in self._rows.origins[:_FIRST] if isinstance(o.event, events.Read)]

    def _keys(self, sources: Sequence[Table]) -> Iterator[tuple[Table, Array]]:
        """The bits of each of their first columns."""
        for base in sources:
            if base not in self._bits:
                numbers = range(min(base.width, _LATEST))
                self._bits[base] = [base.bits(n, slice(None)).astype(np.uint32) for n in numbers]
            yield from ((base, bits) for bits in self._bits[base])

    def _orders(self, count: int, length: int) -> Iterator[Array]:
        return (part for _, part in reversed(self._parts.get((count, length), ())))

    def _earlier(self) -> list[Table]:
        """The latest first."""
        return [*dict.fromkeys(reversed([*self.bases[:_FIRST], *self.bases[-_LATEST:]]))]


def _share_only_sorted_labels(table: Table, base: Table) -> bool:
    """As a validation and a test folder do, with as many images of each class."""
    if (len(table), table.width) != (len(base), base.width):
        return False
    if not (table.has_values and base.has_values) or table.width == 1:
        return False
    pairs = ((table.column(n), base.column(n)) for n in range(min(table.width, _LATEST)))
    same = [own for own, theirs in pairs if likeness.are_equal(own[:_SAMPLE], theirs[:_SAMPLE])]
    return 0 < len(same) < table.width and all(map(_is_in_blocks, same))


def _are_peers(table: Table, base: Table, positions: Array) -> bool:
    """Do they have the same columns, and other values in most of them?"""
    if not table.names or {*table.names} != {*(base.names or ())}:
        return False
    ours, own_rows, theirs, their_rows = likeness.in_both(table, base, positions)
    own = likeness.telling(ours, own_rows) if len(own_rows) else frozenset()
    return bool(own) and 2 * len(own & likeness.telling(theirs, their_rows)) <= len(own)


def _is_in_blocks(values: Array) -> bool:
    """Are there few distinct values, each of which fills one stretch?"""
    codes = likeness.ranks(values)
    return has_few_values(codes) and np.count_nonzero(np.diff(codes)) == codes.max()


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
