"""What input patterns match in a subject: its tracked files, and those on disk that count."""

import marshal
import os
from functools import cached_property
from pathlib import Path

from phasegate_hooks.contract.layout import is_within, join
from phasegate_hooks.contract.patterns import Pattern
from phasegate_hooks.evidence.listings import listings
from phasegate_hooks.evidence.stamps import Stamp, Stamps
from phasegate_hooks.evidence.store import Store, checksum, digest
from phasegate_hooks.evidence.tracked import Tracked
from phasegate_hooks.git.disk import Disk
from phasegate_hooks.git.subjects import Tree


class Matches:
    """What a pattern selects, with links followed."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.patterns: list[Pattern] = []
        """The pattern, and one for each place in the repository that its links lead to."""
        self.tracked: list[str] = []
        self.folders: dict[str, dict[str, Stamp]] = {}
        """The files on disk that count, by what stands before their names."""
        self.ways: dict[str, str] = {}
        """Links and folders on disk."""
        self.submodules: list[str] = []
        self.is_empty = True

    @cached_property
    def stamps(self) -> dict[str, Stamp]:
        folders = self.folders.items()
        return {prefix + name: at for prefix, files in folders for name, at in files.items()}

    @cached_property
    def tracked_files(self) -> dict[str, str]:
        """Object ids by path. A file that `ways` marks as differing counts as it is on disk."""
        found = (Tracked(self._tree, pattern).files() for pattern in self.patterns)
        return {path: oid for files in found for path, oid in files.items()}

    @cached_property
    def digest(self) -> str:
        # Many times faster than text. Later versions of marshal write equal values differently.
        folders = [checksum("", marshal.dumps(item, 2)) for item in sorted(self.folders.items())]
        return digest(self.tracked, folders, sorted(self.ways.items()))

    @cached_property
    def unsettled(self) -> str | None:
        names = ((prefix, Stamps.unsettled(files)) for prefix, files in self.folders.items())
        return next((prefix + name for prefix, name in names if name), None)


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

    def matches(self, pattern: Pattern) -> Matches:
        if pattern.key not in self._matches:
            self._matches[pattern.key] = matches = Matches(self.tree)
            self._add(matches, pattern)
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
        for prefix, files, links, folders in listings(root, starts, pattern):
            if stamps := self.stamps.in_folder(f"{root}/{prefix}", sorted(files)):
                matches.folders[shown + prefix] = matches.folders.get(shown + prefix, {}) | stamps
                matches.is_empty = False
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
