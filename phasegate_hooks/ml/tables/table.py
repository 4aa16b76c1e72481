"""A table of one or more files, and columns drawn from it."""

import difflib
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, reduce
from operator import or_
from typing import TYPE_CHECKING, Any, NamedTuple

from phasegate_hooks.ml.report import Finding, listed, quoted
from phasegate_hooks.ml.tables.cells import Cells
from phasegate_hooks.ml.tables.forms import Form
from phasegate_hooks.ml.tables.part import Part, folded

if TYPE_CHECKING:
    from numpy.typing import NDArray

EXAMPLES = 5
_INDEX = re.compile(r"|unnamed: \d+(\.\d+)*|__index_level_\d+__")

Select = Callable[[Cells], Mapping[str, str]]


class Table:
    def __init__(self, shown: str, parts: list[Part], paths: Sequence[str] = ()) -> None:
        self.shown = shown
        self.parts = parts
        self.paths = paths
        """Where the rows are files."""
        self.peers = parts
        """All files that have a say in how a column is read."""
        self.engine = parts[0].engine
        self.names = {
            name: column.name
            for part in parts
            for name, column in part.by_name.items()
            if not _INDEX.fullmatch(name)
        }
        """From each folded name to its spelling, without a data frame's index."""
        self._validate()

    @cached_property
    def size(self) -> int:
        return sum(part.size for part in self.parts)

    def column(self, name: str, role: str) -> str:
        """The folded name of a column that must exist."""
        if any(folded(name) in part.by_name for part in self.parts):
            return folded(name)
        close = difflib.get_close_matches(folded(name), self.names, n=1)
        advice = f"did you mean {quoted(self.names[close[0]])}?" if close else ""
        # Without a header, the names would be cells.
        fix = f"correct the name, or give the file a header that has it; {advice}".rstrip("; ")
        raise Finding(f"{self.shown} has no column {quoted(name)} ({role})", fix)

    def form(self, name: str) -> Form:
        return reduce(or_, (part.form(name) for part in self.parts))

    def spelt(self, names: Iterable[str]) -> str:
        return listed([self.names.get(name, name) for name in names])

    def extract(self, select: Select, only_head: bool = False) -> "Extract":
        """Store some expressions for every row, in the files' order."""
        name = self.engine.new_name()
        for n, part in enumerate(self.parts[: 1 if only_head else None]):
            self.engine.show(f"reading {part.file.shown}")
            cells = Cells(part, self.peers)
            columns = ", ".join(f'{sql} AS "{alias}"' for alias, sql in select(cells).items())
            rows = cells.source(part.head if only_head else part.source)
            start = f"INSERT INTO {name}" if n else f"CREATE TABLE {name} AS"
            part.query(f"{start} SELECT {columns} FROM {rows}")
        return Extract(self, name)

    def places(self, indexes: Sequence[int], count: int) -> str:
        """Where some rows are, of `count` in all. Rows count from 1, below the header."""
        rest = f" and {count - len(indexes):,} more" if count > len(indexes) else ""
        if self.paths:
            return ", ".join(self.paths[index] for index in indexes) + rest
        places, start = [], 0
        for part in self.parts:
            if here := [str(it - start + 1) for it in indexes if 0 <= it - start < part.size]:
                places.append(f"{part.file.shown} row{'s' * (len(here) > 1)} {', '.join(here)}")
            start += part.size
        return "; ".join(places) + rest

    def marked(self, mask: "NDArray[Any]") -> "Offence":
        (indexes,) = mask.nonzero()
        return Offence(len(indexes), self.places(indexes[:EXAMPLES].tolist(), len(indexes)))

    def _validate(self) -> None:
        for part in self.parts:
            lacking = [name for name in self.names if name not in part.by_name]
            # Such a part may have lost its header, and then its first row is taken for one.
            if lacking and part.format == "csv":
                cause = f"the files of {self.shown} have different headers"
                raise Finding(cause, "give each the same columns", part.file.shown)
        if not self.size:
            cause = f"{self.shown} has a header but no rows"
            raise Finding(cause, "write its rows, or correct the path")


class Offence(NamedTuple):
    rows: int
    where: str


class Extract(NamedTuple):
    """A table in the database, whose `rowid` is the row's index."""

    table: Table
    name: str

    def one(self, aggregates: str) -> tuple[Any, ...]:
        return self.table.engine.one(f"SELECT {aggregates} FROM {self.name}")

    def array(self, sql: str) -> "NDArray[Any]":
        return self.table.engine.array(f"SELECT {sql} FROM {self.name}")

    def numbers(self, sql: str) -> "NDArray[Any]":
        return self.array(f"coalesce({sql}, 'nan'::DOUBLE)")

    def where(self, condition: str) -> Offence:
        query = f"SELECT count(*), min(rowid, {EXAMPLES}) FROM {self.name} WHERE {condition}"
        count, first = self.table.engine.one(query)
        return Offence(count, self.table.places(first or [], count))

    def repeated(self, column: str) -> Offence:
        """The rows whose value occurs more than once."""
        # Sorting hashes takes a fraction of the memory that grouping by text does.
        hashes = self.table.engine.array(f"SELECT hash({column}) FROM {self.name}")
        hashes.sort()
        if not (hashes[1:] == hashes[:-1]).any():
            return Offence(0, "")
        twice = f"SELECT {column} FROM {self.name} GROUP BY ALL HAVING count(*) > 1"
        return self.where(f"{column} IN ({twice})")
