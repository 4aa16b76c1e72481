"""The four operations, on the same actions as the CLI."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from phasegate_hooks.actions import advance, defer, status
from phasegate_hooks.contract.errors import Code, RefusalError
from phasegate_hooks.git.subjects import WorkingTree
from phasegate_hooks.mcp import schemas
from phasegate_hooks.mcp.cancellation import Cancellation
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.workspace import Workspace, open_workspace
from phasegate_hooks.rules.occasion import Options
from phasegate_hooks.views import shapes
from phasegate_hooks.views.boundary import as_refusal
from phasegate_hooks.views.shapes import Json

_STAGED = "The change is staged, not committed: a person signs it off with `phasegate commit`."


class Call(NamedTuple):
    workspace: Workspace
    project: Project
    arguments: Json
    client: str


class Tool(NamedTuple):
    description: str
    takes: Json
    gives: Json
    perform: Callable[[Call], Json]


def _status(call: Call) -> Json:
    return dict(_phases(call)["evaluation"])


def _phases(call: Call) -> Json:
    return shapes.phases(status.status(call.workspace, call.project, Options()))


def _advance(call: Call) -> Json:
    to, reason = call.arguments["to"], call.arguments.get("reason")
    move = advance.Move(to, reason, commit=False, always_evaluate=True)
    return shapes.advance(advance.advance(call.workspace, call.project.root, move, Options()))


def _defer(call: Call) -> Json:
    given = {
        key: value for key, value in call.arguments.items() if key in ("reason", "scope", "clear")
    }
    given |= {"commit": False, "evaluate": True, "by": call.client}
    return shapes.transition(defer.defer(call.workspace, call.project.root, Options(), **given))


TOOLS = {
    "ml_phase_status": Tool(
        "Run the project's checks, and say how far the evidence reaches and what blocks the rest. "
        "`gap` is 0 when nothing is evidenced, so read `evidenced` and `blockers`. "
        "Where there are any, `measurements` has the figures, `openProblems` what reviewers want "
        "mended, and `unavailable` the checks whose data is not here, which is no failure. "
        "Approving, rejecting and loosening a bar are for people.",
        schemas.arguments(),
        schemas.STATUS,
        _status,
    ),
    "ml_phase_phases": Tool(
        "List the phases with their exits and pitfalls, the next one, and the evaluation.",
        schemas.arguments(),
        schemas.PHASES,
        _phases,
    ),
    "ml_phase_advance": Tool(
        "Declare the next phase, if its checks and all earlier ones pass, or go back to an earlier "
        f"one with a reason. {_STAGED}",
        schemas.ADVANCE_ARGUMENTS,
        schemas.ADVANCE,
        _advance,
    ),
    "ml_phase_defer": Tool(
        "Propose a recorded override of the gate, or clear one. It changes no evidence, and counts "
        f"only once it is committed. {_STAGED}",
        schemas.DEFER_ARGUMENTS,
        schemas.DEFER,
        _defer,
    ),
}


def perform(tool: Tool, arguments: Json, client: str, cancellation: Cancellation) -> Json:
    """The project is found anew for each call, since the agent changes it in between."""
    project = None
    try:
        with open_workspace(Path.cwd(), progress=cancellation) as workspace:
            project = workspace.on_disk(_root(workspace, arguments))
            if project.settings.activation == "off":
                message = "activationMode is off in config.yml, so the tools do nothing"
                raise RefusalError(Code.CONFIG_INVALID, message)
            with cancellation.undoing(project):
                return tool.perform(Call(workspace, project, arguments, client))
    except RefusalError as error:
        error.location = error.location or (project.location if project else None)
        return shapes.refusal(error)
    except OSError as error:
        return shapes.refusal(as_refusal(error))


def _root(workspace: Workspace, arguments: Json) -> str:
    """The server's own project, or one inside it. Without one, a project below its folder."""
    disk, top, nested = WorkingTree(workspace.repo), workspace.repo.root, arguments.get("project")
    try:
        own = workspace.find_root(disk, Path.cwd())
    except RefusalError:
        if nested is None or "projectRoot" in arguments:
            raise
        own = workspace.relative(Path.cwd())
    _require_same_root(arguments.get("projectRoot"), top / own)
    if nested is None:
        return own
    if "\0" in nested or not (top / nested).resolve().is_relative_to(top / own):
        message = f"project must lie in {top / own}; start another server for any other"
        raise RefusalError(Code.PROJECT_ROOT_FORBIDDEN, message)
    return workspace.find_root(disk, top / nested, exact=True)


def _require_same_root(named: str | None, root: Path) -> None:
    if named is not None and ("\0" in named or Path(named).resolve() != root):
        message = f"projectRoot must be absent, or {root}; name a nested project with `project`"
        raise RefusalError(Code.PROJECT_ROOT_FORBIDDEN, message)
