"""`phasegate record`."""

import click

from phasegate_hooks.actions import record as record_action
from phasegate_hooks.actions.recording.request import RecordRequest
from phasegate_hooks.cli.options import Output, Target, WithCommand, with_output, with_project
from phasegate_hooks.contract.runs import Capturing
from phasegate_hooks.views import record as record_view


@click.command(cls=WithCommand)
@click.argument("name")
@click.option(
    "--in",
    "inputs",
    multiple=True,
    type=click.Path(readable=False),
    help="A file, folder or quoted glob that it reads. May be repeated.",
)
@click.option(
    "--out",
    "outputs",
    multiple=True,
    type=click.Path(readable=False),
    help="A file or folder that it writes. May be repeated. Without it, both are found.",
)
@click.option("--assume", is_flag=True, help="Run nothing, and record the files as they are.")
@click.option("--reason", metavar="TEXT", default="", help="Why. --assume needs one.")
@click.option("--pick", metavar="CLASS[#N]", help="Capture this model, of those that it scores.")
@click.option("--test", type=click.IntRange(1), metavar="N", help="Take this held-out set as test.")
@click.option("--last-run", is_flag=True, help="Run nothing, and go by what the last run left.")
@click.option("--no-blind", is_flag=True, help="Leave the blind run to `phasegate blind`.")
@with_project
@with_output
def record(
    name: str,
    inputs: tuple[str, ...],
    outputs: tuple[str, ...],
    assume: bool,
    reason: str,
    pick: str | None,
    test: int | None,
    last_run: bool,
    no_blind: bool,
    target: Target,
    output: Output,
) -> int:
    """Run a command, and record what it made from what.

    Whatever is not given is taken from the record NAME, so NAME alone repeats it.
    """
    if not all(path.strip() for path in (*inputs, *outputs)):
        raise click.UsageError("--in or --out is empty; is a shell variable not set?")
    command = click.get_current_context().meta["command"]
    if last_run and (command or assume):
        raise click.UsageError("--last-run runs nothing, so it takes no command and no --assume")
    capture = Capturing(pick, test) if pick or test else None
    request = RecordRequest(
        name, inputs, outputs, command, assume, reason, output.is_json, capture, last_run
    )._replace(no_blind=no_blind)
    with target.open() as (workspace, project):
        result = record_action.record(workspace, project.root, request)
        where = project.location
        return output.answer(
            lambda: record_view.shape(result, where), record_view.text(result, where)
        )
