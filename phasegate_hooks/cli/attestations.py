"""The commands that make evidence travel, and that judge it."""

import click

from phasegate_hooks.actions import attest as attest_action
from phasegate_hooks.actions.review import review
from phasegate_hooks.cli.options import (
    Output,
    Target,
    complete_phase,
    with_checks,
    with_output,
    with_project,
)
from phasegate_hooks.rules.occasion import Options
from phasegate_hooks.views import attestations as view

_phase = click.argument("phase", required=False, shell_complete=complete_phase)


@click.command()
@_phase
@click.option("--replace", is_flag=True, help="Attest data that seems to be behind, as it is here.")
@click.option("--reason", metavar="TEXT", help="Why the test set changed, or a result got worse.")
@with_project
@with_checks
@with_output
def attest(
    phase: str | None,
    replace: bool,
    reason: str | None,
    target: Target,
    options: Options,
    output: Output,
) -> int:
    """Commit what passes here, so that it counts in clones without the data.

    Judges HEAD through PHASE, by default the declared one. Also signs a changed list of signers.
    """
    with target.open() as (workspace, project):
        result = attest_action.attest(
            workspace, project.root, phase, options._replace(replace=replace), reason
        )
    return output.answer(lambda: view.attested_json(result), view.attested(result), ok=result.ok)


@click.command()
@_phase
@click.option("--reason", metavar="TEXT", help="Why.")
@with_project
@with_output
def approve(phase: str | None, reason: str | None, target: Target, output: Output) -> int:
    """Approve the attested evidence, as a second person. Needs no data."""
    with target.open() as (workspace, project):
        result = review(workspace, project.root, phase, reason)
    return output.answer(lambda: view.reviewed_json(result), view.reviewed(result))


@click.command()
@_phase
@click.option(
    "--problem", "problems", multiple=True, metavar="TEXT", help="What is wrong. May be repeated."
)
@with_project
@with_output
def reject(phase: str | None, problems: tuple[str, ...], target: Target, output: Output) -> int:
    """Block the attested evidence, until you approve it or it changes."""
    with target.open() as (workspace, project):
        result = review(workspace, project.root, phase, problems=problems)
    return output.answer(lambda: view.reviewed_json(result), view.reviewed(result))
