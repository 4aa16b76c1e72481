"""The entry point of `phasegate`."""

import sys
from functools import partial

import click

from phasegate_hooks import __version__
from phasegate_hooks.cli import history, record, setup, status, transitions
from phasegate_hooks.cli.options import Output
from phasegate_hooks.contract.errors import Exit
from phasegate_hooks.views.boundary import guarded


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="phasegate", message="%(prog)s %(version)s")
def phasegate() -> None:
    """Claim only the phase that the project's own checks prove.

    Try `phasegate demo`, or start a project with `phasegate init`.
    """


for module in (history, record, setup, status, transitions):
    for command in vars(module).values():
        if isinstance(command, click.Command):
            # Left to itself, click cuts a summary short where it could wrap it.
            command.short_help = (command.help or "").partition("\n")[0]
            phasegate.add_command(command)


def main() -> None:
    output = Output()
    run = partial(phasegate.main, prog_name="phasegate", standalone_mode=False)

    def invoke() -> int:
        try:
            # On Windows click would expand globs, ~ and variables, also in the text of a reason.
            return run(obj=output, windows_expand_args=False) or 0
        except click.ClickException as error:
            error.show()
            return Exit.USAGE
        except click.Abort:
            raise KeyboardInterrupt from None

    sys.exit(guarded(invoke, output.refusal))
