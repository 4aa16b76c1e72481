"""`phasegate blind`."""

import click

from phasegate_hooks.actions import blind as blind_action
from phasegate_hooks.cli.options import Output, Target, with_output, with_project
from phasegate_hooks.views import blind as blind_view


@click.command()
@click.argument("name", required=False)
@with_project
@with_output
def blind(name: str | None, target: Target, output: Output) -> int:
    """Run the recorded command again, with the test labels hidden.

    If its predictions then change, the code used the answers. It runs in a scratch folder, and
    changes none of your files.
    """
    with target.open() as (workspace, project):
        result = blind_action.blind(workspace, project, name)
        lines = blind_view.text(result, project.location)
        return output.answer(lambda: blind_view.shape(result), lines, ok=blind_view.is_ok(result))
