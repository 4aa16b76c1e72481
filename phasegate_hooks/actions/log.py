"""Each transition with its commit. state.json is the authority, so a squash loses none."""

from collections.abc import Iterator
from typing import NamedTuple

from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.contract.layout import STATE
from phasegate_hooks.contract.state import Entry
from phasegate_hooks.git import walks
from phasegate_hooks.git.objects import Commit
from phasegate_hooks.git.subjects import Tree, roots_among
from phasegate_hooks.project.history import additions, successions
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.validation import refusal
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.entries import Action, action_of, redacted, stated_reason


class Logged(NamedTuple):
    entry: Entry
    action: Action
    reason: str
    commit: str | None
    """None if it is not committed yet, or lies beyond the end of a shallow clone."""
    summary: walks.CommitSummary | None


def log(workspace: Workspace, project: Project, span: walks.Range | None) -> list[Logged]:
    """The project's entries, newest first. A range that leaves commits out leaves out theirs."""
    if project.has_state and not project.state:
        raise refusal(project)
    history = project.state.history if project.state else ()
    # The walk goes from new to old, so an entry that was lost and restored gets its first commit.
    commits = dict(_introductions(workspace, project, span)) if span and history else {}
    summaries = walks.summaries(workspace.repo, set(commits.values()))
    flow = project.flow or Flow(())
    logged = []
    for entry in reversed(history):
        oid = commits.get(redacted(entry))
        if oid or not (span and span.excluded):
            action, reason = action_of(entry, flow), stated_reason(entry, flow)
            logged.append(Logged(entry, action, reason, oid, summaries[oid] if oid else None))
    return logged


def _introductions(
    workspace: Workspace, project: Project, span: walks.Range
) -> Iterator[tuple[Entry, str]]:
    repo, path = workspace.repo, project.files[STATE]
    for oid in walks.touching(repo, span, [path]):
        commit = repo.commit(oid)
        parents = walks.parents(repo, commit)
        if len(parents) < len(commit.parents):
            continue
        former = list(_former_homes(workspace, project, commit, parents))
        roots = {project.root, *(earlier.root for earlier, _ in former)}
        for holder, added in additions(workspace, commit, roots):
            if holder.root == project.root:
                yield from ((redacted(entry), oid) for entry in added)
        for earlier, parent in former:
            yield from _introductions(workspace, earlier, span._replace(tip=parent))


def _former_homes(
    workspace: Workspace, project: Project, commit: Commit, parents: list[Commit]
) -> Iterator[tuple[Project, Commit]]:
    """Where each parent had the state file, if this commit moved it."""
    tree = Tree.of(workspace.repo, commit)
    for parent in parents:
        if Tree.of(workspace.repo, parent).exists(project.files[STATE]):
            continue
        roots = [project.root, *roots_among(tree.changed_from(parent.tree))]
        for heir, origin, before in successions(workspace, parent, workspace.all_at(commit, roots)):
            if before and heir.root == project.root:
                yield workspace.at(parent, origin), parent
