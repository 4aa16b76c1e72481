"""The commands that change the state."""

from itertools import chain

import click

from phasegate_hooks.actions import advance as advance_action
from phasegate_hooks.actions import amend as amend_action
from phasegate_hooks.actions import commit as commit_action
from phasegate_hooks.actions import defer as defer_action
from phasegate_hooks.actions import resolve as resolve_action
from phasegate_hooks.cli.options import (
    Output,
    Target,
    complete_phase,
    with_checks,
    with_output,
    with_project,
)
from phasegate_hooks.rules.occasion import Options
from phasegate_hooks.views import amend as amend_view
from phasegate_hooks.views import shapes
from phasegate_hooks.views import transitions as view

_no_commit = click.option(
    "--no-commit", is_flag=True, help="Work on the working tree, and only stage the state."
)


@click.command()
@click.argument("to", required=False, shell_complete=complete_phase)
@click.option("--reason", metavar="TEXT", help="Why. A step back needs one.")
@click.option("--through", is_flag=True, help="Take every step up to TO, with a commit each.")
@click.option("--dry-run", is_flag=True, help="Run the checks, and write nothing.")
@_no_commit
@with_project
@with_checks
@with_output
def advance(
    to: str | None,
    reason: str | None,
    through: bool,
    dry_run: bool,
    no_commit: bool,
    target: Target,
    options: Options,
    output: Output,
) -> int:
    """Declare the next phase, or go back to TO, in a signed-off commit.

    Going forward needs the exit of TO, and of every phase before it, to pass on HEAD.
    """
    move = advance_action.Move(to, reason, through, dry_run, not no_commit, output.is_json)
    with target.open() as (workspace, project):
        result = advance_action.advance(workspace, project.root, move, options)
        unmoved = f"{result.to} is already declared."
        lines = (
            chain(view.written(result.transition, unmoved, dry_run=dry_run), view.remarks(result))
            if result.ok
            else view.refused_advance(result)
        )
        return output.answer(lambda: shapes.advance(result), lines, ok=result.ok)


@click.command()
@click.option("--reason", metavar="TEXT", default="", help="Why. Required.")
@click.option("--scope", metavar="LABEL", help="What is deferred. By default, the declared phase.")
@click.option("--clear", is_flag=True, help="End the defer.")
@_no_commit
@with_project
@with_checks
@with_output
def defer(
    reason: str,
    scope: str | None,
    clear: bool,
    no_commit: bool,
    target: Target,
    options: Options,
    output: Output,
) -> int:
    """Let commits through despite a gap, on record."""
    with target.open() as (workspace, project):
        result = defer_action.defer(
            workspace,
            project.root,
            options,
            reason,
            scope,
            clear=clear,
            commit=not no_commit,
            evaluate=output.is_json,
        )
        return output.answer(
            lambda: shapes.transition(result), view.written(result, "No defer is set.")
        )


@click.command()
@click.option("--reason", metavar="TEXT", default="", help="Why. Required.")
@click.option("--since", metavar="REV", help="For what is committed already: compare with REV.")
@with_project
@with_output
def amend(reason: str, since: str | None, target: Target, output: Output) -> int:
    """Put on record why a bar was loosened, or a check dropped.

    Writes and stages a supersedes entry in phases.yml, for what differs from HEAD.
    """
    with target.open() as (workspace, project):
        result = amend_action.amend(workspace, project, reason, since)
        return output.answer(lambda: amend_view.to_json(result), amend_view.text(result))


@click.command()
@with_project
@with_checks
@with_output
def commit(target: Target, options: Options, output: Output) -> int:
    """Gate and commit the transitions, evidence and reviews that HEAD lacks."""
    with target.open() as (workspace, project):
        result = commit_action.commit(workspace, project.root, options)
        is_ok = not (result.verdict and result.verdict.blocks)
        return output.answer(lambda: shapes.committed(result), view.committed(result), ok=is_ok)


@click.command()
@with_project
@with_output
def resolve(target: Target, output: Output) -> int:
    """Mend phasegate's own files after a conflict or a revert, and stage them."""
    with target.open() as (workspace, project):
        result = resolve_action.resolve(workspace, project.root)
        return output.answer(lambda: shapes.resolution(result), view.resolution(result))
