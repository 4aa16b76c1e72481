"""The values that phasegate remembers under `.git/phasegate`. Whatever goes wrong is a miss.

A pinned hook and a command line are often two releases, so each edition of the code has a file of
its own.
"""

import json
import marshal
import os
import re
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
_SETTLED_NS = 3 * 10**9
_SET_UP = "PRAGMA synchronous = OFF; CREATE TABLE IF NOT EXISTS kept (key TEXT UNIQUE, value TEXT)"
_SIZE = """SELECT (page_count - freelist_count) * page_size
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""
_DROP_OLDER_HALF = "DELETE FROM kept WHERE rowid < (SELECT avg(rowid) FROM kept)"


def digest(*parts: object) -> str:
    return blake2b(ascii(parts).encode(), digest_size=16).hexdigest()


def bulk_digest(plain: list[Any]) -> str:
    """For long lists of strings, numbers and plain tuples, on which `digest` is slow."""
    # Later versions of the format write an object differently if it has been written before.
    return blake2b(marshal.dumps(plain, 2), digest_size=16).hexdigest()


class Store:
    """JSON values by key. A key is any tuple whose `repr` identifies it. Safe for threads."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._file = folder / f"store-{edition(folder)}.sqlite"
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
            if len(keys) > 1:
                database.execute("BEGIN")  # Or else each query locks the file anew.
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
            folder = self._file.parent
            for other in (*folder.glob("store-*.sqlite"), *folder.glob("edition-*")):
                if time.time() - other.stat().st_mtime > _UNUSED_SECONDS:
                    other.unlink()
        self._connection = sqlite3.connect(self._file, check_same_thread=False)
        self._connection.executescript(_SET_UP)
        return self._connection


@cache
def edition(folder: Path | None = None) -> str:
    """A digest of our own code, since two pinned commits can have the same version number.

    A note in `folder` saves reading the code again, for as long as no file of it changes.
    """
    files = dict(_own_files(PACKAGE))
    changed_ns = max(status.st_ctime_ns for status in files.values())
    if _LOADED_NS < changed_ns <= time.time_ns():
        # A server that was upgraded while it ran is neither the old code nor the new.
        return os.urandom(8).hex()
    # Windows gives no time of change, and after a recent change the next might not move it.
    if not folder or os.name == "nt" or _LOADED_NS - changed_ns < _SETTLED_NS:
        return _content_digest(files)
    stamps = [
        (path, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in files.items()
    ]
    note = folder / f"edition-{bulk_digest(stamps)}"
    with suppress(OSError):
        if re.fullmatch(rb"[0-9a-f]{16}", noted := note.read_bytes()):
            return noted.decode()
    found = _content_digest(files)
    with suppress(OSError):
        note.write_bytes(found.encode())
    return found


def _own_files(folder: str | Path) -> Iterator[tuple[str, os.stat_result]]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if not entry.is_dir():
            yield entry.path, entry.stat()
        elif entry.name not in ("__pycache__", "templates"):
            yield from _own_files(entry.path)


def _content_digest(paths: Iterable[str]) -> str:
    code = blake2b(digest_size=8)
    for path in paths:
        with open(path, "rb", buffering=0) as file:
            code.update(os.path.basename(path).encode() + file.read())
    return code.hexdigest()
