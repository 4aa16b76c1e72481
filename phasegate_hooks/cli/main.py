"""The entry point of `phasegate`."""

import sys
from functools import partial

import click

from phasegate_hooks import __version__
from phasegate_hooks.cli import adopt, attestations, history, record, setup, status, transitions
from phasegate_hooks.cli.options import Output
from phasegate_hooks.contract.errors import Exit
from phasegate_hooks.views.boundary import guarded

_SECTIONS = {
    "Start here": ("demo", "adopt", "install", "status", "advance"),
    "Evidence and review": ("record", "attest", "approve", "reject", "verify", "report", "log"),
    "When the gate refuses": ("explain", "run", "amend", "defer", "resolve", "commit", "doctor"),
}


class _SectionedGroup(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        others = sorted(set(self.commands).difference(*_SECTIONS.values()))
        width = max(map(len, self.commands))
        for title, names in {**_SECTIONS, "Other commands": others}.items():
            commands = ((name, self.commands[name]) for name in names if name in self.commands)
            with formatter.section(title):
                formatter.write_dl([(n.ljust(width), it.short_help or "") for n, it in commands])


@click.group(
    cls=_SectionedGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="phasegate", message="%(prog)s %(version)s")
def phasegate() -> None:
    """Claim only the phase that the evidence proves.

    Try `phasegate demo`, or gate your repository with `phasegate adopt`.
    """


for module in (adopt, attestations, history, record, setup, status, transitions):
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
