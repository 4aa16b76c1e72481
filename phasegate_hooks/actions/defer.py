"""Setting or clearing the recorded override."""

from phasegate_hooks.actions.transition import StateWriter, Transition, evaluation_after
from phasegate_hooks.contract.reasons import Why
from phasegate_hooks.contract.state import now
from phasegate_hooks.git import porcelain
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules import transitions
from phasegate_hooks.rules.occasion import Options


def defer(
    workspace: Workspace,
    root: str,
    options: Options,
    reason: str,
    scope: str | None = None,
    *,
    clear: bool = False,
    commit: bool = True,
    evaluate: bool = False,
    by: str | None = None,
) -> Transition:
    """`by` is the host's word for who acts. None stands for git's committer."""
    writer = StateWriter(workspace, root)
    project = writer.starting_point(commit=commit, instead=Why.COULD_STAGE_DEFER(clear=clear))
    if clear:
        state = transitions.defer_cleared(project.state, reason, now())
    else:
        by = by or porcelain.committer(workspace.repo) or ""
        state = transitions.deferred(project.state, reason, by, scope, now())
    written = [writer.write(project, state)] if state != project.state else []
    evaluation = evaluation_after(workspace, project, options) if evaluate else None
    return Transition(project, state, written, evaluation)
