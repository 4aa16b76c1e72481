"""Mending the files that phasegate writes, after a conflict or a revert."""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from phasegate_hooks.actions.resolve_evidence import Kept, choose
from phasegate_hooks.actions.resolve_reasons import joined_reasons
from phasegate_hooks.actions.resolve_records import kept_records
from phasegate_hooks.actions.resolve_signers import joined
from phasegate_hooks.actions.transition import StateWriter
from phasegate_hooks.contract.errors import Code, RefusalError, WayOn
from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.contract.layout import CONFIG, PHASES, STATE
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.contract.state import Entry, State, now
from phasegate_hooks.git import conflicts, walks
from phasegate_hooks.git.disk import Disk
from phasegate_hooks.inputs.contents import Contents
from phasegate_hooks.inputs.documents import parse_document
from phasegate_hooks.lineage.due import first_due
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.validation import file_problems, refusal
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.merging import merged, rebuilt, restored


class Resolution(NamedTuple):
    project: Project
    state: State | None
    changed: bool
    operation: str | None
    added: list[Entry]
    """The entries that resolving has written."""
    is_as_committed: bool
    attestations: Sequence[Kept]
    has_joined_signers: bool
    unmerged: list[str]
    """The files that are still in conflict."""
    records: Sequence[str]
    """The run records of which one side was kept."""
    has_joined_reasons: bool
    due_run: str | None
    """The recorded command that has to run again on what was merged."""

    @property
    def has_mended_files(self) -> bool:
        """Other than the state."""
        has_joined = self.has_joined_signers or self.has_joined_reasons
        return bool(self.attestations or self.records or has_joined)


def resolve(workspace: Workspace, root: str) -> Resolution:
    repo = workspace.repo
    writer = StateWriter(workspace, root)
    project = writer.on_disk
    if reasons := joined_reasons(project):
        writer.stage_files(reasons)
        project = workspace.on_disk(root)
    if not project.flow or not project.has_readable_settings:
        others = (project.files[PHASES], project.files[CONFIG])
        raise refusal(
            project, [problem for problem in project.unreadable if problem.file in others]
        )
    at, operation = now(), repo.operation_in_progress()
    committed = workspace.at(writer.head, root).state if writer.head else None
    sides = conflicts.sides(repo, project.files[STATE])
    if sides:
        state: State | None = _from_sides(workspace, project, project.flow, sides, at)
    elif committed and not project.has_state and not operation:
        state = committed  # It was only deleted. Nothing was reverted.
    else:
        state = _from_history(workspace, project, project.flow, at)
    # A commit that was killed at its last step leaves the file right and the index behind.
    changed = bool(sides) or not state == project.state == writer.staged_state()
    if state and changed:
        writer.stage(state)
    added = [entry for entry in state.history if entry.at == at] if state else []
    if signers := joined(workspace.on_disk(root)):
        writer.stage_files(signers)
    if records := dict(kept_records(project)):
        writer.stage_files(records)
    if kept := list(choose(workspace, workspace.on_disk(root))):
        writer.stage_files({path: data for one in kept for path, data in one.files.items()})
    left = sorted(conflicts.unmerged(repo, ""))
    return Resolution(
        project,
        state,
        changed,
        operation,
        added,
        is_as_committed=state == committed,
        attestations=kept,
        has_joined_signers=bool(signers),
        unmerged=left,
        records=[*records],
        has_joined_reasons=bool(reasons),
        due_run=_due_run(workspace, workspace.on_disk(root)) if records or kept else None,
    )


def _due_run(workspace: Workspace, project: Project) -> str | None:
    contents = Contents(project.subject, Disk(workspace.repo), workspace.progress)
    due = first_due(contents, project.root, project.builtins.ml, tracked_only=True)
    return due and due.command


def _from_sides(
    workspace: Workspace, project: Project, flow: Flow, blobs: list[str], at: str
) -> State:
    path = project.files[STATE]
    states: list[State] = []
    for blob in blobs:
        document = parse_document(
            workspace.repo.store, STATE, path, workspace.repo.objects.read(blob), blob
        )
        if not document.value:
            raise RefusalError(
                Code.STATE_CORRUPT,
                Why.SIDE_UNREADABLE(path=path),
                problems=document.problems,
            )
        states.append(document.value)
    return reduce(lambda ours, theirs: merged(flow, ours, theirs, at), states)


def _from_history(workspace: Workspace, project: Project, flow: Flow, at: str) -> State | None:
    past = list(_past_states(workspace, project))
    if project.has_state and not project.state:
        # Rebuilding it from the commits would lose whatever only this file holds.
        head = workspace.repo.head()
        committed = workspace.at(head, project.root).subject if head else None
        path, most = project.files[STATE], STATE.max_bytes
        if (
            not past
            or not committed
            or committed.read(path, most) != project.subject.read(path, most)
        ):
            restore = f"git restore -- {workspace.repo.as_typed(path)}"
            raise RefusalError(
                Code.STATE_CORRUPT,
                f"{path} cannot be read, and no merge is in progress",
                WayOn("Mend it by hand, or go back to the committed one", restore),
                problems=file_problems(project),
            )
        return rebuilt(flow, past, at)
    return restored(flow, project.state, past, at) if past or project.state else None


def _past_states(workspace: Workspace, project: Project) -> Iterator[State]:
    """Newest first, back to where the project began, or began again after it was retired."""
    repo = workspace.repo
    head = repo.head()
    has_any = False
    for oid in walks.touching(repo, walks.Range(head), [project.files[STATE]]) if head else ():
        earlier = workspace.at(repo.commit(oid), project.root)
        if has_any and not earlier.exists:
            return
        if earlier.state:
            has_any = True
            yield earlier.state
