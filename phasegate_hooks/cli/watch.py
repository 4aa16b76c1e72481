"""`status --watch`."""

from phasegate_hooks.cli.extras import require_extra
from phasegate_hooks.cli.options import Output
from phasegate_hooks.contract.errors import Exit
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.workspace import Workspace
from phasegate_hooks.rules.occasion import Options
from phasegate_hooks.views import refusals, shapes, status
from phasegate_hooks.views.terminal import BLANK, Terminal, line


def follow(workspace: Workspace, project: Project, options: Options, output: Output) -> int:
    """As JSON, one snapshot a line."""
    require_extra("watch", "watchfiles")
    from phasegate_hooks.actions.watch import watch

    terminal = Terminal.stdout()
    shown = None
    for found, stale_at in watch(workspace, project.root, options):
        if not found:
            if project.settings.activation == "always":
                Terminal.stderr().print([line("Not started: no phase is declared")])
        elif output.is_json:
            snapshot = shapes.snapshot(found, stale_at)
            if shown != (shown := snapshot | {"updatedAt": None, "staleAt": None}):
                output.json(snapshot, indent=None)
        else:
            if terminal.is_interactive:
                terminal.console.clear()
            stale = (
                [refusals.warning(f"stale since {stale_at}: files have changed")]
                if stale_at
                else []
            )
            terminal.print([*stale, *status.status(found), BLANK])
    return Exit.DONE
