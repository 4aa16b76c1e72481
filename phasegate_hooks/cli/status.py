"""The commands that look at a project."""

from contextlib import closing

import click

from phasegate_hooks.actions import explain as explain_action
from phasegate_hooks.actions import run as run_action
from phasegate_hooks.actions import status as status_action
from phasegate_hooks.actions import validate as validate_action
from phasegate_hooks.basics.text import counted
from phasegate_hooks.cli.options import (
    Output,
    Target,
    complete_prefix,
    with_checks,
    with_output,
    with_subject,
)
from phasegate_hooks.contract.errors import Exit
from phasegate_hooks.rules.occasion import Options
from phasegate_hooks.views import explain as explain_view
from phasegate_hooks.views import refusals, shapes
from phasegate_hooks.views import status as status_view
from phasegate_hooks.views.progress import LiveOutput
from phasegate_hooks.views.status import check_ended
from phasegate_hooks.views.terminal import Terminal, line


@click.command()
@click.option("--verbose", "-v", is_flag=True, help="Say why each check ran or was skipped.")
@click.option("--snapshot", is_flag=True, help="Print the snapshot that displays are drawn from.")
@click.option("--watch", is_flag=True, help="Keep following the files and the artifacts.")
@with_subject
@with_checks
@with_output
def status(
    verbose: bool, snapshot: bool, watch: bool, target: Target, options: Options, output: Output
) -> int:
    """Show the declared phase, and how far the evidence reaches."""
    if watch and (target.staged or target.rev):
        raise click.UsageError("--watch follows the working tree; leave out --staged and --rev")
    output.is_json |= snapshot
    with target.open() as (workspace, project):
        if (snapshot or watch) and project.settings.activation == "off":
            Terminal.stderr().print([refusals.warning("activationMode is off: nothing to show")])
            return output.answer(lambda: None, ())
        if watch:
            from phasegate_hooks.cli.watch import follow

            return follow(workspace, project, options, output)
        if snapshot:
            found = status_action.status_for_snapshot(workspace, project, options)
            return output.answer(lambda: shapes.snapshot(found), ())
        found = status_action.status(workspace, project, options)
        return output.answer(
            lambda: shapes.evaluation(found.evaluation), status_view.status(found, verbose=verbose)
        )


@click.command()
@with_subject
@with_checks
@with_output
def phases(target: Target, options: Options, output: Output) -> int:
    """List the phases, each with its exit and its pitfalls."""
    with target.open() as (workspace, project):
        found = status_action.status(workspace, project, options)
        return output.answer(lambda: shapes.phases(found), status_view.phases(found))


@click.command()
@with_subject
@with_output
def validate(target: Target, output: Output) -> int:
    """Check the files and the history rules. Runs no project code."""
    with target.open() as (workspace, project):
        _, _, problems, warnings, _ = validate_action.validate(workspace, project)
    subject, where = project.subject.label, project.location
    lines = [
        refusals.headline(f"{subject} has {counted(len(problems), 'problem')}")
        if problems
        else line(f"No problems in {subject}."),
        *refusals.problems(problems, where),
        *refusals.problems(warnings, where, as_warnings=True),
    ]
    return output.answer(
        lambda: shapes.validation(where, problems, warnings), lines, ok=not problems
    )


@click.command()
@click.argument(
    "prefixes", nargs=-1, required=True, metavar="PREFIX...", shell_complete=complete_prefix
)
@with_subject
@with_checks
@with_output
def run(prefixes: tuple[str, ...], target: Target, options: Options, output: Output) -> int:
    """Run checks afresh, with live output."""
    terminal = Terminal.stderr() if output.is_json else Terminal.stdout()
    done = []
    with (
        target.open(LiveOutput(terminal)) as (workspace, project),
        closing(run_action.run(workspace, project, prefixes, options)) as results,
    ):
        for result in results:
            terminal.print(check_ended(result))
            done.append(result)
    if output.is_json:
        output.json(shapes.runs(done))
    return Exit.DONE if all(result.passed for result in done) else Exit.REFUSED


@click.command()
@click.option("--bisect", is_flag=True, help="Find the first commit on which each check fails.")
@with_subject
@with_checks
@with_output
def explain(bisect: bool, target: Target, options: Options, output: Output) -> int:
    """Say what fails, since when, and what mended it before."""
    with target.open() as (workspace, project):
        found = explain_action.explain(workspace, project, options, search=bisect)
        return output.answer(lambda: explain_view.to_json(found), explain_view.text(found))
