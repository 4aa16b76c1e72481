"""Setting or clearing the recorded override."""

from typing import NamedTuple

from phasegate_hooks.actions.recording import Recorder, Transition, evaluation_after
from phasegate_hooks.contract.state import now
from phasegate_hooks.evidence.request import Options
from phasegate_hooks.git import porcelain
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules import transitions


class Request(NamedTuple):
    reason: str
    scope: str | None = None
    clear: bool = False
    commit: bool = True
    always_evaluate: bool = False
    by: str | None = None
    """The host's word for who acts. None stands for git's committer."""


def defer(workspace: Workspace, root: str, request: Request, options: Options) -> Transition:
    recorder = Recorder(workspace, root)
    command = f'phasegate defer{" --clear" * request.clear} --reason "..."'
    project = recorder.ground(commit=request.commit, command=command)
    if request.clear:
        state = transitions.defer_cleared(project.state, request.reason, now())
    else:
        by = request.by or porcelain.committer(workspace.repo) or ""
        state = transitions.deferred(project.state, request.reason, by, request.scope, now())
    recorded = [recorder.record(project, state)] if state != project.state else []
    evaluation = evaluation_after(workspace, project, options) if request.always_evaluate else None
    return Transition(project, state, recorded, evaluation)
