"""Which rows are the same from table to table."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from phasegate_hooks.capture import events
from phasegate_hooks.capture.events import Event, Table
from phasegate_hooks.probe.cells import Array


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


class Rows:
    """What is known of them. `tracing.py` fills it in."""

    def __init__(self) -> None:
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
        self.data_sets: dict[Table, None] = {}
        """The tables whose rows a loader handed out together."""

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

    def with_new(self, ids: Array, table: Table, event: Event) -> Array:
        """Gives each row that has -1 an id of its own."""
        if not (missing := int(np.count_nonzero(ids < 0))):
            return ids
        self.origins.append(Origin(self.count, table, event))
        ids = ids.copy()
        ids[ids < 0] = np.arange(self.count, self.count + missing)
        self.count += missing
        return ids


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
