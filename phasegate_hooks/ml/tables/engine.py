"""DuckDB, kept off the network, out of the user's tree and within its memory."""

import glob
import os
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from phasegate_hooks.ml.report import Finding

if TYPE_CHECKING:
    from numpy.typing import NDArray

_MEGABYTES = 256
_MOST_MEGABYTES = 8192
_MOST_THREADS = 4

ReadError = (duckdb.InvalidInputException, duckdb.IOException)


class Engine:
    def __init__(self, scratch: Path, show: Callable[[str], None] = lambda _: None) -> None:
        self.show = show
        self._scratch = scratch
        self._numbers = count()
        self._megabytes = _MEGABYTES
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

    def array(self, sql: str) -> "NDArray[Any]":
        """The one column of a query, which must have no nulls."""
        (column,) = self._with_room(lambda: self._connection.execute(sql).fetchnumpy()).values()
        return column  # type: ignore[no-any-return]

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
                self._megabytes *= 2
                self._connection.execute(f"SET memory_limit = '{self._megabytes}MB'")


def literal(text: str) -> str:
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def file_literal(path: Path) -> str:
    """DuckDB takes every path for a glob, and some relative ones for URLs."""
    return literal(glob.escape(str(path.absolute())))
