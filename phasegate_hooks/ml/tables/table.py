"""A table of one or more files, and columns drawn from it."""

import copy
import difflib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial, reduce
from itertools import compress
from operator import or_
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phasegate_hooks.ml.report import Finding, listed, quoted
from phasegate_hooks.ml.tables.cells import Cells
from phasegate_hooks.ml.tables.forms import Form
from phasegate_hooks.ml.tables.part import Column, Part, by_place, folded

EXAMPLES = 5
STACKING = "If features and labels lie apart, write {path: FEATURES, labels: LABELS}"
_INDEX = re.compile(r"|unnamed: \d+(\.\d+)*|__index_level_\d+__|__null_dask_index__")

Select = Callable[[Cells], Mapping[str, str]]


class NoRows(Finding):
    def __init__(self, shown: str) -> None:
        super().__init__(f"{shown} has a header but no rows", "write its rows, or correct the path")


class Labels(NamedTuple):
    """Where a target that has a file of its own came from."""

    table: "Table"
    order: NDArray[Any]
    """For each row of the split, the index of its label."""


class Table:
    """Rows, each of which knows its place in the user's files."""

    def __init__(self, shown: str, parts: list[Part], paths: Sequence[str] = ()) -> None:
        self.shown = shown
        self.parts = parts
        self.names = _names(parts)
        """From each folded name to its spelling, without a data frame's index."""
        self.paths = paths
        """Where the rows are files."""
        self.peers = parts
        """All files that have a say in how a column is read."""
        self.engine = parts[0].engine
        self.bare = self
        """Without the columns that were added from other files."""
        self.labels: Labels | None = None
        self.files = paths
        """For each row, the file whose content is its feature."""
        self.content: str | None = None
        """The column that has those contents, or a digest of each."""
        self.folds: NDArray[Any] | None = None
        """For each row, the number of the fold that holds it out, or -1."""
        self.has_plain_order = True
        """False if another file lists its rows in another order."""
        self._validate()

    @property
    def size(self) -> int:
        return sum(part.size for part in self.parts)

    @property
    def marks(self) -> Mapping[str, Any]:
        """What a capture wrote about the table. Its names of columns are not yet folded."""
        return self.parts[0].marks

    def has(self, name: str) -> bool:
        """An index counts too."""
        return any(name in part.by_name for part in self.parts)

    def classes(self, name: str) -> tuple[str, ...]:
        return next((it.by_name[name].classes for it in self.parts if name in it.by_name), ())

    def only(self, mask: NDArray[Any], shown: str | None = None) -> "Table":
        """Some of its rows, and at least one."""
        masks = np.split(mask, np.cumsum([part.size for part in self.parts])[:-1])
        pairs = zip(self.parts, masks, strict=True)
        table = self.with_parts([part.only(its) for part, its in pairs if its.any()])
        table.shown = shown or self.shown
        table.bare = table if self.bare is self else self.bare.only(mask, shown)
        table.paths, table.files = ([*compress(it, mask)] for it in (self.paths, self.files))
        table.labels = self.labels and self.labels._replace(order=self.labels.order[mask])
        table.folds = None if self.folds is None else self.folds[mask]
        return table

    def with_column(self, column: Column, values: str) -> "Table":
        """`values` is a table in the database with one column, `x`, and a row for each row."""
        parts, start = [], 0
        for part in self.parts:
            its = f"(FROM {values} WHERE rowid >= {start} AND rowid < {start + part.size})"
            parts.append(part.with_column(column, its))
            start += part.size
        return self.with_parts(parts)

    def with_columns(self, changed: Callable[[Column], Column]) -> "Table":
        return self.with_parts([part.with_columns(changed) for part in self.parts])

    def with_index(self, *names: str) -> "Table":
        """These columns are no features any more."""
        return self.with_columns(
            lambda it: it._replace(is_index=True) if folded(it.name) in names else it
        )

    def column(self, name: str, role: str) -> str:
        """The folded name of a column that must exist."""
        if self.has(folded(name)):
            return folded(name)
        close = difflib.get_close_matches(folded(name), self.names, n=1)
        advice = f"did you mean {quoted(self.names[close[0]])}?" if close else ""
        # Without a header, the names would be cells.
        fix = f"correct the name, or if the file has no header, give it header: [NAMES]; {advice}"
        raise Finding(f"{self.shown} has no column {quoted(name)} ({role})", fix.rstrip("; "))

    def form(self, name: str) -> Form:
        return reduce(or_, (part.form(name) for part in self.parts))

    def spelt(self, names: Iterable[str]) -> str:
        return listed([self.names.get(name, name) for name in names])

    def extract(self, select: Select, only_head: bool = False) -> "Extract":
        """Store some expressions for every row, in the files' order."""
        name = self.engine.new_name()
        for n, part in enumerate(self.parts[: 1 if only_head else None]):
            self.engine.show(f"reading {part.file.shown}")
            cells = Cells(part, self.peers, only_head)
            columns = ", ".join(f'{sql} AS "{alias}"' for alias, sql in select(cells).items())
            rows = cells.source(part.head if only_head else part.source)
            start = f"INSERT INTO {name}" if n else f"CREATE TABLE {name} AS"
            part.query(f"{start} SELECT {columns} FROM {rows}")
        return Extract(self, name)

    def by_column(
        self,
        names: Sequence[str],
        read: Callable[[Cells, str], str],
        aggregates: str,
        only_head: bool,
    ) -> list[tuple[Any, ...]]:
        """For each name, aggregates over `x`, which is what `read` gives."""
        if not names:
            return []
        lists = self.extract(
            lambda cells: {"cells": cells.each(names, partial(read, cells))}, only_head
        )
        return self.engine.all(by_place(aggregates, f"FROM {lists.name}"))

    def places(self, indexes: Sequence[int], count: int) -> str:
        """Where some rows are, of `count` in all. Rows count from 1, below the header."""
        rest = f" and {count - len(indexes):,} more" if count > len(indexes) else ""
        if self.paths:
            return ", ".join(self.paths[index] for index in indexes) + rest
        places, start = [], 0
        for part in self.parts:
            if own := [it - start for it in indexes if 0 <= it - start < part.size]:
                here = [*map(str, part.row_numbers(own))]
                places.append(f"{part.file.shown} row{'s' if here[1:] else ''} {', '.join(here)}")
            start += part.size
        return "; ".join(places) + rest

    def marked(self, mask: NDArray[Any]) -> "Offence":
        (indexes,) = mask.nonzero()
        return Offence(len(indexes), self.places(indexes[:EXAMPLES].tolist(), len(indexes)))

    def faulty(self, name: str, mask: NDArray[Any]) -> tuple[str, "Offence"]:
        """As `marked`, for a fault in a column, with the table that the user must mend."""
        if not self.labels or self.bare.has(name):
            return self.shown, self.marked(mask)
        theirs = np.zeros(self.labels.table.size, bool)
        theirs[self.labels.order[mask]] = True
        return self.labels.table.shown, self.labels.table.marked(theirs)

    def with_parts(self, parts: list[Part]) -> "Table":
        table = copy.copy(self)
        table.parts = table.peers = parts
        table.names = _names(parts)
        return table

    def _validate(self) -> None:
        for part in self.parts:
            lacking = [name for name in self.names if name not in part.by_name]
            # Such a part may have lost its header, and then its first row is taken for one.
            if lacking and part.delimiter:
                cause = f"the files of {self.shown} have different headers"
                raise Finding(cause, f"give each the same columns. {STACKING}", part.file.shown)
        if not self.size:
            raise NoRows(self.shown)


