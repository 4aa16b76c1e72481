"""Putting on record why bars were loosened, or criteria dropped."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from phasegate_hooks.basics.text import one_line
from phasegate_hooks.basics.writing import write_durably
from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.contract.layout import CHECKS_FOLDER, ML, PHASES
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.contract.state import now
from phasegate_hooks.git import conflicts, porcelain
from phasegate_hooks.git.disk import Disk
from phasegate_hooks.git.objects import Commit
from phasegate_hooks.git.process import GitError
from phasegate_hooks.git.subjects import Tree, WorkingTree
from phasegate_hooks.parsing.amendments import spell
from phasegate_hooks.parsing.supersedes import as_lines, with_entry
from phasegate_hooks.project.bars import BarComparison
from phasegate_hooks.project.history import successions
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.state_file import StateFile
from phasegate_hooks.project.validation import well_formed_flow
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.bars import BarChange
from phasegate_hooks.rules.criteria import REQUIRED, dropped


class Amendment(NamedTuple):
    project: Project
    changes: list[BarChange]
    """The loosenings that the entry speaks for, and the free edits."""
    entry: dict[str, str] | None = None
    unstaged: Sequence[str] = ()
    """The files that would have to be committed with it, and differ from the index."""


def amend(workspace: Workspace, project: Project, reason: str, since: str | None) -> Amendment:
    """`project` is the working tree's."""
    repo, flow = workspace.repo, well_formed_flow(project)
    if not (reason := one_line(reason)).strip("."):
        raise RefusalError(Code.PHASES_INVALID, Why.AMEND_NEEDS_REASON())
    parents = [repo.commit(since)] if since is not None else repo.parents_of_next_commit()
    staged = workspace.load(WorkingTree(repo).base, project.root)
    found = [it for own in (project, staged) for it in _changes(workspace, own, flow, parents)]
    changes = [change for n, change in enumerate(found) if change not in found[:n]]
    # Where the disk and the index, or two parents, differ on one key, the first is taken.
    loosened = {it.key: it for it in reversed(changes) if it.is_loosening}
    if not (named := [it for it in changes if loosened.get(it.key) is it]):
        return Amendment(project, changes)
    entry = {
        "source": spell({change.key: change.old for change in named}),
        "replacedBy": spell({change.key: change.new for change in named}),
        "reason": reason,
        "at": now(),
    }
    with StateFile(project).locked():
        _write(project, entry)
    unstaged = Disk(repo).differences(WorkingTree(repo).base.oid).all
    ours = (project.files[ML], project.files[PHASES], project.path(f"{CHECKS_FOLDER}/"))
    return Amendment(project, changes, entry, sorted(p for p in unstaged if p.startswith(ours)))


def is_due(workspace: Workspace, project: Project) -> bool:
    """Would the working tree's project need an entry before it is committed?"""
    if not project.flow or project.unreadable:
        return False
    changes = _changes(workspace, project, project.flow, workspace.repo.parents_of_next_commit())
    return any(change.is_loosening for change in changes)


def _changes(
    workspace: Workspace, project: Project, flow: Flow, parents: Sequence[Commit]
) -> Iterator[BarChange]:
    """`flow` has the entries that are there already."""
    for parent in parents:
        # The project may have moved here from another folder.
        roots = {project.root, *Tree.of(workspace.repo, parent).project_roots()}
        projects = [workspace.load(project.subject, root) for root in sorted(roots)]
        for heir, origin, before in successions(workspace, parent, projects):
            if before and heir.flow and heir.root == project.root:
                gone = dropped(before, heir.flow._replace(supersedes=flow.supersedes))
                yield from (BarChange(it.key, REQUIRED, None, True) for it in gone)
                bars = BarComparison(workspace, heir, parent, origin, before)
                yield from bars.unexplained(flow, parents)
                yield from (change for change in bars.changes if not change.is_loosening)


def _write(project: Project, entry: dict[str, str]) -> None:
    """The index gets the entry and no other edit, so what was unstaged stays so."""
    repo, path = project.subject.repo, project.files[PHASES]
    if (before := project.subject.read(path, PHASES.max_bytes)) is None:
        raise RefusalError(Code.PHASES_INVALID, f"{path} is gone; restore it with `git restore`")
    if not (after := with_entry(before, entry)):
        raise RefusalError(Code.PHASES_INVALID, Why.NOT_AMENDABLE(path=path, entry=as_lines(entry)))
    blob = conflicts.staged_blobs(repo, path).get(0)
    write_durably(repo.root / path, after)
    try:
        if not blob:
            porcelain.stage(repo, path)
        elif staged := with_entry(repo.objects.read(blob), entry):
            porcelain.stage_content(repo, path, staged)
    except GitError:
        write_durably(repo.root / path, before)
        raise
