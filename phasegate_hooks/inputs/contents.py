"""What the files that a pattern selects hold, as every machine sees it."""

import hashlib
import os
import sys
import unicodedata
from collections.abc import Callable, Collection, Mapping

from phasegate_hooks.basics.paths import is_within
from phasegate_hooks.basics.patterns import Pattern
from phasegate_hooks.contract.layout import MIB
from phasegate_hooks.contract.manifest import Manifest, Resource
from phasegate_hooks.contract.progress import Progress
from phasegate_hooks.git import lfs
from phasegate_hooks.git.disk import Disk
from phasegate_hooks.git.subjects import Subject, Tree, WorkingTree
from phasegate_hooks.inputs.hashes import Hasher, Hashes
from phasegate_hooks.inputs.programs import is_program, program_digest
from phasegate_hooks.inputs.selection import Files, Selection, is_hidden

MOST_LISTED = 100
_LARGEST_PROGRAM = 256 * MIB


class Contents:
    """It remembers what it reads, so make a new one when files may have changed."""

    def __init__(self, subject: Subject, disk: Disk, progress: Progress) -> None:
        assert isinstance(subject, Tree | WorkingTree)
        self.subject = subject
        self.hashes = Hashes(subject.repo, progress)
        self._selection = Selection(subject, disk)
        self._disk = disk
        self._progress = progress
        self._top = subject.repo.root
        self._digests: dict[str, dict[str, str]] = {}

    def files(self, pattern: Pattern) -> Files:
        return self._selection.files(pattern)

    def manifest(
        self, root: str, patterns: Mapping[str, Pattern], skip: Collection[str] = ()
    ) -> Manifest:
        """`patterns` are by their text, and of those in `skip`, only tracked files count."""
        resources: set[Resource] = set()
        for text, pattern in patterns.items():
            tracked, ignored = self.files(pattern)
            if len(tracked) > MOST_LISTED:
                resources.add(
                    Resource(text, "gitListing", _listing(pattern, tracked), len(tracked))
                )
            else:
                resources.update(
                    Resource(name_in(root, p), "gitBlob", id) for p, id in tracked.items()
                )
            if ignored and text not in skip:
                resources.add(_resource(root, text, pattern, self._of_ignored(pattern)))
        return tuple(sorted(resources))

    def sha256(self, root: str, text: str) -> Resource | None:
        """The resource that an input would have if git ignored all of it. None if it is absent."""
        return self.by_bytes(root, text, Pattern(root, text))

    def by_bytes(self, root: str, text: str, pattern: Pattern) -> Resource | None:
        digests = self._of_ignored(pattern) | self.of_tracked(self.shown(pattern).tracked)
        return _resource(root, text, pattern, digests) if digests else None

    def as_stored(self, root: str, text: str, pattern: Pattern) -> Resource | None:
        """Like `by_bytes`, but with tracked files by object id. None if git tracks none of it.

        Only this stays the same where git converts line ends.
        """
        if not (tracked := self.shown(pattern).tracked):
            return None
        found = _resource(root, text, pattern, self._of_ignored(pattern) | tracked)
        return found._replace(algorithm="gitListing" if found.files else "gitBlob")

    def as_program(self, root: str, text: str, pattern: Pattern) -> Resource | None:
        """Like `as_stored`, but with code by what it does. None if it has no code."""
        tracked, ignored = self.shown(pattern)
        if not (code := [*filter(is_program, (*tracked, *ignored))]):
            return None
        digests = self._of_ignored(pattern) | tracked
        if not (
            programs := {path: it for path in code if (it := self.program(path, digests[path]))}
        ):
            return None
        return _resource(root, text, pattern, digests | programs)._replace(algorithm="program")

    def program(self, path: str, content_id: str) -> str | None:
        store, key = (
            self.subject.repo.store,
            ("program", path[-2:], content_id, sys.version_info[:2]),
        )
        if (known := store.get(*key)) is None:
            data = self.read(path, _LARGEST_PROGRAM + 1) or b""
            known = (len(data) <= _LARGEST_PROGRAM and program_digest(path, data)) or ""
            store.put(*key, value=known)
        return str(known) or None

    def shown(self, pattern: Pattern) -> Files:
        """Without any hidden file, tracked or not."""
        tracked, ignored = self.files(pattern)
        return Files({p: id for p, id in tracked.items() if not is_hidden(p, pattern)}, ignored)

    def read(self, path: str, most: int) -> bytes | None:
        """The first bytes of a file, whether git tracks it or ignores it."""
        tracked, ignored = self.files(Pattern(path))
        if path in ignored:
            return WorkingTree(self.subject.repo).read(path, most)
        return self.subject.read(self.subject.follow(path) or "", most) if path in tracked else None

    def on_disk(self) -> "Contents":
        return Contents(WorkingTree(self.subject.repo), self._disk, self._progress)

    def is_as_on_disk(self, path: str) -> bool:
        """Does the disk hold the subject's version of this file or folder?"""
        if isinstance(self.subject, WorkingTree):
            return True
        differing = self._disk.differences(self._selection.tree.oid).all
        return not any(is_within(other, path) or is_within(path, other) for other in differing)

    def of_tracked(
        self,
        tracked: Mapping[str, str],
        algorithm: str = "sha256",
        new: Callable[[], Hasher] | None = None,
    ) -> dict[str, str]:
        """Hashes of what files hold. A Git LFS pointer gives the SHA-256 that it stands for."""
        objects, is_tree = self.subject.repo.objects, isinstance(self.subject, Tree)
        digests, on_disk = {}, {}
        for path, oid in tracked.items():
            if is_tree and (header := objects.header(oid)) and header.type == "blob":
                small = objects.read(oid) if header.size < lfs.LARGEST_POINTER else b""
                if algorithm == "sha256" and (pointer := lfs.parse_pointer(small)):
                    digests[path] = pointer.sha256
                else:
                    digests[path] = self.hashes.of_blob(header, algorithm, new)
            elif not os.path.isfile(file := f"{self._top}/{path}"):
                digests[path] = oid  # A submodule.
            elif algorithm == "sha256" and (pointer := lfs.pointer_on_disk(file)):
                digests[path] = pointer.sha256
            else:
                on_disk[path] = os.stat(file)
        return digests | self.hashes.of(on_disk, algorithm, new)

    def unfetched(self, pattern: Pattern) -> list[str]:
        """The Git LFS files that stand on this disk as pointers."""
        paths = self.files(pattern).tracked
        return [path for path in paths if lfs.pointer_on_disk(f"{self._top}/{path}")]

    def _of_ignored(self, pattern: Pattern) -> dict[str, str]:
        if pattern.key not in self._digests:
            self._digests[pattern.key] = self.hashes.of(self.files(pattern).ignored)
        return self._digests[pattern.key]


def name_in(root: str, path: str) -> str:
    """A repository path, as seen from a project's root."""
    return os.path.relpath(f"/{path}", f"/{root}").replace(os.sep, "/") if root else path


def _resource(root: str, text: str, pattern: Pattern, digests: Mapping[str, str]) -> Resource:
    name = name_in(root, pattern.prefix) if pattern.is_literal else text
    if pattern.prefix in digests:
        return Resource(name, "sha256", digests[pattern.prefix])
    return Resource(name, "sha256", _listing(pattern, digests), len(digests))


def _listing(pattern: Pattern, digests: Mapping[str, str]) -> str:
    """The SHA-256 of what `sha256sum` prints for the files, in the folder and in sorted order."""
    start = len(pattern.prefix) + bool(pattern.prefix)
    # Pairs, not a dictionary: two files whose names differ only in their form both count.
    files = ((os.fsencode(unicodedata.normalize("NFC", p[start:])), d) for p, d in digests.items())
    lines = (b"%s  %s\n" % (digest.encode(), name) for name, digest in sorted(files))
    return hashlib.sha256(b"".join(lines)).hexdigest()
