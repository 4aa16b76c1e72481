"""Where a project stands."""

from typing import NamedTuple

from phasegate_hooks.contract.errors import Code, RefusalError, Step
from phasegate_hooks.contract.flow import Flow
from phasegate_hooks.contract.results import Evaluation
from phasegate_hooks.evidence.request import Options
from phasegate_hooks.git.subjects import WorkingTree
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.entries import new_entries


class Standing(NamedTuple):
    project: Project
    flow: Flow
    evaluation: Evaluation
    pending: int = 0
    """How many transitions the working tree holds and HEAD lacks."""
    is_deleted: bool = False
    """HEAD has a state, and the working tree has none."""


def status(workspace: Workspace, project: Project, options: Options) -> Standing:
    """Goes on past the declared phase, to the first that fails."""
    flow = project.well_formed_flow()
    evaluation = workspace.evaluate(project, flow.phases, options)
    if not isinstance(project.subject, WorkingTree):
        return Standing(project, flow, evaluation)
    head = workspace.repo.head()
    committed = workspace.at(head, project.root).state if head else None
    history = project.state.history if project.state else ()
    pending = len(new_entries(history, committed.history if committed else ()))
    return Standing(project, flow, evaluation, pending, bool(committed and not project.state))


def status_for_snapshot(workspace: Workspace, project: Project, options: Options) -> Standing:
    project.well_formed_flow()
    if not project.state:
        message = "there is no snapshot before a phase is declared"
        step = Step("Declare the first", project.command("advance"))
        raise RefusalError(Code.SNAPSHOT_INVALID, message, step)
    return status(workspace, project, options)
