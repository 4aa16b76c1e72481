"""The history rules between one parent and one subject, following projects that moved."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from phasegate_hooks.contract.errors import Code, Problem
from phasegate_hooks.contract.layout import PHASES, STATE
from phasegate_hooks.contract.state import Entry, now
from phasegate_hooks.git import walks
from phasegate_hooks.git.objects import Commit
from phasegate_hooks.git.subjects import Subject, Tree
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.criteria import goalposts_kept
from phasegate_hooks.rules.entries import new_entries
from phasegate_hooks.rules.history import Version, changes_recorded, history_kept


class Rule(Enum):
    KEPT = auto()
    RECORDED = auto()
    GOALPOSTS = auto()
    RETIRED = auto()


class Breach(NamedTuple):
    rule: Rule
    problem: Problem


class Descent(NamedTuple):
    """A project in the subject, and what it was in the parent."""

    project: Project
    origin: str
    """Its root in the parent."""
    before: Version | None


def descents(
    workspace: Workspace, parent: Commit, subject: Subject, roots: Iterable[str]
) -> list[Descent]:
    found = [
        Descent(workspace.load(subject, root), root, version_at(workspace, parent, root))
        for root in sorted(set(roots))
    ]
    for vanished in [d for d in found if d.before and not d.project.has_state]:
        assert vanished.before
        history = vanished.before.state.history
        for n, heir in enumerate(found):
            state = heir.project.state
            if state and not heir.before and not new_entries(history, state.history):
                found[n] = heir._replace(origin=vanished.origin, before=vanished.before)
                found[found.index(vanished)] = vanished._replace(before=None)
                break
    return found


def breaches(descent: Descent) -> Iterator[Breach]:
    project, _, before = descent
    if not before or (project.has_state and not project.state):
        return
    if not project.exists:
        message = "the project was retired: its folder was deleted, and its history with it"
        problem = Problem(project.files[STATE], 1, 1, Code.INVALID_TRANSITION, message)
        yield Breach(Rule.RETIRED, problem)
        return
    if not project.has_readable_settings and not project.state:
        return  # The state may be wherever the unreadable settings say.
    checks = [(Rule.KEPT, STATE, history_kept(before.state, project.state))]
    if project.state:
        after = Version(project.flow or before.flow, project.state)
        checks.append((Rule.RECORDED, STATE, changes_recorded(before, after)))
    if project.flow:
        file = project.committed_settings.phases_file
        checks.append((Rule.GOALPOSTS, PHASES, goalposts_kept(before, project.flow, file, now())))
    for rule, format, faults in checks:
        yield from (Breach(rule, problem) for problem in project.locate(format, faults))


def additions(
    workspace: Workspace, commit: Commit, roots: Collection[str]
) -> Iterator[tuple[Project, list[Entry]]]:
    """For each project, the entries that the commit has and none of its parents do."""
    tree = Tree.of(workspace.repo, commit)
    parents = walks.parents(workspace.repo, commit) if roots else ()
    lines = [descent for parent in parents for descent in descents(workspace, parent, tree, roots)]
    for root in roots:
        project = workspace.load(tree, root)
        added: Sequence[Entry] = project.state.history if project.state else ()
        for descent in lines:
            if descent.before and descent.project.root == root:
                added = new_entries(added, descent.before.state.history)
        yield project, list(added)


def version_at(workspace: Workspace, commit: Commit, root: str) -> Version | None:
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
            return Version(project.flow, state)
    return Version(flow, state) if flow and state else None


def _back_from(workspace: Workspace, commit: Commit, root: str) -> Iterator[Project]:
    project = workspace.at(commit, root)
    yield project
    repo = workspace.repo
    for oid in walks.touching(repo, walks.Range(commit), project.files.values()):
        yield workspace.at(repo.commit(oid), root)
