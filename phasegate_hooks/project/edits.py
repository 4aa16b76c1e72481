"""Edits to what proves the phases that were reached. They are allowed, and so must be seen."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from phasegate_hooks.basics.paths import is_within
from phasegate_hooks.contract.layout import CHECKS_FOLDER, CONFIG, ML, PHASES, VERIFY_ENTRIES
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.git import walks
from phasegate_hooks.git.objects import Commit
from phasegate_hooks.git.subjects import Tree
from phasegate_hooks.project.bars import file_of
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.bars import BarChange, changes_for
from phasegate_hooks.rules.binding import scripts_by_prefix
from phasegate_hooks.rules.criteria import reached


class CriteriaEdit(NamedTuple):
    commit: str
    path: str
    verb: Literal["added", "edited", "deleted"]
    role: Reason
    """What the file is to those phases."""


def criteria_paths(project: Project) -> list[str]:
    code = filter(None, (CHECKS_FOLDER, *VERIFY_ENTRIES, project.settings.verify_command))
    return [*map(project.path, code), *(project.files[f] for f in (CONFIG, ML, PHASES))]


def edits(
    workspace: Workspace, project: Project, touched: Mapping[str, set[str]]
) -> Iterator[CriteriaEdit]:
    """`touched` is from a walk over `criteria_paths`."""
    watched = criteria_paths(project)
    for oid, changed in touched.items():
        if paths := sorted(p for p in changed if any(is_within(p, place) for place in watched)):
            yield from _edits_in(workspace, project, workspace.repo.commit(oid), paths)


def _edits_in(
    workspace: Workspace, tip: Project, commit: Commit, paths: list[str]
) -> Iterator[CriteriaEdit]:
    repo = workspace.repo
    tree, parents = Tree.of(repo, commit), walks.parents(repo, commit)
    if not parents:
        return
    before, after = workspace.at(parents[0], tip.root), workspace.at(commit, tip.root)
    for path in paths:
        node = tree.deepest(path)
        earlier = [Tree.of(repo, parent).deepest(path) for parent in parents]
        # What a merge takes from one side is listed at the commit that made it.
        if node in earlier or not (role := _role(path, tip, before, after, is_new=not earlier[0])):
            continue
        if moved := _moved_bars(path, tip, before, after):
            role = Why.EDIT_OF_BARS(role=role, changes=moved)
        yield CriteriaEdit(
            commit.oid, path, "deleted" if not node else "edited" if earlier[0] else "added", role
        )


def _role(
    path: str, tip: Project, before: Project, after: Project, *, is_new: bool
) -> Reason | None:
    """What the file is to the phases that were reached, if anything."""
    then = reached(before.claim) if before.claim else ()
    # Writing a check for a phase that lies ahead is ordinary work. Rewriting it is worth a look.
    phases = (*then, *(reached(tip.claim) if tip.claim and not is_new else ()))
    if not phases:
        return None
    if path == tip.files[PHASES]:
        exits = {p.id: (p.checks, p.artifacts) for p in after.flow.phases} if after.flow else {}
        ids = {phase.id for phase in phases}
        old = before.flow.phases if before.flow else ()
        moved = [p.id for p in old if p.id in ids and exits.get(p.id) != (p.checks, p.artifacts)]
        return Why.EDIT_OF_EXIT(phases=moved) if moved else None
    if path in (tip.files[CONFIG], tip.files[ML]):
        return Why.EDIT_OF_SETTINGS()
    if not is_within(path, folder := tip.path(CHECKS_FOLDER)):
        return Why.EDIT_OF_ENTRY()
    for prefix in scripts_by_prefix([path[len(folder) + 1 :]]):
        phase = next((phase.id for phase in phases if prefix in phase.checks), None)
        return Why.EDIT_OF_CHECK(prefix=prefix, phase=phase) if phase else None
    return Why.EDIT_OF_HELPER()


def _moved_bars(path: str, tip: Project, before: Project, after: Project) -> tuple[BarChange, ...]:
    phases = (phase for it in (before, tip) if it.claim for phase in reached(it.claim))
    prefixes = {prefix for phase in phases for prefix in phase.checks}
    if any(problem.file == path for it in (before, after) for problem in it.unreadable):
        return ()
    moved = changes_for(prefixes, before.builtins, after.builtins)
    return tuple(it for it in moved if path in (file_of(it, before), file_of(it, after)))
