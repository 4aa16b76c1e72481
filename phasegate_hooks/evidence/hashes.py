"""Hashes of files on disk. Each is read once, and then remembered by its stamp."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from typing import Protocol

from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.layout import MIB
from phasegate_hooks.contract.progress import Progress
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.contract.text import file_size
from phasegate_hooks.evidence.stamps import Stamps
from phasegate_hooks.git.objects import Header
from phasegate_hooks.git.process import GitError
from phasegate_hooks.git.repository import Repository

_TABLE = "hashes (algorithm, path, stamp, digest, PRIMARY KEY (algorithm, path)) WITHOUT ROWID"


class Hasher(Protocol):
    def update(self, data: bytes, /) -> None: ...

    def hexdigest(self) -> str: ...


class Hashes:
    def __init__(self, repo: Repository, progress: Progress) -> None:
        self._repo = repo
        self._progress = progress
        self._file = repo.own_dir / "hashes.sqlite"

    def of(
        self,
        files: Mapping[str, os.stat_result],
        algorithm: str = "sha256",
        new: Callable[[], Hasher] | None = None,
    ) -> dict[str, str]:
        """`files` are repository paths, each with its `stat`. `new` is for a hash of one's own."""
        if not files:
            return {}
        new = new or (lambda: hashlib.new(algorithm, usedforsecurity=False))
        stamp = Stamps(self._repo).of
        stamps = {path: str(stamp(status)) for path, status in files.items()}
        digests = self._recall(algorithm, stamps)
        if not (unknown := [path for path in files if path not in digests]):
            return digests
        # Only a file whose next write would show in its stamp can be remembered by it.
        settled = {path for path in unknown if Stamps.settle(stamp(files[path]))}
        done, total = 0, file_size(sum(files[path].st_size for path in unknown))
        doing = Why.HASHING(paths=unknown)
        try:
            with self._progress.working(doing, lambda: f"{file_size(done)} of {total}"):
                for path in unknown:
                    hasher = new()
                    with open(f"{self._repo.root}/{path}", "rb", buffering=0) as stream:
                        while block := stream.read(MIB):
                            hasher.update(block)
                            done += len(block)
                        if str(stamp(os.fstat(stream.fileno()))) != stamps[path]:
                            raise RefusalError(Code.WRITE_CONFLICT, Why.FILE_IN_FLUX(path=path))
                    digests[path] = hasher.hexdigest()
        finally:
            # Also after Ctrl-C: an hour of hashing must not start again.
            self._remember(algorithm, [(p, stamps[p], digests[p]) for p in settled if p in digests])
        return digests

    def of_blob(self, blob: Header, algorithm: str, new: Callable[[], Hasher] | None) -> str:
        """A large one is remembered, with its id in place of a path and a stamp."""
        hasher = new() if new else hashlib.new(algorithm, usedforsecurity=False)
        if blob.size < MIB:
            hasher.update(self._repo.objects.read(blob.oid))
            return hasher.hexdigest()
        if known := self._recall(algorithm, {blob.oid: blob.oid}):
            return known[blob.oid]
        with self._repo.start("cat-file", "blob", blob.oid) as git:
            assert git.stdout
            while block := git.stdout.read(MIB):
                hasher.update(block)
        if git.returncode:
            raise GitError(f"object {blob.oid} cannot be read; run `git fsck`")
        self._remember(algorithm, [(blob.oid, blob.oid, hasher.hexdigest())])
        return hasher.hexdigest()

    def _recall(self, algorithm: str, stamps: Mapping[str, str]) -> dict[str, str]:
        query = "SELECT digest FROM hashes WHERE (algorithm, path, stamp) = (?, ?, ?)"
        with suppress(sqlite3.Error), closing(sqlite3.connect(self._file)) as database:
            database.execute("BEGIN")
            rows = (
                (path, database.execute(query, (algorithm, os.fsencode(path), at)).fetchone())
                for path, at in stamps.items()
            )
            return {path: row[0] for path, row in rows if row}
        return {}

    def _remember(self, algorithm: str, found: list[tuple[str, str, str]]) -> None:
        rows = ((algorithm, os.fsencode(path), at, digest) for path, at, digest in found)
        try:
            self._file.parent.mkdir(exist_ok=True)
            with closing(sqlite3.connect(self._file)) as database, database:
                database.execute(f"CREATE TABLE IF NOT EXISTS {_TABLE}")
                database.executemany("REPLACE INTO hashes VALUES (?, ?, ?, ?)", rows)
        except (sqlite3.OperationalError, OSError):
            pass  # Busy, full or only readable. The files will be read again.
        except sqlite3.DatabaseError:
            self._file.unlink(missing_ok=True)
