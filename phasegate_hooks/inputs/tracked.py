"""What a pattern selects in a tree."""

from collections.abc import Iterator
from typing import NamedTuple

from phasegate_hooks.basics.paths import join
from phasegate_hooks.basics.patterns import Pattern
from phasegate_hooks.git.subjects import Tree, TreeEntry
from phasegate_hooks.store import digest


class TrackedFiles(NamedTuple):
    digest: str
    is_empty: bool
    links: dict[str, str]
    """Each with its target."""
    submodules: list[str]


def tracked_files(tree: Tree, pattern: Pattern) -> TrackedFiles:
    """Remembered by the id of the folder in which the pattern starts."""
    top, store = tree.deepest(pattern.prefix), tree.repo.store
    if not top:
        return TrackedFiles(digest({}), True, {}, [])
    if known := store.get("tracked", pattern.key, top):
        return TrackedFiles(*known)
    entries = dict(selected(tree, top[1], pattern, top[0]))
    found = TrackedFiles(
        digest(entries),
        not any(entry.is_file for entry in entries.values()),
        {path: tree.link_target(path) or "" for path, entry in entries.items() if entry.is_link},
        [path for path, entry in entries.items() if entry.is_submodule],
    )
    store.put("tracked", pattern.key, top, value=found)
    return found


def selected(
    tree: Tree, entry: TreeEntry, pattern: Pattern, path: str
) -> Iterator[tuple[str, TreeEntry]]:
    """From `path` down: the files that match, and links and submodules that may lead to one."""
    if not entry.is_folder:
        if pattern.matches(path) if entry.is_file else pattern.reaches(path):
            yield path, entry
        return
    children = tree.children(entry)
    matching = {*pattern.among(path, children)}
    for name, child in children.items():
        if child.is_file:
            if name in matching:
                yield join(path, name), child
        elif pattern.reaches(below := join(path, name)):
            yield from selected(tree, child, pattern, below)
