"""The files that a pattern selects in a subject, under the names that a check would use.

`tracked.py` and `listings.py` say what a pattern selects in a tree and in a folder. This module and
`scanner.py` only follow the links, in two ways. A manifest must be the same on every machine, so
here a file keeps the name that leads to it. The cache must see every change, so it notes each link.
"""

import os
import stat
from collections.abc import Iterator
from typing import NamedTuple

from phasegate_hooks.basics.paths import is_within, join
from phasegate_hooks.basics.patterns import NEVER_AN_INPUT, Pattern
from phasegate_hooks.git import process
from phasegate_hooks.git.disk import Disk
from phasegate_hooks.git.subjects import Tree, TreeEntry, WorkingTree
from phasegate_hooks.inputs.listings import select
from phasegate_hooks.inputs.tracked import selected

_GONE = TreeEntry(b"", "")


class Files(NamedTuple):
    """By the repository paths that a check would use, which may lead through links."""

    tracked: dict[str, str]
    """Each with its object id. In the working tree, also those that `git add` would take."""
    ignored: dict[str, os.stat_result]
    """Without the hidden ones below the pattern's folder, which differ between machines."""


class Selection:
    """It remembers what it finds, so make a new one when files may have changed."""

    def __init__(self, subject: Tree | WorkingTree, disk: Disk) -> None:
        self.tree = subject if isinstance(subject, Tree) else subject.base
        self._subject = subject
        self._disk = disk
        self._top = subject.repo.root
        self._files: dict[str, Files] = {}

    def files(self, pattern: Pattern) -> Files:
        if pattern.key not in self._files:
            self._files[pattern.key] = files = Files({}, {})
            self._add(files, pattern, pattern.prefix, ())
        return self._files[pattern.key]

    def _add(self, files: Files, pattern: Pattern, start: str, seen: tuple[str, ...]) -> None:
        """`seen` are the places that links have led to on the way, so that a loop ends."""
        if (real := self._subject.follow(start)) is None:
            files.ignored.update(self._walk(pattern, start, ()))  # A link leaves the repository.
            return
        if real in seen:
            return

        def as_named(path: str) -> str:
            return join(start, path[len(real) :].removeprefix("/"))

        found = self.tree.find(real)
        # A submodule stands as its commit, which is the same whether or not it is checked out.
        nodes = dict(selected(*found, pattern, start)) if found else {}
        if isinstance(self._subject, WorkingTree):
            differing = self._disk.differences(self.tree.oid).all
            below = (as_named(path) for path in differing if is_within(path, real))
            added = self._as_git_would_add([*filter(pattern.reaches, below)]).items()
            nodes |= {p: it if it.is_link or pattern.matches(p) else _GONE for p, it in added}
        for path in self._disk.ignored(real):
            top = start if is_within(real, path) else as_named(path)
            on_disk = self._walk(pattern, top, ())
            files.ignored.update((name, status) for name, status in on_disk if name not in nodes)
        for path, node in nodes.items():
            if node.is_link:
                self._add(files, pattern, path, (*seen, real))
            elif node.oid:
                files.tracked[path] = node.oid

    def _as_git_would_add(self, paths: list[str]) -> dict[str, TreeEntry]:
        """With an empty id for a file that is gone."""
        nodes = {
            p: TreeEntry(b"120000" if os.path.islink(self._top / p) else b"", "") for p in paths
        }
        regular = [p for p in paths if not nodes[p].is_link and os.path.isfile(self._top / p)]
        if not regular:
            return nodes
        quoted = "".join(f"{process.c_quoted(path)}\n" for path in regular)
        ids = self._subject.repo.run("hash-object", "--stdin-paths", stdin=os.fsencode(quoted))
        pairs = zip(regular, ids.decode().split(), strict=True)
        return nodes | {path: TreeEntry(b"100644", oid) for path, oid in pairs}

    def _walk(
        self, pattern: Pattern, path: str, above: tuple[tuple[int, int], ...]
    ) -> Iterator[tuple[str, os.stat_result]]:
        """`above` are the folders on the way here, so that a loop ends."""
        if is_hidden(path, pattern) or not (status := self._status(path)):
            return
        identity = status.st_dev, status.st_ino
        if stat.S_ISREG(status.st_mode) and pattern.matches(path):
            yield path, status
        elif stat.S_ISDIR(status.st_mode) and pattern.reaches(path) and identity not in above:
            # A folder that cannot be listed is an error here, since a manifest must be whole.
            listing = select(path, [*os.scandir(f"{self._top}/{path}")], pattern)
            for name, file in zip(listing.files, listing.file_paths, strict=True):
                status = None if _is_hidden_name(name) else self._status(file)
                if status and stat.S_ISREG(status.st_mode):
                    yield file, status
            for below in (*listing.links, *listing.folders):
                yield from self._walk(pattern, below, (*above, identity))

    def _status(self, path: str) -> os.stat_result | None:
        try:
            return os.stat(f"{self._top}/{path}")
        except (FileNotFoundError, NotADirectoryError):
            return None


def is_hidden(path: str, pattern: Pattern) -> bool:
    """Only the names below the pattern's folder count."""
    return any(map(_is_hidden_name, path[len(pattern.prefix) :].split("/")))


def _is_hidden_name(name: str) -> bool:
    # Python writes the last two beside the code that it runs or installs.
    return name.startswith(".") or name == NEVER_AN_INPUT or name.endswith(".egg-info")
