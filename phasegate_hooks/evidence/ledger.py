"""What each check has passed and failed on lately. It informs `explain`, and never a verdict."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from phasegate_hooks.contract.layout import KIB, MIB
from phasegate_hooks.evidence.stamps import Stamp, stamp
from phasegate_hooks.evidence.store import digest, sealed, unsealed, write_atomically
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.git.subjects import Tree

MOST_BYTES = 32 * KIB
KEPT_ATTEMPTS = 30
MOST_PATHS = 200


class FileVersions(NamedTuple):
    """What a check saw: a tree, and the files on disk that counted in place of the tree's."""

    tree: str
    overlay: dict[str, str]

    @classmethod
    def of(
        cls, tree: Tree, differing: Iterable[str], ignored: Mapping[str, Stamp]
    ) -> "FileVersions":
        paths = list(dict.fromkeys([*sorted(differing), *sorted(ignored)]))
        with tree.repo.reads.only():  # No verdict rests on it.
            overlay = {it: _identify(tree, it, ignored.get(it)) for it in paths[:MOST_PATHS]}
            return cls(tree.oid, overlay)

    def changes_to(self, later: "FileVersions", repo: Repository) -> list[str] | None:
        """None once git has collected either tree."""
        if not all(repo.objects.header(files.tree) for files in (self, later)):
            return None
        paths = {*Tree(repo, later.tree).changed_from(self.tree), *self.overlay, *later.overlay}
        return sorted(p for p in paths if self._version(repo, p) != later._version(repo, p))

    def _version(self, repo: Repository, path: str) -> str:
        if path in self.overlay:
            return self.overlay[path]
        found = Tree(repo, self.tree).deepest(path)
        return found[1].oid if found and found[0] == path else ""


class Attempt(NamedTuple):
    passed: bool
    at: str
    last_line: str
    commit: str | None
    """The commit that was judged, or HEAD at the time."""
    fingerprint: str | None
    files: FileVersions


class Attempts(NamedTuple):
    """One check's attempts, oldest first."""

    all: list[Attempt]
    damaged: bool = False
    """Some were lost, so their absence means nothing."""


class Ledger:
    def __init__(self, repo: Repository, project_root: str) -> None:
        self._folder = repo.shared_dir / "ledger" / digest(project_root)[:12]

    def read(self, prefix: str) -> Attempts:
        try:
            lines = (self._folder / prefix).read_bytes().split(b"\n")
        except FileNotFoundError:
            return Attempts([])
        except OSError:
            return Attempts([], damaged=True)
        stored = [unsealed(prefix, line) for line in lines if line]
        attempts = [Attempt._make([*row[:-1], FileVersions(*row[-1][:2])]) for row in stored if row]
        return Attempts(attempts, damaged=None in stored)

    def is_failing(self, prefix: str) -> bool:
        """Cheap enough for the warm path, where a cached pass may be the end of a failure."""
        return os.path.exists(f"{self._folder}/{prefix}.failing")

    def add(self, prefix: str, attempt: Attempt) -> None:
        file, marker = self._folder / prefix, self._folder / f"{prefix}.failing"
        with suppress(OSError):
            if not self._folder.is_dir():
                for in_the_way in filter(Path.is_file, (self._folder.parent, self._folder)):
                    in_the_way.unlink()
                self._folder.mkdir(parents=True, exist_ok=True)
            with file.open("ab") as stream:
                # The line end comes first, so that a line that was cut short spoils no other.
                stream.write(b"\n" + sealed(prefix, attempt))
                is_full = stream.tell() > MOST_BYTES
            if is_full:
                kept = _thinned(self.read(prefix).all)
                write_atomically(file, b"\n".join(sealed(prefix, one) for one in kept))
            marker.unlink(missing_ok=True) if attempt.passed else marker.touch()


def _thinned(attempts: list[Attempt]) -> list[Attempt]:
    """The middle of a run of like results tells the least, and then the oldest."""
    while len(attempts) > KEPT_ATTEMPTS:
        triples = enumerate(zip(attempts, attempts[1:], attempts[2:], strict=False), start=1)
        del attempts[next((n for n, (a, b, c) in triples if a.passed == b.passed == c.passed), 0)]
    return attempts


def _identify(tree: Tree, path: str, known: Stamp | None) -> str:
    """A small file gets its blob id, so that committing it later does not look like a change."""
    file = tree.repo.root / path
    try:
        status = file.lstat()
        if status.st_size > MIB or file.is_symlink() or not file.is_file():
            return str(known or stamp(status))
        data = file.read_bytes()
    except OSError:
        return ""
    import hashlib

    algorithm = "sha1" if len(tree.oid) == 40 else "sha256"
    return hashlib.new(algorithm, b"blob %d\0%s" % (len(data), data)).hexdigest()
