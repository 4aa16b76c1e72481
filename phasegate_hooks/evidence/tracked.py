"""What a pattern selects in a tree. A commit costs only the folders that it changes."""

from collections.abc import Iterator
from typing import NamedTuple

from phasegate_hooks.contract.layout import join
from phasegate_hooks.contract.patterns import Pattern
from phasegate_hooks.evidence.store import Store, digest
from phasegate_hooks.git.subjects import Node, Tree

_FEW_FOLDERS = 8


class Summary(NamedTuple):
    digest: str
    """Empty if nothing is selected."""
    files: int
    links: dict[str, str]
    submodules: list[str]


_Folders = dict[str, tuple[str, Summary]]
"""By path: a folder's tree id, and its summary."""


class Tracked:
    def __init__(self, tree: Tree, pattern: Pattern) -> None:
        self._tree = tree
        self._pattern = pattern
        with tree.repo.reads.only((pattern.prefix, *pattern.literals)):
            self._top = tree.deepest(pattern.prefix)

    def files(self) -> dict[str, str]:
        return dict(self._files(self._start()))

    def summary(self, store: Store) -> Summary:
        key = self._pattern.key
        if not self._top or not self._top[1].is_folder:
            return self._summarise(self._start(), {})
        if known := store.get("tracked", key, self._top):
            return Summary(*known)
        folders = store.get("tracked folders", key) or {}
        summary = self._summarise(self._start(), folders)
        store.put("tracked", key, self._top, value=summary)
        if len(folders) > _FEW_FOLDERS:
            store.put("tracked folders", key, value=folders)
        return summary

    def _start(self) -> dict[str, Node]:
        if not self._top:
            return {}
        path, node = self._top
        is_selected = self._pattern.matches(path) if node.is_file else self._pattern.reaches(path)
        return {path: node} if is_selected else {}

    def _children(self, path: str, folder: Node) -> dict[str, Node]:
        children = self._tree.children(folder)
        files = {*self._pattern.among(path, children)}
        return {
            join(path, name): node
            for name, node in children.items()
            if (name in files if node.is_file else self._pattern.reaches(join(path, name)))
        }

    def _files(self, nodes: dict[str, Node]) -> Iterator[tuple[str, str]]:
        for path, node in nodes.items():
            if node.is_folder:
                yield from self._files(self._children(path, node))
            elif node.is_file:
                yield path, node.oid

    def _summarise(self, nodes: dict[str, Node], folders: _Folders) -> Summary:
        leaves = {path: node for path, node in nodes.items() if not node.is_folder}
        below = [self._folder(p, node, folders) for p, node in nodes.items() if node.is_folder]
        parts = [*leaves.items(), *(summary.digest for summary in below if summary.digest)]
        links = {p: self._tree.link_target(p) or "" for p, node in leaves.items() if node.is_link}
        submodules = [path for path, node in leaves.items() if node.is_submodule]
        return Summary(
            digest(parts) if parts else "",
            sum(node.is_file for node in leaves.values()) + sum(s.files for s in below),
            links | {path: to for summary in below for path, to in summary.links.items()},
            submodules + [path for summary in below for path in summary.submodules],
        )

    def _folder(self, path: str, node: Node, folders: _Folders) -> Summary:
        if path not in folders or folders[path][0] != node.oid:
            folders[path] = node.oid, self._summarise(self._children(path, node), folders)
        return Summary(*folders[path][1])
