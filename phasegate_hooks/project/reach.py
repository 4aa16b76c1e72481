"""Whether a change outside a nested project's folder can matter to its evidence."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path

from phasegate_hooks.basics.paths import is_within, join
from phasegate_hooks.basics.patterns import Pattern
from phasegate_hooks.git.disk import Disk
from phasegate_hooks.git.subjects import Tree
from phasegate_hooks.project.gate import checks_of
from phasegate_hooks.project.project import Project

# They decide what is ignored, and what a file holds once it is checked out.
_GIT_RULES = (".gitignore", ".gitattributes")
_MOST_PLACES = 1000


def is_reached(project: Project, changed: Sequence[str], bases: Sequence[Tree]) -> bool:
    """A check may read its project's folder, its inputs, and all that links lead to from there."""
    tree = project.subject
    assert isinstance(tree, Tree)
    declared = _declared(project)
    disk = Disk(tree.repo, [project.root, *(pattern.prefix for pattern in declared)])
    # Ignored folders can be large, so only what the project names in them is searched for links.
    places = [(Pattern(project.root), False), *((pattern, True) for pattern in declared)]
    for count, (pattern, is_named) in enumerate(places):
        # Links that lead into each other can give new places without end.
        if count > _MOST_PLACES or any(_affects(p, pattern, [tree, *bases]) for p in changed):
            return True
        links = _tracked_links(tree, pattern.prefix)
        links |= dict(_ignored_links(disk, pattern, deep=is_named))
        known = {(other.key, named) for other, named in places}
        beyond = (p for link in links.items() for p in _beyond(tree, pattern, *link))
        places += {p.key: (p, is_named) for p in beyond if (p.key, is_named) not in known}.values()
    return False


def _declared(project: Project) -> list[Pattern]:
    checks = checks_of(project).values()
    phases = project.flow.phases if project.flow else ()
    launchers = (word for check in checks for word in check.launcher if word.startswith("../"))
    patterns = (
        *(pattern for check in checks for pattern in check.patterns.values()),
        *(Pattern(project.path(path)) for phase in phases for path in phase.artifacts),
        *(Pattern(project.root, word) for word in launchers),
    )
    return [*{p.key: p for p in patterns if not p.leaves_repository}.values()]


def _affects(path: str, pattern: Pattern, trees: Sequence[Tree]) -> bool:
    folder, name = posixpath.split(path)
    if pattern.matches(path) or (name in _GIT_RULES and pattern.reaches(folder)):
        return True
    # A link or a submodule on the way, also one that is no longer there.
    found = (tree.deepest(path) for tree in trees) if pattern.reaches(path) else ()
    return any(way and not way[1].is_file for way in found)


def _tracked_links(tree: Tree, prefix: str) -> dict[str, str]:
    """The link on the way to the prefix, or else those below it, each with its target."""
    if not (found := tree.deepest(prefix)):
        return {}
    top, node = found
    if node.is_link:
        return {top: str(tree.link_target(top))}
    if not node.is_folder:
        return {}
    if (below := tree.repo.store.get("links", node.oid)) is None:
        listed = tree.repo.records("ls-tree", "-r", "-z", "--full-tree", node.oid)
        paths = (entry.partition("\t")[2] for entry in listed if entry.startswith("120000"))
        below = {path: tree.link_target(join(top, path)) for path in paths}
        tree.repo.store.put("links", node.oid, value=below)
    return {join(top, path): target for path, target in below.items()}


def _ignored_links(disk: Disk, pattern: Pattern, *, deep: bool) -> Iterator[tuple[str, str]]:
    root, pending = disk.repo.root, list(disk.ignored(pattern.prefix))
    while pending:
        path = pending.pop()
        try:
            if (root / path).is_symlink():
                yield path, os.readlink(root / path)
            elif deep and pattern.reaches(path):
                with os.scandir(root / path) as entries:
                    ways = (e for e in entries if e.is_symlink() or e.is_dir())
                    pending += [join(path, entry.name) for entry in ways]
        except OSError:
            continue  # It is a file, or a check could not look into it either.


def _beyond(tree: Tree, pattern: Pattern, link: str, target: str) -> Iterator[Pattern]:
    """Where in the repository the pattern goes on, past a link."""
    if not pattern.reaches(link):
        return
    root = tree.repo.root
    below = pattern.prefix[len(link) + 1 :] if is_within(pattern.prefix, link) else ""
    written = (root / link).parent / target
    # The next step, which may be another link, and the end, since `..` undoes no link.
    for place in map(Path, (os.path.normpath(written), os.path.realpath(written))):
        if place.is_relative_to(root):
            yield Pattern(join(*place.relative_to(root).parts, below))
