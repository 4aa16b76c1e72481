"""What a pattern selects in a tree."""

from collections.abc import Iterator
from typing import NamedTuple

from phasegate_hooks.basics.paths import join
from phasegate_hooks.basics.patterns import Pattern
from phasegate_hooks.git.subjects import Tree, TreeEntry
from phasegate_hooks.store import digest

_NOTHING = digest({}, [])


class TrackedFiles(NamedTuple):
    digest: str
    is_empty: bool
    links: dict[str, str]
    """Each with its target."""
    submodules: list[str]


def tracked_files(tree: Tree, pattern: Pattern) -> TrackedFiles:
    """Remembered by the id of each folder, so that a commit costs only those that it changes."""
    store = tree.repo.store
    learnt: list[tuple[object, TrackedFiles]] = []

    def at(path: str, entry: TreeEntry) -> TrackedFiles:
        if known := store.get(*(key := ("tracked", pattern.key, path, entry))):
            return TrackedFiles(*known)
        entries = dict(_nearest(tree, entry, pattern, path))
        folders = [at(below, child) for below, child in entries.items() if child.is_folder]
        leaves = {below: child for below, child in entries.items() if not child.is_folder}
        learnt.append((key, found := _joined(tree, leaves, folders)))
        return found

    if not (top := tree.deepest(pattern.prefix)):
        return _joined(tree, {}, [])
    found = at(*top)
    if learnt:
        store.put_many(learnt)
    return found


def selected(
    tree: Tree, entry: TreeEntry, pattern: Pattern, path: str
) -> Iterator[tuple[str, TreeEntry]]:
    """From `path` down: the files that match, and links and submodules that may lead to one."""
    for below, child in _nearest(tree, entry, pattern, path):
        if child.is_folder:
            yield from selected(tree, child, pattern, below)
        else:
            yield below, child


def _nearest(
    tree: Tree, entry: TreeEntry, pattern: Pattern, path: str
) -> Iterator[tuple[str, TreeEntry]]:
    """As `selected`, but with the folders that may hold a match in place of what they hold."""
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
            yield below, child


def _joined(tree: Tree, leaves: dict[str, TreeEntry], folders: list[TrackedFiles]) -> TrackedFiles:
    links = {path: tree.link_target(path) or "" for path, entry in leaves.items() if entry.is_link}
    submodules = [path for path, entry in leaves.items() if entry.is_submodule]
    for folder in folders:
        links |= folder.links
        submodules += folder.submodules
    # A folder in which nothing is selected may come and go.
    parts = [folder.digest for folder in folders if folder.digest != _NOTHING]
    has_file = any(entry.is_file for entry in leaves.values())
    is_empty = not has_file and all(folder.is_empty for folder in folders)
    return TrackedFiles(digest(leaves, parts), is_empty, links, submodules)
