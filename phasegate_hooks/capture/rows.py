"""Following each row through the tables of a run.

A call such as `transform` says how its tables relate. What happens between calls is not seen, so
a new table is looked for among the earlier ones: by its values, its index, and then its likeness.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from phasegate_hooks.capture import likeness
from phasegate_hooks.capture.likeness import positions_in
from phasegate_hooks.capture.trace import Call, Table
from phasegate_hooks.probe.cells import Array

# A search makes thousands of tables and splits. A new table comes from one of the latest, or from
# one of the first.
_FIRST, _LATEST = 40, 120


class Link(NamedTuple):
    table: Table
    """The one that it was made from, with nothing unseen in between."""
    call: Call | None = None
    """What made it. With none, it has some or all of that table's rows, as they were."""


class Part(NamedTuple):
    """Some rows of a table."""

    table: Table
    positions: Array

    @classmethod
    def whole(cls, table: Table) -> "Part":
        return cls(table, np.arange(len(table)))


class Rows:
    def __init__(self, calls: Sequence[Call]) -> None:
        self.ids: dict[Table, Array] = {}
        """A number for each row, which it keeps from table to table."""
        self.links: dict[Table, Link] = {}
        self.first_seen: dict[Table, int] = {}
        self.splits: list[Call] = []
        self._count = 0
        for call in calls:
            self._add(call)

    def of(self, part: Part) -> Array:
        found: Array = self.ids[part.table][part.positions]
        return found

    def way_to(self, table: Table) -> Iterator[Link]:
        """Backwards, as far as it is certain."""
        while link := self.links.get(table):
            yield link
            table = link.table

    def origin(self, table: Table) -> Table:
        return [table, *(link.table for link in self.way_to(table))][-1]

    def learn(self, table: Table, labels: Table) -> None:
        """A table that could not be placed may be known by the labels it was scored against."""
        origin = self.origin(table)
        is_new = not any(
            likeness.share(self.ids[origin][:100], self.ids[it])
            for it in self._earlier()
            if self.first_seen[it] < self.first_seen[origin]
        )
        if is_new and len(origin) == len(table) and (ids := self._by_likeness(labels)) is not None:
            for it in (table, *(link.table for link in self.way_to(table))):
                self.ids[it] = ids

    def _add(self, call: Call) -> None:
        split = call.tables if call.kind == "split" else ()
        if not (first := call.rows or next(iter(split), None)):
            return
        labels = call.labels or next((it for it in split[1:] if it.width == 1), None)
        self._place(first, labels, call.at)
        for table in filter(None, call.stops_on):
            self._place(table, None, call.at)
        for table in (*split[1:], *filter(None, [call.labels])):
            if len(table) == len(first):
                self._keep(table, self.ids[first], call.at)
        self.splits += [call] if split else []
        if call.made and call.made not in self.ids:
            ids = self.ids[first]
            if "resample" in call.kind:
                # A copy is a row of its own, as is one that was made up.
                found = positions_in(first.hashes, call.made.hashes)
                is_first = np.isin(np.arange(len(found)), np.unique(found, return_index=True)[1])
                ids = self._or_new(ids, np.where(is_first, found, -1))
            if len(ids) == len(call.made):
                self.links[call.made] = Link(first, call)
                self._keep(call.made, ids, call.at)

    def _place(self, table: Table, labels: Table | None, at: int) -> None:
        if table in self.ids:
            return
        if part := self._by_values(table):
            self.links[table] = Link(part.table)
            ids: Array | None = self.of(part)
        elif (ids := self._by_likeness(table)) is None:
            ids = self._by_some_values(table)
        if ids is None and labels and len(labels) == len(table):
            ids = self._by_likeness(labels)
        self._keep(table, self._new(len(table)) if ids is None else ids, at)

    def _keep(self, table: Table, ids: Array, at: int) -> None:
        self.ids.setdefault(table, ids)
        self.first_seen.setdefault(table, at)

    def _by_values(self, table: Table) -> Part | None:
        alike = [it for it in self._earlier() if it.width == table.width and len(it) >= len(table)]
        for other in alike:
            for positions in self._ways_into(other, table):
                starts_alike = other.hashes[positions[0]] == table.hashes[0]
                if starts_alike and np.array_equal(other.hashes[positions], table.hashes):
                    return Part(other, positions)
        for other in alike:
            is_worth_trying = (
                np.isin(table.hashes[[0, -1]], other.hashes).all() and other.is_distinct
            )
            if is_worth_trying and (found := positions_in(other.hashes, table.hashes)).min() >= 0:
                return Part(other, found)
        return None

    def _by_likeness(self, table: Table) -> Array | None:
        own = likeness.telling(table, np.arange(len(table)))
        for other in self._earlier() if own else ():
            for positions in self._ways_into(other, table):
                if likeness.is_taken_from(table, own, other, positions):
                    return self.of(Part(other, positions))
        return None

    def _by_some_values(self, table: Table) -> Array | None:
        """As after joining the parts of a split again, or adding copies of rows."""
        ids = np.full(len(table), -1)
        for other in self._earlier():
            if not (hashes := likeness.common_hashes(table, other)) or table.width == 1:
                continue
            found = positions_in(hashes[1], hashes[0])
            matched = len(np.unique(found[found >= 0]))
            distinct = len(np.unique(hashes[1])) if matched else 0
            if matched >= 0.5 * min(len(table), len(other)) and distinct >= 0.8 * len(other):
                ids = np.where((ids < 0) & (found >= 0), self.ids[other][found], ids)
            if ids.min() >= 0:
                break
        return (
            self._or_new(ids, np.where(ids < 0, -1, np.arange(len(ids))))
            if ids.max() >= 0
            else None
        )

    def _ways_into(self, other: Table, table: Table) -> Iterator[Array]:
        """The positions in the other table at which this one's rows are likely to stand."""
        if len(table) > len(other):
            return
        for split in reversed(self.splits[-_LATEST:]):
            if len(split.tables[0]) == len(other):
                yield from (it for it in split.positions if len(it) == len(table))
        ours, theirs = table.index, other.index
        if ours is not None and theirs is not None and ours.dtype.kind == theirs.dtype.kind:
            found = positions_in(theirs, ours)
            if found.min() >= 0:
                yield found
        yield np.arange(len(table))
        if len(table) < len(other):
            yield np.arange(len(other) - len(table), len(other))

    def _earlier(self) -> list[Table]:
        """The latest first."""
        tables = [*self.ids]
        return [*dict.fromkeys(reversed([*tables[:_FIRST], *tables[-_LATEST:]]))]

    def _or_new(self, ids: Array, positions: Array) -> Array:
        return np.where(positions >= 0, ids[positions], self._new(len(positions)))

    def _new(self, count: int) -> Array:
        self._count += count
        return np.arange(self._count - count, self._count)
