"""What each check has passed and failed on lately. It informs `explain`, and never a verdict."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from phasegate_hooks.contract.layout import KIB, MIB
from phasegate_hooks.evidence.stamps import stamp
from phasegate_hooks.evidence.store import digest, sealed, unsealed, write_atomically
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.git.subjects import Tree

PAGE_BYTES = 32 * KIB
KEPT_RECORDS = 30
MOST_PATHS = 200


class Scene(NamedTuple):
    """What a check saw: a tree, and the files on disk that counted in place of the tree's."""

    tree: str
    overlay: dict[str, str]
    is_whole: bool

    @classmethod
    def of(cls, tree: Tree, differing: Iterable[str], ignored: Iterable[str]) -> "Scene":
        paths = list(dict.fromkeys([*sorted(differing), *sorted(ignored)]))
        overlay = {path: _identify(tree, path) for path in paths[:MOST_PATHS]}
        return cls(tree.oid, overlay, len(paths) <= MOST_PATHS)

    def changes_to(self, later: "Scene", repo: Repository) -> list[str] | None:
        """None once git has collected either tree."""
        if not all(repo.objects.header(scene.tree) for scene in (self, later)):
            return None
        paths = {*Tree(repo, later.tree).changed_from(self.tree), *self.overlay, *later.overlay}
        return sorted(p for p in paths if self._version(repo, p) != later._version(repo, p))

    def _version(self, repo: Repository, path: str) -> str:
        if path in self.overlay:
            return self.overlay[path]
        found = Tree(repo, self.tree).deepest(path)
        return found[1].oid if found and found[0] == path else ""


class Record(NamedTuple):
    passed: bool
    at: str
    words: str
    commit: str | None
    """The commit that was judged, or HEAD at the time."""
    fingerprint: str | None
    scene: Scene


class Page(NamedTuple):
    """One check's records, oldest first."""

    records: list[Record]
    damaged: bool = False
    """Records were lost, so their absence means nothing."""


class Ledger:
    def __init__(self, repo: Repository, project_root: str) -> None:
        self._folder = repo.shared_dir / "ledger" / digest(project_root)[:12]

    def read(self, prefix: str) -> Page:
        try:
            lines = (self._folder / prefix).read_bytes().split(b"\n")
        except FileNotFoundError:
            return Page([])
        except OSError:
            return Page([], damaged=True)
        stored = [unsealed(prefix, line) for line in lines if line]
        records = [Record._make([*row[:-1], Scene(*row[-1])]) for row in stored if row]
        return Page(records, damaged=None in stored)

    def is_failing(self, prefix: str) -> bool:
        """Cheap enough for the warm path, where a cached pass may be the end of a failure."""
        return os.path.exists(f"{self._folder}/{prefix}.failing")

    def add(self, prefix: str, record: Record) -> None:
        file, marker = self._folder / prefix, self._folder / f"{prefix}.failing"
        with suppress(OSError):
            if not self._folder.is_dir():
                for in_the_way in filter(Path.is_file, (self._folder.parent, self._folder)):
                    in_the_way.unlink()
                self._folder.mkdir(parents=True, exist_ok=True)
            with file.open("ab") as page:
                # The line end comes first, so that a line that was cut short spoils no other.
                page.write(b"\n" + sealed(prefix, record))
                is_full = page.tell() > PAGE_BYTES
            if is_full:
                kept = _thinned(self.read(prefix).records)
                write_atomically(file, b"\n".join(sealed(prefix, one) for one in kept))
            marker.unlink(missing_ok=True) if record.passed else marker.touch()


def _thinned(records: list[Record]) -> list[Record]:
    """The middle of a run of like results tells the least, and then the oldest."""
    while len(records) > KEPT_RECORDS:
        triples = enumerate(zip(records, records[1:], records[2:], strict=False), start=1)
        del records[next((n for n, (a, b, c) in triples if a.passed == b.passed == c.passed), 0)]
    return records


def _identify(tree: Tree, path: str) -> str:
    """A small file gets its blob id, so that committing it later does not look like a change."""
    file = tree.repo.root / path
    try:
        status = file.lstat()
        if status.st_size > MIB or file.is_symlink() or not file.is_file():
            return str(stamp(status))
        data = file.read_bytes()
    except OSError:
        return ""
    import hashlib

    algorithm = "sha1" if len(tree.oid) == 40 else "sha256"
    return hashlib.new(algorithm, b"blob %d\0%s" % (len(data), data)).hexdigest()
