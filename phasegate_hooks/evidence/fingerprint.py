"""All that a check with `inputs` depends on, as one key."""

import os
import stat
import time
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from phasegate_hooks.contract.layout import CHECKS_FOLDER, VERIFY_ENTRIES, is_within, join
from phasegate_hooks.contract.patterns import Helpers, Pattern
from phasegate_hooks.evidence.request import Scope
from phasegate_hooks.evidence.stamps import Stamp, stamp, walk
from phasegate_hooks.evidence.store import Store, digest
from phasegate_hooks.git.disk import Disk
from phasegate_hooks.git.subjects import Node, Tree

# Some file systems keep times in steps of 2 s, so a second write within one may not show.
SETTLING_NS = 2 * 10**9


@cache
def _shared_code(root: str, verify_command: str | None) -> dict[str, list[Pattern]]:
    entries = filter(None, (*VERIFY_ENTRIES, verify_command))
    return {
        "the verify entry": [Pattern(join(root, entry)) for entry in entries],
        f"a helper in {CHECKS_FOLDER}": [Helpers(join(root, CHECKS_FOLDER))],
    }


class Content:
    """What a pattern selects, with links followed."""

    def __init__(self) -> None:
        self.patterns: list[Pattern] = []
        """The pattern, and one for each place in the repository that its links lead to."""
        self.tracked: list[str] = []
        self.stamps: dict[str, Stamp] = {}
        self.ways: dict[str, str] = {}
        """Links and folders on disk."""
        self.submodules: list[str] = []
        self.is_empty = True

    @cached_property
    def digest(self) -> str:
        return digest(self.tracked, sorted(self.stamps.items()), sorted(self.ways.items()))


class Survey:
    """Contents as they are now. A new survey is needed once a check has run."""

    def __init__(self, tree: Tree, disk: Disk, store: Store, *, as_on_disk: bool) -> None:
        """`as_on_disk` counts what differs from the tree too, for a check that will see it."""
        self.tree = tree
        self.disk = disk
        self._store = store
        self._as_on_disk = as_on_disk
        self._root = tree.repo.root
        self._contents: dict[str, Content] = {}

    def content(self, pattern: Pattern) -> Content:
        if pattern.key not in self._contents:
            self._contents[pattern.key] = content = Content()
            self._add(content, pattern)
        return self._contents[pattern.key]

    def _add(self, content: Content, pattern: Pattern) -> None:
        if any(pattern.key == known.key for known in content.patterns):
            return
        content.patterns.append(pattern)
        tracked = self._tracked(pattern)
        content.tracked.append(tracked["digest"])
        content.is_empty &= not tracked["files"]
        for path, target in tracked["links"].items():
            self._follow(content, pattern, path, target)
        content.submodules += tracked["submodules"]
        starts = [*tracked["submodules"], *self.disk.ignored(pattern.prefix)]
        if self._as_on_disk:
            differing = [*filter(pattern.reaches, self.disk.differences(self.tree.oid).all)]
            starts += differing
            # Marked even if nothing is on disk, since a deletion is a change too.
            selected = (p for p in differing if pattern.matches(p) or p in tracked["links"])
            content.ways |= dict.fromkeys(selected, "differs")
        for start in starts:
            self._add_from_disk(content, pattern, self._root, start)

    def _add_from_disk(self, content: Content, pattern: Pattern, root: Path, start: str) -> None:
        shown_root = "" if root == self._root else os.path.join(root, "")
        for path, status in walk(root, start, pattern):
            shown = shown_root + path
            if stat.S_ISLNK(status.st_mode):
                target = os.readlink(root / path)
                if content.ways.get(shown) != f"-> {target}":
                    content.ways[shown] = f"-> {target}"
                    self._follow(content, pattern, shown, target)
            elif not stat.S_ISDIR(status.st_mode):
                content.stamps[shown] = stamp(status)
                content.is_empty = False
            elif pattern.matches(path):
                content.ways[shown] = "folder"

    def _follow(self, content: Content, pattern: Pattern, link: str, target: str) -> None:
        destination = Path(os.path.normpath((self._root / link).parent / target))
        below = pattern.prefix[len(link) + 1 :] if is_within(pattern.prefix, link) else ""
        if destination.is_relative_to(self._root):
            inside = "/".join(destination.relative_to(self._root).parts)
            if len(content.patterns) < 10_000 and inside.count("/") + below.count("/") < 200:
                self._add(content, Pattern(join(inside, below)))
            return
        outside = Path(os.path.realpath(self._root / link if os.path.isabs(link) else destination))
        outside /= below
        self._add_from_disk(content, Pattern(outside.name), outside.parent, outside.name)

    def _tracked(self, pattern: Pattern) -> dict[str, Any]:
        """Remembered by the id of the tree at the pattern's prefix, so most commits reuse it."""
        top = self.tree.deepest(pattern.prefix)
        is_folder = top is not None and top[1].is_folder
        if is_folder and (known := self._store.get("tracked", pattern.key, top)):
            return dict(known)
        nodes = dict(self._select(pattern, *top)) if top else {}
        summary = {
            "digest": digest(sorted(nodes.items())),
            "files": sum(node.is_file for node in nodes.values()),
            "links": {p: self.tree.link_target(p) for p, node in nodes.items() if node.is_link},
            "submodules": [path for path, node in nodes.items() if node.is_submodule],
        }
        if is_folder:
            self._store.put("tracked", pattern.key, top, value=summary)
        return summary

    def _select(self, pattern: Pattern, path: str, node: Node) -> Iterator[tuple[str, Node]]:
        if not (pattern.matches(path) if node.is_file else pattern.reaches(path)):
            return
        if not node.is_folder:
            yield path, node
            return
        for name, child in self.tree.children(node).items():
            yield from self._select(pattern, join(path, name), child)


