"""What input patterns match in a subject: its tracked files, and those on disk that count."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from phasegate_hooks.contract.layout import is_within, join
from phasegate_hooks.contract.patterns import Pattern
from phasegate_hooks.evidence.listings import listings
from phasegate_hooks.evidence.stamps import MANY_FILES, Packed, Stamp, Stamps, look_at, pack
from phasegate_hooks.evidence.store import Store, checksum, digest
from phasegate_hooks.evidence.tracked import Tracked
from phasegate_hooks.git.disk import Disk
from phasegate_hooks.git.subjects import Tree

_FEW_FILES = 2000


class Matches:
    """What a pattern selects, with links followed."""

    def __init__(self, tree: Tree, store: Store, stamps: Stamps) -> None:
        self._tree = tree
        self._store = store
        self._stamps = stamps
        self.patterns: list[Pattern] = []
        """The pattern, and one for each place in the repository that its links lead to."""
        self.tracked: list[str] = []
        self.files: dict[str, list[str]] = {}
        """The names of the files on disk that count, by folder."""
        self.looks: list[Packed] = []
        """The same files, with their stamps."""
        self.ways: dict[str, str] = {}
        """Links and folders on disk."""
        self.submodules: list[str] = []
        self.is_empty = True

    def stamps(self) -> Iterator[tuple[str, Stamp]]:
        return self._stamps.unpack(self.looks)

    @cached_property
    def tracked_files(self) -> dict[str, str]:
        """Object ids by path. A file that `ways` marks as differing counts as it is on disk."""
        found = (Tracked(self._tree, pattern).files() for pattern in self.patterns)
        return {path: oid for files in found for path, oid in files.items()}

    @cached_property
    def digest(self) -> str:
        return digest(self.tracked, self.looks and self._on_disk(), sorted(self.ways.items()))

    @cached_property
    def unsettled(self) -> str | None:
        recent = (packed for packed in self.looks if packed.is_recent)
        return Stamps.unsettled(dict(self._stamps.unpack(recent)))

    def _on_disk(self) -> str:
        """Taking our own links out of many ctimes is slow, so the last answer is remembered."""
        files = sum(map(len, self.files.values()))
        key = "without our links", self._tree.repo.root, self.patterns[0].key
        as_it_is = None
        if files + self._stamps.ctimes.saved > _FEW_FILES:
            as_it_is = digest([_checksum(packed, packed.stamps) for packed in self.looks])
            if (known := self._store.get(*key)) and known[0] == as_it_is:
                return str(known[1])
        stamps = self._stamps.without_our_links
        found = digest([_checksum(packed, pack(stamps(packed))) for packed in self.looks])
        if as_it_is:
            self._store.put(*key, value=(as_it_is, found))
        return found


def _checksum(packed: Packed, stamps: bytes) -> str:
    return checksum("", os.fsencode("\0".join((packed.folder, *packed.names, "", ""))) + stamps)


class Scanner:
    """Finds what patterns match now. A new scanner is needed once a check has run."""

    def __init__(
        self, tree: Tree, disk: Disk, store: Store, stamps: Stamps, *, as_on_disk: bool
    ) -> None:
        """`as_on_disk` counts what differs from the tree too, for a check that will see it."""
        self.tree = tree
        self.disk = disk
        self.stamps = stamps
        self._store = store
        self._as_on_disk = as_on_disk
        self._root = tree.repo.root
        self._matches: dict[str, Matches] = {}
        self._listed = 0

    def matches(self, pattern: Pattern) -> Matches:
        if pattern.key not in self._matches:
            matches = Matches(self.tree, self._store, self.stamps)
            self._add(matches, pattern)
            if matches.files:
                matches.looks = look_at(self._root, dict(sorted(matches.files.items())))
                matches.is_empty &= not matches.looks
            self._matches[pattern.key] = matches
        return self._matches[pattern.key]

    def _add(self, matches: Matches, pattern: Pattern) -> None:
        if any(pattern.key == known.key for known in matches.patterns):
            return
        matches.patterns.append(pattern)
        tracked = Tracked(self.tree, pattern).summary(self._store)
        matches.tracked.append(tracked.digest)
        matches.is_empty &= not tracked.files
        for path, target in tracked.links.items():
            self._follow(matches, pattern, path, target)
        matches.submodules += tracked.submodules
        starts = [*tracked.submodules, *self.disk.ignored(pattern.prefix)]
        if self._as_on_disk:
            differing = sorted(filter(pattern.reaches, self.disk.differences(self.tree.oid).all))
            starts += differing
            # Marked even if nothing is on disk, since a deletion is a change too.
            selected = (p for p in differing if pattern.matches(p) or p in tracked.links)
            matches.ways |= dict.fromkeys(selected, "differs")
        self._add_from_disk(matches, pattern, self._root, starts)

    def _add_from_disk(
        self, matches: Matches, pattern: Pattern, root: Path, starts: list[str]
    ) -> None:
        shown = "" if root == self._root else os.path.join(root, "")
        for prefix, files, links, folders, size in listings(root, starts, pattern):
            self._listed += size
            if self._listed >= MANY_FILES:
                # A memo would have to look at each entry, also at those that do not match.
                self.tree.repo.reads.unrepeatable()
            if files:
                folder = (shown + prefix)[:-1] or shown
                earlier = matches.files.get(folder)
                matches.files[folder] = sorted({*earlier, *files} if earlier else files)
            matches.ways |= {shown + path: "folder" for path in folders if pattern.matches(path)}
            for path in sorted(links):
                target = os.readlink(root / path)
                if matches.ways.get(shown + path) != f"-> {target}":
                    matches.ways[shown + path] = f"-> {target}"
                    self._follow(matches, pattern, shown + path, target)

    def _follow(self, matches: Matches, pattern: Pattern, link: str, target: str) -> None:
        destination = Path(os.path.normpath((self._root / link).parent / target))
        below = pattern.prefix[len(link) + 1 :] if is_within(pattern.prefix, link) else ""
        if destination.is_relative_to(self._root):
            inside = "/".join(destination.relative_to(self._root).parts)
            if len(matches.patterns) < 10_000 and inside.count("/") + below.count("/") < 200:
                self._add(matches, Pattern(join(inside, below)))
            return
        outside = Path(os.path.realpath(self._root / link if os.path.isabs(link) else destination))
        outside /= below
        self._add_from_disk(matches, Pattern(outside.name), outside.parent, [outside.name])
