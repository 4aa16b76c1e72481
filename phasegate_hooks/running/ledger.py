"""What each check has passed and failed on lately. It informs `explain`, and never a verdict."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from phasegate_hooks.contract.layout import MIB
from phasegate_hooks.git.repository import Repository
from phasegate_hooks.git.subjects import Tree
from phasegate_hooks.inputs.stamps import Stamp, stamp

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
        paths = list(dict.fromkeys([*sorted(differing), *sorted(ignored)[:MOST_PATHS]]))
        return cls(
            tree.oid, {it: _identify(tree, it, ignored.get(it)) for it in paths[:MOST_PATHS]}
        )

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


class Ledger:
    def __init__(self, repo: Repository, project_root: str) -> None:
        self._store = repo.store
        self._root = project_root

    def read(self, prefix: str) -> list[Attempt]:
        """Oldest first."""
        rows = self._store.get("attempts", self._root, prefix) or ()
        return [Attempt._make([*row[:-1], FileVersions(*row[-1])]) for row in rows]

    def is_failing(self, prefix: str) -> bool:
        return bool(self._store.get("is failing", self._root, prefix))

    def add(self, prefix: str, attempt: Attempt) -> None:
        attempts = _thinned([*self.read(prefix), attempt])
        self._store.put("attempts", self._root, prefix, value=attempts)
        self._store.put("is failing", self._root, prefix, value=not attempt.passed)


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
    algorithm = "sha1" if len(tree.oid) == 40 else "sha256"
    return hashlib.new(algorithm, b"blob %d\0%s" % (len(data), data)).hexdigest()
