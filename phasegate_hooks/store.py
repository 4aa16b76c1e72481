"""The values that phasegate remembers under `.git/phasegate`. Whatever goes wrong is a miss.

A pinned hook and a command line are often two releases, so each edition of the code has a file of
its own.
"""

import json
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from hashlib import blake2b
from pathlib import Path
from threading import Lock
from typing import Any

from phasegate_hooks.contract.layout import MIB

MOST_BYTES = 256 * MIB
PACKAGE = Path(__file__).parent
_UNUSED_SECONDS = 30 * 24 * 3600
_LOADED_NS = time.time_ns()
_SET_UP = "PRAGMA synchronous = OFF; CREATE TABLE IF NOT EXISTS kept (key TEXT UNIQUE, value TEXT)"
_SIZE = """SELECT (page_count - freelist_count) * page_size
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
_DROP_OLDER_HALF = "DELETE FROM kept WHERE rowid < (SELECT avg(rowid) FROM kept)"


def digest(*parts: object) -> str:
    return blake2b(ascii(parts).encode(), digest_size=16).hexdigest()


class Store:
    """JSON values by key. A key is any tuple whose `repr` identifies it. Safe for threads."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / f"store-{edition()}.sqlite"
        self._lock = Lock()
        self._connection: sqlite3.Connection | None = None

    def get(self, *key: object) -> Any:
        return self.get_many([key])[0]

    def put(self, *key: object, value: Any) -> None:
        self.put_many([(key, value)])

    def drop(self, *key: object) -> None:
        self.put(*key, value=None)

    def get_many(self, keys: Sequence[object]) -> list[Any]:
        with suppress(sqlite3.Error, OSError, ValueError), self._transaction() as database:
            query = "SELECT value FROM kept WHERE key = ?"
            rows = (database.execute(query, [digest(key)]).fetchone() for key in keys)
            return [row and json.loads(row[0]) for row in rows]
        return [None] * len(keys)

    def put_many(self, items: Iterable[tuple[object, Any]]) -> None:
        with suppress(sqlite3.Error, OSError), self._transaction() as database:
            rows = ((digest(key), json.dumps(value)) for key, value in items)
            database.executemany("REPLACE INTO kept VALUES (?, ?)", rows)
            if database.execute(_SIZE).fetchone()[0] > MOST_BYTES:
                database.execute(_DROP_OLDER_HALF)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                with self._connection or self._connect() as database:
                    database.execute("BEGIN")
                    yield database
            except sqlite3.DatabaseError as error:
                self.close()
                # The other kind means that the file is busy, full or only readable.
                if not isinstance(error, sqlite3.OperationalError):
                    self._file.unlink()
                raise

    def _connect(self) -> sqlite3.Connection:
        if not self._file.exists():
            self._file.parent.mkdir(exist_ok=True)
            for other in self._file.parent.glob("store-*.sqlite"):
                if time.time() - other.stat().st_mtime > _UNUSED_SECONDS:
                    other.unlink()
        self._connection = sqlite3.connect(self._file, check_same_thread=False)
        self._connection.executescript(_SET_UP)
        return self._connection


@cache
def edition() -> str:
    """A digest of our own code, since two pinned commits can have the same version number."""
    code, changed_ns = blake2b(digest_size=8), 0
    for folder, folders, names in os.walk(PACKAGE):
        folders[:] = sorted({*folders} - {"__pycache__", "templates"})
        for name in sorted(names):
            with open(os.path.join(folder, name), "rb") as file:
                code.update(name.encode() + file.read())
                changed_ns = max(changed_ns, os.fstat(file.fileno()).st_ctime_ns)
    # A server that was upgraded while it ran is neither the old code nor the new.
    return os.urandom(8).hex() if _LOADED_NS < changed_ns <= time.time_ns() else code.hexdigest()