def _names(parts: list[Part]) -> dict[str, str]:
    columns = (pair for part in parts for pair in part.by_name.items())
    return {name: it.name for name, it in columns if not it.is_index and not _INDEX.fullmatch(name)}


class Offence(NamedTuple):
    rows: int
    where: str


class Extract(NamedTuple):
    """A table in the database, whose `rowid` is the row's index."""

    table: Table
    name: str

    def one(self, aggregates: str) -> tuple[Any, ...]:
        return self.table.engine.one(f"SELECT {aggregates} FROM {self.name}")

    def array(self, sql: str) -> NDArray[Any]:
        return self.table.engine.array(f"SELECT {sql} FROM {self.name}")

    def numbers(self, sql: str) -> NDArray[Any]:
        return self.array(f"coalesce({sql}, 'nan'::DOUBLE)")

    def where(self, condition: str) -> Offence:
        query = f"SELECT count(*), min(rowid, {EXAMPLES}) FROM {self.name} WHERE {condition}"
        count, first = self.table.engine.one(query)
        return Offence(count, self.table.places(first or [], count))

    def mask(self, condition: str) -> NDArray[Any]:
        mask = np.zeros(self.table.size, bool)
        mask[self.table.engine.array(f"SELECT rowid FROM {self.name} WHERE {condition}")] = True
        return mask

    def repeated(self, column: str) -> Offence:
        """The rows whose value occurs more than once."""
        # Sorting hashes takes a fraction of the memory that grouping by text does.
        hashes = self.table.engine.array(f"SELECT hash({column}) FROM {self.name}")
        hashes.sort()
        if not (hashes[1:] == hashes[:-1]).any():
            return Offence(0, "")
        twice = f"SELECT {column} FROM {self.name} GROUP BY ALL HAVING count(*) > 1"
        return self.where(f"{column} IN ({twice})")
