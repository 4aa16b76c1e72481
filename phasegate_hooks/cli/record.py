"""`phasegate record`."""

import click

from phasegate_hooks.cli.options import Output, Target, with_output, with_project


class _WithCommand(click.Command):
    """Takes a command only after `--`. A glob that the shell expanded must not become one."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        ctx.meta["command"] = args[end + 1 :]
        return super().parse_args(ctx, args[:end])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND...]"]


@click.command(cls=_WithCommand)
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
    help="A file or folder that it writes. May be repeated.",
)
@click.option("--assume", is_flag=True, help="Run nothing, and record the files as they are.")
@click.option("--reason", metavar="TEXT", default="", help="Why. --assume needs one.")
@with_project
@with_output
def record(
    name: str,
    inputs: tuple[str, ...],
    outputs: tuple[str, ...],
    assume: bool,
    reason: str,
    target: Target,
    output: Output,
) -> int:
    """Run a command, and record what it made from what.

    Whatever is not given is taken from the record NAME, so NAME alone repeats it.
    """
    from phasegate_hooks.actions import record as action
    from phasegate_hooks.views import record as view

    if not all(path.strip() for path in (*inputs, *outputs)):
        raise click.UsageError("--in or --out is empty; is a shell variable not set?")
    command = click.get_current_context().meta["command"]
    request = action.Request(name, inputs, outputs, command, assume, reason, output.is_json)
    with target.open() as (workspace, project):
        result = action.record(workspace, project.root, request)
        where = project.location
        return output.answer(lambda: view.shape(result, where), view.text(result, where))
