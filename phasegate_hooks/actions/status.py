"""Where a project stands."""

from typing import NamedTuple

from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.contract.reasons import Reason, Why
from phasegate_hooks.contract.results import Evaluation
from phasegate_hooks.git.disk import Disk
from phasegate_hooks.git.subjects import WorkingTree
from phasegate_hooks.inputs.contents import Contents
from phasegate_hooks.lineage.due import first_due
from phasegate_hooks.project.gate import defer_lapse, evaluate_files
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.results import Results
from phasegate_hooks.project.validation import well_formed_flow
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.entries import new_entries
from phasegate_hooks.rules.occasion import Occasion, Options


class ProjectStatus(NamedTuple):
    project: Project
    flow: Flow
    evaluation: Evaluation
    pending: int = 0
    """How many transitions the working tree holds and HEAD lacks."""
    is_deleted: bool = False
    """HEAD has a state, and the working tree has none."""
    defer_lapse: Reason | None = None
    """Why the state's defer does not count."""
    due_run: str | None = None
    """The recorded command that has to run again before what blocks can pass."""
    needs_reason: bool = False
    """A result that is not attested yet is worse, or on another test set."""


def status(workspace: Workspace, project: Project, options: Options) -> ProjectStatus:
    """Goes on past the declared phase, to the first that fails."""
    evaluation = evaluate_files(workspace, project, Occasion.LOOK, options)
    lapse = defer_lapse(project) if evaluation.defer else None
    found = ProjectStatus(project, well_formed_flow(project), evaluation, defer_lapse=lapse)
    found = found._replace(
        due_run=_due_run(workspace, project, evaluation),
        needs_reason=bool(Results(project).of_runs(run for run in evaluation.runs if run.draft)),
    )
    if not isinstance(project.subject, WorkingTree):
        return found
    committed = (head := workspace.at_head(project.root)) and head.state
    history = project.state.history if project.state else ()
    pending = len(new_entries(history, committed.history if committed else ()))
    return found._replace(pending=pending, is_deleted=bool(committed and not project.state))


def _due_run(workspace: Workspace, project: Project, evaluation: Evaluation) -> str | None:
    if not (checks := [run.check for run in map(evaluation.run_of, evaluation.blockers) if run]):
        return None
    patterns = [pattern for check in checks for pattern in check.patterns.values()]
    contents = Contents(project.subject, Disk(workspace.repo), workspace.progress)
    due = patterns and first_due(contents, project.root, project.builtins.ml, tracked_only=False)
    if not due or (evaluation.is_unavailable and not due.has_its_data):
        return None
    is_cause = any(place.pattern.overlaps(own) for place in due.concerns for own in patterns)
    return due.command if is_cause else None


def status_for_snapshot(workspace: Workspace, project: Project, options: Options) -> ProjectStatus:
    well_formed_flow(project)
    if not project.state:
        raise RefusalError(Code.SNAPSHOT_INVALID, Why.NO_SNAPSHOT())
    return status(workspace, project, options)
