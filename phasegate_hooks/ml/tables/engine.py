"""DuckDB, kept off the network, out of the user's tree and within its memory."""

import glob
import os
import tempfile
from collections.abc import Callable, Hashable, Iterable
from functools import lru_cache, partial
from itertools import count
from pathlib import Path
from typing import Any, TypeVar, cast

import duckdb
from numpy.typing import NDArray

from phasegate_hooks.ml.job import Job
from phasegate_hooks.ml.report import Finding

_MEGABYTES = 256
_MOST_MEGABYTES = 8192
_MOST_THREADS = 4
_FEW_CELLS = 64
_MOST_PARSED_BYTES = 200 * 10**6
_AT_WORK = "SET search_path = 'work,main'"
"""New tables go into the first schema."""

_Read = TypeVar("_Read")
ReadError = (duckdb.InvalidInputException, duckdb.IOException)


class Engine:
    def __init__(self, scratch: Path) -> None:
        self.show: Callable[[str], None] = lambda _: None
        self._scratch = scratch
        self._numbers = count()
        self._megabytes = _MEGABYTES
        self._parsed_bytes = 0
        self._connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "enable_external_file_cache": False,
                "temp_directory": str(self.new_path()),
                "memory_limit": f"{_MEGABYTES}MB",
                # Each thread has buffers of its own, which cannot spill.
                "threads": min(os.cpu_count() or 1, _MOST_THREADS),
            }
        )
        self.run("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
        self._kept: dict[Hashable, Any] = {}
        self.clear()

    def clear(self) -> None:
        """Drop all tables but those that are kept."""
        self.run(f"USE main; DROP SCHEMA IF EXISTS work CASCADE; CREATE SCHEMA work; {_AT_WORK}")

    def kept(self, key: Hashable, read: Callable[[], _Read]) -> _Read:
        """What `read` gave the first time, in this check or an earlier one."""
        if key not in self._kept:
            self.run("USE main")
            try:
                self._kept[key] = read()
            finally:
                self.run(_AT_WORK)
        return cast(_Read, self._kept[key])

    def new_name(self) -> str:
        return f"t{next(self._numbers)}"

    def new_path(self) -> Path:
        return self._scratch / self.new_name()

    def run(self, sql: str) -> Any:
        return self._with_room(lambda: self._connection.execute(sql))

    def all(self, sql: str) -> list[tuple[Any, ...]]:
        return list(self._with_room(lambda: self._connection.execute(sql).fetchall()))

    def one(self, sql: str) -> tuple[Any, ...]:
        return self.all(sql)[0]

    def array(self, sql: str) -> NDArray[Any]:
        """The one column of a query, which must have no nulls."""
        (column,) = self.arrays(sql)
        return column

    def arrays(self, sql: str) -> list[NDArray[Any]]:
        return [*self._with_room(lambda: self._connection.execute(sql).fetchnumpy()).values()]

    def mapped(self, sql: str, convert: Callable[[list[Any]], Iterable[_Read]]) -> list[_Read]:
        """The one column of a query, converted a few cells at a time, since they may be large."""

        def converted() -> list[_Read]:
            batches = iter(partial(self._connection.execute(sql).fetchmany, _FEW_CELLS), [])
            return [it for batch in batches for it in convert([cell for (cell,) in batch])]

        return list(self._with_room(converted))

    def stored(self, rows: object, name: str | None = None) -> str:
        """A table of an Arrow stream, or of arrays by name. With `name`, they are added to it."""
        self._connection.register("given", rows)
        table = name or self.new_name()
        start = f"INSERT INTO {table}" if name else f"CREATE TABLE {table} AS"
        # A stream can be read only once, so this is not tried again with more room.
        self._connection.execute(f"{start} FROM given")
        self._connection.unregister("given")
        return table

    def parsed_once(self, rows: str, file: Path) -> str:
        """The rows of a text file as a table, unless they are too many to keep."""
        self._parsed_bytes += (size := file.stat().st_size)
        if self._parsed_bytes > _MOST_PARSED_BYTES:
            self._parsed_bytes -= size
            return rows
        self._allow(max(self._megabytes, 2 * _MEGABYTES))
        self.run(f"CREATE TABLE {(table := self.new_name())} AS FROM {rows}")
        return table

    def _allow(self, megabytes: int) -> None:
        self._megabytes = megabytes
        self._connection.execute(f"SET memory_limit = '{megabytes}MB'")

    def _with_room(self, query: Callable[[], Any]) -> Any:
        """Very wide tables and very large row groups need more than can be spilled."""
        while True:
            try:
                return query()
            except duckdb.OutOfMemoryException:
                if self._megabytes >= _MOST_MEGABYTES:
                    raise Finding(
                        f"the tables cannot be read within {self._megabytes} MB of memory",
                        "save them as Parquet with smaller row groups, or with fewer columns",
                    ) from None
                self._allow(2 * self._megabytes)


def engine_for(job: Job) -> Engine:
    """The checks that run in one process have one engine, and so read each table once."""
    engine = _engine_in(job.shared.absolute())
    engine.show = job.show
    engine.clear()
    return engine


@lru_cache(maxsize=1)
def _engine_in(folder: Path) -> Engine:
    return Engine(Path(tempfile.mkdtemp(dir=folder)))


def literal(text: str) -> str:
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def file_literal(path: Path) -> str:
    """DuckDB takes every path for a glob, and some relative ones for URLs."""
    return literal(glob.escape(str(path.absolute())))