class Fingerprint:
    def __init__(self, survey: Survey, scope: Scope, prefix: str, facts: Mapping[str, str]) -> None:
        """`facts` are the things other than files that the result depends on, by name."""
        self._survey = survey
        inputs = scope.inputs(prefix)
        found = {text: survey.content(pattern) for text, pattern in inputs.items()}
        self.idle_inputs = {text: inputs[text] for text in found if found[text].is_empty}
        groups = {text: [content] for text, content in found.items()}
        # An entry finds the script by its prefix, so a draft beside it could run in its place.
        code = {"its script": [Pattern(scope.path(CHECKS_FOLDER), f"{prefix}-*")]}
        code |= _shared_code(scope.root, scope.settings.verify_command)
        for name, patterns in code.items():
            groups[name] = [*groups.get(name, []), *map(survey.content, patterns)]
        self._contents = [content for group in groups.values() for content in group]
        self.parts = {name: digest([c.digest for c in group]) for name, group in groups.items()}
        self.parts |= facts
        self.key = digest(scope.root, prefix, self.parts)
        self.patterns = [pattern for content in self._contents for pattern in content.patterns]

    @property
    def stamps(self) -> dict[str, Stamp]:
        return {path: at for content in self._contents for path, at in content.stamps.items()}

    def doubt(self) -> str | None:
        """Why the key cannot be trusted to stand for the inputs."""
        for text in self.idle_inputs:
            return f'the input "{text}" matches nothing'
        now = time.time_ns()
        for content in self._contents:
            for path, (_, _, modified) in content.stamps.items():
                if abs(now - modified) < SETTLING_NS:
                    return f"{path} changed in the last 2 s"
            for path in content.submodules:
                if path in self._survey.disk.differences(self._survey.tree.oid).all:
                    return f"the submodule {path} is dirty"
        return None

    def affected_by(self, paths: Iterable[str]) -> list[str]:
        """Those of the paths that the check can depend on."""
        tree = self._survey.tree

        def is_way(path: str) -> bool:
            found = tree.deepest(path)
            return os.path.isdir(tree.repo.root / path) or bool(found and not found[1].is_file)

        return sorted(
            path
            for path in paths
            if any(p.matches(path) or (p.reaches(path) and is_way(path)) for p in self.patterns)
        )
