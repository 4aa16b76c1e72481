"""`phasegate audit`."""

import os
from pathlib import Path

import click

from phasegate_hooks.actions import audit as audit_action
from phasegate_hooks.cli.options import Output, WithCommand, with_output
from phasegate_hooks.contract.errors import Exit
from phasegate_hooks.contract.runs import Capturing
from phasegate_hooks.views import run_advice
from phasegate_hooks.views.audit import screen
from phasegate_hooks.views.progress import LongChecks


@click.command(cls=WithCommand)
@click.option(
    "--accept",
    multiple=True,
    metavar="BAR",
    help="A bar to meet, such as 'roc_auc>=0.85', with the quotes. May be repeated.",
)
@click.option("--group", metavar="COLUMN", help="Rows that share it must not span train and test.")
@click.option("--time", metavar="COLUMN", help="The test rows must come after the training rows.")
@click.option("--target", metavar="COLUMN", help="The labels, in splits that the command writes.")
@click.option("--pick", metavar="CLASS[#N]", help="Judge this model, of those that it scores.")
@click.option("--test", type=click.IntRange(1), metavar="N", help="Take this held-out set as test.")
@click.option(
    "--blind/--no-blind",
    default=None,
    help="Run the command again with the test labels hidden. By default, if it is quick and safe.",
)
@click.option("--last-run", is_flag=True, help="Judge the last run again, not a new one.")
@click.option(
    "--output",
    "file",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    metavar="FILE",
    help="Also write the answer as an HTML page.",
)
@with_output
def audit(
    accept: tuple[str, ...],
    group: str | None,
    time: str | None,
    target: str | None,
    pick: str | None,
    test: int | None,
    blind: bool | None,
    last_run: bool,
    file: Path | None,
    output: Output,
) -> int:
    """Can I trust this number? Run a training command, and look for what inflates its result.

    Give the command after --, as in `phasegate audit -- python train.py`. It needs no repository
    and no settings, and adds no file. It exits with 1 if it found something or could not tell.
    """
    command = click.get_current_context().meta["command"]
    if bool(command) == last_run:
        raise click.UsageError("give either --last-run or a command, as in `-- python train.py`")
    if file and not os.access(file.parent, os.W_OK):
        raise click.BadParameter(f"cannot write in {file.parent}", param_hint="--output")
    flags = {
        "accept": accept,
        "columns.group": group,
        "columns.time": time,
        "columns.target": target,
    }
    given = {key: value for key, value in flags.items() if value}
    request = audit_action.AuditRequest(
        command, given, Capturing(pick, test), blind, output.is_json
    )
    with run_advice.refusals_of_audit():
        result = audit_action.audit(Path.cwd().resolve(), request, LongChecks())
    if file:
        from phasegate_hooks.views.audit import page  # It loads Jinja2.

        file.write_text(page.render(result), "utf-8")
    output.answer(lambda: screen.shape(result), screen.text(result, str(file) if file else None))
    return Exit.DONE if result.verdict == "clean" else Exit.REFUSED
