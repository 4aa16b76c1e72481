"""The history rules between one parent and one subject, following projects that moved."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from phasegate_hooks.basics.paths import join
from phasegate_hooks.contract.errors import Code, Problem
from phasegate_hooks.contract.layout import PHASES, REVIEWS_FOLDER, SIGNERS_FILE, STATE
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.contract.state import Entry
from phasegate_hooks.git import walks
from phasegate_hooks.git.objects import Commit
from phasegate_hooks.git.subjects import Tree
from phasegate_hooks.project.bars import BarComparison
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.criteria import goalposts_kept
from phasegate_hooks.rules.entries import new_entries
from phasegate_hooks.rules.history import Claim, changes_recorded, history_kept


class Succession(NamedTuple):
    """A project in the subject, and what it was in the parent."""

    project: Project
    origin: str
    """Its root in the parent."""
    before: Claim | None


def successions(
    workspace: Workspace, parent: Commit, projects: Iterable[Project]
) -> list[Succession]:
    found = [Succession(p, p.root, claim_at(workspace, parent, p.root)) for p in projects]
    for gone, (project, origin, before) in enumerate(found):
        for n, heir in enumerate(found if before and not project.has_state else ()):
            assert before
            state = heir.project.state
            if state and not heir.before and not new_entries(before.state.history, state.history):
                found[n] = Succession(heir.project, origin, before)
                found[gone] = Succession(project, origin, None)
                break
    return found


def history_problems(
    workspace: Workspace, succession: Succession, parent: Commit, parents: Sequence[Commit]
) -> Iterator[Problem]:
    """`parents` are all those of the commit, which in a merge are more than `parent`."""
    project, origin, before = succession
    if not before or (project.has_state and not project.state):
        return
    if not project.exists:
        yield Problem((), Why.RETIRED(), Code.INVALID_TRANSITION, project.files[STATE])
        return
    if not project.has_readable_settings and not project.state:
        return  # The state may be wherever the unreadable settings say.
    yield from project.locate(STATE, history_kept(before.state, project.state))
    if project.state:
        after = Claim(project.flow or before.flow, project.state)
        yield from project.locate(STATE, changes_recorded(before, after))
    if project.flow:
        dropped = goalposts_kept(before, project.flow, project.settings.phases_file)
        yield from project.locate(PHASES, dropped)
        yield from BarComparison(workspace, project, parent, origin, before).problems(parents)


def additions(
    workspace: Workspace, commit: Commit, roots: Collection[str]
) -> Iterator[tuple[Project, list[Entry]]]:
    """For each project, the entries that the commit has and none of its parents do."""
    projects = workspace.all_at(commit, roots)
    parents = walks.parents(workspace.repo, commit) if roots else ()
    lines = [line for parent in parents for line in successions(workspace, parent, projects)]
    for project in projects:
        added: Sequence[Entry] = project.state.history if project.state else ()
        for heir, _, before in lines:
            if before and heir is project:
                added = new_entries(added, before.state.history)
        yield project, list(added)


def claim_at(workspace: Workspace, commit: Commit, root: str) -> Claim | None:
    """None if the project had not started. What is unreadable comes from the nearest ancestor."""
    state = flow = None
    for project in _back_from(workspace, commit, root):
        if not project.has_readable_settings:
            continue
        if not state and not project.has_state:
            return None
        state = state or project.state
        flow = flow or project.flow
        if state and project.flow and state.declared in project.flow.ids:
            return Claim(project.flow, state)
    return Claim(flow, state) if flow and state else None


def _back_from(workspace: Workspace, commit: Commit, root: str) -> Iterator[Project]:
    project = workspace.at(commit, root)
    yield project
    repo = workspace.repo
    for oid in walks.touching(repo, walks.Range(commit), project.files.values()):
        yield workspace.at(repo.commit(oid), root)


def problems_since(
    workspace: Workspace, succession: Succession, parent: Commit, parents: Sequence[Commit]
) -> Iterator[Problem]:
    """Every rule that holds between one parent and the subject."""
    yield from history_problems(workspace, succession, parent, parents)
    project, origin, tree = succession.project, succession.origin, Tree.of(workspace.repo, parent)
    subject = project.subject

    def may_differ(path: str) -> bool:
        old = tree.find(join(origin, path))
        new = subject.find(project.path(path)) if old and isinstance(subject, Tree) else None
        return bool(old and (not new or new[1] != old[1]))

    if not any(map(may_differ, (REVIEWS_FOLDER, SIGNERS_FILE))):
        return
    if not project.exists and workspace.at(parent, origin).has_state:
        return  # It has moved, or was retired.
    from phasegate_hooks.project.evidence_history import reviews_kept, signers_kept

    yield from reviews_kept(tree, origin, project)
    yield from signers_kept(parent, origin, project)
