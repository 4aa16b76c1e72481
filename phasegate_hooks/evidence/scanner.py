"""What input patterns match in a subject: its tracked files, and those on disk that count."""

import os
import stat
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from phasegate_hooks.contract.layout import is_within, join
from phasegate_hooks.contract.patterns import Pattern
from phasegate_hooks.evidence.stamps import Stamp, Stamps, walk
from phasegate_hooks.evidence.store import Store, digest
from phasegate_hooks.git.disk import Disk
from phasegate_hooks.git.subjects import Node, Tree


class Matches:
    """What a pattern selects, with links followed."""

    def __init__(self, select: Callable[[Pattern], dict[str, Node]]) -> None:
        self._select = select
        self.patterns: list[Pattern] = []
        """The pattern, and one for each place in the repository that its links lead to."""
        self.tracked: list[str] = []
        self.stamps: dict[str, Stamp] = {}
        self.ways: dict[str, str] = {}
        """Links and folders on disk."""
        self.submodules: list[str] = []
        self.is_empty = True

    @cached_property
    def tracked_files(self) -> dict[str, str]:
        """Object ids by path. A file that `ways` marks as differing counts as it is on disk."""
        nodes = (item for pattern in self.patterns for item in self._select(pattern).items())
        return {path: node.oid for path, node in nodes if node.is_file}

    @cached_property
    def digest(self) -> str:
        return digest(self.tracked, sorted(self.stamps.items()), sorted(self.ways.items()))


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
            self._matches[pattern.key] = matches = Matches(self._nodes)
            self._add(matches, pattern)
        return self._matches[pattern.key]

    def _add(self, matches: Matches, pattern: Pattern) -> None:
        if any(pattern.key == known.key for known in matches.patterns):
            return
        matches.patterns.append(pattern)
        tracked = self._tracked(pattern)
        matches.tracked.append(tracked["digest"])
        matches.is_empty &= not tracked["files"]
        for path, target in tracked["links"].items():
            self._follow(matches, pattern, path, target)
        matches.submodules += tracked["submodules"]
        starts = [*tracked["submodules"], *self.disk.ignored(pattern.prefix)]
        if self._as_on_disk:
            differing = [*filter(pattern.reaches, self.disk.differences(self.tree.oid).all)]
            starts += differing
            # Marked even if nothing is on disk, since a deletion is a change too.
            selected = (p for p in differing if pattern.matches(p) or p in tracked["links"])
            matches.ways |= dict.fromkeys(selected, "differs")
        for start in starts:
            self._add_from_disk(matches, pattern, self._root, start)

    def _add_from_disk(self, matches: Matches, pattern: Pattern, root: Path, start: str) -> None:
        shown_root = "" if root == self._root else os.path.join(root, "")
        for path, status in walk(root, start, pattern):
            shown = shown_root + path
            if stat.S_ISLNK(status.st_mode):
                target = os.readlink(root / path)
                if matches.ways.get(shown) != f"-> {target}":
                    matches.ways[shown] = f"-> {target}"
                    self._follow(matches, pattern, shown, target)
            elif not stat.S_ISDIR(status.st_mode):
                matches.stamps[shown] = self.stamps.of(status)
                matches.is_empty = False
            elif pattern.matches(path):
                matches.ways[shown] = "folder"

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
        self._add_from_disk(matches, Pattern(outside.name), outside.parent, outside.name)

    def _tracked(self, pattern: Pattern) -> dict[str, Any]:
        """Remembered by the id of the tree at the pattern's prefix, so most commits reuse it."""
        top = self.tree.deepest(pattern.prefix)
        is_folder = top is not None and top[1].is_folder
        if is_folder and (known := self._store.get("tracked", pattern.key, top)):
            return dict(known)
        nodes = self._nodes(pattern)
        summary = {
            "digest": digest(sorted(nodes.items())),
            "files": sum(node.is_file for node in nodes.values()),
            "links": {p: self.tree.link_target(p) for p, node in nodes.items() if node.is_link},
            "submodules": [path for path, node in nodes.items() if node.is_submodule],
        }
        if is_folder:
            self._store.put("tracked", pattern.key, top, value=summary)
        return summary

    def _nodes(self, pattern: Pattern) -> dict[str, Node]:
        top = self.tree.deepest(pattern.prefix)
        return dict(self._select(pattern, *top)) if top else {}

    def _select(self, pattern: Pattern, path: str, node: Node) -> Iterator[tuple[str, Node]]:
        if not (pattern.matches(path) if node.is_file else pattern.reaches(path)):
            return
        if not node.is_folder:
            yield path, node
            return
        for name, child in self.tree.children(node).items():
            yield from self._select(pattern, join(path, name), child)
