"""Is an artifact there, in the subject's sense?"""

import os
from collections.abc import Sequence
from pathlib import Path

from phasegate_hooks.basics.paths import is_within, join
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.contract.results import Artifact
from phasegate_hooks.git import lfs
from phasegate_hooks.git.disk import Disk
from phasegate_hooks.git.subjects import Subject, Tree, TreeEntry

_LITTER = ("/__pycache__", "/.DS_Store", "/Thumbs.db", "/desktop.ini", "/.ipynb_checkpoints")


def look_at(subject: Subject, root: str, relative: str, disks: Sequence[Disk]) -> Artifact:
    """`disks` are where ignored files may be: the user's tree, after any private checkout."""
    if (path := subject.follow(join(root, relative))) is None:
        return Artifact(relative, Why.ARTIFACT_BEHIND_LINK(path=relative))
    if isinstance(subject, Tree) and (found := subject.find(path)):
        return _judged(relative, _stored_size(*found), ignored=False)
    for disk in disks:
        file = disk.repo.root / path
        # The checkout has a folder even for litter, and the user's tree can say more about it.
        is_shell = disk is not disks[-1] and file.is_dir() and _size_on_disk(file) == 0
        if is_shell or not os.path.exists(file):
            continue
        ignored = _is_ignored(disk, path, subject if isinstance(subject, Tree) else None)
        if ignored or not isinstance(subject, Tree):
            return _judged(relative, _size_on_disk(file), ignored=ignored)
        if _size_on_disk(file) != 0:
            typed = subject.repo.as_typed(path)
            untracked = Why.ARTIFACT_UNTRACKED(path=relative, label=subject.label, typed=typed)
            return Artifact(relative, untracked)
        return _judged(relative, 0, ignored=False)
    if isinstance(subject, Tree) and (way := subject.deepest(path)) and way[1].is_submodule:
        return Artifact(relative, Why.ARTIFACT_IN_SUBMODULE(path=relative))
    if subject.repo.ignored_among([path, f"{path}/"]):
        return Artifact(relative, Why.NOT_ON_THIS_MACHINE(path=relative), ignored=True)
    why = Why.ARTIFACT_LIKE_GLOB if "*" in relative else Why.ARTIFACT_ABSENT
    return Artifact(relative, why(path=relative))


def _is_ignored(disk: Disk, path: str, tree: Tree | None) -> bool:
    if tree and (way := tree.deepest(path)) and way[1].is_submodule:
        inner = disk.repo.submodule(way[0])
        return bool(inner and _is_ignored(Disk(inner), path[len(way[0]) + 1 :], None))
    # A folder that git does not track counts by the ignored files in it.
    found = [p for p in disk.ignored(path) if not p.endswith(_LITTER)]
    return any(is_within(path, p) for p in found) or (tree is not None and bool(found))


def _judged(relative: str, size: int | None, *, ignored: bool) -> Artifact:
    return Artifact(
        relative, Why.ARTIFACT_EMPTY(path=relative) if size == 0 else None, size, ignored
    )


def _stored_size(tree: Tree, node: TreeEntry) -> int | None:
    """None for a folder that holds something."""
    if node.is_folder:
        return None if tree.children(node) else 0
    header = tree.repo.objects.header(node.oid)
    size = header.size if header else 0
    return _stated_size(tree.repo.objects.read(node.oid)) if size < lfs.LARGEST_POINTER else size


def _size_on_disk(file: Path) -> int | None:
    if file.is_dir():
        with os.scandir(file) as entries:
            return None if any(f"/{entry.name}" not in _LITTER for entry in entries) else 0
    size = file.stat().st_size
    return _stated_size(file.read_bytes()) if 0 < size < lfs.LARGEST_POINTER else size


def _stated_size(content: bytes) -> int:
    return pointer.size if (pointer := lfs.parse_pointer(content)) else len(content)
