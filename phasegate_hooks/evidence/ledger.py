"""What each check has passed and failed on lately. It informs `explain`, and never a verdict."""

import os
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from phasegate_hooks.contract.layout import MIB
from phasegate_hooks.evidence.stamps import stamp
from phasegate_hooks.evidence.store import digest, sealed, unsealed, write_atomically
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.git.subjects import Tree

MOST_RECORDS = 30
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
            stored = unsealed(prefix, (self._folder / prefix).read_bytes())
        except FileNotFoundError:
            return Page([])
        except OSError:
            stored = None
        records, damaged = stored or ([], True)
        return Page([Record._make([*fields, Scene(*scene)]) for *fields, scene in records], damaged)

    def is_failing(self, prefix: str) -> bool:
        """Cheap enough for the warm path, where a cached pass may be the end of a failure."""
        return os.path.exists(f"{self._folder}/{prefix}.failing")

    def add(self, prefix: str, record: Record) -> None:
        records, damaged = self.read(prefix)
        records.append(record)
        if len(records) > MOST_RECORDS:
            # The middle of a run of like results tells the least.
            triples = enumerate(zip(records, records[1:], records[2:], strict=False), start=1)
            middles = (n for n, (a, b, c) in triples if a.passed == b.passed == c.passed)
            del records[next(middles, 0)]
            damaged = False
        with suppress(OSError):
            for folder in (self._folder.parent, self._folder):
                if folder.is_file():
                    folder.unlink()
            write_atomically(self._folder / prefix, sealed(prefix, Page(records, damaged)))
            marker = self._folder / f"{prefix}.failing"
            marker.unlink(missing_ok=True) if record.passed else marker.touch()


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
