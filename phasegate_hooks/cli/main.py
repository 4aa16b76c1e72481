"""The entry point of `phasegate`."""

import sys
from functools import partial
from importlib import import_module

import click

from phasegate_hooks import __version__
from phasegate_hooks.cli.options import Output
from phasegate_hooks.contract.errors import Exit
from phasegate_hooks.views.boundary import guarded

_SECTIONS = {
    "Start here": ("audit", "demo", "adopt", "install", "status", "advance"),
    "Evidence and review": (
        "record",
        "blind",
        "attest",
        "approve",
        "reject",
        "verify",
        "report",
        "log",
    ),
    "When the gate refuses": ("explain", "run", "amend", "defer", "resolve", "commit", "doctor"),
}


_MODULES = {
    "adopt": ("adopt",),
    "audit": ("audit",),
    "attestations": ("attest", "approve", "reject"),
    "blind": ("blind",),
    "history": ("log", "verify", "report"),
    "record": ("record",),
    "setup": ("init", "install", "uninstall", "doctor", "schema", "demo", "mcp"),
    "status": ("status", "phases", "validate", "run", "explain"),
    "transitions": ("advance", "defer", "amend", "commit", "resolve"),
}
COMMANDS = {name: module for module, names in _MODULES.items() for name in names}


class _SectionedGroup(click.Group):
    """Loads a command when it is asked for, so that `status` does not wait for DuckDB."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return command_called(name) if name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        others = sorted(set(COMMANDS).difference(*_SECTIONS.values()))
        width = max(map(len, COMMANDS))
        for title, names in {**_SECTIONS, "Other commands": others}.items():
            # Left to itself, click cuts a summary short where it could wrap it.
            summaries = ((command_called(name).help or "").partition("\n")[0] for name in names)
            with formatter.section(title):
                formatter.write_dl([*zip((n.ljust(width) for n in names), summaries, strict=True)])


def command_called(name: str) -> click.Command:
    command: click.Command = getattr(import_module(f"{__package__}.{COMMANDS[name]}"), name)
    return command


@click.group(
    cls=_SectionedGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="phasegate", message="%(prog)s %(version)s")
def phasegate() -> None:
    """Claim only the phase that the evidence proves.

    Start with `phasegate audit -- python train.py`, or watch `phasegate demo`.
    """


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
