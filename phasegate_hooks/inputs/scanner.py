"""What input patterns match in a subject: its tracked files, and those on disk that count."""

import os
from functools import cached_property
from pathlib import Path

from phasegate_hooks.basics.paths import is_within, join
from phasegate_hooks.basics.patterns import Pattern
from phasegate_hooks.git.disk import Disk
from phasegate_hooks.git.subjects import Tree
from phasegate_hooks.inputs.listings import listings
from phasegate_hooks.inputs.stamps import Stamp, Stamps
from phasegate_hooks.inputs.tracked import tracked_files
from phasegate_hooks.store import bulk_digest, digest


class Matches:
    """What a pattern selects, with links followed."""

    def __init__(self) -> None:
        self.patterns: list[Pattern] = []
        """The pattern, and one for each place in the repository that its links lead to."""
        self.tracked: list[str] = []
        """A digest for each of those patterns."""
        self._folders: dict[str, dict[str, Stamp]] = {}
        self._digests: set[str] = set()
        self.other_paths: dict[str, str] = {}
        """The links and folders on disk, and the paths that differ there from the tree."""
        self.submodules: list[str] = []
        self.is_empty = True
        self.unsettled: str | None = None
        """A file whose next change might not show in its stamp."""

    def add_files(self, folder: str, stamps: dict[str, Stamp]) -> None:
        """`folder` ends with its separator. One table of all files would take twice as long."""
        if stamps:
            self._folders.setdefault(folder, {}).update(stamps)
            self._digests.add(bulk_digest([folder, stamps]))
            self.is_empty = False
            if not self.unsettled and (name := Stamps.unsettled(stamps)):
                self.unsettled = folder + name

    @cached_property
    def files(self) -> dict[str, Stamp]:
        """The files on disk that count."""
        folders = self._folders.items()
        return {folder + name: stamp for folder, files in folders for name, stamp in files.items()}

    @cached_property
    def digest(self) -> str:
        return digest(self.tracked, sorted(self._digests), sorted(self.other_paths.items()))


class Scanner:
    """Finds what patterns match now. A new scanner is needed once a check has run."""

    def __init__(self, tree: Tree, disk: Disk, stamps: Stamps, *, as_on_disk: bool) -> None:
        """`as_on_disk` counts what differs from the tree too, for a check that will see it."""
        self.tree = tree
        self.disk = disk
        self.stamps = stamps
        self._as_on_disk = as_on_disk
        self._root = tree.repo.root
        self._matches: dict[str, Matches] = {}

    def matches(self, pattern: Pattern) -> Matches:
        if pattern.key not in self._matches:
            self._matches[pattern.key] = matches = Matches()
            self._add(matches, pattern)
        return self._matches[pattern.key]

    def _add(self, matches: Matches, pattern: Pattern) -> None:
        if any(pattern.key == known.key for known in matches.patterns):
            return
        matches.patterns.append(pattern)
        tracked = tracked_files(self.tree, pattern)
        matches.tracked.append(tracked.digest)
        matches.is_empty &= tracked.is_empty
        for path, target in tracked.links.items():
            self._follow(matches, pattern, path, target)
        matches.submodules += tracked.submodules
        starts = [*tracked.submodules, *self.disk.ignored(pattern.prefix)]
        if self._as_on_disk:
            differing = sorted(filter(pattern.reaches, self.disk.differences(self.tree.oid).all))
            starts += differing
            # Marked even if nothing is on disk, since a deletion is a change too.
            selected = (p for p in differing if pattern.matches(p) or p in tracked.links)
            matches.other_paths |= dict.fromkeys(selected, "differs")
        self._add_from_disk(matches, pattern, self._root, starts)

    def _add_from_disk(
        self, matches: Matches, pattern: Pattern, root: Path, starts: list[str]
    ) -> None:
        shown = "" if root == self._root else os.path.join(root, "")
        for listing in listings(root, starts, pattern):
            folder = f"{listing.folder}/" if listing.folder else ""
            stamps = self.stamps.below(f"{root}/{folder}", sorted(listing.files))
            matches.add_files(shown + folder, stamps)
            matches.other_paths |= {
                shown + path: "folder" for path in listing.folders if pattern.matches(path)
            }
            for path in sorted(listing.links):
                target = os.readlink(root / path)
                if matches.other_paths.get(shown + path) != f"-> {target}":
                    matches.other_paths[shown + path] = f"-> {target}"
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
